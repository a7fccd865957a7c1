"""A series as one forward curve, reduced to what a given number of columns can show."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuimon.core.analysis.blocks import BlockSummaries, extremes_and_sums
from tuimon.core.analysis.smoothing import Smoother
from tuimon.core.frozen import frozen
from tuimon.core.grouping import grouped
from tuimon.core.model import Series
from tuimon.core.store.column import Floats, Ints, Mask

# A shorter series is worked out afresh each time, which costs less than remembering it.
_LONG = 4096
# From this length on, the cache is filled ahead of drawing, and used for extremes too.
_HUGE = 16 * _LONG
# A counter that goes back more often than this is not a step that resumes.
_MOST_RESUMES = 64
# Block summaries stand in for points where a column holds at least this many blocks.
_BLOCKS_PER_COLUMN = 4


@frozen
class Envelope:
    """A curve's lowest, mean and highest value in each column that holds points; NaN if none is finite."""

    x: Floats
    low: Floats
    mean: Floats
    high: Floats
    # Whether the column holds a NaN or an infinity.
    broken: Mask

    def without_noise(self) -> Envelope:
        """A copy whose low and high are the mean, except where they stand far out of the usual noise."""
        spreads = np.sort(self.high - self.low)
        far = 2 * spreads[np.isfinite(spreads).sum() // 2 % len(spreads)]
        low = np.where(self.mean - self.low > far, self.low, self.mean)
        return replace(self, low=low, high=np.where(self.high - self.mean > far, self.high, self.mean))

    @staticmethod
    def joined(parts: Sequence[Envelope]) -> Envelope:
        if len(parts) == 1:
            return parts[0]
        return Envelope(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Envelope))
        )


class _SeriesCache:
    """Results for the settled points of one series, kept from one snapshot to the next."""

    def __init__(self) -> None:
        self.smoothers: dict[tuple[float, int], Smoother] = {}
        self.has_gaps = False
        self._resumes: list[int] = []
        self._scanned = 1
        self._lock = Lock()

    @cached_property
    def levels(self) -> list[BlockSummaries]:
        return [BlockSummaries(size, 4, extremes_and_sums) for size in (4096, 64)]

    def resumes(self, steps: Floats, settled: int) -> list[int]:
        """The indices at which the step goes back and stays back. One stray point is not a resume."""
        with self._lock:
            start, fresh = self._scanned, steps[self._scanned - 1 :]
            found: list[int] = []
            if not (fresh[1:] >= fresh[:-1]).all() or np.isnan(fresh[:1]).any():
                self.has_gaps |= bool(np.isnan(fresh).any())
                back = (fresh[1:-1] < fresh[:-2]) & (fresh[2:] <= fresh[:-2])
                found = (np.flatnonzero(back)[: _MOST_RESUMES + 1] + start).tolist()
            resumes = self._resumes + found
            self._scanned = max(start, settled - 1)
            self._resumes = [index for index in resumes if index < self._scanned][: _MOST_RESUMES + 1]
            return [index for index in resumes if index < len(steps)]


@lru_cache(maxsize=1024)
def _shared_cache(*identity: object) -> _SeriesCache:
    return _SeriesCache()


def _cache_of(series: Series) -> _SeriesCache:
    identity = (series.lineage, series.name, series.split, series.device)
    return _shared_cache(*identity) if len(series) > _LONG else _SeriesCache()


def precompute(series: Series) -> None:
    """Fill the cache of a very long series now, so that drawing it takes no time that grows with it."""
    if len(series) > _HUGE:
        cache = _cache_of(series)
        cache.resumes(series.step, series.settled)
        for blocks in cache.levels:
            blocks.of(series.value, series.settled)


def extreme(series: Series, pick: np.ufunc) -> float:
    """The lowest or highest finite value, by `np.fmin` or `np.fmax`; NaN if there is none."""
    values = series.value
    if len(series) > _HUGE:
        blocks = _cache_of(series).levels[0]
        low, high, _, _ = blocks.of(values, series.settled)
        values = np.concatenate((low, high, values[len(low) * blocks.size :]))
    found = float(pick.reduce(values))
    return float(pick.reduce(values[np.isfinite(values)], initial=np.nan)) if math.isinf(found) else found


