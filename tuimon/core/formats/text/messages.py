"""Gives the messages of a line without their logging prefixes, and says which event each tells of."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tuimon.core.draft import NoteKind
from tuimon.core.formats.text.interpret.message_spans import cut_out, message_spans
from tuimon.core.formats.text.interpret.prefixes import take_prefix
from tuimon.core.model import Cause
from tuimon.core.vocabulary import phrases

_MAX_MESSAGE_CHARS = 2000
_INFORMATIVE_LEVELS = ("trace", "debug", "info", "warn", "warning")


class PlainMessage(NamedTuple):
    """A message without its prefix, and what that said."""

    text: str
    level: str | None
    has_timestamp: bool


class LogMessage(NamedTuple):
    text: str
    event: tuple[NoteKind, Cause | None] | None

    @property
    def is_exception(self) -> bool:
        return self.event is not None and self.event[0] == "exception"


def without_prefixes(line: str) -> Iterator[PlainMessage]:
    """Each message of a line. There is at least one."""
    for start, end in message_spans(line):
        message, cut = cut_out(line, (start, end))
        prefix = take_prefix(message, start - cut)
        yield PlainMessage(line[cut + prefix.end : end], prefix.level, prefix.timestamp is not None)


def classified(line: str) -> list[LogMessage]:
    return _classified(line[: 4 * _MAX_MESSAGE_CHARS])


@lru_cache(maxsize=1024)
def _classified(line: str) -> list[LogMessage]:
    messages = []
    follows_informative_prefix = False
    for text, level, _ in without_prefixes(line):
        message = LogMessage(text[:_MAX_MESSAGE_CHARS], phrases.classify(text, level))
        # A traceback begins a message of its own, so its level is that of the bare prefix before it.
        if follows_informative_prefix and message.event == ("traceback", "exception"):
            messages.append(message._replace(event=("aside", None)))
        messages.append(message)
        follows_informative_prefix = level in _INFORMATIVE_LEVELS and not text.strip()
    return messages
