"""The run's settings, first those that differ from other runs'. In a comparison: differences and scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

from tuimon.core import wording
from tuimon.core.analysis.compare import ABSENT, Comparison, at_same_step, setting_of, speeds
from tuimon.core.analysis.groups import varying_settings
from tuimon.core.model import Run
from tuimon.ui.screens.page import PageScreen
from tuimon.ui.text import Line, cell, fit, fuzzy, shared_folder
from tuimon.ui.widgets.lists import FilteredPane
from tuimon.ui.widgets.pane import notice

_MIN_COLUMN_WIDTH = 10
_MAX_COLUMN_WIDTH = 40
# More distinct values than this never fit on a line.
_MAX_LISTED_VALUES = 20


class ConfigPane(FilteredPane):
    """Has a column for each compared run if they fit, else one for this run and one for all the others."""

    TITLE = "Config"
    PAGE = "config"
    COMPONENT_CLASSES: ClassVar[set[str]] = {"config--score", "config--own-value", "config--other-value"}

    def data_key(self) -> object:
        return self.model.drawn if self._is_comparison else [run.config for run in self._runs()]

    def has_content(self) -> bool:
        return self.model.run is not None and bool(self.model.run.config)

    def footer_keys(self) -> list[str]:
        return ["j", "J", "slash", "space", "a"]

    def draw(self, width: int, height: int) -> list[Line]:
        runs = self._runs()
        settings = self._settings(runs)
        scores = _scores_of(runs) if self._is_comparison and self.is_full_screen else {}
        name_width = _name_width([*settings, *scores], len(runs), width)
        room = width - name_width - 2
        is_side_by_side = self._is_comparison and room // len(runs) >= _MIN_COLUMN_WIDTH
        if is_side_by_side:
            column_width = min(room // len(runs), _MAX_COLUMN_WIDTH)
            titles = self._run_titles(runs, column_width)
        else:
            column_width = max(room // 3, _MIN_COLUMN_WIDTH)
            titles = [(cell(" this run", column_width), "bold"), (f" the other {len(runs) - 1}", "bold")]
            scores = {}
        # A few settings go above the scores, and many below them.
        are_few = len(settings) <= height // 2
        names = fuzzy(self.pattern, [*settings, *scores] if are_few else [*scores, *settings])
        self._update_heading(len(runs), len(names), has_scores=bool(scores))
        header: list[Line] = [[(" " * (name_width + 1), ""), *titles]] if len(runs) > 1 else []
        shown = self.visible_items(len(names), height - len(header))
        if not names:
            return notice(self._why_empty(has_settings=bool(settings)), width, height)
        value_cells = _side_by_side if is_side_by_side else _against_the_rest
        rows: list[Line] = []
        for name in names[shown.start : shown.stop]:
            label = f" {cell(name, name_width)}"
            if name in scores:
                rows.append([(label, "config--score"), *_score_cells(scores[name], column_width)])
            else:
                rows.append([(label, "muted"), *value_cells(_without_folder(settings[name]), column_width)])
        return header + rows

    @property
    def _is_comparison(self) -> bool:
        return bool(self.model.compared) and len(self.model.drawn) > 1

    def _runs(self) -> Sequence[Run]:
        """The selected run, then the compared runs, or else listed runs that have most of its settings."""
        run = self.model.run
        if run is None or self._is_comparison:
            return self.model.drawn
        if not self.is_full_screen:
            return [run]
        names = run.config.keys()
        similar = (each for each in self.model.runs if 2 * len(names & each.config.keys()) > len(names))
        return [run, *(each for each in similar if each is not run)]

    def _settings(self, runs: Sequence[Run]) -> dict[str, tuple[str, ...]]:
        """The settings that vary, with a value for each run; then the others, with one value."""
        varying = varying_settings(runs)
        if self._is_comparison or not runs:
            return varying
        own = {name: values for name, values in varying.items() if name in runs[0].config}
        return own | {name: (setting_of(runs[0], name),) for name in runs[0].config if name not in own}

    def _run_titles(self, runs: Sequence[Run], width: int) -> Line:
        folder = shared_folder(run.name for run in runs)
        titles: Line = []
        for run in runs:
            name = self.model.brief_name(run).removeprefix(folder)
            titles.append((cell(f" {name}", width), f"{self.model.colour(run)} bold"))
        return titles

    def _update_heading(self, runs: int, rows: int, *, has_scores: bool) -> None:
        if not self._is_comparison:
            self.set_heading(self.TITLE, f"{rows:,}")
        elif has_scores:
            self.set_heading("Differences", f"among {runs} runs; metrics @ the same step")
        else:
            self.set_heading("Differences", f"among {runs} runs")

    def _why_empty(self, *, has_settings: bool) -> str:
        if has_settings:
            return "No setting matches."
        return "No setting differs." if self._is_comparison else "No setting was found."


class ConfigScreen(PageScreen):
    PANE = ConfigPane


def _name_width(names: Sequence[str], runs: int, width: int) -> int:
    most = width * 2 // 5 if runs <= 3 else width // 4
    return min(max(map(len, names), default=0), most) + 1


def _without_folder(values: tuple[str, ...]) -> tuple[str, ...]:
    """Paths differ at their ends, so the folder that all share becomes an ellipsis."""
    distinct = set(values) - {ABSENT}
    folder = shared_folder(distinct) if len(distinct) > 1 else ""
    return tuple(each.replace(folder, "…", 1) for each in values) if folder else values


def _side_by_side(values: tuple[str, ...], width: int) -> Line:
    styles = {values[0]: "", ABSENT: "muted"}
    return [(cell(f" {each}", width), styles.get(each, "config--other-value")) for each in values]


def _against_the_rest(values: tuple[str, ...], width: int) -> Line:
    """The first run's value, then the other values with their counts."""
    own, *others = values
    if not others:
        return [(f" {own}", "")]
    line: Line = [(cell(f" {own}", width), "config--own-value")]
    tally = Counter(others)
    same = tally.pop(own, 0)
    for value, times in tally.most_common(_MAX_LISTED_VALUES):
        line += [(f" {value}", ""), (f" ×{times} " if times > 1 else " ", "muted")]
    if same:
        line.append((f" same ×{same}", "muted"))
    return line


def _scores_of(runs: Sequence[Run]) -> dict[str, Comparison]:
    """The speed and every shared metric of the runs, by the name of its row."""
    speed = speeds(runs, "steps/s")
    scores = {speed.label: speed} if any(speed.values) else {}
    return scores | {f"{each.label} @{wording.compact(each.step)}": each for each in at_same_step(runs)}


def _score_cells(score: Comparison, width: int) -> Line:
    """One cell for each run. The best value is highlighted, and each says how far it is from the first."""
    best, line = score.best, []
    for value in score.values:
        if value is None:
            line += fit([(f" {ABSENT}", "muted")], width)
            continue
        text, change = f" {wording.number(value)}", f" {score.change_text(value)}".rstrip()
        if len(text + change) > width:
            change = ""
        line += fit([(text, "good bold" if value == best else ""), (change, "muted")], width)
    return line
