"""The user's own data under `$XDG_DATA_HOME/tuimon`: a line with the version, then one for each record.

Every change takes a lock, reads the file again and replaces it atomically. A damaged file is copied aside
before it is replaced, and its sound lines are kept.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from tuimon.core.frozen import frozen
from tuimon.core.user_folders import user_folder

Record = TypeVar("Record")


class StoreError(Exception):
    """The file cannot be read or saved. The message is for the user."""


@frozen
class UserRecords(Generic[Record]):
    file_name: str
    version: int
    # Raises TypeError, KeyError or ValueError for a line that is no sound record.
    parse: Callable[[dict[str, Any]], Record]
    fields_of: Callable[[Record], Mapping[str, Any]]

    @property
    def path(self) -> Path:
        try:
            return user_folder("data") / self.file_name
        except RuntimeError:
            raise StoreError(f"{self.file_name} needs a home folder or XDG_DATA_HOME") from None

    def load(self) -> tuple[tuple[Record, ...], tuple[str, ...]]:
        """The records, and what is wrong with the file, in sentences for the user. Never raises."""
        try:
            path = self.path
            records, is_damaged = self._read(path)
        except StoreError as error:
            return (), (str(error),)
        if is_damaged:
            # A file that cannot be written is still used, as far as it can be read.
            with suppress(StoreError):
                self.change(list)
        problems = [
            f"{copy}: a damaged {self.file_name} was set aside here, and its sound lines were kept; "
            "delete the copy to end this message"
            for copy in sorted(path.parent.glob(f"{self.file_name}.damaged-*"))
        ]
        if is_damaged and not problems:
            problems = [f"{path}: damaged; only its sound lines are used"]
        return tuple(records), tuple(problems)

    def change(self, change: Callable[[Sequence[Record]], Sequence[Record]]) -> tuple[Record, ...]:
        """Replace the stored records by what `change` makes of them. Raises StoreError."""
        path = self.path
        try:
            with _locked(path):
                stored, is_damaged = self._read(path)
                records = tuple(change(stored))
                if is_damaged:
                    content = path.read_bytes()
                    _write(Path(f"{path}.damaged-{hashlib.sha256(content).hexdigest()[:8]}"), content, path)
                lines = [{"version": self.version}, *map(self.fields_of, records)]
                _write(path, "".join(json.dumps(line) + "\n" for line in lines).encode(), path)
        except OSError as error:
            raise StoreError(f"{path}: not saved: {error.strerror}") from None
        return records

    def _read(self, path: Path) -> tuple[list[Record], bool]:
        """The sound records, and whether anything else is in the file."""
        try:
            header, *lines = map(_parse_line, path.read_bytes().splitlines() or [b""])
        except (FileNotFoundError, NotADirectoryError):
            return [], False
        except OSError as error:
            raise StoreError(f"{path}: {error.strerror}") from None
        version = header.get("version")
        if isinstance(version, int) and version > self.version:
            raise StoreError(f"{path}: this tuimon reads version {self.version}, not {version}")
        records = []
        for fields in (header, *lines):
            with suppress(TypeError, KeyError, ValueError):
                records.append(self.parse(fields))
        return records, version != self.version or len(records) < len(lines)


def _parse_line(line: bytes) -> dict[str, Any]:
    """Empty if the line is no JSON object."""
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _write(path: Path, content: bytes, locked: Path) -> None:
    """Replace the file atomically. The caller holds the lock of `locked`, so one temporary name is enough."""
    temporary = locked.with_suffix(".tmp")
    with temporary.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)
