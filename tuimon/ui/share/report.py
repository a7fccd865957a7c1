"""One self-contained page about some runs, as HTML or Markdown."""

from __future__ import annotations

import html
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from tuimon.core.analysis.metrics import main_metric
from tuimon.core.analysis.ordering import Ordering, by_objective, commonest_objectives
from tuimon.core.brief import location, needing_attention, status_counts
from tuimon.core.engine.excerpts import LogLine
from tuimon.core.model import Run, Snapshot
from tuimon.core.plain import plain
from tuimon.core.results_table import as_markdown, markdown_text, result_columns
from tuimon.core.wording import at_step, count, plural
from tuimon.ui.share.figure import FigureError, figure_bytes, model_of
from tuimon.ui.view import ViewState

FORMATS = ("html", "md")
# How many lines of the log stand before and after the one that a verdict rests on.
EVIDENCE_LINES = (12, 3)
# Each chart adds about 30 kB and a third of a second.
_RUNS_WITH_CHARTS = 12
_COMPARED_RUNS, _FINDINGS = 16, 8
_STYLESHEET = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c;
  max-width: 62em; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ddd } h3 { margin: 1.6em 0 .2em } p { margin: .3em 0 }
p, h3 { overflow-wrap: anywhere } img { width: 30em; max-width: 100% } .table, pre { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; text-align: left; border-bottom: 1px solid #eee; white-space: nowrap }
pre { background: #f6f6f6; padding: .7em; font-size: 12.5px } mark { background: #ffe0dc }
"""


class Markup(Protocol):
    """Each method takes plain text, and escapes it."""

    def page(self, title: str, parts: Sequence[str]) -> str: ...
    def heading(self, level: int, text: str) -> str: ...
    def paragraph(self, text: str) -> str: ...
    def image(self, description: str, url: str) -> str: ...
    def table(self, ordering: Ordering) -> str: ...
    def excerpt(self, lines: Sequence[LogLine]) -> str: ...


class Html:
    def page(self, title: str, parts: Sequence[str]) -> str:
        # Whatever a log holds, the page can neither run nor fetch anything.
        policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
        head = (
            f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>{_html(title)}</title><style>{_STYLESHEET}</style>"
        )
        return "\n".join(
            [f'<!doctype html><html lang="en"><head>{head}</head><body>', *parts, "</body></html>\n"]
        )

    def heading(self, level: int, text: str) -> str:
        return f"<h{level}>{_html(text)}</h{level}>"

    def paragraph(self, text: str) -> str:
        return f"<p>{_html(text)}</p>"

    def image(self, description: str, url: str) -> str:
        return f'<img alt="{_html(description)}" src="{url}">'

    def table(self, ordering: Ordering) -> str:
        columns = result_columns(ordering)
        rows = ["".join(f"<th>{_html(column.title)}</th>" for column in columns)]
        rows += [
            "".join(f"<td>{_html(column.text(run))}</td>" for column in columns) for run in ordering.runs
        ]
        return '<div class="table"><table>' + "\n".join(f"<tr>{row}</tr>" for row in rows) + "</table></div>"

    def excerpt(self, lines: Sequence[LogLine]) -> str:
        texts = (f"<mark>{_html(line.text)}</mark>" if line.is_marked else _html(line.text) for line in lines)
        return "<pre>" + "\n".join(texts) + "</pre>"


class Markdown:
    def page(self, title: str, parts: Sequence[str]) -> str:
        return "\n\n".join(parts) + "\n"

    def heading(self, level: int, text: str) -> str:
        return f"{'#' * level} {markdown_text(text)}"

    def paragraph(self, text: str) -> str:
        return markdown_text(text)

    def image(self, description: str, url: str) -> str:
        return f"![{markdown_text(description)}]({url})"

    def table(self, ordering: Ordering) -> str:
        return as_markdown(result_columns(ordering), ordering.runs).rstrip()

    def excerpt(self, lines: Sequence[LogLine]) -> str:
        """Indented, since a line of the log could close a fence."""
        return "\n".join(f"    {'>' if line.is_marked else ' '} {line.text}" for line in lines)


def report_text(
    snapshot: Snapshot, evidence: Mapping[str, Sequence[LogLine]], title: str, format: str
) -> str:
    """`evidence` holds the lines that each run's verdict rests on, by the run's id."""
    markup: Markup = Html() if format == "html" else Markdown()
    return markup.page(title, list(_parts(markup, snapshot, evidence, title)))


def _parts(
    markup: Markup, snapshot: Snapshot, evidence: Mapping[str, Sequence[LogLine]], title: str
) -> Iterator[str]:
    runs = snapshot.runs
    objective = next(iter(commonest_objectives(runs)), None)
    ranked = by_objective(runs)
    yield markup.heading(1, title)
    yield markup.paragraph(f"{status_counts(runs)}. Made by tuimon on {time.strftime('%Y-%m-%d at %H:%M')}.")
    yield from (markup.paragraph(f"Problem: {problem}") for problem in snapshot.problems)
    yield markup.heading(2, "Results")
    if len(runs) > 1 and objective:
        leaders = ranked.runs[:_COMPARED_RUNS]
        main = main_metric(leaders[0])
        if len(leaders) < len(runs):
            yield markup.paragraph(f"The charts show the best {count(len(leaders))} runs.")
        for key in dict.fromkeys((main.key if main else objective.key, objective.key)):
            yield from _chart(markup, leaders, key)
    yield markup.table(ranked)
    troubled = needing_attention(runs)
    others = [run for run in ranked.runs if run not in troubled]
    charted = [*troubled, *others][:_RUNS_WITH_CHARTS]
    for heading, section in (("Needs attention", troubled), ("Other runs" if troubled else "Runs", others)):
        if section:
            yield markup.heading(2, heading)
        for run in section:
            yield from _run_parts(markup, run, evidence.get(run.id, ()), has_chart=run in charted)


def _run_parts(markup: Markup, run: Run, evidence: Sequence[LogLine], *, has_chart: bool) -> Iterator[str]:
    yield markup.heading(3, run.name)
    yield markup.paragraph(run.verdict or run.status)
    if run.marks_text:
        yield markup.paragraph(f"Marked: {run.marks_text}")
    yield from (markup.paragraph(f"Problem: {problem}") for problem in run.problems)
    for event in run.findings[:_FINDINGS]:
        yield markup.paragraph(f"{event.kind}{at_step(event.step)}: {event.text}")
    if len(run.findings) > _FINDINGS:
        yield markup.paragraph(f"and {plural(len(run.findings) - _FINDINGS, 'later finding')}")
    if has_chart and run.series:
        yield from _chart(markup, [run], "")
    if evidence and run.evidence:
        yield markup.paragraph(f"From {location(run.evidence)}")
        yield markup.excerpt(evidence)


def _chart(markup: Markup, runs: Sequence[Run], key: str) -> Iterator[str]:
    model = model_of(Snapshot(runs=tuple(runs)), ViewState(metric=key))
    try:
        picture = b64encode(figure_bytes(model, "png", dots_per_inch=130)).decode()
    except FigureError as error:
        yield markup.paragraph(f"No chart: {error}.")
    else:
        yield markup.image(model.metric.label if model.metric else "", f"data:image/png;base64,{picture}")


def _html(text: str) -> str:
    return html.escape(plain(text))
