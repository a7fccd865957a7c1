"""The dialog that names what would be signalled or cancelled, and does that only after a deliberate yes."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events, work
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from tuimon.core.engine.stopping import StopAction, StopPlan, carry_out
from tuimon.core.wording import plural
from tuimon.ui.background import in_daemon_thread
from tuimon.ui.faults import report_fault
from tuimon.ui.text import Line, clean

# The question is on screen for this many seconds before `y` answers it.
_READING_SECONDS = 0.8
_SCROLLED_ROWS = {"j": 1, "down": 1, "k": -1, "up": -1, "pagedown": 10, "pageup": -10}


class StopScreen(ModalScreen[None], inherit_bindings=False):
    """Only a `y` that is pressed after the dialog has offered it stops anything. An earlier one means no.

    `make_plan` may block. The dialog closes by itself if all went well, and otherwise says what did not.
    """

    AUTO_FOCUS = ""
    COMPONENT_CLASSES: ClassVar[set[str]] = {"stop--name", "stop--detail", "stop--refusal", "stop--key"}

    def __init__(self, make_plan: Callable[[], StopPlan], stopping: set[str]) -> None:
        super().__init__()
        self._stopping = stopping
        self._make_plan = make_plan
        self._actions: list[StopAction] = []
        # When `y` was offered, by the clock of Textual's events. None while it is not on offer.
        self._offered_at: float | None = None
        self._is_signalling = False
        self._title, self._details, self._keys = Static(id="title"), Static(), Static(id="keys")
        self._scroller = VerticalScroll(self._details, can_focus=False)

    def compose(self) -> ComposeResult:
        yield Vertical(self._title, self._scroller, self._keys, id="stop")

    def on_mount(self) -> None:
        self._show("Looking for the processes…", [], "cancel")
        self._plan()

    def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        if self._is_signalling or not self.is_active:
            return
        if event.key in _SCROLLED_ROWS:
            self._scroller.scroll_relative(y=_SCROLLED_ROWS[event.key], animate=False)
        elif event.key == "y" and self._offered_at is not None and event.time > self._offered_at:
            self._is_signalling = True
            self._signal()
        elif event.key == "y":
            self._close("Nothing was stopped: y counts only once the dialog offers it.")
        else:
            self.dismiss()

    @work
    async def _plan(self) -> None:
        try:
            plan = await in_daemon_thread(self._make_plan)
        except Exception as error:
            failure = report_fault("looking for the processes", error)
            self._show("Nothing can be stopped", [[(failure, "stop--refusal")]], "close")
            return
        self._actions = plan.actions
        if not plan.actions:
            self._show("Nothing can be stopped", _plan_lines(plan), "close")
            return
        title = f"Stop {plural(_run_count(plan.actions), 'run')}?"
        if plan.refusals:
            title += f" {len(plan.refusals)} cannot be stopped."
        self._show(title, _plan_lines(plan), "no")
        self.call_after_refresh(self.set_timer, _READING_SECONDS, self._offer_yes)

    def _offer_yes(self) -> None:
        self._offered_at = time.monotonic()
        keys = [*_escape_hint("no"), ("   y", "stop--key"), (" yes, stop", "")]
        if self._scroller.max_scroll_y:
            keys += [("   j/k", "stop--key"), (" more of the list", "")]
        self._keys.update(self._text([keys]))

    @work
    async def _signal(self) -> None:
        self._offered_at = None
        self._title.update("Stopping…")
        self._keys.update("")
        failures: list[Line] = []
        done = []
        for action in self._actions:
            ids = {run.id for run in action.runs}
            self._stopping |= ids
            if failure := await self._failure_of(action):
                self._stopping -= ids
                failures.append([(f"{_names(action)} is not stopped: {failure}", "stop--refusal")])
            else:
                done.append(action)
        self._is_signalling = False
        outcome = f"Told {plural(_run_count(done), 'run')} to stop."
        if failures:
            self._show(outcome, failures, "close")
        else:
            self._close(outcome)

    async def _failure_of(self, action: StopAction) -> str | None:
        try:
            return await in_daemon_thread(partial(carry_out, action))
        except Exception as error:
            return report_fault("stopping it", error)

    def _close(self, message: str) -> None:
        self.dismiss()
        # Leaving a screen clears the toasts, so this one comes after that.
        self.app.call_after_refresh(self.app.notify, message)

    def _show(self, title: str, details: list[Line], escape_means: str) -> None:
        self._title.update(Text(title))
        self._details.update(self._text(details))
        self._keys.update(self._text([_escape_hint(escape_means)]))

    def _text(self, lines: list[Line]) -> Text:
        rows = [Text.assemble(*((clean(text), self._style(name)) for text, name in line)) for line in lines]
        return Text("\n").join(rows)

    def _style(self, name: str) -> Style:
        return self.get_component_rich_style(name, partial=True) if name else Style()


def _escape_hint(meaning: str) -> Line:
    return [("enter esc", "stop--key"), (f" {meaning}", "")]


def _run_count(actions: list[StopAction]) -> int:
    return sum(len(action.runs) for action in actions)


def _names(action: StopAction) -> str:
    return ", ".join(run.name for run in action.runs)


def _plan_lines(plan: StopPlan) -> list[Line]:
    lines: list[Line] = [
        [(_names(action), "stop--name"), (f"  {action.description}", "stop--detail")]
        for action in plan.actions
    ]
    lines += [[(f"{run.name} is not stopped: {reason}", "stop--refusal")] for run, reason in plan.refusals]
    if plan.ended:
        lines.append([(f"{plural(len(plan.ended), 'run')} had ended already.", "stop--detail")])
    return lines
