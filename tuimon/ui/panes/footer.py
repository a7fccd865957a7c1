"""The bottom line: the keys that apply, or the question being asked."""

from __future__ import annotations

from textual.events import Key

from tuimon.ui.pane import Pane
from tuimon.ui.prompt import Prompt
from tuimon.ui.text import Line, flow, length

_ALWAYS = ["? help", "q quit"]


class Footer(Pane):
    PLACE = "bottom"
    GROUND = "panel"
    _targets: tuple[tuple[int, str], ...] = ()

    def is_wanted(self) -> bool:
        return True

    def rows_wanted(self, width: int) -> int:
        prompt = self.view.prompt
        return 2 if prompt and (prompt.error or prompt.choices) else 1

    def draw(self, width: int, height: int) -> list[Line]:
        self._targets = ()
        if self.view.prompt:
            return _question(self.view.prompt, width)[-height:]
        pane = self.screen.query_one(f"#{self.view.active}", Pane)
        wanted = ["esc back"] * bool(self.view.opened) + pane.hints().split(", ") * bool(self.scene.run)
        hints: list[str] = []
        for hint in filter(None, wanted):
            if sum(len(each) + 2 for each in (*hints, hint, *_ALWAYS)) - 1 <= width:
                hints.append(hint)
        line: Line = []
        for hint in hints + _ALWAYS:
            keys, _, words = hint.partition(" ")
            if hint == _ALWAYS[0]:
                line.append((" " * (width - length(line) - sum(len(each) + 2 for each in _ALWAYS)), ""))
            line += [(f" {keys} ", "accent bold"), (words, "muted"), (" ", "")]
            self._targets += ((length(line), {"esc": "escape"}.get(keys, keys.split("/")[0] or keys)),)
        return [line]

    def clicked(self, x: int, y: int, twice: bool) -> None:
        if name := next((name for edge, name in self._targets if x < edge), None):
            self.app.post_message(Key(name, None))


def _question(prompt: Prompt, width: int) -> list[Line]:
    room = max(width - len(prompt.label) - 5, 1)
    asked: Line = [(f" {prompt.label}: ", "accent bold"), (prompt.text[-room:], ""), ("▏", "accent")]
    if prompt.error:
        return [[(f" {prompt.error}", "bad")], asked]
    offered = prompt.matches[prompt.choice :][:40]
    choices = [[(f" {each} ", "muted" if number else "chosen bold")] for number, each in enumerate(offered)]
    return [*flow(choices, width, 1), asked]
