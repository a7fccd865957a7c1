"""Gives any row its run, step, epoch and time, from its own counters or from the main curve's rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tuimon.core.formats.text.interpret.schema import TableSchema
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.layout import FIRST_ROWS, Layout
from tuimon.core.inference.rows import TableColumns, TableRows, first_rows
from tuimon.core.runs.text.run_index import TURN_ROWS, Placement, RunIndex
from tuimon.core.store.column import Floats, Ints
from tuimon.core.vocabulary import counters

# A logger that leaves out a repeated time does so for fewer lines than this.
_MAX_UNTIMED_ROWS = 32
# A counter is the training's if this share of its first rows lie near the training's step.
_MIN_SHARE_NEAR = 0.8


def place(
    index: RunIndex, rows: TableRows, *, by_own_counter: bool, inherits_time: bool = False
) -> Placement:
    """Rows stand at the latest training step, or with `by_own_counter` at the step that they print.

    With `inherits_time`, a row that prints no time has that of the main curve's latest.
    """
    # A message that is glued to a bar's frame may print the time that the frame lacks.
    has_other_times = inherits_time or "timestamp" in rows.coordinates
    if (indexed := _as_indexed(index, rows)) and not (has_other_times and np.isnan(indexed.time).any()):
        return indexed
    segment, latest = _references(index, rows, by_own_counter=by_own_counter)
    run, offset = index.segments.run.view[segment], index.offset.view[latest]
    step, epoch, time = index.step.view[latest], index.epoch.view[latest], index.time.view[latest]
    is_indexed = offset == rows.offset
    # A row on a line of the main curve stands where that does, whichever rows are placed along with it.
    own_epoch = np.where(is_indexed, epoch, _own_epoch(rows, epoch))
    if by_own_counter:
        step = np.where(is_indexed, step, _step_by_own_counter(index, rows, segment, latest))
    own_time = rows["timestamp"]
    if "timestamp" in rows.coordinates:
        own_time = index.layout.clock.read_near(own_time, time, is_earlier=offset > rows.offset)
    if inherits_time:
        own_time = np.where(np.isnan(own_time), _last_known(index.time.view, latest), own_time)
    return Placement(run, step, own_epoch, np.where(is_indexed & ~np.isnan(time), time, own_time))


def _as_indexed(index: RunIndex, rows: TableRows) -> Placement | None:
    """The places of rows that are a stretch of the main curve's own, which need no search."""
    start = int(index.offset.view.searchsorted(rows.offset[0])) if len(rows) else 0
    own = slice(start, start + len(rows))
    if not np.array_equal(index.offset.view[own], rows.offset):
        return None
    # Rows that share a line stand where its last does.
    following = index.offset.view[start + 1 : own.stop + 1]
    if (following == rows.offset[: len(following)]).any():
        return None
    sizes = np.diff(rows.offset.searchsorted(index.segments.offset.view), append=len(rows))
    run = index.segments.run.view.repeat(sizes)
    return Placement(run, index.step.view[own], index.epoch.view[own], index.time.view[own])


def _references(index: RunIndex, rows: TableRows, *, by_own_counter: bool) -> tuple[Ints, Ints]:
    """For each row, its segment and the main curve's latest row. Before a run's first point, that point."""
    segment = index.segments.offset.view.searchsorted(rows.offset, "right") - 1
    latest = index.offset.view.searchsorted(rows.offset, "right") - 1
    latest = np.maximum(latest, index.segments.first_row.view[segment])
    if by_own_counter and len(index.returns) and index.layout.axis != "position":
        mixed, own = _rows_of_own_process(index, rows[index.layout.axis], latest)
        latest[mixed] = own
        segment[mixed] = index.segments.offset.view.searchsorted(index.offset.view[own], "right") - 1
    return segment, latest


def _rows_of_own_process(index: RunIndex, counts: Floats, latest: Ints) -> tuple[Ints, Ints]:
    """Which rows stand among processes that write in turn, and the recent main row nearest to each count."""
    returns = index.returns.view
    has_returned = returns.searchsorted(latest, "right") > returns.searchsorted(latest - TURN_ROWS, "right")
    mixed = np.flatnonzero(has_returned & ~np.isnan(counts))
    recent = np.maximum(latest[mixed, None] - np.arange(TURN_ROWS), 0)
    nearest = np.abs(index.step.view[recent] - counts[mixed, None]).argmin(1)
    is_other = nearest > 0
    return mixed[is_other], (latest[mixed] - nearest)[is_other]


