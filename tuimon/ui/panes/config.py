"""The run's settings, first those in which it differs from the other runs. In a comparison, only those."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tuimon.core.analysis.compare import ABSENT, setting_of
from tuimon.core.analysis.groups import telling_settings
from tuimon.core.model import Run
from tuimon.ui.keys import key
from tuimon.ui.pane import ListPane, with_scrollbar
from tuimon.ui.prompt import Prompt
from tuimon.ui.text import Line, cell, centred, fuzzy

_NARROWEST_COLUMN = 12


class Config(ListPane):
    TITLE = "Config"
    PLACE = "below"
    NEEDS = (150, 36)
    _filter = ""

    def inputs(self) -> object:
        return [run.config for run in self._runs()]

    def hints(self) -> str:
        return "j/k scroll, J/K run, / find, space compare, a all"

    def draw(self, width: int, height: int) -> list[Line]:
        runs, is_diff = self._runs(), bool(self.scene.compared) and len(self.scene.drawn) > 1
        varying = telling_settings(runs)
        if not is_diff:
            own = runs[0].config if runs else {}
            varying = {name: values for name, values in varying.items() if name in own}
            varying |= {name: (setting_of(runs[0], name),) for name in own if name not in varying}
        names = fuzzy(self._filter, varying)
        self.heading = [(f"What differs among {len(runs)} runs" if is_diff else self.TITLE, "")]
        self.heading.append((f" {len(names)}" + f"  /{self._filter}" * bool(self._filter), "muted"))
        if not names:
            words = (
                "No setting matches."
                if varying
                else "No setting differs."
                if is_diff
                else "No settings found."
            )
            return centred([[(words, "muted")]], width, height)
        left = min(max(map(len, names)), width * 2 // 5 if not is_diff else width // 4) + 1
        room = width - left - 2
        side_by_side = is_diff and room // len(runs) >= _NARROWEST_COLUMN
        if side_by_side:
            each = min(room // len(runs), 40)
            head: Line = [(" " + cell(run.name, each - 1), f"{self.scene.colour(run)} bold") for run in runs]
        else:
            each = min(max(len(varying[name][0]) for name in names) + 2, room // 3) if len(runs) > 1 else room
            each = max(each, min(room, 10))
            head = [(cell(" this run", each), "bold"), (f" the other {len(runs) - 1}", "bold")]
        header = [[(" " * (left + 1), ""), *head]] if len(runs) > 1 else []
        shown = self.window(len(names), height - len(header))
        rows = [
            [(" " + cell(names[n], left), "muted"), *_values(varying[names[n]], each, side_by_side)]
            for n in shown
        ]
        return header + with_scrollbar(rows, width, shown, len(names))

    def back(self) -> bool:
        was_filtered, self._filter = bool(self._filter), ""
        return was_filtered

    @key("c", "The config, and how it differs from other runs'", scope="app")
    def open_config(self) -> None:
        self.view.toggle("config")

    @key("/", "Find a setting")
    def ask_for_filter(self) -> None:
        def accept(text: str) -> None:
            self._filter = text.strip()

        self.view.prompt = Prompt("find setting", accept, self._filter, live=True)

    def _runs(self) -> Sequence[Run]:
        """The selected run, then those that it is held against: the compared ones, else its listed kin."""
        scene, run = self.scene, self.scene.run
        if run is None or (scene.compared and len(scene.drawn) > 1):
            return scene.drawn
        if not self.is_full:
            return [run]
        names = run.config.keys()
        kin = (each for each in scene.runs if 2 * len(names & each.config.keys()) > len(names))
        return [run, *(each for each in kin if each is not run)]


def _values(values: tuple[str, ...], width: int, side_by_side: bool) -> Line:
    own, *others = values
    if side_by_side:
        return [
            (" " + cell(each, width - 1), "muted" if each == ABSENT else "" if each == own else "warn")
            for each in values
        ]
    if not others:
        return [(f" {own}", "")]
    line: Line = [(" " + cell(own, width - 1), "accent bold")]
    for value, times in Counter(others).most_common(20):
        line += [
            (f" {value}", "muted" if value == own else ""),
            (f" ×{times} " if times > 1 else " ", "muted"),
        ]
    return line
