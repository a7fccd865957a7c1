"""All runs in a sortable table: status, progress, the last and best of some metrics, and what varies."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tuimon.core import wording
from tuimon.core.analysis.compare import ABSENT, setting_of
from tuimon.core.analysis.groups import telling_settings
from tuimon.core.analysis.metrics import Metric, lead, metrics
from tuimon.core.model import Run
from tuimon.ui.glyphs import STATUS
from tuimon.ui.keys import key
from tuimon.ui.pane import ListPane, stepped, with_scrollbar
from tuimon.ui.prompt import Prompt
from tuimon.ui.text import Line, cell, fit, natural, styled
from tuimon.ui.view import toggle_in

_USUAL_METRICS = 6
_LEADING_SETTINGS = 2
_WIDEST = 18


@dataclass(frozen=True)
class Column:
    # Two lines, which together name it.
    title: tuple[str, str]
    value: Callable[[Run], str | float | None]
    spell: Callable[[float], str] = wording.number
    best_is_highest: bool = False
    has_best: bool = False

    @property
    def name(self) -> str:
        return " ".join(self.title).strip()

    def text(self, run: Run) -> str:
        value = self.value(run)
        return ABSENT if value is None else value if isinstance(value, str) else self.spell(value)

    def sort(self, runs: Sequence[Run], reverse: bool) -> list[Run]:
        """The best first. Runs with nothing to show come last either way."""
        values = {
            run: value for run in runs if (value := self.value(run)) not in (None, ABSENT) and value == value
        }
        keys = {
            run: natural(each) if isinstance(each, str) else ((each, ""),) for run, each in values.items()
        }
        ordered = sorted(keys, key=keys.__getitem__, reverse=reverse != self.best_is_highest)
        return ordered + [run for run in runs if run not in keys]


class Table(ListPane):
    TITLE = "All runs"
    _first = 0
    _edges: tuple[tuple[int, Column], ...] = ()
    _made: tuple[object, list[Column]] = (None, [])

    def inputs(self) -> object:
        return self.scene.snapshot

    def hints(self) -> str:
        return "h/l sort, r reverse, enter show, space compare, / filter, p metric, c config"

    def draw(self, width: int, height: int) -> list[Line]:
        runs, (names, *columns) = self._runs(), self._columns()
        here = runs.index(self.scene.run) if self.scene.run else None
        shown = self.window(len(runs), height - 2, here)
        visible = [runs[number] for number in shown]
        widths = {column: _width(column, visible, _WIDEST) for column in columns}
        widths[names] = _width(
            names, runs, max(width // 4, width - sum(widths.values()) - 2 * len(widths) - 4)
        )
        columns = [names, *self._in_view(columns, widths, width - widths[names] - 3)]
        self._edges = tuple(
            (sum(widths[c] + 2 for c in columns[: n + 1]), columns[n]) for n in range(len(columns))
        )
        winners = {column: column.sort(runs, False)[0] for column in columns if column.has_best}
        header = [[self._title(column, line, widths[column]) for column in columns] for line in (0, 1)]
        rows = [self._row(run, columns, widths, winners) for run in visible]
        if here is not None and here in shown:
            rows[here - shown.start] = styled(fit(rows[here - shown.start], width), "chosen")
        return header + with_scrollbar(rows, width, shown, len(runs))

    def clicked(self, x: int, y: int, twice: bool) -> None:
        if y >= 2:
            for run in self._runs()[self.top + y - 2 :][:1]:
                self.scene.select(run)
                if twice:
                    self.enter()
        elif column := next((column for edge, column in self._edges if x < edge), None):
            self.view.reverse = column is self._sorted_by and not self.view.reverse
            self.view.sort = column.name

    def enter(self) -> None:
        self.view.opened.clear()

    def move(self, rows: int) -> None:
        if self.scene.run:
            runs = self._runs()
            self.scene.select(runs[stepped(runs.index(self.scene.run), rows, len(runs))])

    @key("t", "The table of all runs", scope="app")
    def open_table(self) -> None:
        self.view.toggle("table")

    @key("h left", "Sort by the column to the left", -1)
    @key("l right", "Sort by the column to the right", 1)
    def sort_by_next(self, by: int) -> None:
        columns = self._columns()
        self._sort_by(columns[(columns.index(self._sorted_by) + by) % len(columns)].name)

    @key("s", "Sort by a column, by its name")
    def ask_for_column(self) -> None:
        self.view.prompt = Prompt("sort by", self._sort_by, choices=[each.name for each in self._columns()])

    @key("r", "Reverse the order")
    def reverse(self) -> None:
        self.view.reverse = not self.view.reverse
        self.move(-len(self.scene.runs))

    @key("p", "Pin a metric as a column, or unpin it")
    def ask_for_metric(self) -> None:
        keys = {metric.label: key for run in self.scene.runs for key, metric in metrics(run).items()}
        self.view.prompt = Prompt(
            "pin", lambda label: toggle_in(self.view.pinned, keys[label]), choices=list(keys)
        )

    def _sort_by(self, name: str) -> None:
        """The cursor goes to the top, so that the winner is selected."""
        self.view.sort, self.view.reverse = name, False
        self.move(-len(self.scene.runs))

    @property
    def _sorted_by(self) -> Column:
        columns = self._columns()
        return next((column for column in columns if column.name == self.view.sort), columns[0])

    def _runs(self) -> list[Run]:
        return self._sorted_by.sort(self.scene.runs, self.view.reverse)

    def _columns(self) -> list[Column]:
        basis = (self.scene.sections, tuple(self.view.pinned))
        if basis != self._made[0]:
            self._made = (basis, _columns(self.scene.runs, self.view.pinned))
        return self._made[1]

    def _in_view(self, columns: list[Column], widths: dict[Column, int], room: int) -> list[Column]:
        """Scrolled sideways as far as it takes to show the sorted one."""
        here = columns.index(self._sorted_by) if self._sorted_by in columns else 0
        self._first = min(self._first, here)
        while self._first < here and sum(widths[c] + 2 for c in columns[self._first : here + 1]) > room:
            self._first += 1
        return columns[self._first :]

    def _title(self, column: Column, line: int, width: int) -> tuple[str, str]:
        is_sorted = column is self._sorted_by
        arrow = "▾" if self.view.reverse != column.best_is_highest else "▴"
        opening = f" {arrow}" if is_sorted and line else "  "
        return opening + cell(column.title[line], width), "accent bold" if is_sorted else "muted"

    def _row(
        self, run: Run, columns: list[Column], widths: dict[Column, int], winners: dict[Column, Run]
    ) -> Line:
        line: Line = [("▌", self.scene.colour(run)) if run.id in self.view.compared else (" ", "")]
        for column in columns:
            text = column.text(run)
            style = (
                STATUS[run.status][1]
                if column.name == "status"
                else "muted"
                if run.partial or text == ABSENT
                else ""
            )
            is_winner = (
                column in winners and text == column.text(winners[column]) and text not in (ABSENT, "NaN")
            )
            line.append((f" {cell(text, widths[column])} ", "good bold" if is_winner else style))
        return line


def _width(column: Column, runs: Sequence[Run], most: int) -> int:
    return min(max(map(len, [*column.title, *map(column.text, runs)])), most)


def _columns(runs: Sequence[Run], pinned: Sequence[str]) -> list[Column]:
    settings = [Column(("", name), partial(setting_of, name=name)) for name in telling_settings(runs)]
    measured = []
    for metric in _chosen_metrics(runs, pinned):
        better = metric.series.better
        for which in ("best", "last") if better else ("last",):
            value = partial(_measure, metric.key, which)
            measured.append(
                Column((metric.label, which), value, wording.number, better != "lower", bool(better))
            )
    return [
        Column(("", "run"), lambda run: run.name),
        Column(("", "status"), lambda run: f"{STATUS[run.status][0]} {run.cause or run.status}"),
        Column(
            ("", "done"), lambda run: run.progress, lambda share: f"{int(share * 100)}%", best_is_highest=True
        ),
        *settings[:_LEADING_SETTINGS],
        *measured,
        Column(("", "step"), lambda run: run.step, wording.count, best_is_highest=True),
        *settings[_LEADING_SETTINGS:],
    ]


def _chosen_metrics(runs: Sequence[Run], pinned: Sequence[str]) -> list[Metric]:
    """The pinned ones; then the commonest among held-out scores, leading metrics and throughput."""
    examples: dict[str, Metric] = {}
    votes: Counter[str] = Counter()
    for run in runs:
        first = lead(run)
        for name, metric in metrics(run).items():
            series = examples.setdefault(name, metric).series
            votes[name] += (
                metric is first
                or series.role == "throughput"
                or (series.split != "train" and bool(series.better))
            )
    usual = [name for name, times in votes.most_common(_USUAL_METRICS) if times]
    usual.sort(key=lambda name: examples[name].series.split == "train")
    return [examples[name] for name in dict.fromkeys((*pinned, *usual)) if name in examples]


def _measure(name: str, which: str, run: Run) -> float | None:
    metric = metrics(run).get(name)
    return None if metric is None else metric.best if which == "best" else metric.last
