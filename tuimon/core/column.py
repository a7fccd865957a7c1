"""Append-only NumPy columns, whose views stay valid as they grow."""

from __future__ import annotations

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

new_lineage = count(1).__next__


def unknown(length: int) -> Floats:
    """A column of NaN that takes no memory."""
    return np.broadcast_to(np.float64("nan"), length)


class Column:
    """A growing array. Appending costs in proportion to what is appended.

    A copy shares the buffer and writes past the original's end. That makes trying out provisional rows
    free, and means that the copy is good only until the original grows.
    """

    __slots__ = ("_buffer", "_size")

    def __init__(self, dtype: DTypeLike = np.float64) -> None:
        self._buffer: NDArray[Any] = np.empty(0, dtype)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def __deepcopy__(self, memo: object) -> Column:
        twin = object.__new__(Column)
        twin._buffer, twin._size = self._buffer, self._size
        return twin

    @property
    def view(self) -> NDArray[Any]:
        view = self._buffer[: self._size]
        view.flags.writeable = False
        return view

    def extend(self, values: ArrayLike) -> None:
        rows = np.asarray(values)
        end = self._size + len(rows)
        if end >= len(self._buffer):
            # Spare pages cost no memory until they are written.
            grown = np.empty(2 * end + 4, self._buffer.dtype)
            grown[: self._size] = self._buffer[: self._size]
            self._buffer = grown
        self._buffer[self._size : end] = rows
        self._size = end
