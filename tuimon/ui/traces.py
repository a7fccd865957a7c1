"""Which curves a chart of one metric shows, and their strokes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from tuimon.core.analysis.axes import AxisMapping, axis_mapping
from tuimon.core.analysis.curve import Envelope, StepCurve, envelopes
from tuimon.core.analysis.groups import mean_envelope
from tuimon.core.analysis.metrics import Metric, ended_long_before, held_out, metrics
from tuimon.core.frozen import frozen
from tuimon.core.model import Forecast, Run
from tuimon.core.store.column import Floats
from tuimon.ui.chart.plot import Stroke
from tuimon.ui.chart.scale import Limits, x_limits
from tuimon.ui.outlook import shown_forecast
from tuimon.ui.view_model import ViewModel, curve_colour

# Smoothing a handful of evaluations would only move them away from what was measured.
_FEWEST_TO_SMOOTH = 20
# The noise of more runs than this would be one grey wall.
_MAX_DIMMED = 4
# Among more curves than this, only the selected one is lit.
_MAX_LIT = 6
# For more members than this, reducing them together is quicker than remembering each one's envelope.
_MANY_MEMBERS = 100
_ROLE_COLOURS = {"lr": 3, "throughput": 2}
_envelopes: WeakKeyDictionary[StepCurve, dict[object, Envelope]] = WeakKeyDictionary()


@frozen
class PlacedCurve:
    """One series, with the mapping from its steps to the x axis."""

    curve: StepCurve
    mapping: AxisMapping

    def x_at(self, index: int) -> float:
        return self.mapping.x_of(self.curve.steps[index])

    def index_at(self, x: float) -> int:
        return self.curve.nearest(self.mapping.step_of(x))

    def between(self, low: float, high: float) -> list[range]:
        return self.curve.between(self.mapping.step_of(low), self.mapping.step_of(high))

    def envelope(self, edges: Floats, smoothing: float = 0.0) -> Envelope:
        steps = self.mapping.to_steps(edges)
        known = _envelopes.setdefault(self.curve, {})
        key = (steps[0], steps[-1], len(steps), smoothing, self.mapping.knots is None)
        if key not in known:
            if len(known) > 8:
                known.clear()
            known[key] = self.curve.envelope(steps, smoothing)
        return replace(known[key], x=self.mapping.to_x(known[key].x))

    def abandoned(self, edges: Floats) -> list[Envelope]:
        envelopes = (
            self.curve.envelope_of(part, self.mapping.to_steps(edges)) for part in self.curve.abandoned
        )
        return [replace(each, x=self.mapping.to_x(each.x)) for each in envelopes]


@frozen
class Trace:
    """One entry of the legend: a series, or the mean of several devices or runs."""

    label: str
    style: str
    members: tuple[PlacedCurve, ...]
    # The key of its metric.
    key: str
    is_selected: bool = True
    forecast: Forecast | None = None

    def value(self, x: float | None) -> float:
        """The members' mean at `x`, or their latest. Those that are NaN or ended long before are left out."""
        reached = [member.x_at(-1) for member in self.members]
        start, end = (
            min(member.x_at(0) for member in self.members),
            min(max(reached), math.inf if x is None else x),
        )
        there = [
            m
            for m, last in zip(self.members, reached, strict=True)
            if not ended_long_before(last, start, end)
        ]
        values = [float(m.curve.series.value[-1 if x is None else m.index_at(x)]) for m in there]
        finite = [value for value in values if math.isfinite(value)] or values[:1]
        return sum(finite) / len(finite)

    def envelope(self, edges: Floats, smoothing: float = 0.0) -> Envelope:
        is_by_step = all(member.mapping.knots is None for member in self.members)
        if len(self.members) > _MANY_MEMBERS and is_by_step and not smoothing:
            return mean_envelope(envelopes([member.curve for member in self.members], edges), edges)
        return mean_envelope([member.envelope(edges, smoothing) for member in self.members], edges)


def traces(model: ViewModel, key: str, most_runs: int | None = None) -> list[Trace]:
    """The traces of a metric: one a group, one a compared run, or one run's own. The selected run leads."""
    drawn = model.drawn[:most_runs]
    if model.view.group_by:
        ids = {run.id for run in model.drawn}
        found = [
            Trace(section.heading, curve_colour(number), members, key, model.run in section.runs)
            for number, section in enumerate(model.sections)
            if (members := sum((placed_curves(model, run, key) for run in section.runs if run.id in ids), ()))
        ]
        return sorted(found, key=lambda trace: not trace.is_selected)[:most_runs]
    if model.is_comparing:
        found = [_of_compared_run(model, run, key) for run in drawn]
    else:
        found = [trace for run in drawn for trace in _of_one_run(model, run, metrics(run).get(key))]
    return [trace for trace in found if trace.members]


