"""A table of results for a paper or a spreadsheet: one row for each run, as CSV, Markdown or LaTeX."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Sequence

from tuimon.core.analysis.compare import setting_text
from tuimon.core.analysis.groups import varying_settings
from tuimon.core.analysis.ordering import Ordering, by_metric, commonest_objectives
from tuimon.core.frozen import frozen
from tuimon.core.model import Run, Setting
from tuimon.core.plain import plain, spreadsheet_text
from tuimon.core.wording import number

_SETTINGS, _OBJECTIVES = 8, 3
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|~&$@#]|:(?=[/\w])|(?<=www)\.|^[-+](?![\d.])")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "[": "{[}",
        "*": "{*}",
    }
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@frozen
class ResultColumn:
    title: str
    value: Callable[[Run], Setting]
    # A measurement is rounded for people. A setting never is.
    is_measured: bool = False

    def text(self, run: Run) -> str:
        value = self.value(run)
        if value is None:
            return ""
        return number(value) if self.is_measured and isinstance(value, float) else setting_text(value)


def result_columns(ordering: Ordering) -> list[ResultColumn]:
    """The run, the best value of each objective, what it was sorted by, and the settings that vary most."""
    runs = ordering.runs
    columns = [
        ResultColumn("run", lambda run: run.name),
        ResultColumn("status", lambda run: run.status),
        ResultColumn("step", lambda run: run.step),
    ]
    objectives = [by_metric(runs, each.key, each) for each in commonest_objectives(runs)[:_OBJECTIVES]]
    for each in (*objectives, ordering):
        if each.title and all(column.title != each.title for column in columns):
            columns.append(ResultColumn(each.title, each.value, each.is_metric))
    titles = {column.title for column in columns}
    settings = [name for name in list(varying_settings(runs))[:_SETTINGS] if name not in titles]
    return [*columns, *map(_setting_column, settings)]


def as_csv(columns: Sequence[ResultColumn], runs: Sequence[Run]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_csv_cell(column.title) for column in columns)
    writer.writerows([_csv_cell(column.value(run)) for column in columns] for run in runs)
    return text.getvalue()


def as_markdown(columns: Sequence[ResultColumn], runs: Sequence[Run]) -> str:
    heading, *rows = _cells(columns, runs, markdown_text)
    rule = ["---:" if column.is_measured else "---" for column in columns]
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *rows))


def as_latex(columns: Sequence[ResultColumn], runs: Sequence[Run]) -> str:
    heading, *rows = (" & ".join(row) + r" \\" for row in _cells(columns, runs, _latex_text))
    alignment = "".join("r" if column.is_measured else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", heading, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def markdown_text(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", plain(text))


def _csv_cell(value: Setting) -> Setting:
    if isinstance(value, str):
        return spreadsheet_text(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def _latex_text(text: str) -> str:
    return plain(text).translate(_LATEX)


def _setting_column(name: str) -> ResultColumn:
    return ResultColumn(name, lambda run: run.config.get(name))


def _cells(
    columns: Sequence[ResultColumn], runs: Sequence[Run], escape: Callable[[str], str]
) -> list[list[str]]:
    heading = [escape(column.title) for column in columns]
    return [heading, *([escape(column.text(run)) for column in columns] for run in runs)]


TABLE_WRITERS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}
