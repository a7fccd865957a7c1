"""Reads protocol buffers by the thousand: each NumPy operation takes one field from every message."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuimon.core import limits
from tuimon.core.column import Floats, Ints, Mask

# Lets a read run past the last message.
PADDING = bytes(64)
_VARINT, _DELIMITED = 0, 2
# The size of a field by its wire type, where the type alone tells. Groups and unknown types are too large.
_SIZES = np.array([0, 8, 0, 1 << 40, 1 << 40, 4, 1 << 40, 1 << 40])


@dataclass(frozen=True, eq=False)
class Spans:
    """Stretches of `data`, which ends in `PADDING`. Each holds one message, string or number.

    A field that is absent reads as empty or zero, and so does whatever follows a malformed one.
    """

    data: bytes
    start: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: Ints | Mask | slice) -> Spans:
        return Spans(self.data, self.start[which], self.end[which])

    @property
    def present(self) -> Mask:
        return self.end >= 0

    def field(self, number: int) -> Spans:
        """That field of each message."""
        start, end = np.full(len(self), -1), np.full(len(self), -1)
        for owners, starts, ends in self._fields.get(number, ()):
            start[owners], end[owners] = starts, ends
        return Spans(self.data, start, end)

    def repeated(self, number: int) -> tuple[Spans, Ints]:
        """Every occurrence of the field in the order of writing, and which message each is from."""
        found = self._fields.get(number) or [(self.start[:0],) * 3]
        owners, start, end = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(start, kind="stable") if len(found) > 1 else slice(None)
        return Spans(self.data, start[order], end[order]), owners[order]

    def integers(self) -> Ints:
        return np.where(self.end > self.start, _varints(self._bytes, self.start)[0], 0)

    def fixed(self, dtype: str) -> NDArray[Any]:
        """The little-endian number that each span begins with."""
        size = np.dtype(dtype).itemsize
        everywhere = np.ndarray(len(self.data) - size + 1, dtype, self.data, strides=(1,))
        fits = self.end - self.start >= size
        return np.where(fits, everywhere[self.start * fits], 0)

    def doubles(self) -> Floats:
        return self.fixed("<f8")

    def strings(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(self.start.tolist(), self.end.tolist(), strict=True)]

    def texts(self) -> list[str]:
        return [each.decode(errors="replace") for each in self.strings()]

    def distinct(self) -> tuple[Ints, Ints]:
        """Where each different string first occurs, in order; and for every span, which of those it is."""
        digest = (self.end - self.start).view(np.uint64)
        words = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=(1,))
        rest = np.flatnonzero(digest)
        for offset in range(0, limits.NAME_BYTES, 8):
            at = self.start[rest] + offset
            left = self.end[rest] - at
            word = words[at] << (8 * np.maximum(8 - left, 0)).view(np.uint64)
            mixed = (digest[rest] ^ word) * np.uint64(0x9E3779B97F4A7C15)
            digest[rest] = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            if not len(rest := rest[left > 8]):
                break
        _, first, which = np.unique(digest, return_index=True, return_inverse=True)
        order = np.argsort(first)
        return first[order], np.argsort(order)[which]

    @property
    def _bytes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def _fields(self) -> dict[int, list[tuple[Ints, Ints, Ints]]]:
        fields: dict[int, list[tuple[Ints, Ints, Ints]]] = {}
        buffer = self._bytes
        owners = np.flatnonzero(self.end > self.start)
        at, stop = self.start[owners], self.end[owners]
        for _ in range(limits.FIELDS_PER_RECORD):
            if not len(owners):
                break
            number, start, end = _next_field(buffer, at)
            sound = (start <= end) & (end <= stop)
            number[~sound] = 0
            if (number == number[0]).all():
                fields.setdefault(int(number[0]), []).append((owners, start, end))
            else:
                for each in np.flatnonzero(np.bincount(number)).tolist():
                    rows = np.flatnonzero(number == each)
                    fields.setdefault(each, []).append((owners[rows], start[rows], end[rows]))
            going = sound & (end < stop)
            owners, at, stop = (
                (owners, end, stop) if going.all() else (owners[going], end[going], stop[going])
            )
        return fields


def _next_field(buffer: NDArray[np.uint8], at: Ints) -> tuple[Ints, Ints, Ints]:
    """The number of the field at each place, or 0 for one too high to matter, and where its value lies."""
    tag, start = _varints(buffer, at)
    wire = tag & 7
    delimited, varint = wire == _DELIMITED, wire == _VARINT
    size, after = _varints(buffer, start, delimited | varint)
    if delimited.all():
        start, end = after, after + size
    else:
        end = np.where(delimited, after + size, np.where(varint, after, start + _SIZES[wire]))
        start = np.where(delimited, after, start)
    return np.where(tag.view(np.uint64) < 256, tag >> 3, 0), start, end


def _varints(buffer: NDArray[np.uint8], at: Ints, wanted: Mask | bool = True) -> tuple[Ints, Ints]:
    """The varint at each place, and where it ends."""
    byte = buffer.take(at)
    value, after = (byte & 0x7F).astype(np.int64), at + 1
    longer = np.flatnonzero((byte > 0x7F) & wanted)
    for shift in range(7, 70, 7):
        if not len(longer):
            break
        byte = buffer.take(after[longer])
        value[longer] |= (byte & 0x7F).astype(np.int64) << shift
        after[longer] += 1
        longer = longer[byte > 0x7F]
    return value, after
