"""One run in the sidebar, on one line or two."""

from __future__ import annotations

import re
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from tuimon.core import wording
from tuimon.core.analysis.groups import mean_envelope
from tuimon.core.analysis.health import FINDING_NAMES, breakdown, worst_finding
from tuimon.core.analysis.levels import objective_value
from tuimon.core.analysis.metrics import Metric, main_metric
from tuimon.core.analysis.objective import shown_objective
from tuimon.core.diagnosis.attention import is_queued, needs_attention
from tuimon.core.forecast.ranking import budget_of
from tuimon.core.model import Cause, EventKind, Run
from tuimon.ui.chart.spark import sparkline
from tuimon.ui.glyphs import EVENTS, LISTED_STATUS, listed_status
from tuimon.ui.text import Line, Span, cell, length
from tuimon.ui.view_model import ViewModel

# The widths of the parts of a row.
_STATUS, _VALUE, _NOTE = 3, 8, 5
# What a row needs besides its name and its sparkline.
FIXED_WIDTH = _STATUS + _VALUE + _NOTE
_SHORTEST_SPARK, _LONGEST_SPARK = 4, 24
# The room for a standing such as `#12`, which a sparkline gives up if it is long enough.
STANDING_WIDTH = 4
# An objective with fewer points has no shape to show, so the main curve stands in for it.
_FEWEST_FOR_SPARK = 4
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
    """The cells left for a sparkline beside names of `name_width`; 0 if cut names would then look alike."""
    cells = min(max(width - FIXED_WIDTH - name_width, _SHORTEST_SPARK), _LONGEST_SPARK)
    cut, longer = ({cell(name, width - FIXED_WIDTH - each) for name in names} for each in (cells, 0))
    return cells if len(cut) >= len(longer) - len(names) // 10 else 0


def one_line(model: ViewModel, run: Run, name: str, indent: int, width: int, cells: int) -> Line:
    """Status, name, value, a sparkline of `cells` cells, and the note."""
    value = f" {_value(run):>{_VALUE - 2}} "
    return [
        *_mark_and_status(model, run, indent),
        *_name(model, run, name, width - _STATUS - indent - len(value) - cells - _NOTE),
        (value, "muted" if run.partial else ""),
        *_trend_and_note(model, run, cells),
    ]


def two_lines(model: ViewModel, run: Run, name: str, indent: int, width: int) -> list[Line]:
    """Status and name, over the value, a sparkline and the note."""
    mark, status = _mark_and_status(model, run, indent)
    words = _value(run) if main_metric(run) or run.partial else "no metrics"
    if run.job and is_queued(run) and not main_metric(run):
        words = wording.shortened(run.job.reason or "queued", max(width - _NOTE - 5, 2))
    value = f"{'':{indent}}  {words}".ljust(_VALUE + 4)
    return [
        [mark, status, *_name(model, run, name, width - _STATUS - indent)],
        [
            mark if run.id in model.view.compared else (" ", ""),
            (value, "muted"),
            *_trend_and_note(model, run, max(width - len(value) - _NOTE - 2, 0)),
        ],
    ]


def name_marks(model: ViewModel, run: Run) -> Line:
    """What follows a name: `?` if a reading of the log was a close call, and `≡` for the baseline."""
    marks: Line = [("?", "warn bold")] if run.doubts else []
    if run.starred:
        marks.append((" ★", "warn"))
    if run.id == model.view.baseline:
        marks.append((" ≡", "accent bold"))
    return marks


def marked_name(name: str, style: str, marks: Line, width: int) -> Line:
    """The name and its marks in exactly `width` cells."""
    line = [(cell(name, max(width - length(marks), 0)).rstrip(), style), *marks]
    return [*line, (" " * (width - length(line)), style)]


def _name(model: ViewModel, run: Run, name: str, width: int) -> Line:
    return marked_name(name, _name_style(run), name_marks(model, run), width)


