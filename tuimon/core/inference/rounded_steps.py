"""Recovers steps that are printed rounded to thousands, as in `600`, `800`, `1K`, `1K`, `1K`, `2K`."""

from __future__ import annotations

import numpy as np

from tuimon.core.store.column import Floats

_UNIT = 1000


def exact_stride(first_steps: Floats) -> float:
    """The distance between the steps before the first that is rounded. 0 unless several are all the same."""
    rises = np.diff(first_steps[np.logical_and.accumulate(first_steps < _UNIT)])
    return float(rises[0]) if len(rises) > 1 and (rises == rises[0]).all() and rises[0] > 0 else 0


def unrounded(printed: Floats, first_step: float, first_row: int, stride: float) -> Floats:
    """The steps of a run's rows from `first_row` on, as far as the printed ones allow them to be even."""
    even = first_step + stride * np.arange(first_row, first_row + len(printed))
    return np.where(printed < _UNIT, printed, np.clip(even, printed - _UNIT / 2, printed + _UNIT / 2))
