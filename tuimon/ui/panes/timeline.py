"""What happened to the selected run, oldest first. Choosing an event moves the cursor to it."""

from __future__ import annotations

import textwrap
import time

from tuimon.core import wording
from tuimon.core.model import Event
from tuimon.ui.chart.scale import local_time
from tuimon.ui.glyphs import EVENTS, TROUBLES
from tuimon.ui.keys import key
from tuimon.ui.lists import ListPane, stepped, with_scrollbar
from tuimon.ui.pane import notice
from tuimon.ui.text import Line, clean, fit, styled

_DETAIL_ROWS = 3


class Timeline(ListPane):
    TITLE = "Timeline"
    PLACE = "below"
    NEEDS = (0, 16)
    HAS_CHARTS = True

    def hints(self) -> str:
        enter = "enter log" if self.view.event else "" if self.is_full else "enter full"
        return f"j/k event, {enter}, . finding, " + "f full, tab pane" * (not self.is_full)

    def draw(self, width: int, height: int) -> list[Line]:
        events, here = self.scene.events, self._here()
        self.heading = [(self.TITLE, ""), (f" {len(events):,}", "muted")]
        if not events:
            return notice("Nothing has happened yet.", width, height)
        has_room = self.is_full and height > 2 * _DETAIL_ROWS
        details = self._details(events[here], width) if has_room and here is not None else []
        shown = self.window(len(events), height - len(details), len(events) - 1 if here is None else here)
        steps = max(len(_step(events[number])) for number in shown)
        clock = "" if width < 60 else "%H:%M" if width < 100 else "%b %d %H:%M:%S"
        clock *= any(events[number].time is not None for number in shown)
        kinds = max(len(events[number].kind) for number in shown)
        lines = [_row(events[number], clock, steps, kinds) for number in shown]
        if here is not None:
            lines[here - shown.start] = styled(fit(lines[here - shown.start], width), self.chosen())
        lines = with_scrollbar(lines, width, shown, len(events))
        return lines + [[]] * (height - len(lines) - len(details)) + details

    def clicked(self, x: int, y: int, twice: bool) -> None:
        for event in self.scene.events[self.top + y :][:1]:
            self.scene.point_at(event)
            if twice:
                self.enter()

    def enter(self) -> None:
        here = self._here()
        if here is not None:
            self.scene.point_at(self.scene.events[here])
        self.view.open("timeline" if here is None else "log")

    def move(self, rows: int) -> None:
        if events := self.scene.events:
            here = self._here()
            start = len(events) - (rows > 0) if here is None else here
            self.scene.point_at(events[stepped(start, rows, len(events))])

    @key(".", "Next finding: a spike, a stall, an error", 1, scope="charts")
    @key(",", "Previous finding", -1, scope="charts")
    def next_finding(self, direction: int) -> None:
        events, here = self.scene.events, self._here()
        if here is None:
            here = -1 if direction > 0 else 0
        elif self.view.event is None and direction < 0:
            here += 1
        around = (events[(here + direction * n) % len(events)] for n in range(1, len(events) + 1))
        if found := next((event for event in around if event.kind in TROUBLES), None):
            self.scene.point_at(found)
        else:
            self.say("Nothing has gone wrong in this run.")

    def _here(self) -> int | None:
        """The chosen event, whose text and count may have changed since; else the last before the cursor."""
        chosen, cursor, ruler = self.view.event, self.view.cursor, self.scene.ruler
        events = enumerate(self.scene.events)
        if chosen:
            same = [
                n
                for n, each in events
                if (each.kind, each.step, each.line) == (chosen.kind, chosen.step, chosen.line)
            ]
            return next((n for n in same if self.scene.events[n] == chosen), same[0] if same else None)
        if cursor is None or ruler is None:
            return None
        step = ruler.step_of(cursor) + 1e-6
        return max((n for n, each in events if each.step is not None and each.step <= step), default=None)

    def _details(self, event: Event, width: int) -> list[Line]:
        where = f" ({event.source}, line {event.line:,})" if event.source and event.line else ""
        rows = textwrap.wrap(clean(event.text[:2000] + where), max(width - 2, 8), max_lines=_DETAIL_ROWS)
        return [
            [("─" * width, "faint")],
            *([(f" {row}", "")] for row in (rows + [""] * _DETAIL_ROWS)[:_DETAIL_ROWS]),
        ]


def _step(event: Event) -> str:
    return "" if event.step is None else wording.count(event.step)


def _row(event: Event, clock: str, steps: int, kinds: int) -> Line:
    glyph, style = EVENTS[event.kind]
    when = time.strftime(clock, local_time(event.time or 0))
    when = when if event.time is not None else " " * len(when)
    return [
        (f" {when} " if clock else "", "muted"),
        (f" {_step(event):>{steps}} ", "muted"),
        (f"{glyph} {event.kind:<{kinds}} ", style),
        (f"×{event.count:,} " if event.count > 1 else "", "bold"),
        (event.text.removeprefix(f"{event.kind} "), "" if event.kind in TROUBLES else "muted"),
    ]
