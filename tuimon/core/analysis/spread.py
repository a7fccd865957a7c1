"""The mean and standard deviation of one figure over several runs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tuimon.core.frozen import frozen
from tuimon.core.wording import number


@frozen
class Spread:
    """Of the finite values. The others are counted, since dropping them would flatter a group."""

    mean: float
    # The sample standard deviation; NaN for fewer than two values.
    deviation: float
    non_finite: int

    def __str__(self) -> str:
        text = number(self.mean)
        if math.isfinite(self.deviation):
            text += f" ± {number(self.deviation, 2)}"
        if self.non_finite and math.isfinite(self.mean):
            text += f", {self.non_finite} NaN"
        return text


@np.errstate(all="ignore")
def spread_of(values: Sequence[float]) -> Spread:
    finite = np.array([value for value in values if math.isfinite(value)])
    mean = float(finite.mean()) if len(finite) else math.nan
    deviation = float(finite.std(ddof=1)) if len(finite) > 1 else math.nan
    return Spread(mean, deviation, len(values) - len(finite))
