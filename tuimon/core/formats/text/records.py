"""Splits a stream of bytes into records: lines, and the frames of progress bars."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tuimon.core import limits
from tuimon.core.formats.text.decimal_commas import CommaUse, find_comma_use, with_decimal_points
from tuimon.core.formats.text.normalise import normalise
from tuimon.core.formats.text.numbers import Chars
from tuimon.core.frozen import frozen
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.column import Ints
from tuimon.core.store.saved import saved_type

# Small enough for the arrays of one batch to stay in the processor's cache.
_BATCH_BYTES = 1 << 19
_LF, _CR, _BACKSPACE, _SPACE, _PERCENT, _PIPE = b"\n\r\b %|"
_TERMINATORS = (b"\n", b"\r", b"\b")
# `| name | number |`. Two cells that open with a number, or end with a word, belong to an ordinary table.
_BOX_ROW = re.compile(
    rb"(?i)\|(?! *\d)[^|\n\r\x08]*\|(?! *(?!nan|inf|tensor|np\.)[a-z])[^|\n\r\x08]*\|[ \r]*\n"
)
# A bar that writes its count last goes back to the middle for it. That begins no new frame.
_MAX_BACKSPACES = 1024
_BACK_TO_COUNT = lazy_pattern(rb"\x08(?<!\x08\x08)\x08{0,%d}(?= \d{1,12}/\d{1,12} [\r\n])" % _MAX_BACKSPACES)
_MAY_GO_BACK_TO_COUNT = lazy_pattern(rb"\x08(?: [\d/]{0,25} ?)?")
_MAX_BOX_BYTES = 1 << 16
# A line this long in which the first words recur this often is many records that lost their line ends.
_RUN_ON_BYTES, _RUN_ON_RECORDS = 2048, 6
_RECORD_START = lazy_pattern(
    rb"[^\n]{0,48}?\d\d:\d\d:\d\d|\W{0,3}(?i:epoch|step|iter\w{0,5}|batch)\W{0,3}\d[\d/]{0,16}\W{1,4}\w{1,24}"
)
# A frame of a bar that the next follows at once, as in a console that drops carriage returns.
_GLUED_FRAME = lazy_pattern(rb"(%\|[^\]\r\n]{0,2000})\](?=[^\]\r\n]{0,80}%\|)")


@frozen
class Records:
    """A batch of records. `text` holds them normalised, each ended by a line feed."""

    text: bytes
    # Where each begins in the file.
    offset: Ints
    line: Ints
    # Where each ends in `text`.
    ends: Ints


@saved_type
class SavedSplitter(NamedTuple):
    tail: bytes
    offset: int
    line: int
    has_long_lines: bool
    is_skipping: bool
    run_on_start: bytes | None
    comma_use: CommaUse


class LineSplitter:
    """Holds the position in the file, and the bytes that do not yet make a whole record."""

    def __init__(self) -> None:
        self.tail = b""
        # The offset and the line number at which `tail` begins.
        self.offset = 0
        self.line = 1
        self.has_long_lines = False
        # True in the middle of a line that is over the limit.
        self._is_skipping = False
        # In a log that lost its line ends: how each record begins, and the space before that.
        self._run_on_start: bytes | None = None
        self._run_on_gap: re.Pattern[bytes] | None = None
        self._comma_use: CommaUse = "unknown"

    def save(self) -> SavedSplitter:
        return SavedSplitter(
            self.tail,
            self.offset,
            self.line,
            self.has_long_lines,
            self._is_skipping,
            self._run_on_start,
            self._comma_use,
        )

    def restore(self, saved: SavedSplitter) -> None:
        self.tail, self.offset, self.line, self.has_long_lines, self._is_skipping, *_ = saved
        self._run_on_start, self._comma_use = saved.run_on_start, saved.comma_use
        self._run_on_gap = _gap_before(saved.run_on_start) if saved.run_on_start else None

    def split(self, data: bytes) -> Iterator[Records]:
        """The records that `data` completes. What follows the last of them stays in `tail`."""
        for start in range(0, len(data), _BATCH_BYTES):
            self.tail += data[start : start + _BATCH_BYTES]
            self._skip_long_line()
            if self._run_on_gap is None and self.offset < _BATCH_BYTES:
                yield from self._detect_run_on_line()
            if self._run_on_gap:
                self.tail = self._run_on_gap.sub(b"\r", self.tail)
            if end := self._end_of_whole_records():
                yield self._take(end)

    def peek(self) -> Records:
        """The tail as though its line had ended. Nothing is consumed."""
        return self._read(self.tail + b"\r")[0]

    def flush(self) -> Iterator[Records]:
        """Consume the tail as though its line had ended."""
        self._is_skipping = False
        if self.tail:
            records, self._comma_use = self._read(self.tail + b"\r")
            self.offset += len(self.tail)
            self.line += self.tail.count(b"\n")
            self.tail = b""
            yield records

    def skip(self, terminator: bytes) -> None:
        """Consume the byte that ends a line which has been flushed."""
        self.offset += 1
        self.line += terminator.count(b"\n")

    def _skip_long_line(self) -> None:
        if not self._is_skipping and len(self.tail) <= limits.LINE_BYTES:
            return
        start = 0 if self._is_skipping else self.tail.rfind(b"\n", 0, _MAX_BOX_BYTES) + 1
        ends = [at for terminator in _TERMINATORS if (at := self.tail.find(terminator, start)) >= 0]
        end = min(ends, default=len(self.tail))
        if self._is_skipping or end - start > limits.LINE_BYTES:
            self.has_long_lines = True
            self.line += self.tail.count(b"\n", 0, start)
            self.offset += end
            self.tail = self.tail[end:]
            self._is_skipping = not ends

    def _detect_run_on_line(self) -> Iterator[Records]:
        """Look for records that lost their line ends. Yields the ordinary lines that come before them."""
        start = 0
        # Ordinary lines are passed many at a time.
        while (end := self.tail.rfind(b"\n", start, start + _RUN_ON_BYTES)) >= 0:
            start = end + 1
        for line in self.tail[start:].splitlines(keepends=True):
            is_suspect = len(line) > _RUN_ON_BYTES and self.offset + start < _BATCH_BYTES
            if is_suspect and (first_words := _RECORD_START.match(line)):
                gap = _gap_before(first_words[0])
                if len(gap.findall(line, 0, _RUN_ON_BYTES)) >= _RUN_ON_RECORDS:
                    if start:
                        yield self._take(start)
                    self._run_on_start, self._run_on_gap = first_words[0], gap
                    return
            start += len(line)

    def _end_of_whole_records(self) -> int:
        end = max(map(self.tail.rfind, _TERMINATORS)) + 1
        if end and _MAY_GO_BACK_TO_COUNT.fullmatch(self.tail, end - 1):
            before = self.tail[:end].rstrip(b"\b")
            if end - len(before) <= _MAX_BACKSPACES + 1:
                end = max(map(before.rfind, _TERMINATORS)) + 1
        # A box is one point, whose step may stand in its last row: hold it back until it closes.
        box_start = self.tail.rfind(b"\n") + 1
        while box_start and len(self.tail) - box_start < _MAX_BOX_BYTES:
            row_start = self.tail.rfind(b"\n", 0, box_start - 1) + 1
            if not _BOX_ROW.fullmatch(self.tail, row_start, box_start):
                return end
            end = box_start = row_start
        return end if not box_start else self.tail.rfind(b"\n") + 1

    def _take(self, end: int) -> Records:
        raw, self.tail = self.tail[:end], self.tail[end:]
        records, self._comma_use = self._read(raw)
        self.offset += end
        self.line = int(records.line[-1]) + raw[-1:].count(b"\n")
        return records

    def _read(self, raw: bytes) -> tuple[Records, CommaUse]:
        """The records of the next bytes, and what commas mean after them."""
        records, use, start = _records(raw, self.offset, self.line), self._comma_use, 0
        # Only the opening of a log can show decimal commas, so that a long log pays nothing for them.
        if use != "decimals" and self.offset < _BATCH_BYTES:
            end = records.ends[records.offset.searchsorted(_BATCH_BYTES) - 1]
            use, start = find_comma_use(records.text, int(end), use)
        if use == "decimals":
            records = replace(records, text=records.text[:start] + with_decimal_points(records.text[start:]))
        return records, use


def holds_box_rows(tail: bytes) -> bool:
    """Whether a splitter's tail holds rows of a box, which further rows would join in one point."""
    return b"\n" in tail or bool(_BOX_ROW.fullmatch(tail + b"\n"))


