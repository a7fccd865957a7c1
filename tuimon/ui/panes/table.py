"""All runs in a sortable table: status, progress, the last and best of some metrics, and what varies."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.core.analysis.compare import ABSENT
from tuimon.core.analysis.metrics import metrics
from tuimon.core.model import Run
from tuimon.ui.columns import NAME, STATE, Column, columns_of, ordered
from tuimon.ui.glyphs import STATUS
from tuimon.ui.keys import key
from tuimon.ui.lists import FAR, ListPane, stepped, with_scrollbar
from tuimon.ui.prompt import Prompt
from tuimon.ui.text import Line, Span, cell, fit, shared_folder, styled
from tuimon.ui.view import toggle_in

_WIDEST = 20
_GAP = 2
_HEADER_ROWS = 2


class Table(ListPane):
    TITLE = "All runs"
    # How many columns are scrolled out on the left, and the width of each that is shown.
    _skipped = 0
    _widths: dict[Column, int]

    def inputs(self) -> object:
        return self.scene.snapshot

    def hints(self) -> str:
        return "h/l/s sort, r reverse, enter show, space compare, / filter, p metric, c config"

    def draw(self, width: int, height: int) -> list[Line]:
        runs, run = self._runs(), self.scene.run
        shown = self.window(len(runs), height - _HEADER_ROWS, runs.index(run) if run else None)
        visible, folder = runs[shown.start : shown.stop], shared_folder(each.name for each in runs)
        self._widths = self._fitted(
            visible, max(map(len, map(self.scene.brief_name, runs)), default=0) - len(folder), width
        )
        beyond = len(self._columns) - self._skipped - len(self._widths)
        more = f"  ◂ {self._skipped} more" * bool(self._skipped) + f"  {beyond:,} more columns ▸" * bool(
            beyond
        )
        self.heading = [(self.TITLE, ""), (f" in {folder}" * bool(folder) + more, "muted")]
        header = [[self._title(column, line) for column in self._widths] for line in range(_HEADER_ROWS)]
        rows = [self._row(each, folder) for each in visible]
        rows = [
            styled(fit(row, width), "chosen") if each is run else row
            for each, row in zip(visible, rows, strict=True)
        ]
        return header + with_scrollbar(rows, width, shown, len(runs))

    def clicked(self, x: int, y: int, twice: bool) -> None:
        if y >= _HEADER_ROWS:
            for run in self._runs()[self.top + y - _HEADER_ROWS :][:1]:
                self.scene.select(run)
                if twice:
                    self.enter()
            return
        for column in [column for column, width in self._widths.items() for _ in range(width + _GAP)][x:][:1]:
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
        columns = self._columns
        self._sort_by(columns[(columns.index(self._sorted_by) + by) % len(columns)].name)

    @key("s", "Sort by a column, by its name")
    def ask_for_column(self) -> None:
        self.view.prompt = Prompt("sort by", self._sort_by, choices=[each.name for each in self._columns])

    @key("r", "Reverse the order")
    def reverse(self) -> None:
        self.view.reverse = not self.view.reverse
        self.move(-FAR)

    @key("p", "Pin a metric as a column, or unpin it")
    def ask_for_metric(self) -> None:
        keys = {metric.label: key for run in self.scene.runs for key, metric in metrics(run).items()}
        if keys:
            self.view.prompt = Prompt(
                "pin", lambda name: toggle_in(self.view.pinned, keys[name]), choices=[*keys]
            )

    def _sort_by(self, name: str) -> None:
        """The cursor goes to the top, so that the winner is selected."""
        self.view.sort, self.view.reverse = name, False
        self.move(-FAR)

    @property
    def _columns(self) -> list[Column]:
        return columns_of(self.scene.runs, tuple(self.view.pinned))

    @property
    def _sorted_by(self) -> Column:
        return next((column for column in self._columns if column.name == self.view.sort), NAME)

    def _runs(self) -> list[Run]:
        return ordered(self._sorted_by, self.scene.runs, self.view.reverse)

    def _fitted(self, runs: Sequence[Run], longest_name: int, width: int) -> dict[Column, int]:
        """Whole columns only, scrolled sideways as far as it takes to show the sorted one."""
        others = self._columns[1:]
        here = others.index(self._sorted_by) if self._sorted_by in others else 0
        for self._skipped in range(min(self._skipped, here), here + 1):  # noqa: B020
            widths = {NAME: min(max(longest_name, 3), width * 3 // 10)}
            for column in others[self._skipped :]:
                needed = min(max(map(len, [*column.title, *map(column.text, runs)])), _WIDEST)
                if sum(widths.values()) + needed + _GAP * (len(widths) + 1) >= width:
                    break
                widths[column] = needed
            if self._sorted_by in widths:
                break
        return widths

    def _title(self, column: Column, line: int) -> Span:
        is_sorted = column is self._sorted_by
        arrow = "▾" if self.view.reverse != column.highest_first else "▴"
        opening = (arrow if is_sorted and line else "").rjust(_GAP)
        return opening + cell(
            column.title[line], self._widths[column]
        ), "accent bold" if is_sorted else "muted"

    def _row(self, run: Run, folder: str) -> Line:
        line: Line = [("▌", self.scene.colour(run)) if run.id in self.view.compared else (" ", "")]
        for column, width in self._widths.items():
            text = self.scene.brief_name(run).removeprefix(folder) if column is NAME else column.text(run)
            line.append((f" {cell(text, width)} ", self._style_of(run, column, text)))
        return line

    def _style_of(self, run: Run, column: Column, text: str) -> str:
        if column is STATE:
            return STATUS[run.status][1]
        if run.partial or text in (ABSENT, "NaN"):
            return "muted"
        is_winner = column.has_winner and text == column.text(ordered(column, self.scene.runs)[0])
        return "good bold" if is_winner else ""
