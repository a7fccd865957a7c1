"""Says in plain words which choices of a run's loss, step, splits and extent were close calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tuimon.core.formats.text.interpret.schema import NO_NAME
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.behaviour import CLEAR_TREND
from tuimon.core.inference.chosen_step import could_count, rises_evenly
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.layout import Layout
from tuimon.core.inference.loss_candidates import MIN_POINTS, LossCandidate
from tuimon.core.inference.main_curve import MainCurve, counts_upwards
from tuimon.core.inference.points import CurvePoints
from tuimon.core.inference.selection import SeriesCandidate, SeriesChoice
from tuimon.core.model import SAMPLE_VALUES, Doubt, OfferedNumber
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary import counters
from tuimon.core.vocabulary.names import (
    RANK_OF_A_PART,
    better,
    is_derived_from,
    is_one_of_several_losses,
    is_time,
    loss_rank,
    split_in,
    words,
)

NO_LOSS = "none"
# The step is judged from so many first points.
_JUDGED_POINTS = 8
# Fewer lines may be the settings of a few launches.
_MIN_UNREAD_LINES = 4
_LOSS_AND_VALUE = lazy_pattern(r"(?i)loss(?:es)?\W{0,4}\d+\.\d{3}")


def loss_doubts(main: MainCurve, choices: Sequence[SeriesChoice]) -> Iterator[Doubt]:
    """A loss that only its values vouch for is always in doubt, and so is one with a close rival."""
    loss, rival = main.loss, main.runner_up
    names: dict[TextCurve, str] = {each.candidate.curve: each.name for each in choices}
    is_close = main.is_close and not (loss and rival and _are_counterparts(loss, rival))
    if not (is_close or (loss and not _is_vouched_for(loss))):
        if main.overlooked:
            name = names.get(main.overlooked, main.overlooked.metric.name)
            yield Doubt(
                topic="loss",
                choice=names.get(loss.curve, loss.curve.metric.name) if loss else NO_LOSS,
                runner_up=name,
                reasons=(f"{name} has no name, but falls and is printed more often than any named loss",),
            )
        return
    named = [(names.get(each.curve, each.curve.metric.name), each) for each in (loss, rival) if each]
    yield Doubt(
        topic="loss",
        choice=named[0][0] if loss else NO_LOSS,
        runner_up=named[-1][0] if rival else None,
        reasons=tuple(f"{name} {_evidence(each)}" for name, each in named),
    )


def _is_vouched_for(loss: LossCandidate) -> bool:
    """By the name of a loss, or by falling beside a counter under a name such as `train` or `total`."""
    curve = loss.curve
    is_plain = curve.metric.is_named and all(
        word == "total" or split_in(word) == "train" for word in words(curve.metric.name)
    )
    return loss.has_loss_name or (
        is_plain and bool(curve.schema.counters) and loss.behaviour.trend < -CLEAR_TREND
    )


def _are_counterparts(loss: LossCandidate, rival: LossCandidate) -> bool:
    """As a generator's and a discriminator's are. Both are drawn, and neither is the right answer."""
    are_parts = loss.curve.metric.loss_rank == rival.curve.metric.loss_rank == RANK_OF_A_PART
    return are_parts and abs(loss.size - rival.size) <= 1


def doubts_without_points(
    numbers: Sequence[OfferedNumber], curves: Sequence[TextCurve], tables: Iterable[NumberTable]
) -> Iterator[Doubt]:
    """A log that gives no series is in doubt if a measured number recurs in it, or any beside a counter."""
    counted = {each.metric.name for each in curves if each.schema.counters and not each.schema.is_bar}
    for number in numbers:
        varies = len(number.values) == SAMPLE_VALUES and len(set(number.values)) > 1
        if (_is_measured(number) or (varies and number.name in counted)) and not is_time(number.name):
            reason = f"{number.name} recurs and changes, but nothing says that it is of a training"
            yield Doubt(topic="loss", choice=NO_LOSS, runner_up=number.name, reasons=(reason,))
            return
    for table in tables:
        speaks_of_loss = table.schema.counters and table.schema.metrics and "loss" in table.sample.lower()
        if speaks_of_loss or (counts_upwards(table) and not table.schema.is_bar):
            reason = f"line {table.line.view[0]} counts epochs or steps, but no curve was found"
            yield Doubt(topic="loss", choice=NO_LOSS, reasons=(reason,))
            return


def unread_loss_doubts(lines: Iterable[tuple[str, int]]) -> Iterator[Doubt]:
    """For a log that gives no series. `lines` has a sample of each kind of line, and how often that came."""
    if any(count >= _MIN_UNREAD_LINES and _LOSS_AND_VALUE.search(sample) for sample, count in lines):
        reason = "several lines have the word loss before a number, but no curve was found"
        yield Doubt(topic="loss", choice=NO_LOSS, reasons=(reason,))


def _is_measured(number: OfferedNumber) -> bool:
    return len(set(number.values)) == SAMPLE_VALUES and any(value % 1 for value in number.values)


def step_doubts(
    main: MainCurve, choices: Sequence[SeriesChoice], numbers: Sequence[OfferedNumber], layout: Layout
) -> Iterator[Doubt]:
    """In doubt is a step that seldom moves, or none at all, where a number on the line counts upwards."""
    own = next((each.candidate for each in choices if each.candidate.curve is main.curve), None)
    if own is None or own.points.settled < _JUDGED_POINTS or own.curve.schema.step_rank == counters.CHOSEN:
        return
    steps, values = own.points.step[:_JUDGED_POINTS], own.points.values[own.column][:_JUDGED_POINTS]
    # A line that is printed twice is no second point.
    new_values = np.count_nonzero(values[1:] != values[:-1])
    stands_still = 2 * np.count_nonzero(steps[1:] != steps[:-1]) <= new_values and not own.curve.schema.is_bar
    if not (stands_still or layout.axis == "position"):
        return
    on_line = (each for each in choices if each.candidate.curve.shares_lines(own.curve))
    rival = next((each.name for each in on_line if _counts(each.candidate)), None)
    if not rival:
        sample = next((each.sample for each in numbers if each.name == own.curve.metric.name), None)
        hidden = (
            each for each in numbers if each.why_hidden and each.sample == sample and each.name != "epoch"
        )
        full = (each for each in hidden if each.can_be_step and len(each.values) == SAMPLE_VALUES)
        rival = next((each.name for each in full if rises_evenly(each.values)), None)
    if rival:
        lack = "most points stand at the step of the one before" if stands_still else "no counter is named"
        reasons = (lack, f"{rival} counts upwards in whole numbers")
        yield Doubt(topic="step", choice=layout.axis, runner_up=rival, reasons=reasons)


def split_doubts(choices: Sequence[SeriesChoice]) -> Iterator[Doubt]:
    """A score on a line of its own that comes as often as the loss could be of either split.

    Where the log marks its held-out results, a score with no mark is the training's.
    """
    if any(each.by_device and not each.candidate.curve.is_training for each in choices):
        return
    for choice in choices:
        if (
            choice.is_split_close
            and choice.by_device
            and choice.candidate.size >= MIN_POINTS
            and better(choice.name)
        ):
            yield Doubt(
                topic="split",
                choice=f"{choice.name} as training",
                runner_up="validation",
                reasons=("its line names no split and no loss, and comes as often as the loss",),
            )
            return


def missed_loss_doubts(
    main: MainCurve, choices: Sequence[SeriesChoice], numbers: Sequence[OfferedNumber]
) -> Iterator[Doubt]:
    """Signs that the loss, or a part of it, is on lines that were no candidates or came nowhere near."""
    own = next((each for each in choices if each.candidate.curve is main.curve), None)
    if own is None or not own.candidate.points.settled:
        return
    has_loss = main.loss is not None or own.candidate.curve.metric.loss_rank is not None
    choice = own.name if has_loss else NO_LOSS
    if not (has_loss or own.candidate.curve.metric.is_named):
        reason = f"{own.name} has no name, and does not fall as a loss does"
        yield Doubt(topic="loss", choice=choice, runner_up=own.name, reasons=(reason,))
    for other in choices if main.loss else ():
        if other is not own and (when := _when_printed(other.candidate, own.candidate.points)):
            reason = f"{other.name} is printed only {when} {own.name}, and may be the loss too"
            yield Doubt(topic="loss", choice=choice, runner_up=other.name, reasons=(reason,))
    for other in choices if main.loss else ():
        if (
            other is not own
            and other.split == "train"
            and (rivalry := _rivalry(other.candidate, own.candidate))
        ):
            reason = f"{other.name} has the name of a loss too, and {rivalry}"
            yield Doubt(topic="loss", choice=choice, runner_up=other.name, reasons=(reason,))
    for number in numbers if own.candidate.size < MIN_POINTS else ():
        if number.why_hidden == NO_NAME and _is_measured(number):
            reason = f"{own.name} has hardly any points, while {number.name} recurs and changes"
            yield Doubt(topic="loss", choice=choice, runner_up=number.name, reasons=(reason,))
    for number in numbers:
        if number.why_hidden and number.split == "train" and _is_measured(number):
            is_beside_the_word = not has_loss and "loss" in number.sample.lower() and not is_time(number.name)
            if is_beside_the_word or loss_rank(number.name) == 0:
                reason = f"{number.name} changes on a line that speaks of a loss, but is hidden"
                yield Doubt(topic="loss", choice=choice, runner_up=number.name, reasons=(reason,))


def _rivalry(other: SeriesCandidate, own: SeriesCandidate) -> str | None:
    """What speaks for another loss, whatever the model made of it."""
    rank, own_rank = other.curve.metric.loss_rank, own.curve.metric.loss_rank
    if rank is None or rank > RANK_OF_A_PART or other.points.settled < _JUDGED_POINTS:
        return None
    if other.curve.shares_lines(own.curve):
        name, own_name = other.curve.metric.name, own.curve.metric.name
        if is_one_of_several_losses(name) or is_one_of_several_losses(own_name):
            return None
        if rank == own_rank == 1 and not is_derived_from(name, own_name):
            return "neither is called a part or an average of the other"
        is_no_total = rank == own_rank == RANK_OF_A_PART and not own.curve.schema.has_whole_loss
        return "no total is printed beside them" if is_no_total else None
    if other.size >= 2 * own.size and other.curve.schema.counters:
        return "is printed at least twice as often"
    first, own_first = (each.points.values[each.column][:_JUDGED_POINTS].tolist() for each in (other, own))
    is_peer = rank == own_rank == 0 and 2 * other.size > own.size and set(first).isdisjoint(own_first)
    return "comes about as often with other values" if is_peer else None


def _when_printed(other: SeriesCandidate, own: CurvePoints) -> str | None:
    curve, points = other.curve, other.points
    is_counted_loss = curve.schema.counters and curve.is_training and curve.metric.loss_rank is not None
    if points.settled < _JUDGED_POINTS or not is_counted_loss:
        return None
    if points.offset[points.settled - 1] < own.offset[0]:
        return "before"
    return "after" if points.offset[0] > own.offset[own.settled - 1] else None


def _counts(candidate: SeriesCandidate) -> bool:
    """Whether it rises in whole numbers, mostly by the same amount, as a sum of tokens does not."""
    values = candidate.points.values[candidate.column][:_JUDGED_POINTS]
    if not np.isfinite(values).all():
        return False
    is_even = 2 * len(set(np.diff(values).tolist())) <= len(values)
    is_whole = bool((values == values.round()).all())
    return not candidate.curve.metric.is_time and could_count(values) and is_whole and is_even


def _evidence(candidate: LossCandidate) -> str:
    curve, trend = candidate.curve, candidate.behaviour.trend
    if candidate.has_loss_name:
        name = "has the name of a loss"
    else:
        name = "has an unknown name" if curve.metric.is_named else "has no name"
    course = "falls" if trend < 0 else "rises"
    if abs(trend) < CLEAR_TREND:
        course = "shows no trend"
    counter = "beside a counter" if curve.schema.counters else "with no counter"
    return f"{name}, {course}, and is printed {_how_often(candidate.size)} {counter}"


def _how_often(size: int) -> str:
    """In round figures, so that a doubt does not change with every point."""
    if size < 10:
        return "once" if size == 1 else "a few times"
    return f"at least {10 ** (len(str(size)) - 1):,} times"
