"""A file's bytes as a reader takes them: decompressed, in UTF-8 and without a byte-order mark."""

from __future__ import annotations

import codecs
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from math import inf

from tuimon.core import limits
from tuimon.core.io.files import Files, ReadAt

# This much of a file's start, or of what precedes an offset, tells it from another file.
FINGERPRINT = 512
# So many zeros in a row were never written: fewer can end a binary record or a UTF-16 character.
HOLE = bytes(8)
# Fewer bytes do not tell the encoding.
_TELLING = 4
_SNIFFED = 8192
_STRIDE = 1 << 18
_BOOKMARK_EVERY = 16 << 20
_GZIP = b"\x1f\x8b\x08"
_UNPRINTED = bytes([*range(7), *range(16, 27), *range(28, 32)])
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Content:
    """Reads one path at any offset. It remembers how far it has decoded, so it serves one thread."""

    def __init__(self, files: Files, path: str) -> None:
        self.files = files
        self.path = path
        self._decoded: _Decoded | None = None

    @property
    def is_plain(self) -> bool:
        """Whether offsets were those of the file itself, when it was last opened."""
        return self._decoded is None

    @property
    def problem(self) -> str | None:
        return self._decoded.problem if self._decoded else None

    @contextmanager
    def open(self, wanted: int = 0) -> Iterator[ReadAt]:
        """The first `wanted` bytes are fetched at once, which saves a host a round trip."""
        with self.files.open(self.path) as raw:
            wanted = max(wanted, FINGERPRINT)
            start = raw(0, wanted)
            head = start[:FINGERPRINT]
            if _may_be_encoded(head):
                yield lambda offset, length: b""
            elif head.startswith(_GZIP) or _encoding(head):
                if not (self._decoded and self._decoded.is_of(head, raw)):
                    self._decoded = _Decoded(head)
                yield partial(self._decoded.read, raw)
            else:
                self._decoded = None
                yield lambda at, length: start[at : at + length] if at + length <= wanted else raw(at, length)

    def sample(self, longest_hole: float = inf) -> bytes:
        """The first bytes that were written, by which a format is recognised."""
        with self.open(_SNIFFED) as read:
            start = end_of_zeros(read, 0, longest_hole) if read(0, len(HOLE)) == HOLE else 0
            return re.sub(HOLE + b"+", b"", read(start, _SNIFFED))


def end_of_zeros(read: ReadAt, offset: int, furthest: float = inf) -> int:
    while (data := read(offset, _STRIDE)) and data == bytes(len(data)) and offset < furthest:
        offset += len(data)
    return offset + len(data) - len(data.lstrip(b"\0"))


def written(data: bytes) -> bytes:
    """Without the zeros that a network file system shows in place of bytes still on their way."""
    return data.rstrip(b"\0") if data.endswith(HOLE) else data


def is_binary(sample: bytes) -> bool:
    """One random byte in twelve is a control code that no terminal is sent. A log may have a few."""
    return len(sample) - len(sample.translate(None, _UNPRINTED)) > 2 + len(sample) // 25


def _may_be_encoded(head: bytes) -> bool:
    """Whether these are too few bytes to tell."""
    return len(head) < _TELLING and (0 in head or any(mark.startswith(head) for mark in (_GZIP, *_MARKS)))


def _encoding(head: bytes) -> str | None:
    for mark, name in _MARKS.items():
        if head.startswith(mark):
            return name
    head = written(head)
    for name, low, high in (("utf-16-le", head[::2], head[1::2]), ("utf-16-be", head[1::2], head[::2])):
        # Without a mark, UTF-16 shows by the empty high byte of its ASCII characters.
        if 2 * high.count(0) > len(high) > 1 and 20 * low.count(0) < len(low):
            return name
    return None


def _text_decoder(head: bytes) -> codecs.IncrementalDecoder | None:
    encoding = _encoding(head)
    # After a UTF-8 mark, bytes that are not UTF-8 pass through for the reader to make sense of.
    errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
    return codecs.getincrementaldecoder(encoding)(errors) if encoding else None


class _Cursor:
    """Decodes forwards, in pieces of bounded size however well the file was compressed."""

    def __init__(self, head: bytes) -> None:
        self.decoded = 0
        self.consumed = 0
        # What has come so far, until it is enough to tell the encoding.
        self._first: bytes | None = b""
        self._inflater = zlib.decompressobj(wbits=31) if head.startswith(_GZIP) else None
        self._text: codecs.IncrementalDecoder | None = None

    def advance(self, raw: ReadAt) -> bytes | None:
        """The next piece, or None at the end of the file."""
        data = raw(self.consumed, _STRIDE)
        data = written(data) if len(data) < _STRIDE else data
        if not data:
            return None
        self.consumed += len(data)
        if self._inflater:
            if self._inflater.eof:  # appending to a gzip file adds a member
                self._inflater = zlib.decompressobj(wbits=31)
            data = self._inflater.decompress(data, 16 * _STRIDE)
            self.consumed -= len(self._inflater.unused_data or self._inflater.unconsumed_tail)
        if self._first is not None:
            self._first = data = self._first + data
            if len(data) < _TELLING:
                return b""
            self._first, self._text = None, _text_decoder(data[:FINGERPRINT])
        if self._text:
            data = self._text.decode(data).encode(errors="surrogateescape")
        self.decoded += len(data)
        return data


class _Decoded:
    """Random access to what can only be decoded forwards: going back restarts from a bookmark."""

    def __init__(self, head: bytes) -> None:
        self.problem: str | None = None
        self._raw_head = head
        self._raw_tail = (0, b"")
        self._cursor = _Cursor(head)
        self._bookmarks = [_Cursor(head)]
        self._head = b""
        self._window = b""  # ends at the cursor

    def is_of(self, head: bytes, raw: ReadAt) -> bool:
        start, tail = self._raw_tail
        return head == self._raw_head and raw(start, len(tail)) == tail

    def read(self, raw: ReadAt, offset: int, length: int) -> bytes:
        if offset + length <= len(self._head):
            return self._head[offset : offset + length]
        nearest = next(mark for mark in reversed(self._bookmarks) if mark.decoded <= offset)
        if offset < self._cursor.decoded - len(self._window) or nearest.decoded > self._cursor.decoded:
            self._cursor, self._window = deepcopy(nearest), b""
        while self._cursor.decoded < offset + length and (piece := self._advance(raw)) is not None:
            wanted = max(self._cursor.decoded - offset, len(piece)) + FINGERPRINT
            self._window = (self._window + piece)[-wanted:]
            if len(self._window) == self._cursor.decoded:
                self._head = self._window[:FINGERPRINT]
        if self._cursor.consumed > self._raw_tail[0] + len(self._raw_tail[1]):
            start = max(0, self._cursor.consumed - FINGERPRINT)
            self._raw_tail = (start, raw(start, self._cursor.consumed - start))
        start = offset - self._cursor.decoded + len(self._window)
        return self._window[start : start + length]

    def _advance(self, raw: ReadAt) -> bytes | None:
        if self._cursor.decoded >= limits.DECOMPRESSED_BYTES:
            self.problem = (
                f"past the limit of {limits.DECOMPRESSED_BYTES >> 30} GiB decompressed; the rest is not read"
            )
            return None
        if self._cursor.decoded >= self._bookmarks[-1].decoded + _BOOKMARK_EVERY:
            self._bookmarks.append(deepcopy(self._cursor))
        consumed = self._cursor.consumed
        try:
            return self._cursor.advance(raw)
        except zlib.error as error:
            self._cursor.consumed = consumed
            self.problem = f"the compressed data is damaged; the rest is not read ({error})"
            return None