class StepCurve:
    """A series split at its resumes into ranges whose steps rise. The series must have a point.

    It is cheap to make for each version of a series, since the work on settled points is cached.
    """

    def __init__(self, series: Series) -> None:
        self.series = series
        self._cache = _cache_of(series)
        self.steps = series.step
        resumes = self._cache.resumes(series.step, series.settled)
        if self._cache.has_gaps or len(resumes) > _MOST_RESUMES:
            self.steps, resumes = _drawable_steps(series.step), []
        # Ranges of points whose steps rise: those of the curve, and those that a resume went back over.
        self.forward: list[range] = []
        self.abandoned: list[range] = []
        limit = np.inf
        for start, stop in reversed(list(pairwise([0, *resumes, len(series)]))):
            kept = stop if limit == np.inf else start + int(np.searchsorted(self.steps[start:stop], limit))
            if kept > start:
                self.forward.insert(0, range(start, kept))
            if kept < stop:
                self.abandoned.append(range(max(start, kept - 1), stop))
            limit = min(limit, self.steps[start])

    @property
    def extent(self) -> tuple[float, float]:
        """The first and the furthest step, abandoned branches included."""
        ends = [self.steps[part[end]] for part in self.forward + self.abandoned for end in (0, -1)]
        return float(min(ends)), float(max(ends))

    def envelope(self, edges: Floats, smoothing: float = 0.0) -> Envelope:
        """The curve in the columns between `edges`, with the next point on either side."""
        return Envelope.joined([self.envelope_of(part, edges, smoothing) for part in self.forward])

    def envelope_of(self, part: range, edges: Floats, smoothing: float = 0.0) -> Envelope:
        """As `envelope`, for one range of points whose steps rise."""
        steps = self.steps[part.start : part.stop]
        cuts = _cuts(steps, edges)
        if smoothing:
            last = cuts[1:] - 1
            smoother = self._smoother(smoothing, part.start)
            settled = max(self.series.settled - part.start, 0)
            mean = smoother.at(self.series.value[part.start :], settled, last)
            return Envelope(np.maximum.accumulate(steps[last]), mean, mean, mean, np.isnan(mean))
        return self._reduced(cuts + part.start)

    def between(self, low: float, high: float) -> list[range]:
        """The points of the forward curve from step `low` up to and including step `high`."""
        found = []
        for part in self.forward:
            steps = self.steps[part.start : part.stop]
            found.append(part[np.searchsorted(steps, low) : np.searchsorted(steps, high, "right")])
        return [part for part in found if part]

    def indices_between(self, low: float, high: float) -> Ints:
        """As `between`, in one array."""
        parts = (np.arange(part.start, part.stop) for part in self.between(low, high))
        return np.concatenate([np.empty(0, np.int64), *parts])

    def last_up_to(self, step: float) -> int | None:
        """The index of the forward curve's last point at or before the step."""
        parts = self.between(-np.inf, step)
        return parts[-1][-1] if parts else None

    def first_from(self, step: float) -> int | None:
        """The index of the forward curve's first point at or after the step."""
        parts = self.between(step, np.inf)
        return parts[0][0] if parts else None

    def nearest(self, step: float) -> int:
        """The index of the forward curve's point that is nearest to the step."""
        candidates = [index for index in (self.last_up_to(step), self.first_from(step)) if index is not None]
        return min(candidates, key=lambda index: abs(self.steps[index] - step), default=len(self.steps) - 1)

    def _smoother(self, weight: float, start: int) -> Smoother:
        smoothers = self._cache.smoothers
        if (weight, start) not in smoothers:
            smoothers[weight, start] = Smoother(weight)
        return smoothers[weight, start]

    def _reduced(self, cuts: Ints) -> Envelope:
        """One column for the points between each two indices in `cuts`."""
        start, stop, values = int(cuts[0]), int(cuts[-1]), self.series.value
        per_column = (stop - start) / max(len(cuts) - 1, 1)
        levels = self._cache.levels if len(values) > _LONG else []
        if coarse := [level for level in levels if per_column >= _BLOCKS_PER_COLUMN * level.size]:
            size = coarse[0].size
            # The first and last point stay apart: they may lie outside the view.
            first, last = start // size + 1, (stop - 1) // size
            blocks = [column[first:last] for column in coarse[0].of(values, self.series.settled)]
            head, tail = _points(values, start, first * size), _points(values, last * size, stop)
            middle = (np.arange(first, last) * size, *blocks)
            joined = [np.hstack(each) for each in zip(head, middle, tail, strict=True)]
            return _columns(self.steps, joined, np.unique(np.searchsorted(joined[0], cuts[:-1])), stop)
        return _columns(self.steps, _points(values, start, stop), cuts[:-1] - start, stop)


