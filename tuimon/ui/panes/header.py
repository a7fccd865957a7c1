"""The top line: what is watched, how much is read, and how many runs have each status."""

from __future__ import annotations

from collections import Counter

from tuimon.ui.glyphs import STANDINGS, standing
from tuimon.ui.pane import Pane
from tuimon.ui.text import Line, bar, cell, length, spread

_MOST_PROBLEMS = 2


class Header(Pane):
    PLACE = "top"
    GROUND = "panel"

    def inputs(self) -> object:
        return self.scene.snapshot

    def is_wanted(self) -> bool:
        return True

    def rows_wanted(self, width: int) -> int:
        return 1 + min(len(self._problems), _MOST_PROBLEMS)

    def draw(self, width: int, height: int) -> list[Line]:
        tally = Counter(map(standing, self.scene.all_runs))
        present = [(status, *look) for status, look in STANDINGS.items() if tally[status]]
        state = self._state()
        counts: Line = [(f" {glyph} {tally[status]:,} {status} ", style) for status, glyph, style in present]
        if length(counts) + length(state) + min(len(self.app.title), 14) + 10 > width:
            counts = [(f" {glyph} {tally[status]:,} ", style) for status, glyph, style in present]
        room = max(width - length(counts) - length(state) - 10, 0)
        left: Line = [(" tuimon  ", "accent bold"), (cell(self.app.title, room).rstrip(), ""), *state]
        lines = [spread(left, counts, width)]
        hidden = len(self._problems) - _MOST_PROBLEMS
        for number, problem in enumerate(self._problems[:_MOST_PROBLEMS], 1):
            more = f" +{hidden} more under i " if hidden > 0 and number == _MOST_PROBLEMS else ""
            lines.append(spread([(f" ! {problem}", "warn")], [(more, "muted")], width))
        return lines

    @property
    def _problems(self) -> tuple[str, ...]:
        return self.scene.snapshot.problems if self.scene.snapshot else ()

    def _state(self) -> Line:
        scene, state = self.scene, []
        if self.view.query:
            state += [
                (f"  /{self.view.query}", "accent"),
                (f" {len(scene.runs)}/{len(scene.all_runs)}", "muted"),
            ]
        if scene.snapshot and (share := scene.snapshot.loading) is not None:
            state += [("  reading ", "muted"), *bar(share, 8, "accent"), (f" {int(share * 100)}%", "muted")]
        return state
