"""Finds the first epoch of each later launch, in a log that prints an epoch's number only at its end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.rows import TableColumns, merged, rows_of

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
    """One for each row of the marker that goes back. It begins where the main curve's count last did."""
    ends = rows_of(marker)
    found = []
    for at in np.flatnonzero(ends["epoch"][1:] < ends["epoch"][:-1])[:_MAX_RELAUNCHES].tolist():
        gap = ends.offset[at : at + 2]
        whole = (rows_of(tables[number]) for number, _ in main_columns)
        rows = merged([each.where(slice(*each.offset.searchsorted(gap))) for each in whole])
        if len(rows):
            # The launch before may have been cut off in the middle of an epoch.
            restarts = np.flatnonzero(np.append(True, rows["step"][1:] < rows["step"][:-1]))
            found.append(
                RelaunchedEpoch(int(rows.offset[restarts[-1]]), int(gap[1]), float(ends["epoch"][at + 1]))
            )
    return tuple(found)
