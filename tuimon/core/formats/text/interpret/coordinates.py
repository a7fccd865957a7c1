"""Picks out the numbers that say where a point stands: step, epoch, device and time."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from tuimon.core.formats.text.interpret.sample_line import NumberField, SampleLine
from tuimon.core.formats.text.interpret.schema import Coordinate
from tuimon.core.formats.text.interpret.timestamps import TimestampField
from tuimon.core.formats.text.interpret.values import Pair
from tuimon.core.store.copying import replace
from tuimon.core.vocabulary import counters, names
from tuimon.core.vocabulary.counters import CounterName

_UNIX_TIME = re.compile(r"1[4-9]\d{8}\.\d{3,7}")
_PREPOSITION = re.compile(r"(?i)\s*(?:@|\b(?:at|after|for|from|in|of|on|the|this))\s*$")
_LABEL = re.compile(r" *(\w[\w /]{0,40}?) ?: *")
_PLURAL = re.compile(r" ([A-Za-z]{2,20}s)(?:,| [a-z])")
# A larger number after `GPU` is its memory or its model.
_MAX_DEVICE_DIGITS = 3
_THOUSAND = 1e3
# The unit of a Unix time, by the digits before its point.
_SECONDS_BY_DIGITS = {10: 1, 13: 1e-3}


@dataclass
class Coordinates:
    """A line's pairs, sorted into coordinates and the rest."""

    found: dict[Coordinate, NumberField | TimestampField] = field(default_factory=dict)
    step_rank: int = 0
    has_rounded_step: bool = False
    has_named_epoch: bool = False
    # The pairs that are left, and may be metrics.
    rest: list[Pair] = field(default_factory=list)
    # The words that stood around the counters before the first of those.
    words: str = ""

    @property
    def has_counter(self) -> bool:
        return "step" in self.found or "epoch" in self.found


def find_coordinates(line: SampleLine, pairs: list[Pair], chosen_step: str | None) -> Coordinates:
    """Sort the pairs. `chosen_step` is the name that the user has given as the step."""
    coordinates = Coordinates()
    if not pairs:
        return coordinates
    epochs: list[Pair] = []
    steps: list[tuple[int, Pair]] = []
    unnamed: list[Pair] = []
    words = carried = ""
    carried_span = (0, 0)
    pairs = _with_index_as_step(pairs)
    for pair in pairs:
        if steps and _ends_range(pair, steps[-1][1]):
            steps[-1] = (steps[-1][0], replace(pair, name=steps[-1][1].name))
            continue
        if carried and not pair.name:
            pair = replace(pair, name=carried, name_span=carried_span, has_separator=True)
        elif split := names.split_in(carried):
            # As in `validation loss at step 5 | lm loss: 2.1`.
            words += f" {split}"
        earlier, carried = carried, ""
        kind = CounterName("step", counters.CHOSEN) if pair.name == chosen_step else _counter(pair, epochs)
        if not kind and pair.is_integer and not coordinates.rest:
            kind = counters.initial(pair.name)
            # What is counted within a step is no epoch.
            if kind and kind.kind == "epoch" and any(rank >= counters.STEP for rank, _ in steps):
                kind = None
        if kind:
            is_name = names.is_known(kind.words_before) or "_" in kind.words_before
            carried = _PREPOSITION.sub("", kind.words_before) if is_name else _name_before_colon(pair)
            if carried:
                carried_span = pair.name_span if is_name else (0, 0)
            elif names.is_known(earlier) and not (kind.words_before or pair.before.strip(" ,")):
                # As in `loss at epoch 1, batch 50: 0.3`.
                carried = earlier
            epochs += [pair] if kind.kind == "epoch" else []
            steps += [(kind.rank, pair)] if kind.kind == "step" else []
        elif timestamp := _unix_timestamp(pair):
            coordinates.found["timestamp"] = timestamp
            line.marks.append((pair.span, "time"))
        elif _is_device(pair):
            coordinates.found["device"] = pair.number
            line.marks.append((pair.span, "device"))
        elif _is_tally(pair):
            line.marks.append((pair.span, "not data"))
        elif _is_amount(line, pair, pairs):
            line.marks.append((pair.span, "an amount"))
        elif _counts_without_a_name(pair, is_first=not coordinates.rest) and not _is_first_value(pair, pairs):
            unnamed.append(pair)
        elif _is_label(line, pair):
            line.marks.append((pair.span, "a label"))
        elif counters.is_not_data(pair.name, is_whole=_value(pair).is_integer()) or _is_clock_reading(pair):
            line.marks.append((pair.span, "not data"))
        elif pair.name or not pair.unit:
            coordinates.rest.append(replace(pair, before=f"{words} {pair.before}"))
            words = ""
            continue
        words += f" {pair.before} {'' if carried else pair.name}"
    coordinates.words, coordinates.has_named_epoch = words, bool(epochs)
    # Beside a longer word for the epoch, `ep` counts episodes.
    epochs.sort(key=lambda pair: pair.name == "ep")
    _choose_counters(line, coordinates, epochs[:1], steps, unnamed)
    return coordinates


