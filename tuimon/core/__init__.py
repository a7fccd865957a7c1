"""From files to frozen snapshots of runs. Nothing here imports a UI package."""
