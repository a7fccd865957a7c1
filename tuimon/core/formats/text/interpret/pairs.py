"""Walks along a line, and gives each free-standing number the name that is written beside it."""

from __future__ import annotations

import re
from itertools import islice

from tuimon.core import limits
from tuimon.core.formats.text.interpret.labels import (
    WORD,
    name_after,
    name_before,
    name_before_brackets,
    name_before_comma,
    name_from_average,
)
from tuimon.core.formats.text.interpret.sample_line import SampleLine
from tuimon.core.formats.text.interpret.values import MEASUREMENT, VALUE, Pair, read_value
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.copying import replace
from tuimon.core.vocabulary import counters, names

# Conditions that belong to the name before them, as in `AP @[ IoU=0.50 | area=all ] = 0.3`.
_CONDITIONS = lazy_pattern(
    r"(?:\b[^\W\d][\w ()@]{0,60})?\[(?=[^\[\]=]{1,40}=)[^\[\]]{1,80}\](?= ?= ?[-\d])"
    r"|\b[^\W\d][\w@]{0,40}\(\w{1,12}=[^()]{1,16}\)(?= ?[:=] ?[-\d])"
)
_MAY_CONDITION = re.compile(r"[\])] ?[:=]")
_SIZE_OF_A_SET = lazy_pattern(r"\d+ (?:[a-z]{1,12} )?[a-z]{1,12}s {0,2}(?::|is[ :])")
# As in `lr(1e-4):0.25`.
_SCALE_IN_A_NAME = re.compile(r"(?:[(*×]1(?:\.0)?[eE][-+]?\d\d?|[*×]10+)\) ?[:=] ?[-\d]")
# As in `stage 0 = 0.3, stage 1 = 0.2` and `t(1): 0.3, t(8): 0.2`.
_NUMBERED_VALUE = lazy_pattern(r"\b([A-Za-z]{1,12})[ (]\d{1,4}\)? ?[:=] ?-?\d+\.\d")
_CLOSES_NAME = lazy_pattern(r"\)? ?[:=] ?-?\d+\.\d")
_GROUP = re.compile(rf"(?P<name>{WORD})[\"']? ?[:=]? ?[\[{{]|[\[{{]|(?P<close>[\]}}])")
# A few more than a run can have series, so that passing that limit shows.
_MOST_NUMBERS = limits.SERIES_PER_RUN + 8
_SIGN_AND_VALUE = lazy_pattern(r" ?[:=] ?[-\d]")
# As in `E3 B50`, `Epoch3-step50-` and `[Ep3/9][It200]`. In `B1: 0.3`, with a value behind, it is a name.
_GLUED_COUNTER = re.compile(
    r"[- \[(|,:\])]{0,8}(?P<name>[A-Za-z]{1,9}(?:_[a-z]{4,5})?)(?P<number>\d{1,12})(?:/(?P<total>\d{1,12}))?"
    r"(?=[ \])|,:]|-[A-Za-z]|[A-Za-z]{1,5}\d+[ \]:])(?! ?[:=] ?-?\d*\.\d)"
)
# Such as the name of the model, before the counters.
_TAG = re.compile(r" *\[[A-Za-z][\w-]{0,30}\](?= )")
# Its total tells `E3/50` from a name, even after other words.
_LATER_EPOCH = re.compile(r" (?:E|[Ee]p)\d{1,4}/\d")
# These bound the work on a long line.
_MAX_CONDITIONS, _MAX_GROUPS, _GROUP_CHARS, _NEAR_CHARS = 32, 8, 200, 32


def take_glued_counters(line: SampleLine, start: int) -> list[Pair]:
    """The counters that open a line of measurements with no space between name and number."""
    pairs = []
    if (tag := _TAG.match(line.rest, start)) and not _GLUED_COUNTER.match(line.rest, start):
        start = tag.end()
    later = _LATER_EPOCH.search(line.rest, start, start + _NEAR_CHARS)
    if later and not _GLUED_COUNTER.match(line.rest, start):
        start = later.start()
    while (found := _GLUED_COUNTER.match(line.rest, start)) and MEASUREMENT.search(line.rest, found.end()):
        name, span = found["name"], found.span("number")
        number = line.number(span)
        if not number or not (counters.counter(name) or counters.initial(name)):
            break
        total = line.number(found.span("total")) if found["total"] else None
        pairs.append(Pair(name, number, span, found.span("name"), found["number"], total=total))
        line.take((found.start("name"), found.end()), "name")
        start = found.end()
    return pairs


