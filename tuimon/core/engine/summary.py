"""The few points that are kept of a run whose files have been evicted, and the memory that eviction frees."""

from __future__ import annotations

from collections.abc import Iterable

from tuimon.core.analysis.thinning import thinned
from tuimon.core.draft import Draft
from tuimon.core.store.copying import replace

_POINTS = 160
_LAST_POINTS = 32
# What a reader holds beside the points, such as the shapes of its lines.
_READER_BYTES = 1 << 16
# The spare room of a column up to this size is memory that has been used before, so it is resident.
_HEAP_BYTES = 1 << 19


def summarized(draft: Draft) -> Draft:
    """Each series keeps its first and last points and its extremes, which is what a list of runs shows."""
    return replace(draft, series=tuple(thinned(each, _POINTS, last=_LAST_POINTS) for each in draft.series))


def memory_bytes(drafts: Iterable[Draft]) -> int:
    """About how many bytes a file's reader holds. Series read from the same lines share columns."""
    columns = {
        id(column if column.base is None else column.base): column.nbytes
        for draft in drafts
        for each in draft.series
        for column in (each.step, each.epoch, each.time, each.value, each.line, each.offset)
        if column is not None and column.strides != (0,)
    }
    # The reader has the columns as they were printed too, and room to grow.
    return _READER_BYTES + sum(2 * (size + min(size, _HEAP_BYTES)) for size in columns.values())
