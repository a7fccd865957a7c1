"""Finds a curve to lead each launch that does not print the main one, as when a job runs several scripts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from tuimon.core.formats.text.kept_lines import END, KeptLines
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.layout import Layout
from tuimon.core.runs.text.launch_signs import find_launch
from tuimon.core.runs.text.openings import Openings

# A shorter curve may be a closing summary or a trial.
_MIN_POINTS = 5
# Each is tried against those before it, so this bounds the work.
_MAX_LEADING_CURVES = 16


def find_leading_curves(
    tables: Mapping[int, NumberTable],
    curves: Sequence[TextCurve],
    layout: Layout,
    kept: KeptLines,
    openings: Openings,
) -> list[TextCurve]:
    """Curves that count as the main one does, and that launches part from it and from each other."""
    if layout.axis == "position":
        return []
    taken = [tables[number] for number, _ in layout.main_columns]
    leading: list[TextCurve] = []
    tried = {number for number, _ in layout.main_columns}
    counted = (each for each in curves if layout.axis in each.schema.counters)
    apart = (_without_tables(each, tried) for each in counted if not tried.issuperset(each.tables))
    fit = [each for each in apart if _can_lead(each, layout)]
    for curve in sorted(fit, key=_preference):
        own = [tables[number] for number in curve.tables]
        is_open = len(leading) < _MAX_LEADING_CURVES and tried.isdisjoint(curve.tables)
        tried.update(curve.tables)
        if not is_open or sum(map(len, own)) < _MIN_POINTS or (gaps := _gaps_around(own, taken)) is None:
            continue
        first_point = min(int(table.offset.view[0]) for table in (*own, *taken))
        is_first = first_point < min(int(table.offset.view[0]) for table in taken)
        if _is_a_training(curve, own, is_first=is_first) or all(
            find_launch(kept, first_point, *gap) is not None
            or openings.comes_again(first_point, (gap[0], gap[0]), gap[1])
            or openings.comes_again(first_point, (_start_before(gap[0], (*own, *taken)), gap[0]), gap[1])
            for gap in gaps
        ):
            leading.append(curve)
            taken += own
    return leading


def _without_tables(curve: TextCurve, numbers: Set[int]) -> TextCurve:
    if numbers.isdisjoint(curve.tables):
        return curve
    return replace(curve, columns=[each for each in curve.columns if each[0] not in numbers])


def _can_lead(curve: TextCurve, layout: Layout) -> bool:
    """An evaluation counts its batches too, so only epochs show that a held-out curve is a training's."""
    schema = curve.schema
    if curve.is_spare or schema.is_bar or not curve.metric.is_known:
        return False
    if layout.axis == "epoch":
        return schema.has_named_epoch
    return curve.is_training and schema.names_epoch_or_step


def _preference(curve: TextCurve) -> tuple[bool, bool, float, int]:
    rank = curve.metric.loss_rank
    return (
        not curve.is_training,
        "step" not in curve.schema.counters,
        END if rank is None else rank,
        curve.first_offset,
    )


def _is_a_training(curve: TextCurve, own: Sequence[NumberTable], *, is_first: bool) -> bool:
    """A loss that goes through epochs needs no announcement, unless it may evaluate an earlier training."""
    if (
        not ((curve.is_training or is_first) and curve.schema.has_named_epoch)
        or curve.metric.loss_rank is None
    ):
        return False
    epochs = [each for table in own if (each := table.coordinate("epoch")) is not None]
    return any((each != each[0]).any() for each in epochs)


def _start_before(offset: int, tables: Sequence[NumberTable]) -> int:
    """The latest first row of these tables that is not after the offset."""
    return max(start for table in tables if (start := int(table.offset.view[0])) <= offset)


def _gaps_around(own: Sequence[NumberTable], others: Sequence[NumberTable]) -> list[tuple[int, int]] | None:
    """What parts the rows of `own` from those of `others` on either side. None if they mingle."""
    first = min(int(table.offset.view[0]) for table in own)
    last = max(int(table.offset.view[-1]) for table in own)
    before, after = -1, END
    for table in others:
        offsets = table.offset.view
        start, end = offsets.searchsorted((first, last + 1)).tolist()
        if start < end:
            return None
        before = max([before, *offsets[:start][-1:].tolist()])
        after = min([after, *offsets[end:][:1].tolist()])
    return [gap for gap in ((before, first), (last, after)) if gap[0] != -1 and gap[1] != END]
