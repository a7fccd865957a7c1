"""Finds the points of a tracker's series at which its step goes back, and asks `boundaries` about each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tuimon.core.frozen import frozen
from tuimon.core.model import Series
from tuimon.core.runs import boundaries
from tuimon.core.runs.boundaries import Boundary, Launch, Point, StepCounting

# The stride is taken from this many first points, so that it cannot depend on how the file arrived.
_STRIDE_POINTS = 64
# A fall is judged by this many points after it. Until they are there, the judgement may change.
_LOOKAHEAD = 8
# A counter that starts over more often than this is that of an inner loop, and tells of no launch.
_MOST_BREAKS = 64


@frozen
class Break:
    """A new run or a resume, which begins at `index` in the main curve."""

    kind: Boundary
    index: int
    step: float
    time: float
    # Of the point before it.
    time_before: float


class BreakFinder:
    """Follows one series. A call costs in proportion to the points added since the last."""

    def __init__(self) -> None:
        self._identity: tuple[int, int] | None = None
        self._counting: StepCounting | None = None
        # What has been decided for good, on the points before `_scanned`.
        self._scanned = 1
        self._breaks: list[Break] = []
        self._run: Launch | None = None

    def find(self, series: Series) -> Sequence[Break]:
        """The breaks among the settled points."""
        identity = series.lineage, min(series.settled, _STRIDE_POINTS)
        if identity != self._identity:
            self._identity, self._counting = identity, None
            self._scanned, self._breaks, self._run = 1, [], None
        decided = max(self._scanned, series.settled - _LOOKAHEAD)
        self._run = self._scan(series, range(self._scanned, decided), self._run, self._breaks)
        self._scanned = decided
        breaks = list(self._breaks)
        self._scan(series, range(decided, series.settled), self._run and replace(self._run), breaks)
        return breaks if len(breaks) <= _MOST_BREAKS else ()

    def _scan(self, series: Series, points: range, run: Launch | None, breaks: list[Break]) -> Launch | None:
        """Append the breaks among these points to `breaks`. Returns the run as it then stands."""
        for index in _falls(series, points):
            if len(breaks) > _MOST_BREAKS:
                break
            counting = self._counting = self._counting or StepCounting(_stride(series))
            if _is_out_of_order(series, index, counting.stride):
                continue
            point, last = point_at(series, index), point_at(series, index - 1)
            run = run or Launch(point_at(series, 0), last)
            run.last = last
            kind = boundaries.classify(run, point, counting, between=(), is_bar=False)
            if kind is Boundary.NEXT_EPOCH:
                boundaries.start_next_epoch(run, point, counting)
            elif kind is Boundary.NEW_RUN:
                run = Launch(point, point)
            if kind in (Boundary.NEW_RUN, Boundary.RESUME):
                time_before, time = series.time[index - 1 : index + 1].tolist()
                breaks.append(Break(kind, index, point.count, time, time_before))
        return run


def point_at(series: Series, index: int) -> Point:
    return Point(index, float(series.step[index]), float(series.epoch[index]), float(series.value[index]))


def _falls(series: Series, points: range) -> Iterator[int]:
    steps = series.step[points.start - 1 : points.stop]
    yield from (np.flatnonzero(steps[1:] < steps[:-1]) + points.start).tolist()


def _is_out_of_order(series: Series, index: int, stride: float) -> bool:
    steps = series.step[: series.settled]
    before, after = steps[max(0, index - 2) : index], steps[index + 1 : index + 1 + _LOOKAHEAD]
    with np.errstate(all="ignore"):
        return boundaries.is_out_of_order(before, steps[index], after, stride)


def _stride(series: Series) -> float:
    """The median rise of the step."""
    with np.errstate(all="ignore"):
        rises = np.diff(series.step[: min(series.settled, _STRIDE_POINTS)])
    rises = np.sort(rises[rises > 0])
    return float(rises[len(rises) // 2]) if len(rises) else 1
