"""Removes colours, JSON escapes and decimal commas, so that later stages see one spelling."""

from __future__ import annotations

import re

from tuimon.core.formats.text.numbers import MARKER
from tuimon.core.patterns import lazy_pattern
from tuimon.core.plain import ESCAPE_SEQUENCE

_ESCAPES = lazy_pattern(ESCAPE_SEQUENCE.encode())
# Neither ASCII, a control code nor half of a surrogate pair.
_JSON_ESCAPE = lazy_pattern(rb"\\u((?!00[0-9]|[dD][89a-fA-F])[0-9a-fA-F]{4})")
_NO_BREAK_SPACE = "\u00a0".encode()
_CELL = rb'"?-?\d{1,20},\d{1,30}(?:[eE][-+]?\d{1,3})?"?'
_NUMBER_AFTER_SEMICOLON = lazy_pattern(rb';"?-?\d')
_SEMICOLON_CELL = lazy_pattern(rb'(?m)(?<=;)%s(?=;| *$)|^%s(?=;"?-?\d)' % (_CELL, _CELL))
# Between tabs `1,250` may be a count, so a row must also hold a cell that cannot be one.
_SURE_CELL = rb'\t"?-?(?:0,\d|\d{1,20},(?!\d{3}(?!\d))\d{1,30}"?(?:\t| *$))'
_SURE_TAB_CELL = lazy_pattern(_SURE_CELL, re.MULTILINE)
_TAB_ROW = lazy_pattern(rb"(?m)^(?=[^\n]*?%s)[^\n]*" % _SURE_CELL)
_TAB_CELL = lazy_pattern(rb"(?<![^\t])%s(?=\t| *$)" % _CELL)


def normalise(text: bytes) -> bytes:
    """The text with plain letters, spaces and decimal points. No line is added or lost."""
    if b"\x1b" in text:
        text = _ESCAPES.sub(b"", text)
    if MARKER in text:
        # In a shape, this control code stands for a number.
        text = text.replace(MARKER, b" ")
    if b"\\" in text:
        text = _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)).encode(), text)
    if b"\xc2" in text:
        text = text.replace(_NO_BREAK_SPACE, b" ")
    if b";" in text and _NUMBER_AFTER_SEMICOLON.search(text):
        text = _SEMICOLON_CELL.sub(_with_point, text)
    if b"\t" in text and _SURE_TAB_CELL.search(text):
        text = _TAB_ROW.sub(lambda row: _TAB_CELL.sub(_with_point, row[0]), text)
    return text


def _with_point(cell: re.Match[bytes]) -> bytes:
    return cell[0].replace(b",", b".")
