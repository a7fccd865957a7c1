"""Keeps foreign text from acting on a terminal."""

from __future__ import annotations

import re

_ESCAPES = re.compile(r"\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?")
# Control codes, line separators, bidirectional overrides and the halves of surrogate pairs.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_HANZI_PAIR = re.compile(rb"[\xb0-\xf7][\xa1-\xfe][\xa1-\xf7][\xa1-\xfe]|\xa3[\xac\xba]")


def plain(text: str) -> str:
    """One line with no escape sequence and no control code."""
    return _CONTROLS.sub(" ", _ESCAPES.sub("", text))


def decode(line: bytes) -> str:
    """One line of a log as text: UTF-8 if it is valid, GBK if it looks Chinese, else Latin-1."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        lenient = line.decode(errors="replace")
    damaged = lenient.count("\ufffd")
    if sum(char > "\x7f" for char in lenient) > 3 * damaged or line[: -len("…".encode())].isascii():
        return lenient
    return line.decode("gbk", "replace") if _HANZI_PAIR.search(line) else line.decode("latin-1")
