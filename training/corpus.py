"""The label files, which are also the manifest, and the split of the corpus by repository owner."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

LABELS = Path(__file__).with_name("labels")
SEEN = Path(__file__).with_name("seen-before.txt")
OPENED = Path(__file__).with_name("opened.txt")
DEVELOPMENT, SEALED = "development", "sealed"
# A reader may go by these endings. Any other says nothing about the format.
TELLING_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl")

Json = dict[str, Any]


class CorpusError(Exception):
    """A label file is malformed, or its log cannot be had."""


@dataclass(frozen=True, kw_only=True)
class LabelledLog:
    """Where one log lies in a public repository, and what it truly says."""

    repository: str
    commit: str
    path: str
    sha256: str
    tool: str
    truth: Json
    # For derived labels, the path of the tracker's file that they come from, at the same commit.
    tracker: str | None = None

    @property
    def name(self) -> str:
        return f"{repository_stem(self.repository)}-{self.sha256[:8]}"

    @property
    def file_name(self) -> str:
        return self.name + neutral_suffix(self.path)

    @property
    def split(self) -> str:
        return split_of(self.repository)


def repository_stem(repository: str) -> str:
    return repository.replace("/", "+")


def neutral_suffix(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return suffix if suffix in TELLING_SUFFIXES else ".log"


def split_of(repository: str) -> str:
    """Seal a third of the owners, but none whose logs have been read while working on the reader."""
    owner = _owner(repository)
    if is_seen_before(repository) or owner in _owners_in(OPENED):
        return DEVELOPMENT
    return SEALED if hashlib.sha256(owner.encode()).digest()[0] % 3 == 0 else DEVELOPMENT


def is_seen_before(repository: str) -> bool:
    return _owner(repository) in _owners_in(SEEN)


def label_files(folder: Path = LABELS) -> list[Path]:
    return sorted(folder.glob("*.json"))


def read_label_file(path: Path) -> list[LabelledLog]:
    try:
        document = json.loads(path.read_text(encoding="utf-8"))
        logs = [LabelledLog(repository=document["repository"], **entry) for entry in document["logs"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CorpusError(f"{path}: not a label file: {error}") from error
    if not logs:
        raise CorpusError(f"{path}: lists no log")
    if repository_stem(logs[0].repository) != path.stem:
        raise CorpusError(f"{path}: should be named after {logs[0].repository}")
    for log in logs:
        if not re.fullmatch(r"[0-9a-f]{40}", log.commit):
            raise CorpusError(f"{path}: {log.commit!r} is not a full commit id")
    return logs


def add_to_label_file(log: LabelledLog, folder: Path = LABELS) -> None:
    """Append the log to its repository's file, which is made if need be."""
    path = folder / f"{repository_stem(log.repository)}.json"
    entries = json.loads(path.read_text(encoding="utf-8"))["logs"] if path.exists() else []
    entries.append({name: value for name, value in asdict(log).items() if name != "repository"})
    document = {"repository": log.repository, "logs": entries}
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _owner(repository: str) -> str:
    return repository.partition("/")[0].lower()


@cache
def _owners_in(listing: Path) -> frozenset[str]:
    lines = listing.read_text(encoding="utf-8").splitlines()
    return frozenset(_owner(line) for line in lines if not line.startswith("#"))
