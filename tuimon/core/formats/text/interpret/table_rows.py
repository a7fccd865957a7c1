"""Reads tables: a header that names the cells of later rows, and boxes with one `| name | value |` a row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from tuimon.core.formats.text.interpret.sample_line import TAKEN, SampleLine, Span
from tuimon.core.formats.text.interpret.values import MEASUREMENT, NUMBER, Pair
from tuimon.core.frozen import frozen
from tuimon.core.model import Split
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.copying import replace
from tuimon.core.store.saved import saved_type
from tuimon.core.vocabulary import counters, names, table_titles

# Cells that two spaces separate, and cells that one does.
_WIDE, _NARROW = re.compile(r"\S+(?: \S+)*"), re.compile(r"[^ \t]+(?: ?/ ?\S+)?")
_DELIMITERS = ("|│┃║", "\t", ";", ",")
_CELL = lazy_pattern(
    rf"(?:tensor|np\.\w+)?[^\w.+-]*(?P<number>{NUMBER})(?: {{0,8}}/ {{0,8}}(?P<total>\d+))?"
    rf"(?P<unit> ?(?:%|[A-Za-z]{{1,3}}\b))?(?: ?(?:\(|±|\+-)[^()]{{0,24}})?[\W{TAKEN}]*"
)
_BOX_ROW = re.compile(r"\| +(?P<name>[^|\d\s][^|]{0,120}?) *\| +(?P<value>[^|]{0,120}?) *\| *$")
_FRAMED = re.compile(r" *[|│┃║](?P<cells>[^|│┃║]+)[|│┃║]")
# Of a matrix, such as the confusion matrix that follows a report of scores.
_ROW_OF_COUNTS = lazy_pattern(r" *\[[\[\d ]{1,800}\]{1,2}")
# Such as the name of a split or of a class.
_WORD_CELL = lazy_pattern(r"[^\W\d_]+(?:[_-][^\W\d_]+){0,3}\d{0,3}")
_MAX_CELLS = 6000
# A longer cell of a header is a sentence.
_MAX_TITLE_WORDS = 5
# A title of an upper row, such as `Training set`, has at most so many.
_MAX_GROUP_WORDS = 2
# A header with no space may have one odd title, such as `k=5`, in so many.
_TITLES_PER_ODD_ONE = 3
# A column under one of these titles names the number in the column `value`.
_NAME_TITLES = ("key", "name", "metric", "tag")
_BLANKS = ("none", "null", "na")


@saved_type
@frozen
class TableHeader:
    # Empty where spaces separate the cells.
    delimiters: str
    names: tuple[str, ...]
    spans: tuple[Span, ...]
    # Other text, such as a logger's name, stands before it, and so may before its rows.
    is_tagged: bool = False

    @property
    def is_surely_one(self) -> bool:
        """Whether pipes part its titles and the first is a counter, as in no sentence."""
        return self.delimiters.startswith("|") and bool(counters.counter(next(filter(None, self.names))))


def within_frame(line: SampleLine, span: Span) -> Span:
    """The span without the sides of a box, if spaces alone part the cells between them."""
    framed = _FRAMED.fullmatch(line.rest, *span)
    return framed.span("cells") if framed else span


def read_header(line: SampleLine, span: Span) -> TableHeader | None:
    """The text in `span` as a table's header, if it names a counter or a usual metric and is no sentence."""
    text = line.rest[slice(*span)]
    unindented = text.strip()
    counts = {each: sum(map(unindented.count, each)) for each in _DELIMITERS}
    delimiters = max(counts, key=counts.__getitem__) if any(counts.values()) else ""
    cells = _cells(line, span, delimiters, _WIDE)
    # Prose is separated by commas and by single spaces too, so such a header needs more proof.
    may_be_prose = delimiters == "," and ", " in text
    if not delimiters and (len(cells) < 2 or any(_holds_several_titles(line, cell) for cell in cells)):
        cells, may_be_prose = _cells(line, span, "", _NARROW), True
    titles = table_titles.spelled_out(tuple(line.rest[start:end] for start, end in cells[:2]))
    titles += tuple(_title(line.rest[start:end]) for start, end in cells[len(titles) :])
    if len(list(filter(None, titles))) < 2 or len(titles) > _MAX_CELLS:
        return None
    if _is_sentence(text, titles, delimiters):
        return None
    usual = set(filter(_is_usual, titles))
    is_upper_row = not may_be_prose and len(_splits_named(titles)) > 1 and all(map(_is_short, titles))
    if len(usual) < (2 if may_be_prose else 1) and not is_upper_row:
        return None
    if not delimiters and _is_setting(text, titles, may_be_prose):
        return None
    return TableHeader(delimiters, titles, tuple(cells))


