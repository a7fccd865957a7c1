"""A falling, positive curve reduced to at most 160 points, which is all that forecasts and advice need."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from tuimon.core.frozen import frozen
from tuimon.core.model import Series, Setting
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.column import Floats, Mask

Schedule = Literal["constant", "decaying", "late decay", "unknown"]

# A longer curve is sampled, and the sample averaged into bins, so the cost does not grow with the run.
_MAX_SAMPLE, _MAX_BINS = 8192, 160
# The best value is that of a mean over this share of the run, so that one lucky batch is no best.
_BEST_SHARE = 0.03
_SCHEDULE_SETTING = lazy_pattern(
    r"(?i)(?:^|[._-])(?:(?:lr[._-]?)?sched(?:uler?)?|lr[._-]decay[._-]style)(?:[._-]?(?:type|name))?$"
)
# The first that is found in the setting's value.
_SCHEDULES: tuple[tuple[str, Schedule], ...] = (
    ("wsd|stable|trapez|step|plateau|cooldown", "late decay"),
    ("constant|none", "constant"),
    ("cos|linear|poly|cycle", "decaying"),
)


@frozen(eq=False)
class LossHistory:
    """Steps rise and are positive, and values are finite and positive."""

    steps: Floats
    values: Floats
    total: float
    # The learning rate at each of the steps, if it is logged.
    lr: Floats | None = None
    # What the config says of the learning rate.
    schedule: Schedule = "unknown"

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def progress(self) -> float:
        return float(self.steps[-1]) / self.total

    @cached_property
    def smoothed(self) -> Floats:
        """Each value averaged with those just before it."""
        # Running sums would lose the small values that follow a huge one.
        ages = self.steps[:, None] - self.steps
        is_recent = (ages >= 0) & (ages < _BEST_SHARE * self.total)
        return np.asarray((is_recent @ self.values) / is_recent.sum(axis=1))

    @cached_property
    def best(self) -> float:
        return float(self.smoothed.min())

    @cached_property
    def noise(self) -> float:
        """The relative scatter of its later values about their trend."""
        bends = np.diff(np.log(self.values[len(self) // 2 :]), 2)
        # For normal noise, the median size of a second difference is 1.65 standard deviations.
        return float(np.median(np.abs(bends))) / 1.65 if len(bends) else 0.0


def loss_history(
    steps: Floats,
    values: Floats,
    total: float,
    lr: Series | None = None,
    schedule: Schedule = "unknown",
    ceiling: float | None = None,
) -> LossHistory | None:
    """None if the curve is empty, has left the positive numbers, or has no steps.

    With `ceiling`, the values are a rising score, and the history is of their distance from it.
    """
    steps, values = _sampled(steps, values)
    values = values if ceiling is None else ceiling - values
    if not len(steps) or not np.isfinite(values[-1]):
        return None
    is_finite = np.isfinite(values)
    steps, values = steps[is_finite], values[is_finite]
    if len(steps) > _MAX_BINS:
        # The bins are counted from the end, so that the last one is full.
        width = -(-len(steps) // _MAX_BINS)
        steps, values = (
            each[len(each) % width :].reshape(-1, width).mean(axis=1) for each in (steps, values)
        )
    if values.min() <= 0:
        return None
    return LossHistory(steps, values, total, _lr_at(lr, steps), schedule)


def configured_schedule(config: Mapping[str, Setting]) -> Schedule:
    for name, value in config.items():
        if isinstance(value, str) and _SCHEDULE_SETTING.search(name):
            for pattern, schedule in _SCHEDULES:
                if re.search(pattern, value.lower()):
                    return schedule
    return "unknown"


def _sampled(steps: Floats, values: Floats) -> tuple[Floats, Floats]:
    stride = len(steps) // _MAX_SAMPLE + 1
    steps, values = steps[::-stride][::-1], values[::-stride][::-1]
    kept = _is_on_last_branch(steps) & (steps > 0)
    return steps[kept], values[kept]


def _is_on_last_branch(steps: Floats) -> Mask:
    """A resume replaces the points after the step that it goes back to."""
    later = np.append(np.fmin.accumulate(steps[:0:-1])[::-1], np.inf)
    return np.asarray(steps < later[: len(steps)])


def _lr_at(lr: Series | None, steps: Floats) -> Floats | None:
    if lr is None:
        return None
    lr_steps, rates = _sampled(lr.step, lr.value)
    if not len(rates) or not np.isfinite(rates).all() or rates.min() < 0:
        return None
    rates = np.interp(steps, lr_steps, rates)
    return rates if rates.max() > 0 else None