def extent(shown: Sequence[Trace]) -> Limits:
    return x_limits(*curve_ends(shown))


def curve_ends(shown: Sequence[Trace]) -> Limits:
    ends = [m.mapping.x_of(step) for trace in shown for m in trace.members for step in m.curve.extent]
    finite = [end for end in ends if math.isfinite(end)] or [0.0]
    return min(finite), max(finite)


def strokes(model: ViewModel, shown: Sequence[Trace], edges: Floats, tagged: bool = False) -> list[Stroke]:
    """What to paint, in order. Among runs the selected one lies on top, and in one run the validation."""
    found: list[Stroke] = []
    for number, trace in enumerate(shown):
        line, behind = _line_and_backdrop(model, trace, edges, len(shown))
        if model.is_comparing and len(shown) > _MAX_LIT and not trace.is_selected:
            found.append(Stroke(line, f"{trace.style} dim", "dimmed", tag(number) if tagged else ""))
            continue
        found += behind
        # Sharing cells with a denser curve, a sparse one would take on its noise.
        is_sparse = number > 0 and 2 * len(line.x) < min(len(found[0].envelope.x), len(edges) // 2)
        kind: Literal["markers", "line"] = "markers" if is_sparse and not model.is_comparing else "line"
        found.append(Stroke(line, trace.style, kind, tag(number) if tagged else ""))
    return found[::-1] if model.is_comparing else found


def line_of(model: ViewModel, trace: Trace, edges: Floats) -> Envelope:
    return trace.envelope(edges, smoothing_of(model, trace))


def smoothing_of(model: ViewModel, trace: Trace) -> float:
    is_long = max(len(member.curve.steps) for member in trace.members) >= _FEWEST_TO_SMOOTH
    return model.view.smoothing if is_long else 0.0


def _line_and_backdrop(
    model: ViewModel, trace: Trace, edges: Floats, trace_count: int
) -> tuple[Envelope, list[Stroke]]:
    """The trace's own line, and the dimmed strokes behind it: spread, raw values, abandoned branches."""
    dim = f"{trace.style} dim"
    line = line_of(model, trace, edges)
    if len(trace.members) > 1:
        return replace(line, low=line.mean, high=line.mean), [Stroke(line, dim, "band")]
    behind = []
    if smoothing_of(model, trace) or _is_dense(trace.members[0], edges):
        if trace.is_selected or trace_count <= _MAX_DIMMED:
            behind.append(Stroke(trace.envelope(edges), dim, "dimmed"))
        line = line.without_noise()
    # An abandoned branch has the same steps as the curve, but not the same times.
    if model.axis in ("step", "epoch"):
        behind += [Stroke(each, dim, "dimmed") for each in trace.members[0].abandoned(edges)]
    return line, behind


def _is_dense(member: PlacedCurve, edges: Floats) -> bool:
    """Whether noise would fill the columns and hide where the curve runs."""
    return sum(map(len, member.between(edges[0], edges[-1]))) > 2 * len(edges)


def tag(number: int) -> str:
    """One character that identifies a trace where there are no colours."""
    return np.base_repr(number % 35 + 1, 36)


def _of_compared_run(model: ViewModel, run: Run, key: str) -> Trace:
    """Only the selected run shows its forecast: the bands of several would cover each other."""
    is_selected = run is model.run
    forecast = shown_forecast(run, key) if is_selected else None
    members = placed_curves(model, run, key)
    return Trace(model.brief_name(run), model.colour(run), members, key, is_selected, forecast)


def _of_one_run(model: ViewModel, run: Run, metric: Metric | None) -> list[Trace]:
    if metric is None:
        return []
    members = placed_curves(model, run, metric.key)
    labelled = [(metric.label, metric.key, members)]
    if model.view.each_device and len(members) > 1:
        labelled = [(f"device {member.curve.series.device}", metric.key, (member,)) for member in members]
    labelled += [
        (each.label, each.key, placed_curves(model, run, each.key)) for each in held_out(run, metric)
    ]
    first = 1 if metric.series.split != "train" else _ROLE_COLOURS.get(metric.series.role, 0)
    # A forecast belongs to the first trace of its metric.
    forecasts = {key: shown_forecast(run, key) for _, key, _ in labelled}
    return [
        Trace(label, curve_colour(number), each, key, forecast=forecasts.pop(key, None))
        for number, (label, key, each) in enumerate(labelled, first)
    ]


def placed_curves(model: ViewModel, run: Run, key: str) -> tuple[PlacedCurve, ...]:
    curves = metrics(run)[key].curves if key in metrics(run) else ()
    return tuple(
        PlacedCurve(curve, mapping) for curve in curves if (mapping := axis_mapping(run, curve, model.axis))
    )
