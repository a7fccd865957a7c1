"""The last step before the terminal, which is often at the far end of a slow link."""

from __future__ import annotations

import io
import os
import re
from contextlib import suppress

from rich.cells import split_graphemes
from rich.segment import Segment
from textual.color import Color
from textual.drivers.linux_driver import LinuxDriver
from textual.filter import LineFilter

from tuimon.core.plain import plain
from tuimon.ui.glyphs import ASCII

_MOVE = re.compile(r"\x1b\[(\d+);(\d+)H")
_STYLE = re.compile(r"\x1b\[([\d;]*)m")
# ASCII, boxes, blocks and braille.
_NARROW = re.compile("[ -~\u2500-\u259f\u2800-\u28ff]*")
# Skipping fewer cells than this costs more bytes than sending them.
_SHORTEST_SKIP = 4

Cell = tuple[str, str]
_UNKNOWN: Cell = ("", "?")


class Mirror:
    """Knows what the terminal shows, and cuts a frame down to the cells that differ from it.

    Textual sends a widget's whole line when one digit in it changes.
    """

    def __init__(self) -> None:
        self._rows: dict[int, list[Cell]] = {}

    def forget(self) -> None:
        self._rows.clear()

    def difference(self, frame: str) -> str:
        _, *moves = _MOVE.split(frame)
        sent: list[str] = []
        pen = "0"
        for row_number, column, content in zip(moves[::3], moves[1::3], moves[2::3], strict=True):
            start, cells = int(column) - 1, _cells(content)
            row = self._rows.setdefault(int(row_number), [])
            row += [_UNKNOWN] * (start + len(cells) - len(row))
            shown = row[start : start + len(cells)]
            if shown == cells:
                continue
            row[start : start + len(cells)] = cells
            for first, last in _stretches(shown, cells):
                sent.append(f"\x1b[{row_number};{start + first + 1}H")
                for text, style in cells[first : last + 1]:
                    if style != pen:
                        sent.append(f"\x1b[0;{style}m")
                        pen = style
                    sent.append(text)
        return "".join(sent) + "\x1b[0m" if sent else ""


class _Line(io.TextIOWrapper):
    """Once the terminal has hung up, output goes nowhere. Textual would wait for it for ever."""

    def write(self, text: str) -> int:
        with suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()


class FrugalDriver(LinuxDriver):
    mirror: Mirror

    def start_application_mode(self) -> None:
        self.mirror = Mirror()
        terminal = io.BufferedWriter(io.FileIO(2, "w", closefd=False))
        self._file = _Line(terminal, encoding="utf-8", errors="replace")
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def write(self, data: str) -> None:
        if changed := self.mirror.difference(data) if _MOVE.match(data) else data:
            super().write(changed)


class AsciiOnly(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(ASCII), style, control) for text, style, control in segments]


def desktop_notification(text: str) -> str:
    """Both common escapes, since each terminal knows one. tmux passes them on only when they are wrapped."""
    body = plain(text).replace(";", ",")[:200]
    escapes = [f"\x1b]9;tuimon: {body}\x07", f"\x1b]777;notify;tuimon;{body}\x07"]
    if "TMUX" in os.environ:
        escapes = ["\x1bPtmux;" + each.replace("\x1b", "\x1b\x1b") + "\x1b\\" for each in escapes]
    return "".join(escapes)


def _cells(content: str) -> list[Cell]:
    """A wide character is followed by an empty cell, and a combining one joins the cell before it."""
    parts = ["0", *_STYLE.split(content.rstrip("\n"))]
    cells: list[Cell] = []
    for style, text in zip(parts[::2], parts[1::2], strict=True):
        if _NARROW.fullmatch(text):
            cells += [(char, style) for char in text]
            continue
        for start, stop, width in split_graphemes(text)[0]:
            cells += [(text[start:stop], style), *[("", style)] * (width - 1)][:width]
    return cells


def _stretches(shown: list[Cell], cells: list[Cell]) -> list[list[int]]:
    """The first and last index of each run of cells to send."""
    stretches: list[list[int]] = []
    for index in [index for index, cell in enumerate(cells) if cell != shown[index]]:
        if stretches and index - stretches[-1][1] <= _SHORTEST_SKIP:
            stretches[-1][1] = index
        else:
            stretches.append([index - (cells[index][0] == ""), index])
    return stretches
