"""Decides what serves as a text log's step, epoch and clock, from the first rows of its tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.frozen import frozen
from tuimon.core.inference.clock import LogClock
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.epoch_scale import EpochScale, find_epoch_scale
from tuimon.core.inference.loss_candidates import MIN_POINTS
from tuimon.core.inference.relaunched_epochs import RelaunchedEpoch, find_relaunched_epochs
from tuimon.core.inference.rounded_steps import exact_stride
from tuimon.core.inference.rows import TableColumns, TableRows, first_rows, latest_values
from tuimon.core.store.column import Floats, Ints
from tuimon.core.vocabulary import counters

Axis = Literal["step", "epoch", "position"]
# Decisions rest on so many first rows, so that they stop changing as the log grows.
FIRST_ROWS = 64
# A resume prints a step a second time, so a marker may stand still at one row in so many.
_ROWS_PER_REPEAT = 8
# A counter falls, at a new epoch or launch, at no more than one row in so many.
_ROWS_PER_FALL = 4
# Fewer launches of one point each may be false starts.
_MIN_ROUTINE_GAPS = 8
# Fewer falls than this can all be resumes.
_MIN_RANDOM_FALLS = 4
# Eight ranks may each print the first step. A count that outlasts so many points is a setting.
_MAX_POINTS_AT_ONE_STEP = 12
# The epoch serves as the step if it changes at this share of the points. Two points an epoch are too many.
_MIN_SHARE_OF_NEW_EPOCHS = 0.6
# An epoch takes at least so many times as long as one rank lags behind another.
_EPOCH_WAITS = 10
# Trainings may begin to write in turn late in a file, and each may write a few rows at a time.
_ROWS_SEARCHED_FOR_TURNS, _ROWS_OF_TWO_TURNS = 4096, 16


@frozen
class Layout:
    """How a log counts its points. Rows that were placed under another layout must be placed again."""

    main_columns: tuple[TableColumns, ...]
    clock: LogClock
    # What serves as the step: a counter of steps, the epoch, or the point's position.
    axis: Axis = "position"
    # The usual distance between two points on that axis.
    stride: float = 1
    # Where later steps are printed rounded to thousands, the distance between the earlier ones.
    exact_stride: float = 0
    # Of ranks that each print the main curve, this one tells launches apart.
    device: float | None = None
    # The numbers of the marker tables, which lend a step and an epoch to lines that print none.
    step_marker: int | None = None
    epoch_marker: int | None = None
    # Set if the marker closes an epoch rather than opens it: the epoch before its first row.
    first_epoch: float | None = None
    relaunched_epochs: tuple[RelaunchedEpoch, ...] = ()
    # Set if the steps are worked out from the epochs.
    epoch_scale: EpochScale | None = None
    # `Batch 2/300` is batch 300 of epoch 2.
    total_is_step: bool = False
    # The step is called global, so it never starts again with an epoch.
    is_global: bool = False
    # Each point is of a new epoch, whatever serves as the step.
    has_point_per_epoch: bool = False
    # No counter is printed, and what looks like a launch comes before most points, so it is none.
    announces_each_point: bool = False
    # No step but a run's first has two points, so where that has, a launch ended after one.
    has_point_per_step: bool = False
    # The epochs of several trainings stand among each other.
    has_turns: bool = False
    # The user has made one curve of lines that count steps and lines that count only epochs.
    epoch_fills_step: bool = False

    def with_counters(self, tables: Mapping[int, NumberTable], rows: TableRows) -> TableRows:
        """The rows, with the counters that they borrow from markers."""
        coordinates = dict(rows.coordinates)
        if self.total_is_step and "total_steps" in coordinates and "epoch" not in coordinates:
            coordinates["epoch"], coordinates["step"] = coordinates["step"], coordinates.pop("total_steps")
        if self.epoch_fills_step and "epoch" in coordinates:
            coordinates["step"] = np.where(np.isnan(rows["step"]), rows["epoch"], rows["step"])
        if self.step_marker is not None and "step" not in coordinates:
            coordinates |= latest_values(tables[self.step_marker], ("step", "total_steps"), rows.offset)
        if self.epoch_scale and "epoch" in coordinates and "step" not in coordinates:
            coordinates["step"] = self.epoch_scale.steps(coordinates["epoch"])
            coordinates["total_steps"] = np.full(len(rows), self.epoch_scale.total_steps)
        if self.epoch_marker is not None and "epoch" not in coordinates:
            coordinates |= latest_values(tables[self.epoch_marker], ("epoch", "total_epochs"), rows.offset)
            if self.first_epoch is not None:
                coordinates["epoch"] = np.nan_to_num(coordinates["epoch"] + 1, nan=self.first_epoch)
                for start, end, epoch in self.relaunched_epochs:
                    coordinates["epoch"][slice(*rows.offset.searchsorted((start, end)))] = epoch
        return replace(rows, coordinates=coordinates)

    def of_leading_device(self, rows: TableRows) -> TableRows:
        """The rows of `device`, and those that name none."""
        if self.device is None:
            return rows
        return rows.where((rows["device"] == self.device) | np.isnan(rows["device"]))


def find_layout(
    tables: Mapping[int, NumberTable], main_curve: TextCurve, launch_lines: Ints, modified: float
) -> Layout:
    """`launch_lines` are the offsets of the lines that seem to announce a launch."""
    clock = LogClock.of([tables[number].clock_evidence for number in main_curve.tables], modified)
    is_global = main_curve.schema.step_rank >= counters.GLOBAL
    layout = Layout(tuple(main_curve.columns), clock, is_global=is_global)
    rows = first_rows(tables, main_curve.columns, FIRST_ROWS)
    if "device" in rows.coordinates:
        layout = replace(layout, device=float(np.fmin.reduce(rows["device"])))
        rows = layout.of_leading_device(rows)
    counted_by = {tables[number].schema.counters for number in main_curve.tables}
    if ("epoch",) in counted_by and any("step" in each for each in counted_by) and not _shares_epoch(rows):
        layout = replace(layout, epoch_fills_step=True)
    else:
        layout = _with_borrowed_counters(layout, tables, main_curve, rows)
    rows = layout.with_counters(tables, rows)
    is_per_epoch = len(rows) >= MIN_POINTS and bool((np.diff(rows["epoch"]) >= 1).all())
    axis = _axis(rows, has_bar_per_epoch=is_per_epoch and main_curve.schema.is_bar)
    if axis == "step" and any(tables[number].schema.has_rounded_step for number in main_curve.tables):
        layout = replace(layout, exact_stride=exact_stride(rows["step"]))
    if axis != "position":
        return replace(
            layout,
            has_point_per_epoch=is_per_epoch,
            axis=axis,
            stride=_stride(rows[axis]),
            has_turns=axis == "epoch" and _has_turns(layout, tables),
            has_point_per_step=_has_point_per_step(rows[axis]) and not main_curve.schema.is_bar,
        )
    is_announced = np.diff(launch_lines.searchsorted(rows.offset)) > 0
    is_routine = len(is_announced) >= _MIN_ROUTINE_GAPS and is_announced.mean() > 1 / 2
    return replace(layout, has_point_per_epoch=is_per_epoch, announces_each_point=bool(is_routine))


def _with_borrowed_counters(
    layout: Layout, tables: Mapping[int, NumberTable], main_curve: TextCurve, rows: TableRows
) -> Layout:
    """The layout with a source for the step and for the epoch, where the rows print none."""
    has_changing_total = "total_steps" in rows.coordinates and _share_of_changes(rows["total_steps"]) > 1 / 2
    if has_changing_total and _share_of_changes(rows["step"]) < 1 / 2:
        layout = replace(layout, total_is_step=True)
    others = {
        number: table
        for number, table in tables.items()
        if number not in main_curve.tables and not table.schema.is_spare
    }
    if "step" not in rows.coordinates:
        layout = replace(layout, step_marker=_step_marker(others, rows, main_curve.schema.is_continuation))
        may_scale = "epoch" in rows.coordinates and not _is_even(layout.with_counters(tables, rows)["step"])
        if may_scale and (scale := find_epoch_scale(tables, main_curve)):
            layout = replace(layout, step_marker=None, epoch_scale=scale)
    if "epoch" not in layout.with_counters(tables, rows).coordinates:
        layout = _with_epoch_marker(layout, others, rows)
    if layout.epoch_marker is not None and layout.first_epoch is not None:
        marker = tables[layout.epoch_marker]
        # With no count to go by, only its results show that the marker closes an epoch.
        if "step" in rows.coordinates or marker.schema.metrics:
            layout = replace(
                layout, relaunched_epochs=find_relaunched_epochs(tables, main_curve.columns, marker)
            )
    return layout


def _axis(rows: TableRows, *, has_bar_per_epoch: bool) -> Axis:
    step, epoch, values = rows["step"], rows["epoch"], rows.values[0]
    is_new_value = np.append(True, values[1:] != values[:-1])
    points = int(is_new_value.sum())
    # Of each epoch's bar only one frame is left, and where that stopped means nothing.
    is_leftover = has_bar_per_epoch and (np.diff(step) < 0).any()
    lacks_steps = np.isnan(step).all() or _shares_epoch(rows)
    if not is_leftover and not lacks_steps and _counts_steps(rows, points):
        return "step"
    if not (epoch % 1 == 0).all():
        return "position"
    is_per_point = points == 1 or _share_of_changes(epoch[is_new_value]) > _MIN_SHARE_OF_NEW_EPOCHS
    return "epoch" if is_per_point or _is_per_rank(rows) else "position"


def _is_per_rank(rows: TableRows) -> bool:
    """Whether each epoch's rows are printed at one moment, as by ranks that do not name themselves."""
    waits, is_new = np.diff(rows["timestamp"]), np.diff(rows["epoch"]) > 0
    return bool(is_new.any() and waits[~is_new].max(initial=0) * _EPOCH_WAITS < waits[is_new].min())


