"""Finds the name that is written before a number, or else after it."""

from __future__ import annotations

import re

from tuimon.core.formats.text.interpret.sample_line import TAKEN
from tuimon.core.formats.text.interpret.values import NUMBER, Pair
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.copying import replace
from tuimon.core.vocabulary import counters, names

_LIST_ITEMS = lazy_pattern(rf"(?:,? +'?{NUMBER}'?){{1,64}} ?[\])]")
_WRAPPER = r"(?:(?:tensor|Tensor|[Aa]rray|np\.\w+|tf\.Tensor)\(|%$|[\[(\"'#$~≈▲▼↑↓ ]){0,12}"
# The lookaheads keep a run of spaces or dots from being tried at each of its lengths.
_SEPARATOR = re.compile(
    rf"[\"'\]]? *(?! )(?P<sign>[:=：＝]+>?|-+>|[—–→⇒➔➜➡]|\.{{3,}}(?!\.)|(?<= )-(?= )"
    rf"|\b(?:is|was|are|reached)\b(?: ?[:=])?|为|是|(?<=\w'),|(?<=[A-Za-z])\|(?= ))?"
    rf"[^\S{TAKEN}]*(?! )(?P<wrapper>{_WRAPPER})$"
)
WORD = r"[\w@](?:[\w@/.'^+%-]|(?<=[\w@]):(?=\d+[^\d. ]|0?\.95\b))*"
_NAME = re.compile(
    r"(?:(?<![\w@])|(?<=\d\d)(?=[A-Za-z])|(?<=\d)(?=[Ll]oss))"
    rf"(?:{WORD}(?: ?\([^(){TAKEN}]{{1,24}}\)|\(\w\(\w\)\)|\[\w{{1,12}}\])?(?: (?:/ )?|$)){{1,7}}$"
)
_LINKING_WORDS = re.compile(r"(?:(?:with|and|[Tt]he|a|an|\d+\.\d[\d.-]{0,80}) ){1,3}(?=\w)")
_RATE_SET = re.compile(r"(?i)\b(learning[ _]rate|lr)(?: of group \d+| (?:is |was )?\w+ed| set)? to:? $")
# As in `Accuracy of the model on the 500 test images`.
_LONG_NAME = re.compile(r"\b(\w{3,20}) ((?:of|on|for|over) (?:[A-Za-z]{1,20} ){0,6}\d+ [a-z ]{3,30})$")
_NAME_AFTER = lazy_pattern(rf" ?((?:[^\W\d][\w@/-]* ?){{1,3}}?)\.?(?=$|\s*[,;|)\]{TAKEN}]|  | - )")
_COUNTER_AFTER = lazy_pattern(
    r"(?i)(?:-(?:th)?)? ?(?:个|次)?(?:training )?"
    r"(epochs?|episodes?|eps|steps?|iter(?:ation)?s?|batch(?:es)?|轮|步|迭代)"
    r"(?![a-z_/]|[ :=\[#]*\d+(?![.\d]))"
)
_NAME_AND_COMMA = lazy_pattern(r"(?:^|[,;:|\t] ?)([^\W\d][\w/@.-]{0,40}(?: [\w/@.-]{1,40}){0,2}) ?[,;] ?$")
_NAME_AND_BRACKETS = lazy_pattern(rf"((?:{WORD} ){{0,3}}{WORD}) ?[(\[][^()\[\]]{{1,60}}[)\]] ?[:=]? ?$")
_AVERAGE_OF = re.compile(r"(?i)(?:avg|average|mean) (.+)")
# So far before a value are its name, its sign and a counter's word looked for, which bounds the work.
_NAME_CHARS, _SEPARATOR_CHARS, _COUNTER_CHARS = 96, 48, 12
# A full stop ends a sentence, unless it ends a word such as `Avg.` or `Valid.`.
_SENTENCE_END = lazy_pattern(r"(?i).{4,}(?<!\bgrad)(?<!\bvalid)(?<!\beval)(?<!\bno)\. ")


