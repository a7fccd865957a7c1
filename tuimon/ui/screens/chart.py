"""The main chart: its legend, the events on its x axis, and what it says when there is no curve."""

from __future__ import annotations

import math
import time
from typing import ClassVar

import numpy as np
from textual import events

from tuimon.core import wording
from tuimon.core.analysis.axes import Axis, axis_label
from tuimon.core.analysis.metrics import Metric
from tuimon.ui import cursor
from tuimon.ui.backdrops import baseline_strokes, baseline_traces, forecast_strokes, whole_window
from tuimon.ui.chart.plot import Plot, canvas_width, column_edges, render_with_axes
from tuimon.ui.chart.scale import local_time
from tuimon.ui.glyphs import EVENTS
from tuimon.ui.listing import is_live
from tuimon.ui.messages import ViewChanged
from tuimon.ui.outlook import advice_lines, forecast_text
from tuimon.ui.screens.chart_keys import ChartKeysScreen
from tuimon.ui.screens.correction_keys import CorrectionKeysScreen
from tuimon.ui.screens.page import PageScreen
from tuimon.ui.text import Line, cell, centred, exact, fit, flow, length, shared_folder
from tuimon.ui.traces import Trace, strokes, tag, traces
from tuimon.ui.widgets.pane import FramedPane, notice

_IMPORTANCE = {kind: rank for rank, kind in enumerate(EVENTS)}
_WHEEL_ZOOM = 1.5
# In a lower pane, the advice would leave the curves no room.
_MIN_HEIGHT_FOR_ADVICE = 10
_ADVICE_ROWS = 2


