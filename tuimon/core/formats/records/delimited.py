"""Tables whose cells are separated by commas, semicolons, tabs or bars."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tuimon.core import limits
from tuimon.core.formats.records import cells
from tuimon.core.formats.records.syntax import Fields, Syntax, whole_lines
from tuimon.core.frozen import frozen
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.saved import saved_type
from tuimon.core.vocabulary import counters, names
from tuimon.core.wording import plural

_DELIMITERS = "\t;,|"
# In place of an index or a time, one of these opens a row that sums the others up.
_SUMMARIES = names.word_set("total sum mean average avg std")
_BLANKS = frozenset(("", "none", "null", "na", "n/a", "#n/a", "-"))
# A table that is wider than this and counts no steps is a data set, unless a column names a metric.
MAX_UNCOUNTED_COLUMNS = 100
_MAX_TITLE_WORDS = 5
# A row that goes on over several lines is cut again for each, so its length is bounded.
_MAX_QUOTED_CHARS = 1 << 15
# So many rows must follow the header before a file is taken for a table by its content alone.
_ROWS_TO_RECOGNISE = 2
# Ends every line that is given to `csv`, and so turns up in a cell whose quotes are still open.
_LINE_END = "\n"
_NAME_AND_VALUE = lazy_pattern(r"[^:=]+[:=] *(?:[-+]?\.?\d|(?i:-?(?:nan|inf)\b))")


@saved_type
@frozen
class Header:
    delimiter: str
    # Empty for a column with no title. No other title comes twice.
    titles: tuple[str, ...]

    @cached_property
    def counter_columns(self) -> list[int]:
        return [at for at, title in enumerate(self.titles) if counters.counter(title)]

    @cached_property
    def is_of_training(self) -> bool:
        return bool(self.counter_columns) or any(map(names.is_known, self.titles))

    @cached_property
    def is_data_set(self) -> bool:
        return len(self.titles) > MAX_UNCOUNTED_COLUMNS and not self.counter_columns

    @cached_property
    def columns(self) -> list[tuple[int, str]]:
        """The place and the title of each column that is read."""
        titled = [(at, title) for at, title in enumerate(self.titles) if title]
        return [each for each in titled if names.is_known(each[1])] if self.is_data_set else titled

    def row(self, line: str) -> list[str] | None:
        """The line's cells, if it is a row of this table."""
        row = _split(line, self.delimiter)
        width = len(self.titles)
        if len(row) < self.least_cells or any(map(str.strip, row[width:])):
            return None
        if not any(cells.number(cell.strip()) is not None for cell in row):
            return None
        row += [""] * (width - len(row))
        if row[0].strip().lower() in _SUMMARIES and (not self.titles[0] or counters.is_clock(self.titles[0])):
            return None
        return None if any(_is_word(row[at].strip()) for at in self.counter_columns[:1]) else row

    @cached_property
    def least_cells(self) -> int:
        """A header may end in a delimiter where its rows do not."""
        return max(at for at, title in enumerate(self.titles) if title) + 1


@saved_type
@dataclass
class _TableState:
    header: Header | None = None
    # A line that looks like a header. It becomes the header if the next row fits it.
    candidate: Header | None = None
    # The beginning of a row whose last cell goes on in the next line.
    open_row: str = ""
    has_decimal_commas: bool = False
    misfits: int = 0


