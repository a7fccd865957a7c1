"""A loss that has climbed well above its best, and stays there.

It must stay 30% and 7 deviations above its best level. It is not raised for a restarted learning-rate
schedule, or for a loss that is falling again.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding, Recovery, since
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.diagnosis.trend import median, median_filtered, noise_level
from tuimon.core.store.column import Floats
from tuimon.core.wording import number

_MIN_RISE = 1.3
# Of the way from the first level down to the best, this much must have been lost again.
_MIN_LOST = 0.1


def detect(run: RunData) -> Iterator[Finding]:
    found = divergence(run)
    if found and run.objective:
        onset, best, last = found
        text = f"{run.objective.name} climbed from {number(best)} to {number(last)}"
        event = event_at("diverge", run.objective, onset, text)
        recovery = Recovery.of(
            run.objective, below=max(_MIN_RISE * best, math.sqrt(best * min(last, 4 * best)))
        )
        yield Finding(event, f"diverging{since(event)}", recovery)


def divergence(run: RunData) -> tuple[int, float, float] | None:
    """The index at which the loss began to diverge, its best level before that and its latest level."""
    trend, loss = run.loss_trend, run.objective
    if trend is None or loss is None or trend.level[-3:].max() < _MIN_RISE * trend.level.min():
        return None
    smooth = median_filtered(trend.level)
    low = int(smooth.argmin())
    best, last = float(smooth[low]), median(trend.level[-3:])
    if last < _MIN_RISE * best or last - best < _MIN_LOST * (min(trend.level[0], 20 * best) - best):
        return None
    logs = np.log(trend.level)
    noise = min(noise_level(logs), noise_level(logs[: max(low + 1, 12)]) * 1.5)
    rise = np.log(last / best)
    calm = logs <= np.log(best) + max(3 * noise, min(0.1 * rise, 0.2))
    first = int(np.flatnonzero(calm)[-1]) + 1
    lasting = len(trend) - first >= 4 and logs[-3:].min() > np.log(best) + 4 * noise
    # A loss that is well on its way back down has had a spike.
    returning = last - best < 0.5 * (smooth[low:].max() - best) and logs[-3] > logs[-2] > logs[-1]
    if rise < 7 * noise or not lasting or returning or _keeps_falling(logs[first:], noise):
        return None
    onset = int(trend.edge[first])
    around = loss.step[trend.edge[[max(0, first - 2), first + 1]]]
    return None if restarts_schedule(run, *around) else (onset, best, last)


def _keeps_falling(logs: Floats, noise: float) -> bool:
    """Whether the loss, having jumped, is learning again from there."""
    if len(logs) < 9:
        return False
    early, middle, late = map(median, np.array_split(logs, 3))
    return min(early - middle, middle - late) > max(2 * noise, 0.03)


def restarts_schedule(run: RunData, first_step: float, last_step: float | None = None) -> bool:
    """Whether the learning rate, having decayed, was raised again there, which lifts the loss."""
    steps, rates = run.lr_schedule
    before = rates[steps < first_step]
    after = rates[steps >= (last_step or first_step)][:3]
    if not len(before) or not len(after):
        return False
    lowest = before[-5:].min()
    return bool(before.max() > 2 * lowest < after.max())
