"""The sidebar of runs, and the keys that choose, filter, group and compare them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np

from tuimon.core import wording
from tuimon.core.analysis.groups import SEEDS, telling_settings
from tuimon.core.analysis.metrics import lead
from tuimon.core.analysis.query import select
from tuimon.core.model import Run
from tuimon.ui.chart.spark import sparkline
from tuimon.ui.glyphs import STATUS
from tuimon.ui.keys import key
from tuimon.ui.listing import Section, needs_attention
from tuimon.ui.lists import ListPane, stepped, with_scrollbar
from tuimon.ui.prompt import Prompt
from tuimon.ui.scene import MOST_DRAWN, curve_colour
from tuimon.ui.text import Line, cell, fit, spread, styled
from tuimon.ui.view import toggle_in

_NO_GROUPS = "nothing"
_sparklines: WeakKeyDictionary[Run, dict[int, str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Entry:
    """A row: a run, or with none, the heading of its section."""

    section: Section
    colour: str
    run: Run | None = None


class Runs(ListPane):
    TITLE = "Runs"
    PLACE = "side"
    NEEDS = (60, 0)
    _rows: tuple[Entry, ...] = ()

    def inputs(self) -> object:
        return self.scene.snapshot

    def hints(self) -> str:
        return "j/k run, tab pane, enter open, space compare, / filter, t table, v log, c config, m metrics"

    def draw(self, width: int, height: int) -> list[Line]:
        entries = self._entries()
        is_roomy = sum(2 if entry.run else 1 for entry in entries) <= height and width < 70
        here = next((n for n, entry in enumerate(entries) if self.scene.run in self._runs_at(entry)), None)
        shown = self.window(len(entries), height, here)
        inner = width - (len(shown) < len(entries))
        drawn = []
        for number in shown:
            entry = entries[number]
            lines = (
                self._run(entry, entry.run, inner, is_roomy) if entry.run else [self._heading(entry, inner)]
            )
            drawn += [
                (entry, styled(fit(line, inner), self.chosen()) if number == here else line) for line in lines
            ]
        self._rows = tuple(entry for entry, _ in drawn)
        return with_scrollbar([line for _, line in drawn], width, shown, len(entries))

    def clicked(self, x: int, y: int, twice: bool) -> None:
        if y < len(self._rows):
            entry = self._rows[y]
            self.scene.select(entry.run or entry.section.runs[0])
            if entry.run is None:
                toggle_in(self.view.folded, entry.section.heading)
            elif x < 3 or twice:
                self._toggle([entry.run])

    def enter(self) -> None:
        if self._section and self._section.heading in self.view.folded:
            self.fold()
        else:
            self.view.open("chart" if self.view.cursor is None and self.scene.metric else "log")

    def move(self, rows: int) -> None:
        self.step(rows)

    @key("j down J", "Next run (J and K work in every pane)", 1, scope="app")
    @key("k up K", "Previous run", -1, scope="app")
    def step(self, rows: int) -> None:
        stops = [runs for entry in self._entries() if (runs := self._runs_at(entry))]
        if stops:
            here = next(number for number, runs in enumerate(stops) if self.scene.run in runs)
            self.scene.select(stops[stepped(here, rows, len(stops))][0])

    @key("n", "Next run that needs attention", scope="app")
    def next_in_need(self) -> None:
        runs = self.scene.runs
        after = runs.index(self.scene.run) + 1 if self.scene.run else 0
        found = next(filter(needs_attention, runs[after:] + runs[:after]), None)
        if found is None:
            self.say("No run needs attention.")
            return
        self.scene.select(found)
        hiding = [section.heading for section in self.scene.sections if found in section.runs]
        self.view.folded = [heading for heading in self.view.folded if heading not in hiding]

    @key("space", "Add the run to the comparison, or take it out", scope="app")
    def compare(self) -> None:
        if self.scene.run and self._section:
            is_folded = self._section.heading in self.view.folded and self.view.active != "table"
            self._toggle(self._section.runs if is_folded else [self.scene.run])

    @key("a", "Compare all listed runs, or none", scope="app")
    def compare_all(self) -> None:
        if self.scene.compared:
            self.view.compared.clear()
        else:
            self._toggle(self.scene.runs)

    @key("/", "Filter runs, as in lr>=1e-3 status:failed", scope="app")
    def ask_for_filter(self) -> None:
        def accept(query: str) -> None:
            select(self.scene.all_runs, query)
            self.view.query = query.strip()

        self.view.prompt = Prompt("filter runs", accept, self.view.query, live=True)

    @key("b", "Group runs by a setting, or as seeds", scope="app")
    def ask_for_grouping(self) -> None:
        def accept(choice: str) -> None:
            self.view.group_by = "" if choice == _NO_GROUPS else choice

        choices = [_NO_GROUPS] * bool(self.view.group_by) + [SEEDS, *telling_settings(self.scene.runs)]
        self.view.prompt = Prompt("group by", accept, choices=choices)

    @key("z", "Fold or unfold the run's folder", scope="app")
    def fold(self) -> None:
        if self._section and self._section.heading:
            toggle_in(self.view.folded, self._section.heading)

    @key("Z", "Fold or unfold every folder", scope="app")
    def fold_all(self) -> None:
        headings = [section.heading for section in self.scene.sections if section.heading]
        self.view.folded = [] if set(headings) <= set(self.view.folded) else headings

    @property
    def _section(self) -> Section | None:
        return next((section for section in self.scene.sections if self.scene.run in section.runs), None)

    def _toggle(self, runs: Sequence[Run]) -> None:
        # Runs that are gone give up their colours.
        compared = self.view.compared = {run.id: self.view.compared[run.id] for run in self.scene.compared}
        added = [run for run in runs if run.id not in compared]
        if not added:
            for run in runs:
                del compared[run.id]
        elif len(compared) + len(added) > MOST_DRAWN:
            self.say(f"At most {MOST_DRAWN} runs are compared. Press / to narrow the list.")
        for run in added[: max(MOST_DRAWN - len(compared), 0)]:
            compared[run.id] = next(colour for colour in count() if colour not in compared.values())

    def _entries(self) -> list[Entry]:
        entries = []
        for number, section in enumerate(self.scene.sections):
            colour = curve_colour(number) if self.view.group_by else "muted"
            entries += [Entry(section, colour)] * bool(section.heading)
            if section.heading not in self.view.folded:
                entries += [Entry(section, colour, run) for run in section.runs]
        return entries

    def _runs_at(self, entry: Entry) -> tuple[Run, ...]:
        """The cursor stops on runs, and on headings that are folded over theirs."""
        if entry.run:
            return (entry.run,)
        return entry.section.runs if entry.section.heading in self.view.folded else ()

    def _heading(self, entry: Entry, width: int) -> Line:
        heading, tally = entry.section.heading, Counter(run.status for run in entry.section.runs)
        is_folded = heading in self.view.folded
        counts = [(f" {glyph}{tally[each]}", style) for each, (glyph, style) in STATUS.items() if tally[each]]
        name = cell(heading, width - 3 - is_folded * sum(len(text) for text, _ in counts))
        return spread(
            [(f" {'▸' if is_folded else '▾'} {name}", f"{entry.colour} bold")], counts * is_folded, width
        )

    def _run(self, entry: Entry, run: Run, width: int, is_roomy: bool) -> list[Line]:
        glyph, style = STATUS[run.status]
        name = run.name if self.view.group_by else run.name.removeprefix(entry.section.heading)
        mark = ("▌", self.scene.colour(run)) if run.id in self.view.compared else (" ", "")
        indent = " " * bool(entry.section.heading)
        left: Line = [mark, (f"{indent}{glyph} ", style)]
        metric, room = lead(run), width - len(indent) - 3
        value = cell(wording.number(metric.last), 8).rstrip() if metric else "–"
        shade = "muted" if run.partial else ""
        note = brief(run, self.scene.now)
        if is_roomy:
            spark = _sparkline(run, max(room - 15, 0))
            details = [
                (f"{indent}  {value:<8} ", shade),
                (spark, "c0 dim"),
                (cell(note[0], 6, right=True), note[1]),
            ]
            return [[*left, (cell(name, room), shade)], [mark, *details]]
        spark_width = min(max((room - 20) // 2, 4), 24)
        name = cell(name, room - spark_width - 6 - max(len(value), 6) - 1)
        details = [(_sparkline(run, spark_width), "c0 dim"), (cell(note[0][:4], 5, right=True), note[1])]
        return [[*left, (f"{name} {value:>6} ", shade), *details]]


def brief(run: Run, now: float) -> tuple[str, str]:
    """The one thing to say of a run's progress in a few cells."""
    if run.partial:
        return "…", "muted"
    if run.cause:
        return _SHORT_CAUSES.get(run.cause, run.cause), "bad"
    if run.problems:
        return "!", "warn bold"
    if run.status == "stalled" and run.last_write:
        return wording.duration(now - run.last_write), "warn"
    return ("" if run.progress is None else f"{int(run.progress * 100)}%"), "muted"


_SHORT_CAUSES = {
    "time_limit": "time",
    "preempted": "pre",
    "killed": "kill",
    "interrupted": "^C",
    "disk_full": "disk",
    "exception": "err",
}


def _sparkline(run: Run, width: int) -> str:
    known, metric = _sparklines.setdefault(run, {}), lead(run)
    if width not in known:
        known[width] = " " * width
        if metric and width:
            first, last = metric.curves[0].extent
            edges = np.linspace(first, last if last > first else first + 1, width + 1)
            known[width] = sparkline(metric.curves[0].outline(edges), edges)
    return known[width]