def _shares_epoch(rows: TableRows) -> bool:
    """Whether all the rows print an epoch, and only some a step."""
    has_step = ~np.isnan(rows["step"])
    return bool(has_step.any() and not has_step.all() and not np.isnan(rows["epoch"]).any())


def _counts_steps(rows: TableRows, points: int) -> bool:
    """Whether what the rows print as a step moves as one does. `points` of them bring a new value."""
    step, epoch = rows["step"], rows["epoch"]
    step_changes, epoch_changes = _share_of_changes(step), _share_of_changes(epoch)
    if "total_steps" in rows.coordinates:
        # A count that stays short of its total while the epochs go by is of folds, or of a bar's last frame.
        if step_changes < epoch_changes / 2 and (step < rows["total_steps"]).any():
            return False
    # A count with no total that stays the same from epoch to epoch is the length of one.
    elif (epoch_changes and not step_changes) or _falls_at_random(step, epoch):
        return False
    return bool(step_changes or epoch_changes or points < _MAX_POINTS_AT_ONE_STEP)


def _has_point_per_step(counts: Floats) -> bool:
    """Whether the count rises several times, and stands still nowhere but at its lowest."""
    rises, is_past_start = np.diff(counts), counts[1:] > np.fmin.reduce(counts)
    return bool(np.count_nonzero(rises > 0) >= MIN_POINTS - 1 and rises[is_past_start].all())


