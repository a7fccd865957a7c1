"""Pages of a log of any size, found by byte offset. Everything here may block, so it runs on a thread."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len, chop_cells

from tuimon.core.frozen import frozen
from tuimon.core.plain import decode, plain
from tuimon.core.secrets import masked_text

if TYPE_CHECKING:
    from tuimon.core.io.logtext import LogText

ERRORS = re.compile(rb"Traceback \(most|(?:Error|Exception|[ :]error):|ERROR|FATAL|CRITICAL")
# How many lines a page has on each side of its middle, and how far it reads to find them.
_LINES = 150
_REACHES = (1 << 14, 1 << 17, 1 << 20, 1 << 22)
_LONG_LINE = 4096
_SEARCH_CHUNK = 1 << 18
_OVERLAP = 1024
_INDENT = "  "


class LogRow(NamedTuple):
    """One row of the screen: a line, or a part of a wrapped one."""

    offset: int
    part: int
    text: str
    # How many frames of a progress bar the line stands for.
    frames: int = 1

    @property
    def position(self) -> tuple[int, int]:
        return self.offset, self.part


@frozen
class LogPage:
    """Some rows of a log of `size` bytes, and whether they reach its start and its end."""

    rows: list[LogRow]
    size: int
    is_first: bool
    is_last: bool

    def index_of(self, offset: int, part: int = 0) -> int:
        return max(bisect_right(self.rows, (offset, part), key=lambda row: row.position) - 1, 0)


def page(
    log: LogText, middle: int | None, mark: int | None, wrap_at: int | None, reveal_secrets: bool
) -> LogPage:
    """The lines around an offset, or at the end. The frame at `mark` is never folded away."""
    size = log.size
    middle = size if middle is None else min(middle, size)
    record_start = _record_start_pattern(log.read(0, 12))
    for reach in _REACHES:
        start, stop = max(middle - reach, 0), min(middle + reach, size)
        lines = list(_lines(log.read(start, stop - start), start, mark, record_start))
        at = bisect_right(lines, middle, key=lambda line: line[0])
        if (start == 0 or at > _LINES) and (stop == size or len(lines) - at > _LINES):
            break
    first, last = max(at - _LINES, 0), at + _LINES
    rows = [
        LogRow(offset, part, text, frames if part == 0 else 1)
        for offset, raw, frames in lines[first:last]
        for part, text in enumerate(_wrapped(_readable(raw, reveal_secrets), wrap_at))
    ]
    return LogPage(rows, size, start == 0 and first == 0, stop == size and last >= len(lines))


def pattern_for(text: str) -> re.Pattern[bytes]:
    """A pattern for the literal text. It ignores case unless the text has a capital."""
    return re.compile(re.escape(text.encode(errors="replace")), re.IGNORECASE if text.islower() else 0)


def search(
    log: LogText, pattern: re.Pattern[bytes], origin: int, forward: bool, cancelled: Event
) -> int | None:
    """Where the nearest line with a match starts: from `origin` on, or before it."""
    size = log.size
    starts = range(origin, size, _SEARCH_CHUNK) if forward else range(origin, 0, -_SEARCH_CHUNK)
    for edge in starts:
        if cancelled.is_set():
            break
        start = edge if forward else max(edge - _SEARCH_CHUNK, 0)
        stop = min(edge + _SEARCH_CHUNK + _OVERLAP, size) if forward else min(edge + _OVERLAP, origin)
        matches = pattern.finditer(log.read(start, stop - start))
        found = next(matches, None) if forward else max(matches, key=re.Match.start, default=None)
        if found:
            return _line_start(log, start + found.start())
    return None


def search_round(
    log: LogText, pattern: re.Pattern[bytes], origin: int, forward: bool, cancelled: Event, *, skip_line: bool
) -> int | None:
    """As `search`, but going round the ends. With `skip_line`, the line at `origin` is searched last."""
    if skip_line and forward:
        origin = _line_end(log, origin)
    found = search(log, pattern, origin, forward, cancelled)
    if found is None:
        found = search(log, pattern, 0 if forward else log.size, forward, cancelled)
    return found


def _line_end(log: LogText, offset: int) -> int:
    ahead = log.read(offset + 1, _LONG_LINE)
    end = re.search(rb"[\r\n]", ahead) or _record_start_pattern(log.read(0, 12)).search(ahead)
    return offset + 1 + (end.start() if end else 0)


def _line_start(log: LogText, offset: int) -> int:
    start = max(offset - _LONG_LINE, 0)
    before = log.read(start, offset - start)
    found = max(before.rfind(b"\n"), before.rfind(b"\r"))
    return start + found + 1 if found >= 0 else offset


def _record_start_pattern(opening: bytes) -> re.Pattern[bytes]:
    """Matches where a record starts in a log that has lost its newlines: text like the log's first bytes."""
    return re.compile(rb"(?=%s)" % re.sub(rb"\d", rb"\\d", re.escape(opening.ljust(12, b"\n"))))


def _lines(
    data: bytes, offset: int, mark: int | None, opening: re.Pattern[bytes]
) -> Iterator[tuple[int, bytes, int]]:
    """Each line's offset, its last frame, and its number of frames."""
    for line in data.removesuffix(b"\n").split(b"\n") if data else ():
        cuts = _cuts_of_long_line(line, offset, opening)
        if mark is not None and offset <= mark < offset + len(line):
            cuts |= _cuts_around_frame(line, mark - offset)
        for start, stop in pairwise(sorted(cuts)) if line else [(0, 0)]:
            piece = line[start:stop].rstrip(b"\r\b ")
            yield (
                offset + start,
                piece.rpartition(b"\r")[2][:_LONG_LINE],
                piece.lstrip(b"\r").count(b"\r") + 1,
            )
        offset += len(line) + 1


def _cuts_of_long_line(line: bytes, offset: int, opening: re.Pattern[bytes]) -> set[int]:
    """The ends of a line, and if it is very long, its records' starts or else multiples of `_LONG_LINE`."""
    cuts = {0, len(line)}
    if len(line) > _LONG_LINE and b"\r" not in line[:-1]:
        cuts |= {match.start() for match in opening.finditer(line)}
        for start, stop in list(pairwise(sorted(cuts))):
            if stop - start > _LONG_LINE:
                cuts.update(range(start + -(offset + start) % _LONG_LINE, stop, _LONG_LINE))
    return cuts


def _cuts_around_frame(line: bytes, start: int) -> set[int]:
    """Cuts that give the progress bar's frame at `start` a row of its own."""
    end = line.find(b"\r", start + 1)
    return {start, end} if end > 0 and line[end:].strip() else {start}


def _readable(raw: bytes, reveal_secrets: bool) -> str:
    text = plain(decode(raw).expandtabs(4).replace("\b", ""))
    return text if reveal_secrets else masked_text(text)


def _wrapped(text: str, width: int | None) -> list[str]:
    """The text in rows, broken after a space where one is near. Every row but the first is indented."""
    rows: list[str] = []
    while width and width > 4 * len(_INDENT) and cell_len(text) > width:
        row = text[:width] if text.isascii() else chop_cells(text[: 2 * width], width)[0]
        cut = row.rfind(" ", max(len(row) * 2 // 3, len(_INDENT))) + 1 or len(row)
        rows.append(text[:cut])
        text = _INDENT + text[cut:]
    return [*rows, text]
