"""Finds the number of a line that is the sum of its neighbours, which makes it the whole loss."""

from __future__ import annotations

import numpy as np

from tuimon.core.formats.text.tables import NumberTable

# So many first rows have to add up. Fewer may do so by chance.
_MIN_ROWS, _COMPARED_ROWS = 3, 16
# Each part is rounded when it is printed.
_TOLERANCE = 0.002
_MAX_PARTS = 8


def is_part_of_sum(table: NumberTable, part: int, total: int) -> bool:
    """Whether metric `total` is the sum of some that stand right before or after it, `part` among them."""
    if len(table) < _MIN_ROWS or not 0 < abs(part - total) <= _MAX_PARTS:
        return False
    direction = 1 if part > total else -1
    beside = range(total + direction, total + direction * (_MAX_PARTS + 1), direction)
    columns = [
        table.metric(each)[:_COMPARED_ROWS] for each in beside if 0 <= each < len(table.schema.metrics)
    ]
    whole, own = table.metric(total)[:_COMPARED_ROWS], table.metric(part)[:_COMPARED_ROWS]
    with np.errstate(all="ignore"):
        margin = _TOLERANCE * np.abs(whole)
        sums = np.cumsum(columns, 0)[abs(part - total) - 1 :]
        is_copy = (np.abs(own - whole) <= margin).all()
        return bool((np.abs(sums - whole) <= margin).all(1).any() and not is_copy)
