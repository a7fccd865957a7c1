"""What differs between runs: their settings, and their metrics at the same step."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from tuimon.core.analysis.curve import StepCurve
from tuimon.core.analysis.metrics import Metric, metrics
from tuimon.core.frozen import frozen
from tuimon.core.model import Better, Run, Setting

ABSENT = "–"
# A median is taken over about this many points at most.
_SAMPLE = 10_000


@frozen
class Comparison:
    """One metric in each run, at one step."""

    label: str
    step: float
    # One for each run: its latest value up to that step, or None if it has none.
    values: tuple[float | None, ...]
    better: Better | None

    @property
    def best(self) -> float | None:
        """None if the finite values are all equal, or if it is not known which way is better."""
        finite = {value for value in self.values if value is not None and math.isfinite(value)}
        if self.better is None or len(finite) < 2:
            return None
        return min(finite) if self.better == "lower" else max(finite)

    def change_text(self, value: float | None) -> str:
        """How far a value is from the first run's, such as `+2.5%`. Empty if equal or not comparable."""
        first = self.values[0]
        if not first or value is None or value == first or not math.isfinite(value - first):
            return ""
        return f"{(value - first) / abs(first):+.1%}"


def setting_text(value: Setting) -> str:
    """A setting as text, the same for `1` and `1.0`."""
    if isinstance(value, float):
        return f"{value:.12g}"
    return '""' if value == "" else str(value)


def setting_of(run: Run, name: str) -> str:
    return setting_text(run.config[name]) if name in run.config else ABSENT


def differences(runs: Sequence[Run]) -> dict[str, tuple[str, ...]]:
    """The settings that are not the same in all runs, each with its value in every run, or ABSENT."""
    unlike = {name for run in runs[1:] for name, _ in run.config.items() ^ runs[0].config.items()}
    in_order = dict.fromkeys(chain.from_iterable(run.config for run in runs))
    values = {name: tuple(setting_of(run, name) for run in runs) for name in in_order if name in unlike}
    return {name: each for name, each in values.items() if len(set(each)) > 1}


def at_same_step(runs: Sequence[Run], at: float | None = None) -> list[Comparison]:
    """Every metric that at least two of the runs have, at step `at` or the furthest that all have reached."""
    found = []
    for key in dict.fromkeys(key for run in runs for key in metrics(run)):
        present = {run: metrics(run)[key] for run in runs if key in metrics(run)}
        if len(present) > 1:
            found.append(_comparison(runs, present, at))
    return found


def _comparison(runs: Sequence[Run], present: Mapping[Run, Metric], at: float | None) -> Comparison:
    """`present` holds the metric of each run that has it."""
    example = next(iter(present.values()))
    step = min(float(metric.curves[0].steps[-1]) for metric in present.values()) if at is None else at
    # The latest throughput says little: it is noisy, and drops at each evaluation.
    is_speed = example.series.role == "throughput"
    values = {
        run: _value_at(metric, step, is_speed)
        for run, metric in present.items()
        if at is None or furthest_step(run) >= at
    }
    label = f"{example.label} (median)" if is_speed else example.label
    return Comparison(label, step, tuple(map(values.get, runs)), example.series.better)


def speeds(runs: Sequence[Run], label: str) -> Comparison:
    """Each run's steps per second. It belongs to no step."""
    return Comparison(label, math.nan, tuple(map(steps_per_second, runs)), "higher")


def steps_per_second(run: Run) -> float | None:
    """The run's usual speed: a median, so that pauses and restarts do not count. None without a clock."""
    timed = [series for series in run.series if len(series) > 1 and not math.isnan(series.time[-1])]
    if not timed:
        return None
    series = max(timed, key=len)
    # Wide strides, since a clock in whole seconds cannot time neighbouring points.
    stride = max(len(series) // 32, 1)
    steps, seconds = np.diff(StepCurve(series).steps[::stride]), np.diff(series.time[::stride])
    forward = (steps > 0) & (seconds > 0)
    return float(np.median(steps[forward] / seconds[forward])) if forward.any() else None


def furthest_step(run: Run) -> float:
    return max((float(metric.curves[0].steps[-1]) for metric in metrics(run).values()), default=-math.inf)


def _value_at(metric: Metric, step: float, as_median: bool) -> float | None:
    """The last value up to `step`, or the median up to it, averaged over the devices."""
    values = []
    for curve in metric.curves:
        if (last := curve.last_up_to(step)) is not None:
            so_far = curve.series.value[: last + 1]
            sample = so_far[:: len(so_far) // _SAMPLE + 1]
            sample = sample[np.isfinite(sample)]
            values.append(float(np.median(sample) if as_median and len(sample) else so_far[-1]))
    return sum(values) / len(values) if values else None
