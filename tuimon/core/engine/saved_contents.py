"""A file's `Contents` in a shape that has a saved form, for the cache and for other processes."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from tuimon.core.engine.reports import Contents
from tuimon.core.model import Series
from tuimon.core.readers import FORMATS
from tuimon.core.store.column import new_lineage
from tuimon.core.store.copying import replace
from tuimon.core.store.saved import saved_type


@saved_type
class SavedContents(NamedTuple):
    # Without its format, which holds functions and is saved as its place in `FORMATS`.
    contents: Contents
    format: int | None


def pack_contents(contents: Contents) -> SavedContents:
    return SavedContents(
        replace(contents, format=None), FORMATS.index(contents.format) if contents.format else None
    )


def unpack_contents(packed: SavedContents) -> Contents:
    """Its series get new lineages, since each process numbers those from one."""
    lineages: dict[int, int] = defaultdict(new_lineage)

    def renumbered(series: tuple[Series, ...]) -> tuple[Series, ...]:
        return tuple(replace(each, lineage=lineages[each.lineage]) for each in series)

    drafts = tuple(
        replace(draft, series=renumbered(draft.series), printed=renumbered(draft.printed))
        for draft in packed.contents.drafts or ()
    )
    return replace(
        packed.contents, format=None if packed.format is None else FORMATS[packed.format], drafts=drafts
    )
