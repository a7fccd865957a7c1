"""Compares the runs of a sweep that have the same objective and the same budget."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping

import numpy as np

from tuimon.core.analysis.health import breakdown
from tuimon.core.forecast.run_curves import GRID_POINTS, ScoreCurve
from tuimon.core.model import Advice, Run
from tuimon.core.wording import count, duration, number

# Totals that differ by less than about this share are the same budget.
_SAME_TOTAL = 0.04


def budget_of(total: float) -> int:
    """Equal for totals that are about the same. The total must be positive."""
    return round(math.log(total) / _SAME_TOTAL)


def contest_of(curve: ScoreCurve) -> Hashable:
    """Equal for the curves that can be ranked together."""
    return curve.key, curve.ceiling, budget_of(curve.history.total)


class Ranking:
    def __init__(self, runs: Mapping[ScoreCurve, Run]) -> None:
        self._runs = runs
        # One that has broken down is no mark to be measured against, whatever it once reached.
        self._leader = min(runs, key=lambda curve: (bool(breakdown(runs[curve])), curve.history.best))
        self._values = np.array([curve.on_grid for curve in runs])

    def standing(self, curve: ScoreCurve) -> tuple[int, int] | None:
        """Its place at its own step, counted from 1, and how many have come that far."""
        column = min(int(curve.history.progress * GRID_POINTS), GRID_POINTS)
        values, own = self._values[:, column], curve.on_grid[column]
        reached = int(np.isfinite(values).sum())
        return (1 + int((values < own).sum()), reached) if reached > 1 and math.isfinite(own) else None

    def advice(self, curve: ScoreCurve) -> Advice | None:
        leader, bound = self._leader, curve.best_possible
        if curve is leader or breakdown(self._runs[leader]) or bound is None or bound <= leader.history.best:
            return None
        best, limit, target = (
            number(curve.shown(each)) for each in (curve.history.best, bound, leader.history.best)
        )
        name, step = self._runs[leader].name, count(round(curve.history.steps[-1]))
        reason = (
            f"its best {curve.label} by step {step} is {best} and is unlikely to pass {limit}, "
            f"while {name} has reached {target}"
        )
        if seconds := self._runs[curve].eta_seconds:
            reason += f"; stopping saves about {duration(seconds)}"
        return Advice(action="stop", reason=reason, leader=name)