def envelopes(curves: Sequence[StepCurve], edges: Floats) -> list[Envelope]:
    """The envelope of each curve. Short ones with the same steps, as ranks have, are reduced together."""

    def shared_steps(curve: StepCurve) -> object:
        is_whole = curve.forward == [range(len(curve.steps))]
        return curve.steps.tobytes() if is_whole and len(curve.steps) <= _LONG else curve

    found = {}
    for alike in grouped(curves, shared_steps).values():
        if len(alike) == 1:
            found[alike[0]] = alike[0].envelope(edges)
            continue
        steps, values = alike[0].steps, np.array([curve.series.value for curve in alike])
        cuts = _cuts(steps, edges)
        start, stop = int(cuts[0]), int(cuts[-1])
        rows = _columns(steps, _points(values, start, stop), cuts[:-1] - start, stop)
        for curve, *columns in zip(alike, rows.low, rows.mean, rows.high, rows.broken, strict=True):
            found[curve] = Envelope(rows.x, *columns)
    return [found[curve] for curve in curves]


def _cuts(steps: Floats, edges: Floats) -> Ints:
    """Where each column that holds points begins, with the next point on either side, and then the end."""
    cuts = np.searchsorted(steps, edges)
    cuts[-1] = np.searchsorted(steps, edges[-1], "right")
    cuts = np.concatenate(([max(cuts[0] - 1, 0)], cuts, [min(cuts[-1] + 1, len(steps))]))
    cuts = np.maximum.accumulate(cuts)
    return cuts.compress(np.concatenate(([True], cuts[1:] > cuts[:-1])))


def _columns(steps: Floats, blocks: Sequence[NDArray[Any]], at: Ints, stop: int) -> Envelope:
    """Combine the blocks from each place in `at` to the next. Values may have a row for each curve."""
    index, low, high, total, count = blocks
    finite = np.add.reduceat(count, at, axis=-1)
    with np.errstate(all="ignore"):
        mean = np.add.reduceat(total, at, axis=-1) / finite
    return Envelope(
        np.maximum.accumulate(steps[index[at]]),
        np.fmin.reduceat(low, at, axis=-1),
        mean,
        np.fmax.reduceat(high, at, axis=-1),
        finite < np.append(index[at[1:]], stop) - index[at],
    )


def _points(values: Floats, start: int, stop: int) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """Single points in the form of blocks: first index, lowest, highest, sum and count."""
    chosen = values[..., start:stop]
    finite = np.isfinite(chosen)
    extreme, total = (chosen, chosen) if finite.all() else (np.where(finite, chosen, x) for x in (np.nan, 0))
    return np.arange(start, stop), extreme, extreme, total, finite.astype(float)


def _drawable_steps(steps: Floats) -> Floats:
    """Steps that can be drawn: an unknown one is the furthest so far, and with none known, the position."""
    if np.isnan(steps).all():
        return np.arange(len(steps), dtype=float)
    return np.fmax.accumulate(np.fmax(steps, np.nanmin(steps)))