def ends_records(tail: bytes, following: bytes) -> bool:
    """Whether a tail that these bytes follow gives the same records as when it is flushed."""
    return following.startswith((b"\n", b"\r")) and not holds_box_rows(tail)


def _gap_before(record_start: bytes) -> re.Pattern[bytes]:
    """Matches the space before any text that differs from `record_start` only in its numbers."""
    return re.compile(rb" (?=%s)" % re.sub(rb"\d+", rb"\\d{1,12}", re.escape(record_start)))


def _records(raw: bytes, offset: int, line: int) -> Records:
    """`raw` ends with a terminator, and begins at this offset and line of the file."""
    if has_backspace := b"\b" in raw:
        raw = _BACK_TO_COUNT.sub(lambda found: b" " * len(found[0]), raw)
    chars = np.frombuffer(raw, np.uint8)
    if has_backspace or b"\r" in raw or b"\0" in raw:
        ends, raw = _end_frames(chars)
        ends_line = chars[ends] == _LF
        lines = np.cumsum(ends_line) - ends_line
    else:
        ends = np.flatnonzero(chars == _LF)
        lines = np.arange(len(ends))
    if _has_two_bars_in_a_record(raw, chars, ends):
        # The closing bracket becomes the carriage return, so that no byte moves.
        parted, count = _GLUED_FRAME.subn(rb"\1\r", chars.tobytes())
        if count:
            return _records(parted, offset, line)
    text = normalise(raw)
    return Records(
        text,
        offset=np.concatenate(([0], ends[:-1] + 1)) + offset,
        line=lines + line,
        ends=ends if len(text) == len(raw) else np.flatnonzero(np.frombuffer(text, np.uint8) == _LF),
    )


