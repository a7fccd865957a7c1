"""Measures how the first values of a curve behave, whatever it is called."""

from __future__ import annotations

from math import log10
from typing import NamedTuple

import numpy as np

from tuimon.core.store.column import Floats

# Measures rest on at most so many first values, so that they stop changing as the log grows.
MEASURED_VALUES = 256
# Below that, they are taken again each time the curve has grown by about one part in so many.
_REMEASURE_PARTS = 8
# A `Behaviour.trend` beyond this is plain to the eye.
CLEAR_TREND = 0.3
# Keep one extreme curve from outweighing every other feature.
_MAX_DECADES_OF_SPREAD, _MAX_DECADES_OF_SIZE = 3, 4
# Keeps sums of squares finite, and a ratio to zero.
_HUGE, _TINY = 1e100, 1e-12


class Behaviour(NamedTuple):
    """Each is a feature of the loss model, and lies within a few units of 0."""

    # The correlation of the values' ranks with time: -1 if each is lower than all before.
    trend: float = 0
    # How far the last quarter lies below the first, in decades.
    drop: float = 0
    # The share of changes that are falls.
    falls: float = 0
    # The share of changes that go the other way from the change before.
    turns: float = 0
    # How irregular the changes are; near 0 for a schedule.
    roughness: float = 0
    # The spread of the values as a share of their size.
    spread: float = 0
    # Near 1 if each value is closer to the one before last than to the last, as when two curves are mixed.
    alternates: float = 0
    whole: float = 0
    distinct: float = 0
    negative: float = 0
    # The size of a typical value, in decades.
    magnitude: float = 0
    # The share of values that are below the first.
    starts_high: float = 0


def measured_length(size: int) -> int:
    """How many first values are measured of a curve with so many."""
    size = min(size, MEASURED_VALUES)
    unit = 1 << max(0, (size // _REMEASURE_PARTS).bit_length() - 1)
    return size - size % unit


def measure(values: Floats) -> Behaviour:
    is_finite = np.abs(values) < _HUGE
    values = values[is_finite]
    # Ranks and redrawn bars repeat a value.
    changed = values[np.append(True, values[1:] != values[:-1])] if len(values) else values
    if len(changed) > 2 and changed[0] == 0:
        # It was printed before anything had been measured.
        changed = changed[1:]
    count = len(changed)
    if count < 2:
        # A loss can be NaN from its first point on, which no setting is.
        return Behaviour() if is_finite.all() else Behaviour(distinct=1)
    changes = changed[1:] - changed[:-1]
    ordered, moved = np.sort(changed), float(np.abs(changes).sum())
    middle, quarter = abs(float(ordered[count // 2])) + _TINY, max(1, count // 4)
    early, late = (abs(float(part.sum())) + _TINY for part in (changed[:quarter], changed[-quarter:]))
    ranks, times = ordered.searchsorted(changed) - (count - 1) / 2, np.arange(count) - (count - 1) / 2
    return Behaviour(
        trend=float(ranks @ times / (times @ times)),
        drop=_within(log10(early / late), 1),
        falls=np.count_nonzero(changes < 0) / len(changes),
        turns=np.count_nonzero(changes[1:] * changes[:-1] < 0) / len(changes),
        roughness=float(np.abs(changes[1:] - changes[:-1]).sum()) / moved,
        spread=_within(log10(float(ordered[-1] - ordered[0]) / middle), _MAX_DECADES_OF_SPREAD) / 2,
        alternates=max(0, 1 - float(np.abs(changed[2:] - changed[:-2]).sum()) / moved) if count > 3 else 0,
        whole=np.count_nonzero(changed % 1 == 0) / count,
        distinct=(1 + np.count_nonzero(ordered[1:] != ordered[:-1])) / len(values),
        negative=np.count_nonzero(changed < 0) / count,
        magnitude=_within(log10(middle), _MAX_DECADES_OF_SIZE) / 2,
        starts_high=np.count_nonzero(changed < changed[0]) / len(changes),
    )


def _within(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
