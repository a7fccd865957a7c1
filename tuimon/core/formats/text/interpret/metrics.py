"""Decides which named numbers of a line are metrics, and which split each belongs to."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from tuimon.core.formats.text.interpret.sample_line import NumberField, SampleLine
from tuimon.core.formats.text.interpret.schema import BEST_VALUE, IN_A_SENTENCE, NO_NAME, MetricColumn
from tuimon.core.formats.text.interpret.values import Pair
from tuimon.core.model import Split
from tuimon.core.patterns import HintedPattern, lazy_pattern
from tuimon.core.store.copying import replace
from tuimon.core.vocabulary import counters, names

_NAMED_BY_TEXT = lazy_pattern(r"""(?i)\b(?:key|name|metric|tag)["']? ?[:=] ?["']?([\w@/.-]{1,80})""")
_SPLIT_AS_VALUE = HintedPattern(
    r"""(?i)(?:[:=] ?["']|=|\b(?:mode|phase|split|stage|set|type): ?)"""
    r"""([a-z]+)(?:[ _][a-z]+)?(?:["',;]|\s|$)""",
    hint=r"""[:=] ?["']?[^\W\d]""",
)
_SPLIT_AT_END = lazy_pattern(
    r"(?:[(\[]|[\d%] \(?on (?:the )?(?:\d[\d,]* )?)([A-Za-z-]+)"
    r"(?: (?:set|data|examples|samples|images|batches))?[)\]]?\.?$"
)
_SPLIT_AFTER = lazy_pattern(r" (?:\(|on (?:the )?)([A-Za-z]{2,12})\b")
_AFTER_TRAINING = lazy_pattern(r"(?<=[a-z] )(?:after|at) +train(?:ing)?[ _](?=step|iter|epoch)")
_NAME_OF_A_GROUP = lazy_pattern(r"([^\W\d][\w@-]*) ?(?:[:=-]|-+>|[(\[]) *[(\[]?$")
_TOKEN = lazy_pattern(r"[^\W\d_]+")
# Such as `lstm_l2`, which tells one run from the next rather than one kind of line from another.
_RUN_NAME = lazy_pattern(r"\b[A-Za-z]+_\w{0,40}\d\w{0,40}")
# An environment variable, or an error that has a number.
_NAME_OF_A_CODE = lazy_pattern(r"\b[A-Z]+(?:_[A-Z]+)+$|(?i:\b(?:fatal|unknown|io|os|x|cuda|code) error$)")
# As `seat1` in `seat0: loss=1 seat1: loss=2`.
_LABEL = lazy_pattern(r"\b([^\W\d]\w{0,24}): *$")
_ON_A_SPLIT = lazy_pattern(rf"(?i) on (?:the )?(?:{'|'.join(names.SPLITS)})(?: set| data)?$")
_QUOTED = lazy_pattern(r"""["'][^"']{0,200}["']|\b\w+=\S+""")
_SYMBOL_OF_A_LOSS = lazy_pattern(r"(?:(?:avg|mean|train|total)_)?l|[LJ](?:\([\w, ]{1,12}\))?")
# A row of a printed array, an item of a list, or an argument deep within a printed call.
_ITEM_OF_A_DUMP = lazy_pattern(
    r" +(?:\[[-+\d.e,\[ ]{1,400}(?:\]{2,8},?|\]?,)|(?:(?<= {12})\w{1,60}=)?[-+\d.e]{1,30},) *"
)
_OF_BEST_MODEL = lazy_pattern(
    r"(?i)^\W*best model test|\b(?:of|with|using|for) (?:the )?best (?:model|checkpoint)"
)
_NOT_RECORDS = names.word_set("current mean")
# Bounds the work on a long line.
_MAX_SEARCHED_CHARS, _SPLIT_CHARS, _END_CHARS, _MAX_PAIRS_AFTER_SPLIT = 400, 160, 40, 32
# Later words are more likely a path or a sample that varies than the name of a kind of line.
_MAX_LEADING_WORDS = 6
# A line with more words outside its names is a sentence. A usual metric beside a counter proves much more.
_MAX_WORDS_AROUND_NUMBERS, _MAX_WORDS_AROUND_A_POINT, _WORDS_PER_PAIR = 8, 24, 2
# A line of numbers with no names may have a label as long as `disc train phase`.
_MAX_WORDS_OF_A_BARE_LINE = 3
# A name may come once for each of a few splits or models. More often, the line lists earlier points.
_MAX_USES_OF_A_NAME = 4
# `Best` speaks of a value that follows within so many characters.
_RECORD_CHARS = 40
# With no sign before the value, more words are a sentence. Sentences mostly hold whole numbers.
_MAX_WORDS_OF_A_NAME, _MAX_WORDS_OF_A_SHORT_NAME = 4, 3
# `total` is a sum only beside so many other numbers.
_PARTS_OF_A_SUM = 2


def split_of(words: str) -> Split | None:
    """The last split that the words mention, unless that only tells when, as in `eval after train step`."""
    words = _AFTER_TRAINING.sub("", words[-_SPLIT_CHARS:])
    return next(filter(None, map(names.SPLITS.get, reversed(names.words(words)))), None)


def line_split(message: str, leading_words: str) -> Split | None:
    """The split of the whole line: one stated as in `mode=val`, or else one in its opening words."""
    said = [found[1] for found in _SPLIT_AS_VALUE.finditer(message)]
    last = _SPLIT_AT_END.search(message.rstrip()[-_END_CHARS:])
    # In `0.3 (train) 0.4 (val)`, the last word is not the whole line's.
    if last and (last[1] == "train" or "(train)" not in message):
        said.append(last[1])
    stated = (names.SPLITS.get(word.lower().replace("-", "")) for word in said)
    return next(filter(None, stated), None) or split_of(leading_words)


def leading_words(before: str) -> str:
    """The words before a line's first metric that tell one kind of line from another."""
    tokens = _TOKEN.findall(_RUN_NAME.sub(" ", _QUOTED.sub(" ", before[:_MAX_SEARCHED_CHARS])))
    distinctive = (
        token
        for token in tokens
        if token.lower() not in names.FUNCTION_WORDS
        and not (names.split_in(token) == "train" or names.is_time(token) or counters.counter(token))
    )
    return " ".join(list(distinctive)[:_MAX_LEADING_WORDS])


def choose(line: SampleLine, pairs: list[Pair], has_counter: bool) -> list[Pair]:
    """The pairs that are metrics rather than parts of a sentence, each under a name of its own."""
    if not pairs:
        return []
    if not has_counter and _ITEM_OF_A_DUMP.fullmatch(line.text) and not names.is_known(pairs[0].name):
        line.marks += [(pair.span, "an item of a dump") for pair in pairs]
        return []
    pairs = _with_shared_names(line, [_named_by_text(line, _named_by_unit(pair)) for pair in pairs])
    has_known = any(names.is_known(pair.name) and not _is_prose(pair) for pair in pairs)
    other_words = sum(len(_TOKEN.findall(_QUOTED.sub(" ", pair.before))) for pair in pairs)
    other_words += len(_TOKEN.findall(_QUOTED.sub(" ", line.rest[pairs[-1].span[1] :])))
    most_words = _MAX_WORDS_AROUND_A_POINT if has_known and has_counter else _MAX_WORDS_AROUND_NUMBERS
    if other_words > most_words + _WORDS_PER_PAIR * len(pairs):
        line.marks += [(pair.span, IN_A_SENTENCE) for pair in pairs]
        return []
    if not (pairs := _without_list(line, pairs)):
        return []
    if not any(pair.name for pair in pairs):
        return [] if _is_tuple(line, pairs) else list(_positional(pairs, other_words, has_counter))
    chosen: dict[str, Pair] = {}
    for index, pair in enumerate(pairs):
        if _is_record(pair):
            line.marks.append((pair.span, BEST_VALUE))
            if chosen or (has_counter and _is_one_record(pair, pairs[index + 1 :])):
                continue
            line.marks += [(later.span, BEST_VALUE) for later in pairs[index + 1 :]]
            return []
        has_separator = pair.has_separator and not (pair.is_bracketed and pair.is_surely_integer)
        is_code = pair.is_integer and bool(_NAME_OF_A_CODE.search(pair.name))
        is_stray = not has_counter and (is_code or (not has_known and _is_sentence(pair.name)))
        is_vouched = has_separator or has_counter or has_known or _is_held_out_result(pair)
        if not pair.is_integer and names.is_worded_result(pair.name, is_bracketed=pair.is_bracketed):
            is_stray, is_vouched = False, True
        if not pair.name or _is_prose(pair) or is_stray or not is_vouched:
            why = IN_A_SENTENCE if pair.name else NO_NAME
            line.marks.append((pair.span, "a size" if pair.unit in names.SIZE_UNITS else why))
            continue
        name, is_plain = pair.name, not pair.is_bracketed and pair.name_span < pair.span
        if pair.group and (name in chosen or _is_told_by_group(pair)):
            name = f"{pair.group}/{name}"
        if name.lower() == "rate" and has_known and not pair.unit and abs(float(pair.written)) < 1:
            pair = replace(pair, unit="lr")
        if (
            name in chosen
            and is_plain
            and (split := _last_split(pairs[max(0, index - _MAX_PAIRS_AFTER_SPLIT) : index + 1]))
        ):
            name = f"{split} {name}"
        if name in chosen and (label := _LABEL.search(pair.before)):
            name = f"{label[1]} {name}"
        chosen.setdefault(name, replace(pair, name=name))
    return list(chosen.values())


def _without_list(line: SampleLine, pairs: list[Pair]) -> list[Pair]:
    """The pairs before a usual name that comes many times, unless they only lead up to that list."""
    uses = Counter(pair.name for pair in pairs if names.is_known(pair.name))
    start = next((at for at, pair in enumerate(pairs) if uses[pair.name] > _MAX_USES_OF_A_NAME), None)
    if start is None:
        return pairs
    kept = pairs[:start] if any(uses[pair.name] for pair in pairs[:start]) else []
    line.marks += [(pair.span, "a list of earlier points") for pair in pairs[len(kept) :]]
    return kept


def _is_told_by_group(pair: Pair) -> bool:
    """As in `val: {acc: 0.9}` and `loss: [box: 0.3]`."""
    if names.split_in(pair.group) and not names.split_in(pair.name):
        return True
    is_open = not (names.is_known(pair.name) or names.is_time(pair.name) or pair.is_surely_integer)
    return is_open and names.loss_rank(pair.group) == 0


def _is_record(pair: Pair) -> bool:
    """Whether it is the best value so far. The test of the best model is a new one."""
    text = f"{pair.before[-_RECORD_CHARS:]} {pair.name}"
    return names.is_record(text) and not (names.split_in(text) == "test" and _OF_BEST_MODEL.search(text))


def _is_one_record(pair: Pair, later: list[Pair]) -> bool:
    """Whether `best` speaks only of this value, as in `best_acc 0.9 loss 0.3` but not `best: acc 0.9 ...`."""
    if counters.counter(pair.name.rpartition(" ")[2]):
        return True
    plain = tuple(word for word in names.words(pair.name) if word != "best")
    if plain and any(names.words(each.name) == plain for each in later):
        return True
    if any(not _NOT_RECORDS.isdisjoint(names.words(each.name)) for each in later):
        return True
    return (
        " " not in pair.name
        and names.is_record(pair.name)
        and any(names.loss_rank(each.name) == 0 for each in later)
    )


def _named_by_unit(pair: Pair) -> Pair:
    """A `cost` in seconds must not pass for a loss."""
    is_time = pair.unit in names.TIME_UNITS and names.words(pair.name)[-1:] == ("cost",)
    return replace(pair, name=f"{pair.name} time") if is_time and not names.is_time(pair.name) else pair


def _named_by_text(line: SampleLine, pair: Pair) -> Pair:
    """`{"key": "loss", "value": 1}` is `loss=1`."""
    found = pair.name.lower() == "value" and _NAMED_BY_TEXT.search(line.text)
    return replace(pair, name=found[1]) if found else pair


def _with_shared_names(line: SampleLine, pairs: list[Pair]) -> list[Pair]:
    """One name for the values of several splits: `loss: train 1, val 2`, or `loss 1 on train, 2 on val`."""
    if len(pairs) < 2:
        return pairs
    after = [_SPLIT_AFTER.match(line.text, pair.span[1]) for pair in pairs]
    splits = [found[1] if found and found[1].lower() in names.SPLITS else "" for found in after]
    follow = len(set(filter(None, splits))) > 1
    named: list[Pair] = []
    shared = wording = ""
    for pair, split in zip(pairs, splits, strict=True):
        if follow and split:
            shared = next(filter(names.is_known, reversed(pair.name.split())), shared)
            wording = "{split} {name}"
        elif pair.name.lower() in names.SPLITS and pair.before.strip() == "(" and named:
            # As in `loss: 1 (val: 2)`. Written as a tag, the name passes no split on.
            own = named[-1].name
            is_alone = line.text.startswith(")", pair.span[1]) and pair.unit == named[-1].unit
            is_twin = is_alone and names.better(own) and not names.split_in(own)
            pair = replace(pair, name=f"{pair.name}/{own}", before="") if is_twin else pair
        elif pair.name.lower() in names.SPLITS:
            label = _NAME_OF_A_GROUP.search(pair.before[-_END_CHARS:])
            shared, wording = (label[1], "{split} {name}") if label else (shared, wording)
            split = pair.name
        else:
            head, _, last = pair.name.rpartition(" ")
            shared, split, wording = head if last.lower() in names.SPLITS else "", "", "{name} {split}"
        if split and names.is_known(shared) and not names.split_in(shared):
            pair = replace(pair, name=wording.format(split=split, name=shared), has_separator=True, before="")
        named.append(pair)
    return named


def _is_prose(pair: Pair) -> bool:
    tokens = pair.name.lower().split()
    if pair.has_separator or not tokens:
        return False
    if tokens[-1] == "of" and names.is_known(" ".join(tokens[-2:])):
        return False
    if not pair.is_integer and tokens[-1] not in names.FUNCTION_WORDS and _ON_A_SPLIT.search(pair.name):
        return False
    most_words = _MAX_WORDS_OF_A_SHORT_NAME if pair.is_surely_integer else _MAX_WORDS_OF_A_NAME
    return tokens[-1] in names.FUNCTION_WORDS or len(tokens) > most_words


def _is_held_out_result(pair: Pair) -> bool:
    return not pair.is_integer and not pair.unit and names.split_in(pair.name) in ("val", "test")


def _is_sentence(name: str) -> bool:
    tokens = name.lower().split()
    return len(tokens) > _MAX_WORDS_OF_A_SHORT_NAME and not (names.FUNCTION_WORDS - {"per", "of"}).isdisjoint(
        tokens
    )


def _is_tuple(line: SampleLine, pairs: list[Pair]) -> bool:
    start, end = pairs[-1].span
    closes = line.text.startswith((")", "]"), end) and not line.text.endswith("(", 0, start)
    return closes or any(pair.is_bracketed for pair in pairs)


def _positional(pairs: list[Pair], other_words: int, has_counter: bool) -> Iterator[Pair]:
    """Names the numbers of a line that has no names by their position."""
    is_bare = other_words <= _MAX_WORDS_OF_A_BARE_LINE and (
        has_counter or (len(pairs) == 1 and not other_words)
    )
    if is_bare and not (pairs[0].is_surely_integer if has_counter else pairs[0].is_integer):
        yield from (replace(pair, name=f"value {index}", unit="?") for index, pair in enumerate(pairs, 1))


def _last_split(pairs: list[Pair]) -> Split | None:
    return next(filter(None, (split_of(f"{pair.before} {pair.name}") for pair in reversed(pairs))), None)


def describe(pairs: list[Pair], split: Split | None) -> Iterator[tuple[MetricColumn, NumberField]]:
    """The column and the field for each pair.

    A split in a name, or standing alone before one, also holds for the losses and scores after it.
    """
    for_losses = for_scores = split
    splits = names.splits_of_line([pair.name for pair in pairs])
    held_out = {
        names.bare(pair.name) for pair, each in zip(pairs, splits, strict=True) if each in ("val", "test")
    }
    has_loss = any(names.loss_rank(pair.name) is not None for pair in pairs)
    for index, (pair, own) in enumerate(zip(pairs, splits, strict=True)):
        if index and (opened := split_of(_QUOTED.sub(" ", pair.before))):
            for_losses = for_scores = opened
        if own and _passes_split_on(pair, is_first=not index):
            for_scores = own
            for_losses = own if any(map(names.split_in, pair.name.split()[:-1])) else for_losses
            split = split or (own if index == 0 else None)
        is_time = names.is_time(pair.name) or (
            pair.unit in names.TIME_UNITS and not names.is_known(pair.name)
        )
        rank = _loss_rank(pair, len(pairs), has_loss)
        is_loss = rank is not None
        is_score = names.better(pair.name) is not None
        if is_loss and not own and _is_only_loss_after_both_splits(pairs, splits, index):
            for_losses = None
        inherited = for_losses if is_loss else for_scores if is_score else split
        is_error = rank is not None and names.is_error_rate(pair.name)
        if pair.is_cell and is_score and (is_error or not is_loss) and names.bare(pair.name) not in held_out:
            # Beside `train/loss` and `val/loss`, a score with no twin comes from the evaluation.
            inherited = inherited or ("val" if held_out and "train" in splits else None)
        metric = MetricColumn(
            pair.name, own or inherited, is_named=pair.unit != "?", loss_rank=rank, is_time=is_time
        )
        number = pair.average if pair.total and pair.average else pair.number
        if pair.unit == "lr" or names.is_lr(pair.name):
            metric = replace(metric, split="train", role="lr")
        elif re.fullmatch(r"s/(it|step|batch)", pair.name):
            metric, number = replace(metric, name=f"{pair.name[2:]}/s"), replace(number, inverted=True)
        elif names.is_throughput(pair.unit) or (pair.name.lower().endswith("rate") and _is_bare_rate(pair)):
            metric = replace(metric, role="throughput")
        yield metric, number


def _is_only_loss_after_both_splits(pairs: list[Pair], splits: list[Split | None], index: int) -> bool:
    """As in `Train Acc: 0.9 | Test Acc: 0.8 | Loss: 0.3`, where the loss is most often the training's."""
    if index >= _MAX_PAIRS_AFTER_SPLIT:
        return False
    earlier = pairs[:index]
    trained = [pair for pair, split in zip(earlier, splits, strict=False) if split == "train"]
    is_paired = bool(trained) and names.bare(trained[-1].name) == names.bare(earlier[-1].name)
    return is_paired and all(names.loss_rank(pair.name) is None for pair in earlier)


def _passes_split_on(pair: Pair, *, is_first: bool) -> bool:
    """A title, a tag such as `val/score` and a short form such as `v_loss` speak only for themselves."""
    is_tag = "/" in pair.name and " " not in pair.name
    is_only_split = pair.name.lower() in names.SPLITS and not pair.is_integer
    opens_line = is_first and " " in pair.name and pair.is_integer
    return (
        (names.is_known(pair.name) or opens_line or is_only_split)
        and bool(names.split_in(pair.name))
        and not (pair.is_cell or is_tag)
    )


def _loss_rank(pair: Pair, metrics: int, has_loss: bool) -> int | None:
    """Beside parts of the loss, `total` is their sum. With no other loss on the line, so is `L` or `J`."""
    if not (pair.is_surely_integer or pair.unit):
        is_sum = names.bare(pair.name) in ("total", "tot", "all", "sum", "overall", "combined")
        if is_sum and has_loss:
            return 1
        if (is_sum and metrics > _PARTS_OF_A_SUM) or (
            _SYMBOL_OF_A_LOSS.fullmatch(pair.name) and not has_loss
        ):
            return names.FIRST_ALIAS_RANK
    return names.loss_rank(pair.name)


def _is_bare_rate(pair: Pair) -> bool:
    """A bare `rate` is a speed, unlike `error rate` and `success rate`."""
    return set(names.words(pair.name)) <= {"rate", "global", "avg", "mean", "average"}
