"""Finds a training line that was taken for held-out because it is the first after an evaluation.

A heading such as `Validating` covers the lines below it that have no counter, and nothing says where it ends.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.rows import first_rows
from tuimon.core.store.column import Floats

# A point of the same curve is within so many of its mean changes from the next.
_MAX_CHANGES = 3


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


def opens_training(tables: Mapping[int, NumberTable], curve: TextCurve, twin: TextCurve) -> bool:
    """Whether the first point of the held-out twin is the first of a stretch of the training's curve.

    Then it stands between a held-out result and the curve, that stretch is one point short of the first,
    and its loss fits those that follow.
    """
    training, held_out = tables[curve.tables[0]], first_rows(tables, twin.columns, 2)
    results = (each for each in tables.values() if each.schema.split and each.schema.metrics)
    above = next((each for each in results if _has_line(each, held_out.line[0] - 1)), None)
    if len(held_out) < 2 or not above or not _has_line(training, held_out.line[0] + 1):
        return False
    evaluations = above.offset.view[: above.offset.view.searchsorted(held_out.offset[1])]
    stretches = np.diff(training.offset.view.searchsorted(evaluations), prepend=0).tolist()
    later = int(evaluations.searchsorted(held_out.offset[0]))
    if later == len(stretches) or stretches[later] + 1 != next(filter(None, stretches[:later]), 0):
        return False
    loss = next(at for at, each in enumerate(curve.schema.metrics) if each.loss_rank in (0, 1))
    following = training.metric(loss)[slice(*training.offset.view.searchsorted(held_out.offset).tolist())]
    return _fits(tables[twin.tables[0]].metric(loss)[0], following)


def _fits(value: float, following: Floats) -> bool:
    with np.errstate(all="ignore"):
        changes = np.abs(np.diff(following, prepend=value))
        return len(changes) > 1 and bool(changes[0] <= _MAX_CHANGES * changes[1:].mean())


def _has_line(table: NumberTable, line: int) -> bool:
    lines = table.line.view
    return bool(lines.searchsorted(line) < lines.searchsorted(line, "right"))
