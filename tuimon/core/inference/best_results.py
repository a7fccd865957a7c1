"""Finds a held-out curve whose improvements are printed on a line of their own, and only there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.rows import TableRows, merged
from tuimon.core.vocabulary import names

# Values that differ by a larger factor are in different units, such as a share and a percentage.
_MAX_FACTOR = 3
# Values on neighbouring lines that differ by less than this share are one, printed with other digits.
_SAME_VALUE = 0.01


def curves_with_best(curves: Sequence[TextCurve]) -> Iterator[tuple[int, int]]:
    """The place of each held-out curve that has a namesake among the best results, and that one's."""
    best = {_measure(each): place for place, each in enumerate(curves) if each.metric.is_best_result}
    for place, curve in enumerate(curves) if best else ():
        if not (curve.is_spare or curve.is_training or curve.schema.is_bar) and _measure(curve) in best:
            yield place, best.pop(_measure(curve))


def _measure(curve: TextCurve) -> object:
    return names.bare(curve.metric.name).removeprefix("best "), curve.metric.split, curve.schema.counters


def lacks_improvements(
    tables: Mapping[int, NumberTable], curve: TextCurve, usual: TableRows, best: TableRows
) -> bool:
    """Whether the curve is printed only when it has not improved, given its first rows and the best ones.

    Then the first result is a best one, and so are two in a row. No result is printed twice.
    """
    before = int(best.offset.searchsorted(usual.offset[0]))
    if not before or _has_repeats(usual, best):
        return False
    latest, first = abs(best.values[0][before - 1]), abs(usual.values[0][0])
    usual_rows = sum(tables[number].offset.view.searchsorted(best.offset) for number in curve.tables)
    return bool((np.diff(usual_rows) == 0).any() and latest / _MAX_FACTOR < first < latest * _MAX_FACTOR)


def _has_repeats(usual: TableRows, best: TableRows) -> bool:
    rows = merged([usual, best])
    values, has_moved = rows.values[0], (np.diff(rows["step"]) > 0) | (np.diff(rows["epoch"]) > 0)
    is_copy = (np.diff(rows.line) <= 1) & np.isclose(values[1:], values[:-1], _SAME_VALUE) & ~has_moved
    is_best_again = np.isin(usual.values[0], best.values[0]).any() or not np.diff(best.values[0]).all()
    return bool(is_copy.any() or is_best_again)
