"""Finds the first epoch of each later launch, in a log that prints an epoch's number only at its end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.rows import TableColumns, TableRows, merged, rows_of
from tuimon.core.store.column import Floats

# Each one makes the log's rows be placed again, so this bounds the work on a log that is still growing.
_MAX_RELAUNCHES = 64


class RelaunchedEpoch(NamedTuple):
    """The rows from offset `start` to `end` are of this epoch, and not of the one after the latest."""

    start: int
    end: int
    epoch: float


def find_relaunched_epochs(
    tables: Mapping[int, NumberTable], main_columns: Sequence[TableColumns], marker: NumberTable
) -> tuple[RelaunchedEpoch, ...]:
    """One for each row of the marker that goes back.

    It begins where the main curve's count last did. With no count, it begins where the values rise most,
    unless there are just as many as in the epoch before.
    """
    ends = rows_of(marker)
    found = []
    for at in np.flatnonzero(ends["epoch"][1:] < ends["epoch"][:-1])[:_MAX_RELAUNCHES].tolist():
        rows = _rows_between(tables, main_columns, ends.offset[at], ends.offset[at + 1])
        if not len(rows):
            continue
        # The launch before may have been cut off in the middle of an epoch.
        if "step" in rows.coordinates:
            first = int(np.flatnonzero(np.append(True, rows["step"][1:] < rows["step"][:-1]))[-1])
        else:
            start = ends.offset[at - 1] if at else -1
            before = _rows_between(tables, main_columns, start, ends.offset[at])
            first = 0 if len(before) == len(rows) else _largest_rise(before.values[0][-1:], rows.values[0])
        end, epoch = int(ends.offset[at + 1]), float(ends["epoch"][at + 1])
        found.append(RelaunchedEpoch(int(rows.offset[first]), end, epoch))
    return tuple(found)


def _largest_rise(previous: Floats, values: Floats) -> int:
    """`previous` holds the value before these, if there is one."""
    with np.errstate(all="ignore"):
        return int(np.nan_to_num(np.diff(values, prepend=previous if len(previous) else values[:1])).argmax())


def _rows_between(
    tables: Mapping[int, NumberTable], columns: Sequence[TableColumns], start: int, end: int
) -> TableRows:
    whole = (rows_of(tables[number], metrics) for number, metrics in columns)
    return merged([each.where(slice(*each.offset.searchsorted((start, end)))) for each in whole])
