"""Decides between new run, resume and next epoch, for every format.

Callers gather the evidence and act on the answer. `classify` judges one point of a run's main curve against
the points before it, in a text log or a tracker's file alike. The functions at the end judge one file
against another.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from math import isnan, nan
from typing import Literal, Protocol

import numpy as np

from tuimon.core.draft import NoteKind
from tuimon.core.frozen import frozen
from tuimon.core.model import BreakKind
from tuimon.core.store.column import Floats
from tuimon.core.store.saved import saved_type

# Of two processes that write in turn, neither is silent for so many points of the other.
INTERLEAVED_ROWS = 200
# Only the latest runs of a file are tried as the other process.
_INTERLEAVED_RUNS = 16
# A point carries a run on if it is at most this many strides ahead; more than one allows for uneven logging.
_NEXT_POINT_STRIDES = 1.5
# Lost lines explain a shorter leap of the counter.
_LEAP_STRIDES = 20
# Ranks and threads write this many strides out of order at any time.
_JITTER_STRIDES = 2
# Late in a run they drift further apart: by this many strides, but by no more than one part in so many.
_DRIFT_STRIDES, _DRIFT_PARTS = 10, 20
# A run that starts over may log its first point later than before, by one part in so many of the fall.
_LATE_START_PARTS, _LATE_START_PARTS_IF_UNLEARNT = 10, 4
# All that was learnt is lost if the values are this near the first, as a share of the way they had come.
_NEAR_FIRST = 0.1
# A model that was trained anew seldom begins this near to where the last one ended, by the same measure.
_NEAR_LAST = 0.01
# A step that has risen through this many epochs does not start again with each.
_EPOCHS_THAT_PROVE_GLOBAL = 2
# Ranks print one step within so many seconds of each other.
_RANK_SECONDS = 60
# File times and a tracker's own clock differ by this many seconds on one machine.
_CLOCK_SLACK = 2
# A decision about a break is in doubt unless the signs for it outweigh those against it by this much.
_SURE_MARGIN = 1
# Values have moved if they have changed by this share of the first, which is more than most noise.
_CLEAR_CHANGE = 0.25


class Counting(Protocol):
    """How a run's main curve is counted."""

    @property
    def axis(self) -> Literal["step", "epoch", "position"]:
        """What serves as the step: a counter of steps, the epoch, or the point's position."""

    @property
    def stride(self) -> float:
        """The usual distance between two points on that axis."""

    @property
    def is_global(self) -> bool:
        """Whether the step is known never to start again with an epoch."""

    @property
    def has_point_per_step(self) -> bool:
        """Whether no step is known to have two points."""


@frozen
class StepCounting:
    """The `Counting` of a curve whose every point has a step, as in a tracker's file."""

    stride: float
    is_global: bool = False
    axis: Literal["step"] = "step"
    has_point_per_step: bool = False


@saved_type
@frozen(slots=True)
class Point:
    """One point of a main curve. Numbers that the file does not give are NaN."""

    # Where it stands in its file: a byte offset in text, an index in a tracker's series.
    offset: int
    # Its step as written, or its epoch if it has no step.
    count: float
    epoch: float
    value: float
    # The totals that were written beside the step and the epoch.
    steps: float = nan
    epochs: float = nan
    line: int = 0
    # Its timestamp as packed, which differs from another of the same day by the seconds between them.
    stamp: float = nan


@saved_type
@frozen
class Resume:
    """Where the count went back, and whether the log said so itself."""

    point: Point
    row: int
    is_announced: bool


@frozen
class Sign:
    """One piece of evidence about a break. A positive weight speaks for a new run, a negative one against."""

    weight: int
    text: str


@saved_type
@dataclass
class Launch:
    """One run, as far as its main curve has come."""

    first: Point
    last: Point
    # In text, its settings stand after this offset and before its first point.
    preamble: int = -1
    # What is added to the written count, and what each epoch adds to that if the count starts again.
    base: float = 0
    epoch_length: float = 0
    # The count has started again, but the written epoch has not yet followed.
    awaits_epoch: bool = False
    # The count has at some time started again within one written epoch.
    repeats_in_epoch: bool = False
    # The last row after `last` was set aside.
    follows_aside: bool = False
    last_row: int = 0
    # The count at which the run before it ended without epochs, if a launch is known to have followed.
    usual_end: float = nan
    is_interleaved: bool = False
    resumes: list[Resume] = field(default_factory=list)

    @property
    def has_one_point(self) -> bool:
        return self.first.offset == self.last.offset


