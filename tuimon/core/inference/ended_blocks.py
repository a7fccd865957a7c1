"""Finds a training line that was taken for held-out because it is the first after an evaluation.

A heading such as `Validating` covers the lines below it that have no counter, and nothing says where it ends.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.rows import TableRows


def curves_with_twin(curves: Sequence[TextCurve]) -> Iterator[tuple[int, int]]:
    """The place of each curve of a loss's line with no counter, and of the same line's under a heading."""
    lines = [(place, each) for place, each in enumerate(curves) if _is_of_uncounted_loss(each)]
    training = {_without_split(each): place for place, each in lines if not each.schema.names_split}
    for place, curve in lines:
        if not curve.is_training and _without_split(curve) in training:
            yield training.pop(_without_split(curve)), place


def _is_of_uncounted_loss(curve: TextCurve) -> bool:
    return curve.schema.has_whole_loss and not (curve.schema.counters or curve.is_spare)


def _without_split(curve: TextCurve) -> object:
    return curve.metric.name, tuple(replace(each, split=None) for each in curve.schema.metrics)


def opens_training(tables: Mapping[int, NumberTable], curve: TextCurve, held_out: TableRows) -> bool:
    """Whether the first of these held-out rows is the first point of a stretch of the training's curve.

    Then it stands between a held-out result and the curve, and that stretch is one point short of the first.
    """
    own, line = [tables[number] for number in curve.tables], int(held_out.line[0])
    results = (each for each in tables.values() if each.schema.split and each.schema.metrics)
    above = next((each for each in results if _has_line(each, line - 1)), None)
    if len(held_out) < 2 or not above or not any(_has_line(each, line + 1) for each in own):
        return False
    evaluations = above.offset.view[: above.offset.view.searchsorted(held_out.offset[1])]
    stretches = np.diff(sum(each.offset.view.searchsorted(evaluations) for each in own), prepend=0).tolist()
    later = int(evaluations.searchsorted(held_out.offset[0]))
    return later < len(stretches) and stretches[later] + 1 == next(filter(None, stretches[:later]), 0)


def _has_line(table: NumberTable, line: int) -> bool:
    lines = table.line.view
    return bool(lines.searchsorted(line) < lines.searchsorted(line, "right"))