def _is_usual(title: str) -> bool:
    return bool(counters.counter(title)) or names.is_known(title)


def _splits_named(titles: Sequence[str]) -> list[Split]:
    """Each split that the titles mention, in their order."""
    words = (word for title in titles for word in names.words(title))
    return list(dict.fromkeys(names.SPLITS[word] for word in words if word in names.SPLITS))


def _is_short(title: str) -> bool:
    return len(names.words(title)) <= _MAX_GROUP_WORDS


def _holds_several_titles(line: SampleLine, cell: Span) -> bool:
    """As in `epoch train_loss`: a writer who joins words with underscores separates titles with spaces."""
    words = line.rest[slice(*cell)].split()
    is_too_long = len(words) > _MAX_TITLE_WORDS and sum("-" in word or "/" in word for word in words) > 1
    return is_too_long or any("_" in word for word in words[1:])


def _is_setting(text: str, titles: Sequence[str], may_be_prose: bool) -> bool:
    """As in `Criterion: Dice`. A label may also stand before a header that is aligned or has a counter."""
    _, _, value = text.partition(": ")
    if not value.strip() or ":" in value or any(map(counters.counter, titles)):
        return False
    return may_be_prose or len(titles) == 2


def _is_sentence(text: str, titles: Sequence[str], delimiters: str) -> bool:
    parts = (part for title in titles for part in title.split("  "))
    odd = [part for part in parts if len(part.split()) > _MAX_TITLE_WORDS or "=" in part or "--" in part]
    if delimiters:
        # With no space in the line it is no prose, and a few titles may be odd.
        return len(odd) > (0 if " " in text.strip() else len(titles) // _TITLES_PER_ODD_ONE)
    function_words = [title for title in titles if title.lower() in names.FUNCTION_WORDS]
    return bool(odd) or len(function_words) > 1


def read_row(line: SampleLine, span: Span, headers: Sequence[TableHeader]) -> list[Pair] | None:
    """The row's numbers under the titles of the latest header that it fits, best without blank cells.

    A row that opens with a count such as `4/300` belongs under a header that calls that cell a counter.
    """
    if _ROW_OF_COUNTS.fullmatch(line.text, *span):
        return None
    for allows_blanks in (False, True):
        stacked = reversed(list(zip((None, *headers), headers, strict=False)))
        rows = filter(
            None, (_row_under(line, span, header, upper, allows_blanks) for upper, header in stacked)
        )
        if latest := next(rows, None):
            if not latest[0].total or counters.counter(latest[0].name):
                return latest
            return next((row for row in rows if counters.counter(row[0].name)), latest)
    return cell_pairs(line, table_titles.titled_cells(line.text, *span)) or None


def _row_under(
    line: SampleLine, span: Span, header: TableHeader, upper: TableHeader | None, allows_blanks: bool
) -> list[Pair] | None:
    """`upper` is the header before, which may be the upper row of this one."""
    titled = _titled_cells(line, span, header, allows_blanks)
    titled = [part for title, cell in titled for part in _parts_of_cell(line, title, cell)]
    pairs = cell_pairs(line, _with_splits(titled, _splits_named(upper.names)) if upper else titled)
    is_mostly_words = not header.delimiters and 2 * len(pairs) < len(titled)
    return pairs if pairs and not is_mostly_words else None


def _parts_of_cell(line: SampleLine, title: str, cell: Span) -> list[tuple[str, Span]]:
    """Delimiters may only group the columns, as in `| loss  acc |`."""
    if " " not in title or _CELL.fullmatch(line.rest, *cell):
        return [(title, cell)]
    parts = _cells(line, cell, "", _NARROW)
    parts = [part for part in parts if line.rest[slice(*part)] != "*"]
    for titles in (_WIDE.findall(title), title.split()):
        if len(titles) == len(parts) and all(_CELL.fullmatch(line.rest, *part) for part in parts):
            return list(zip(titles, parts, strict=True))
    return [(title, cell)]


def _with_splits(titled: list[tuple[str, Span]], splits: list[Split]) -> list[tuple[str, Span]]:
    """A title that comes once for each split of the row above takes those splits in turn."""
    counts = Counter(title for title, _ in titled)
    turns = {title: iter(splits) for title, count in counts.items() if title and count == len(splits) > 1}
    return [(f"{next(turns[title])} {title}" if title in turns else title, cell) for title, cell in titled]


def _titled_cells(
    line: SampleLine, span: Span, header: TableHeader, allows_blanks: bool
) -> list[tuple[str, Span]]:
    """Each cell with its title. Empty if the row does not fit the header."""
    cells = _cells(line, span, header.delimiters, _NARROW)
    titles = list(header.names)
    if len(cells) != len(titles) and header.delimiters == "\t":
        cells, titles = _cells(line, span, "", _NARROW), list(filter(None, titles))
    if header.delimiters.startswith("|") and titles[len(cells) :] == [""]:
        # Only the header has a closing bar.
        titles.pop()
    if len(cells) == len(titles) - 1 and header.spans[0][0] < span[0] and not _is_usual(titles[0]):
        # The first cell was a time, and has been taken as the row's prefix.
        del titles[0]
    if len(cells) == len(titles) + 1 and _labels_row(line, cells[0], header):
        # The corner above the labels is blank.
        titles.insert(0, "")
    if len(cells) > len(titles):
        cells = _without_remarks(line, cells, len(titles))
    if not header.delimiters and len(cells) == sum(len(title.split()) for title in titles):
        # Titles that fill their columns are only one space apart.
        titles = [word for title in titles for word in title.split()]
    if allows_blanks and header.delimiters and _lacks_last_columns(line, cells, titles):
        del titles[len(cells) :]
    if len(cells) != len(titles):
        if header.delimiters or not allows_blanks or not len(titles) / 2 <= len(cells) < len(titles):
            return []
        titles = [_title_above(cell, header) for cell in cells]
        if "" in titles or len(set(titles)) < len(titles):
            return []
    return list(zip(titles, cells, strict=True))


def _lacks_last_columns(line: SampleLine, cells: Sequence[Span], titles: Sequence[str]) -> bool:
    """Whether a count and several measurements end early, as the rows of epochs with no evaluation may."""
    if not (2 < len(cells) < len(titles) and counters.counter(titles[0])):
        return False
    are_numbers = all(_CELL.fullmatch(line.rest, *cell) for cell in cells)
    return are_numbers and all(MEASUREMENT.search(line.rest, *cell) for cell in cells[1:])


def _labels_row(line: SampleLine, cell: Span, header: TableHeader) -> bool:
    """Whether the cell names a split or a metric, or is the index that pandas prints left of the header."""
    text = line.rest[slice(*cell)].strip()
    is_index = text.isdigit() and not header.delimiters and cell[0] == 0 and cell[1] < header.spans[0][0]
    return is_index or text.lower() in names.SPLITS or names.is_known(text)


def is_row_of_one_metric(line: SampleLine, pairs: Sequence[Pair]) -> bool:
    """As `Loss    0.31    0.42` is, whose columns may be splits."""
    is_aligned = all(line.rest.endswith("  ", 0, pair.span[0]) and not pair.is_integer for pair in pairs)
    return len(pairs) > 1 and is_aligned and not any(pair.name for pair in pairs[1:])


def _without_remarks(line: SampleLine, cells: list[Span], count: int) -> list[Span]:
    """The cells without a mark such as `*` before them, or a remark such as `<- best` after so many."""
    texts = [line.rest[slice(*cell)].strip() for cell in cells]
    first = 1 if texts[0] and not any(map(str.isalnum, texts[0])) else 0
    last, rest = texts[first + count - 1], texts[first + count :]
    # A narrow terminal cuts off the bar that follows the colon.
    is_remark = not rest or last.endswith(":") or not re.match(NUMBER, rest[0])
    is_whole_row = all(_CELL.fullmatch(text) or not text for text in texts[first : first + count])
    is_short = len(rest) <= _MAX_TITLE_WORDS
    return cells[first : first + count] if is_remark and is_short and is_whole_row else cells


def cell_pairs(line: SampleLine, titled: Sequence[tuple[str, Span]]) -> list[Pair]:
    """A pair for each cell with a number. Empty if a word stands where a counter should."""
    title_counts = Counter(title for title, _ in titled)
    pairs: list[Pair] = []
    # The cells that are one word, which may name a split.
    words: list[str] = []
    value_name = last_text = ""
    for title, cell in titled:
        pair = _cell_pair(line, title, cell)
        if pair is None:
            last_text = line.rest[slice(*cell)].strip(" \"'" + TAKEN)
            if _WORD_CELL.fullmatch(last_text) and last_text.lower() not in _BLANKS:
                if counters.counter(title) and not last_text[-1].isdigit():
                    return []
                words.append(last_text)
            if title.lower() in _NAME_TITLES:
                value_name = last_text
        elif title:
            if last_text and title_counts[title] > 1:
                pair = replace(pair, name=f"{title}/{last_text}")
            elif title.lower() in names.SPLITS and names.is_known(last_text):
                pair = replace(pair, name=f"{title} {last_text}")
            elif value_name and title.lower() == "value":
                pair = replace(pair, name=value_name)
            pairs.append(pair)
    return [replace(pairs[0], before=" ".join(words)), *pairs[1:]] if pairs else []


def _cell_pair(line: SampleLine, title: str, cell: Span) -> Pair | None:
    found = _CELL.fullmatch(line.rest, *cell)
    number = found and line.number(found.span("number"))
    if not found or not number:
        return None
    return Pair(
        title,
        number,
        found.span("number"),
        written=found["number"],
        unit=(found["unit"] or "").strip(),
        total=line.number(found.span("total")) if found["total"] else None,
        has_separator=True,
        is_cell=True,
    )


def read_box_row(line: SampleLine, start: int) -> tuple[str, Pair | None] | None:
    """The name in a box's row, and its number if it has one."""
    row = _BOX_ROW.match(line.rest, start)
    if not row:
        return None
    found = _CELL.fullmatch(line.rest, *row.span("value"))
    number = found and line.number(found.span("number"))
    if not found or not number:
        return (row["name"], None) if not row["value"] else None
    span = found.span("number")
    return row["name"], Pair(row["name"], number, span, row.span("name"), found["number"], has_separator=True)


def _title(cell: str) -> str:
    """Brackets can span several titles, as in `Box(P  R  mAP50)`."""
    title = cell.strip(" \t\"'~#:*" + TAKEN)
    if title.startswith(("--", "==")) and title.endswith(("--", "==")):
        title = title.strip("-= ")
    return title if title.count("(") == title.count(")") else title.replace("(", " ").strip(") ")


def _cells(line: SampleLine, span: Span, delimiters: str, token: re.Pattern[str]) -> list[Span]:
    """Split at the delimiters outside quotes, or if there are none, into matches of `token`."""
    if not delimiters:
        return [cell.span() for cell in token.finditer(line.rest, *span)]
    cells, start, quoted = [], span[0], False
    for mark in re.compile(f'["{delimiters}]').finditer(line.rest, *span):
        quoted ^= mark[0] == '"'
        if mark[0] != '"' and not quoted:
            cells.append((start, mark.start()))
            start = mark.end()
    return [*cells, (start, span[1])]


def _title_above(cell: Span, header: TableHeader) -> str:
    """Blank cells leave no token, so the position has to tell."""
    above = zip(header.names, header.spans, strict=True)
    return next((title for title, (start, end) in above if start < cell[1] and cell[0] < end), "")
