"""Keeps the numbers of a line that were taken for no metric, since one sample cannot prove them useless."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, takewhile

from tuimon.core.formats.text.interpret.sample_line import NumberField, SampleLine
from tuimon.core.formats.text.interpret.schema import IN_OTHER_TEXT, NO_NAME, MetricColumn
from tuimon.core.formats.text.interpret.values import Pair
from tuimon.core.model import Split
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary import names

# A line with more is a dump of an array.
_MAX_SPARES = 16
_COORDINATE_MARKS = ("step", "epoch", "time", "device")


_LOSS_WORD = lazy_pattern(r"(?i)loss")
_DECIMAL = lazy_pattern(r"(?<![\d.])\d+\.\d+(?![\d.]?\d)")
_WORD_BEFORE = lazy_pattern(r"([A-Za-z][A-Za-z_]{0,30})[^\w%{]{0,3}$")
_MAX_SEARCHED_CHARS, _NAME_CHARS = 400, 40


def unread_pairs(line: SampleLine, start: int, pairs: Sequence[Pair]) -> list[Pair]:
    """On a line that speaks of a loss, the fractions that no stage has made a pair."""
    end = min(len(line.rest), start + _MAX_SEARCHED_CHARS)
    if not _LOSS_WORD.search(line.rest, start, end):
        return []
    read = {field.slot for pair in pairs for field in (pair.number, pair.average) if field}
    unread = []
    for found in _DECIMAL.finditer(line.rest, start, end):
        if (number := line.number(found.span())) and number.slot not in read:
            word = _WORD_BEFORE.search(line.rest, max(start, found.start() - _NAME_CHARS), found.start())
            unread.append(Pair(word[1] if word else "", number, found.span(), written=found[0]))
            line.marks.append((found.span(), IN_OTHER_TEXT))
    return unread


def find_spares(
    line: SampleLine, pairs: Sequence[Pair], chosen: Sequence[Pair], split: Split | None
) -> list[tuple[MetricColumn, NumberField]]:
    """A column and a field for each of the line's pairs that is neither `chosen` nor a coordinate."""
    marks, used = dict(line.marks), {pair.span for pair in chosen}
    left = [pair for pair in pairs if pair.span not in used and marks.get(pair.span) not in _COORDINATE_MARKS]
    taken = {pair.name for pair in chosen}
    free_names = (name for name in map("value {}".format, count(1)) if name not in taken)
    # A split that one number's name gives is not that of the others.
    if split in {names.split_in(pair.name) for pair in left[1:]}:
        split = None
    spares = []
    for pair in left[:_MAX_SPARES]:
        name = _usable_name(pair)
        is_named = bool(name) and name not in taken
        name = name if is_named else next(free_names)
        taken.add(name)
        column = MetricColumn(
            name,
            names.split_in(name) or split,
            is_named=is_named,
            is_time=pair.unit in names.TIME_UNITS or names.is_time(name),
            why_spare=marks.get(pair.span, "not read as a metric" if pair.name else NO_NAME),
        )
        spares.append((column, pair.number))
    return spares


def _usable_name(pair: Pair) -> str:
    """The end of a sentence, such as `finished with`, is no name, and may differ from line to line."""
    name = pair.name.removesuffix(" of")
    words = name.lower().split()
    if not words or pair.has_separator:
        return pair.name
    if len(words) <= 2 and name == pair.name and words[-1] not in names.FUNCTION_WORDS:
        return name
    usual = list(takewhile(_is_usual_word, reversed(name.split())))
    return " ".join(reversed(usual)) if names.is_known(words[-1]) else ""


def _is_usual_word(word: str) -> bool:
    return names.is_known(word) or bool(names.split_in(word)) or names.is_record(word)
