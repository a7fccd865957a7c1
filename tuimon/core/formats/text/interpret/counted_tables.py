"""Reads a table whose first column is a counter, where its lines would otherwise pass for named values.

That is so behind a tag which no prefix explains, such as `trainer:`, and where a title holds a number.
"""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.core.formats.text.interpret.sample_line import SampleLine, Span
from tuimon.core.formats.text.interpret.table_rows import TableHeader, cell_pairs, read_header
from tuimon.core.formats.text.interpret.values import MEASUREMENT, Pair
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.copying import replace
from tuimon.core.vocabulary import counters, names

# A tag ends as no title does.
_FIRST_TITLE = lazy_pattern(r"(?P<tag>[^|\t]{0,80}?[-:>\])] )? *(?P<title>[A-Za-z]{2,12})(?=  | ?[|\t])")
_VALUE_IN_TITLE = lazy_pattern(r"^\W*\d+\b|[:=] ?-?\d")
_COUNT = r"\d{1,12}(?: {0,8}/ {0,8}\d{1,12})?"
_NUMBER = r"-?\d[\d.e+-]{0,24}[%s]?|nan"
_CELL = lazy_pattern(rf"{_COUNT}(?![^ |\t])|{_NUMBER}")
_TAGGED_ROW = lazy_pattern(
    rf"(?P<tag>[^|\t]{{0,80}}?[-:>\])]) +(?P<cells>{_COUNT}(?=  | ?[|\t])"
    rf"(?:[ |\t]{{1,40}}(?:{_NUMBER})){{2,200}})[ |]*"
)


def read_counted_header(line: SampleLine, span: Span) -> TableHeader | None:
    """The header in `span`, if a counter's name opens it, a usual metric's follows, and no value does."""
    found = _FIRST_TITLE.match(line.rest, *span)
    if not (found and counters.counter(found["title"])):
        return None
    header = read_header(line, (found.start("title"), span[1]))
    if not header or any(map(_VALUE_IN_TITLE.search, header.names)):
        return None
    has_metric = any(names.is_known(title) and not any(map(str.isdigit, title)) for title in header.names)
    return replace(header, is_tagged=bool(found["tag"])) if has_metric else None


def tagged_cells(line: SampleLine, span: Span) -> list[Span]:
    """The cells of a row that is a tag, a count and several numbers. Empty for any other line."""
    row = _TAGGED_ROW.fullmatch(line.rest, *span)
    if not (row and MEASUREMENT.search(row["cells"])) or names.is_known(row["tag"]):
        return []
    return [cell.span() for cell in _CELL.finditer(line.rest, *row.span("cells"))]


def read_tagged_row(
    line: SampleLine, start: int, cells: Sequence[Span], headers: Sequence[TableHeader]
) -> list[Pair]:
    """Those cells under the latest tagged header with a title for each. The tag begins at `start`."""
    for header in reversed(headers):
        titles = list(filter(None, header.names))
        if header.is_tagged and len(titles) == len(cells):
            pairs = cell_pairs(line, list(zip(titles, cells, strict=True)))
            tag = line.rest[start : cells[0][0]]
            return [replace(first, before=tag) for first in pairs[:1]] + pairs[1:]
    return []
