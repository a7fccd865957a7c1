"""All runs in a sortable table: status, progress, the last and best of some metrics, and what varies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from tuimon.core.analysis.compare import ABSENT
from tuimon.core.analysis.health import breakdown
from tuimon.core.analysis.metrics import metrics
from tuimon.core.model import Run
from tuimon.ui.columns import (
    NAME,
    STANDING,
    STATE,
    TableColumn,
    columns_of,
    grouped_rows,
    ordered,
    status_style,
    winning_text,
)
from tuimon.ui.dialogs.prompt import PromptScreen
from tuimon.ui.listing import RunSection
from tuimon.ui.outlook import advice_lines
from tuimon.ui.run_row import marked_name, name_marks
from tuimon.ui.screens.page import PageScreen
from tuimon.ui.selection import clamped
from tuimon.ui.session import Session
from tuimon.ui.text import Line, Span, cell, fit, length, shared_folder, styled
from tuimon.ui.view import toggle_in
from tuimon.ui.widgets.lists import ListPane

_MAX_COLUMN_WIDTH = 24
_GAP = 2
_HEADER_ROWS = 2
# In a lower pane, the advice would leave the runs no room.
_MIN_HEIGHT_FOR_ADVICE = 12
_ADVICE_ROWS = 4


class TablePane(ListPane):
    """Only the cells in view are computed, since a sweep can have a thousand runs and as many settings."""

    TITLE = "All runs"
    PAGE = "table"
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--title", "table--sorted-title", "table--winner"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "h,left", "sort_by_next(-1)", "sort", key_display="h/l/s", tooltip="Sort by the column before"
        ),
        Binding("l,right", "sort_by_next(1)", tooltip="Sort by the next column"),
        Binding("s", "sort_by_name", tooltip="Sort by a column, by its name"),
        Binding("r", "reverse", "reverse", tooltip="Reverse the order"),
        Binding("p", "pin_metric", "metric", tooltip="Pin a metric as a column, or unpin it"),
        Binding("enter", "app.close_pages", "show", tooltip="Show the run in the overview"),
    ]

    def __init__(self, session: Session, *, is_full_screen: bool = True) -> None:
        super().__init__(session, is_full_screen=is_full_screen)
        # How many columns are scrolled out on the left, and the width of each that is shown.
        self._skipped = 0
        self._widths: dict[TableColumn, int] = {}

    def data_key(self) -> object:
        return self.model.snapshot

    def release(self) -> None:
        super().release()
        self._widths = {}

    def footer_keys(self) -> list[str]:
        return [
            "h",
            "greater_than_sign",
            "r",
            "enter",
            *(["W"] if self.model.is_sweep else []),
            "space",
            "slash",
            "p",
            "c",
        ]

    def draw(self, width: int, height: int) -> list[Line]:
        runs, rows, selected = self.model.runs, self._rows(), self.model.run
        advice = advice_lines(selected, width - 1, _ADVICE_ROWS) if height >= _MIN_HEIGHT_FOR_ADVICE else []
        room = height - _HEADER_ROWS - len(advice)
        shown = self.visible_items(len(rows), room, rows.index(selected) if selected else None)
        visible = rows[shown.start : shown.stop]
        folder = shared_folder(run.name for run in runs)
        longest_name = max(map(self._name_length, runs), default=0) - len(folder)
        longest_name = max(
            [longest_name, *(len(_group_name(row)) for row in rows if isinstance(row, RunSection))]
        )
        self._scroll_to_sorted_column(visible, min(max(longest_name, 3), width * 3 // 10), width)
        self._update_heading(folder)
        lines = [[self._title(column, row) for column in self._widths] for row in range(_HEADER_ROWS)]
        for each in visible:
            line = self._row(each, folder) if isinstance(each, Run) else self._group_row(each)
            lines.append(styled(fit(line, width), "chosen") if each is selected else line)
        return lines + [[] for _ in range(room - len(visible))] + advice

    async def clicked(self, x: int, y: int, is_double: bool) -> None:
        if y < _HEADER_ROWS:
            if column := self._column_at(x):
                self.view.reverse = column is self._sorted_by and not self.view.reverse
                self.view.sort = column.name
            return
        rows, number = self._rows(), self.first_visible + y - _HEADER_ROWS
        if number < len(rows):
            row = rows[number]
            self.model.select(row if isinstance(row, Run) else row.runs[0])
            if is_double:
                await self.run_action("app.close_pages")

    def action_move(self, rows: int) -> None:
        if self.model.run:
            runs = self._sorted_runs()
            self.model.select(runs[clamped(runs.index(self.model.run) + rows, len(runs))])

    def action_sort_by_next(self, by: int) -> None:
        columns = self._columns
        self._sort_by(columns[(columns.index(self._sorted_by) + by) % len(columns)].name)

    def action_sort_by_name(self) -> None:
        names = [column.name for column in self._all_columns]
        self.app.push_screen(PromptScreen("sort by", self._sort_by, choices=names))

    def action_reverse(self) -> None:
        self.view.reverse = not self.view.reverse
        self._select_top_run()

    def action_pin_metric(self) -> None:
        keys = {metric.label: key for run in self.model.runs for key, metric in metrics(run).items()}

        def accept(label: str) -> None:
            toggle_in(self.view.pinned, keys[label])

        if keys:
            self.app.push_screen(PromptScreen("pin", accept, choices=list(keys)))

    @property
    def _all_columns(self) -> list[TableColumn]:
        return columns_of(self.model.runs, tuple(self.view.pinned), self.model.baseline)

    @property
    def _columns(self) -> list[TableColumn]:
        return [each for each in self._all_columns if not each.is_sparse or each.name == self.view.sort]

    @property
    def _sorted_by(self) -> TableColumn:
        return next((column for column in self._columns if column.name == self.view.sort), NAME)

    def _rows(self) -> Sequence[RunSection | Run]:
        if self.view.group_by:
            return grouped_rows(self._sorted_by, self.model.sections, self.model.runs, self.view.reverse)
        return ordered(self._sorted_by, self.model.runs, self.view.reverse)

    def _sorted_runs(self) -> list[Run]:
        return [row for row in self._rows() if isinstance(row, Run)]

    def _sort_by(self, name: str) -> None:
        self.view.sort, self.view.reverse = name, False
        self._select_top_run()

    def _select_top_run(self) -> None:
        if runs := self._sorted_runs():
            self.model.select(runs[0])

    def _column_at(self, x: int) -> TableColumn | None:
        for column, width in self._widths.items():
            x -= width + _GAP
            if x < 0:
                return column
        return None

    def _scroll_to_sorted_column(self, rows: Sequence[RunSection | Run], name_width: int, width: int) -> None:
        """Choose the columns beside the names, skipping as few as it takes to show the sorted one."""
        others, sorted_by = self._columns[1:], self._sorted_by
        target = others.index(sorted_by) if sorted_by in others else 0
        for skipped in range(min(self._skipped, target), target + 1):
            self._skipped = skipped
            self._widths = _fitting_widths(others[skipped:], rows, name_width, width)
            if sorted_by in self._widths:
                return

    def _update_heading(self, folder: str) -> None:
        self.heading = [(self.TITLE, "")]
        if folder:
            self.heading.append((f" in {folder}", "muted"))
        if self._skipped:
            self.heading.append((f"  ◂ {self._skipped} more", "muted"))
        if beyond := len(self._columns) - self._skipped - len(self._widths):
            self.heading.append((f"  {beyond:,} more columns ▸", "muted"))
        if sparse := len(self._all_columns) - len(self._columns):
            self.heading.append((f"  {sparse:,} mostly empty (s)", "muted"))

    def _name_length(self, run: Run) -> int:
        return len(self.model.brief_name(run)) + length(name_marks(self.model, run))

    def _title(self, column: TableColumn, row: int) -> Span:
        text = cell(column.title[row], self._widths[column])
        if column is not self._sorted_by:
            return " " * _GAP + text, "table--title"
        arrow = "▾" if self.view.reverse != column.highest_first else "▴"
        return (arrow if row == _HEADER_ROWS - 1 else "").rjust(_GAP) + text, "table--sorted-title"

    def _row(self, run: Run, folder: str) -> Line:
        line: Line = [("▌", self.model.colour(run)) if run.id in self.view.compared else (" ", "")]
        for column, width in self._widths.items():
            text = self.model.brief_name(run).removeprefix(folder) if column is NAME else column.text(run)
            marks = name_marks(self.model, run) if column is NAME else []
            line += [
                (" ", ""),
                *marked_name(text, self._cell_style(run, column, text), marks, width),
                (" ", ""),
            ]
        return line

    def _group_row(self, group: RunSection) -> Line:
        line: Line = [(" ", "")]
        for column, width in self._widths.items():
            style = f"{self.model.colour(group.runs[0])} bold" if column is NAME else "bold"
            line.append(
                (f" {cell(_group_name(group) if column is NAME else _text(column, group), width)} ", style)
            )
        return line

    def _cell_style(self, run: Run, column: TableColumn, text: str) -> str:
        if column is STATE:
            return status_style(run)
        if column is STANDING and run.advice:
            return "warn bold"
        if run.partial or text in (ABSENT, "NaN"):
            return "muted"
        if column.has_winner and breakdown(run):
            return "muted"
        is_winner = column.has_winner and text == winning_text(column, self.model.runs)
        return "table--winner" if is_winner else ""


class TableScreen(PageScreen):
    PANE = TablePane

    def runs_under_cursor(self) -> Sequence[Run]:
        """The table shows the runs of a folded section one by one."""
        return [self.model.run] if self.model.run else []


def _group_name(group: RunSection) -> str:
    return f"{group.heading} ×{len(group.runs)}"


def _text(column: TableColumn, row: RunSection | Run) -> str:
    return column.text(row) if isinstance(row, Run) else column.group_text(row.runs)


def _fitting_widths(
    columns: Sequence[TableColumn], rows: Sequence[RunSection | Run], name_width: int, width: int
) -> dict[TableColumn, int]:
    """The width of the name, and of as many of the columns as fit whole beside it."""
    widths = {NAME: name_width}
    for column in columns:
        needed = min(max(map(len, [*column.title, *(_text(column, row) for row in rows)])), _MAX_COLUMN_WIDTH)
        if sum(widths.values()) + needed + _GAP * (len(widths) + 1) >= width:
            break
        widths[column] = needed
    return widths
