"""The curves of one run that are forecast, with what has been computed from them."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from tuimon.core.analysis.metrics import Metric, metrics
from tuimon.core.analysis.objective import objective
from tuimon.core.forecast import catching_up, extrapolation
from tuimon.core.forecast.extrapolation import Estimate
from tuimon.core.forecast.history import LossHistory, configured_schedule, loss_history
from tuimon.core.frozen import frozen
from tuimon.core.model import Forecast, Run
from tuimon.core.store.column import Floats
from tuimon.core.vocabulary import names

# A band wider than a factor of this on either side says nothing.
_WIDEST_BAND = math.log(5)
GRID_POINTS = 100


@frozen(eq=False)
class ScoreCurve:
    """A loss, or a score turned into one by taking it from its ceiling, as accuracy into error."""

    key: str
    name: str
    label: str
    history: LossHistory
    ceiling: float | None

    def shown(self, loss: float) -> float:
        """A value of the history, in the metric's own terms."""
        return loss if self.ceiling is None else max(0.0, self.ceiling - loss)

    @cached_property
    def estimate(self) -> Estimate | None:
        history = self.history
        is_ready = len(history) >= extrapolation.MIN_POINTS and history.progress >= extrapolation.MIN_PROGRESS
        return extrapolation.extrapolate(history) if is_ready else None

    @cached_property
    def best_possible(self) -> float | None:
        return catching_up.best_possible(self.history)

    @cached_property
    def on_grid(self) -> Floats:
        """Its smoothed value at each hundredth of the run, and NaN where it has none."""
        steps = np.linspace(0, self.history.total, GRID_POINTS + 1)
        # A hair's leeway, so that a point that falls on the grid counts as reached.
        steps = steps * (1 - 1e-12)
        return np.asarray(np.interp(steps, self.history.steps, self.history.smoothed, right=np.nan))

    def forecast(self, estimate: Estimate) -> Forecast | None:
        level, final, spread = estimate
        if not spread < _WIDEST_BAND:
            return None
        low, high = sorted(self.shown(math.exp(final + change)) for change in (-spread, spread))
        return Forecast(
            series=self.name,
            key=self.key,
            step=self.history.total,
            value=self.shown(math.exp(final)),
            low=low,
            high=high,
            start_step=float(self.history.steps[-1]),
            start_value=self.shown(math.exp(level)),
        )


class RunCurves:
    """Either curve is None if it cannot carry a forecast.

    They are the same object if the objective is the loss.
    """

    def __init__(self, run: Run) -> None:
        loss = next((each for each in metrics(run).values() if each.series.role == "loss"), None)
        chosen = objective(run)
        self.loss = _score_curve(run, loss)
        self.objective = self.loss if chosen is loss else _score_curve(run, chosen)

    @property
    def distinct(self) -> list[ScoreCurve]:
        return list(dict.fromkeys(curve for curve in (self.loss, self.objective) if curve))


def _score_curve(run: Run, metric: Metric | None) -> ScoreCurve | None:
    if metric is None or not run.total_steps or not metric.series.better or not metric.series.settled:
        return None
    series, ceiling = metric.series, None
    steps, values = series.step[: series.settled], series.value[: series.settled]
    if series.better == "higher":
        # A reward has no known ceiling.
        if names.is_reward(series.name) or not 0 <= values[-1] <= 100:
            return None
        ceiling = (
            1.0 if np.fmax.reduce(values[:: len(values) // 1024 + 1]) <= 1 and values[-1] <= 1 else 100.0
        )
    lr = next((each for each in run.series if each.role == "lr" and len(each)), None)
    history = loss_history(steps, values, run.total_steps, lr, configured_schedule(run.config), ceiling)
    return ScoreCurve(metric.key, series.name, metric.label, history, ceiling) if history else None
