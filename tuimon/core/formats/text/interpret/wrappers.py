"""Blanks what a mistaken `print` or a copy puts around the parts of a message. No character moves."""

from __future__ import annotations

import re

from tuimon.core.formats.text.interpret.sample_line import SampleLine
from tuimon.core.formats.text.interpret.values import NUMBER
from tuimon.core.patterns import HintedPattern, lazy_pattern

# As `f"loss: {{{loss}}}"` and `print("loss:", {loss})` give.
_IN_BRACES = HintedPattern(rf"\{{{NUMBER}(?:/\d{{1,12}})?\}}", hint=r"\{[-+.\dnNiI]")
# What is left of a colour whose escape character was lost in copying, or was written out.
_COLOUR = lazy_pattern(r"(?:\^\[|#033|\\033|\\x1b|[?�])?\[(?:\d\d?;){0,4}\d\d?m")
# In `[0m 12s]`, it is a time.
_END_OF_COLOUR = lazy_pattern(r"\[0?0m(?! \d\d?s)")
# The hyphen in `Loss-0.3` may be a minus sign, unless a counter is written so too.
_HYPHEN_AFTER_COUNTER = lazy_pattern(r"-(?:(?<=[Ee]poch-)|(?<=[Ss]tep-)|(?<=[Ii]ter-))\d+[ ,|]")
_HYPHEN_BEFORE_VALUE = lazy_pattern(r"(?<=[A-Za-z]{3})-(?=\d+\.\d\d)")
_TEXT = r"""u?(?:'[^']{0,200}'|"[^"]{0,200}")"""
_ITEM = rf"(?:{_TEXT}|{NUMBER}L?|\w{{1,12}}\([^()]{{1,80}}\))"
# What Python 2 makes of `print("loss:", 0.3)`.
_TUPLE = lazy_pattern(rf"\((?={_TEXT}){_ITEM}(?:, {_ITEM}){{1,63}}\) *$")
_ITEMS = lazy_pattern(_ITEM)
_AROUND_TEXT = lazy_pattern(r"""^u?['"]|['"]$|\\[tn]""")
_AROUND_BYTES = lazy_pattern(r"^b'|\\[tnr]'?")


def unwrap(line: SampleLine, start: int) -> None:
    """Make the message at `start` read as it was meant to."""
    line.rest = _IN_BRACES.sub(lambda found: f" {found[0][1:-1]} ", line.rest)
    if _END_OF_COLOUR.search(line.rest):
        line.rest = _COLOUR.sub(_spaces, line.rest)
    if line.text.endswith(("\\n'", "\\n")) or line.text.startswith("b'"):
        line.rest = _AROUND_BYTES.sub(_spaces, line.rest)
    if _HYPHEN_AFTER_COUNTER.search(line.rest):
        line.rest = _HYPHEN_BEFORE_VALUE.sub(" ", line.rest)
    if line.rest.startswith("(", start) and _TUPLE.match(line.rest, start):
        plain = line.rest[:start]
        for item in _ITEMS.finditer(line.rest, start + 1):
            plain = plain.ljust(item.start()) + _AROUND_TEXT.sub(_spaces, item[0])
        line.rest = plain.ljust(len(line.rest))


def _spaces(found: re.Match[str]) -> str:
    return " " * len(found[0])