def _has_turns(layout: Layout, tables: Mapping[int, NumberTable]) -> bool:
    """Whether the epoch falls three times in a few rows, each time to a later one."""
    rows = layout.of_leading_device(first_rows(tables, layout.main_columns, _ROWS_SEARCHED_FOR_TURNS))
    epochs = layout.with_counters(tables, rows)["epoch"]
    falls = np.flatnonzero(epochs[1:] < epochs[:-1]) + 1
    if len(falls) < 3:
        return False
    is_later = np.diff(epochs[falls]) > 0
    return bool((is_later[1:] & is_later[:-1] & (falls[2:] - falls[:-2] <= _ROWS_OF_TWO_TURNS)).any())


def _is_even(counter: Floats) -> bool:
    return bool((np.diff(counter, 2) == 0).all())


def _share_of_changes(counter: Floats) -> float:
    """The share of rows at which it changes."""
    changes = np.abs(counter[1:] - counter[:-1]) > 0
    return np.count_nonzero(changes) / max(1, len(changes))


def _falls_at_random(step: Floats, epoch: Floats) -> bool:
    """Whether it falls often within an epoch, and to a new place each time, as no counter does."""
    landings = step[1:][(np.diff(step) < 0) & ~(np.abs(np.diff(epoch)) > 0)]
    return (
        len(landings) >= max(_MIN_RANDOM_FALLS, len(step) / _ROWS_PER_FALL)
        and len(set(landings.tolist())) > len(landings) / 2
    )