class Boundary(Enum):
    """What lies between a point and the one before it."""

    NONE = auto()
    NEXT_EPOCH = auto()
    NEW_RUN = auto()
    RESUME = auto()
    # No point of the training: an earlier one printed again, or a pass over held-out data with no label.
    ASIDE = auto()


def classify(
    run: Launch, point: Point, counting: Counting, between: Collection[NoteKind], is_bar: bool
) -> Boundary:
    """What `point` means for `run`, whose last point it follows.

    `between` is what the file has said since that last point; `start` is any sign of a launch. `is_bar`
    says that the points are frames of a progress bar.
    """
    change = Change(run, point, counting, between, is_bar)
    if change.follows_launch_of_one_point():
        return Boundary.NEW_RUN
    if counting.axis == "position":
        return change.without_counter()
    if change.follows_last_epoch():
        return Boundary.ASIDE
    if point.count > run.last.count:
        is_new = change.leaps_to_other_training() or change.returns_to_first_epoch()
        if is_new:
            return Boundary.NEW_RUN
        return Boundary.RESUME if change.returns_to_earlier_epoch() else Boundary.NONE
    if change.repeats_earlier_result() or change.is_held_out_pass():
        return Boundary.ASIDE
    if change.enters_numbered_epoch():
        return Boundary.NEXT_EPOCH if change.count_starts_again() else Boundary.NONE
    if change.is_jitter():
        return Boundary.NONE
    if change.enters_unnumbered_epoch():
        return Boundary.NEXT_EPOCH
    if change.starts_over():
        return Boundary.NEW_RUN
    return Boundary.RESUME if change.fall or change.epoch_went_back() else Boundary.NONE


def signs_of_doubt(
    boundary: Boundary,
    run: Launch,
    point: Point,
    counting: Counting,
    between: Collection[NoteKind],
    is_bar: bool,
) -> list[Sign]:
    """The evidence about a break if it leaves the answer of `classify` in doubt, and otherwise nothing."""
    change = Change(run, point, counting, between, is_bar)
    if boundary is Boundary.ASIDE or (boundary is Boundary.NONE and "start" not in between):
        return []
    signs = change.signs()
    score = sum(sign.weight for sign in signs)
    margin = score if boundary is Boundary.NEW_RUN else -score
    return signs if margin < _SURE_MARGIN else []


def kind_of_break(
    boundary: Boundary, run: Launch, point: Point, counting: Counting, between: Collection[NoteKind]
) -> BreakKind | None:
    """What a user sees before this point, whatever `classify` made of it. None if that is nothing."""
    first, last = run.first, run.last
    if "start" in between:
        return "launch"
    if point.epoch > last.epoch:
        return "epoch" if boundary is Boundary.NEXT_EPOCH else None
    if point.epoch < last.epoch:
        return "restart" if point.epoch <= first.epoch else "rewind"
    if point.count < last.count:
        is_at_start = boundary is Boundary.NEW_RUN or point.count <= max(first.count, counting.stride)
        return "restart" if is_at_start else "rewind"
    if point.count == first.count and not run.epoch_length:
        return "repeat"
    # Another total tells of a launch, too.
    return "launch" if boundary is Boundary.NEW_RUN else None