def _has_two_bars_in_a_record(raw: bytes, chars: Chars, ends: Ints) -> bool:
    if b"%" not in raw:
        return False
    percents = np.flatnonzero(chars == _PERCENT)
    bars = percents[chars.take(percents + 1) == _PIPE]
    if len(bars) == len(ends) and (bars < ends).all() and (bars[1:] > ends[:-1]).all():
        return False
    records = ends.searchsorted(bars)
    return bool((records[1:] == records[:-1]).any())


def _end_frames(chars: Chars) -> tuple[Ints, bytes]:
    """Turn each carriage return and run of backspaces into a line feed, without moving any byte.

    Returns where the records end, and the new text.
    """
    controls = np.flatnonzero(chars <= _CR)
    kinds = chars[controls]
    following = np.append(np.where(np.diff(controls) == 1, kinds[1:], _SPACE), _SPACE)
    moves_cursor = (kinds == _CR) | (kinds == _BACKSPACE)
    text_follows = (following != _BACKSPACE) & (following != _CR) & (following != _LF)
    is_end = (kinds == _LF) | (moves_cursor & text_follows)
    cleaned = chars.copy()
    cleaned[controls[moves_cursor | (kinds == 0)]] = _SPACE
    cleaned[controls[is_end]] = _LF
    return controls[is_end], cleaned.tobytes()
