"""A question on the bottom line. It takes its keys in order, so that typing ahead of a slow link is safe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tuimon.ui.text import clean, fuzzy

_TURNS = {"tab": 1, "down": 1, "right": 1, "shift+tab": -1, "up": -1, "left": -1}


@dataclass
class Prompt:
    label: str
    # Takes the answer. A ValueError keeps the question open, and its message is shown.
    accept: Callable[[str], object]
    text: str = ""
    # Whether `accept` is called as the user types; Escape then clears the answer.
    live: bool = False
    choices: Sequence[str] = ()
    choice: int = 0
    error: str = ""

    @property
    def matches(self) -> list[str]:
        return sorted(fuzzy(self.text, self.choices), key=lambda each: each.lower() != self.text.lower())

    def press(self, name: str) -> bool:
        """Whether the question is over."""
        if name == "escape":
            if self.live:
                self.accept("")
            return True
        if name == "enter":
            return self._answer()
        if name in _TURNS:
            self.choice = (self.choice + _TURNS[name]) % max(len(self.matches), 1)
        elif name in ("backspace", "ctrl+u", "ctrl+w"):
            before_word = self.text[: self.text.rstrip().rfind(" ") + 1]
            self.edit({"backspace": self.text[:-1], "ctrl+w": before_word}.get(name, ""))
        elif name == "space" or len(name) == 1:
            self.edit(self.text + name.replace("space", " "))
        return False

    def edit(self, text: str) -> None:
        self.text, self.choice, self.error = clean(text), 0, ""
        if self.live:
            self._answer()

    def _answer(self) -> bool:
        try:
            if self.choices and not self.matches:
                raise ValueError(f"nothing is called {self.text}")
            self.accept(self.matches[self.choice] if self.choices else self.text)
        except ValueError as error:
            self.error = str(error)
        return not self.error
