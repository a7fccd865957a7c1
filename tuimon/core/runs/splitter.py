"""Cuts a tracker's draft into one draft for each run, and gives each a note for each resume.

Only the main curve is judged, since other series may count epochs, episodes or seconds. They are cut at
the same time as it is. Steps stay as the tracker stored them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tuimon.core.draft import Draft, Note
from tuimon.core.formats.base import Origin
from tuimon.core.model import Series, points_of
from tuimon.core.runs import boundaries
from tuimon.core.runs.boundaries import Boundary
from tuimon.core.runs.breaks import Break, BreakFinder
from tuimon.core.store.column import new_lineage
from tuimon.core.vocabulary import names


@dataclass
class _CutSearch:
    """The search for the first point of a series that was written after a break."""

    # No point before this one was.
    index: int
    is_found: bool = False


@dataclass
class _SeriesCuts:
    """What is known of one series, so that the next call need only look at its new points."""

    # By the break, and the index at which the search began.
    searches: dict[tuple[int, int], _CutSearch] = field(default_factory=dict)
    # By the start of the part, and its end unless it is still growing.
    parts: dict[tuple[int, int | None], Series] = field(default_factory=dict)


class DraftSplitter:
    """Follows one draft as it grows. The first run keeps the draft's key.

    `has_run_id`: the tracker says that the draft is one run, so a restart is only marked as a resume.
    `needs_loss`: the draft is one of many files of a run, so a score cannot stand in for the loss.
    """

    def __init__(self, origin: Origin, *, has_run_id: bool, needs_loss: bool) -> None:
        self._source, self._loss_name = origin.source, origin.settings.loss
        self._has_run_id, self._needs_loss = has_run_id, needs_loss
        self._finder = BreakFinder()
        # By the lineages of the main curve and of the series.
        self._cuts: dict[tuple[int, int], _SeriesCuts] = {}
        self._notes: dict[tuple[int, int], Note] = {}
        self._last: tuple[Draft, list[Draft]] | None = None

    def split(self, draft: Draft) -> list[Draft]:
        if self._last is None or self._last[0] is not draft:
            self._last = draft, self._split(draft)
        return self._last[1]

    def _split(self, draft: Draft) -> list[Draft]:
        main = self._main_curve(draft.series)
        breaks = self._finder.find(main) if main else ()
        if not main or not breaks:
            return [draft]
        # For each run, the index at which it begins in each series, and its resumes.
        starts: list[list[int]] = [[0] * len(draft.series)]
        resumes: list[list[Note]] = [[]]
        for found in breaks:
            kind = found.kind
            if kind is Boundary.NEW_RUN:
                pairs = zip(draft.series, starts[-1], strict=True)
                cuts = [self._cut(main, series, found, start) for series, start in pairs]
                is_outlasted = _is_outlasted(draft, starts[-1], cuts)
                kind = boundaries.weigh_restart(has_run_id=self._has_run_id, is_outlasted=is_outlasted)
                if kind is Boundary.NEW_RUN:
                    starts.append(cuts)
                    resumes.append([])
            if kind is Boundary.RESUME:
                resumes[-1].append(self._resume_note(main, found))
        if len(starts) == 1:
            return [replace(draft, notes=(*resumes[0], *draft.notes))]
        return self._runs(draft, main, starts, resumes)

    def _main_curve(self, curves: Sequence[Series]) -> Series | None:
        """The training loss, or else the first score. Lengths do not count, so growth changes no choice."""
        trained = [series for series in curves if series.split == "train"]
        if chosen := next((series for series in trained if series.name == self._loss_name), None):
            return chosen
        ranks = [names.loss_rank(series.name) for series in trained]
        if loss_ranks := [rank for rank in ranks if rank is not None]:
            return trained[ranks.index(min(loss_ranks))]
        if self._needs_loss:
            return None
        return next((series for series in trained if names.better(series.name)), None)

    def _cut(self, main: Series, series: Series, found: Break, start: int) -> int:
        """The index of the first point of `series`, from `start` on, that belongs after the break."""
        if series is main:
            return found.index
        searches = self._cuts_of(main, series).searches
        search = searches.setdefault((found.index, start), _CutSearch(start))
        if not search.is_found:
            search.index = _first_after(series, found, start, search.index)
            search.is_found = search.index < len(series)
        return search.index

    def _cuts_of(self, main: Series, series: Series) -> _SeriesCuts:
        return self._cuts.setdefault((main.lineage, series.lineage), _SeriesCuts())

    def _resume_note(self, main: Series, found: Break) -> Note:
        key = main.lineage, found.index
        if key not in self._notes:
            text, time = f"back to step {found.step:,.0f}", found.time if found.time > 0 else None
            self._notes[key] = Note(kind="resume", text=text, step=found.step, time=time, source=self._source)
        return self._notes[key]

    def _runs(
        self, draft: Draft, main: Series, starts: list[list[int]], resumes: list[list[Note]]
    ) -> list[Draft]:
        runs = []
        for number, (begins, ends) in enumerate(pairwise([*starts, [len(each) for each in draft.series]])):
            spans = zip(draft.series, begins, ends, strict=True)
            parts = tuple(self._part(main, series, begin, end) for series, begin, end in spans if begin < end)
            key = f"{draft.key}{number + 1}" if number else draft.key
            if number == len(starts) - 1:
                runs.append(replace(draft, key=key, series=parts, notes=(*resumes[number], *draft.notes)))
            else:
                times = [float(part.time[-1]) for part in parts if part.time[-1] > 0]
                run = Draft(key=key, name=draft.name, series=parts, notes=tuple(resumes[number]))
                runs.append(
                    replace(run, config=draft.config, superseded=True, last_write=max(times, default=None))
                )
        return runs

    def _part(self, main: Series, series: Series, start: int, end: int) -> Series:
        """A view of these points. It keeps its lineage while it only grows."""
        parts = self._cuts_of(main, series).parts
        key = start, end if end < len(series) else None
        before = parts.get(key)
        if before is None or len(before) != end - start:
            parts[key] = points_of(
                series,
                slice(start, end),
                lineage=new_lineage() if before is None else before.lineage,
                settled=max(0, min(series.settled, end) - start),
            )
        return parts[key]


def _first_after(series: Series, found: Break, start: int, searched: int) -> int:
    """The first point from `searched` on that is after the break, or else the length of the series.

    Between the main curve's two points, the old run may log a last evaluation and the new run a first one.
    There the series' own step tells which it is.
    """
    if searched >= len(series):
        return len(series)
    step, time = series.step[searched:], series.time[searched:]
    has_fallen = np.append(False, step[1:] < step[:-1])
    if searched > start:
        has_fallen[0] = step[0] < series.step[searched - 1]
    else:
        has_fallen[0] = step[0] <= found.step and time[0] > (found.time_before + found.time) / 2
    if found.time < found.time_before:
        is_after = has_fallen  # The writer gave times of its own, which tell nothing.
    else:
        is_later = (time >= found.time) & (time > found.time_before)
        is_after = is_later | (has_fallen & (time >= found.time_before))
    return searched + int(is_after.argmax()) if is_after.any() else len(series)


def _is_outlasted(draft: Draft, starts: Sequence[int], cuts: Sequence[int]) -> bool:
    """Whether any series goes on counting across its cut. One that stands by position always would."""
    return any(
        start < cut < len(series) and series.step[cut - 1] < series.step[cut]
        for series, start, cut in zip(draft.series, starts, cuts, strict=True)
        if series.name not in draft.stepless
    )
