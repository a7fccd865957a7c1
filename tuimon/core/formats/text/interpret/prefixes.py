"""Takes off what loggers and launchers put before a message, however it is stacked."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tuimon.core.formats.text.interpret.sample_line import TAKEN, NumberField, SampleLine
from tuimon.core.formats.text.interpret.timestamps import TimestampField, find_timestamp
from tuimon.core.model import Split
from tuimon.core.patterns import HintedPattern
from tuimon.core.vocabulary import counters, names

_LEVELS = "TRACE|DEBUG|INFO|NOTICE|SUCCESS|WARNING|WARN|ERROR|CRITICAL|FATAL"
_GLOG_LEVELS = {"I": "info", "W": "warning", "E": "error", "F": "fatal"}
_SOURCE_FILES = "py|cc|cpp|c|cu|h|hpp|go|lua"
_PIECE = HintedPattern(
    rf"""(?x)
    (?P<stamp>{TAKEN}+)
    | (?P<level>\b(?:{_LEVELS})\b|(?<=\[)(?i:{_LEVELS})(?=\ *\]))
      (?::(?:[\w.]{{1,60}}:(?!\ ?\d)|(?:root|__main__|tensorflow):))?
    | [\[(]\ ?(?i:(?:local|global)?[_\ ]?rank|gpu|worker|proc(?:ess)?|default|device)
      [\ :=_-]{{0,2}}(?P<rank>\d+)(?:/\d+)?\ ?[\])]
    | \[\d+,(?P<mpi_rank>\d+)\]<std(?:out|err)>
    | ^\[[\w.-]{{1,60}}:\d+/\d+\](?=\ {TAKEN})
    | \([\w.]{{1,60}}\ pid=\d+[^)]{{0,40}}\)
    | (?:\d+\ +)?[\w./-]{{1,120}}\.(?:{_SOURCE_FILES})(?:[:\ ]\ {{0,3}}|\[line:|,?\ line\ )\d+
      (?::[\w<>]+(?=\])|\ \d+(?=\]))?(?!\d|:\ \w*Warning)
    | (?<=\|\ )[\w.]{{1,80}}:[\w<>]{{1,60}}:\d+(?=\ -)
    | (?<=-\ )\d+:\d\d:\d\d(?=\ -)
    | \bstd(?:out|err)\ [FP](?=\ )
    """,
    hint=rf"{TAKEN}|{_LEVELS}|\[[\w :=/-]+[\])]|\([\w :=/-]*\d ?[\])]|pid=|std(?:out|err)"
    rf"|\.(?:{_SOURCE_FILES})[:\[, ](?!\d+: \w*Warning)|:\d+ -",
)
# Tags that count only at the very start, and not before a number: a rank from `srun -l`, a service from
# Docker Compose, a host from `pdsh`, and Kaggle's seconds and line number before a counter.
_TAG = re.compile(
    r" {0,4}(?P<rank>\d{1,4}): (?= *(?:[^\d\s.+-]|\d\d\d?\d?[-/:]\d|\d+%|$))"
    r"|\d{1,6}\.\ds[ \t]\d{1,7}[ \t](?= *\d+/\d|\W{0,3}(?i:epoch|step|iter)\w{0,5}\W{1,3}\d)"
    r"|[a-z][\w.-]{0,60}[-_](?P<service>\d{1,3}) +\| (?! *[-\d])"
    r"|(?:localhost|[a-z][a-z.-]{0,40}\d[a-z\d.-]{0,40}|\d+\.\d+\.\d+\.\d+): (?! *[-\d][\d.e+-]*(?![\d:/-]))"
)
# A date and time with no colon, as in a file's name. It may be the run's name, so it serves as no clock.
_COLONLESS_TIME = re.compile(
    r"[\[(]?(?:[12]\d[01]\d[0-3]\d[-_]|20[12]\d[01]\d[0-3]\d[-_T ]?|20[12]\d(?:\D[0-3]\d){2}日?[-_T ])"
    r"[012]\d(?:[-_.hm时分]?[0-5]\d){2}(?:[s秒]|[-_.,]\d{3,6})?[\])]?(?::| -)?(?: |$)"
)
# Between two pieces may stand a name or two: the logger's, the host's, the process's.
_BETWEEN = re.compile(r"[^\w{'\"]{0,16}(?:(?:[^\W\d][\w.@/<>-]{0,80}(?::\d+)*|\d{3,})[^\w{'\"=]{1,12}){0,2}")
_CLOSING = re.compile(r"[\])]?(?: *(?:\[\w+ *\]:|[-|:](?=\s)|:)){0,2} ?")
_RAISED = re.compile(r"\w(?:Error|Exception)\b")
_LOGGER = re.compile(r" ?(?:[a-z_]\w{0,40}(?:\.[A-Za-z_]\w{0,40}){1,8}|__main__|root) +[-|] ")
_REST_OF_BRACKET = re.compile(r"[^\[\]=]{0,80}\]:? ?")
# These bound the work on a long line.
_MAX_PREFIX_CHARS, _MAX_PIECE_CHARS = 600, 240
_MAX_TIMESTAMP_GAP = 8


@dataclass
class LinePrefix:
    """What a prefix says, and where it ends."""

    end: int
    timestamp: TimestampField | None = None
    level: str | None = None
    device: NumberField | None = None
    split: Split | None = None
    # A bare `3:`, which is a rank before a line that counts its own steps, and else is the step.
    is_bare_number: bool = False


def take_prefix(line: SampleLine, start: int) -> LinePrefix:
    """Take the prefix of the message that begins at `start`. Its `end` is `start` if there is none."""
    prefix = LinePrefix(start)
    _read_tag(line, prefix)
    _take_timestamp(line, prefix)
    _read_pieces(line, prefix, start)
    _read_logger_name(line, prefix, start)
    if prefix.end > start:
        line.take((start, prefix.end), "prefix")
    return prefix


def _read_tag(line: SampleLine, prefix: LinePrefix) -> None:
    if tag := _TAG.match(line.rest, prefix.end):
        prefix.end = tag.end()
        prefix.device = line.number(tag.span(tag.lastgroup)) if tag.lastgroup else None
        prefix.is_bare_number = bool(tag["rank"])
    if time := _COLONLESS_TIME.match(line.rest, prefix.end):
        prefix.end = time.end()


def _take_timestamp(line: SampleLine, prefix: LinePrefix) -> None:
    if not (found := find_timestamp(line, prefix.end)):
        return
    prefix.timestamp, (start, end) = found
    line.take((start, end), "time")
    if "packed" in dict(prefix.timestamp.parts):
        prefix.level = _GLOG_LEVELS.get(line.text[start])
    # A runner may put its own timestamp before the program's.
    if (second := find_timestamp(line, end)) and second[1][0] < end + _MAX_TIMESTAMP_GAP:
        line.take(second[1], "prefix")


def _read_pieces(line: SampleLine, prefix: LinePrefix, start: int) -> None:
    """Move the prefix's end past each piece that follows, for as long as only names stand between them."""
    last = prefix.end
    while last < start + _MAX_PREFIX_CHARS and (
        piece := _PIECE.search(line.rest, last, last + _MAX_PIECE_CHARS)
    ):
        between = line.rest[last : piece.start()]
        if not _BETWEEN.fullmatch(between) or counters.holds_counter(between) or _RAISED.search(between):
            break
        if names.SPLITS.get(between.strip(" []/:|-").lower()) == "val":
            prefix.split = "val"
        if piece["level"]:
            prefix.level = "warning" if piece["level"].lower() == "warn" else piece["level"].lower()
        if piece["rank"] or piece["mpi_rank"]:
            prefix.device = line.number(piece.span("rank" if piece["rank"] else "mpi_rank"))
            prefix.is_bare_number = False
        last = piece.end()
        closing = _CLOSING.match(line.rest, last)
        prefix.end = closing.end() if closing else last


def _read_logger_name(line: SampleLine, prefix: LinePrefix, start: int) -> None:
    """Move the prefix's end past the rest of a bracket that it has opened, or past a dotted logger's name."""
    has_open_bracket = line.rest.count("[", start, prefix.end) > line.rest.count("]", start, prefix.end)
    inside = _REST_OF_BRACKET.match(line.rest, prefix.end) if has_open_bracket else None
    if inside and not counters.holds_counter(inside[0]):
        prefix.end = inside.end()
    elif prefix.end > start and (logger := _LOGGER.match(line.rest, prefix.end)):
        prefix.end = logger.end()
