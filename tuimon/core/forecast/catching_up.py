"""Whether a run can still reach the best that another has already reached."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tuimon.core.forecast.extrapolation import extrapolate, steepening_gain
from tuimon.core.forecast.history import LossHistory

# Before this, the order of a sweep says little of how it will end.
_MIN_PROGRESS = 0.09
_MIN_POINTS = 2
# Below this share of its peak, a learning rate has little annealing left to give.
_ANNEALED = 0.2


class AdviceWeights(NamedTuple):
    """`python -m training.forecasts` checks these, with whole sources of curves left out."""

    # The gap that is always forgiven, and the further one while the learning rate is still high.
    margin: float = 0.005
    margin_before_annealing: float = 0.02
    # The multiples of its projected gain, and of its noise, that a run is allowed.
    gain: float = 1.0
    noise: float = 1.0


WEIGHTS = AdviceWeights()


def best_possible(history: LossHistory, weights: AdviceWeights = WEIGHTS) -> float | None:
    """A generous bound on how low the curve will get. None while it is too early to say."""
    if len(history) < _MIN_POINTS or history.progress < _MIN_PROGRESS:
        return None
    estimate = extrapolate(history)
    # A run with a higher or longer-held learning rate trails, and then wins as it anneals.
    rate = 1.0 if history.lr is None else float(history.lr[-1] / history.lr.max())
    annealing = weights.margin_before_annealing * float(np.clip(rate / _ANNEALED, 0, 1))
    allowance = (
        weights.margin
        + annealing
        + weights.gain * max(estimate.level - estimate.final, steepening_gain(history))
        + weights.noise * history.noise
    )
    return history.best * math.exp(-allowance)
