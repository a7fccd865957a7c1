"""Gets the labelled logs out of git clones, and writes them beside their labels."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

from training.corpus import CorpusError, LabelledLog, repository_stem

TRUTH_SUFFIX = ".truth.json"


def read_logs(logs: list[LabelledLog], clones: Path | None) -> list[bytes]:
    """The checked contents of logs of one repository, from the folder `clones` or else from GitHub."""
    contents = read_files(logs[0].repository, [f"{log.commit}:{log.path}" for log in logs], clones)
    for log, content in zip(logs, contents, strict=True):
        if hashlib.sha256(content).hexdigest() != log.sha256:
            raise CorpusError(f"{log.name}: {log.path} does not have the labelled checksum")
    return contents


def read_files(repository: str, files: list[str], clones: Path | None) -> list[bytes]:
    """The contents of files that are each given as `COMMIT:PATH`."""
    with tempfile.TemporaryDirectory() as scratch:
        git_directory = find_clone(repository, clones) if clones else clone(repository, Path(scratch))
        return [git(repository, f"--git-dir={git_directory}", "cat-file", "blob", each) for each in files]


def restore(logs: list[LabelledLog], destination: Path, clones: Path | None) -> None:
    """Write the logs of one repository and their labels. A log that is already there is not read again."""
    folder = destination / logs[0].split
    missing = [log for log in logs if not _is_restored(log, folder)]
    contents = read_logs(missing, clones) if missing else []
    folder.mkdir(parents=True, exist_ok=True)
    for log, content in zip(missing, contents, strict=True):
        (folder / log.file_name).write_bytes(content)
    for log in logs:
        source = {"repo": log.repository, "commit": log.commit, "path": log.path}
        truth = {"file": log.file_name, "source": source, "sha256": log.sha256, "framework": log.tool}
        text = json.dumps(truth | log.truth, indent=1)
        (folder / (log.name + TRUTH_SUFFIX)).write_text(text + "\n", encoding="utf-8")


def _is_restored(log: LabelledLog, folder: Path) -> bool:
    path = folder / log.file_name
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == log.sha256


def find_clone(repository: str, clones: Path) -> Path:
    """The git directory of the clone, bare or not, that is `clones/OWNER+NAME` or lies directly in it."""
    home = clones / repository_stem(repository)
    for folder in (home, *sorted(home.glob("*")), *sorted(home.glob("*/.git"))):
        if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
            return folder
    raise CorpusError(f"{repository}: no git directory at {home}")


def clone(repository: str, folder: Path) -> Path:
    # Without blobs, git downloads only the files that are asked for.
    url = f"https://github.com/{repository}"
    git(repository, "clone", "--quiet", "--bare", "--filter=blob:none", url, str(folder))
    return folder


def git(subject: str, *arguments: str) -> bytes:
    # GitHub asks for a password when a repository is gone.
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(["git", *arguments], capture_output=True, env=environment, check=False)
    if done.returncode:
        raise CorpusError(f"{subject}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