def _name_before_colon(counter: Pair) -> str:
    """As in `Total loss: epoch 3: 0.5`."""
    found = _LABEL.fullmatch(counter.before)
    return found[1] if found and names.is_known(found[1]) else ""


def _with_index_as_step(pairs: list[Pair]) -> list[Pair]:
    """In `loss[200]: 0.3` and `loss at 200: 0.3`, the whole number is no value of the loss."""
    if len(pairs) < 2 or pairs[1].name or any(counters.counter(pair.name) for pair in pairs):
        return pairs
    index, value, *rest = pairs
    is_indexed = index.is_integer and not (index.unit or index.total or value.is_integer)
    if not is_indexed or names.loss_rank(index.name) is None or any(each.is_integer for each in rest):
        return pairs
    name = _PREPOSITION.sub("", index.name)
    return [replace(index, name="step"), replace(value, name=name, has_separator=True), *rest]


def _counter(pair: Pair, epochs: list[Pair]) -> CounterName | None:
    """The kind of counter that the pair is, if its name and its value both fit one."""
    kind = counters.counter(pair.name)
    if not kind or pair.number.slot is None or pair.written.startswith("-") or pair.unit in ("s", "ms", "%"):
        return None
    if (
        kind.words_before
        and not pair.is_integer
        and (kind.kind == "step" or names.is_known(kind.words_before))
    ):
        return None
    if kind.kind == "step" and _is_measured(pair, kind):
        return None
    if counters.is_always_whole(pair.name) and not _value(pair).is_integer():
        return None
    if pair.name.endswith("s") and kind.kind == "step" and not (pair.is_integer or pair.unit):
        return None
    is_episode_length = pair.name.endswith("s") and kind.rank == counters.STEP and not pair.total
    return None if is_episode_length and epochs and "episode" in epochs[0].name.lower() else kind


def _ends_range(pair: Pair, counter: Pair) -> bool:
    """As the 50 does in `batch 1 to 50`."""
    return pair.is_integer and pair.name == "to" and pair.name_span[0] == counter.span[1] + 1


def _is_measured(pair: Pair, kind: CounterName) -> bool:
    """As in `time_iter: 0.12` and `batch: 0.5`. A sure counter may be written as `100.0` or `1.2k`."""
    if pair.is_integer or pair.unit or not kind.rank:
        return False
    return kind.rank == counters.BATCH or not _value(pair).is_integer()


def _value(pair: Pair) -> float:
    return float(pair.written.replace(",", ""))


def _is_device(pair: Pair) -> bool:
    is_small = pair.is_integer and not pair.unit and len(pair.written) <= _MAX_DEVICE_DIGITS
    return is_small and counters.is_device(pair.name)


def _is_tally(pair: Pair) -> bool:
    """As in `patience 2/10`, `Epochs without improvement: 2` and `Got 403 / 1000 correct`."""
    if pair.total:
        return counters.is_patience(pair.name) or counters.counts_right_answers(pair.name)
    return pair.is_integer and counters.is_patience(pair.name) and "epochs" in names.words(pair.name)


def _is_clock_reading(pair: Pair) -> bool:
    return bool(_UNIX_TIME.fullmatch(pair.written)) and not names.is_known(pair.name)


def _is_label(line: SampleLine, pair: Pair) -> bool:
    """As in `output #0: loss = 2.6`."""
    is_numbered = pair.is_integer and not pair.has_separator and not names.is_known(pair.name)
    return is_numbered and line.text.startswith(":", pair.span[1])


