"""Works out steps from fractional epochs, for lines that were buffered while a bar counted the steps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tuimon.core.formats.text.kept_lines import END
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.rows import TableRows, first_rows, latest_values
from tuimon.core.store.column import Floats

# Fewer rows are evenly spaced by chance.
_MIN_ROWS = 3
# More than a buffer of 8 KiB holds.
_MAX_ROWS = 256


class EpochScale(NamedTuple):
    steps_per_epoch: float
    # A line is printed every so many steps, which undoes the rounding of its epoch.
    interval: float
    total_steps: float

    def steps(self, epochs: Floats) -> Floats:
        return np.rint(epochs * self.steps_per_epoch / self.interval) * self.interval


def plain_bars(tables: Mapping[int, NumberTable]) -> list[NumberTable]:
    """The bars that may count the training. One with a description counts something else."""
    return [each for each in tables.values() if each.schema.is_bar and not each.schema.leading_words]


def find_epoch_scale(tables: Mapping[int, NumberTable], curve: TextCurve) -> EpochScale | None:
    """The scale that some bar bears out, if any does."""
    bars = plain_bars(tables)
    if not bars or "epoch" not in curve.schema.coordinates:
        return None
    rows = first_rows(tables, curve.columns, _MAX_ROWS)
    epochs = rows["epoch"]
    if not (epochs > 0).all() or (epochs % 1 == 0).all():
        return None
    # A resume goes back, and epochs that are rounded coarsely stand still.
    rising = 1 + int(np.argmin(np.append(np.diff(epochs) > 0, False)))
    if rising < max(_MIN_ROWS, len(rows) / 2):
        return None
    last_row = max(int(tables[number].offset.view[-1]) for number in curve.tables)
    return next(filter(None, (_scale_by_bar(bar, rows.where(slice(rising)), last_row) for bar in bars)), None)


def _scale_by_bar(bar: NumberTable, rows: TableRows, last_row: int) -> EpochScale | None:
    """A buffer is written out as a line is added to it, so its last line is within an interval of the bar."""
    frames = latest_values(bar, ("step", "total_steps"), np.append(rows.offset, [last_row, END]))
    total, epochs, counts = frames["total_steps"][0], rows["epoch"], frames["step"][: len(rows)]
    ends_buffer = np.append(np.diff(counts) != 0, len(rows) < _MAX_ROWS)
    # An evaluation's bar may look the same, but for its total.
    is_compared = ends_buffer & (frames["total_steps"][: len(rows)] == total) & (counts > 0)
    # A later launch with another total would have another scale.
    if not is_compared.any() or total not in frames["total_steps"][-2:]:
        return None
    total_epochs = np.rint(np.max(epochs[is_compared] * total / counts[is_compared]))
    if not 0 < total_epochs <= total < np.inf or total % total_epochs:
        return None
    steps_per_epoch = float(total / total_epochs)
    scale = EpochScale(steps_per_epoch, max(1, round(epochs[-1] * steps_per_epoch / len(rows))), float(total))
    steps = scale.steps(epochs)
    is_even = np.array_equal(steps, scale.interval * np.arange(1, len(rows) + 1))
    least_lag = (counts - steps)[is_compared].min()
    return scale if is_even and -scale.interval < least_lag <= scale.interval else None
