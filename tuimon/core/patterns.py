"""Regular expressions that cost nothing until they are used, and little on text that cannot match."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, AnyStr, cast


class LazyPattern:
    """Stands in for a compiled pattern. See `lazy_pattern`."""

    def __init__(self, expression: str | bytes, flags: int) -> None:
        self._arguments = expression, flags

    @cached_property
    def compiled(self) -> re.Pattern[Any]:
        return re.compile(*self._arguments)

    def __getattr__(self, name: str) -> Any:
        # Kept as an attribute, so that later calls go straight to the compiled pattern.
        value = vars(self)[name] = getattr(self.compiled, name)
        return value


def lazy_pattern(expression: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`, but put off until one of its methods is called. Not for the functions of `re`."""
    return cast("re.Pattern[AnyStr]", LazyPattern(expression, flags))


# The parts of an expression, as far as `required_words` needs them.
_SYNTAX = lazy_pattern(
    r"""
    (?P<text>[^\\\[(){|?*+.^$]+(?![?*{]))
    | (?P<group>\((?:\?:|(?!\?)))
    | (?P<other_group>\()
    | (?P<optional_end>\)(?=[?*]|\{[0,]))
    | (?P<end>\))
    | (?P<bar>\|)
    | \\(?:x..|u....|.) | \[\^?\]?(?:\\.|[^\]])*\] | \{[\d,]*\} | .
    """,
    re.VERBOSE,
)


class HintedPattern:
    """A slow expression, with a quick one that is found in every text that it matches: its hint.

    `re` tries most expressions at each position in turn, but skips ahead to a first character that it knows.
    So a hint is some ten times quicker if each of its alternatives opens with a plain character. The
    expression is compiled only when its hint is first found.
    """

    def __init__(self, expression: str, *, hint: str) -> None:
        self.expression = expression
        self.hint = lazy_pattern(hint)
        self.compiled = lazy_pattern(expression)

    def search(self, text: str, start: int = 0, end: int = sys.maxsize) -> re.Match[str] | None:
        return self.compiled.search(text, start, end) if self.hint.search(text, start, end) else None

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self.compiled.finditer(text) if self.hint.search(text) else iter(())

    def sub(self, replacement: Callable[[re.Match[str]], str], text: str) -> str:
        return self.compiled.sub(replacement, text) if self.hint.search(text) else text


class PatternSet:
    """Many expressions, with no flags. Each is compiled and tried only on text that holds a word of it."""

    def __init__(self, expressions: Iterable[str]) -> None:
        self._by_word: dict[str, list[str]] = {}
        for expression in expressions:
            for word in required_words(expression):
                self._by_word.setdefault(word, []).append(expression)

    def is_found_in(self, text: str) -> bool:
        for word in filter(text.__contains__, self._by_word):
            if any(_compiled(expression).search(text) for expression in self._by_word[word]):
                return True
        return False


def required_words(expression: str) -> set[str]:
    """Strings of which each match holds one. The empty string is among them if no such thing is known."""
    return _words_of_group(_SYNTAX.finditer(expression))[0]


def _words_of_group(tokens: Iterator[re.Match[str]]) -> tuple[set[str], bool]:
    """Consume tokens up to the group's end. Returns its required words, and whether it is optional."""
    of_alternatives: set[str] = set()
    best = {""}
    for token in tokens:
        kind = token.lastgroup
        if kind == "text":
            best = max(best, {token[0]}, key=_shortest)
        elif kind in ("group", "other_group"):
            inner, is_optional = _words_of_group(tokens)
            if kind == "group" and not is_optional:
                best = max(best, inner, key=_shortest)
        elif kind == "bar":
            of_alternatives, best = of_alternatives | best, {""}
        elif kind in ("end", "optional_end"):
            return of_alternatives | best, kind == "optional_end"
    return of_alternatives | best, False


def _shortest(words: set[str]) -> int:
    return min(map(len, words))


_compiled = cache(re.compile)
