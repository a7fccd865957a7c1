"""Keys that are the same for every log that one script writes, under which corrections are stored."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from tuimon.core.draft import Draft
from tuimon.core.formats.text.interpret.schema import TableSchema
from tuimon.core.model import Series
from tuimon.core.store.copying import replace

_KEY_DIGITS = 16


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:_KEY_DIGITS]


def key_of_line(schema: TableSchema) -> str:
    """Made of the line's words alone, so that a prefix or a value changes nothing."""
    return digest(
        schema.counters, schema.leading_words, [metric.name for metric in schema.metrics or schema.spares]
    )


def with_reading_of(merged: Draft, parts: Sequence[Draft]) -> Draft:
    """A run's merged draft, with the keys, numbers and doubts of the text log that its curves come from."""
    sources, shown = {each.source for each in merged.series}, {each.name for each in merged.series}
    for part in parts:
        if part.format_key and (not sources or any(each.source in sources for each in part.series)):
            return replace(
                merged,
                doubts=() if None in sources else part.doubts,
                numbers=tuple(each for each in part.numbers if each.why_hidden or each.name in shown),
                breaks=part.breaks,
                format_key=part.format_key,
                file_key=part.file_key,
            )
    format_key = _key_of_series(merged.series)
    return replace(merged, doubts=(), numbers=(), breaks=(), format_key=format_key, file_key=None)


def _key_of_series(series: Sequence[Series]) -> str | None:
    """For a tracker: made of the names that are logged from the first step, since others appear later."""
    trained = [each for each in series if len(each) and each.split == "train"] or list(filter(len, series))
    if not trained:
        return None
    first = min(each.step[0] for each in trained)
    return digest(sorted({each.name for each in trained if not each.step[0] > first}))
