"""From the drafts of readers to runs: joining files, roles and names."""
