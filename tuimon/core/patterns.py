"""Regular expressions that cost nothing until they are used, and little on text that cannot match."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from functools import cached_property


class HintedPattern:
    """A slow expression, with a quick one that is found in every text that it matches: its hint.

    `re` tries most expressions at each position in turn, but skips ahead to a first character that it knows.
    So a hint is some ten times quicker if each of its alternatives opens with a plain character. The
    expression is compiled only when its hint is first found.
    """

    def __init__(self, expression: str, *, hint: str) -> None:
        self.expression = expression
        self.hint = re.compile(hint)

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.expression)

    def search(self, text: str, start: int = 0, end: int = sys.maxsize) -> re.Match[str] | None:
        return self.compiled.search(text, start, end) if self.hint.search(text, start, end) else None

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self.compiled.finditer(text) if self.hint.search(text) else iter(())

    def sub(self, replacement: Callable[[re.Match[str]], str], text: str) -> str:
        return self.compiled.sub(replacement, text) if self.hint.search(text) else text