class Change:
    """The evidence about one point, and the single decisions that `classify` is made of.

    A comparison with an unknown number is false, so `not a > b` differs from `a <= b` on purpose.
    """

    def __init__(
        self, run: Launch, point: Point, counting: Counting, between: Collection[NoteKind], is_bar: bool
    ) -> None:
        self._run, self._first, self._last, self._point = run, run.first, run.last, point
        self._counting, self._stride = counting, counting.stride
        self._between, self._is_bar = between, is_bar
        self.fall = run.last.count - point.count
        self._is_launched = "start" in between or _differ(point.epochs, run.last.epochs)
        self._is_resumed = "resume" in between
        self._has_died = "exception" in between or "fatal" in between
        self._is_announced = self._is_launched or self._is_resumed
        # People tell a fresh start from a new epoch by whether the loss is back where it began.
        self._is_fresh = not abs(point.value - run.last.value) < abs(point.value - run.first.value)

    def signs(self) -> list[Sign]:
        """What the log says outright weighs most, and its counters more than its values."""
        is_at_start, has_course = self._is_back_at_start(), self._last.offset > self._first.offset
        is_unnumbered = self.fall > 0 and isnan(self._point.epoch)
        has_total, has_moved = not isnan(self._last.steps), self._have_values_moved()
        is_uncounted = self._counting.axis == "position" and not self.epoch_went_back()
        is_anew = self._is_launched or self.epoch_went_back() or (self._is_fresh and has_moved)
        is_first_epoch_again = self.epoch_went_back() and self._point.epoch <= self._first.epoch
        is_after_one_point = self.follows_launch_of_one_point()
        ends_pass = self._falls_from_total() or (
            is_unnumbered and self._last.count + self._stride > self._last.steps
        )
        may_be_other_rank = is_after_one_point and self._run.preamble < 0 and self._lines_between() == 0
        is_explained = self._is_announced or self._has_died or self._epoch_rose()
        signs = (
            (self._is_resumed, Sign(-4, "the log says that it resumes")),
            (self._is_launched, Sign(2, "a launch is announced, or its settings are printed")),
            (self._epoch_rose(), Sign(-3, "the epoch rises")),
            (is_first_epoch_again, Sign(2, "the epoch is back at the first")),
            (self.epoch_went_back() and not is_first_epoch_again, Sign(1, "the epoch goes back")),
            (is_at_start, Sign(1, "the count is back at its start")),
            (
                self._point.count > self._first.count and not is_at_start,
                Sign(-2, "the count is past its start"),
            ),
            (is_unnumbered and bool(self._run.epoch_length), Sign(-1, "the count has started again before")),
            (is_unnumbered and not has_total, Sign(1, "no epoch and no total is printed")),
            (ends_pass and not is_anew, Sign(-2, "the count has reached its total")),
            (
                self._is_bar and self.fall > 0 and not is_anew,
                Sign(-1, "each epoch may have a bar of its own"),
            ),
            (
                is_uncounted and self._is_fresh and not is_after_one_point,
                Sign(-3, "no counter tells the points apart"),
            ),
            (has_moved and self._is_fresh, Sign(1, "the values are back where they began")),
            (has_moved and not self._is_fresh, Sign(-2, "the values carry on")),
            (self._is_value_near(self._last, _NEAR_LAST), Sign(-1, "they hardly change")),
            (
                self.fall > 0 and self._point.epoch == self._last.epoch and not (is_anew or self._has_died),
                Sign(-1, "the epoch stays the same, and no launch is announced"),
            ),
            (
                self.fall > 0 and not (is_at_start or is_explained),
                Sign(2, "the count goes back, and nothing tells of a resume"),
            ),
            (
                may_be_other_rank,
                Sign(-2, "the first step is on two lines in a row, as when two ranks print it"),
            ),
            (not has_course and not is_after_one_point, Sign(-3, "only one point comes before")),
        )
        return [sign for holds, sign in signs if holds]

    def without_counter(self) -> Boundary:
        """Only the epoch, the values and what the file says can tell."""
        epoch = self._point.epoch
        if epoch < self._last.epoch:
            # A fraction of an epoch is first logged at another place in each launch.
            is_early = epoch < 1 and epoch - self._first.epoch <= self.fall / self._late_start_parts()
            is_near_start = is_early and self._is_fresh and not self._is_resumed
            return Boundary.NEW_RUN if epoch <= self._first.epoch or is_near_start else Boundary.RESUME
        if self._is_resumed or epoch > self._first.epoch:
            return Boundary.NONE
        return Boundary.NEW_RUN if self._is_launched and self._is_fresh else Boundary.NONE

    def leaps_to_other_training(self) -> bool:
        """A launch that takes up another training's checkpoint is far ahead, and has another total."""
        is_far = -self.fall > _LEAP_STRIDES * self._stride
        return is_far and _differ(self._point.steps, self._last.steps) and not self._is_bar

    def returns_to_first_epoch(self) -> bool:
        """A count that starts again with each epoch says nothing, so the epoch tells. A rank lags by one."""
        if not (self.epoch_went_back() and self._point.epoch <= self._first.epoch):
            return False
        is_far_back = self._last.epoch > self._point.epoch + 1
        return is_far_back or self._is_launched or _differ(self._point.steps, self._last.steps)

    def returns_to_earlier_epoch(self) -> bool:
        """As `returns_to_first_epoch`, but to a later one."""
        is_far_back = self._last.epoch > self._point.epoch + 1
        return self.epoch_went_back() and (is_far_back or self._is_announced or self._has_died)

    def follows_last_epoch(self) -> bool:
        """Each epoch has had one bar, and after the last comes another with no epoch of its own."""
        last, run = self._last, self._run
        if not self._is_bar or self._is_announced or not run.epoch_length or run.repeats_in_epoch:
            return False
        is_complete = last.count >= last.steps and last.epoch >= last.epochs
        return is_complete and self._point.epoch == last.epoch and (self.fall > 0 or run.follows_aside)

    def repeats_earlier_result(self) -> bool:
        """As after "Best iteration:"."""
        if self._is_launched or self._epoch_rose():
            return False
        return "recap" in self._between and self.fall > 0

    def is_held_out_pass(self) -> bool:
        """A shorter pass follows a complete one in the same epoch."""
        point, last = self._point, self._last
        # A training of one epoch may be followed by a shorter one.
        if self._is_launched or (self._is_fresh and not last.epochs > 1):
            return False
        return point.steps < last.steps <= last.count + self._stride and point.epoch == last.epoch

    def follows_launch_of_one_point(self) -> bool:
        """The first step comes again: after a finish message, or as no other does, and as no mere copy."""
        if not self._run.has_one_point or self.fall != 0 or self._epoch_rose():
            return False
        is_later = abs(self._point.stamp - self._last.stamp) > _RANK_SECONDS
        is_other = _differ(self._point.value, self._last.value) or self._lines_between() > 0 or is_later
        is_other &= self._counting.has_point_per_step
        return (is_other or "finish" in self._between) and not (self._is_resumed or self._is_bar)

    def enters_numbered_epoch(self) -> bool:
        """The epoch rises, and no launch has taken the run up in the middle of one."""
        if not (self._may_count_by_epoch() and self._epoch_rose()):
            return False
        is_midway = self._point.count > self._first.count + _JITTER_STRIDES * self._stride
        return not (is_midway and self._is_announced and not self._run.epoch_length)

    def count_starts_again(self) -> bool:
        """It falls, or it stands still because each epoch has only one point."""
        point = self._point
        if self.fall > 0 or point.count == point.steps:
            return True
        return point.count <= self._first.count and not self._run.awaits_epoch

    def is_jitter(self) -> bool:
        """A small fall, with no other sign of a break."""
        if self._has_died or self._is_announced or self.epoch_went_back() or self._falls_from_total():
            return False
        if self.fall > 0 and self._point.count <= self._first.count:
            return False
        return self._is_fall_small()

    def enters_unnumbered_epoch(self) -> bool:
        """The count starts again while training goes on, and no epoch number says so."""
        if not self._may_count_by_epoch() or self._is_announced or self.epoch_went_back():
            return False
        if not (self._is_back_at_start() or self._point.count <= self._stride):
            return False
        if self._has_died and not self._falls_from_total():
            return False
        if self._last.count == self._run.usual_end and not self._is_bar:
            return False
        if isnan(self._point.epoch) and (self._ends_usual_epoch() or self._do_values_carry_on()):
            return True
        return self._is_bar and (self._falls_from_total() or not self._is_fresh)

    def starts_over(self) -> bool:
        """Both the count and the epoch are back where the run began."""
        if self._run.epoch_length and self._point.epoch > self._first.epoch:
            return False
        if not self._is_back_at_start():
            # Epochs of another length are first logged at another count.
            return self.epoch_went_back() and bool(self._run.epoch_length) and self._is_of_other_length()
        if self._is_taken_up_again():
            return False
        return bool(self.fall) or self._is_launched or self.epoch_went_back()

    def epoch_went_back(self) -> bool:
        return self._point.epoch < self._last.epoch and (bool(self._run.epoch_length) or self.fall > 0)

    def _lines_between(self) -> int:
        return self._point.line - self._last.line - 1

    def _epoch_rose(self) -> bool:
        return self._point.epoch > self._last.epoch

    def _may_count_by_epoch(self) -> bool:
        """Whether the step could be one that starts again with each epoch."""
        if self._counting.axis != "step" or self._counting.is_global:
            return False
        has_outlasted_epochs = self._last.epoch >= self._first.epoch + _EPOCHS_THAT_PROVE_GLOBAL
        # Where points are rarer than epochs, a count within the epoch can rise through several.
        wraps = self.fall > 0 and self._epoch_rose() and self._point.steps == self._last.steps
        return bool(self._run.epoch_length) or self._is_bar or wraps or not has_outlasted_epochs

    def _ends_usual_epoch(self) -> bool:
        """Whether the count has come about as far as when it last started again. A bar may skip frames."""
        length = self._run.epoch_length
        return bool(length) and (
            self._is_bar or abs(length - self._last.count) <= _JITTER_STRIDES * self._stride
        )

    def _do_values_carry_on(self) -> bool:
        """They are not back at their start. Short of a total, nor have they leapt further than they came."""
        is_leap = abs(self._point.value - self._last.value) > abs(self._first.value - self._last.value)
        return not self._is_fresh and (self._falls_from_total() or not is_leap)

    def _have_values_moved(self) -> bool:
        """Values that have stayed about level cannot show whether a training carries on."""
        return abs(self._first.value - self._last.value) > _CLEAR_CHANGE * abs(self._first.value)

    def _is_value_near(self, other: Point, share: float) -> bool:
        """Whether it differs from the other's by less than this share of the way that the values had come."""
        way = abs(self._first.value - self._last.value)
        return abs(self._point.value - other.value) < share * way and self._have_values_moved()

    def _late_start_parts(self) -> int:
        is_unlearnt = self._is_value_near(self._first, _NEAR_FIRST)
        return _LATE_START_PARTS_IF_UNLEARNT if is_unlearnt else _LATE_START_PARTS

    def _falls_from_total(self) -> bool:
        return self.fall > 0 and self._last.count >= self._last.steps

    def _is_fall_small(self) -> bool:
        if self._counting.axis == "epoch" and self.fall:
            return self.fall <= self._stride and self._point.count > self._first.count
        drift = min(_DRIFT_STRIDES * self._stride, self._last.count / _DRIFT_PARTS)
        return self.fall <= _JITTER_STRIDES * self._stride or self.fall <= drift

    def _is_of_other_length(self) -> bool:
        return _differ(self._point.steps, self._last.steps) and not self._is_resumed

    def _is_taken_up_again(self) -> bool:
        """A log that begins far into a training was itself resumed, and can return to that checkpoint."""
        if not self._point.count == self._first.count > _LEAP_STRIDES * self._stride:
            return False
        return self._is_resumed or (self.fall > 0 and not self._have_values_moved())

    def _is_back_at_start(self) -> bool:
        may_be_late = self._is_fresh and not self._is_resumed
        allowance = self.fall / _LATE_START_PARTS if may_be_late else 0
        return self._point.count - self._first.count <= allowance or self._is_first_to_be_logged()

    def _is_first_to_be_logged(self) -> bool:
        """One script logs step 0, and the next begins a stride later."""
        is_clear = self.fall > _LEAP_STRIDES * self._stride or (self._is_launched and self.fall > 0)
        return is_clear and self._point.count <= self._stride and not self._is_resumed


