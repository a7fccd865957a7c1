"""Records how the breaks of each run were read, so that a user can review and correct them."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.core.model import BreakKind, Doubt, OfferedBreaks
from tuimon.core.runs.boundaries import Boundary, Point, Sign

# More would tell the user nothing new.
_DOUBTS_PER_RUN = 3
_BOUNDARY_WORDS = {
    Boundary.NONE: "the same run",
    Boundary.NEXT_EPOCH: "the next epoch",
    Boundary.NEW_RUN: "a new run",
    Boundary.RESUME: "a resume",
}


class BreakRecords:
    """A break that begins a run belongs to that run, since it is the one that a user would join."""

    def __init__(self) -> None:
        # Whether a first step that came again has begun a run.
        self.has_split_at_repeat = False
        self._doubts: dict[int, list[Doubt]] = {}
        # By run, and by their kind and whether they begin it: the line of the first break, and their number.
        self._counts: dict[int, dict[tuple[BreakKind, bool], tuple[int, int]]] = {}

    def doubts_of(self, run: int) -> Sequence[Doubt]:
        """The run's first breaks that were close calls."""
        return self._doubts.get(run, ())

    def offers_of(self, run: int) -> tuple[OfferedBreaks, ...]:
        return tuple(
            OfferedBreaks(kind=kind, begins_run=begins_run, count=count, line=line)
            for (kind, begins_run), (line, count) in self._counts.get(run, {}).items()
        )

    def count(self, run: int, kind: BreakKind, boundary: Boundary, point: Point) -> None:
        counts, begins_run = self._counts.setdefault(run, {}), boundary is Boundary.NEW_RUN
        first_line, count = counts.get((kind, begins_run), (point.line, 0))
        counts[kind, begins_run] = (first_line, count + 1)
        self.has_split_at_repeat |= begins_run and kind == "repeat"

    def doubt_turn(self, run: int, point: Point) -> None:
        """The point was given to this run, though the one before it is another's. Once is enough to tell."""
        if run not in self._doubts:
            reason = "trainings seem to write in turn, and only their counts and values tell them apart"
            self.doubt(run, Boundary.NONE, point, [Sign(0, reason)])

    def doubt(self, run: int, boundary: Boundary, point: Point, signs: Sequence[Sign]) -> None:
        doubts = self._doubts.setdefault(run, [])
        if len(doubts) < _DOUBTS_PER_RUN:
            doubt = Doubt(
                topic="runs",
                choice=_BOUNDARY_WORDS[boundary],
                runner_up=_BOUNDARY_WORDS[
                    Boundary.NONE if boundary is Boundary.NEW_RUN else Boundary.NEW_RUN
                ],
                reasons=tuple(sign.text for sign in signs),
                line=point.line,
                offset=point.offset,
            )
            doubts.append(doubt)