def _unix_timestamp(pair: Pair) -> TimestampField | None:
    digits = len(pair.written.partition(".")[0])
    if digits in _SECONDS_BY_DIGITS and (
        counters.is_clock(pair.name) or (not pair.name and not pair.is_integer)
    ):
        return TimestampField((("unix", replace(pair.number, scale=_SECONDS_BY_DIGITS[digits])),))
    return None


def _is_amount(line: SampleLine, pair: Pair, pairs: list[Pair]) -> bool:
    """As in `12 chunks of size 256`. Alone, or before a result as in `500 games, score 3`, it is progress."""
    if pair.name or len(pairs) == 1 or not (things := _PLURAL.match(line.text, pair.span[1])):
        return False
    return not (pair.total or names.is_known(things[1]) or any(map(_may_be_result, pairs)))


def _may_be_result(pair: Pair) -> bool:
    return not (pair.is_integer or pair.unit in names.SIZE_UNITS) or names.is_known(
        pair.name.rpartition(" ")[2]
    )


def _counts_without_a_name(pair: Pair, is_first: bool) -> bool:
    """As in `[3]`, `12/200`, `Train: 3` and a number that opens the line."""
    if is_first and not pair.name and pair.total and pair.total.scale == _THOUSAND:
        return True
    if not pair.is_integer or (pair.unit and pair.unit != "it"):
        return False
    if pair.total:
        is_score = pair.average and pair.has_separator and names.SPLITS.get(pair.name.lower()) != "train"
        return not names.is_known(pair.name) and not is_score
    return is_first and (not pair.name or pair.name.lower().removesuffix(" set") in names.SPLITS)


def _is_first_value(pair: Pair, pairs: list[Pair]) -> bool:
    """A `0` that ends a line of counters is what they count, as in `10 0`, which `20 0.93` follows."""
    is_last = len(pairs) > 1 and pair is pairs[-1]
    return is_last and pair.written == "0" and not (pair.total or pair.unit or pair.is_bracketed)


def _choose_counters(
    line: SampleLine,
    coordinates: Coordinates,
    epochs: list[Pair],
    steps: list[tuple[int, Pair]],
    unnamed: list[Pair],
) -> None:
    """Of the named and unnamed counters on the line, choose the step and the epoch."""
    total = next(
        (pair for _, pair in steps if re.fullmatch(r"(?i)total[ _](steps|iter\w*)", pair.name)), None
    )
    others = [(rank, pair) for rank, pair in steps if pair is not total]
    coordinates.step_rank, step = max(
        others or steps, key=lambda ranked: (ranked[0], bool(ranked[1].total)), default=(0, None)
    )
    if step and step.total and not epochs:
        # In `iteration 1 step 100/5000`, the first counts passes over the data.
        earlier = [pair for rank, pair in others if rank == coordinates.step_rank and pair.span < step.span]
        epochs = earlier[:1]
    if step and total and others and not step.total:
        step = replace(step, total=total.number)
    epoch = epochs[0] if epochs else None
    if step and unnamed and unnamed[0].span < step.span:
        if not epoch:
            epoch = unnamed[0]
        elif unnamed[0].total and unnamed[0].span < epoch.span and not counters.counts_runs(unnamed[0].name):
            coordinates.found["device"] = unnamed[0].number
            line.marks.append((unnamed[0].span, "device"))
    elif not step and unnamed:
        if not epoch and len(unnamed) > 1:
            epoch = unnamed.pop(0)
        later = [pair for pair in unnamed if pair.total or not epoch or pair.span > epoch.span]
        step = next((pair for pair in later if pair.total), later[0] if later else None)
    coordinates.has_rounded_step = step is not None and step.number.scale == _THOUSAND
    kinds: tuple[tuple[Pair | None, Coordinate, Coordinate], ...] = (
        (step, "step", "total_steps"),
        (epoch, "epoch", "total_epochs"),
    )
    for pair, coordinate, total_coordinate in kinds:
        if pair:
            coordinates.found[coordinate] = pair.number
            line.marks.append((pair.span, coordinate))
            if pair.total:
                coordinates.found[total_coordinate] = pair.total