def _own_epoch(rows: TableRows, latest_epoch: Floats) -> Floats:
    if "epoch" not in rows.coordinates:
        return latest_epoch
    return np.where(np.isnan(rows["epoch"]), latest_epoch, rows["epoch"])


def _step_by_own_counter(index: RunIndex, rows: TableRows, segment: Ints, latest: Ints) -> Floats:
    step, epoch = index.step.view[latest], index.epoch.view[latest]
    is_indexed = index.offset.view[latest] == rows.offset
    if index.layout.axis == "position" or is_indexed.all():
        return step
    if index.layout.axis == "epoch":
        return _own_epoch(rows, epoch)
    if "epoch" in rows.coordinates:
        epochs_ahead = np.nan_to_num(_own_epoch(rows, epoch) - epoch)
        own_step = _own_step(index, rows, segment, step, epochs_ahead)
    else:
        own_step = index.segments.base.view[segment] + rows["step"]
    # A line may count through the whole run, though the training's count starts again with each epoch.
    own_step = np.where(np.abs(rows["step"] - step) < np.abs(own_step - step), rows["step"], own_step)
    return np.where(np.isnan(own_step) | is_indexed, step, own_step)


def _own_step(
    index: RunIndex, rows: TableRows, segment: Ints, latest_step: Floats, epochs_ahead: Floats
) -> Floats:
    """The printed steps on their runs' axes. A rank can be an epoch ahead of the leading one, or behind."""
    base, epoch_length = index.segments.base.view[segment], index.segments.epoch_length.view[segment]
    latest_count = latest_step - base
    is_first_to_wrap = (epoch_length == 0) & (epochs_ahead >= 1) & (rows["step"] < latest_count)
    guessed_length = np.fmax(rows["total_steps"], latest_count + index.layout.stride)
    step: Floats = (
        base + epochs_ahead * np.where(is_first_to_wrap, guessed_length, epoch_length) + rows["step"]
    )
    return step


def _last_known(times: Floats, rows: Ints) -> Floats:
    """The time at each of these rows, or at the nearest row before it that has one."""
    found = times[rows]
    for back in range(1, _MAX_UNTIMED_ROWS):
        missing = np.flatnonzero(np.isnan(found))
        if not len(missing):
            break
        found[missing] = times[np.maximum(rows[missing] - back, 0)]
    return found


def shares_main_counter(
    index: RunIndex, tables: Mapping[int, NumberTable], columns: Sequence[TableColumns]
) -> bool:
    """Whether the tables count the training's steps, rather than, say, an evaluation's batches."""
    layout = index.layout
    schema, main_schema = tables[columns[0][0]].schema, tables[layout.main_columns[0][0]].schema
    if layout.axis == "position" or (schema.is_running_average and not main_schema.is_running_average):
        return False
    if not {number for number, _ in columns}.isdisjoint(number for number, _ in layout.main_columns):
        return True
    if layout.axis == "step" and not _may_count_training_steps(schema, main_schema, layout):
        return False
    rows = layout.with_counters(tables, first_rows(tables, columns, FIRST_ROWS))
    if schema.split and "step" in schema.coordinates:
        main_total = first_rows(tables, layout.main_columns, 1)["total_steps"][0]
        if abs(rows["total_steps"][0] - main_total) > 0:
            return False
    return _keeps_pace(index, rows)


def _may_count_training_steps(schema: TableSchema, main_schema: TableSchema, layout: Layout) -> bool:
    if "step" not in schema.coordinates:
        return layout.step_marker is not None or layout.epoch_scale is not None
    if schema.step_rank >= counters.STEP:
        return True
    # A bar often counts something else, so its counter must have a surer name than the main curve's.
    return (
        schema.step_rank > main_schema.step_rank
        if schema.is_bar
        else schema.step_rank >= main_schema.step_rank
    )


def _keeps_pace(index: RunIndex, rows: TableRows) -> bool:
    """Whether the rows' own counter stays near the training's, and goes back only when that does."""
    stride = index.layout.stride
    segment, latest_row = _references(index, rows, by_own_counter=True)
    own, latest = _step_by_own_counter(index, rows, segment, latest_row), index.step.view[latest_row]
    # An evaluation may be reported late, but not much ahead of the training.
    is_near = (own >= latest / 2 - stride) & (own <= latest * 2 + 2 * stride)
    is_near |= index.offset.view[0] > rows.offset
    run = index.segments.run.view[segment]
    goes_back = (own[1:] < own[:-1]) & (latest[1:] >= latest[:-1]) & (run[1:] == run[:-1])
    return bool(np.count_nonzero(is_near) / len(rows) >= _MIN_SHARE_NEAR and not goes_back.any())