def _differ(a: float, b: float) -> bool:
    """Whether both numbers are known, and differ."""
    return abs(a - b) > 0


def joined(boundary: Boundary, run: Launch, point: Point, counting: Counting) -> Boundary:
    """What a boundary comes to where the user has said that no run begins."""
    if boundary is not Boundary.NEW_RUN:
        return boundary
    if counting.axis == "position" or point.count > run.last.count:
        return Boundary.NONE
    return Boundary.NEXT_EPOCH if counting.axis == "step" else Boundary.RESUME


def other_process(
    launches: Sequence[Launch], current: int, point: Point, row: int, stride: float, is_resumed: bool
) -> int | None:
    """The run that this point carries on, where processes write in turn. Of several, the nearest in value."""
    if launches[current].epoch_length or point.count <= launches[current].first.count:
        return None
    if is_resumed and point.count <= launches[current].last.count:
        return None
    fitting = [
        index
        for index in reversed(range(len(launches))[-_INTERLEAVED_RUNS:])
        if 0 < point.count - (last := launches[index].last).count <= _NEXT_POINT_STRIDES * stride
        and row - launches[index].last_row < INTERLEAVED_ROWS
        and not _differ(point.epochs, last.epochs)
        and (
            is_resumed
            or launches[index].is_interleaved
            # A later run that trained on, with no word from this one, shows that this one had ended.
            or all(each.has_one_point for each in launches[index + 1 : current])
        )
    ]
    return min(fitting, key=lambda index: abs(point.value - launches[index].last.value), default=None)


