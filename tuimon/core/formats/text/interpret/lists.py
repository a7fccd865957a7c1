"""Reads a list of names that is followed by the list of their values, as in `loss/acc: 0.3/0.9`.

A format string that was printed beside its arguments is one too, as in `loss %.3f acc %.3f 0.3 0.9`.
"""

from __future__ import annotations

import re

from tuimon.core.formats.text.interpret.sample_line import SampleLine
from tuimon.core.formats.text.interpret.values import Pair
from tuimon.core.patterns import HintedPattern, lazy_pattern
from tuimon.core.vocabulary import counters, names

_NAME = r"[^\W\d][\w@-]{0,30}(?: (?!and )[^\W\d][\w@-]{0,30}){0,2}"
_BETWEEN_NAMES = r" ?[,/|] ?| and | & "
_VALUE = r"[-+]?(?:\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?|nan|inf)"
_LISTS = HintedPattern(
    rf"(?<![\w/@.-])(?:(?P<common>{_NAME}) ?(?=[(\[]))?[(\[]?"
    rf"(?P<names>{_NAME}(?:(?:{_BETWEEN_NAMES}){_NAME}){{1,7}})[)\]]?(?: (?P<after>{_NAME}))? ?[:=]? ?[(\[]?"
    rf"(?<![\w.])(?P<values>(?:{_VALUE}%?(?: ?[,/|] ?| )){{1,7}}(?=-?\d+\.\d|nan|inf|0\)){_VALUE})"
    r"(?![\w.])%?[)\]]?",
    hint=r"(?:[\d%]|nan|inf)[ ,/|]{1,3}(?:-?\d+\.\d|nan|inf|0\))",
)
_PLACEHOLDER = HintedPattern(
    rf"(?P<name>{_NAME}) ?[:=]? ?\[?(?:%[\d.]{{0,5}}[dfsge]\b|\{{(?::[\d.]{{0,5}}[dfge])?\}})",
    hint=r"%[\d.]{0,5}[dfsge]\b|\{[:}]",
)
_NAMES, _VALUES = lazy_pattern(_BETWEEN_NAMES), lazy_pattern(_VALUE)


def take_lists(line: SampleLine) -> list[Pair]:
    """A pair for each value of such lists, which are then hidden from later stages."""
    pairs: list[Pair] = []
    for found in _LISTS.finditer(line.rest):
        values = list(_VALUES.finditer(line.rest, *found.span("values")))
        titles = _titles(found)
        numbers = [number for value in values if (number := line.number(value.span()))]
        if len(titles) == len(values) == len(numbers):
            pairs += [
                Pair(title, number, value.span(), found.span("names"), value[0], has_separator=True)
                for title, number, value in zip(titles, numbers, values, strict=True)
            ]
            line.take(found.span(), "list")
    return pairs or _take_unfilled_format(line)


def _take_unfilled_format(line: SampleLine) -> list[Pair]:
    places = list(_PLACEHOLDER.finditer(line.rest))
    if not any(names.is_known(each["name"]) for each in places):
        return []
    if _VALUES.search(_PLACEHOLDER.sub(lambda _: "", line.rest[: places[-1].end()])):
        return []
    values = list(_VALUES.finditer(line.rest, places[-1].end()))
    numbers = [number for value in values if (number := line.number(value.span()))]
    if not len(places) == len(values) == len(numbers):
        return []
    line.take((places[0].start(), values[-1].end()), "list")
    return [
        Pair(place["name"], number, value.span(), place.span("name"), value[0], has_separator=True)
        for place, number, value in zip(places, numbers, values, strict=True)
    ]


def _titles(found: re.Match[str]) -> list[str]:
    """The full name of each value. Empty unless all are usual metrics or counters."""
    titles = _with_shared_words(_NAMES.split(found["names"]))
    titles = [" ".join(filter(None, (found["common"], title, found["after"]))) for title in titles]
    is_usual = all(names.is_known(title) or counters.counter(title) for title in titles)
    return titles if is_usual else []


def _with_shared_words(titles: list[str]) -> list[str]:
    """In `train/val loss`, `loss D/G` and `val loss/acc`, the outer words belong to each title."""
    head, tail = titles[0].rpartition(" ")[0], titles[-1].partition(" ")[2]
    if head and not any(" " in title for title in titles[1:]):
        return [titles[0], *(f"{head} {title}" for title in titles[1:])]
    if tail and not any(" " in title or names.is_known(title) for title in titles[:-1]):
        return [*(f"{title} {tail}" for title in titles[:-1]), titles[-1]]
    return titles
