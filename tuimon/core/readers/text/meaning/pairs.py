"""Gives each free-standing number of a line the name that is written beside it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import islice

from tuimon.core import limits
from tuimon.core.readers.text.meaning.line import TAKEN, Line, Number, Span
from tuimon.core.vocabulary import counters, names

_DECIMAL = r"[-+]?(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_NOT_FINITE = r"[-+]?(?i:nan|infinity|inf)(?![A-Za-z_])"
NUMBER = rf"(?:[-+]?\d{{1,3}}(?:,\d{{3}})+(?![\d])(?:\.\d+)?|{_DECIMAL}|{_NOT_FINITE})"
# What follows the value in `loss:0.125acc:0.9`.
_GLUED_NAME = r"(?<=\d\d)[a-z]{3}\w{0,40}[:=][ ]?[-\d]"
_VALUE = re.compile(
    rf"""
    (?: (?<![A-Za-z0-9_.@/\\^'])(?<![A-Za-z0-9][-+]) | (?<=[^A-Za-z]') | (?<=\.\.)
      | (?<=(?i:epoch))[-_]?(?=\d) | (?<=(?i:step|iter))[-_]?(?=\d) | (?<=(?i:loss))(?=\d+\.\d) )
    (?P<number>{NUMBER})(?![\d_]|\.\d|-[A-Za-z]{{2}}|(?!{_GLUED_NAME})[A-Za-z]{{1,8}}[\d_])
    (?:\]?\ {{0,2}}(?:/|of\ |out\ of\ )\[?\ {{0,8}}(?P<total>{NUMBER})(?P<total_unit>[kKM]\b)?)?
    (?P<unit>%|(?!{_GLUED_NAME})[A-Za-zµ]{{1,10}}(?:/[A-Za-z]{{1,10}})?\b|/s(?:ec)?\b)?
    """,
    re.VERBOSE,
)
_UNIT = re.compile(
    r" (%|[mµun]?s|secs?|seconds?|min(?:ute)?s?|hours?|[KMGT]i?B|dB"
    r"|[^\W\d][\w.]{0,15} ?(?:/|per )s(?:ec(?:ond)?)?"
    r"|m?s(?:ec)?/\w{1,10})(?![\w/]|[:=]| +[:=] *[-\d]| +[-+]?\d| \w+ ?[:=](?<=loss.))"
)
# What may follow a value and belongs to it: its running average, its error, the other items of its list.
_AVERAGE = re.compile(
    rf" {{0,3}}\( {{0,8}}(?:(?i:avg|mean)[.:= ]{{1,3}})?(?P<number>{NUMBER})[^()]{{0,24}}\)"
)
_ERROR = re.compile(rf" ?(?:±|\+/?-) ?{NUMBER}")
_RATIO_RESULT = re.compile(rf" ?(?:= ?|\( ?)(?P<number>{NUMBER})(?: ?%)?")
_LIST_ITEMS = re.compile(rf"(?:,? +'?{NUMBER}'?){{1,64}} ?[\])]")
_WRAPPER = r"(?:(?:tensor|Tensor|[Aa]rray|np\.\w+|tf\.Tensor)\(|[\[(\"'#$ ]){0,12}"
_SEPARATOR = re.compile(
    rf"[\"'\]]? *(?P<sign>[:=：]+>?|-+>|→|\.{{3,}}|(?<= )-(?= )|\b(?:is|was)\b:?|为|是|(?<=\w'),)?"
    rf"[^\S{TAKEN}]*(?P<wrapper>{_WRAPPER})$"
)
_WORD = r"[\w@](?:[\w@/.'^+%-]|(?<=[\w@]):(?=\d+[^\d. ]|0?\.95\b))*"
# Conditions that belong to the name before them, as in `AP @[ IoU=0.50 | area=all ] = 0.3`.
_CONDITIONS = re.compile(
    r"(?:\b[^\W\d][\w ()@]{0,60})?\[(?=[^\[\]=]{1,40}=)[^\[\]]{1,80}\](?= ?= ?[-\d])"
    r"|\b[^\W\d][\w@]{0,40}\(\w{1,12}=[^()]{1,16}\)(?= ?[:=] ?[-\d])"
)
_NAME = re.compile(
    rf"(?<![\w@])(?:{_WORD}(?: ?\([^(){TAKEN}]{{1,24}}\)|\[\w{{1,12}}\])?(?: (?:/ )?|$)){{1,7}}$"
)
_MAY_CONDITION = re.compile(r"[\])] ?[:=]")
_SIZE_OF_A_SET = re.compile(r"\d+ (?:[a-z]{1,12} )?[a-z]{1,12}s ?(?::|is )")
_LINKING_WORDS = re.compile(r"(?:(?:with|and|[Tt]he|a|an|\d+\.\d[\d.-]{0,80}) ){1,3}(?=\w)")
_RATE_SET = re.compile(r"(?i)\b(learning[ _]rate|lr)(?: of group \d+| (?:is |was )?\w+ed| set)? to:? $")
# As in `Accuracy of the model on the 500 test images`.
_LONG_NAME = re.compile(r"\b(\w{3,20}) ((?:of|on|for|over) (?:[a-z]{1,20} ){0,6}\d+ [a-z ]{3,30})$")
_NAME_AFTER = re.compile(rf" ?((?:[^\W\d][\w@/-]* ?){{1,3}}?)\.?(?=$|\s*[,;|)\]{TAKEN}]|  | - )")
_COUNTER_AFTER = re.compile(
    r"(?i) ?(?:个|次)?(?:training )?(epochs?|steps?|iter(?:ation)?s?|batch(?:es)?|轮|步|迭代)"
    r"(?![a-z_/]|[ :=\[#]*\d+(?![.\d]))"
)
_GROUP = re.compile(rf"(?P<name>{_WORD})[\"']? ?[:=]? ?[\[{{]|[\[{{]|(?P<close>[\]}}])")
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
_NAME_BYTES = 96
# A few more than a run can have series, so that passing that limit shows.
_MOST_NUMBERS = limits.SERIES_PER_RUN + 8


@dataclass(frozen=True)
class Pair:
    """A number and its name, which is empty if it has none."""

    name: str
    number: Number
    span: Span
    name_span: Span = (0, 0)
    written: str = ""
    unit: str = ""
    total: Number | None = None
    average: Number | None = None
    # Whether a sign such as `=` ties the name to the number, rather than a space.
    is_tied: bool = False
    is_bracketed: bool = False
    is_cell: bool = False
    # The text between the pair before and this one's name.
    before: str = ""
    # The name of the brackets that it stands in, as in `tot[loss=1]` or `'val': {'loss': 1}`.
    group: str = ""

    @property
    def is_whole(self) -> bool:
        return self.written.replace(",", "").isdigit()


def find_pairs(line: Line, start: int) -> list[Pair]:
    pairs: list[Pair] = []
    groups: list[str] = []
    text, done, position = line.rest, start, start
    with_conditions = _CONDITIONS.finditer(text, start) if _MAY_CONDITION.search(text) else ()
    conditions = [found.span() for found in islice(with_conditions, 32)]
    for _ in range(_MOST_NUMBERS):
        if not (value := _VALUE.search(text, position)):
            break
        position = value.end()
        if _is_part_of_a_name(text, value, done) or any(
            left < position < right for left, right in conditions
        ):
            continue
        pair, end = _read_value(line, value)
        if pair is None:
            continue
        if span := next((each for each in conditions if 0 < pair.span[0] - each[1] <= 3), None):
            pair = replace(pair, name=" ".join(text[slice(*span)].split()), name_span=span, is_tied=True)
        else:
            pair, end = _name(text, pair, done, end, bool(pairs) and pairs[-1].name_span > pairs[-1].span)
        for bracket in _GROUP.finditer(pair.before[-200:]):
            groups = groups[:-1] if bracket["close"] else [*groups[-8:], (bracket["name"] or "").rstrip("'")]
        pairs.append(replace(pair, group=next(filter(None, reversed(groups)), "")))
        closing = text[end : end + 1] == "]" and pair.is_bracketed and bool(pair.name)
        done = position = end + closing
    return pairs


def _is_part_of_a_name(text: str, value: re.Match[str], done: int) -> bool:
    """As in `top 5 acc: 90`, `class 3: 0.9` and `number of nan iterations`."""
    before = text[max(done, value.start() - 12) : value.start()].lower()
    if value["number"][-1].isalpha():
        return bool(re.match(r" [a-z]{2,}[ a-z]{0,20}:", text[value.end() : value.end() + 32])) and (
            before.endswith(" of ") or not before.strip(" |,")
        )
    if value["unit"] and value["unit"].isupper() and not value["total"] and not before.strip(" |,;"):
        return bool(re.match(r" ?[:=] ?[-\d]", text[value.end() : value.end() + 4]))
    if before.endswith((" the ", " on ", " over ")) and _SIZE_OF_A_SET.match(text, value.start()):
        return True
    if re.search(r"@[\d.]+:$", before):
        return value["number"].lstrip("0") == ".95"
    if re.search(r"(?:\btop|@|\blayer|\bclass|of group) $", before):
        return value["number"].isdigit()
    return False


def _read_value(line: Line, value: re.Match[str]) -> tuple[Pair | None, int]:
    text, end, unit = line.rest, value.end(), value["unit"] or ""
    if not unit and (spaced := _UNIT.match(text, end)):
        unit, end = spaced[1], spaced.end()
    number = line.number(value.span("number"), _SCALES.get(unit, 1))
    if number is None:
        return None, end
    total = value["total"] and line.number(value.span("total"), _SCALES.get(value["total_unit"], 1))
    average = None
    if follower := (_RATIO_RESULT if total else _AVERAGE).match(text, end):
        average, end = line.number(follower.span("number")), follower.end()
    elif follower := _ERROR.match(text, end):
        end = follower.end()
    span = (value.start("number"), value.end())
    return Pair(
        "", number, span, written=value["number"], unit=unit, total=total or None, average=average
    ), end


def _name(text: str, pair: Pair, done: int, end: int, names_follow: bool) -> tuple[Pair, int]:
    start = pair.span[0]
    window = max(done, start - 48)
    separator = _SEPARATOR.search(text, window, start - (text[start - 1 : start] in "-_" and start > window))
    name_end = separator.start() if separator else start
    wrapper = separator["wrapper"] if separator else ""
    is_bracketed = "[" in wrapper or ("(" in wrapper and not wrapper[0].isalpha())
    pair = replace(pair, is_bracketed=is_bracketed, before=text[done:start])
    if set_to := _RATE_SET.search(text, window, start):
        return replace(pair, name=set_to[1], name_span=set_to.span(1), is_tied=True, before=""), end
    if (long := _LONG_NAME.search(text, max(done, name_end - _NAME_BYTES), name_end)) and names.is_known(
        long[1]
    ):
        before = f"{text[done : long.start()]} {long[2]}"
        return replace(pair, name=long[1], name_span=long.span(1), is_tied=True, before=before), end
    if (
        pair.is_whole
        and pair.unit != "it"
        and counters.counter(pair.unit)
        and not counters.counter(text[window:name_end].strip()[-12:])
    ):
        return replace(pair, name=pair.unit, unit=""), end
    if found := _NAME.search(text, max(done, name_end - _NAME_BYTES), name_end):
        name_start = found.start() + found[0].rfind(". ") + 2 if ". " in found[0][4:] else found.start()
        if linking := _LINKING_WORDS.match(text, name_start, name_end):
            name_start = linking.end()
        name = text[name_start:name_end].strip(" .-")
        if any(map(str.isalpha, name)):
            is_tied = bool(separator and separator["sign"]) or text[name_end] in "[("
            if is_bracketed and not pair.is_whole and (items := _LIST_ITEMS.match(text, end)):
                end = items.end()
            if "mem" in name.lower():
                pair = replace(pair, number=replace(pair.number, scale=1))
            span, before = (name_start, name_end), text[done:name_start]
            pair = replace(pair, name=name, name_span=span, is_tied=is_tied, before=before)
    if pair.is_tied or counters.counter(pair.name):
        return pair, end
    if pair.is_whole and (counted := _COUNTER_AFTER.match(text, end)):
        singular = counted[1].removesuffix("es").removesuffix("s")
        return replace(pair, name=f"{pair.name} {singular}".strip(), unit=""), counted.end()
    if names.is_known(pair.name):
        return pair, end
    if names.is_throughput(pair.unit) or pair.unit.startswith("s/"):
        return (pair if pair.name else replace(pair, name=pair.unit, is_tied=True)), end
    after = _NAME_AFTER.match(text, end)
    if after and (names.is_known(after[1]) or (not pair.name and names_follow)):
        return replace(
            pair, name=after[1].strip(), name_span=after.span(1), before=text[done:start]
        ), after.end()
    return pair, end
