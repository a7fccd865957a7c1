"""The top line: what is watched, how much is read or skipped, and how many runs are in each state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from textual.geometry import Size

from tuimon.core.diagnosis.attention import needs_attention
from tuimon.core.model import Snapshot
from tuimon.ui.glyphs import LISTED_STATUS, listed_status
from tuimon.ui.news import news_line
from tuimon.ui.text import Line, bar, cell, length, spread
from tuimon.ui.widgets.pane import Pane

_MAX_PROBLEMS = 2
_LOGO = " tuimon  "
# The statuses lose their names before the title is cut to less than this.
_SHORTEST_TITLE = 14
# The statuses that are named, from the widest header to the narrowest.
_NAMED_STATUSES = (tuple(LISTED_STATUS), ("stalled", "failed", "unknown"), ())


class HeaderBar(Pane):
    """Below its first line it lists the problems that belong to no run."""

    def data_key(self) -> object:
        return self.model.snapshot

    def measure(self) -> Size:
        return Size(0, 1 + bool(self.model.news) + min(len(self._problems), _MAX_PROBLEMS))

    def draw(self, width: int, height: int) -> list[Line]:
        state = self._attention() + self._filter_and_reading()
        room = width - length(state) - len(_LOGO) - 1
        for named in _NAMED_STATUSES:
            counts = self._status_counts(named)
            if length(counts) + min(len(self.app.title), _SHORTEST_TITLE) <= room:
                break
        title = cell(self.app.title, max(room - length(counts), 0)).rstrip()
        left: Line = [(_LOGO, "accent bold"), (title, ""), *state]
        return [spread(left, counts, width), *self._news_lines(width), *self._problem_lines(width)]

    @property
    def _problems(self) -> tuple[str, ...]:
        return self.model.snapshot.problems if self.model.snapshot else ()

    def _attention(self) -> Line:
        """A lone run's verdict says as much."""
        troubled = _tally(self.model.snapshot)["attention"]
        if not troubled or len(self.model.all_runs) == 1:
            return []
        return [(f"  {troubled:,} {'needs' if troubled == 1 else 'need'} attention", "warn bold")]

    def _status_counts(self, named: Collection[str]) -> Line:
        tally = _tally(self.model.snapshot)
        line: Line = []
        for status, (glyph, style) in LISTED_STATUS.items():
            if tally[status]:
                name = f"{status} " if status in named else ""
                line.append((f" {glyph} {tally[status]:,} {name}", style))
        return line

    def _filter_and_reading(self) -> Line:
        model = self.model
        line: Line = []
        if self.view.query:
            line.append((f"  /{self.view.query}", "accent"))
            line.append((f" {len(model.runs)}/{len(model.all_runs)}", "muted"))
        if model.snapshot and (share := model.snapshot.loading) is not None:
            line += [("  reading ", "muted"), *bar(share, 8, "accent"), (f" {int(share * 100)}%", "muted")]
        if hidden := _tally(model.snapshot)["hidden"]:
            line.append((f"  {hidden:,} hidden", "muted"))
        if model.snapshot and model.snapshot.skipped:
            line += [(f"  {len(model.snapshot.skipped):,} skipped ", "muted"), ("F", "accent bold")]
        return line

    def _news_lines(self, width: int) -> list[Line]:
        model, seen = self.model, self.view.seen
        if not (model.news and seen):
            return []
        return [
            spread(
                news_line(model.news, seen, model.now), [("  U", "accent bold"), (" news ", "muted")], width
            )
        ]

    def _problem_lines(self, width: int) -> list[Line]:
        lines: list[Line] = [[(f" ! {problem}", "warn")] for problem in self._problems[:_MAX_PROBLEMS]]
        if hidden := len(self._problems) - len(lines):
            lines[-1] = spread(lines[-1], [(f" +{hidden} more under i ", "muted")], width)
        return lines


@lru_cache(maxsize=1)
def _tally(snapshot: Snapshot | None) -> Counter[str]:
    """How many runs have each listed status, are hidden, and need attention."""
    runs = snapshot.runs if snapshot else ()
    tally = Counter(map(listed_status, runs))
    tally["hidden"] = sum(run.hidden for run in runs)
    tally["attention"] = sum(needs_attention(run) for run in runs if not run.hidden)
    return tally
