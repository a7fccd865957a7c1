"""The bindings that mark the selected run. Every screen has them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from tuimon.core.model import Marks, Run
from tuimon.core.store.user_records import StoreError
from tuimon.ui.background import in_daemon_thread
from tuimon.ui.dialogs.prompt import PromptScreen
from tuimon.ui.faults import report_fault
from tuimon.ui.screens.base import SessionScreen
from tuimon.ui.session import Session


class MarkKeysScreen(SessionScreen):
    HELP_GROUP = "Marks and sharing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("M", "mark", "note", tooltip="Note, tag, rename or hide the run"),
        Binding("*", "star", tooltip="Star the run, or unstar it"),
        Binding("!", "acknowledge", "acknowledge", tooltip="Acknowledge the run's trouble, or undo that"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._marking = asyncio.Lock()

    def action_star(self) -> None:
        if run := self.model.run:
            self._save(run, lambda _, marks: replace(marks, starred=not marks.starred))

    def action_acknowledge(self) -> None:
        if run := self.model.run:
            key = None if run.acknowledged else run.trouble_key
            self._save(run, lambda _, marks: replace(marks, acknowledged=key))

    def action_mark(self) -> None:
        run = self.model.run
        if run is None:
            return
        choices: dict[str, Callable[[], None]] = {
            "note": partial(self._ask, run, "note", run.note or "", _with_note),
            "tags": partial(self._ask, run, "tags, with commas between", ", ".join(run.tags), _with_tags),
            "rename": partial(self._ask, run, "name", run.marks.name or "", _with_name),
            "unstar" if run.starred else "star": self.action_star,
            "undo acknowledge" if run.acknowledged else "acknowledge": self.action_acknowledge,
            "unhide" if run.hidden else "hide": partial(self._toggle_hidden, run),
        }
        chosen: list[str] = []

        def add_to_note(text: str) -> None:
            self._save(run, lambda _, marks: _with_note(marks, "; ".join(filter(None, (marks.note, text)))))

        def carry_out(_: None) -> None:
            for choice in chosen:
                choices.get(choice, partial(add_to_note, choice))()

        # The second question waits for the first to close.
        prompt = PromptScreen(
            f"mark {self.model.brief_name(run)[-30:]}",
            chosen.append,
            choices=list(choices),
            other_text="add to the note",
        )
        self.app.push_screen(prompt, carry_out)

    def _ask(self, run: Run, label: str, text: str, change: Callable[[Marks, str], Marks]) -> None:
        def accept(answer: str) -> None:
            self._save(run, lambda _, marks: change(marks, answer.strip()))

        self.app.push_screen(PromptScreen(label, accept, text))

    def _toggle_hidden(self, run: Run) -> None:
        self._save(run, lambda _, marks: replace(marks, hidden=not run.hidden))
        if not run.hidden:
            self.notify("Hidden. The filter is:hidden lists such runs.")

    @work(group="marks")
    async def _save(self, run: Run, change: Callable[[Run, Marks], Marks]) -> None:
        try:
            async with self._marking:
                await in_daemon_thread(partial(self.session.monitor.change_marks, [run], change))
        except StoreError as error:
            self.notify(f"Not marked: {error}.", severity="warning", markup=False)
        except Exception as error:
            self.notify(report_fault("saving a mark", error), severity="error", markup=False)


def _with_note(marks: Marks, text: str) -> Marks:
    return replace(marks, note=text or None)


def _with_name(marks: Marks, text: str) -> Marks:
    return replace(marks, name=text or None)


def _with_tags(marks: Marks, text: str) -> Marks:
    return replace(marks, tags=tuple(dict.fromkeys(filter(None, map(str.strip, text.split(","))))))
