"""The main chart: its legend, the strip of events on its axis, and what it says when there is no curve."""

from __future__ import annotations

import math
import time

import numpy as np

from tuimon.core import wording
from tuimon.core.analysis.axes import AXES, Axis
from tuimon.core.model import EventKind
from tuimon.ui import cursor
from tuimon.ui.chart.plot import Plot, canvas_width, column_edges, framed
from tuimon.ui.chart.scale import local_time
from tuimon.ui.glyphs import EVENTS
from tuimon.ui.keys import key
from tuimon.ui.listing import is_live
from tuimon.ui.lists import stepped
from tuimon.ui.pane import Pane, notice
from tuimon.ui.text import Line, cell, centred, exact, fit, flow, length, shared_folder
from tuimon.ui.traces import Trace, extent, strokes, tag, traces
from tuimon.ui.view import SMOOTHING

_IMPORTANCE = {kind: rank for rank, kind in enumerate(EVENTS)}


class Chart(Pane):
    TITLE = "Chart"
    PLACE = "main"
    HAS_CHARTS = True

    def inputs(self) -> object:
        return self.scene.drawn or self.scene.snapshot

    def is_wanted(self) -> bool:
        return True

    def hints(self) -> str:
        enter = "enter log" if self.view.cursor is not None else "" if self.is_full else "enter full"
        pane = "tab pane" * (not self.is_full)
        more = "x axis, ] metric, . finding, o outliers, v log, c config, m metrics"
        if self.scene.metric is None:
            return f"enter log, {pane}, c config"
        return f"h/l cursor, {enter}, +/- zoom, s smooth, y log y, {pane}, {more}"

    def draw(self, width: int, height: int) -> list[Line]:
        scene, view = self.scene, self.view
        if scene.metric is None:
            self.heading = [(self.TITLE, "")]
            return centred([fit(line, min(length(line), width)) for line in self._why_empty()], width, height)
        self.heading = [(scene.metric.label, ""), *self._whereabouts()]
        shown = traces(scene, scene.metric.key)
        if not shown:
            return notice(f"This metric has no {scene.axis} axis here. Press x.", width, height)
        window, tagged = view.zoom or extent(shown), self.app.no_color and len(shown) > 1
        shared = shared_folder(trace.label for trace in shown) if scene.is_comparing else ""
        entries = [
            self._entry(trace, tag(number) if tagged else "━", shared, width)
            for number, trace in enumerate(shown)
        ]
        legend = flow(entries, width, max(height // 6, 2))
        plot = Plot(
            strokes=strokes(scene, shown, column_edges(window, canvas_width(width)), tagged),
            window=window,
            zoomed=bool(view.zoom),
            axis=scene.axis,
            log=view.log,
            clip=view.clip and scene.metric.series.role != "lr",
            cursor=view.cursor,
            marks=self._marks(),
        )
        picture = framed(plot, width, height - len(legend))
        self.heading += self._modes() + picture.notes
        return legend + picture.lines

    def clicked(self, x: int, y: int, twice: bool) -> None:
        cursor.place(self.scene, self._share_at(x), canvas_width(self.size.width))
        if twice:
            self.enter()

    def wheeled(self, notches: int, x: int) -> None:
        cursor.zoom(self.scene, 1.5**notches, self._share_at(x))

    def enter(self) -> None:
        if self.scene.run and not self.scene.metric:
            self.view.open("log")
        else:
            super().enter()

    @key("h left", "Move the cursor left", -1, scope="charts")
    @key("l right", "Move the cursor right", 1, scope="charts")
    def move_cursor(self, direction: int) -> None:
        cursor.move(self.scene, direction, canvas_width(self.size.width or self.app.size.width))

    @key("H shift+left", "Pan left", -0.25, scope="charts")
    @key("L shift+right", "Pan right", 0.25, scope="charts")
    def pan(self, share: float) -> None:
        cursor.pan(self.scene, share)

    @key("+ =", "Zoom in on the cursor", 0.5, scope="charts")
    @key("-", "Zoom out", 2.0, scope="charts")
    @key("0", "Show the whole run", math.inf, scope="charts")
    def zoom(self, factor: float) -> None:
        cursor.zoom(self.scene, factor)

    @key("s", "Smooth more", 1, scope="charts")
    @key("S", "Smooth less", -1, scope="charts")
    def smooth(self, by: int) -> None:
        self.view.smoothing = SMOOTHING[stepped(SMOOTHING.index(self.view.smoothing), by, len(SMOOTHING))]

    @key("y", "Log or linear y axis", scope="charts")
    def toggle_log(self) -> None:
        self.view.log = not self.view.log

    @key("o", "Show or clip outliers", scope="charts")
    def toggle_clip(self) -> None:
        self.view.clip = not self.view.clip

    @key("d", "Devices as a mean, or one by one", scope="charts")
    def toggle_devices(self) -> None:
        self.view.each_device = not self.view.each_device

    @key("x", "Next x axis: step, epoch, elapsed, clock", scope="charts")
    def next_axis(self) -> None:
        after = AXES.index(self.scene.axis) + 1
        axis = next(filter(self.scene.offers, AXES[after:] + AXES[:after]))
        if axis == self.scene.axis:
            self.say("This log has no clock and no epochs, so the step is its only axis.")
        else:
            cursor.change_axis(self.scene, axis)

    @key("]", "Next metric", 1, scope="charts")
    @key("[", "Previous metric", -1, scope="charts")
    def next_metric(self, by: int) -> None:
        if self.scene.metric:
            keys = list(self.scene.metrics)
            self.scene.show(keys[(keys.index(self.scene.metric.key) + by) % len(keys)])

    def _share_at(self, x: int) -> float:
        cells = canvas_width(self.size.width)
        return min(max((x + 0.5 - self.size.width + cells) / cells, 0), 1)

    def _entry(self, trace: Trace, swatch: str, shared: str, width: int) -> Line:
        at, is_alone = self.view.cursor, len(trace.members) == 1
        label = cell(trace.label.removeprefix(shared), max(width // 2, 18)).rstrip() + (
            "" if is_alone else f" ×{len(trace.members)}"
        )
        line: Line = [(f" {swatch} ", trace.style), (f"{label} ", "" if trace.is_selected else "muted")]
        if at is None:
            return [*line, (wording.number(trace.value(None)), f"{trace.style} bold")]
        member = trace.members[0]
        x = member.x_at(member.index_at(at))
        value = exact(trace.value(at)) if is_alone else wording.number(trace.value(at), 6)
        elsewhere = "" if math.isclose(x, at, rel_tol=1e-12) else f" @{position(x, self.scene.axis)}"
        return [*line, (value, f"{trace.style} bold"), (elsewhere, "muted")]

    def _whereabouts(self) -> Line:
        at, axis = self.view.cursor, self.scene.axis
        if at is None:
            return [(f" by {axis}", "muted")]
        return [
            (f" at {axis} " if axis in ("step", "epoch") else " at ", "muted"),
            (position(at, axis), "accent bold"),
        ]

    def _modes(self) -> Line:
        view = self.view
        modes = (
            ["zoomed"] * bool(view.zoom)
            + ["log"] * view.log
            + [f"smooth {view.smoothing}"] * bool(view.smoothing)
        )
        return [(f" · {mode}", "accent") for mode in modes]

    def _marks(self) -> list[tuple[float, str, str]]:
        scene = self.scene
        events = [event for event in scene.events if event.step is not None]
        if not events or scene.ruler is None:
            return []
        # Only the record that still stands gets its star.
        beaten = set([number for number, event in enumerate(events) if event.kind == "best"][:-1])
        kinds: list[EventKind] = [
            "eval" if number in beaten else event.kind for number, event in enumerate(events)
        ]
        places = scene.ruler.to_x(np.array([event.step for event in events], float)).tolist()
        marks = sorted(zip(places, kinds, strict=True), key=lambda mark: _IMPORTANCE[mark[1]])
        return [(x, *EVENTS[kind]) for x, kind in marks]

    def _why_empty(self) -> list[Line]:
        scene = self.scene
        if scene.run and scene.run.partial:
            words = ["Reading…"]
        elif scene.run:
            live = " yet" if is_live(scene.run) else ""
            words = [
                f"No metrics in this run{live}.",
                "Press enter to read it as text." * bool(scene.run.logs),
            ]
        elif scene.all_runs:
            words = ["No run matches the filter.", "Press esc to clear it."]
        elif scene.snapshot is None or scene.snapshot.loading is not None:
            words = ["Reading…"]
        else:
            words = [f"Waiting for logs in {self.app.title}", "A run shows here as soon as it writes a line."]
        return [[(words[0], "bold")], *([(each, "muted")] for each in words[1:])]


def position(x: float, axis: Axis) -> str:
    if axis == "clock":
        return time.strftime("%b %d %H:%M:%S", local_time(x))
    return wording.duration(x) if axis == "elapsed" else wording.count(x)