def name_before(text: str, pair: Pair, previous_end: int, end: int) -> tuple[Pair, int]:
    """The pair with the name that precedes it, and where it ends.

    `previous_end` is where the pair before ended. `end` moves if the number turns out to open a list.
    """
    start = pair.span[0]
    window = max(previous_end, start - _SEPARATOR_CHARS)
    separator = _SEPARATOR.search(text, window, start - (text[start - 1 : start] in "-_" and start > window))
    name_end, wrapper = (separator.start(), separator["wrapper"]) if separator else (start, "")
    is_bracketed = "[" in wrapper or ("(" in wrapper and not wrapper[0].isalpha())
    pair = replace(pair, is_bracketed=is_bracketed, before=text[previous_end:start])
    reach = (max(previous_end, name_end - _NAME_CHARS), name_end)
    if set_to := _RATE_SET.search(text, window, start):
        return replace(pair, name=set_to[1], name_span=set_to.span(1), has_separator=True, before=""), end
    if (long := _LONG_NAME.search(text, *reach)) and names.is_known(long[1]):
        before = f"{text[previous_end : long.start()]} {long[2]}"
        return replace(pair, name=long[1], name_span=long.span(1), has_separator=True, before=before), end
    if _counts_in_its_unit(pair, text[window:name_end]):
        return replace(pair, name=pair.unit, unit=""), end
    if not (found := _NAME.search(text, *reach)):
        return pair, end
    sentence = ". " in found[0] and _SENTENCE_END.match(found[0])
    name_start = found.start() + (sentence.end() if sentence else 0)
    if linking := _LINKING_WORDS.match(text, name_start, name_end):
        name_start = linking.end()
    name = text[name_start:name_end].strip(" .-")
    if not any(map(str.isalpha, name)):
        return pair, end
    if is_bracketed and not pair.is_integer and (items := _LIST_ITEMS.match(text, end)):
        end = items.end()
    if "mem" in name.lower():
        # In `mem 512M`, the letter is a unit.
        pair = replace(pair, number=replace(pair.number, scale=1))
    has_separator = bool(separator and separator["sign"]) or text[name_end] in "[("
    span, before = (name_start, name_end), text[previous_end:name_start]
    return replace(pair, name=name, name_span=span, has_separator=has_separator, before=before), end


def name_before_comma(text: str, pair: Pair, earlier: list[Pair]) -> Pair:
    """As in `step 5, loss, 0.3`. In a row such as `5, resnet, 0.3` the word names nothing."""
    before = pair.before[-_NAME_CHARS:]
    found = _NAME_AND_COMMA.search(before.replace(TAKEN, "|"))
    if not found or not all(each.name for each in earlier):
        return pair
    is_counter = bool(counters.counter(found[1]))
    is_usual = is_counter or names.is_known(found[1])
    fits = pair.is_integer if is_counter else not pair.is_surely_integer
    if not (fits and (is_usual or earlier)):
        return pair
    start = pair.span[0] - len(before) + found.start(1)
    span = (start, start + len(found[1]))
    return replace(
        pair, name=text[slice(*span)], name_span=span, has_separator=is_usual, before=before[: found.start(1)]
    )


def name_before_brackets(text: str, pair: Pair, earlier: list[Pair]) -> Pair:
    """As in `Loss (batch: 5): 0.3`, where other pairs stand between the name and its value."""
    if not pair.before.lstrip().startswith((")", "]")):
        return pair
    found = _NAME_AND_BRACKETS.search(text, max(0, pair.span[0] - 2 * _NAME_CHARS), pair.span[0])
    if (
        not found
        or counters.counter(found[1])
        or any(found.start() < each.span[1] <= found.end(1) for each in earlier)
    ):
        return pair
    if not (names.is_known(found[1]) or (counters.counter(earlier[-1].name) and not pair.is_integer)):
        return pair
    return replace(pair, name=found[1], name_span=found.span(1), has_separator=True)


def name_from_average(pair: Pair, following: Pair) -> Pair:
    """As in `0.31, 0.35 avg loss`, where a number with no name is what the next one is the average of."""
    averaged = _AVERAGE_OF.fullmatch(following.name)
    if pair.name or pair.is_integer or not averaged or following.name_span < following.span:
        return pair
    return replace(pair, name=averaged[1], has_separator=True)


def _counts_in_its_unit(pair: Pair, before: str) -> bool:
    """As in `3epoch`. A bar's `3it` has rules of its own."""
    is_counted = pair.is_integer and pair.unit != "it" and counters.counter(pair.unit)
    return bool(is_counted) and not counters.counter(before.strip()[-_COUNTER_CHARS:])


def name_after(text: str, pair: Pair, previous_end: int, end: int, names_follow: bool) -> tuple[Pair, int]:
    """The pair with the name that follows it, as in `0.3 loss`, and where it ends.

    Applies only where the words before make no sure name. `names_follow` is true if the last pair's did.
    """
    if pair.has_separator or counters.counter(pair.name):
        return pair, end
    # `print(value, " name")` puts two spaces between them. Later in a line, those part two pairs.
    start = end + (text.startswith("  ", end) and not text[: pair.span[0]].strip(" " + TAKEN))
    if pair.is_integer and (counted := _COUNTER_AFTER.match(text, start)):
        singular = counted[1].replace("ches", "ch").removesuffix("s")
        return replace(pair, name=f"{pair.name} {singular}".strip(), unit=""), counted.end()
    if names.is_known(pair.name):
        return pair, end
    if names.is_throughput(pair.unit) or pair.unit.startswith("s/"):
        return (pair if pair.name else replace(pair, name=pair.unit, has_separator=True)), end
    after = _NAME_AFTER.match(text, start)
    if after and (names.is_known(after[1]) or (not pair.name and names_follow)):
        before = text[previous_end : pair.span[0]]
        return replace(pair, name=after[1].strip(), name_span=after.span(1), before=before), after.end()
    return pair, end
