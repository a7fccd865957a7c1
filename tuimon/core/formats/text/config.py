"""Reads settings from what a launch prints before it trains: argparse, dicts, JSON, YAML and listings."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from math import isinf
from typing import NamedTuple

from tuimon.core import limits
from tuimon.core.formats.config import literal
from tuimon.core.formats.text.messages import without_prefixes
from tuimon.core.model import Setting
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary import phrases

_INTEGER = lazy_pattern(r"[-+]?(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,30})")
_TOKEN = lazy_pattern(
    r"""(?: u?(?P<quote>["'])(?P<quoted>[^"'\n]{1,80})(?P=quote)\ ?:
      | (?<![\w./-])(?P<bare>[A-Za-z_][\w./-]{0,80})\ ?(?:=|:(?!\ \w+=)) )
    [\ \t]*(?: (?P<opens>(?:(?:[A-Z]\w{0,40}|dict)\((?=\w+=|$)|\{))
         | (?P<value>"[^"\n]{0,400}"|'[^'\n]{0,400}'|\[[^\[\]]{0,400}\]
             |\([^()]{0,400}\)|[^\s,;|(){}，；（）]{1,400}) )
    | (?P<open>[{(]) | (?P<close>[})])""",
    re.VERBOSE,
)
# One setting a line: `name: value`, `name ..... value`, `| name | value |`.
_LISTING_LINE = lazy_pattern(
    r"(?:\[\w{1,20}\] )?(?P<indent>[\s|*>-]{0,80})(?P<name>[^\W\d][\w./()-]{0,80}(?: [\w./()#-]{1,40}){0,5})"
    r" {0,80}(?:[:=：](?!/)|\.{3,200}|(?<= )\||(?<=  )(?=\S+$)) *(?P<value>.*)"
)
_FLAG = lazy_pattern(r"(?<!\S)--([a-zA-Z][\w-]{0,60})[ =](?!--)([^\s'\"]{1,200})")
_ASSIGNMENTS = lazy_pattern(
    r"\w=[^=]{1,400}?[,\s]\s*[\w.]+=|[\w'\"]: [^:]{1,80}, +[\w'\" ]{1,40}: |\w: \w{1,80}=\S"
    r"|^[^:=]{0,200}(?: \(|（)\w{1,80}=[^\s()]{1,80}[)）]|\w: ?[^\s:|]{1,80} \| [\w ]{1,40}:"
)
# Several on a line, with only spaces between them.
_SPACED = lazy_pattern(r"(?:^|\s{2}|\t)([A-Za-z_][\w.-]{0,80}): (\S{1,200})(?=\s{2}|\t|\s?$)")
_ENDS_IN_A_NUMBER = lazy_pattern(r" \d+$")
_DEFAULT = lazy_pattern(r"\s{0,80}\[default: .*\]$")
_PUNCTUATION = ("'", '"', "{", "}", ")")
_QUOTES = ("'", '"')
_KEY_AND_VALUE = ("key", "value")
# Each rank and each launch prints the same lines again.
_CACHED_LINES = 2048
# A message this long is a dump of settings even if it has the words of an error, and is no single value.
_DUMP_CHARS = 400
# A value with more words is a sentence.
_MAX_VALUE_WORDS = 8


class _ListingLine(NamedTuple):
    """A line of a listing. One with no value opens a section."""

    depth: int
    name: str
    value: str


def read_config(lines: Iterable[str]) -> dict[str, Setting]:
    """The settings in these lines. Nested names are joined with dots, and a later value replaces an earlier
    one.
    """
    config: dict[str, Setting] = {}
    brackets: tuple[str, ...] = ()
    sections: list[_ListingLine] = []
    for line in filter(None, map(_read_line, lines)):
        if len(config) >= limits.SETTINGS_PER_RUN:
            break
        if isinstance(line, _ListingLine):
            sections = [each for each in sections if each.depth < line.depth][: limits.NESTING]
            if line.value:
                config[".".join([*(each.name for each in sections), line.name])] = _value(line.value)
            else:
                sections.append(line)
        elif isinstance(line, str):
            is_continued = line.lstrip().startswith(_PUNCTUATION) or line.startswith("  ")
            found, brackets = _read_structure(line, brackets if is_continued else ())
            config.update(found)
        else:
            config.update(line)
    return dict(list(config.items())[: limits.SETTINGS_PER_RUN])


@lru_cache(maxsize=_CACHED_LINES)
def _read_line(text: str) -> _ListingLine | str | dict[str, Setting] | None:
    """A line of a listing, a part of a structure that may span lines, or settings that stand alone."""
    message, level, _ = next(without_prefixes(text))
    kind, _ = phrases.classify(message, level) or ("start", None)
    is_structured = message.lstrip().startswith(_PUNCTUATION) or "{" in message
    if kind not in ("start", "resume", "checkpoint") and not is_structured and len(message) < _DUMP_CHARS:
        return None
    if is_structured or _ASSIGNMENTS.search(message) or "Namespace(" in message or "dict(" in message:
        return message
    spaced = _SPACED.findall(message)
    if pairs := (spaced if len(spaced) > 1 else _FLAG.findall(message)):
        return {name: _value(value) for name, value in pairs}
    if not (listed := _LISTING_LINE.fullmatch(message)):
        return None
    name, value = listed["name"].rstrip(" ."), listed["value"].strip(" |,\t")
    is_sentence = (
        len(value) >= _DUMP_CHARS or len(value.split(" ")) > _MAX_VALUE_WORDS or (" " in name and not value)
    )
    # In `began at 21:38`, the colon is a clock's.
    if is_sentence or (_ENDS_IN_A_NUMBER.search(name) and value[:1].isdigit()):
        return None
    return _ListingLine(len(listed["indent"]), name, _DEFAULT.sub("", value))


@lru_cache(maxsize=_CACHED_LINES)
def _read_structure(message: str, opened: tuple[str, ...]) -> tuple[dict[str, Setting], tuple[str, ...]]:
    """The settings in one line of a dict or a call. Takes the names of the open brackets, and returns those
    still open.
    """
    brackets = list(opened)
    found: dict[str, Setting] = {}
    for token in _TOKEN.finditer(message):
        name = token["quoted"] or token["bare"]
        if token["close"]:
            del brackets[-1:]
        elif token["open"] or token["opens"]:
            if len(brackets) >= limits.NESTING:
                break
            # The outermost bracket is the config itself, whatever it is called.
            brackets.append(
                name if name and (brackets or token["quoted"] or token["opens"] == "dict(") else ""
            )
        else:
            found[".".join([*filter(None, brackets), name])] = _value(token["value"])
    if all(key in found for key in _KEY_AND_VALUE):
        found = {} if found["value"] is None else {str(found["key"]): found["value"]}
    return found, tuple(brackets)


@lru_cache(maxsize=_CACHED_LINES)
def _value(written: str) -> Setting:
    """A value as a log prints it: perhaps in quotes, or with commas between its thousands."""
    if len(written) > 1 and written[0] == written[-1] and written[0] in "'\"":
        written = written[1:-1]
    elif written.endswith(_QUOTES) and written.count(written[-1]) == 1:
        # The quote closes the whole command or string that the setting stands in.
        return _value(written[:-1])
    elif _INTEGER.fullmatch(written):
        return int(written.replace(",", ""))
    value = literal(written)
    # A hash such as `3e4521` reads as a number that is too large to be one.
    return written if isinstance(value, float) and isinf(value) else value
