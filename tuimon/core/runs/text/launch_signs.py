"""Gathers the evidence of where a launch begins: it announces itself, or prints its settings again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tuimon.core.draft import NoteKind
from tuimon.core.formats.text.kept_lines import END, KeptLines, OffsetList
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.rows import TableColumns
from tuimon.core.runs.boundaries import Launch, Point
from tuimon.core.store.column import Floats, Ints, Mask
from tuimon.core.vocabulary import counters

# Fewer settings than this can as well be printed at every epoch.
_MIN_BANNER_LINES = 4


def events_between(kept: KeptLines, start: int, end: int = END) -> set[NoteKind]:
    return {event.kind for event in kept.events.items_between(start, end)}


def may_hold_launch(kept: KeptLines, starts: Ints, ends: Ints) -> Mask:
    """For each gap between two offsets, whether `find_launch` could find anything in it."""

    def count(lines: OffsetList) -> Ints:
        return lines.offset.view.searchsorted(ends) - lines.offset.view.searchsorted(starts)

    return (count(kept.launch_lines) > 0) | (count(kept.text_settings) >= _MIN_BANNER_LINES)


def find_launch(kept: KeptLines, first_point: int, start: int, end: int) -> int | None:
    """The offset of the first sign of a launch in this gap. `first_point` is that of the file's first."""
    signs: list[int] = kept.launch_lines.offset.view[kept.launch_lines.between(start, end)][:1].tolist()
    settings = kept.text_settings
    gap = settings.between(start, end)
    if gap.stop - gap.start >= _MIN_BANNER_LINES:
        banner = set(settings.items_between(-1, first_point))
        repeated = banner.intersection(settings.items.view[gap])
        if len(repeated) >= max(_MIN_BANNER_LINES, len(banner) / 2):
            signs.append(_first_of(settings, gap, repeated))
    return min(signs, default=None)


def find_launch_after_last_point(kept: KeptLines, points: Ints, launches: Sequence[Launch]) -> int | None:
    """The offset of the first line after the last point that has so far come mostly where a launch began.

    `points` are the offsets of the main curve's points.
    """
    lines = kept.launch_lines
    late = lines.between(int(points[-1]))
    if late.start == late.stop:
        return None
    starts = [launch.first.offset for launch in launches]
    starts += [resume.point.offset for launch in launches for resume in launch.resumes]
    offsets, templates = lines.offset.view[: late.start], lines.items.view[: late.start]
    precedes_start = np.isin(points[points.searchsorted(offsets)], starts)
    banner = {template for template in set(templates) if precedes_start[templates == template].mean() > 1 / 2}
    return _first_of(lines, late, banner) if banner.intersection(lines.items.view[late]) else None


def first_restarted_row(
    tables: Mapping[int, NumberTable], first_point: int, last: Point, point: Point
) -> int:
    """The offset of the first row of any table, between these two points, whose counter has started again.

    A run with no banner begins there: an evaluation or a header can precede its first point.
    `first_point` is the offset of the file's first.
    """
    starts = [point.offset]
    for table in tables.values():
        counts_steps = "step" in table.schema.coordinates and table.schema.step_rank > counters.BATCH
        counts = table.coordinate("step" if counts_steps else "epoch")
        if counts is not None and not table.schema.is_spare:
            gap = slice(*np.searchsorted(table.offset.view, (last.offset + 1, point.offset)).tolist())
            new, old = (point.count, last.count) if counts_steps else (point.epoch, last.epoch)
            restarted = gap.start + np.flatnonzero((counts[gap] <= new) & (counts[gap] < old))[:1]
            for row in restarted.tolist():
                # `Loading the model of epoch 1` is none of these, and only mentions a count.
                has_results = any(each.is_known for each in table.schema.metrics)
                has_opened_file = table.offset.view[0] < first_point
                has_counted_along = row > 0 and 2 * counts[row - 1] >= old
                if has_results or has_opened_file or has_counted_along:
                    starts.append(int(table.offset.view[row]))
    return min(starts)


def follows_new_bar(bar: NumberTable, start: int, offsets: Ints, totals: Floats) -> Mask:
    """For each of the points after `start`, whether a bar with its total was opened since the one before."""
    found = np.zeros(len(offsets), np.bool_)
    steps, own_totals = bar.coordinate("step"), bar.coordinate("total_steps")
    if steps is not None and own_totals is not None:
        first, end = bar.offset.view.searchsorted((start + 1, offsets[-1])).tolist()
        opened = first + np.flatnonzero(steps[first:end] == 0)
        following = offsets.searchsorted(bar.offset.view[opened])
        found[following[own_totals[opened] == totals[following]]] = True
    return found


def changes_line(
    tables: Mapping[int, NumberTable], columns: Sequence[TableColumns], last: Point, point: Point
) -> bool:
    """Whether these two points, which are rows of `columns`, stand on lines of different wording."""

    def wording(offset: int) -> object:
        for number, (metric,) in columns:
            offsets, schema = tables[number].offset.view, tables[number].schema
            row = offsets.searchsorted(offset)
            if row < len(offsets) and offsets[row] == offset:
                return schema.leading_words, schema.counters, (schema.metrics + schema.spares)[metric].name
        return None

    return len(columns) > 1 and wording(last.offset) != wording(point.offset)


def _first_of(lines: OffsetList, part: slice, templates: set[int]) -> int:
    """The offset of the first line in `part` that has one of these templates. There must be one."""
    entries = zip(lines.offset.view[part].tolist(), lines.items.view[part], strict=True)
    return int(next(offset for offset, template in entries if template in templates))
