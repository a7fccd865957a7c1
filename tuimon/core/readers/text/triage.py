"""Picks the few lines worth analysing out of a log in which nearly every line has a shape of its own."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from tuimon.core.column import Mask
from tuimon.core.readers.text.numbers import MARKER
from tuimon.core.vocabulary import phrases

_METRIC_STEMS = ("loss", "epoch", "step", "iter", "accu", "eval", "valid", "test", "reward", "score", 'file"')
_HASH, _BITS = np.uint32(2_654_435_761), 18


def promising(shapes: list[bytes]) -> list[int]:
    """Which shapes hold a telling word, or a free-standing number that `=` or `:` ties to a name."""
    text = b"\n".join(shapes).lower() + b"\n\n\n\n"
    chars = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(chars == ord("\n"))
    hits = np.concatenate(
        [4 * np.flatnonzero(_stem_table().take(_hashes(text, shift))) + shift for shift in range(4)]
    )
    stems = _stems()
    worded = [at for at in hits.tolist() if text.startswith(stems.get(text[at : at + 4], ()), at)]

    numbers = np.flatnonzero(chars == MARKER[0])
    sign, name, after = chars[numbers - 1], chars[numbers - 2], chars[numbers + 1]
    is_tied = ((sign == ord("=")) | (sign == ord(":"))) & (name != MARKER[0])
    tied = numbers[is_tied & ((after < ord("a")) | (after > ord("z")))]
    return np.unique(np.searchsorted(ends, np.concatenate((tied, np.array(worded, np.int64))))).tolist()  # type: ignore[no-any-return]


def _hashes(text: bytes, shift: int) -> NDArray[np.uint32]:
    words = np.frombuffer(text, "<u4", (len(text) - shift) // 4, shift)
    return np.asarray((words * _HASH) >> np.uint32(32 - _BITS))


@cache
def _stems() -> dict[bytes, tuple[bytes, ...]]:
    """By their first four bytes, and without spaces, as in a shape."""
    stems: dict[bytes, tuple[bytes, ...]] = {}
    for stem in (each.replace(" ", "").encode() for each in (*phrases.STEMS, *_METRIC_STEMS)):
        stems[stem[:4]] = (*stems.get(stem[:4], ()), stem)
    return stems


@cache
def _stem_table() -> Mask:
    table = np.zeros(1 << _BITS, np.bool_)
    table[_hashes(b"".join(start.ljust(4) for start in _stems()), 0)] = True
    return table
