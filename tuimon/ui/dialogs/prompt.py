"""A dialog on the bottom line that asks for a line of text, or for one of some choices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from tuimon.ui.messages import ViewChanged
from tuimon.ui.text import Line, clean, flow, fuzzy

# More choices than this never fit on one line.
_MAX_LISTED_CHOICES = 40


class PromptInput(Input):
    def __init__(self, text: str) -> None:
        super().__init__(text, select_on_focus=False, compact=True)
        # A blinking cursor sends 2.5 kB/s to an idle terminal.
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return clean(value)

    def action_delete_left_word(self) -> None:
        """Delete back to a space, as a shell does, so that `lr>=1e-3` goes as one word."""
        before = self.value[: self.cursor_position]
        self.delete(before.rstrip().rfind(" ") + 1, self.cursor_position)


class PromptScreen(ModalScreen[None]):
    """`accept` takes the answer. If it raises ValueError, the prompt stays open and shows the message.

    With `is_live`, `accept` is also called as the user types, and with "" on Escape. With `choices`, the text
    narrows them, and the answer is the highlighted one. Text that leaves none is refused, unless `other_text`
    names what it is taken as; then it is the answer.
    """

    AUTO_FOCUS = "Input"
    COMPONENT_CLASSES: ClassVar[set[str]] = {"prompt--choice", "prompt--chosen", "prompt--error"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel"),
        Binding("tab,down,right", "next_choice(1)", priority=True),
        Binding("shift+tab,up,left", "next_choice(-1)", priority=True),
    ]

    def __init__(
        self,
        label: str,
        accept: Callable[[str], object],
        text: str = "",
        *,
        is_live: bool = False,
        choices: Sequence[str] = (),
        other_text: str = "",
    ) -> None:
        super().__init__()
        self._label = label
        self._accept = accept
        self._is_live = is_live
        self._choices, self._other_text = choices, other_text
        self._highlighted = 0
        self._error = ""
        self._input = PromptInput(text)
        self._remark = Label(id="remark")

    def compose(self) -> ComposeResult:
        with Vertical(id="prompt"):
            yield self._remark
            with Horizontal(id="question"):
                yield Label(Content(f"{self._label}:"), id="label")
                yield self._input

    def on_mount(self) -> None:
        self.set_focus(self._input, scroll_visible=False)
        self._update_remark()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "next_choice" or bool(self._choices)

    def on_input_changed(self) -> None:
        self._highlighted = 0
        self._error = ""
        if self._is_live and self.is_active:
            self._try_answer()
        self._update_remark()

    def on_input_submitted(self) -> None:
        self._try_answer()
        if self._error:
            self._update_remark()
        else:
            self.dismiss()

    def action_cancel(self) -> None:
        if self._is_live:
            self._accept("")
        self.dismiss()

    def action_next_choice(self, by: int) -> None:
        self._highlighted = (self._highlighted + by) % max(len(self._matching_choices()), 1)
        self._update_remark()

    def _matching_choices(self) -> list[str]:
        """An exact match comes first."""
        text = self._input.value
        return sorted(fuzzy(text, self._choices), key=lambda choice: choice.lower() != text.lower())

    def _answer(self) -> str:
        if not self._choices:
            return self._input.value
        if matching := self._matching_choices():
            return matching[self._highlighted]
        if self._other_text:
            return self._input.value
        raise ValueError(f"nothing is called {self._input.value}")

    def _try_answer(self) -> None:
        try:
            self._accept(self._answer())
        except ValueError as error:
            self._error = str(error)
        self.app.post_message(ViewChanged())

    def _update_remark(self) -> None:
        """Show the error or the choices on a line above the question."""
        self._remark.display = bool(self._error or self._choices)
        line = [(f" {self._error}", "prompt--error")] if self._error else self._choices_line()
        spans = [(clean(text), self.get_component_rich_style(name, partial=True)) for text, name in line]
        self._remark.update(Text.assemble(*spans))

    def _choices_line(self) -> Line:
        listed = self._matching_choices()[self._highlighted :][:_MAX_LISTED_CHOICES]
        if self._other_text and not listed:
            listed = [self._other_text]
        items = [
            [(f" {choice} ", "prompt--choice" if number else "prompt--chosen")]
            for number, choice in enumerate(listed)
        ]
        (line,) = flow(items, self.app.size.width, 1)
        return [(text, name if name == "prompt--chosen" else "prompt--choice") for text, name in line]
