"""The other metrics as small charts. Full screen, it is the grid of all of them."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass

from tuimon.core.analysis.metrics import Metric, held_out
from tuimon.ui.card import VALUE, card, name_of, one_line
from tuimon.ui.keys import key
from tuimon.ui.lists import FilteredPane, stepped, with_scrollbar
from tuimon.ui.pane import notice
from tuimon.ui.text import Line, fuzzy, styled
from tuimon.ui.view import toggle_in

_PREFIX = re.compile(r"[^/.]+[/.]")
_ROLE_ORDER = {"lr": 0, "throughput": 1}
# A pane this low holds one-line cards.
_LOW = 3


@dataclass(frozen=True)
class Shelf:
    """A row of cards, in a group that has a heading above its first row."""

    group: str
    is_first: bool
    metrics: list[Metric]


class Metrics(FilteredPane):
    TITLE = "Metrics"
    PLACE = "main"
    NEEDS = (0, 20)
    HAS_CHARTS = True
    REST = 0.55
    _columns = 1
    _shelf_height = 1
    _name_width = 0

    def is_wanted(self) -> bool:
        """It holds its place for a run that is about to be read, so that the layout does not jump twice."""
        return bool(self._others()) or (self.scene.is_unread and self.display)

    def rows_wanted(self, width: int) -> int | None:
        if self.screen.has_class("roomy"):
            return None
        return 1 + (min(len(self._others()), _LOW) or min(len(self.lines), _LOW))

    def hints(self) -> str:
        more = "/ filter, s smooth, y log" if self.is_full else "m all, tab pane"
        return f"h/j/k/l metric, enter open, p pin, {more}"

    def draw(self, width: int, height: int) -> list[Line]:
        groups = self._groups()
        total = sum(map(len, groups.values()))
        self.entitle(self.TITLE, f"{total:,}")
        if not total:
            words = "No metric matches." if self.pattern else "No metrics."
            return notice("Reading…" if self.scene.is_unread else words, width, height)
        is_low = height <= _LOW
        has_headings = self.is_full and len(groups) > 1 and not is_low
        if is_low:
            names = [name_of(self.scene, metric) for listed in groups.values() for metric in listed]
            self._name_width = min(max(map(len, names)), 24)
            self._columns = min(max(width // (self._name_width + VALUE + 7), 1), math.ceil(total / height))
        else:
            self._columns = max(width // (38 if self.is_full else 26), 1)
            if (rows := math.ceil(total / self._columns)) <= max(height // 5, 1):
                # Rows of equal length, rather than a last card on its own.
                self._columns = math.ceil(total / rows)
        shelves = self._shelves()
        fitting = min(max(height // ((5 if height < 30 else 8) + has_headings), 1), len(shelves))
        self._shelf_height = 1 if is_low else height // fitting
        row, _ = self._place(shelves)
        shown = self.window(len(shelves), height // self._shelf_height, row)
        lines = [line for n in shown for line in self._shelf(shelves[n], width - 1, has_headings)]
        return with_scrollbar(lines, width, shown, len(shelves))

    def clicked(self, x: int, y: int, twice: bool) -> None:
        for shelf in self._shelves()[self.top + y // self._shelf_height :][:1]:
            for metric in shelf.metrics[x * self._columns // self.size.width :][:1]:
                self.scene.show(metric.key)
                if twice:
                    self.enter()

    def enter(self) -> None:
        self.view.open("metrics" if self._place(self._shelves())[0] is None else "chart")

    def move(self, rows: int) -> None:
        shelves = self._shelves()
        row, column = self._place(shelves)
        target = rows + (-1 if row is None else row)
        if target < 0 and not self.is_full:
            self.view.metric = ""
        elif shelves:
            metrics = shelves[stepped(target, 0, len(shelves))].metrics
            self.scene.show(metrics[min(column, len(metrics) - 1)].key)

    @key("h left", "Previous card", -1)
    @key("l right", "Next card", 1)
    def sideways(self, by: int) -> None:
        if listed := [metric for shelf in self._shelves() for metric in shelf.metrics]:
            here = listed.index(self.scene.metric) if self.scene.metric in listed else -1
            self.scene.show(listed[stepped(here, by, len(listed))].key)

    @key("m", "The grid of all metrics", scope="app")
    def open_grid(self) -> None:
        self.view.toggle("metrics")

    @key("p", "Pin the metric, in the grid and the table", scope="charts")
    def pin(self) -> None:
        if self.scene.metric:
            toggle_in(self.view.pinned, self.scene.metric.key)

    def filter_by(self, pattern: str) -> None:
        super().filter_by(pattern)
        shelves = self._shelves()
        if shelves and self._place(shelves)[0] is None:
            self.scene.show(shelves[0].metrics[0].key)

    def _others(self) -> list[Metric]:
        """Those that the main chart does not show by default."""
        scene, listed = self.scene, list(self.scene.metrics.values())
        on_chart = listed[:1] + (
            held_out(scene.drawn[0], listed[0]) if listed and not scene.is_comparing else []
        )
        others = [metric for metric in listed if metric not in on_chart]
        return sorted(others, key=lambda metric: _ROLE_ORDER.get(metric.series.role, len(_ROLE_ORDER)))

    def _groups(self) -> dict[str, list[Metric]]:
        listed = list(self.scene.metrics.values()) if self.is_full else self._others()
        pinned = [metric for metric in listed if metric.key in self.view.pinned]
        if not self.is_full:
            return {"": pinned + [metric for metric in listed if metric not in pinned]}
        matching = set(fuzzy(self.pattern, (metric.label for metric in listed)))
        prefixes = {m: found[0] if (found := _PREFIX.match(m.series.name)) else "" for m in listed}
        sizes = Counter(prefixes.values())
        groups: dict[str, list[Metric]] = {"pinned": []}
        for metric, prefix in prefixes.items():
            if metric.label in matching:
                name = "pinned" if metric in pinned else prefix if prefix and sizes[prefix] > 1 else "general"
                groups.setdefault(name, []).append(metric)
        return {name: metrics for name, metrics in groups.items() if metrics}

    def _shelves(self) -> list[Shelf]:
        return [
            Shelf(name, start == 0, metrics[start : start + self._columns])
            for name, metrics in self._groups().items()
            for start in range(0, len(metrics), self._columns)
        ]

    def _place(self, shelves: list[Shelf]) -> tuple[int | None, int]:
        """The row and the column of the metric that is on the main chart."""
        for row, shelf in enumerate(shelves):
            if self.scene.metric in shelf.metrics:
                return row, shelf.metrics.index(self.scene.metric)
        return None, 0

    def _shelf(self, shelf: Shelf, width: int, has_heading: bool) -> list[Line]:
        each, height = width // self._columns, self._shelf_height - has_heading
        prefix = shelf.group if has_heading and _PREFIX.fullmatch(shelf.group) else ""
        cards = [
            card(self.scene, metric, each - 1, height, prefix)
            if height > 1
            else [one_line(self.scene, metric, each - 1, self._name_width)]
            for metric in shelf.metrics
        ]
        for metric, lines in zip(shelf.metrics, cards, strict=True):
            if metric is self.scene.metric:
                lines[0] = styled(lines[0], self.chosen())
        heading: Line = [(f" {shelf.group} ", "accent"), ("─" * (width - len(shelf.group) - 2), "faint")]
        body = [[span for lines in cards for span in [(" ", ""), *lines[y]]] for y in range(height)]
        return [heading if shelf.is_first else []] * has_heading + body
