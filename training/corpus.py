"""The label files, which are also the manifest and say which repositories are sealed."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

LABELS = Path(__file__).with_name("labels")
SEEN = Path(__file__).with_name("seen-before.txt")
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
    is_sealed: bool = False

    @property
    def name(self) -> str:
        return f"{repository_stem(self.repository)}-{self.sha256[:8]}"

    @property
    def file_name(self) -> str:
        return self.name + neutral_suffix(self.path)

    @property
    def split(self) -> str:
        return SEALED if self.is_sealed else DEVELOPMENT


def repository_stem(repository: str) -> str:
    return repository.replace("/", "+")


def neutral_suffix(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return suffix if suffix in TELLING_SUFFIXES else ".log"


def is_seen_before(repository: str) -> bool:
    return owner_of(repository) in _owners_seen_before()


def label_files(folder: Path = LABELS) -> list[Path]:
    return sorted(folder.glob("*.json"))


def read_label_file(path: Path) -> list[LabelledLog]:
    try:
        document = json.loads(path.read_text(encoding="utf-8"))
        repository, is_sealed = document["repository"], bool(document.get("sealed"))
        logs = [
            LabelledLog(repository=repository, is_sealed=is_sealed, **entry) for entry in document["logs"]
        ]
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
    document: Json = {"repository": log.repository, "logs": []}
    if path.exists():
        document = json.loads(path.read_text(encoding="utf-8"))
    entry = {name: value for name, value in asdict(log).items() if name not in ("repository", "is_sealed")}
    document["logs"].append(entry)
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def owner_of(repository: str) -> str:
    return repository.partition("/")[0].lower()


@cache
def _owners_seen_before() -> frozenset[str]:
    lines = SEEN.read_text(encoding="utf-8").splitlines()
    return frozenset(owner_of(line) for line in lines if not line.startswith("#"))
