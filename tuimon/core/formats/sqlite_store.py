"""Reads a tracker's SQLite database with no lock, so that it can neither hold up nor refuse the trainer."""

from __future__ import annotations

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from tuimon.core.draft import Draft
from tuimon.core.formats.base import Format, Origin, Reader

if TYPE_CHECKING:
    from sqlite3 import Connection

    from tuimon.core.formats.sqlite_wal import WalCopy

# How often a read that a commit tore is tried, and how long to wait in between.
ATTEMPTS, RETRY_SECONDS = 20, 0.005
# A rollback journal begins with this while its transaction is being written into the database.
_HOT_JOURNAL = bytes.fromhex("d9d505f920a163d7")

SqlRow = tuple[Any, ...]


class RowsChanged(Exception):
    """A commit tore the read, or rows that were read have moved or gone, as after `mlflow gc`."""


class SqliteStore(ABC):
    """What has been read of one tracker's tables."""

    # A database that has all of these is this tracker's.
    tables: ClassVar[frozenset[str]]

    def __init__(self, origin: Origin) -> None:
        self.origin = origin

    @abstractmethod
    def read_batch(self, connection: Connection, is_torn: Callable[[], bool]) -> bool:
        """Read a bounded amount of what is new, and return whether that was all.

        `is_torn` says whether a commit has crossed the read. May raise RowsChanged, but only before it has
        changed anything.
        """

    @abstractmethod
    def drafts(self) -> list[Draft]: ...

    @abstractmethod
    def save(self) -> object: ...

    @abstractmethod
    def restore(self, state: Any) -> None: ...

    @property
    def problems(self) -> Sequence[str]:
        return ()


class DatabaseReader(Reader):
    """Tells by a database's tables which tracker wrote it. Any other database gives no drafts."""

    def __init__(self, origin: Origin, stores: Sequence[type[SqliteStore]]) -> None:
        super().__init__(origin)
        self._stores = stores
        self._store: SqliteStore | None = None
        self._read_error: str | None = None
        self._wal_copy: WalCopy | None = None

    def feed(self, data: bytes) -> None:
        """The database is opened by path."""

    def drafts(self, modified: float, *, is_final: bool = False) -> list[Draft]:
        if self.origin.local_path is None:
            self._read_error = "a SQLite store cannot be read over SSH or from a bucket; run tuimon beside it"
        else:
            self._read_error = self._read_new_rows(self.origin.local_path)
        return self._store.drafts() if self._store else []

    def save(self) -> object:
        return self._store and (self._stores.index(type(self._store)), self._store.save())

    def restore(self, state: Any) -> None:
        if state:
            self._store = self._stores[state[0]](self.origin)
            self._store.restore(state[1])

    @property
    def problems(self) -> Sequence[str]:
        of_store = self._store.problems if self._store else ()
        return [self._read_error, *of_store] if self._read_error else [*of_store]

    def _read_new_rows(self, database: Path) -> str | None:
        """Returns why they cannot be read, if so. A read that a commit tore is tried again."""
        # These take a while to import, and few folders hold a database.
        import sqlite3

        from tuimon.core.formats.sqlite_wal import WalCopy

        # The log lies beside the real file.
        self._wal_copy = self._wal_copy or WalCopy(database.resolve())
        failures = 0
        while True:
            try:
                path = self._wal_copy.refresh() or database
            except OSError as error:
                return f"cannot be copied to read its write-ahead log: {error.strerror or error}"
            before = _signature(path)
            try:
                with closing(_connect(path)) as connection:
                    if self._read_batch(connection, partial(_has_changed, path, before)):
                        return None
                failures = 0
            # SQLite's message quotes the damaged bytes, which Python may fail to decode.
            except (sqlite3.Error, UnicodeDecodeError, RowsChanged) as error:
                failures += 1
                is_torn = _has_changed(path, before)
                if isinstance(error, RowsChanged) and not is_torn:
                    self._store = None
                elif str(error).startswith("no such"):
                    return None  # Another program's database, or one that a tracker is still setting up.
                elif not is_torn or failures == ATTEMPTS:
                    return f"cannot be read: {'it is being rewritten' if is_torn else _reason(error)}"
                time.sleep(RETRY_SECONDS)

    def _read_batch(self, connection: Connection, is_torn: Callable[[], bool]) -> bool:
        if self._store is None:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            self._store = next((each(self.origin) for each in self._stores if each.tables <= tables), None)
        return self._store is None or self._store.read_batch(connection, is_torn)


def _reason(error: Exception) -> str:
    return "it is malformed" if isinstance(error, UnicodeError) or not str(error) else str(error)


def _connect(path: Path) -> Connection:
    import sqlite3

    # SQLite takes no lock on an immutable database, and opens or creates no file beside it.
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)
    connection.text_factory = lambda text: text.decode(errors="replace")
    return connection


def _has_changed(path: Path, before: object) -> bool:
    """Whether a commit was under way at any time since the signature `before` was taken."""
    return before is None or before != _signature(path)


def _signature(path: Path) -> object:
    """Changes with each commit, and is None during one."""
    try:
        with Path(f"{path}-journal").open("rb") as journal:
            if journal.read(len(_HOT_JOURNAL)) == _HOT_JOURNAL:
                return None
    except OSError:
        pass
    with path.open("rb") as database:
        return os.fstat(database.fileno()).st_mtime_ns, database.read(100)


def database_format(*stores: type[SqliteStore]) -> Format:
    """One format for all of them, since a database's first bytes need not show its tables."""
    return Format(
        name="tracker database",
        claims=lambda path, head: head.startswith(b"SQLite format 3\0"),
        reader=lambda origin: DatabaseReader(origin, stores),
        access="database",
        kind="tracker",
        has_run_id=True,
    )
