"""One metric as a small chart, or on a single line as a sparkline."""

from __future__ import annotations

import numpy as np

from tuimon.core import wording
from tuimon.core.analysis.metrics import Metric
from tuimon.ui.chart.plot import Plot, bare, column_edges
from tuimon.ui.chart.spark import sparkline
from tuimon.ui.scene import Scene
from tuimon.ui.text import Line, cell, fit, length
from tuimon.ui.traces import extent, strokes, traces

# A small chart cannot tell more runs apart.
_MOST_RUNS = 6
_MARGIN = 7


def card(scene: Scene, metric: Metric, width: int, height: int) -> list[Line]:
    view, shown = scene.view, traces(scene, metric.key, _MOST_RUNS)
    name = "★ " * (metric.key in view.pinned) + metric.label
    values = [(wording.number(trace.value(view.cursor)), trace.style) for trace in shown]
    window = view.zoom or extent(shown)
    if height == 1:
        if not shown or not shown[0].is_selected:
            return [fit([(name, "muted")], width)]
        (value, style), cells = values[0], max(min(width // 2, width - len(name) - 9), 4, width // 4)
        edges = np.linspace(*window, cells + 1)
        spark = sparkline(shown[0].outline(edges), edges, steady=not metric.series.better)
        return [[(cell(name, width - cells - len(value) - 2), "muted"), (f" {value} ", ""), (spark, style)]]
    readout: Line = []
    for value, style in values:
        if not readout or length(readout) + len(value) + min(len(name), width // 2) < width:
            readout.append((f" {value}", f"{style} bold"))
    cells = max(width - _MARGIN - 1, 2)
    plot = Plot(
        strokes=strokes(scene, shown, column_edges(window, cells)),
        window=window,
        log=view.log,
        clip=view.clip and metric.series.role != "lr",
        cursor=view.cursor,
    )
    title = [(cell(name, width - length(readout)).rstrip(), ""), *readout]
    return [fit(line, width) for line in (title, *bare(plot, cells, height - 1, _MARGIN))]
