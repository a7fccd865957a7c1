"""A long, noisy curve as a few dozen robust levels, at a cost that does not grow with its length."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tuimon.core.column import Floats, Ints

_SAMPLES = 6_000
_LEVELS = 64


@dataclass(frozen=True, kw_only=True)
class Trend:
    """The medians of consecutive stretches of a curve."""

    level: Floats
    # The index of each stretch's first point, and then that of the curve's last.
    edge: Ints
    # The standard error of one level.
    noise: float

    def __len__(self) -> int:
        return len(self.level)


def sample(length: int) -> Ints:
    """Evenly spaced indices that stay put as the curve grows. An odd stride avoids even periods."""
    stride = 1
    while length > _SAMPLES * stride:
        stride *= 3
    return np.arange(0, length, stride)


def stretches(index: Ints) -> Ints:
    """The indices as rows of one width. Those left over at the end wait for their row to fill."""
    width = 1
    while len(index) > _LEVELS * width:
        width *= 2
    return index[: len(index) // width * width].reshape(-1, width)


def trend(values: Floats, index: Ints) -> Trend:
    """The trend of finite `values`, which stand at `index` in their series."""
    if not len(values):
        return Trend(level=values, edge=index, noise=math.inf)
    rows = stretches(np.arange(len(values)))
    level = np.sort(values[rows], axis=1)
    middle = (level[:, (rows.shape[1] - 1) // 2] + level[:, rows.shape[1] // 2]) / 2
    return Trend(level=middle, edge=np.append(index[rows[:, 0]], index[-1]), noise=roughness(middle))


def trend_of(column: Floats) -> Trend:
    index = sample(len(column))
    index = index[np.isfinite(column[index])]
    return trend(column[index], index)


def roughness(values: Floats) -> float:
    """The standard deviation around a smooth curve, unmoved by a slope, a few jumps or outliers."""
    if len(values) < 5:
        return math.inf
    # For Gaussian noise, three quarters of the second differences lie within 2.82 deviations.
    return quantile(np.abs(np.diff(values, 2)), 0.75) / 2.82


def quantile(values: Floats, share: float) -> float:
    """Like NumPy's, which takes ten times as long on a few dozen values."""
    ordered = np.sort(values)
    place = share * (len(ordered) - 1)
    low, high = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
    return low + (high - low) * (place % 1)


def median(values: Floats) -> float:
    return quantile(values, 0.5)
