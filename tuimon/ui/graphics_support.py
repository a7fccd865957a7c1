"""Finds out whether the terminal can show pixels, and how large its cells are."""

from __future__ import annotations

import fcntl
import os
import re
import struct
import termios
from collections.abc import Callable
from typing import Literal, NamedTuple

Protocol = Literal["kitty", "sixel"]

# TERM goes along through ssh, and a multiplexer replaces it. A query would be printed by some terminals.
_KITTY_TERMS = ("xterm-kitty", "xterm-ghostty")
# tmux claims Sixel even where the terminal around it has none.
_MULTIPLEXER_TERMS = ("tmux", "screen")
_ASK_FEATURES = "\x1b[c"
_ASK_CELL_SIZE = "\x1b[16t"
# Only for a terminal with Sixel: others can take it for a command to scroll.
_ASK_COLOURS = "\x1b[?1;1;0S"
_SIXEL_FEATURE = 4
_MOST_COLOURS = 256
# Half blocks show a picture better than fewer colours would.
_FEWEST_COLOURS = 16
_ANSWER = re.compile(r"\x1b\[(?:\?([\d;]{0,200})([cS])|6;(\d{1,4};\d{1,4})t)")
_UNFINISHED_ANSWER = re.compile(r"\x1b\[(?:\?|6;)[\d;]{0,200}\Z")


class Graphics(NamedTuple):
    protocol: Protocol
    cell_width: int
    cell_height: int
    colours: int


class GraphicsSupport:
    """Asks only once an image is to be shown, and never waits: until an answer comes, there are none."""

    def __init__(self, descriptor: int, write: Callable[[str], None]) -> None:
        self._descriptor, self._write = descriptor, write
        self._protocol: Protocol | None = None
        self._cell_size: tuple[int, int] | None = None
        self._colours = _MOST_COLOURS
        self._has_asked = False
        self._held_input = ""

    def graphics(self) -> Graphics | None:
        if not self._has_asked:
            self._has_asked = True
            self._ask()
        if self._protocol is None or self._colours < _FEWEST_COLOURS:
            return None
        width, height = self._cell_size or _cell_size_of(self._descriptor)
        return Graphics(self._protocol, width, height, self._colours) if width and height else None

    def ask_cell_size(self) -> None:
        """A change of font reaches the app as a resize."""
        if self._protocol:
            self._write(_ASK_CELL_SIZE)

    def split_input(self, text: str) -> tuple[str, list[re.Match[str]]]:
        """The keys, and the answers for `take_answers`. The start of an answer is held for the next call."""
        if not self._has_asked:
            return text, []
        text, self._held_input = self._held_input + text, ""
        if unfinished := _UNFINISHED_ANSWER.search(text):
            text, self._held_input = text[: unfinished.start()], unfinished[0]
        return _ANSWER.sub("", text), list(_ANSWER.finditer(text))

    def take_answers(self, answers: list[re.Match[str]]) -> None:
        for answer in answers:
            numbers = [int(each) for each in re.findall(r"\d+", answer[1] or answer[3] or "")]
            if answer[2] == "c" and _SIXEL_FEATURE in numbers[1:] and self._protocol is None:
                self._use("sixel")
            elif answer[2] == "S" and numbers[:2] == [1, 0] and len(numbers) > 2:
                self._colours = min(numbers[2], _MOST_COLOURS)
            elif answer[3] and all(numbers):
                self._cell_size = numbers[1], numbers[0]

    def _ask(self) -> None:
        chosen, term = os.environ.get("TUIMON_GRAPHICS", ""), os.environ.get("TERM", "")
        if chosen == "kitty" or (not chosen and term in _KITTY_TERMS):
            self._use("kitty")
        elif chosen == "sixel":
            self._use("sixel")
        elif not chosen and not term.startswith(_MULTIPLEXER_TERMS) and "TMUX" not in os.environ:
            self._write(_ASK_FEATURES)

    def _use(self, protocol: Protocol) -> None:
        self._protocol = protocol
        if protocol == "sixel":
            self._write(_ASK_COLOURS)
        self.ask_cell_size()


def _cell_size_of(descriptor: int) -> tuple[int, int]:
    """From the size of the window, which ssh passes on. Zeros if the terminal does not set it."""
    try:
        size = fcntl.ioctl(descriptor, termios.TIOCGWINSZ, bytes(8))
    except (OSError, ValueError):
        return 0, 0
    rows, columns, width, height = struct.unpack("HHHH", size)
    return width // max(columns, 1), height // max(rows, 1)