def start_next_epoch(run: Launch, point: Point, counting: Counting) -> None:
    """Update `run` for a point that `classify` called NEXT_EPOCH."""
    last = run.last
    if last.count <= last.steps:
        run.epoch_length = last.steps
    elif run.first.count == 0:
        run.epoch_length = last.count + counting.stride
    else:
        run.epoch_length = last.count
    epochs_passed = point.epoch - last.epoch if point.epoch > last.epoch + 1 else 1
    run.base += run.epoch_length * epochs_passed
    run.awaits_epoch = point.epoch == last.epoch
    run.repeats_in_epoch |= run.awaits_epoch


def begins_run_without_points(since_last_point: Collection[NoteKind]) -> bool:
    """Whether a launch after the last point is a run of its own. One that resumes carries the last on."""
    return "resume" not in since_last_point


def total_steps(run: Launch, counting: Counting) -> float:
    """The steps of the whole run. NaN unless the written totals add up to that."""
    first, last = run.first, run.last
    if counting.axis == "epoch":
        return last.epochs if first.epoch > 0 else nan
    if counting.axis == "position":
        return nan
    if not run.epoch_length and (counting.is_global or isnan(last.epoch) or last.epoch > first.epoch):
        return last.steps
    epochs_left = last.epochs - last.epoch
    if first.epoch == 0 and last.epoch < last.epochs:
        epochs_left -= 1  # Epochs count from 0.
    if not run.awaits_epoch:
        epochs_left += 1  # The present one is not yet in `base`.
    epoch_length = run.epoch_length if isnan(last.steps) and run.epoch_length else last.steps
    return run.base + epoch_length * epochs_left


