"""The objective of a sweep's runs, taken where they can be compared."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from tuimon.core.analysis.health import breakdown
from tuimon.core.analysis.levels import last_step, level_at, objective_value
from tuimon.core.analysis.metrics import Metric
from tuimon.core.analysis.objective import shown_objective
from tuimon.core.frozen import frozen
from tuimon.core.model import Run

# At most one run in this many is left out for not having come far enough.
_LAGGING_PART = 4


@frozen(eq=False)
class SweepResults:
    metric: Metric
    # Where the values were taken. Infinite for each run's final result.
    step: float
    # NaN for a run that broke down and ended before the step.
    values: Mapping[Run, float]
    # How many runs of the sweep have no value there.
    left_out: int

    def badness(self, value: float) -> float:
        """A sort key that puts the best value first, and NaN last."""
        if not math.isfinite(value):
            return math.inf
        return -value if self.metric.series.better == "higher" else value


def sweep_results(run: Run, candidates: Sequence[Run]) -> SweepResults | None:
    """For the candidates that have this run's objective and most of its settings. None if it has none.

    They are compared at the furthest step that three in four have reached, so that age is no advantage.
    """
    metric = shown_objective(run)
    if metric is None:
        return None
    sweep = {
        each: own
        for each in candidates
        if (own := shown_objective(each)) and own.key == metric.key and _shares_settings(run, each)
    }
    reached = {each: math.inf if each.status == "finished" else last_step(own) for each, own in sweep.items()}
    steps = sorted(reached[each] for each in sweep if not breakdown(each)) or [math.inf]
    step = steps[(len(steps) - 1) // _LAGGING_PART]
    values = {}
    for each, own in sweep.items():
        if reached[each] >= step:
            value = objective_value(each) if step == math.inf else level_at(own, step)
        else:
            value = math.nan if breakdown(each) else None
        if value is not None:
            values[each] = value
    return SweepResults(metric, step, values, len(sweep) - len(values))


def _shares_settings(run: Run, other: Run) -> bool:
    return 2 * len(run.config.keys() & other.config.keys()) >= len(run.config)
