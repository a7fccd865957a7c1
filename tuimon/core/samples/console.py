"""The tables of prompts and completions that TRL prints: a Rich table in a panel titled "Step N"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from tuimon.core.io.logtext import LogText
from tuimon.core.plain import plain
from tuimon.core.samples.sample import (
    SCAN_BYTES,
    TABLE_BYTES,
    Sample,
    SampleError,
    Scanner,
    TextTable,
    check_size,
)
from tuimon.core.wording import plural, width_of

NAME = "printed completions"

_CORNER = re.compile("╭|╰".encode())
_TITLE = re.compile(r"╭─+ Step ([0-9]{1,15}) ─+╮")
_SIDE = "│".encode()
# No border is longer than this, with whatever a launcher puts before it.
_BORDER_BYTES = 8192


class ConsoleScanner(Scanner):
    def __init__(self, text: LogText) -> None:
        super().__init__()
        self._text = text
        self._offset, self._line = 0, 1
        # The offset, line and step of a panel whose end is yet to come.
        self._opened: tuple[int, int, float] | None = None
        self._unfinished = 0

    @property
    def problems(self) -> Sequence[str]:
        return [f"skipped {plural(self._unfinished, 'unfinished table')}"] if self._unfinished else []

    def scan(self) -> bool:
        data = self._text.read(self._offset, SCAN_BYTES)
        has_more = len(data) == SCAN_BYTES
        if b"\n" in data or not has_more:
            data = data[: data.rfind(b"\n") + 1]
        counted = 0
        for corner in _CORNER.finditer(data):
            at = corner.start()
            self._line += data.count(b"\n", counted, at)
            counted = at
            before = data[max(at - _BORDER_BYTES, 0) : at].rpartition(b"\n")[2].rpartition(b"\r")[2]
            # A corner inside the panel is part of what the model wrote.
            if _SIDE not in before:
                self._border(self._offset + at, data[at : at + _BORDER_BYTES].partition(b"\n")[0])
        self._line += data.count(b"\n", counted)
        self._offset += len(data)
        return has_more

    def _border(self, offset: int, border: bytes) -> None:
        text = plain(border.decode(errors="replace"))
        if title := _TITLE.match(text):
            if self._opened:
                self._unfinished += 1
            self._opened = offset, self._line, float(title[1])
        elif self._opened and text.startswith("╰"):
            start, line, step = self._opened
            read = partial(_read_table, self._text, start, offset - start)
            self.samples.append(Sample(name=NAME, position=step, line=line, read_text=read))
            self._opened = None


def has_title(data: bytes) -> bool:
    """Whether part of a log holds the top of such a panel."""
    tops = re.findall("╭[^\n]*".encode(), data)
    return any(_TITLE.match(plain(top.decode(errors="replace"))) for top in tops)


def _read_table(text: LogText, offset: int, length: int) -> TextTable:
    check_size("table", length, TABLE_BYTES)
    lines = [plain(line) for line in text.read(offset, length).decode(errors="replace").split("\n")]
    # What lies between the panel's sides. A line without them came from elsewhere.
    inner = [line.partition("│")[2].rpartition("│")[0].strip() for line in lines]
    top = next((line for line in inner if line.startswith("┏")), None)
    if top is None:
        raise SampleError("the panel holds no table, or the log has been overwritten")
    widths = [len(part) for part in top[1:-1].split("┳")]
    header = [_cells(line, widths) for line in inner if line.startswith("┃")]
    rows: list[list[list[str]]] = [[]]
    for line in inner:
        if line.startswith("├"):
            rows.append([])
        elif line.startswith("│"):
            rows[-1].append(_cells(line, widths))
    return TextTable(
        [" ".join(" ".join(column).split()) for column in zip(*header, strict=True)],
        [list(map(_unwrapped, zip(*row, strict=True))) for row in rows if row],
    )


def _cells(line: str, widths: list[int]) -> list[str]:
    """One line's cells with their padding. If the text holds a border itself, they are cut by width."""
    cells = line[1:-1].split(line[0])
    if len(cells) == len(widths):
        return cells
    cells, characters = [], iter(line[1:])
    for width in widths:
        cell, used = "", 0
        while used < width and (character := next(characters, "")):
            cell, used = cell + character, used + width_of(character)
        cells.append(cell)
        next(characters, "")
    return cells


def _unwrapped(lines: Sequence[str]) -> str:
    """Join a cell's lines. A break is kept where the next word would have fitted, so that it was no wrap."""
    room = width_of(lines[0]) - len("  ")
    texts = [line[1:].rstrip() for line in lines]
    parts = [texts[0]]
    for before, text in pairwise(texts):
        word = text.partition(" ")[0]
        is_wrapped = before and word and width_of(f"{before} {word}") > room
        parts += [" " if is_wrapped else "\n", text]
    return "".join(parts).strip()