def _stride(counter: Floats) -> float:
    """The median rise."""
    rises = np.diff(counter)
    rises = np.sort(rises[rises > 0])
    return float(rises[len(rises) // 2]) if len(rises) else 1


def _step_marker(others: Mapping[int, NumberTable], rows: TableRows, is_continuation: bool) -> int | None:
    """A table whose step is new at nearly every row, unlike that beside which buffered lines land."""
    candidates = []
    for number, table in others.items():
        schema = table.schema
        if "step" in schema.coordinates and not schema.split and len(table) >= len(rows):
            steps = latest_values(table, ("step",), rows.offset)["step"]
            # One row cannot show that the count moves with it. `batch=32` among the settings does not.
            is_sure = schema.step_rank >= counters.STEP and not (schema.is_bar or "epoch" in rows.coordinates)
            is_near = len(rows) > 1 or is_continuation or is_sure
            is_new = np.count_nonzero(np.diff(steps) == 0) <= len(steps) // _ROWS_PER_REPEAT
            if _counts_epochs(steps, rows):
                continue
            if is_near and is_new and not np.isnan(steps).any() and _mostly_rises(steps, rows):
                nearest = table.offset.view[table.offset.view.searchsorted(rows.offset[0], "right") - 1]
                candidates.append((-schema.step_rank, -int(nearest), number))
    return min(candidates)[-1] if candidates else None


def _counts_epochs(steps: Floats, rows: TableRows) -> bool:
    """Whether they keep within one of the rows' own epochs, as the count of a bar over the epochs does."""
    return bool((rows["epoch"] % 1 == 0).all() and (np.abs(steps - rows["epoch"]) <= 1).all())


def _mostly_rises(steps: Floats, rows: TableRows) -> bool:
    """Whether the steps fall only now and then, and never while the rows' own epoch goes on rising."""
    falls = np.diff(steps) < 0
    return bool(
        falls.sum() <= len(steps) / _ROWS_PER_FALL and not (falls & (np.diff(rows["epoch"]) > 0)).any()
    )


def _with_epoch_marker(layout: Layout, others: Mapping[int, NumberTable], rows: TableRows) -> Layout:
    """The layout with the table, if any, that best says which epoch the rows are in."""
    candidates = []
    for number, table in others.items():
        epochs = table.coordinate("epoch")
        if epochs is None:
            continue
        opens = table.offset.view[0] <= rows.offset[0]
        varies = bool((epochs[:FIRST_ROWS] != epochs[0]).any() or epochs[-1] != epochs[0])
        has_total = "total_epochs" in table.schema.coordinates
        is_first = epochs[0] <= 1 or has_total
        is_believable = (varies or is_first) if table.schema.has_named_epoch else (varies and has_total)
        if is_believable and (opens or "step" not in table.schema.coordinates):
            is_length = counters.tells_number_of_epochs(table.sample)
            preference = (not varies, not table.schema.has_named_epoch, is_length, not opens, number)
            candidates.append((*preference, float(epochs[0])))
    if not candidates:
        return layout
    *_, closes, number, first = min(candidates)
    return replace(layout, epoch_marker=number, first_epoch=first if closes else None)
