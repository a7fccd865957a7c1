"""Moves the cursor and the zoom that all charts share."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from tuimon.core.analysis.axes import Axis
from tuimon.ui.chart.scale import Limits
from tuimon.ui.scene import Scene
from tuimon.ui.traces import Member, extent, traces

_FEWEST_IN_VIEW = 3


def member_under(scene: Scene) -> Member | None:
    """The series that the cursor runs along."""
    return next(iter(_main_chart(scene)[0]), None)


def move(scene: Scene, direction: int, cells: int) -> None:
    """To the next column that has a point. The first move puts the cursor on the last point in view."""
    members, whole = _main_chart(scene)
    if not members:
        return
    low, high = scene.view.zoom or whole
    at, cell = scene.view.cursor, (high - low) / cells
    if at is None:
        _settle(scene, members[0].x_at(members[0].index_at(high)))
        return
    column = min(math.floor((at - low) / cell), cells - 1)
    edge = low + (column + (direction > 0)) * cell
    # Clear of the cursor's own point, whatever rounding has done to it.
    edge = direction * max(direction * edge, direction * at + cell / 1000)
    for member in members:
        ahead = member.between(*sorted((edge, direction * math.inf)))
        if ahead:
            x = member.x_at(ahead[0][0] if direction > 0 else ahead[-1][-1])
            start = low + math.floor((x - low) / cell) * cell
            span = (max(start, edge), start + cell) if direction > 0 else (start, min(start + cell, edge))
            _settle(scene, _most_telling(member, span, x))
            return


def place(scene: Scene, share: float, cells: int) -> None:
    """On the point nearest to a share of the chart's width."""
    members, whole = _main_chart(scene)
    if members:
        low, high = scene.view.zoom or whole
        x, half, member = low + share * (high - low), (high - low) / cells / 2, members[0]
        _settle(scene, _most_telling(member, (x - half, x + half), member.x_at(member.index_at(x))))


def pan(scene: Scene, share: float) -> None:
    """The cursor goes along, so that without a zoom this moves it in long strides."""
    members, whole = _main_chart(scene)
    view = scene.view
    low, high = view.zoom or whole
    shift = share * (high - low)
    if view.zoom:
        view.zoom = _within((low + shift, high + shift), whole)
    if members and (view.cursor is not None or not view.zoom):
        target = (high if view.cursor is None else view.cursor) + shift
        view.cursor, view.event = members[0].x_at(members[0].index_at(target)), None


def zoom(scene: Scene, factor: float, share: float | None = None) -> None:
    """About a share of the chart's width if given, else about the cursor, else about the latest point."""
    members, whole = _main_chart(scene)
    if not members:
        return
    view = scene.view
    low, high = view.zoom or whole
    span = (high - low) * factor
    if span >= whole[1] - whole[0]:
        view.zoom = None
        return
    is_sparse = sum(map(len, members[0].between(low, high))) <= _FEWEST_IN_VIEW
    if factor < 1 and (is_sparse or span < max(abs(high), 1) * 1e-10):
        return
    if share is not None:
        anchor = low + share * (high - low)
    elif view.cursor is not None:
        anchor, share = view.cursor, 0.5
    else:
        anchor, share = min(high, members[0].x_at(-1) + span / 50), 1.0
    view.zoom = _within((anchor - share * span, anchor + (1 - share) * span), whole)


def change_axis(scene: Scene, axis: Axis) -> None:
    """The cursor and the zoom stay on the same steps."""
    view, old = scene.view, scene.ruler
    view.axis = axis
    new = replace(scene).ruler
    if old is None or new is None:
        view.zoom = view.cursor = None
        return
    if view.cursor is not None:
        view.cursor = new.x_of(old.step_of(view.cursor))
    if view.zoom:
        view.zoom = new.x_of(old.step_of(view.zoom[0])), new.x_of(old.step_of(view.zoom[1]))


def _main_chart(scene: Scene) -> tuple[list[Member], Limits]:
    shown = traces(scene, scene.metric.key) if scene.metric else []
    return [trace.members[0] for trace in shown], extent(shown)


def _most_telling(member: Member, span: Limits, otherwise: float) -> float:
    """Of the points that share a column, the one furthest from the rest: the cursor lands on a spike."""
    for part in member.between(*span):
        values = member.curve.series.value[part.start : part.stop]
        with np.errstate(all="ignore"):
            odd = np.abs(values - values.mean()) if np.isfinite(values).all() else ~np.isfinite(values)
        return member.x_at(part[int(np.argmax(odd))])
    return otherwise


def _settle(scene: Scene, x: float) -> None:
    view = scene.view
    view.cursor, view.event = x, None
    if view.zoom:
        shift = min(x - view.zoom[0], 0) + max(x - view.zoom[1], 0)
        view.zoom = (view.zoom[0] + shift, view.zoom[1] + shift)


def _within(window: Limits, whole: Limits) -> Limits:
    shift = max(whole[0] - window[0], 0) + min(whole[1] - window[1], 0)
    return window[0] + shift, window[1] + shift