class DelimitedSyntax(Syntax):
    """Headers, title rows and whatever else is no row count as text, so that no event is lost."""

    has_header = True

    def __init__(self) -> None:
        self._state = _TableState()

    def save(self) -> object:
        return replace(self._state)

    def restore(self, state: Any) -> None:
        self._state = replace(state)

    @property
    def awaits_line(self) -> bool:
        return bool(self._state.candidate or self._state.open_row)

    @property
    def is_data_set(self) -> bool:
        return self._state.header is not None and self._state.header.is_data_set

    @property
    def problems(self) -> Sequence[str]:
        state, problems = self._state, []
        if state.misfits:
            problems.append(
                f"skipped {plural(state.misfits, 'row')} with more or fewer cells than the header"
            )
        if self.is_data_set:
            problems.append(
                f"has over {MAX_UNCOUNTED_COLUMNS} columns and no step; only those of usual metrics are read"
            )
        return problems

    def read(self, line: str) -> Fields | None:
        state = self._state
        line = self._joined_to_open_row(line)
        headers = [header for header in (state.candidate, state.header) if header]
        if headers and _ends_inside_quotes(line, headers[0].delimiter):
            state.open_row = line
            return []
        for header in headers:
            if row := header.row(line):
                self._adopt(header)
                self._notice_decimal_commas(row)
                return self._fields(header, row)
        if not line.strip(_DELIMITERS + ' "'):
            return []
        if state.header and _is_mostly_numbers(_split(line, state.header.delimiter)):
            state.misfits += len(_split(line, state.header.delimiter)) != len(state.header.titles)
        elif (candidate := _as_header(line)) and self._may_follow(candidate):
            state.candidate = candidate
        return None

    def peek(self, line: str) -> Fields | None:
        header = self._state.candidate or self._state.header
        if header is None or _ends_inside_quotes(line, header.delimiter):
            return None
        row = header.row(line)
        return self._fields(header, row) if row else None

    def is_cut_short(self, line: str) -> bool:
        header = self._state.candidate or self._state.header
        if header is None or self._state.open_row or self.peek(line) is not None:
            return False
        return cells.number(_split(line, header.delimiter)[0].strip()) is not None

    def _joined_to_open_row(self, line: str) -> str:
        """A quote that is never closed costs one row: the next line that is a whole row ends it."""
        begun, self._state.open_row = self._state.open_row, ""
        if not begun:
            return line
        if len(begun) > _MAX_QUOTED_CHARS or ('"' not in line and self.peek(line)):
            self._state.misfits += 1
            return line
        return f"{begun} {line}"

    def _adopt(self, header: Header) -> None:
        if header != self._state.header:
            self.version += 1
        self._state.header, self._state.candidate = header, None

    def _may_follow(self, header: Header) -> bool:
        """A row of units or a sentence with commas does not replace a training's header."""
        before = self._state.candidate or self._state.header
        if before is None or not before.is_of_training:
            return True
        if self._state.header is None:
            return header.is_of_training
        shared = set(filter(None, before.titles)) & set(header.titles)
        return bool(shared or header.counter_columns) and not _is_sentence(header)

    def _notice_decimal_commas(self, row: list[str]) -> None:
        if not self._state.has_decimal_commas and "," in "".join(row):
            with_commas = (cell.strip() for cell in row if "," in cell)
            self._state.has_decimal_commas = any(map(cells.has_sure_decimal_comma, with_commas))

    def _fields(self, header: Header, row: list[str]) -> Fields:
        fields = [(title, row[at].strip()) for at, title in header.columns]
        if self._state.has_decimal_commas:
            return [(title, cells.with_decimal_point(text)) for title, text in fields]
        return fields


def is_table(head: bytes) -> bool:
    """Whether a file begins with a training's header, and holds nothing but rows after it."""
    first, *rest = whole_lines(head) or [""]
    if len(rest) < _ROWS_TO_RECOGNISE or not (header := _as_header(first)):
        return False
    if len(header.titles) < 2 or not header.is_of_training or _is_sentence(header):
        return False
    return all(line == first or header.row(line) for line in rest)


def _split(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line + _LINE_END], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def _ends_inside_quotes(line: str, delimiter: str) -> bool:
    return line.count('"') % 2 == 1 and _split(line, delimiter)[-1].endswith(_LINE_END)


def _as_header(line: str) -> Header | None:
    delimiter = max(_DELIMITERS, key=lambda each: len(_split(line, each)))
    titles = [cell.strip(" \t\r\n\"'~#:*\ufeff") for cell in _split(line, delimiter)]
    named = [title for title in titles if title]
    numbered = [title for title in named if not any(map(str.isalpha, title))]
    # Titles such as class numbers are allowed, but `lr,0.01` is a setting.
    if not named or 2 * len(numbered) >= len(named) or len(titles) > limits.FIELDS_PER_RECORD:
        return None
    if len(named) == 1 and (" " in named[0] or not names.is_known(named[0])):
        return None
    if any(":" in title and " " in title for title in named[:1]) or sum("=" in each for each in named) > 1:
        return None
    if _holds_pairs(named):
        return None
    return Header(delimiter, _made_distinct(titles))


def _holds_pairs(titles: list[str]) -> bool:
    """Whether the cells are `name:value` pairs. `mAP_0.5:0.95` or `iou:50` beside plain titles is a title."""
    worded = [title for title in titles if any(map(str.isalpha, title))]
    plain = [title for title in worded if not _NAME_AND_VALUE.match(title)]
    return 2 * len(plain) <= len(worded) and not any(map(counters.counter, plain))


def _made_distinct(titles: list[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    distinct = []
    for title in titles:
        seen[title] += 1
        distinct.append(f"{title} ({seen[title]})" if title and seen[title] > 1 else title)
    return tuple(distinct)


def _is_sentence(header: Header) -> bool:
    """Whether a title is long, or tells a count, as `step 100` does."""
    parted = (title.rpartition(" ") for title in header.titles)
    tells_count = any(last.isdigit() and counters.counter(name) for name, _, last in parted)
    return tells_count or any(len(title.split()) > _MAX_TITLE_WORDS for title in header.titles)


def _is_word(cell: str) -> bool:
    return cell.isalpha() and cell.lower() not in _BLANKS and cells.plain_number(cell) is None


def _is_mostly_numbers(row: list[str]) -> bool:
    numbers = [cell for cell in row if cells.number(cell.strip()) is not None]
    return 2 * len(numbers) > len([cell for cell in row if cell.strip()])
