"""The run's settings, first those in which it differs from the other runs. In a comparison, only
those, and the metrics side by side.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tuimon.core.analysis.compare import ABSENT, setting_of
from tuimon.core.analysis.groups import telling_settings
from tuimon.core.model import Run
from tuimon.ui.keys import key
from tuimon.ui.lists import FilteredPane, with_scrollbar
from tuimon.ui.pane import notice
from tuimon.ui.scores import score_cells, scores_of
from tuimon.ui.text import Line, cell, fuzzy, shared_folder

_NARROWEST_COLUMN = 10
_MOST_VALUES = 20


class Config(FilteredPane):
    TITLE = "Config"
    PLACE = "below"
    NEEDS = (150, 36)

    def inputs(self) -> object:
        return self.scene.drawn if self._is_diff else [run.config for run in self._runs()]

    def is_wanted(self) -> bool:
        return self.scene.run is not None and bool(self.scene.run.config)

    def hints(self) -> str:
        return "j/k scroll, J/K run, / filter, space compare, a all"

    def draw(self, width: int, height: int) -> list[Line]:
        runs = self._runs()
        settings = self._settings(runs)
        scores = scores_of(runs) if self._is_diff and self.is_full else {}
        left = max(map(len, [*settings, *scores]), default=0)
        left = min(left, width * 2 // 5 if len(runs) <= 3 else width // 4) + 1
        room = width - left - 2
        is_side_by_side = self._is_diff and room // len(runs) >= _NARROWEST_COLUMN
        if is_side_by_side:
            each, folder = min(room // len(runs), 40), shared_folder(run.name for run in runs)
            head = [
                (
                    cell(f" {self.scene.brief_name(run).removeprefix(folder)}", each),
                    f"{self.scene.colour(run)} bold",
                )
                for run in runs
            ]
        else:
            each, scores = max(room // 3, _NARROWEST_COLUMN), {}
            head = [(cell(" this run", each), "bold"), (f" the other {len(runs) - 1}", "bold")]
        names = fuzzy(self.pattern, [*scores, *settings])
        if self._is_diff:
            self.entitle(
                "Differences", f"among {len(runs)} runs" + "; metrics @ the same step" * bool(scores)
            )
        else:
            self.entitle(self.TITLE, f"{len(names):,}")
        if not names:
            verb = "matches" if settings else "differs" if self._is_diff else "was found"
            return notice(f"No setting {verb}.", width, height)
        # A few settings go above the scores, and many below them.
        names.sort(key=lambda name: (name in scores) == (len(settings) <= height // 2))
        header: list[Line] = [[(" " * (left + 1), ""), *head]] * (len(runs) > 1)
        shown = self.window(len(names), height - len(header))
        spell = _side_by_side if is_side_by_side else _against_the_rest
        rows = [
            [(f" {cell(name, left)}", "c0"), *score_cells(scores[name], each)]
            if name in scores
            else [(f" {cell(name, left)}", "muted"), *spell(_short(settings[name]), each)]
            for name in names[shown.start : shown.stop]
        ]
        return header + with_scrollbar(rows, width, shown, len(names))

    @key("c", "The config, and how it differs from other runs'", scope="app")
    def open_config(self) -> None:
        self.view.toggle("config")

    @property
    def _is_diff(self) -> bool:
        return bool(self.scene.compared) and len(self.scene.drawn) > 1

    def _runs(self) -> Sequence[Run]:
        """The selected run, then those that it is held against: the compared ones, else its listed kin."""
        run = self.scene.run
        if run is None or self._is_diff:
            return self.scene.drawn
        names, others = run.config.keys(), self.scene.runs if self.is_full else ()
        kin = (each for each in others if 2 * len(names & each.config.keys()) > len(names))
        return [run, *(each for each in kin if each is not run)]

    def _settings(self, runs: Sequence[Run]) -> dict[str, tuple[str, ...]]:
        """Those that vary with a value for each run, and the rest with one."""
        varying = telling_settings(runs)
        if self._is_diff or not runs:
            return varying
        own = {name: values for name, values in varying.items() if name in runs[0].config}
        return own | {name: (setting_of(runs[0], name),) for name in runs[0].config if name not in own}


def _short(values: tuple[str, ...]) -> tuple[str, ...]:
    """Paths differ at their ends."""
    folder = shared_folder(set(values) - {ABSENT}) if len(set(values) - {ABSENT}) > 1 else ""
    return tuple(each.replace(folder, "…", 1) for each in values) if folder else values


def _side_by_side(values: tuple[str, ...], width: int) -> Line:
    styles = {values[0]: "", ABSENT: "muted"}
    return [(cell(f" {each}", width), styles.get(each, "warn")) for each in values]


def _against_the_rest(values: tuple[str, ...], width: int) -> Line:
    own, *others = values
    if not others:
        return [(f" {own}", "")]
    line: Line = [(cell(f" {own}", width), "accent bold")]
    tally = Counter(others)
    same = tally.pop(own, 0)
    for value, times in tally.most_common(_MOST_VALUES):
        line += [(f" {value}", ""), (f" ×{times}" * (times > 1) + " ", "muted")]
    return [*line, (f" same ×{same}" * bool(same), "muted")]
