"""Panes that are moved through, and the keys that they share."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.ui.keys import key
from tuimon.ui.pane import Pane
from tuimon.ui.prompt import Prompt
from tuimon.ui.text import Line, fit

FAR = 10**9


class ListPane(Pane):
    """A pane that is moved through. Unless `move` is replaced, moving scrolls."""

    top = 0

    @key("j down", "Move down", 1)
    @key("k up", "Move up", -1)
    @key("g home", "Go to the top", -FAR)
    @key("G end", "Go to the bottom", FAR)
    def move(self, rows: int) -> None:
        self.top = max(self.top + rows, 0)

    @key("pagedown ctrl+d", "Move a page down", 1)
    @key("pageup ctrl+u", "Move a page up", -1)
    def turn(self, pages: int) -> None:
        self.move(pages * max(self.size.height - 2, 1))

    def wheeled(self, notches: int, x: int) -> None:
        self.move(notches)

    def window(self, count: int, room: int, reveal: int | None = None) -> range:
        """The rows to show, scrolled no more than it takes to reveal one and its neighbours."""
        if reveal is not None:
            margin = 1 if room > 2 else 0
            self.top = min(max(self.top, reveal + margin - room + 1), reveal - margin)
        self.top = max(min(self.top, count - room), 0)
        return range(self.top, min(self.top + room, count))

    def chosen(self) -> str:
        """The style of the row under the cursor."""
        return "chosen" if self.is_active else "panel"


class FilteredPane(ListPane):
    """A list of names that can be narrowed."""

    pattern = ""

    @key("/", "Filter the metrics or settings, fuzzily")
    def ask_for_pattern(self) -> None:
        self.view.open(self.name_in_view)
        self.view.prompt = Prompt(f"filter {self.TITLE.lower()}", self.filter_by, self.pattern, live=True)

    def filter_by(self, pattern: str) -> None:
        self.pattern = pattern.strip()

    def back(self) -> bool:
        was_filtered, self.pattern = bool(self.pattern), ""
        return was_filtered

    def entitle(self, title: str, remark: str) -> None:
        self.heading = [
            (title, ""),
            (f" {remark}", "muted"),
            (f"  /{self.pattern}" * bool(self.pattern), "accent"),
        ]


def with_scrollbar(lines: Sequence[Line], width: int, shown: range, count: int) -> list[Line]:
    """Lines of `width` - 1 cells, and in the last cell where they stand in the whole."""
    if len(shown) >= count:
        return list(lines)
    size = max(len(lines) * len(shown) // count, 1)
    start = round((len(lines) - size) * shown.start / (count - len(shown)))
    thumb = range(start, start + size)
    return [[*fit(line, width - 1), ("┃" if y in thumb else " ", "faint")] for y, line in enumerate(lines)]


def stepped(index: int, by: int, count: int) -> int:
    return min(max(index + by, 0), count - 1)
