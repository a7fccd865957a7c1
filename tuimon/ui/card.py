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
_SHORTEST_SPARK = 4
# The room for a value on a single line, with a space on each side.
VALUE = 10


def one_line(scene: Scene, metric: Metric, width: int, name_width: int) -> Line:
    shown = traces(scene, metric.key, 1)[:1]
    name_width = min(name_width, width - VALUE - _SHORTEST_SPARK)
    if not shown or not shown[0].is_selected:
        return fit([(name_of(scene, metric), "muted")], width)
    value = f" {wording.number(shown[0].value(scene.view.cursor)):>{VALUE - 2}} "
    edges = np.linspace(*(scene.view.zoom or extent(shown)), max(width - name_width - VALUE, 1) + 1)
    spark = sparkline(shown[0].outline(edges), edges, metric.series.better)
    name = cell(name_of(scene, metric), max(width - len(value) - len(spark), 0))
    return [(name, "muted"), (value, ""), (spark, shown[0].style)]


def name_of(scene: Scene, metric: Metric) -> str:
    return "★ " * (metric.key in scene.view.pinned) + metric.label


def card(scene: Scene, metric: Metric, width: int, height: int, prefix: str = "") -> list[Line]:
    """The name gives up `prefix`, which stands in a heading, before it is cut."""
    view, shown, name = scene.view, traces(scene, metric.key, _MOST_RUNS), name_of(scene, metric)
    values = [(wording.number(trace.value(view.cursor)), trace.style) for trace in shown]
    window = view.zoom or extent(shown)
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
        steady=metric.series.role == "throughput",
        cursor=view.cursor,
    )
    if len(name) > width - length(readout):
        name = name.replace(prefix, "", 1)
    title = [(cell(name, width - length(readout)).rstrip(), ""), *readout]
    return [fit(line, width) for line in (title, *bare(plot, cells, height - 1, _MARGIN))]
