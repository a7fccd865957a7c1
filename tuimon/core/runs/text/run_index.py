"""Divides the rows of the main curve into runs, and gives each its step, epoch and time.

Rows whose counter simply rises are taken in bulk. For any other row, this module gathers the evidence, asks
`runs.boundaries` what it means, and applies the answer.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuimon.core.draft import NoteKind
from tuimon.core.formats.text.kept_lines import END, KeptLines
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.clock import Rollover
from tuimon.core.inference.epoch_scale import plain_bars
from tuimon.core.inference.layout import Layout
from tuimon.core.inference.rounded_steps import unrounded
from tuimon.core.inference.rows import TableRows, merged, new_rows, rows_of
from tuimon.core.model import BreakKind
from tuimon.core.runs.boundaries import (
    INTERLEAVED_ROWS,
    Boundary,
    Launch,
    Point,
    Resume,
    classify,
    joined,
    kind_of_break,
    other_process,
    signs_of_doubt,
    start_next_epoch,
)
from tuimon.core.runs.text.break_records import BreakRecords
from tuimon.core.runs.text.file_corrections import FileCorrections
from tuimon.core.runs.text.launch_signs import (
    changes_line,
    events_between,
    find_launch,
    first_restarted_row,
    follows_new_bar,
    may_hold_launch,
)
from tuimon.core.runs.text.openings import Openings
from tuimon.core.settings import Action, BreakChoice
from tuimon.core.store.column import Column, Floats, Ints, Mask, differences

# The run of rows that belong to none.
NO_RUN = -1
# Processes are taken to write in turn for so many rows after one of them has come back.
TURN_ROWS = 8
# A counter that rises by more than this many strides may be another process's, or another training's.
_JUMP_STRIDES = 2
# Another rank may open its bar when the first is this many strides into the training.
_LATE_RANK_STRIDES = 4
# So many first rows of a run are judged one by one while they stand at its first step.
_REPEATS_JUDGED = 64
# A file with more points that repeat a step prints several for each, at least in some launch.
_MAX_LAUNCHES_OF_ONE_POINT = 8


class Placement(NamedTuple):
    """For each of some rows, its run and where it stands in that run."""

    run: Ints
    step: Floats
    epoch: Floats
    time: Floats


class Segments:
    """The file as consecutive ranges of offsets. Within one, the run and its `base` are fixed."""

    def __init__(self) -> None:
        # Where each begins, in the file and among the main curve's rows.
        self.offset, self.first_row = Column(np.int64), Column(np.int64)
        self.run = Column(np.int64)
        # As in `Launch`.
        self.base, self.epoch_length = Column(), Column()

    def begin(self, offset: int, run: int, first_row: int, launch: Launch) -> None:
        self.offset.extend([offset])
        self.run.extend([run])
        self.first_row.extend([first_row])
        self.base.extend([launch.base])
        self.epoch_length.extend([launch.epoch_length])


class RunIndex:
    """The main curve's rows through all the runs of a file. Every other row is placed against them."""

    def __init__(
        self,
        layout: Layout,
        tables: Mapping[int, NumberTable],
        kept: KeptLines,
        openings: Openings,
        corrections: FileCorrections,
    ) -> None:
        self.layout = layout
        self.launches: list[Launch] = []
        # The index in `launches` of the run that was written to last.
        self.current = 0
        # The offset at which each run's lines begin.
        self.starts: list[int] = []
        self.segments = Segments()
        self.breaks = BreakRecords()
        self.offset, self.step, self.epoch, self.time = Column(np.int64), Column(), Column(), Column()
        # The rows at which the file passes back to a run that it had left.
        self.returns = Column(np.int64)
        self._tables = tables
        self._kept, self._openings = kept, openings
        self._is_bar = tables[layout.main_columns[0][0]].schema.is_bar
        self._edits, self._choices = corrections.run_edits, corrections.breaks
        # The latest run's first row, and the latest row that was judged to stand at its first step.
        self._first_row, self._row_at_first_step = 0, -1
        # How many rows have repeated a step with another value, and the last row's count and value.
        self._repeats = 0
        self._last_read = (nan, nan)
        self._rows_taken = [0] * len(layout.main_columns)
        # Whether the latest row was set aside as no point of any run, and the offset of the last that was.
        self._follows_aside = False
        self._last_aside = -1
        # The row at which the file last passed from one run to another.
        self._last_switch = -INTERLEAVED_ROWS - 1
        self._rollover = Rollover()

    def __len__(self) -> int:
        return len(self.offset)

    @property
    def belies_layout(self) -> bool:
        """Whether later rows repeat their step so often that the launches of one point were probably none."""
        has_many = self._repeats > _MAX_LAUNCHES_OF_ONE_POINT
        return has_many and self.layout.has_point_per_step and self.breaks.has_split_at_repeat

    def update(self) -> int:
        """Take the tables' new rows. Returns the offset from which other lines may have changed their run.

        That lies before the new rows when a launch takes the lines that precede its first point.
        """
        known = len(self.segments.offset)
        for printed in new_rows(self._tables, self.layout.main_columns, self._rows_taken):
            if len(rows := self.own_rows(printed)):
                self._append(rows)
        return int(self.segments.offset.view[known:].min(initial=END))

    def own_rows(self, printed: TableRows) -> TableRows:
        """Of the main curve's rows, those that are indexed: the leading device's, if they have a count."""
        rows = self._with_counters(self.layout.of_leading_device(printed))
        if self.layout.axis == "position":
            return rows
        has_count = np.isfinite(rows[self.layout.axis])
        return rows if has_count.all() else rows.where(has_count)

    def preview(self, row: TableRows) -> Placement | None:
        """Where one more of `own_rows` would stand, or None if it might be a boundary. Changes nothing."""
        is_break, is_jump = self._irregular(row)
        if is_break[0] or (is_jump[0] and self._may_interleave(len(self))):
            return None
        step = self._steps(self._counts_on_axis(row), len(self))
        time, _ = self.layout.clock.read_in_order(row["timestamp"], self._rollover)
        return Placement(np.array([self.current]), step, row["epoch"], time)

    def _with_counters(self, rows: TableRows) -> TableRows:
        """Of lines that lead different launches, one may print the counter that another has to borrow."""
        for counter, total, marker in (
            ("step", "total_steps", self.layout.step_marker),
            ("epoch", "total_epochs", self.layout.epoch_marker),
        ):
            own = next((column for name, column in rows.coordinates.items() if name == counter), None)
            if marker is not None and own is not None and (lacks := np.isnan(own)).any():
                others = rows.where(lacks)
                kept = {
                    name: each for name, each in others.coordinates.items() if name not in (counter, total)
                }
                parts = (rows.where(~lacks), replace(others, coordinates=kept))
                return merged([self._with_counters(each) for each in parts])
        return self.layout.with_counters(self._tables, rows)

    def _append(self, rows: TableRows) -> None:
        step, is_point = self._divide(rows)
        points: Mask | slice = slice(None) if is_point.all() else is_point
        source = self._rows_of_only_table()
        self.offset.extend(rows.offset[points], source.offset if source else None)
        self.step.extend(step[points])
        self.epoch.extend(rows["epoch"][points], source.coordinates.get("epoch") if source else None)
        time, self._rollover = self.layout.clock.read_in_order(rows["timestamp"][points], self._rollover)
        self.time.extend(time)

    def _divide(self, rows: TableRows) -> tuple[Floats, Mask]:
        """Give the rows to their runs. Returns the step of each, and whether it is a point of any run."""
        printed_counts = self._counts(rows)
        columns_of_point: list[NDArray[Any]] = [rows.offset, printed_counts, rows["epoch"], rows.values[0]]
        columns_of_point += [rows["total_steps"], rows["total_epochs"], rows.line, rows["timestamp"]]
        counts = self._counts_on_axis(rows)
        step, is_point = np.empty(len(rows)), np.ones(len(rows), np.bool_)
        is_break, is_jump = self._irregular(rows)
        if self.layout.has_point_per_step:
            self._count_repeats(rows)
        # The rows before `start` are dealt with, and row `start` will have this number in the index.
        start, number = 0, len(self)

        def point_at(row: int) -> Point:
            return Point(*[column.item(row) for column in columns_of_point])

        def continue_run_until(end: int) -> None:
            nonlocal start, number
            if end > start:
                launch = self.launches[self.current]
                step[start:end] = self._steps(counts[start:end], number)
                number += end - start
                launch.last, launch.last_row = point_at(end - 1), number - 1
                start = end

        # A stack, with the next row on top.
        irregular = np.flatnonzero(is_break | is_jump)[::-1].tolist()
        while irregular:
            row = irregular.pop()
            if not (is_break[row] or self._may_interleave(number + row - start)):
                continue
            continue_run_until(row)
            point = point_at(row)
            self._judge(point, number)
            if point.count == self.launches[-1].first.count and not self._follows_aside:
                self._row_at_first_step = number
            if self._follows_aside:
                is_point[row], start = False, row + 1
            if row + 1 < len(rows) and self._must_judge(number + 1, printed_counts[row + 1]):
                if irregular[-1:] != [row + 1]:
                    irregular.append(row + 1)
                is_break[row + 1] = True
        continue_run_until(len(rows))
        return step, is_point

    def _count_repeats(self, rows: TableRows) -> None:
        before, counts, values = self._last_read, self._counts(rows), rows.values[0]
        is_repeat = (counts[1:] == counts[:-1]) & (values[1:] != values[:-1])
        self._repeats += int(np.count_nonzero(is_repeat))
        if counts[0] == before[0] and values[0] != before[1]:
            self._repeats += 1
        self._last_read = (counts[-1], values[-1])

    def _counts(self, rows: TableRows) -> Floats:
        """Each row's `Point.count`."""
        return rows["step" if self.layout.axis == "step" else "epoch"]

    def _counts_on_axis(self, rows: TableRows) -> Floats:
        """Each row's step before its run's `base` is added."""
        if self.layout.axis == "position":
            return len(self) + np.arange(1.0, len(rows) + 1)
        return self._counts(rows)

    def _steps(self, counts: Floats, row: int) -> Floats:
        """The steps of rows of the current run, given `_counts_on_axis` and the first one's number."""
        launch, stride = self.launches[self.current], self.layout.exact_stride
        if stride and not (launch.resumes or launch.base or launch.is_interleaved):
            return unrounded(counts, launch.first.count, row - self._first_row, stride)
        return launch.base + counts

    def _must_judge(self, row: int, count: float) -> bool:
        """Whether the next row of the index is judged even if its count simply rises.

        After an aside, it has to be compared with the run's last point. Where processes write in turn, it
        may fit several.
        """
        returns = self.returns.view
        is_amid_turns = self.layout.has_turns and len(returns) > 0 and row - returns[-1] <= TURN_ROWS
        return bool(self._follows_aside or is_amid_turns or self._repeats_first_step(row, count))

    def _repeats_first_step(self, row: int, count: float) -> bool:
        """Whether this row of the index stands at its run's first step, as the one before it does."""
        is_early = row - self._first_row < _REPEATS_JUDGED
        return is_early and row == self._row_at_first_step + 1 and count == self.launches[-1].first.count

    def _may_interleave(self, row: int) -> bool:
        return row - self._last_switch <= INTERLEAVED_ROWS

    def _rows_of_only_table(self) -> TableRows | None:
        """All rows taken so far, if they come from one table, whose columns can then be shared."""
        (number, _), *others = self.layout.main_columns
        return None if others else rows_of(self._tables[number]).where(slice(self._rows_taken[0]))

    def _irregular(self, rows: TableRows) -> tuple[Mask, Mask]:
        """Which rows break the count, and which jump ahead.

        A break is a fall, or a standstill or jump across which something else has changed.
        """
        last = self.launches[self.current].last if self.launches else Point(-1, nan, nan, nan)
        rise = differences(self._counts(rows), last.count)
        is_break = rise < 0
        if "epoch" in rows.coordinates:
            is_break |= differences(rows["epoch"], last.epoch) < 0
        still = np.flatnonzero(~(rise > 0) & ~is_break)
        if len(still):
            previous = np.where(still > 0, rows.offset[still - 1], last.offset)
            has_changed = _changes(rows["epoch"], last.epoch) | _changes(rows["total_epochs"], last.epochs)
            is_break[still] = has_changed[still] | may_hold_launch(self._kept, previous, rows.offset[still])
        is_break[0] |= not self.launches or self._must_judge(len(self), self._counts(rows)[0])
        for bar in self._counting_bars():
            is_break |= follows_new_bar(bar, last.offset, rows.offset, rows["total_steps"])
        for edit in self._edits:
            if last.offset < edit.offset <= rows.offset[-1]:
                is_break[rows.offset.searchsorted(edit.offset)] = True
        is_jump = rise > _JUMP_STRIDES * self.layout.stride
        if "total_steps" in rows.coordinates:
            is_break |= is_jump & _changes(rows["total_steps"], last.steps)
        return is_break, is_jump

    def _judge(self, point: Point, row: int) -> None:
        """Find out what an irregular point means, and make the run that it belongs to the current one."""
        self._follows_aside = False
        if not self.launches:
            self._begin_run(Launch(point, point, preamble=-1), 0, row)
            return
        launch = self.launches[self.current]
        gap = (max(launch.last.offset, self._last_aside), point.offset)
        launched_at = find_launch(self._kept, self.launches[0].first.offset, *gap)
        between = events_between(self._kept, *gap)
        if self.layout.announces_each_point:
            launched_at, between = None, between - {"start"}
        elif launched_at is not None:
            between.add("start")
        if is_other_stage := self._begins_other_stage(launch.last, point):
            between.add("start")
        edits = [edit.action for edit in self._edits if launch.last.offset < edit.offset <= point.offset]
        if not edits and "start" not in between and self._switch_process(point, row, between):
            return
        is_reopened = self._opens_again(launch, point)
        boundary = self._decide(point, between, edits, is_other_stage=is_other_stage, is_reopened=is_reopened)
        launch.follows_aside = boundary is Boundary.ASIDE
        match boundary:
            case Boundary.NEW_RUN:
                self._begin_next_run(point, row, launched_at)
                if not launch.epoch_length and (is_reopened or launch.last.count == launch.usual_end):
                    self.launches[-1].usual_end = launch.last.count
            case Boundary.ASIDE:
                self._set_aside(point, row)
            case Boundary.NEXT_EPOCH:
                start_next_epoch(launch, point, self.layout)
                self.segments.begin(point.offset, self.current, row, launch)
            case Boundary.RESUME:
                self._resume(Resume(point, row, is_announced="resume" in between))
            case Boundary.NONE if point.epoch > launch.last.epoch:
                launch.awaits_epoch = False

    def _decide(
        self,
        point: Point,
        between: set[NoteKind],
        edits: Sequence[Action],
        *,
        is_other_stage: bool,
        is_reopened: bool,
    ) -> Boundary:
        """What lies before the point, by the user's word or else by the rules. The answer is recorded."""
        launch, layout = self.launches[self.current], self.layout
        # The kind of break, which the user's choices name, rests only on what the log announces.
        announced, between = between, {*between, "start"} if is_reopened else between
        boundary = classify(launch, point, layout, between, self._is_bar)
        if is_other_stage and layout.epoch_fills_step:
            # Counts of different units cannot be compared.
            boundary = Boundary.NEW_RUN
        elif boundary is Boundary.NONE and self._is_taken_up_by_new_bar(launch, point):
            boundary = Boundary.RESUME
        kind = kind_of_break(boundary, launch, point, layout, announced)
        if choice := self._choice(edits, kind):
            boundary = Boundary.NEW_RUN if choice == "split" else joined(boundary, launch, point, layout)
        run = len(self.launches) if boundary is Boundary.NEW_RUN else self.current
        if not choice and (signs := signs_of_doubt(boundary, launch, point, layout, between, self._is_bar)):
            self.breaks.doubt(run, boundary, point, signs)
        if kind and not edits:
            self.breaks.count(run, kind, boundary, point)
        return boundary

    def _opens_again(self, launch: Launch, point: Point) -> bool:
        """Whether the log's opening precedes this point. Where the epoch rises, that tells nothing."""
        if point.epoch > launch.last.epoch or self.layout.axis == "position":
            return False
        if self._opens_first_epoch_again(launch, point):
            return True
        trained = (launch.first.offset, max(launch.last.offset, self._last_aside))
        return self._openings.comes_again(self.launches[0].first.offset, trained, point.offset)

    def _opens_first_epoch_again(self, launch: Launch, point: Point) -> bool:
        """A heading such as `Epoch 1/50` comes a second time, and the same batches are counted anew."""
        last, layout = launch.last, self.layout
        if layout.epoch_marker is None or layout.first_epoch is not None or launch.epoch_length:
            return False
        is_same_pass = point.epoch == launch.first.epoch and point.epochs > 1 and point.steps == last.steps
        if not (is_same_pass and point.count < last.count):
            return False
        headings = self._tables[layout.epoch_marker].offset.view
        first, start, end = headings.searchsorted((launch.first.offset, last.offset, point.offset)).tolist()
        return bool(first == start < end)

    def _begins_other_stage(self, last: Point, point: Point) -> bool:
        """The count goes back where another kind of line takes the curve over."""
        if not point.count < last.count or point.epoch > last.epoch:
            return False
        return not self._is_bar and changes_line(self._tables, self.layout.main_columns, last, point)

    def _is_taken_up_by_new_bar(self, launch: Launch, point: Point) -> bool:
        """The bar that counts the whole training opens again at 0, and leaps to where that had come."""
        if launch.epoch_length or not point.count > _LATE_RANK_STRIDES * self.layout.stride:
            return False
        after, offsets, totals = launch.last.offset, np.array([point.offset]), np.array([point.steps])
        return any(follows_new_bar(bar, after, offsets, totals)[0] for bar in self._counting_bars())

    def _counting_bars(self) -> list[NumberTable]:
        """The bars that may count the steps of a main curve which prints none."""
        if self.layout.step_marker is not None:
            marker = self._tables[self.layout.step_marker]
            return [marker] if marker.schema.is_bar else []
        return plain_bars(self._tables) if self.layout.epoch_scale else []

    def _choice(self, edits: Sequence[Action], kind: BreakKind | None) -> BreakChoice | None:
        """What the user has said of this place, or else of its kind."""
        if edits:
            return "split" if edits[-1] == "split_runs" else "join"
        return (self._choices.get(kind) if kind else None) or self._choices.get("any")

    def _switch_process(self, point: Point, row: int, between: Collection[NoteKind]) -> bool:
        """Pass to another run if the point carries that on. Returns whether it does."""
        if not (self.layout.axis == "step" or self.layout.has_turns):
            return False
        is_resumed = "resume" in between
        other = other_process(self.launches, self.current, point, row, self.layout.stride, is_resumed)
        if other is None or other == self.current:
            return False
        self.launches[self.current].is_interleaved = self.launches[other].is_interleaved = True
        self.current, self._last_switch = other, row
        self.returns.extend([row])
        if not is_resumed:
            self.breaks.doubt_turn(other, point)
        self.segments.begin(point.offset, other, row, self.launches[other])
        return True

    def _begin_next_run(self, point: Point, row: int, launched_at: int | None) -> None:
        first_point, last = self.launches[0].first.offset, self.launches[self.current].last
        start = (
            first_restarted_row(self._tables, first_point, last, point)
            if launched_at is None
            else launched_at
        )
        # A second process may have printed its settings before the first one's last point.
        lines = self._kept.launch_lines
        earlier = lines.offset.view[lines.between(self.launches[-1].first.offset, start)]
        preamble = min(last.offset, int(earlier[-1]) - 1) if len(earlier) else last.offset
        self._last_switch = row
        self._begin_run(Launch(point, point, preamble), start, row)

    def _begin_run(self, launch: Launch, start: int, row: int) -> None:
        launch.base = -row if self.layout.axis == "position" else 0
        self.current, self._first_row = len(self.launches), row
        self.launches.append(launch)
        self.starts.append(start)
        self.segments.begin(start, self.current, row, launch)

    def _set_aside(self, point: Point, row: int) -> None:
        launch = self.launches[self.current]
        self._follows_aside, self._last_aside = True, point.offset
        self.segments.begin(point.offset, NO_RUN, row - 1, launch)
        self.segments.begin(point.offset + 1, self.current, row - 1, launch)

    def _resume(self, resume: Resume) -> None:
        launch, point = self.launches[self.current], resume.point
        launch.resumes.append(resume)
        if launch.epoch_length:
            epochs_back = 0 if isnan(point.epoch) else launch.last.epoch - point.epoch
            launch.base = max(0, launch.base - launch.epoch_length * epochs_back)
        self.segments.begin(point.offset, self.current, resume.row, launch)


def _changes(values: Floats, previous: float) -> Mask:
    """Where a value differs from the one before it, and both are known."""
    return np.abs(differences(values, previous)) > 0
