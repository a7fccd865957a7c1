"""Returns each byte of a log exactly once, through rotation, renaming, overwriting and holes.

A log is a sequence of parts, each the content of one file. A part is recognised by its first bytes and the
last bytes read, not by its path. Offsets in the log count the bytes returned, over all parts.
"""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from google_crc32c import extend as extend_crc32c

from tuimon.core.frozen import frozen
from tuimon.core.io.content import FINGERPRINT, Content, end_of_zeros, written
from tuimon.core.io.files import Files, ReadAt, Stat
from tuimon.core.io.rotation import earlier_parts
from tuimon.core.store.saved import saved_type

# How long a hole may take to fill, or a copy to regain the length that was read.
GRACE_SECONDS = 3.0
# A file that grows this much between two looks is being copied, not logged to.
_COPYING = 1 << 16
# Fewer bytes than this are often the same in each file of a log.
_DISTINCT = 64
_UNSEEN = Stat(0, 0, 0)


@saved_type
@frozen
class PartPosition:
    """How far one part has been read, and the bytes that identify it."""

    path: str
    offset: int
    head: bytes
    tail: bytes
    stat: Stat
    # The CRC32C of all the bytes that were read.
    checksum: int


@saved_type
class Span(NamedTuple):
    """From offset `start` of the log on, its bytes are those of part number `part` from `offset` on."""

    start: int
    part: int
    offset: int


@saved_type
@frozen
class Position:
    """An immutable copy of a follower's state: enough to carry on from, or to read the log again."""

    # Where the log is written. Its parts may have moved elsewhere.
    path: str
    parts: tuple[PartPosition, ...]
    spans: tuple[Span, ...]
    bytes_read: int
    # Includes the bytes that are known to be waiting.
    size: int


@dataclass(eq=False)
class Part:
    """The content of one file of a log, wherever that file lies now."""

    content: Content
    offset: int = 0
    head: bytes = b""
    tail: bytes = b""
    stat: Stat = _UNSEEN
    checksum: int = 0

    @classmethod
    def at(cls, files: Files, position: PartPosition) -> Part:
        content = Content(files, position.path)
        return cls(content, position.offset, position.head, position.tail, position.stat, position.checksum)

    def position(self) -> PartPosition:
        return PartPosition(self.content.path, self.offset, self.head, self.tail, self.stat, self.checksum)

    def read_on(self, read: ReadAt, most: int) -> bytes | None:
        """The bytes after those that were read, or None if this is another file."""
        if read(0, len(self.head)) != self.head:
            return None
        data = read(self.offset - len(self.tail), len(self.tail) + most)
        return data[len(self.tail) :] if data.startswith(self.tail) else None

    def is_in(self, content: Content) -> bool:
        with suppress(FileNotFoundError, IsADirectoryError), content.open() as read:
            return self.read_on(read, 0) is not None
        return False

    def advance(self, data: bytes) -> None:
        if self.offset < FINGERPRINT:
            self.head += data[: FINGERPRINT - self.offset]
        self.offset += len(data)
        self.checksum = extend_crc32c(self.checksum, data)
        self.tail = (self.tail + data[-FINGERPRINT:])[-FINGERPRINT:]

    def find(self, home: str) -> Content | None:
        """The file that now holds this part: `home`, or one beside it with a like name or the same inode."""
        files = self.content.files
        folder, name = posixpath.split(home)
        paths = [home]
        with suppress(FileNotFoundError, PermissionError):
            paths += sorted(
                posixpath.join(folder, entry.name)
                for entry in files.entries(folder)
                if entry.name.startswith(posixpath.splitext(name)[0] + ".")
                or entry.name.startswith(name)
                or (entry.inode and entry.inode == self.stat.inode)
            )
        return next(filter(self.is_in, (Content(files, path) for path in paths)), None)


class Chunk(NamedTuple):
    data: bytes
    # True if the bytes begin a new file after an earlier one.
    restarts: bool = False


