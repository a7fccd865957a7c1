"""Epoch, time or any rising metric as a function of the step, so that one reduction serves every x axis."""

from __future__ import annotations

import math

import numpy as np

from tuimon.core.analysis.curve import StepCurve
from tuimon.core.analysis.metrics import Metric, metrics
from tuimon.core.frozen import frozen
from tuimon.core.model import Run, Series
from tuimon.core.store.column import Floats, Ints
from tuimon.core.vocabulary import names

# One of AXES, or METRIC_AXIS followed by the key of a metric.
Axis = str
AXES: tuple[Axis, ...] = ("step", "epoch", "elapsed", "clock")
METRIC_AXIS = "metric:"
_COUNTED = names.word_set("tokens samples examples images frames episodes timesteps flops flos")
_MAX_KNOTS = 2048


@frozen
class AxisMapping:
    """Converts steps to x and back, linearly between and beyond its knots. Without knots, x is the step."""

    knots: tuple[Floats, Floats] | None = None

    def to_x(self, steps: Floats) -> Floats:
        return steps if self.knots is None else _interpolate(steps, *self.knots)

    def to_steps(self, x: Floats) -> Floats:
        return x if self.knots is None else _interpolate(x, self.knots[1], self.knots[0])

    def x_of(self, step: float) -> float:
        return float(step if self.knots is None else self.to_x(np.array([step], float))[0])

    def step_of(self, x: float) -> float:
        return float(self.to_steps(np.array([x], float))[0])


def axis_mapping(run: Run, curve: StepCurve, axis: Axis) -> AxisMapping | None:
    """The curve's mapping, or None if the log has no such axis. A curve without its own borrows the run's."""
    if axis == "step":
        return AxisMapping()
    if axis.startswith(METRIC_AXIS):
        metric = metrics(run).get(axis.removeprefix(METRIC_AXIS))
        return _metric_mapping(metric) if metric else None
    with_axis = [series for series in run.series if len(series) and not math.isnan(_column(series, axis)[-1])]
    if not with_axis:
        return None
    # Epochs are counted on the longest series, so that validation lies where it does on the step axis.
    own = _knots(curve, axis) if axis != "epoch" else None
    knots = own or _knots(StepCurve(max(with_axis, key=len)), axis)
    if knots is None:
        return None
    if axis != "elapsed":
        return AxisMapping(knots)
    start = np.fmin.reduce([knots[1][0], *(series.time[0] for series in with_axis)])
    return AxisMapping((knots[0], knots[1] - start))


def axis_label(axis: Axis) -> str:
    return axis.removeprefix(METRIC_AXIS)


def metric_axes(run: Run) -> dict[str, Axis]:
    """The run's metrics that only rise, by label."""
    return {each.label: METRIC_AXIS + key for key, each in metrics(run).items() if _metric_mapping(each)}


def counting_axes(run: Run) -> list[Axis]:
    """Those of `metric_axes` that count work done, such as tokens or samples."""
    return [axis for label, axis in metric_axes(run).items() if _COUNTED.intersection(names.words(label))]


def _metric_mapping(metric: Metric) -> AxisMapping | None:
    """None if the metric falls or is not finite at any of its knots, or never rises."""
    curve = metric.curves[0]
    index = _knot_indices(curve)
    x = curve.series.value[index]
    if not np.isfinite(x).all() or (x[1:] < x[:-1]).any():
        return None
    knots = _rising(curve.steps[index], x)
    return AxisMapping(knots) if knots else None


def _column(series: Series, axis: Axis) -> Floats:
    return series.epoch if axis == "epoch" else series.time


def _knots(curve: StepCurve, axis: Axis) -> tuple[Floats, Floats] | None:
    index = _knot_indices(curve)
    return _rising(curve.steps[index], _column(curve.series, axis)[index])


def _knot_indices(curve: StepCurve) -> Ints:
    stride = 1 << (len(curve.steps) // _MAX_KNOTS).bit_length()
    return np.concatenate(
        [np.append(np.arange(part.start, part.stop, stride), part[-1]) for part in curve.forward]
    )


def _rising(steps: Floats, x: Floats) -> tuple[Floats, Floats] | None:
    """Rising steps and their x. Where x repeats, as a whole epoch does, the knot is at its first point."""
    steps, x = steps[np.isfinite(x)], x[np.isfinite(x)]
    rising = np.ones(len(x), bool)
    rising[1:] = (x[1:] > np.maximum.accumulate(x)[:-1]) & (steps[1:] > np.maximum.accumulate(steps)[:-1])
    return (steps[rising], x[rising]) if rising.sum() > 1 else None


def _interpolate(points: Floats, given: Floats, wanted: Floats) -> Floats:
    slope = (wanted[-1] - wanted[0]) / (given[-1] - given[0])
    beyond = points - np.clip(points, given[0], given[-1])
    return np.asarray(np.interp(points, given, wanted) + slope * beyond)
