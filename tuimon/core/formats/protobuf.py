"""Reads many protocol buffers at once: each NumPy operation takes one field from every message."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuimon.core import limits
from tuimon.core.frozen import frozen
from tuimon.core.store.column import Floats, Ints, Mask

# Lets a read run past the last message.
PADDING = bytes(64)
_VARINT, _DELIMITED = 0, 2
# The size of a field by its wire type, where the type alone tells. Groups and unknown types are too large.
_SIZES = np.array([0, 8, 0, 1 << 40, 1 << 40, 4, 1 << 40, 1 << 40])
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@frozen(eq=False)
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
        found = self._fields.get(number, [])
        if found and len(found[-1][0]) == len(self):
            return Spans(self.data, *found[-1][1:])
        start, end = np.full(len(self), -1), np.full(len(self), -1)
        for owners, starts, ends in found:
            start[owners], end[owners] = starts, ends
        return Spans(self.data, start, end)

    def repeated(self, number: int) -> tuple[Spans, Ints]:
        """Every occurrence of the field in the order of writing, and which message each is from."""
        found = self._fields.get(number) or [(self.start[:0],) * 3]
        owners, start, end = found[0]
        if len(found) > 1:
            order = np.argsort(np.concatenate([each[1] for each in found]), kind="stable")
            owners, start, end = (np.concatenate(column)[order] for column in zip(*found, strict=True))
        return Spans(self.data, start, end), owners

    def integers(self) -> Ints:
        return np.where(self.end > self.start, _varints(self._bytes, self.start)[0], 0)

    def fixed(self, dtype: str) -> NDArray[Any]:
        """The little-endian number that each span begins with."""
        numbers: NDArray[Any] = _overlapping_view(self.data, dtype)[self.start]
        numbers[self.end - self.start < numbers.itemsize] = 0
        return numbers

    def doubles(self) -> Floats:
        return self.fixed("<f8")

    def strings(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(self.start.tolist(), self.end.tolist(), strict=True)]

    def texts(self) -> list[str]:
        return [each.decode(errors="replace") for each in self.strings()]

    def distinct(self) -> tuple[Ints, Ints]:
        """Where each different string first occurs, in order; and for every span, which of those it is."""
        size, words = self.end - self.start, _overlapping_view(self.data, "<u8")
        # Mixed first, or the length could cancel out against the first byte.
        digest = size.astype(np.uint64) * _MIXER
        for offset in range(0, min(size.max(initial=0), limits.NAME_BYTES), 8):
            digest ^= words[np.minimum(self.start + offset, self.end)] & _LOW_BYTES.take(
                size - offset, mode="clip"
            )
            digest *= _MIXER
            digest ^= digest >> np.uint64(29)
        # A small table takes the place of sorting, unless two strings fall into one slot of it.
        table, slots = np.empty(1 << 12, np.int64), (digest * _MIXER >> np.uint64(52)).view(np.int64)
        index = np.arange(len(self))
        table[slots[::-1]] = index[::-1]
        earliest = table.take(slots)
        if not np.array_equal(digest.take(earliest), digest):
            _, first, which = np.unique(digest, return_index=True, return_inverse=True)
            earliest = first[which]
        first = np.flatnonzero(earliest == index)
        index[first] = np.arange(len(first))
        return first, index.take(earliest)

    @property
    def _bytes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def _fields(self) -> dict[int, list[tuple[Ints, Ints, Ints]]]:
        fields: dict[int, list[tuple[Ints, Ints, Ints]]] = {}
        buffer = self._bytes
        owners, at, stop, going = np.arange(len(self)), self.start, self.end, self.end > self.start
        for _ in range(limits.FIELDS_PER_RECORD):
            if not going.any():
                break
            if not going.all():
                owners, at, stop = owners[going], at[going], stop[going]
            numbers, start, end = _next_field(buffer, at)
            sound = (start <= end) & (end <= stop)
            if numbers.ndim == 0 and sound.all():
                fields.setdefault(int(numbers), []).append((owners, start, end))
            else:
                numbers = numbers * sound
                for number in np.flatnonzero(np.bincount(numbers)).tolist():
                    rows = np.flatnonzero(numbers == number)
                    fields.setdefault(number, []).append((owners[rows], start[rows], end[rows]))
            at, going = end, sound & (end < stop)
        return fields


def _overlapping_view(data: bytes | bytearray, dtype: str) -> NDArray[Any]:
    """A view whose item `i` is the number of this type that begins at byte `i`."""
    return np.ndarray(len(data) - np.dtype(dtype).itemsize + 1, dtype, data, strides=(1,))


def _next_field(buffer: NDArray[np.uint8], at: Ints) -> tuple[Ints, Ints, Ints]:
    """The number of the field at each place, or 0 for one too high to matter, and where its value lies."""
    tag, start = _varints(buffer, at)
    if (tag == tag[0]).all():
        tag = tag[0]
    number, wire = np.where((tag >= 0) & (tag < 256), tag >> 3, 0), tag & 7
    delimited, varint = wire == _DELIMITED, wire == _VARINT
    if not np.any(delimited | varint):
        return number, start, start + _SIZES[wire]
    size, after = _varints(buffer, start, delimited | varint)
    if np.all(delimited):
        return number, after, after + size
    if np.all(varint):
        return number, start, after
    end = np.where(delimited, after + size, np.where(varint, after, start + _SIZES[wire]))
    return number, np.where(delimited, after, start), end


def _varints(buffer: NDArray[np.uint8], at: Ints, wanted: Mask | bool = True) -> tuple[Ints, Ints]:
    """The varint at each place, and where it ends."""
    byte = buffer.take(at)
    value, after = (byte & 0x7F).astype(np.int64), at + 1
    longer = (byte > 0x7F) & wanted
    for shift in range(7, 70, 7):
        if not longer.any():
            break
        byte = buffer.take(after) * longer
        value |= (byte & 0x7F).astype(np.int64) << shift
        after += longer
        longer = byte > 0x7F
    return value, after
