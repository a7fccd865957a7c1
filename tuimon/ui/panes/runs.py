"""The sidebar of runs, and the keys that choose, filter, group and compare them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

from tuimon.core.analysis.groups import SEEDS, telling_settings
from tuimon.core.analysis.query import select
from tuimon.core.model import Run, Snapshot
from tuimon.ui.glyphs import STATUS
from tuimon.ui.keys import key
from tuimon.ui.listing import Section, needs_attention, sections
from tuimon.ui.lists import ListPane, stepped, with_scrollbar
from tuimon.ui.names import brief_names
from tuimon.ui.prompt import Prompt
from tuimon.ui.run_row import FIXED, one_line, spark_width, two_lines
from tuimon.ui.scene import MOST_DRAWN, curve_colour
from tuimon.ui.text import Line, cell, fit, spread, styled
from tuimon.ui.view import toggle_in

_NO_GROUPS = "nothing"
# Header, summary, frame and footer, and a heading or two.
_ROWS_AROUND = 7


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

    def is_wanted(self) -> bool:
        """A lone run gets the whole width."""
        return self.scene.run is not None and len(self.scene.all_runs) > 1

    def columns_wanted(self, width: int) -> int:
        """Room for the names, and for a sparkline that grows with the terminal."""
        names = _name_width(self.scene.snapshot)
        has_two_lines = 2 * len(self.scene.all_runs) < self.app.size.height - _ROWS_AROUND
        wanted = max(names + 6, 22 + width // 10) if has_two_lines else names + FIXED + width // 13
        return min(max(wanted, 30), width * 2 // 5 + 4, max(width // 3, 40))

    def hints(self) -> str:
        if self.scene.compared:
            return "j/k run, space compare, c differences, esc clear, t table, m metrics, s smooth, ] metric"
        enter = "enter open" if self.view.cursor is None else "enter log"
        trouble = "n trouble" * any(run.status in ("failed", "stalled") for run in self.scene.runs)
        more = "/ filter, v log, c config, m metrics, . finding, s smooth, b group"
        return f"j/k run, tab pane, {enter}, space compare, t table, {trouble}, {more}"

    def draw(self, width: int, height: int) -> list[Line]:
        entries = self._entries()
        is_roomy = sum(2 if entry.run else 1 for entry in entries) <= height and width < 70
        here = next((n for n, entry in enumerate(entries) if self.scene.run in self._runs_at(entry)), None)
        shown = self.window(len(entries), height, here)
        inner = width - (len(shown) < len(entries))
        # A heading that has scrolled away moves to the frame.
        above = entries[shown.start].section.heading if shown and entries[shown.start].run else ""
        self.heading = [
            (self.TITLE, ""),
            (f" {len(self.scene.runs):,}" + f" · {above}" * bool(above), "muted"),
        ]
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
        name = self.scene.brief_name(run).removeprefix("" if self.view.group_by else entry.section.heading)
        row = (self.scene, run, name, int(bool(entry.section.heading)), width)
        return two_lines(*row) if is_roomy else one_line(*row, _spark_width(self.scene.snapshot, width))


@lru_cache(maxsize=1)
def _name_width(snapshot: Snapshot | None) -> int:
    """Enough for nearly all names, in steps, so that the layout seldom moves."""
    widths = sorted(map(len, _names(snapshot)))
    return math.ceil(widths[len(widths) * 9 // 10] / 4) * 4 if widths else 0


@lru_cache(maxsize=2)
def _spark_width(snapshot: Snapshot | None, width: int) -> int:
    return spark_width(_names(snapshot), _name_width(snapshot), width)


@lru_cache(maxsize=1)
def _names(snapshot: Snapshot | None) -> tuple[str, ...]:
    """As they are listed, with their indent."""
    if snapshot is None:
        return ()
    brief = brief_names(snapshot)
    return tuple(
        " " * bool(section.heading) + brief.get(run.name, run.name).removeprefix(section.heading)
        for section in sections(snapshot, "", "")
        for run in section.runs
    )
