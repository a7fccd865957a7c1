"""Text for people: safe lines, aligned tables and a progress line."""

from __future__ import annotations

import io
import os
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from tuimon.core.plain import plain
from tuimon.core.wording import width_of

_COLOURS = {"good": "32", "warn": "33", "bad": "31", "done": "36", "muted": "2", "heading": "1"}


def prepare_streams() -> None:
    """Make printing safe for a closed stream, and for a character that the encoding lacks."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, Path(os.devnull).open("w", errors="replace"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def print_error(message: str) -> None:
    print(f"tuimon: {plain(message)}", file=sys.stderr)


def lacks_unicode() -> bool:
    return not (sys.stdout.encoding or "").lower().startswith("utf")


class Page:
    """Prints lines and tables to standard output, and strips the control codes that a log put in them."""

    def __init__(self, ascii_only: bool) -> None:
        self.ascii_only = ascii_only or lacks_unicode()
        self.is_terminal = sys.stdout.isatty()
        self.width = shutil.get_terminal_size().columns if self.is_terminal else 100
        self.coloured = (
            self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )

    def line(self, text: str = "", style: str | None = None) -> None:
        print(self._styled(plain(text).rstrip(), style))

    def table(
        self, rows: Iterable[Sequence[str]], *, right: Sequence[int] = (), styles: Sequence[str | None] = ()
    ) -> None:
        """Columns in `right` align there. A row's style, if any, colours its first cell; a heading's, all."""
        cells = [[plain(cell) for cell in row] for row in rows]
        widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]
        for place, row in enumerate(cells):
            padded = [
                _padded(cell, width, is_right=column in right)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            ]
            style = styles[place] if place < len(styles) else None
            split = len(row) if style == "heading" else 1
            first, rest = "  ".join(padded[:split]), "  ".join(["", *padded[split:]]).rstrip()
            print(self._styled(first if rest else first.rstrip(), style) + self._styled(rest, None))

    def _styled(self, text: str, style: str | None) -> str:
        if self.ascii_only:
            from tuimon.ui.glyphs import ASCII

            text = text.translate(ASCII)
        return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if style and self.coloured else text


def _padded(cell: str, width: int, *, is_right: bool) -> str:
    padding = " " * (width - width_of(cell))
    return padding + cell if is_right else cell + padding


class ProgressLine:
    """Shows on standard error how far long work has come, if that is a terminal."""

    def __init__(self) -> None:
        self._next = time.monotonic() + 0.5 if sys.stderr.isatty() else float("inf")
        self._shown = False

    def __call__(self, share: float) -> None:
        if time.monotonic() >= self._next:
            self._next, self._shown = time.monotonic() + 0.1, True
            print(f"\rtuimon: reading {share:4.0%}", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
