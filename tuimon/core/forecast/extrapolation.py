"""Continues one curve to its total, from its own shape and its learning-rate schedule.

In log-log space a loss is a line whose slope slowly flattens. Lowering the learning rate slows that progress,
and brings a gain of its own that comes in as the rate falls. All figures here are natural logarithms.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tuimon.core.forecast.history import LossHistory
from tuimon.core.store.column import Floats

MIN_POINTS = 4
# Earlier than this, a curve is still in its warm-up.
MIN_PROGRESS = 0.05
_STEEPEST_SLOPE = -3.0
# A curve steepens if its slope has grown this many times, and is at least that many times its noise.
_STEEPENING, _CLEAR_SLOPE = 1.2, 10
# A learning rate below this share of its peak has begun to decay.
_DECAYED = 0.995
# The share of the annealing gain to expect while the rate has not been seen to fall.
_EXPECTED_ANNEALING = {"constant": 0.0, "decaying": 1.0, "late decay": 1.0}


class ExtrapolationWeights(NamedTuple):
    """`python -m training.forecasts` checks these, with whole sources of curves left out."""

    # How fast the slope flattens, and how much of its past flattening is added to that.
    flattening: float = 0.5
    past_flattening: float = 0.25
    # The gain from annealing: a fixed part, and one in proportion to the slope.
    annealing: float = 0.02
    annealing_by_slope: float = 0.35
    # The share of that gain to expect if the rate is logged and flat, and if it is not logged.
    annealing_if_flat: float = 0.1
    annealing_if_unlogged: float = 0.7
    # The weight of a plain straight line in the blend.
    straight: float = 0.25


class Estimate(NamedTuple):
    """The loss now and at the end, and half the width of the 80% band around the latter."""

    level: float
    final: float
    spread: float


class _Line(NamedTuple):
    slope: float
    # Its height at the last point, and how far that point lies beyond the middle of those that were fitted.
    end: float
    reach: float


WEIGHTS = ExtrapolationWeights()


def extrapolate(history: LossHistory, weights: ExtrapolationWeights = WEIGHTS) -> Estimate:
    """The history needs two points at least."""
    count, x, y = len(history), np.log(history.steps), np.log(history.values)
    half = slice(min(count // 2, count - 2), None)
    quarter = slice(min(3 * count // 4, count - 2), None)
    earlier = slice(count // 4, max(count // 2, count // 4 + 2))
    recent, level = _fit(x[half], y[half]), _fit(x[quarter], y[quarter]).end
    slope, distance = _falling(recent.slope), -math.log(min(1, history.progress))
    flattening = _flattening(_fit(x[earlier], y[earlier]).slope, recent.slope, weights)
    gain = weights.annealing + weights.annealing_by_slope * min(-slope, 1)
    rates = _relative_rates(history)
    if rates is not None and rates[-1] < _DECAYED:
        change = _change_while_annealing(history, rates, half, gain, flattening)
    else:
        otherwise = weights.annealing_if_unlogged if rates is None else weights.annealing_if_flat
        expected = _EXPECTED_ANNEALING.get(history.schedule, otherwise)
        change = _flattened_change(recent._replace(slope=slope), distance, flattening) - expected * gain
    change = weights.straight * slope * distance + (1 - weights.straight) * change
    return Estimate(level, level + change, _spread(history, change, max(0, recent.slope) * distance))


def steepening_gain(history: LossHistory) -> float:
    """What a curve that still bends downwards in log-log space gains at its present pace. 0 for any other."""
    count, x, y = len(history), np.log(history.steps), np.log(history.values)
    if count < 2 * MIN_POINTS:
        return 0.0
    halves = slice(count // 4, count // 2), slice(count // 2, None)
    earlier, recent = (_fit(x[part], y[part]).slope for part in halves)
    if recent >= min(_STEEPENING * earlier, -_CLEAR_SLOPE * history.noise, 0):
        return 0.0
    return -recent * max(0.0, 1 / history.progress - 1)


def _spread(history: LossHistory, change: float, rise: float) -> float:
    """Its parts are the model's floor, a share of the change, the curve's noise, and any upward trend."""
    return math.hypot(0.008, 0.6 * change, 2.5 * history.noise, rise)


def _relative_rates(history: LossHistory) -> Floats | None:
    """The learning rate over its peak: as logged, or else as the config implies."""
    if history.lr is not None:
        return np.asarray(history.lr / history.lr.max())
    if history.schedule == "decaying":
        return np.asarray(np.maximum(0, 1 - history.steps / history.total))
    return None


def _change_while_annealing(
    history: LossHistory, rates: Floats, half: slice, gain: float, flattening: float
) -> float:
    """Progress is measured in summed learning rate, which is taken to fall evenly to zero by the end."""
    summed = np.cumsum(np.maximum(rates, 1e-6) * np.diff(history.steps, prepend=0))
    annealed = 1 - rates / np.maximum(np.maximum.accumulate(rates), 1e-6)
    line = _fit(np.log(summed[half]), np.log(history.values[half]) + gain * annealed[half])
    to_come = rates[-1] * max(0, history.total - history.steps[-1]) / 2
    change = _flattened_change(
        line._replace(slope=_falling(line.slope)), math.log1p(to_come / summed[-1]), flattening
    )
    return change - gain * float(1 - annealed[-1])


def _flattening(earlier_slope: float, slope: float, weights: ExtrapolationWeights) -> float:
    # The two slopes lie about a doubling of the step apart.
    seen = math.log(max(1, earlier_slope / min(slope, -1e-9))) / math.log(2)
    return weights.flattening + weights.past_flattening * (min(seen, 1.5) - 0.4)


def _flattened_change(line: _Line, distance: float, flattening: float) -> float:
    """The integral over `distance` of a slope that decays exponentially."""
    slope_now = line.slope * math.exp(-flattening * line.reach)
    return slope_now * -math.expm1(-flattening * distance) / flattening


def _falling(slope: float) -> float:
    return min(0.0, max(_STEEPEST_SLOPE, slope))


def _fit(x: Floats, y: Floats) -> _Line:
    centred = x - x.mean()
    slope = float(centred @ y / max(float(centred @ centred), 1e-300))
    return _Line(slope, float(y.mean() + slope * centred[-1]), float(centred[-1]))