def is_out_of_order(before: Floats, step: float, after: Floats, stride: float) -> bool:
    """Whether the fall from `before[-1]` to `step` comes of points that were logged out of order.

    `before` and `after` are the steps of the few points on each side. After a real break the counter climbs
    from where it fell, so a fall that nothing follows yet proves nothing.
    """
    highest = before[-1]
    was_ahead_of_turn = len(before) > 1 and step > before[-2]
    if was_ahead_of_turn or not len(after) or not step <= after[0] <= highest:
        return True
    rises = np.diff(after, prepend=step)
    leaps_back = (after > highest) & (rises > _JITTER_STRIDES * stride)
    return bool(leaps_back.any())


def weigh_restart(*, has_run_id: bool, is_outlasted: bool) -> Boundary:
    """What a NEW_RUN of the main curve comes to, given what else a tracker knows.

    `has_run_id`: the tracker says that the points on both sides are of one run. `is_outlasted`: the step of
    another series rises across the break, so only the main curve's own counter started again.
    """
    if is_outlasted:
        return Boundary.NEXT_EPOCH
    return Boundary.RESUME if has_run_id else Boundary.NEW_RUN


@frozen(slots=True)
class SeriesEnds:
    """The first and the last point that one file holds of a series."""

    first: Point
    last: Point
    first_time: float
    last_time: float
    length: int


def are_concurrent(earlier: SeriesEnds, later: SeriesEnds) -> bool:
    """Whether the later file began while the earlier was being written, at steps that it covers."""
    return later.first_time < earlier.last_time and later.first.count <= earlier.last.count


def classify_file(earlier: Sequence[SeriesEnds], later: SeriesEnds, *, has_run_id: bool) -> Boundary:
    """What a series in a tracker's next file means for the run whose `earlier` files hold it.

    A new file is the sign of a launch. One that is written alongside is a rank, and no boundary.
    """
    if any(are_concurrent(each, later) for each in earlier):
        return Boundary.NONE
    run = Launch(earlier[0].first, earlier[-1].last)
    stride = (earlier[0].last.count - earlier[0].first.count) / max(1, earlier[0].length - 1)
    boundary = classify(run, later.first, StepCounting(stride, is_global=True), {"start"}, is_bar=False)
    if boundary is Boundary.NEW_RUN:
        return weigh_restart(has_run_id=has_run_id, is_outlasted=False)
    return Boundary.RESUME


def carries_on(earlier: tuple[float, float], later: tuple[float, float]) -> bool:
    """Whether one curve resumes another, given only the first and last step of each.

    Files whose order in time is unknown may as well be two prints of one launch, at different intervals.
    So the later must begin in the second half of the earlier, or after it.
    """
    return later[0] > sum(earlier) / 2


def ended_before(last_write: float, launch_time: float) -> bool:
    """Whether a file that was last written at this time belongs to a launch before the given one."""
    return last_write + _CLOCK_SLACK < launch_time
