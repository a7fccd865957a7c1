"""Lines of a run's log for people and programs: no control codes, and no secrets unless asked for."""

from __future__ import annotations

from collections.abc import Iterator

from tuimon.core.engine.catalog import Catalog
from tuimon.core.frozen import frozen
from tuimon.core.io.logtext import LogText
from tuimon.core.model import Run
from tuimon.core.plain import decode, plain
from tuimon.core.secrets import masked_text
from tuimon.core.wording import shortened

_AROUND_BYTES = 1 << 15
_CHUNK_BYTES = 1 << 20
_LINE_CHARACTERS = 300


@frozen
class LogLine:
    # Counted from 1. None where the log's lines have not been counted.
    number: int | None
    text: str
    # Whether it is the line that was asked for, and not one of its neighbours.
    is_marked: bool = False


def lines_around(
    log: LogText, offset: int, line: int | None, before: int, after: int, *, reveal_secrets: bool = False
) -> list[LogLine]:
    """The line that holds `offset`, whose number is `line`, with its neighbours. May raise OSError."""
    start = max(0, offset - _AROUND_BYTES)
    text = log.read(start, offset - start + _AROUND_BYTES)
    marked = text.count(b"\n", 0, offset - start)
    lines = text.removesuffix(b"\n").split(b"\n")
    # The first line may have been cut, and with it the name that gives a secret away.
    first = max(min(marked, 1) if start else 0, marked - before)
    return [
        LogLine(line and line + index - marked, readable(lines[index], reveal_secrets), index == marked)
        for index in range(first, min(len(lines), marked + after + 1))
    ]


def evidence_lines(
    catalog: Catalog, run: Run, before: int, after: int, *, reveal_secrets: bool = False
) -> list[LogLine]:
    """The lines around the event that a bad verdict rests on. May raise OSError."""
    event = run.evidence
    if event is None or event.source is None or event.offset is None or run.status in ("running", "finished"):
        return []
    log = catalog.log(event.source)
    return lines_around(log, event.offset, event.line, before, after, reveal_secrets=reveal_secrets)


def search(log: LogText, wanted: str, *, reveal_secrets: bool = False) -> Iterator[LogLine]:
    """The lines that hold this text, in any case. Only what would be shown is searched. May raise OSError."""
    wanted = wanted.lower()
    # Colour codes may stand between the words.
    longest_word = max(wanted.split() or [""], key=len)
    needle = longest_word.encode() if longest_word.isascii() else b""
    number = 1
    for chunk in _whole_lines(log):
        if needle in chunk.lower():
            for index, raw in enumerate(chunk.split(b"\n")):
                if needle in raw.lower():
                    frames = (_safe(frame, reveal_secrets) for frame in reversed(raw.split(b"\r")))
                    if found := next((frame for frame in frames if wanted in frame.lower()), None):
                        yield LogLine(number + index, _around(found, found.lower().index(wanted)), True)
        number += chunk.count(b"\n")


def offset_of_line(log: LogText, line: int) -> int:
    """Where a line begins, counted from 1. Raises ValueError if the log is shorter, or OSError."""
    offset, number = 0, 1
    for chunk in _whole_lines(log):
        if line < number + chunk.count(b"\n") + (not chunk.endswith(b"\n")):
            return offset + len(chunk) - len(chunk.split(b"\n", line - number)[-1])
        offset, number = offset + len(chunk), number + chunk.count(b"\n")
    raise ValueError(f"the log has no line {line}")


def readable(raw: bytes, reveal_secrets: bool) -> str:
    """One line, of limited length. A progress bar shows its last frame."""
    return shortened(_safe(raw.rstrip(b"\r").rpartition(b"\r")[2], reveal_secrets), _LINE_CHARACTERS)


def _safe(raw: bytes, reveal_secrets: bool) -> str:
    text = plain(decode(raw))
    return text if reveal_secrets else masked_text(text)


def _around(text: str, index: int) -> str:
    start = max(0, index - _LINE_CHARACTERS // 2) if len(text) > _LINE_CHARACTERS else 0
    return shortened(("…" if start else "") + text[start:], _LINE_CHARACTERS)


def _whole_lines(log: LogText) -> Iterator[bytes]:
    """The text in chunks that end with a line, unless one line is longer than a chunk."""
    offset, size = 0, log.size
    while offset < size and (chunk := log.read(offset, _CHUNK_BYTES)):
        is_last = offset + len(chunk) >= size
        chunk = chunk if is_last else chunk[: chunk.rfind(b"\n") + 1] or chunk
        offset += len(chunk)
        yield chunk
