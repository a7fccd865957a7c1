"""Reads what a SQLite database has committed to its write-ahead log, without taking any lock.

SQLite's own readers of such a database take the write lock for an instant when they meet a commit, and hold
exclusive locks while they recover or close the log. Each can refuse a writer that does not wait. So the
log's pages are written into a private copy of the database, and that is opened instead.
"""

from __future__ import annotations

import shutil
import struct
import subprocess
import tempfile
import weakref
from functools import lru_cache
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np
from numpy.typing import NDArray

# Magic, version, page size, checkpoint number, salt, and two checksum words.
_HEADER = struct.Struct(">IIII8sII")
# Page number, the database's size in pages if the frame ends a commit, salt, and two checksum words.
_FRAME = struct.Struct(">II8sII")
# The checksum covers a frame's first two numbers and its page.
_CHECKED_BYTES = 8
# The magic number tells in which byte order the checksum reads its words.
_WORD_TYPES = {0x377F0682: "<u4", 0x377F0683: ">u4"}
_PAGE_SIZES = [1 << power for power in range(9, 17)]


class WalCopy:
    """A temporary copy of a database, kept up to date with its write-ahead log.

    The database is copied again whenever the writer starts the log afresh, which changes its header.
    """

    def __init__(self, database: Path) -> None:
        self._database = database
        self._file: IO[bytes] | None = None
        self._header = b""
        # Where the last commit that was applied ends in the log, and the running checksum there.
        self._offset = 0
        self._checksum = (0, 0)

    def refresh(self) -> Path | None:
        """The path of the copy, which now holds every commit.

        None if there is no log, or if it was started afresh meanwhile. The database itself then holds all
        that any earlier copy did. Raises OSError if the copy cannot be made.
        """
        copy = None
        try:
            if log := _open_log(self._database):
                with log:
                    copy = self._follow(log)
            return copy
        finally:
            if copy is None:
                self.close()

    def close(self) -> None:
        """Delete the copy. Dropping the object does so too."""
        file, self._file = self._file, None
        if file:
            file.close()

    def _follow(self, log: BinaryIO) -> Path | None:
        header = log.read(_HEADER.size)
        if len(header) < _HEADER.size:
            return None
        magic, _, page_size, _, salt, *checksum = _HEADER.unpack(header)
        if magic not in _WORD_TYPES or page_size not in _PAGE_SIZES:
            return None
        if self._file is None or header != self._header:
            self.close()
            self._file = tempfile.NamedTemporaryFile(prefix="tuimon-", suffix=".db")  # noqa: SIM115
            _delete_if_killed(self._file)
            # A checkpoint may tear this, but only in pages that the log still holds.
            shutil.copyfile(self._database, self._file.name)
            self._header, self._offset, self._checksum = header, _HEADER.size, (checksum[0], checksum[1])
        self._apply_commits(log, self._file, page_size, salt, _WORD_TYPES[magic])
        present_log = _open_log(self._database)
        if present_log is None:
            return None
        with present_log:
            return Path(self._file.name) if present_log.read(_HEADER.size) == header else None

    def _apply_commits(self, log: BinaryIO, copy: IO[bytes], page_size: int, salt: bytes, word: str) -> None:
        """Frames count up to the first that is stale or half written, and only as whole commits."""
        checksum, pages = self._checksum, {}
        log.seek(self._offset)
        while len(frame := log.read(_FRAME.size + page_size)) == _FRAME.size + page_size:
            number, database_pages, frame_salt, *stored = _FRAME.unpack_from(frame)
            page = frame[_FRAME.size :]
            checksum = _extend_checksum(checksum, np.frombuffer(frame[:_CHECKED_BYTES] + page, word))
            if not number or frame_salt != salt or checksum != tuple(stored):
                break
            pages[number] = page
            if database_pages:
                for number, page in pages.items():
                    copy.seek((number - 1) * page_size)
                    copy.write(page)
                copy.truncate(database_pages * page_size)
                self._offset, self._checksum, pages = log.tell(), checksum, {}
        copy.flush()


def _delete_if_killed(file: IO[bytes]) -> None:
    """SQLite opens only a file that has a name, so a shell waits to remove it when this process ends."""
    remover = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; rm -f -- "$0"', file.name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    weakref.finalize(file, _stop, remover)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()


def _open_log(database: Path) -> BinaryIO | None:
    """The last connection to close deletes it."""
    try:
        return Path(f"{database}-wal").open("rb", buffering=0)
    except FileNotFoundError:
        return None


def _extend_checksum(checksum: tuple[int, int], words: NDArray[np.uint32]) -> tuple[int, int]:
    """Each word is added to the two sums before it, so the last two sums weigh words by Fibonacci numbers."""
    first, second = checksum
    # These two terms make the sums start at `first` and `second`.
    start = np.array([first, (second - first) & 0xFFFFFFFF], np.uint32)
    terms = np.concatenate((start, words))
    weights = _falling_fibonacci(len(terms))
    return int(np.dot(terms[:-1], weights[1:])), int(np.dot(terms, weights))


@lru_cache(maxsize=len(_PAGE_SIZES))
def _falling_fibonacci(count: int) -> NDArray[np.uint32]:
    numbers = [1, 1]
    while len(numbers) < count:
        numbers.append((numbers[-1] + numbers[-2]) & 0xFFFFFFFF)
    return np.array(numbers[::-1], np.uint32)
