"""One run in the sidebar, on one line or two."""

from __future__ import annotations

import re
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from tuimon.core import wording
from tuimon.core.analysis.groups import combined
from tuimon.core.analysis.metrics import lead
from tuimon.core.model import Cause, Run
from tuimon.ui.chart.spark import sparkline
from tuimon.ui.glyphs import STANDINGS, standing
from tuimon.ui.listing import is_queued
from tuimon.ui.scene import Scene
from tuimon.ui.text import Line, Span, cell

_STATUS, _VALUE, _NOTE = 3, 8, 5
# What a row needs besides its name and its sparkline.
FIXED = _STATUS + _VALUE + _NOTE
_SHORTEST_SPARK, _LONGEST_SPARK = 4, 24
_SHORT_CAUSES: dict[Cause, str] = {
    "time_limit": "time",
    "preempted": "pre",
    "killed": "kill",
    "interrupted": "^C",
    "disk_full": "disk",
    "exception": "err",
}
_sparklines: WeakKeyDictionary[Run, dict[int, str]] = WeakKeyDictionary()


@lru_cache(maxsize=2)
def spark_width(names: tuple[str, ...], name_width: int, width: int) -> int:
    """The room that names of `name_width` leave; none, if that cut makes names look alike."""
    cells = min(max(width - FIXED - name_width, _SHORTEST_SPARK), _LONGEST_SPARK)
    cut, longer = ({cell(name, width - FIXED - each) for name in names} for each in (cells, 0))
    return cells if len(cut) >= len(longer) - len(names) // 10 else 0


def one_line(scene: Scene, run: Run, name: str, indent: int, width: int, cells: int) -> list[Line]:
    """With a sparkline of so many cells."""
    value = f" {_value(run):>{_VALUE - 2}} "
    name = cell(name, width - _STATUS - indent - len(value) - cells - _NOTE)
    words: Span = (name + value, _shade(run))
    return [[*_opening(scene, run, indent), words, _spark(run, cells), _note(run, scene.now)]]


def two_lines(scene: Scene, run: Run, name: str, indent: int, width: int) -> list[Line]:
    mark, status = _opening(scene, run, indent)
    words = _value(run) if lead(run) or run.partial else "no metrics"
    if run.job and is_queued(run) and not lead(run):
        words = wording.shortened(run.job.reason or "queued", max(width - _NOTE - 5, 2))
    value = f"{'':{indent}}  {words}".ljust(_VALUE + 4)
    spark = _spark(run, max(width - len(value) - _NOTE - 2, 0))
    return [
        [mark, status, (cell(name, width - _STATUS - indent), _shade(run))],
        [mark, (value, "muted"), spark, _note(run, scene.now)],
    ]


def _opening(scene: Scene, run: Run, indent: int) -> Line:
    glyph, style = STANDINGS[standing(run)]
    mark = ("▌", scene.colour(run)) if run.id in scene.view.compared else (" ", "")
    return [mark, (f"{'':{indent}}{glyph} ", f"{style} dim" if run.partial and run.series else style)]


def _shade(run: Run) -> str:
    return "muted" if run.partial else ""


def _value(run: Run) -> str:
    metric = lead(run)
    return wording.number(metric.last) if metric else "–"


def _note(run: Run, now: float) -> Span:
    """The one thing to say of a run's progress."""
    words, style = "" if run.progress is None else f"{int(run.progress * 100)}%", "muted"
    if run.partial:
        words = "…"
    elif is_queued(run):
        words = "wait"
    elif run.cause:
        words, style = _SHORT_CAUSES.get(run.cause, run.cause), "bad"
    elif run.problems:
        words, style = "!", "warn bold"
    elif run.status == "stalled" and run.last_write:
        words, style = re.sub(r"(?<=[dh]).*", "", wording.duration(now - run.last_write)), "warn"
    return cell(words, _NOTE, right=True), style


def _spark(run: Run, width: int) -> Span:
    known, metric = _sparklines.setdefault(run, {}), lead(run)
    if width not in known:
        known[width] = " " * width
        if metric and width:
            first, last = metric.curves[0].extent
            edges = np.linspace(first, last if last > first else first + 1, width + 1)
            outline = combined([curve.outline(edges) for curve in metric.curves], edges)
            known[width] = sparkline(outline, edges, metric.series.better)
    return known[width], "spark"