def find_pairs(line: SampleLine, start: int) -> list[Pair]:
    """Each number from `start` on that no earlier stage has taken, with its name if it has one."""
    pairs: list[Pair] = []
    groups: list[str] = []
    text, previous_end, position = line.rest, start, start
    with_conditions = _CONDITIONS.finditer(text, start) if _MAY_CONDITION.search(text) else ()
    conditions = [found.span() for found in islice(with_conditions, _MAX_CONDITIONS)]
    for _ in range(_MOST_NUMBERS):
        if not (value := VALUE.search(text, position)):
            break
        position = value.end()
        is_condition = any(left < position < right for left, right in conditions)
        if is_condition or _is_part_of_a_name(text, value, previous_end):
            continue
        pair, end = read_value(line, value)
        if pair is None:
            continue
        if span := next((each for each in conditions if 0 < pair.span[0] - each[1] <= len(" = ")), None):
            pair = replace(
                pair, name=" ".join(text[slice(*span)].split()), name_span=span, has_separator=True
            )
        else:
            pair, end = name_before(text, pair, previous_end, end)
            if not pair.name:
                pair = name_before_comma(text, pair, pairs)
            if not pair.name and pairs:
                pair = name_before_brackets(text, pair, pairs)
            names_follow = bool(pairs) and pairs[-1].name_span > pairs[-1].span
            pair, end = name_after(text, pair, previous_end, end, names_follow)
            if pairs:
                pairs[-1] = name_from_average(pairs[-1], pair)
        for bracket in _GROUP.finditer(pair.before[-_GROUP_CHARS:]):
            groups = (
                groups[:-1]
                if bracket["close"]
                else [*groups[-_MAX_GROUPS:], (bracket["name"] or "").rstrip("'")]
            )
        pairs.append(replace(pair, group=next(filter(None, reversed(groups)), "")))
        closing = text[end : end + 1] == "]" and pair.is_bracketed and bool(pair.name)
        previous_end = position = end + closing
    return pairs


def _is_part_of_a_name(text: str, value: re.Match[str], previous_end: int) -> bool:
    """As in `top 5 acc: 90`, `class 3: 0.9` and `number of nan iterations`."""
    before = text[max(previous_end, value.start() - _NEAR_CHARS) : value.start()].lower()
    if value["number"][-1].isalpha():
        return bool(re.match(r" [a-z]{2,}[ a-z]{0,20}:", text[value.end() : value.end() + _NEAR_CHARS])) and (
            before.endswith(" of ") or not before.strip(" |,")
        )
    if _SCALE_IN_A_NAME.match(text, max(0, value.start() - 1)):
        return True
    if value["unit"] and value["unit"].isupper() and not value["total"] and not before.strip(" |,;"):
        return bool(_SIGN_AND_VALUE.match(text, value.end()))
    if before.endswith((" the ", " on ", " over ")) and _SIZE_OF_A_SET.match(text, value.start()):
        return True
    if _numbers_a_name(text, value, before):
        return True
    if re.search(r"@[\d.]+:$", before):
        return value["number"].lstrip("0") == ".95"
    if value["number"] in (".5", ".75") and re.search(r"\ba[pr] $", before):
        # COCO's scores at an overlap, as in `AP .75`.
        return True
    if re.search(r"(?:\btop|@|\blayer|\bclass|of group) $", before):
        return value["number"].isdigit()
    return False


def _numbers_a_name(text: str, value: re.Match[str], before: str) -> bool:
    """Whether the line has several values under this word, each with a number of its own."""
    if not (before.endswith((" ", "(")) and _CLOSES_NAME.match(text, value.end())):
        return False
    found = list(islice(_NUMBERED_VALUE.finditer(text), _MAX_CONDITIONS))
    word = next((each[1] for each in found if each.end(1) + 1 == value.start()), "")
    is_other = counters.counter(word) or counters.is_device(word) or names.is_known(word)
    return not is_other and sum(each[1] == word for each in found) > 1
