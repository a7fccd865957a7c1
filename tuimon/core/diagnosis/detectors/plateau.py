"""A loss that has not fallen for half of the run or more.

Over the second half of at least 60 points, no change may be evident and one of 3% must be ruled out. It is
not raised during the warm-up, or while the validation still sets records.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding, Recovery, since
from tuimon.core.diagnosis.milestones import record_indices
from tuimon.core.diagnosis.run_data import RunData, event_at, steps_between
from tuimon.core.diagnosis.trend import median
from tuimon.core.store.column import Floats
from tuimon.core.wording import number, plural

_MIN_POINTS = 60
# Flat means that a change of more than the first is ruled out, and none of more than the second is evident.
_RULED_OUT, _NEGLIGIBLE = 0.03, 0.003
# A plateau is over once the loss has fallen by this share.
_MOVED = 0.01


def detect(run: RunData) -> Iterator[Finding]:
    trend, loss = run.loss_trend, run.objective
    if trend is None or loss is None or len(loss) < _MIN_POINTS or run.is_warming_up:
        return
    logs = np.log(trend.level)
    first = len(trend) // 2
    if not _is_flat(logs[first:]):
        return
    level = median(logs[first:])
    band = max(3 * float(logs[first:].std()), _NEGLIGIBLE)
    while first and abs(logs[first - 1] - level) <= band:
        first -= 1
    onset = int(trend.edge[first])
    if not _still_improves(run, loss.step[trend.edge[-len(trend) // 4]]):
        steps = plural(steps_between(loss, onset, len(loss) - 1), "step")
        value = float(np.exp(level))
        event = event_at("plateau", loss, onset, f"{loss.name} has stayed near {number(value)} for {steps}")
        recovery = Recovery.of(loss, below=(1 - _MOVED) * value, above=(1 + _RULED_OUT) * value)
        yield Finding(event, f"flat{since(event)}", recovery)


def _is_flat(logs: Floats) -> bool:
    along = np.arange(len(logs)) / (len(logs) - 1) - 0.5
    change = float(along @ logs / (along @ along))
    error = float((logs - change * along).std(ddof=2) / np.sqrt(along @ along))
    return abs(change) + 3 * error < _RULED_OUT and abs(change) < max(_NEGLIGIBLE, 2.5 * error)


def _still_improves(run: RunData, since_step: float) -> bool:
    """Whether the held-out score keeps setting records."""
    records = record_indices(run)[-3:]
    return len(records) == 3 and bool(run.held_out[0].step[records[0]] >= since_step)
