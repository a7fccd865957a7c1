"""Every key, by the pane that it belongs to, and what the symbols mean."""

from __future__ import annotations

import math

from tuimon.ui.glyphs import EVENTS, STATUS
from tuimon.ui.keys import key, keys_of
from tuimon.ui.lists import ListPane, with_scrollbar
from tuimon.ui.pane import Pane
from tuimon.ui.text import Line, fit, flow

_COLUMN = 66
_KEYS = 15


class Help(ListPane):
    TITLE = "Keys"

    def hints(self) -> str:
        return "j/k scroll, : commands"

    def draw(self, width: int, height: int) -> list[Line]:
        columns = max(width // _COLUMN, 1)
        each = (width - 1) // columns
        sections = self._sections(each)
        share = math.ceil(sum(map(len, sections)) / columns)
        stacks: list[list[Line]] = [[]]
        for section in sections:
            if len(stacks[-1]) + len(section) // 2 > share and len(stacks) < columns:
                stacks.append([])
            stacks[-1] += section
        tallest = max(map(len, stacks))
        shown = self.window(tallest, height)
        lines = [
            [span for stack in stacks for span in fit(stack[y] if y < len(stack) else [], each)]
            for y in shown
        ]
        return with_scrollbar(lines, width, shown, tallest)

    @key("?", "This list", scope="app")
    def open_help(self) -> None:
        self.view.toggle("help")

    def _sections(self, width: int) -> list[list[Line]]:
        keys = {"Screens": [], "Runs": [], "Charts": [], "Everywhere": keys_of(self.screen), "Lists": []}
        for pane in self.screen.query(Pane):
            own = [each.help for each in keys_of(pane, type(pane))]
            for each in keys_of(pane):
                home = pane.TITLE if each.help in own else "Lists"
                shared = "Runs" if pane.PLACE == "side" else "Screens"
                listed = keys.setdefault({"app": shared, "charts": "Charts", "pane": home}[each.scope], [])
                listed += [each] * all(each.help != other.help for other in listed)
        sections: dict[str, list[Line]] = {
            title: [[(f" {each.spelled:<{_KEYS}} ", "accent"), (each.help, "")] for each in listed]
            for title, listed in keys.items()
        }
        symbols = [
            [(f" {glyph} ", style), (name, "")] for name, (glyph, style) in (*STATUS.items(), *EVENTS.items())
        ]
        sections["Symbols"] = flow(symbols, width, len(symbols))
        return [[[(f" {title}", "bold")], *lines, []] for title, lines in sections.items()]