class ChartPane(FramedPane):
    """Its curves are painted with NumPy: 9 ms for eight curves, against 180 ms in textual-plotext."""

    TITLE = "Chart"
    PAGE = "chart"
    COMPONENT_CLASSES: ClassVar[set[str]] = {"chart--position", "chart--mode"}

    def data_key(self) -> object:
        return self.model.drawn or self.model.snapshot, self.model.baseline

    def footer_keys(self) -> list[str]:
        to_next_pane = [] if self.is_full_screen else ["tab"]
        if self.model.metric is None:
            return ["enter", *to_next_pane, "c"]
        return [
            "h",
            "enter",
            "plus",
            "s",
            "y",
            *to_next_pane,
            "greater_than_sign",
            "x",
            "right_square_bracket",
            "full_stop",
        ]

    def enter_target(self) -> str:
        has_only_text = self.model.run is not None and self.model.metric is None
        return "log" if has_only_text or self.view.cursor is not None else self.PAGE

    def draw(self, width: int, height: int) -> list[Line]:
        metric = self.model.metric
        if metric is None:
            self.heading = [(self.TITLE, "")]
            return centred([fit(line, min(length(line), width)) for line in self._why_empty()], width, height)
        self.heading = [(metric.label, ""), *self._cursor_position()]
        shown = traces(self.model, metric.key)
        if not shown:
            return notice(
                f"This metric has no {axis_label(self.model.axis)} axis here. Press x.", width, height
            )
        # Without colours, curves are told apart by numbers.
        is_tagged = self.app.no_color and len(shown) > 1
        baselines = baseline_traces(self.model, shown)
        above = advice_lines(self.model.run, width, _ADVICE_ROWS) if height >= _MIN_HEIGHT_FOR_ADVICE else []
        entries = self._legend(shown, is_tagged, width) + list(map(self._baseline_entry, baselines))
        above += flow(entries, width, max(height // 6, 2))
        plot = self._plot(metric, shown, baselines, is_tagged, width)
        rendered = render_with_axes(plot, width, height - len(above))
        self.heading += self._modes() + rendered.notes
        return above + rendered.lines

    async def clicked(self, x: int, y: int, is_double: bool) -> None:
        cursor.place(self.model, self._share_at(x), canvas_width(self.size.width))
        if is_double:
            await self.action_enter()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._zoom_at_pointer(event, _WHEEL_ZOOM)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._zoom_at_pointer(event, 1 / _WHEEL_ZOOM)

    def _zoom_at_pointer(self, event: events.MouseEvent, factor: float) -> None:
        cursor.zoom(self.model, factor, self._share_at(event.get_content_offset_capture(self).x))
        self.post_message(ViewChanged())

    def _share_at(self, x: int) -> float:
        """How far along the x axis a column of the pane is, from 0 to 1."""
        cells = canvas_width(self.size.width)
        return min(max((x + 0.5 - self.size.width + cells) / cells, 0), 1)

    def _plot(
        self, metric: Metric, shown: list[Trace], baselines: list[Trace], is_tagged: bool, width: int
    ) -> Plot:
        model, view = self.model, self.view
        window = view.zoom or whole_window(shown)
        edges = column_edges(window, canvas_width(width))
        return Plot(
            strokes=baseline_strokes(model, baselines, edges) + strokes(model, shown, edges, is_tagged),
            forecasts=forecast_strokes(shown, window),
            window=window,
            zoomed=bool(view.zoom),
            axis=self.model.axis,
            log=view.log,
            clip=model.clips(metric),
            cursor=view.cursor,
            marks=self._event_marks(),
        )

    def _legend(self, shown: list[Trace], is_tagged: bool, width: int) -> list[Line]:
        folder = shared_folder(trace.label for trace in shown) if self.model.is_comparing else ""
        entries = []
        for number, trace in enumerate(shown):
            swatch = tag(number) if is_tagged else "━"
            label = cell(trace.label.removeprefix(folder), max(width // 2, 18)).rstrip()
            if len(trace.members) > 1:
                label += f" ×{len(trace.members)}"
            label_style = "" if trace.is_selected else "muted"
            entry = [(f" {swatch} ", trace.style), (f"{label} ", label_style), *self._value(trace)]
            if trace.forecast and self.view.cursor is None:
                entry.append((f" → {forecast_text(trace.forecast)}", "muted"))
            entries.append(entry)
        return entries

    def _baseline_entry(self, trace: Trace) -> Line:
        return [(f" ─ {trace.label} ", "muted"), *self._value(trace)]

    def _value(self, trace: Trace) -> Line:
        """The latest value, or the one nearest to the cursor, with its position if it is elsewhere."""
        at, style = self.view.cursor, f"{trace.style} bold"
        if at is None:
            return [(wording.number(trace.value(None)), style)]
        value = trace.value(at)
        line = [(exact(value) if len(trace.members) == 1 else wording.number(value, 6), style)]
        member = trace.members[0]
        x = member.x_at(member.index_at(at))
        if not math.isclose(x, at, rel_tol=1e-12):
            line.append((f" @{_position_text(x, self.model.axis)}", "muted"))
        return line

    def _cursor_position(self) -> Line:
        at, axis = self.view.cursor, self.model.axis
        if at is None:
            return [(f" by {axis_label(axis)}", "muted")]
        words = " at " if axis in ("elapsed", "clock") else f" at {axis_label(axis)} "
        return [(words, "muted"), (_position_text(at, axis), "chart--position")]

    def _modes(self) -> Line:
        view = self.view
        modes = {"zoomed": view.zoom, "log": view.log, f"smooth {view.smoothing}": view.smoothing}
        return [(f" · {name}", "chart--mode") for name, is_on in modes.items() if is_on]

    def _event_marks(self) -> list[tuple[float, str, str]]:
        """The position, glyph and style of each event, the least important first.

        Evaluations show in their curve, so only the record that still stands gets a mark.
        """
        listed = self.model.events
        record = next((event for event in reversed(listed) if event.kind == "best"), None)
        marked = (event for event in listed if event.kind not in ("eval", "best") or event is record)
        placed = [event for event in marked if event.step is not None]
        if not placed or self.model.mapping is None:
            return []
        kinds = [event.kind for event in placed]
        positions = self.model.mapping.to_x(np.array([event.step for event in placed], float)).tolist()
        marks = sorted(zip(positions, kinds, strict=True), key=lambda mark: _IMPORTANCE[mark[1]])
        return [(x, *EVENTS[kind]) for x, kind in marks]

    def _why_empty(self) -> list[Line]:
        first, *rest = self._empty_message()
        return [[(first, "bold")], *([(each, "muted")] for each in rest)]

    def _empty_message(self) -> list[str]:
        run = self.model.run
        if run and run.partial:
            return ["Reading…"]
        if run:
            fact = "No metrics in this run yet." if is_live(run) else "No metrics in this run."
            return [fact, "Press enter to read it as text." if run.logs else ""]
        if self.model.all_runs:
            return ["No run matches the filter.", "Press esc to clear it."]
        if self.model.is_loading:
            return ["Reading…"]
        return [f"Waiting for logs in {self.app.title}", "A run shows here as soon as it writes a line."]


class ChartScreen(PageScreen, CorrectionKeysScreen, ChartKeysScreen):
    PANE = ChartPane


def _position_text(x: float, axis: Axis) -> str:
    if axis == "clock":
        return time.strftime("%b %d %H:%M:%S", local_time(x))
    return wording.duration(x) if axis == "elapsed" else wording.count(x)