def _mark_and_status(model: ViewModel, run: Run, indent: int) -> Line:
    glyph, style = LISTED_STATUS[listed_status(run)]
    if breakdown(run):
        style = "bad"
    if run.acknowledged:
        style = "muted"
    mark = ("▌", model.colour(run)) if run.id in model.view.compared else _news_mark(model, run)
    return [mark, (f"{'':{indent}}{glyph} ", f"{style} dim" if run.partial and run.series else style)]


def _news_mark(model: ViewModel, run: Run) -> Span:
    return ("•", "accent bold") if run in model.news else (" ", "")


def _name_style(run: Run) -> str:
    if run.partial:
        return "muted"
    if not needs_attention(run):
        return ""
    return "bad bold" if run.status == "failed" or breakdown(run) else "warn bold"


def _value(run: Run) -> str:
    value = objective_value(run)
    return "–" if value is None else wording.number(value)


def _trend_and_note(model: ViewModel, run: Run, cells: int) -> Line:
    """`cells` cells for the sparkline and the standing, or for a breakdown in their place; then the note."""
    words, style = _most_important_fact(run, model.now)
    note = (cell(words, _NOTE, right=True), style)
    if broken := breakdown(run):
        return _breakdown_and_note(run, broken, cells, note)
    spark_style = model.colour(run) if model.view.group_by else "runs--sparkline"
    if run.standing and cells >= _SHORTEST_SPARK + STANDING_WIDTH and _is_rival(run, model.run):
        # The advice fills the note, and a number would run into it.
        standing = cell("" if run.advice else f"#{run.standing[0]}", STANDING_WIDTH, right=True)
        standing_style = "good bold" if run.standing[0] == 1 else "muted"
        return [(_sparkline(run, cells - STANDING_WIDTH), spark_style), (standing, standing_style), note]
    return [(_sparkline(run, cells), spark_style), note]


def _is_rival(run: Run, selected: Run | None) -> bool:
    """Each budget and objective has a ranking of its own, and the list shows only the selected run's."""
    if selected is None or not (run.total_steps and selected.total_steps):
        return False
    own, other = shown_objective(run), shown_objective(selected)
    has_same_objective = own is not None and other is not None and own.key == other.key
    return has_same_objective and budget_of(run.total_steps) == budget_of(selected.total_steps)


def _breakdown_and_note(run: Run, broken: EventKind, cells: int, note: Span) -> Line:
    """A sparkline has a scale of its own, on which a curve that blew up and fell back looks like a winner."""
    name = next((each for each in FINDING_NAMES[broken] if len(each) <= cells), None)
    if name:
        return [(cell(name, cells), "bad"), note]
    if not run.cause:
        note = (cell(FINDING_NAMES[broken][1], _NOTE, right=True), "bad")
    return [(" " * cells, ""), note]


def _most_important_fact(run: Run, now: float) -> Span:
    if run.partial:
        return "…", "muted"
    if is_queued(run):
        return "wait", "muted"
    if run.cause:
        return _SHORT_CAUSES.get(run.cause, run.cause), "bad"
    if run.problems:
        return "!", "warn bold"
    if run.status == "stalled" and run.last_write:
        # Only the first unit of the silence has room.
        return re.sub(r"(?<=[dh]).*", "", wording.duration(now - run.last_write)), "warn"
    if run.advice:
        return "stop?", "warn bold"
    progress = "" if run.progress is None else f"{int(run.progress * 100)}%"
    if finding := worst_finding(run):
        glyph, style = EVENTS[finding]
        return glyph + progress, style
    return progress, "muted"


def _sparkline_metric(run: Run) -> Metric | None:
    metric = shown_objective(run)
    return main_metric(run) if metric and len(metric.series) < _FEWEST_FOR_SPARK else metric


def _sparkline(run: Run, width: int) -> str:
    known = _sparklines.setdefault(run, {})
    if width not in known:
        known[width], metric = " " * width, _sparkline_metric(run)
        if metric and width:
            first, last = metric.curves[0].extent
            edges = np.linspace(first, last if last > first else first + 1, width + 1)
            envelope = mean_envelope([curve.envelope(edges) for curve in metric.curves], edges)
            known[width] = sparkline(envelope, edges, metric.series.better)
    return known[width]
