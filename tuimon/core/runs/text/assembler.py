"""Brings the run index, the placed points and the notes of one file up to date with its tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import NamedTuple

import numpy as np

from tuimon.core.formats.base import Origin
from tuimon.core.formats.text.kept_lines import END, KeptLines
from tuimon.core.formats.text.parser import TextParser
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.frozen import frozen
from tuimon.core.inference.clock import LogClock
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.joining import CurveFinder
from tuimon.core.inference.layout import Layout, find_layout
from tuimon.core.inference.main_curve import MainCurve, MainCurveFinder
from tuimon.core.inference.points import CurvePoints
from tuimon.core.inference.rows import rows_of
from tuimon.core.inference.selection import (
    RunSummary,
    SeriesCandidate,
    SeriesChoice,
    is_only_evaluation,
    select_series,
)
from tuimon.core.runs.ranks import are_copies
from tuimon.core.runs.text.added_curves import CurveAdder
from tuimon.core.runs.text.curve_groups import CurveGroup, GroupColumns, group_curves
from tuimon.core.runs.text.file_corrections import FileCorrections
from tuimon.core.runs.text.notes import NotesByRun
from tuimon.core.runs.text.openings import Openings
from tuimon.core.runs.text.other_launches import find_leading_curves
from tuimon.core.runs.text.placement import shares_main_counter
from tuimon.core.runs.text.run_index import RunIndex

# The log's latest time is looked for among so many last points, since not every line has one.
_LAST_TIMED_ROWS = 64


class GroupInRun(NamedTuple):
    """A group of curves that has points in some run."""

    group: CurveGroup
    curves: list[TextCurve]
    is_in_other_runs: bool


@frozen
class LinePreview:
    """What an unfinished line adds to the current run, for showing only."""

    # By their lineage, the points that gain one, with that one at their end.
    points: dict[int, CurvePoints] = field(default_factory=dict)
    # The line's step, if it is a row of the main curve.
    step: float | None = None
    # True if it is a row of the main curve that cannot be shown, because it might be a boundary.
    is_irregular: bool = False


class RunAssembler:
    def __init__(
        self, origin: Origin, tables: Mapping[int, NumberTable], kept: KeptLines, openings: Openings
    ) -> None:
        source = origin.source
        self.kept, self.openings = kept, openings
        self.notes = NotesByRun(source)
        self.main = MainCurve(None)
        # The name of the main curve if the tables are too short to show one, as a part of a log's can be.
        self.fallback: str | None = None
        self._source = source
        self.corrections = FileCorrections(origin, tables)
        self._tables = self.corrections.tables
        # The curves that stand in for the main one in launches that do not print it.
        self._leading: list[TextCurve] = []
        self._index: RunIndex | None = None
        # A layout whose `has_point_per_step` the later rows have not borne out.
        self._belied_layout: Layout | None = None
        self._finder = MainCurveFinder(self._tables)
        self._curve_finder = CurveFinder(self._tables)
        # Spares included.
        self.curves: list[TextCurve] = []
        self._adder = CurveAdder(self._tables)
        self._curves_by_group: dict[GroupColumns, list[TextCurve]] = {}
        self._groups: dict[GroupColumns, CurveGroup] = {}
        # What all placed points and notes depend on. When it changes, they are placed again.
        self._basis: tuple[Layout | None, LogClock, float] | None = None
        self._time_shift = 0.0

    @classmethod
    def of_parser(cls, origin: Origin, parser: TextParser) -> RunAssembler:
        return cls(origin, parser.tables.by_number, parser.kept, Openings(parser.places, parser.templates))

    @property
    def index(self) -> RunIndex | None:
        """None until there is a point."""
        return self._index if self._index is not None and self._index.launches else None

    def update(self, modified: float) -> None:
        """Take in what is new in the tables and the kept lines. `modified` is the file's last write."""
        if self.corrections.update():
            self._finder = MainCurveFinder(self._tables)
            self._curve_finder = CurveFinder(self._tables)
            self._index, self._basis = None, None
        layout = self._find_layout(modified)
        changed_from = self._update_index(layout)
        layout = None if self._index is None else self._index.layout

        index = self.index
        if index is None:
            clock, self._time_shift = LogClock.of((), modified), 0.0
        else:
            clock = index.layout.clock
            self._time_shift = clock.shift(
                float(np.fmax.reduce(index.time.view[-_LAST_TIMED_ROWS:])), modified
            )
        if (basis := (layout, clock, self._time_shift)) != self._basis:
            self._basis, changed_from = basis, -1

        self._discard_from(changed_from)
        self.notes.update(self.kept.events, index, self._tables, clock, self._time_shift)
        if index is not None:
            self._update_groups(index)

    def preview(self, unfinished: Mapping[int, NumberTable]) -> LinePreview:
        """Place the rows of an unfinished line (see `UnfinishedLine.rows`) without storing them."""
        index = self.index
        if index is None or not unfinished:
            return LinePreview()
        main, unfinished = None, self.corrections.corrected(unfinished)
        for number, metrics in index.layout.main_columns:
            if number in unfinished and len(row := index.own_rows(rows_of(unfinished[number], metrics))):
                if (main := index.preview(row)) is None:
                    return LinePreview(is_irregular=True)
                break
        shown = (group.preview(index, self._time_shift, unfinished, main) for group in self._groups.values())
        points = {each.lineage: each for each in shown if each is not None}
        return LinePreview(points, step=None if main is None else float(main.step[0]))

    def groups_by_run(self) -> list[list[GroupInRun]]:
        """For each run, the groups that have points in it."""
        by_run: dict[int, list[GroupInRun]] = defaultdict(list)
        for columns, group in self._groups.items():
            runs = set().union(*(store.runs for store in group.by_device.values()))
            for run in runs:
                by_run[run].append(GroupInRun(group, self._curves_by_group[columns], len(runs) > 1))
        return [] if self.index is None else [by_run[run] for run in range(len(self.index.launches))]

    def main_of(self, groups: Sequence[GroupInRun]) -> MainCurve:
        """The curve that leads a run, given its entry of `groups_by_run`."""
        if not self._leading:
            return self.main
        present = [curve for group in groups for curve in group.curves]
        if self.main.curve in present:
            return self.main
        # A leading curve may be only a part of one that is placed.
        wholes = (curve for part in self._leading for curve in present if part.columns[0] in curve.columns)
        other = next(wholes, None)
        return self.main if other is None else MainCurve(other)

    def choose_series(self, run: int, groups: Sequence[GroupInRun]) -> list[SeriesChoice]:
        """What becomes of each curve of a run, given its entry of `groups_by_run`."""
        index = self.index
        assert index is not None
        first_point = index.launches[0].first.offset
        candidates = []
        for group, curves, is_in_other_runs in groups:
            stores = sorted(group.by_device.items())
            by_device = [(device, points) for device, store in stores if len(points := store.points(run))]
            for column, curve in enumerate(curves):
                first, *others = (points.values[column] for _, points in by_device)
                candidate = SeriesCandidate(
                    curve,
                    column,
                    by_device,
                    devices_agree=all(are_copies(first, other) for other in others),
                    is_in_preamble=curve.first_offset < first_point,
                    is_in_other_runs=is_in_other_runs,
                    varies=any(column in store.varying for _, store in stores),
                )
                candidates.append(candidate)
        candidates.sort(key=lambda candidate: candidate.curve.columns[0])
        launch = index.launches[run]
        summary = RunSummary(
            launch.first.offset,
            launch.last.offset,
            len(launch.resumes),
            index.layout.axis == "epoch" or index.layout.has_point_per_epoch,
        )
        return select_series(candidates, summary, self.main_of(groups), self.corrections.settings.named)

    def _update_index(self, layout: Layout | None) -> int:
        """Returns what `RunIndex.update` does."""
        if layout is None:
            self._index = None
            return END
        if layout == self._belied_layout:
            layout = replace(layout, has_point_per_step=False)
        if self._index is None or self._index.layout != layout:
            self._index = RunIndex(layout, self._tables, self.kept, self.openings, self.corrections)
        changed_from = self._index.update()
        if self._index.belies_layout:
            self._belied_layout = layout
            return self._update_index(layout)
        return changed_from

    def _find_layout(self, modified: float) -> Layout | None:
        before, settings = self.main.curve, self.corrections.settings
        has_new_curves = self._curve_finder.update()
        found = self._curve_finder.curves
        main = self._finder.find(found, settings)
        if main.curve is None and self.fallback:
            main = self._finder.find(found, replace(settings, loss=self.fallback))
        self.main, self.curves = self._adder.add(settings.loss_also, main, found)
        if has_new_curves or self.main.curve is not before:
            named = settings.named
            placed = [
                curve
                for curve in self.curves
                if not curve.is_spare
                or curve is self.main.curve
                or any(map(curve.is_called, named))
                or is_only_evaluation(curve, self.curves)
            ]
            self._curves_by_group = group_curves(placed)
        if self.main.curve is None:
            return None
        layout = find_layout(self._tables, self.main.curve, self.kept.launch_lines.offset.view, modified)
        self._leading = find_leading_curves(self._tables, self.curves, layout, self.kept, self.openings)
        if self.main.runner_up and self.main.runner_up.curve in self._leading:
            # Each is the loss of its own runs.
            self.main = replace(self.main, runner_up=None, is_close=False)
        others = [column for curve in self._leading for column in curve.columns]
        return replace(layout, main_columns=(*layout.main_columns, *others)) if others else layout

    def _discard_from(self, offset: int) -> None:
        """Drop whatever has placed a line at or after this offset, so that it is placed again."""
        if self.notes.last_offset >= offset:
            self.notes = NotesByRun(self._source)
        self._groups = {
            columns: group
            for columns, group in self._groups.items()
            if group.last_offset < offset and columns in self._curves_by_group
        }

    def _update_groups(self, index: RunIndex) -> None:
        for columns in self._curves_by_group:
            group = self._groups.get(columns)
            if group is not None and not group.has_new_rows:
                continue
            by_own_counter = shares_main_counter(index, self._tables, columns)
            if group is None or group.by_own_counter != by_own_counter:
                group = self._groups[columns] = CurveGroup(columns, self._tables, by_own_counter)
            group.update(index, self._time_shift)
