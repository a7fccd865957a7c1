"""A sudden rise of the loss, far beyond the run's own noise.

The loss must be 15% above the median of the last 9 points, and about 7 deviations. It is not raised in the
first 15 points, or for a resume, a relaunch, the next fold, a restarted learning-rate schedule, or a running
mean at the start of an epoch.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.detectors.diverge import divergence, restarts_schedule
from tuimon.core.diagnosis.pauses import is_relaunch
from tuimon.core.diagnosis.run_data import RunData, event_at, steps_between, timeline_rows
from tuimon.core.diagnosis.trend import median, quantile
from tuimon.core.model import Event, Series
from tuimon.core.store.column import Floats, Ints
from tuimon.core.wording import number, plural

_WARM_UP = 15
_LEVEL, _NOISE, _MEMORY = 9, 100, 1000
_MIN_RISE = 1.15
# A spike may take this many points to build up.
_LAG = 4
_BLOCK = 64


def detect(run: RunData) -> Iterator[Event]:
    loss = run.objective
    if loss is None:
        return
    for onset, repeats in timeline_rows(run.hits(_onsets, loss)):
        end = _recovery(loss.value, onset, min(len(loss), onset + _MEMORY))
        episode = loss.value[onset : end or onset + _NOISE]
        # The start of a divergence or of NaN belongs to that finding.
        if end is None and (not np.isfinite(episode).all() or _diverges_from(run, onset)):
            continue
        if not restarts_schedule(run, loss.step[onset]):
            outcome = f"back in {plural(steps_between(loss, onset, end), 'step')}" if end else "not recovered"
            rise = f"{number(_level(loss.value, onset))} → {number(np.nanmax(episode))}"
            yield event_at("spike", loss, onset, f"{loss.name} {rise}, {outcome}", repeats)


def _diverges_from(run: RunData, onset: int) -> bool:
    found = divergence(run)
    return found is not None and found[0] <= onset + _NOISE


def _onsets(series: Series, start: int, stop: int, earlier: Ints) -> Ints:
    onsets = [int(onset) for onset in earlier[-1:]]
    for index in _candidates(series.value, start, stop).tolist():
        ongoing = (
            onsets and index - onsets[-1] < _NOISE and not _recovery(series.value, onsets[-1], index - 3)
        )
        if not ongoing and _stands_out(series.value, index) and not _is_restart(series, index):
            onsets.append(index)
    return np.array(onsets[len(earlier[-1:]) :], np.int64)


def _candidates(values: Floats, start: int, stop: int) -> Ints:
    """A cheap first filter: points that rose by far more than any in the preceding blocks."""
    first = max(0, start // _BLOCK - 4) * _BLOCK
    piece = values[first:stop]
    rise = np.zeros(-(-len(piece) // _BLOCK) * _BLOCK)
    np.subtract(piece[_LAG:], np.minimum(piece[:-_LAG], piece[_LAG - 1 : -1]), out=rise[_LAG : len(piece)])
    blocks = rise.reshape(-1, _BLOCK)
    peak = np.fmax.reduce(blocks[:, _LAG:], axis=1)
    pair = np.concatenate([np.zeros(4), np.fmax(peak[:-1], peak[1:])])
    # The lesser of two pairs of blocks, so that one spike does not hide the next.
    bar = 1.5 * np.fmin(pair[: len(peak)], pair[2 : len(peak) + 2]).clip(0)
    index = np.flatnonzero(blocks > bar[:, None])
    index = index[piece[index] > _MIN_RISE * (piece[index] - rise[index])] + first
    return index[index >= max(start, _WARM_UP)]


def _stands_out(values: Floats, index: int) -> bool:
    """Whether the rise exceeds the noise. Uses ratios, since a loss's noise shrinks with the loss."""
    level, value = _level(values, index), values[index]
    if not 0 < _MIN_RISE * level < value < np.inf:
        return False
    past = values[max(0, index - _MEMORY) : index]
    past = np.log(past[(past > 0) & (past < np.inf)])
    if len(past) < _WARM_UP:
        return False
    rise = np.log(value / level)
    moves = past[-_NOISE:][_LAG:] - past[-_NOISE:][:-_LAG]
    # About seven standard deviations, and more while there are few points to tell.
    if rise < 3 * (1 + 10 / len(past)) * quantile(np.abs(moves - median(moves)), 0.9):
        return False
    return len(past) < _NOISE or bool(rise > 2 * np.partition(np.diff(past), -3)[-3])


def _is_restart(series: Series, index: int) -> bool:
    """Whether the rise is explained by a resume, a relaunch, the next fold or a running mean's reset."""
    near = slice(index - _LEVEL, index + 1)
    epochs = np.floor(series.epoch[[index - 8, index - 3, index]])
    goes_back = np.any(np.diff(series.step[near]) < 0) or np.any(np.diff(series.epoch[near]) <= -1)
    if goes_back or epochs[0] == epochs[1] != epochs[2]:
        return True
    if any(is_relaunch(series, place) for place in range(index - _LEVEL, index + 1)):
        return True
    # A mean that had all but stopped moving is noisy for a while.
    first = max(0, index - _WARM_UP - _LEVEL)
    in_epoch_before = np.floor(series.epoch[first:index]) < epochs[2]
    settled = series.value[first:index][in_epoch_before]
    return len(settled) >= _LEVEL and bool(np.abs(np.diff(settled)).max() < 0.01 * settled[-1])


def _level(values: Floats, index: int) -> float:
    return median(values[index - _LEVEL : index])


def _recovery(values: Floats, onset: int, stop: int) -> int | None:
    """The first point back at the level before the spike, ignoring a single lucky batch. None if there is
    none.
    """
    before = values[onset - _LEVEL : onset]
    low = values[onset + 1 : stop] <= max(quantile(before, 0.8), 1.03 * median(before))
    ahead = np.append(low, [stop == len(values)] * 2)
    back = np.flatnonzero(low & (ahead[1:-1] | ahead[2:]))
    return onset + 1 + int(back[0]) if len(back) else None
