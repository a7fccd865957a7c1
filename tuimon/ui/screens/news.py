"""One timeline of all runs, the newest first. Enter goes to the evidence."""

from __future__ import annotations

import time
from typing import ClassVar

from textual.binding import Binding, BindingType

from tuimon.core import wording
from tuimon.ui.chart.scale import local_time
from tuimon.ui.glyphs import EVENTS
from tuimon.ui.news import DatedEvent, News, Seen, news_line, seen_now, timeline_of
from tuimon.ui.screens.page import PageScreen
from tuimon.ui.text import Line, cell
from tuimon.ui.widgets.cursor_list import CursorListPane
from tuimon.ui.widgets.pane import notice

_KIND_WIDTH = 9


class NewsPane(CursorListPane):
    """Its cursor selects the run, so that the keys for marks apply to it."""

    TITLE = "What happened"
    PAGE = "news"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "enter", "evidence")]

    # As they were on opening, which counts as having seen them.
    _news = News({})
    _seen: Seen | None = None

    def data_key(self) -> object:
        return self.model.snapshot

    def item_keys(self) -> list[tuple[object, ...]]:
        return [(each.run.id, each.event.kind, each.event.step) for each in self._events]

    def footer_keys(self) -> list[str]:
        return ["j", "enter", "exclamation_mark", "M", "slash"]

    def enter_target(self) -> str:
        return "log"

    def prepare_to_open(self) -> None:
        self._news, self._seen = self.model.news, self.view.seen
        if self.model.snapshot:
            self.view.seen = seen_now(self.model.snapshot, self._seen, self.model.now)
        self.choose(0)

    def release(self) -> None:
        super().release()
        self._news = News({})

    def choose(self, index: int) -> None:
        super().choose(index)
        if (cursor := self.cursor) is not None:
            self.model.select(self._events[cursor].run)

    async def action_enter(self) -> None:
        if (cursor := self.cursor) is not None:
            chosen = self._events[cursor]
            self.model.select(chosen.run)
            self.session.rebuild()
            self.model.point_at(chosen.event)
            page = "timeline" if chosen.event.offset is None else "log"
            await self.run_action(f"app.open_page({page!r})")

    def draw(self, width: int, height: int) -> list[Line]:
        events = self._events
        self.heading = [(self.TITLE, ""), (f" {len(events):,}", "muted")]
        if not all(each.is_exact for each in events):
            self.heading.append((" · ≤ at or before the log's last write", "muted"))
        if not events:
            self.visible_items(0, height)
            return notice("No run has ended or had a finding.", width, height)
        name_width = min(max(len(self.model.brief_name(each.run)) for each in events), width // 4)
        above = [news_line(self._news, self._seen, self.model.now)] if self._news and self._seen else []
        return self.draw_list(above, lambda index: self._row(events[index], name_width), [], width, height)

    def _row(self, dated: DatedEvent, name_width: int) -> Line:
        run, event = dated.run, dated.event
        glyph, style = EVENTS[event.kind]
        is_new = run in self._news and self._seen is not None and dated.time >= self._seen.time
        when = time.strftime("%b %d %H:%M", local_time(dated.time)) if dated.time else ""
        step = "" if event.step is None else f"step {wording.count(event.step)}: "
        return [
            ("•" if is_new else " ", "accent bold"),
            (f"{' ' if dated.is_exact or not when else '≤'}{when:<12} ", "muted"),
            (f"{cell(self.model.brief_name(run), name_width)} ", "bold" if is_new else ""),
            (f"{glyph} {event.kind:<{_KIND_WIDTH}}", "muted" if run.acknowledged else style),
            (f" {step}", "muted"),
            (event.text.removeprefix(f"{event.kind} "), "muted" if run.acknowledged else ""),
        ]

    @property
    def _events(self) -> list[DatedEvent]:
        return timeline_of(self.model.runs, self._news.new_bests)


class NewsScreen(PageScreen):
    PANE = NewsPane