class Follower:
    """Follows the log that is written at `path`. It serves one thread at a time.

    `first` says where to begin, if not at the start of that file.
    """

    def __init__(self, files: Files, path: str, *, is_text: bool, first: Part | None = None) -> None:
        self.files = files
        self.path = path
        self._parts = [first or Part(Content(files, path))]
        self._spans = [Span(0, 0, self.part.offset)]
        self.bytes_read = 0
        # True while bytes are held back, which a later read may give though the file has not changed.
        self.is_waiting = False
        self._is_text = is_text
        self._waiting_since = 0.0
        # Only a hole in bytes that have just been written may yet fill.
        self._has_caught_up = False
        self._copied = 0
        self._zeros_end = 0

    @classmethod
    def at(cls, files: Files, position: Position, *, is_text: bool) -> Follower:
        """A follower that carries on from a saved position."""
        follower = cls(files, position.path, is_text=is_text)
        follower._parts = [Part.at(files, part) for part in position.parts]
        follower._spans = list(position.spans)
        follower.bytes_read = position.bytes_read
        return follower

    @property
    def part(self) -> Part:
        """The part that is being read."""
        return self._parts[-1]

    def position(self) -> Position:
        part = self.part
        is_loading = part.content.is_plain and not self.is_waiting
        waiting = max(0, part.stat.size - part.offset) if is_loading else 0
        parts = tuple(each.position() for each in self._parts)
        return Position(self.path, parts, tuple(self._spans), self.bytes_read, self.bytes_read + waiting)

    @property
    def is_at_end(self) -> bool:
        """Whether the last read is known to have left nothing, which saves asking a host again."""
        part = self.part
        return part.content.path == self.path and part.content.is_plain and part.offset == part.stat.size

    def read(self, now: float, most: int) -> Chunk | None:
        """Up to `most` new bytes, or None if there are none."""
        was_waiting, self.is_waiting = self.is_waiting, False
        if not was_waiting:
            self._waiting_since = now
        if self._is_text and 0 < self.part.offset < _DISTINCT:
            self._prefer_rotated()
        data = self._read_part(now, most)
        if data is None and (moved := self.part.find(self.path)):
            self.part.content = moved
            data = self._read_part(now, most)
        if data or (data is not None and self.part.content.path == self.path):
            return Chunk(data) if data else None
        if data is None and self._is_being_copied(now):
            return None
        return self._read_successor(now, most, is_lost=data is None)

    def relocate(self, part: int, path: str) -> None:
        """Note that a part's file has been renamed to `path`."""
        self._parts[part].content = Content(self.files, path)

    def _read_part(self, now: float, most: int) -> bytes | None:
        part = self.part
        try:
            stat = self.files.stat(part.content.path)
            with part.content.open(0 if part.offset else most) as read:
                data = part.read_on(read, most)
                if data and self._is_text and data[0] == 0 and self._skip_hole(read, now):
                    data = read(part.offset, most)
        except FileNotFoundError:
            return None
        if data is None:
            return None
        whole = data.partition(b"\0")[0] if self._is_text else written(data)
        if not whole and len(data) == most and not self._is_text and stat.size - part.offset > most:
            whole = data  # zeros inside a record, such as an image
        self.is_waiting = bool(data) and not whole
        part.stat = stat
        part.advance(whole)
        self._has_caught_up |= not whole or self.is_at_end
        self.bytes_read += len(whole)
        return whole

    def _prefer_rotated(self) -> None:
        """A very short part may match the start of the next file too, so take the oldest file that has it."""
        part = self.part
        later = (
            path for modified, path in earlier_parts(self.files, self.path) if modified > part.stat.modified
        )
        part.content = next(filter(part.is_in, (Content(self.files, path) for path in later)), part.content)

    def _skip_hole(self, read: ReadAt, now: float) -> bool:
        """Pass over zeros that have bytes after them, once they have had time to fill."""
        part = self.part
        end = self._zeros_end = end_of_zeros(read, max(part.offset, self._zeros_end))
        if not read(end, 1):
            return False
        if self._has_caught_up and part.offset and now - self._waiting_since < GRACE_SECONDS:
            return False
        end = end_of_zeros(read, part.offset)
        part.advance(bytes(min(end - part.offset, FINGERPRINT)))
        part.offset = end
        self._spans.append(Span(self.bytes_read, len(self._parts) - 1, end))
        return True

    def _is_being_copied(self, now: float) -> bool:
        """Whether the file at `path` is so far a shorter copy of what was read, as while scp writes it."""
        with suppress(FileNotFoundError), Content(self.files, self.path).open() as read:
            head, size = read(0, len(self.part.head)), self.files.stat(self.path).size
            if size - self._copied >= _COPYING:
                self._waiting_since = now
            self._copied = size
            is_shorter = size < self.part.stat.size and self.part.head.startswith(head)
            self.is_waiting = bool(head) and is_shorter and now - self._waiting_since < GRACE_SECONDS
        return self.is_waiting

    def _read_successor(self, now: float, most: int, *, is_lost: bool) -> Chunk | None:
        """Go on to the next file that has something in it. Until there is one, the old one may yet grow."""
        old = self.part
        rotated = earlier_parts(self.files, self.path)
        paths = [path for _, path in rotated]
        if not is_lost and old.content.path in paths:
            paths = paths[paths.index(old.content.path) + 1 :]
        else:
            paths = [path for modified, path in rotated if modified > old.stat.modified]
        for path in [*paths, self.path]:
            content = Content(self.files, path)
            if path == self.path and old.offset and old.is_in(content):
                old.content = content
                return self.read(now, most)
            self._zeros_end = 0
            self._spans.append(Span(self.bytes_read, len(self._parts), 0))
            self._parts.append(Part(content))
            try:
                data = self._read_part(now, most)
            finally:
                if not self.part.offset:
                    self._spans.pop()
                    self._parts.pop()
            if data:
                return Chunk(data, restarts=not (self._is_text and _completes_line(old.tail, data)))
        return None


def _completes_line(before: bytes, after: bytes) -> bool:
    """Whether rotation cut a line in two: put together, its halves have the shape of a line before it."""
    *whole, cut = re.sub(rb"[\d ]+", b"0", before).split(b"\n")
    rest = after[:FINGERPRINT].partition(b"\n")[0]
    return bool(cut) and re.sub(rb"[\d ]+", b"0", cut + rest) in whole
