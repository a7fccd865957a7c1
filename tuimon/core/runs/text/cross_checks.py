"""Looks for signs that a run holds several trainings, in what the rules of `boundaries` never see.

Those judge only the breaks in the main curve's count. These checks read other lines, and the values.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from tuimon.core.formats.text.kept_lines import END, KeptLines
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.points import CurvePoints
from tuimon.core.model import Doubt
from tuimon.core.runs.boundaries import Launch
from tuimon.core.runs.text.launch_signs import events_between
from tuimon.core.runs.text.openings import Openings
from tuimon.core.runs.text.run_index import RunIndex
from tuimon.core.store.column import Floats
from tuimon.core.vocabulary.counters import tells_number_of_epochs
from tuimon.core.wording import number

# Only so many first rows of a run are looked at, so that a long log costs no more.
_CHECKED_ROWS = 2048
# Fewer epochs in a row may be those of a list of best results.
_MIN_EPOCHS = 3
# A leap is so many times the mean change from one point to the next.
_LEAP = 5
# Values are back at their start if they are this near, as a share of the way that they had come.
_NEAR_START = 0.2
_MIN_POINTS = 16


def other_epochs_doubts(index: RunIndex, run: int, tables: Mapping[int, NumberTable]) -> Iterator[Doubt]:
    """Other lines count the epochs from the start a second time, or where the main curve is not printed."""
    launch, own = index.launches[run], {each for each, _ in index.layout.main_columns}
    if launch.is_interleaved or launch.resumes:
        return
    span = (*index.starts[run : run + 2], END)[:2]
    for key, table in tables.items():
        if table.schema.has_named_epoch and key not in own and not tells_number_of_epochs(table.sample):
            yield from _doubts_of_table(table, launch, slice(*table.offset.view.searchsorted(span).tolist()))


def _doubts_of_table(table: NumberTable, launch: Launch, rows: slice) -> Iterator[Doubt]:
    epochs, size = table.coordinate("epoch"), rows.stop - rows.start
    if epochs is None or size < _MIN_EPOCHS:
        return
    offsets, lines = table.offset.view[rows], table.line.view[rows]
    # A bar goes to another stream, and so may stand far from the lines of its time.
    is_report = bool(table.schema.metrics) and not table.schema.is_bar
    overlapping = 0
    for first, last in _ascents(epochs[rows][:_CHECKED_ROWS]):
        is_before = offsets[last] < launch.first.offset and size <= _CHECKED_ROWS
        if not (is_before or offsets[first] > launch.last.offset):
            overlapping += 1
            if overlapping > 1:
                reason = "other lines count the epochs from the start again"
                yield _doubt(int(lines[first]), int(offsets[first]), reason)
        elif is_report:
            reason = "several epochs are reported from here on, with no point of the main curve"
            yield _doubt(int(lines[first]), None, reason)


def _ascents(epochs: Floats) -> Iterator[tuple[int, int]]:
    """The first and last row of each stretch that rises through several epochs from the first."""
    edges = [0, *(np.flatnonzero(epochs[1:] < epochs[:-1]) + 1).tolist(), len(epochs)]
    for first, end in pairwise(edges):
        if end - first >= _MIN_EPOCHS and epochs[first] <= 1 and epochs[end - 1] > epochs[first] + 1:
            yield first, end - 1


def false_start_doubts(
    index: RunIndex, run: int, points: CurvePoints, openings: Openings, kept: KeptLines
) -> Iterator[Doubt]:
    """The file's first lines come again after the run's first point, and not after its second."""
    if points.settled < 3:
        return
    of_file, (first, second, third) = index.launches[0].first.offset, points.offset[:3].tolist()
    is_reopened = openings.comes_again(of_file, (first, first), second)
    is_once = is_reopened and not openings.comes_again(of_file, (second, second), third)
    if is_once and "resume" not in events_between(kept, first, second):
        yield _doubt(int(points.line[1]), second, "the log's first lines are printed again before it")


def repeat_doubts(points: CurvePoints, column: int) -> Iterator[Doubt]:
    """The first step comes twice with other values and other lines between, as few later steps do."""
    size = min(points.settled, _MIN_POINTS)
    steps, values = points.step[:size], points.values[column][:size]
    is_repeat = (steps[1:] == steps[:-1]) & (values[1:] != values[:-1]) & ~np.isnan(values[1:])
    if size < 2 or not is_repeat[0] or 2 * is_repeat[1:].sum() >= size - 1:
        return
    if points.line[1] > points.line[0] + 1:
        reason = "the first step comes twice, with another value"
        yield _doubt(int(points.line[1]), int(points.offset[1]), reason)


def leap_doubts(points: CurvePoints, column: int) -> Iterator[Doubt]:
    """Where no count rises to vouch for them, the values leap back to where they began."""
    size = min(points.settled, _CHECKED_ROWS)
    values = points.values[column][:size]
    if size < _MIN_POINTS or not np.isfinite(values).all():
        return
    with np.errstate(all="ignore"):
        changes, way = np.abs(np.diff(values)), np.abs(values - values[0])
        is_back = (way[1:] < _NEAR_START * way[:-1]) & (changes > _LEAP * changes.mean())
    for at in (np.flatnonzero(is_back) + 1).tolist():
        # The level before must have lasted, or it was itself the outlier.
        if at > 2 and (way[at] < _NEAR_START * way[at - 3 : at]).all():
            before, after = number(values[at - 1]), number(values[at])
            reason = f"the values leap from {before} back to {after}, near where they began"
            yield _doubt(int(points.line[at]), int(points.offset[at]), reason)
            return


def _doubt(line: int, offset: int | None, reason: str) -> Doubt:
    return Doubt(
        topic="runs",
        choice="the same run",
        runner_up="a new run",
        reasons=(reason,),
        line=line,
        offset=offset,
    )
