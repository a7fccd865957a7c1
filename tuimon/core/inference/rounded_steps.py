"""Recovers steps that are printed rounded to thousands, as in `600`, `800`, `1K`, `1K`, `1K`, `2K`."""

from __future__ import annotations

import numpy as np

from tuimon.core.store.column import Floats

_UNIT = 1000
_ROUNDED_ROWS = 2


def exact_stride(first_steps: Floats) -> float:
    """The even distance of the steps below a thousand. 0 unless `1K` then repeats."""
    exact = int(np.logical_and.accumulate(first_steps < _UNIT).sum())
    rises, later = np.diff(first_steps[:exact]), first_steps[exact : exact + _ROUNDED_ROWS]
    is_rounded = len(later) == _ROUNDED_ROWS and (later == _UNIT).all()
    is_even = len(rises) > 1 and rises[0] > 0 and (rises == rises[0]).all()
    return float(rises[0]) if is_rounded and is_even else 0


def unrounded(printed: Floats, first_step: float, first_row: int, stride: float) -> Floats:
    """The steps of a run's rows from `first_row` on, as far as the printed ones allow them to be even."""
    even = first_step + stride * np.arange(first_row, first_row + len(printed))
    is_rounded = (printed > 0) & (printed % _UNIT == 0)
    return np.where(is_rounded, np.clip(even, printed - _UNIT / 2, printed + _UNIT / 2), printed)
