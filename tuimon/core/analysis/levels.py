"""A metric's level without the noise of single batches, and how a run's level compares with a baseline's."""

from __future__ import annotations

import math

import numpy as np

from tuimon.core.analysis.curve import StepCurve
from tuimon.core.analysis.health import breakdown
from tuimon.core.analysis.metrics import Metric, metrics
from tuimon.core.analysis.objective import shown_objective
from tuimon.core.frozen import frozen
from tuimon.core.model import Run

# A training curve's level is the mean of its latest twentieth, and of this many points at most.
_AVERAGED_PART = 20
_MOST_AVERAGED = 100


def last_step(metric: Metric) -> float:
    return min(float(curve.steps[-1]) for curve in metric.lasting_curves)


def level_at(metric: Metric, step: float = math.inf) -> float | None:
    """The level at that step, or at the curve's end if that comes first. None before its first point."""
    levels = [level for curve in metric.lasting_curves if (level := _level(curve, step)) is not None]
    return sum(levels) / len(levels) if levels else None


def is_judged_by_best(metric: Metric) -> bool:
    """Whether its best value is its result. A training curve's best is only its luckiest batch."""
    return metric.series.split != "train" and metric.series.better is not None


def objective_value(run: Run) -> float | None:
    """The best evaluation, or the smoothed training value. A run that broke down has its latest value."""
    metric = shown_objective(run)
    if metric is None:
        return None
    return metric.best if is_judged_by_best(metric) and not breakdown(run) else level_at(metric)


@frozen
class BaselineGap:
    """A run's objective and the baseline's, at the furthest step that both have reached."""

    metric: Metric
    step: float
    own: float
    baseline: float

    @property
    def lead(self) -> float:
        """The difference as a share of the baseline: positive if the run is better, or else higher."""
        difference = self.own - self.baseline
        if self.metric.series.better == "lower":
            difference = -difference
        return difference / abs(self.baseline) if self.baseline else math.copysign(math.inf, difference)


def baseline_gap(run: Run, baseline: Run) -> BaselineGap | None:
    """None for the baseline itself, and if the two have no step of the objective in common."""
    metric = shown_objective(run)
    other = metrics(baseline).get(metric.key) if metric else None
    if metric is None or other is None or run.id == baseline.id:
        return None
    step = min(last_step(metric), last_step(other))
    own, theirs = level_at(metric, step), level_at(other, step)
    if own is None or theirs is None or not math.isfinite(theirs):
        return None
    return BaselineGap(metric, step, own, theirs)


@np.errstate(all="ignore")
def _level(curve: StepCurve, step: float) -> float | None:
    before = curve.between(-math.inf, step)
    if not before:
        return None
    last, values = before[-1][-1], curve.series.value
    if not math.isfinite(values[last]):
        return float(values[last])
    averaged = min(len(before[-1]) // _AVERAGED_PART, _MOST_AVERAGED)
    if curve.series.split == "train" and averaged > 1:
        recent = values[last + 1 - averaged : last + 1]
        return float(recent[np.isfinite(recent)].mean())
    # Runs that evaluate at different steps are compared between their points.
    after = curve.first_from(step)
    if after is None or not math.isfinite(values[after]):
        return float(values[last])
    pair = [last, after]
    return float(np.interp(step, curve.steps[pair], values[pair]))
