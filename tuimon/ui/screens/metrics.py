"""The other metrics as small charts, called cards. Full screen, it is the grid of all metrics."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import ClassVar

import numpy as np
from textual.binding import Binding, BindingType
from textual.geometry import Size

from tuimon.core import wording
from tuimon.core.analysis.curve import extreme
from tuimon.core.analysis.metrics import Metric, held_out, is_duration
from tuimon.core.frozen import frozen
from tuimon.core.vocabulary import names
from tuimon.ui.card import VALUE_WIDTH, card, name_of, one_line
from tuimon.ui.screens.chart_keys import ChartKeysScreen
from tuimon.ui.screens.page import PageScreen
from tuimon.ui.selection import clamped
from tuimon.ui.text import Line, fuzzy, styled
from tuimon.ui.widgets.lists import FilteredPane
from tuimon.ui.widgets.pane import notice

_PREFIX = re.compile(r"[^/.]+[/.]")
_ROLE_ORDER = {"lr": 0, "throughput": 1}
# The figures that show first when a training goes wrong. Their cards come before the others.
_VITAL_WORDS = frozenset({"kl", "entropy"})
# A pane of at most this height holds one-line cards.
_ONE_LINE_HEIGHT = 3
_MAX_NAME_WIDTH = 24
_CARD_WIDTH, _FULL_SCREEN_CARD_WIDTH = 26, 38
_CARD_HEIGHT, _TALL_CARD_HEIGHT = 5, 8
# From this height of the pane on, cards are tall.
_TALL_PANE = 30


@frozen
class CardRow:
    """One row of the grid. A group has a heading above its first row."""

    group: str
    is_first: bool
    metrics: list[Metric]


class MetricsPane(FilteredPane):
    """Its cursor is the metric on the main chart."""

    TITLE = "Metrics"
    PAGE = "metrics"
    REDRAW_INTERVAL = 0.9
    COMPONENT_CLASSES: ClassVar[set[str]] = {"metrics--group"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("h,left", "next_card(-1)", "metric", key_display="h/j/k/l", tooltip="Previous card"),
        Binding("l,right", "next_card(1)", tooltip="Next card"),
    ]

    # The shape of the grid as it was last drawn.
    _columns = 1
    _row_height = 1
    _name_width = 0
    # The overview's cards, and what they were chosen from.
    _cards: tuple[object, list[Metric]] = (None, [])

    def release(self) -> None:
        super().release()
        self._cards = (None, [])

    def has_content(self) -> bool:
        # It keeps its place for a run that is about to be read, so that the layout does not jump twice.
        return bool(self._other_metrics()) or (self.model.is_unread and self.display)

    def measure(self) -> Size:
        if self.is_full_screen or self.screen.has_class("-roomy"):
            return Size()
        return Size(0, min(len(self._other_metrics()) or len(self.lines), _ONE_LINE_HEIGHT))

    def footer_keys(self) -> list[str]:
        return ["h", "enter", "p", *(["slash", "s", "y"] if self.is_full_screen else ["m", "tab"])]

    def enter_target(self) -> str:
        listed = self._groups().values()
        return "chart" if any(self.model.metric in metrics for metrics in listed) else self.PAGE

    def draw(self, width: int, height: int) -> list[Line]:
        groups = self._groups()
        metrics = [metric for listed in groups.values() for metric in listed]
        remark = "" if self.is_full_screen else self._remark_on_others(metrics)
        self.set_heading(self.TITLE, f"{len(metrics):,}{remark}")
        if not metrics:
            self.visible_items(0, height)
            return notice(self._why_empty(), width, height)
        has_headings = self.is_full_screen and len(groups) > 1 and height > _ONE_LINE_HEIGHT
        self._choose_columns(metrics, width, height)
        rows = self._rows()
        self._row_height = _row_height(len(rows), height, has_headings)
        cursor_row, _ = self._cursor_in(rows)
        shown = self.visible_items(len(rows), height // self._row_height, cursor_row)
        return [line for number in shown for line in self._draw_row(rows[number], width - 1, has_headings)]

    async def clicked(self, x: int, y: int, is_double: bool) -> None:
        rows = self._rows()
        row, column = self.first_visible + y // self._row_height, x * self._columns // self.size.width
        if row < len(rows) and column < len(rows[row].metrics):
            self.model.show_metric(rows[row].metrics[column].key)
            if is_double:
                await self.run_action("app.open_page('chart')")

    def action_move(self, rows: int) -> None:
        grid = self._rows()
        row, column = self._cursor_in(grid)
        target = rows + (-1 if row is None else row)
        if target < 0 and not self.is_full_screen:
            # Above the first row stands the main chart, with its own metric.
            self.view.metric = ""
        elif grid:
            metrics = grid[clamped(target, len(grid))].metrics
            self.model.show_metric(metrics[clamped(column, len(metrics))].key)

    def action_next_card(self, by: int) -> None:
        if listed := [metric for row in self._rows() for metric in row.metrics]:
            here = listed.index(self.model.metric) if self.model.metric in listed else -1
            self.model.show_metric(listed[clamped(here + by, len(listed))].key)

    def filter_by(self, pattern: str) -> None:
        super().filter_by(pattern)
        rows = self._rows()
        if rows and self._cursor_in(rows)[0] is None:
            self.model.show_metric(rows[0].metrics[0].key)

    def _why_empty(self) -> str:
        if self.model.is_unread:
            return "Reading…"
        return "No metric matches." if self.pattern else "No metrics."

    def _other_metrics(self) -> list[Metric]:
        """The overview's cards. A single point or a constant learning rate gets none, unless it is pinned."""
        pinned = self.view.pinned
        # Each frame asks several times, and a run may have thousands of metrics.
        inputs = (self.model.drawn, self.model.is_comparing, tuple(pinned))
        if inputs != self._cards[0]:
            curves = [each for each in self._off_the_chart() if each.key in pinned or self._has_shape(each)]
            self._cards = inputs, sorted(curves, key=_card_order)
        return self._cards[1]

    def _has_shape(self, metric: Metric) -> bool:
        if len(metric.series) == 1:
            return False
        # Compared runs may each have a constant rate of their own.
        return metric.series.role != "lr" or self.model.is_comparing or not _is_constant(metric)

    def _remark_on_others(self, cards: list[Metric]) -> str:
        """For the heading: what has no card."""
        with_card = set(cards)
        others = [each for each in self._off_the_chart() if each not in with_card]
        constant = [each for each in others if len(each.series) > 1]
        remarks = [f"{each.label} stays at {wording.number(each.last)}" for each in constant]
        if single := len(others) - len(constant):
            remarks.insert(0, f"{single:,} more with one point (m)")
        return "".join(f" · {remark}" for remark in remarks)

    def _off_the_chart(self) -> list[Metric]:
        """The metrics that the main chart does not show by default."""
        listed = list(self.model.metrics.values())
        on_chart = listed[:1]
        if listed and not self.model.is_comparing:
            on_chart += held_out(self.model.drawn[0], listed[0])
        return [metric for metric in listed if metric not in on_chart]

    def _groups(self) -> dict[str, list[Metric]]:
        """The listed metrics by heading: the pinned ones, then by the prefix that several names share."""
        if not self.is_full_screen:
            return {"": sorted(self._other_metrics(), key=lambda metric: metric.key not in self.view.pinned)}
        listed = list(self.model.metrics.values())
        matching = set(fuzzy(self.pattern, (metric.label for metric in listed)))
        sizes = Counter(map(_prefix, listed))
        groups: dict[str, list[Metric]] = {"pinned": []}
        for metric in listed:
            if metric.label in matching:
                groups.setdefault(self._group_name(metric, sizes), []).append(metric)
        return {name: metrics for name, metrics in groups.items() if metrics}

    def _group_name(self, metric: Metric, prefix_counts: Counter[str]) -> str:
        if metric.key in self.view.pinned:
            return "pinned"
        prefix = _prefix(metric)
        return prefix if prefix and prefix_counts[prefix] > 1 else "general"

    def _choose_columns(self, metrics: list[Metric], width: int, height: int) -> None:
        if height <= _ONE_LINE_HEIGHT:
            self._name_width = min(max(len(name_of(self.model, each)) for each in metrics), _MAX_NAME_WIDTH)
            fitting = max(width // (self._name_width + VALUE_WIDTH + 7), 1)
            self._columns = min(fitting, math.ceil(len(metrics) / height))
            return
        self._columns = max(width // (_FULL_SCREEN_CARD_WIDTH if self.is_full_screen else _CARD_WIDTH), 1)
        rows = math.ceil(len(metrics) / self._columns)
        if rows <= max(height // _CARD_HEIGHT, 1):
            # Rows of equal length, rather than a last card on its own.
            self._columns = math.ceil(len(metrics) / rows)

    def _rows(self) -> list[CardRow]:
        return [
            CardRow(name, start == 0, metrics[start : start + self._columns])
            for name, metrics in self._groups().items()
            for start in range(0, len(metrics), self._columns)
        ]

    def _cursor_in(self, rows: list[CardRow]) -> tuple[int | None, int]:
        """The row and the column of the metric that is on the main chart. The row is None if it has none."""
        for number, row in enumerate(rows):
            if self.model.metric in row.metrics:
                return number, row.metrics.index(self.model.metric)
        return None, 0

    def _draw_row(self, row: CardRow, width: int, has_heading: bool) -> list[Line]:
        height = self._row_height - 1 if has_heading else self._row_height
        prefix = row.group if has_heading and _PREFIX.fullmatch(row.group) else ""
        cards = [self._draw_card(each, width // self._columns - 1, height, prefix) for each in row.metrics]
        body = [[span for lines in cards for span in [(" ", ""), *lines[y]]] for y in range(height)]
        if not has_heading:
            return body
        heading: Line = [(f" {row.group} ", "metrics--group"), ("─" * (width - len(row.group) - 2), "faint")]
        return [heading if row.is_first else [], *body]

    def _draw_card(self, metric: Metric, width: int, height: int, prefix: str) -> list[Line]:
        if height > 1:
            lines = card(self.model, metric, width, height, prefix)
        else:
            lines = [one_line(self.model, metric, width, self._name_width)]
        if metric is self.model.metric:
            lines[0] = styled(lines[0], self.cursor_style)
        return lines


class MetricsScreen(PageScreen, ChartKeysScreen):
    PANE = MetricsPane


def _card_order(metric: Metric) -> tuple[bool, bool, int]:
    series = metric.series
    is_vital = series.role == "metric" and not _VITAL_WORDS.isdisjoint(names.words(series.name)[-1:])
    return not is_vital, is_duration(series), _ROLE_ORDER.get(series.role, len(_ROLE_ORDER))


def _is_constant(metric: Metric) -> bool:
    return all(extreme(each, np.fmin) == extreme(each, np.fmax) == each.value[-1] for each in metric.devices)


def _prefix(metric: Metric) -> str:
    found = _PREFIX.match(metric.series.name)
    return found[0] if found else ""


def _row_height(rows: int, height: int, has_headings: bool) -> int:
    """As many whole rows as fit share the pane's height."""
    if height <= _ONE_LINE_HEIGHT:
        return 1
    least = _CARD_HEIGHT if height < _TALL_PANE else _TALL_CARD_HEIGHT
    if has_headings:
        least += 1
    return height // min(max(height // least, 1), rows)
