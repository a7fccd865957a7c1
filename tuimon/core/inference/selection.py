"""Chooses which of a run's curves are series, and decides their splits, devices and names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.main_curve import MainCurve
from tuimon.core.inference.points import NO_DEVICE, CurvePoints
from tuimon.core.model import Role, Split
from tuimon.core.vocabulary import names

# Bounds the work that each update does on a long curve.
_STEPS_COMPARED = 4096
# A line is printed more rarely than another if that has so many times its points. Less can be a lost line.
_RARER = 2
# A line that came before the training is a setting, unless it has one point for so many of the main curve.
_MAIN_POINTS_PER_SETTING = 4
# With fewer points, it is chance that values stand still or crowd at one step.
_MIN_POINTS_TO_JUDGE = 4
# A number of unknown name is a curve once it has come so often, or once less beside a counter or a split.
_RECURRENCES = 3
# So many lines that print one name equally often are a list, such as a score for each class.
_MIN_LISTED = 3
# The scores of one evaluation stand within so many lines of the one that names the split.
_LINES_OF_A_REPORT = 4


class RunSummary(NamedTuple):
    """What the choice of series needs to know of their run."""

    # The offsets of its main curve's first and last points.
    first_offset: int
    last_offset: int
    resumes: int
    # Whether it has one point an epoch.
    counts_by_epoch: bool


@dataclass
class SeriesCandidate:
    """A curve with its points in one run."""

    curve: TextCurve
    # Which of its points' `values` are its own.
    column: int
    # The lowest device first.
    by_device: Sequence[tuple[int, CurvePoints]]
    # Whether all those devices print the same values.
    devices_agree: bool
    # Whether it was printed before the first point of the file.
    is_in_preamble: bool
    is_in_other_runs: bool
    # Whether it takes more than one value in any run.
    varies: bool
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = len(self.points)

    @property
    def points(self) -> CurvePoints:
        """Those of the lowest device."""
        return self.by_device[0][1]

    @cached_property
    def step_changes(self) -> tuple[int, int]:
        """How often the step changes among its latest points, and how many those are."""
        steps = self.points.step[-_STEPS_COMPARED:]
        return int(np.count_nonzero(steps[1:] != steps[:-1])), len(steps)

    @property
    def is_per_batch(self) -> bool:
        """Whether it tells of each batch of an evaluation rather than of the result."""
        return (
            not self.curve.is_training
            and self.size >= _MIN_POINTS_TO_JUDGE
            and 2 * self.step_changes[0] < self.step_changes[1] - 2
        )


@dataclass
class SeriesChoice:
    """What becomes of a candidate. One that is hidden has no devices."""

    candidate: SeriesCandidate
    name: str
    split: Split
    why_hidden: str | None
    role: Role = "metric"
    by_device: Sequence[tuple[int, CurvePoints]] = ()
    # True for a score that names no split and is printed as often as the loss, unless its kind tells.
    is_split_close: bool = False


def is_only_evaluation(curve: TextCurve, curves: Sequence[TextCurve]) -> bool:
    """Whether it is a held-out result that is printed only when it improves, and no other is printed."""
    if curve.is_training or not curve.metric.is_best_result:
        return False
    shown = (each.metric for each in curves if not (each.is_spare or each.is_training))
    return not any(metric.is_known and names.better(metric.name) for metric in shown)


def select_series(
    candidates: Sequence[SeriesCandidate], run: RunSummary, main: MainCurve, named: frozenset[str]
) -> list[SeriesChoice]:
    """A choice for each candidate, in the same order. Those that the user has `named` are never hidden."""
    main_curve = main.curve
    assert main_curve
    main_size = max((each.size for each in candidates if each.curve is main_curve), default=0)
    held_out: dict[str, int] = defaultdict(int)
    for each in candidates:
        held_out[names.bare(each.curve.metric.name)] += 0 if each.curve.is_training else each.size
    same_name_and_size = Counter((each.curve.metric.name, each.size) for each in candidates)
    evaluates_each_time = any(each.split in ("val", "test") for each in main_curve.schema.metrics)
    has_only_scores = not main.loss and all(_may_be_evaluation(each.curve) for each in candidates)
    of_known_split = [
        each for each in candidates if each.curve.metric.split or each.curve.metric.loss_rank is not None
    ]
    shown: set[tuple[str, Split]] = set()
    choices: dict[TextCurve, SeriesChoice] = {}
    for candidate in sorted(candidates, key=lambda each: _precedence(each, main_curve)):
        curve, size = candidate.curve, candidate.size
        name, split = curve.metric.name, curve.metric.split or "train"
        is_rarer = _RARER * size <= main_size or evaluates_each_time
        is_once_an_epoch = run.counts_by_epoch and size <= _RARER * (main_size + 1)
        has_held_out_twin = _RARER * held_out[names.bare(name)] > size
        is_split_close = False
        # A plain score may be a game's.
        if has_only_scores and name in curve.schema.special_scores and "score" not in names.words(name):
            split = "val"
        elif not has_held_out_twin and _is_lone_score(curve, main_curve):
            # Accuracy that is printed as often as the loss is most often the training's own.
            may_be_training = all(map(names.is_measured_in_training, curve.schema.scores))
            is_report = is_once_an_epoch or curve.schema.is_report
            if split_above := _held_out_split_above(candidate, of_known_split):
                split = split_above
            elif is_rarer or (is_report and not may_be_training):
                split = "val"
            else:
                is_split_close = is_once_an_epoch or not may_be_training
        elif not has_held_out_twin and _is_unmarked_evaluation(curve, main_curve, is_rarer=is_rarer):
            split = "val"
        reason = None if curve is main_curve else _why_hidden(candidate, split, run, main_curve, main_size)
        is_listed = (
            curve is not main_curve
            and curve.schema.leading_words
            and same_name_and_size[name, size] >= _MIN_LISTED
        )
        qualified = _qualified_name(candidate)
        is_called_so = not named.isdisjoint(names.spellings(qualified, split))
        is_called_so &= (qualified, split) not in shown
        if is_called_so or (not reason and (is_listed or (name, split) in shown)):
            name = qualified
            if (size < 2 and not is_listed) or (name, split) in shown:
                reason = "it sums up a curve of the same name"
        if (
            reason
            and (name, split) not in shown
            and (is_called_so or _is_wanted(candidate, split, named, candidates))
        ):
            reason = None
        choice = choices[curve] = SeriesChoice(candidate, name, split, reason, is_split_close=is_split_close)
        if not reason:
            is_loss = curve is main_curve and main.loss is not None
            choice.role = "loss" if is_loss and split == "train" else curve.metric.role
            choice.by_device = (
                [(NO_DEVICE, candidate.points)] if candidate.devices_agree else candidate.by_device
            )
            shown.add((name, split))
    for choice in choices.values():
        if choice.why_hidden and (choice.name, choice.split) in shown:
            choice.name = _qualified_name(choice.candidate)
    return [choices[candidate.curve] for candidate in candidates]


def _precedence(candidate: SeriesCandidate, main_curve: TextCurve) -> tuple[bool, bool, bool, int]:
    """A sort key. Of curves with one name, the first keeps it."""
    curve = candidate.curve
    return (
        curve is not main_curve,
        not curve.shares_lines(main_curve),
        candidate.is_per_batch,
        -candidate.size,
    )


def _qualified_name(candidate: SeriesCandidate) -> str:
    """Its name where another series has the plain one."""
    curve = candidate.curve
    return f"{curve.metric.name} (per batch)" if candidate.is_per_batch else curve.qualified_name


def _is_wanted(
    candidate: SeriesCandidate, split: Split, named: frozenset[str], candidates: Sequence[SeriesCandidate]
) -> bool:
    """Whether the user's settings speak of it by its plain name, which stands for the longest that has it."""
    metric = candidate.curve.metric
    if named.isdisjoint(names.spellings(metric.name, split)):
        return False
    namesakes = (each for each in candidates if each.curve.metric.name == metric.name)
    return candidate.size == max(each.size for each in namesakes if each.curve.metric.split == metric.split)


def _why_hidden(
    candidate: SeriesCandidate, split: Split, run: RunSummary, main_curve: TextCurve, main_size: int
) -> str | None:
    """Why the candidate is no series, in words for the user. None if it is one."""
    curve, size = candidate.curve, candidate.size
    is_known, has_counter = curve.metric.is_known, bool(curve.schema.counters)
    if (
        not is_known
        and size >= _RECURRENCES
        and not candidate.varies
        and names.split_in(curve.metric.name) != "val"
    ):
        return "it never changes"
    if curve.shares_lines(main_curve):
        return None
    if curve.is_spare and size < _RECURRENCES:
        return curve.metric.why_spare
    if not curve.metric.is_named:
        return None if split != "train" and has_counter and size > 1 else "it has no name"
    before, until = candidate.points.offset.searchsorted((run.first_offset, run.last_offset + 1)).tolist()
    during = until - before
    if not has_counter:
        if before == size:
            return "it comes only before training"
        step_changes, compared = candidate.step_changes
        may_be_list = not is_known or curve.schema.leading_words.lower() == "class"
        is_listed = not step_changes or (may_be_list and _MIN_LISTED * step_changes < compared)
        is_held_out_loss = not curve.is_training and curve.metric.loss_rank == 0
        if compared >= _MIN_POINTS_TO_JUDGE and is_listed and not is_held_out_loss:
            return "its values crowd at a few steps, like those of a list of classes"
        is_rare = (
            _MAIN_POINTS_PER_SETTING * size < main_size
            and not (is_known and candidate.varies)
            and curve.metric.role != "lr"
        )
        is_crowded = step_changes < min(compared, main_size) / 2 or step_changes <= run.resumes
        if candidate.is_in_preamble and split == "train" and (is_rare or is_crowded):
            return "it comes only when a launch begins"
    is_line_known = any(each.is_known for each in curve.schema.metrics)
    if split != "train" and (
        is_known or (is_line_known and size > 1) or (candidate.is_in_other_runs and during)
    ):
        return None
    if size == 1 and not is_known:
        return "it comes once, and its name is none that trainings commonly measure"
    repeats = run.resumes if before else 0
    # In a run of one point, nothing can come during the training.
    is_only_score = main_size == 1 and candidate.is_in_other_runs and names.better(curve.metric.name)
    follows_training = (has_counter and size > 1) or is_only_score
    if is_line_known and (during > repeats or (follows_training and before < size)):
        return None
    least = _RECURRENCES - 1 if has_counter or split != "train" else _RECURRENCES
    recurs = during >= repeats + least and 2 * during >= size
    return None if recurs and candidate.varies else "it does not recur during training"


def _may_be_evaluation(curve: TextCurve) -> bool:
    """A log of only such curves prints nothing of the training itself, and marks no split."""
    metric = curve.metric
    is_of_training = metric.loss_rank is not None or names.is_reward(metric.name)
    return not (is_of_training or (metric.split and metric.is_known and metric.role == "metric"))


def _is_lone_score(curve: TextCurve, main_curve: TextCurve) -> bool:
    """Whether it is on a line of scores with no loss and no split, apart from the training line."""
    if curve.metric.split or curve.metric.is_time or not curve.schema.scores:
        return False
    return not (curve.shares_lines(main_curve) or names.is_reward(main_curve.metric.name))


def _held_out_split_above(candidate: SeriesCandidate, others: Sequence[SeriesCandidate]) -> Split | None:
    """That of a held-out line which is printed as often, if it comes right after one and has no counter."""
    if candidate.curve.schema.counters:
        return None
    line = candidate.points.line[0]
    nearest: tuple[int, bool, Split] = (0, False, "train")
    for other in others:
        lines, own_split = other.points.line, other.curve.metric.split or "train"
        if lines[0] < line:
            is_held_out = not other.curve.is_training and _RARER * other.size > candidate.size
            nearest = max(nearest, (int(lines[lines.searchsorted(line) - 1]), is_held_out, own_split))
    above, is_held_out, split = nearest
    return split if is_held_out and line - above <= _LINES_OF_A_REPORT else None


def _is_unmarked_evaluation(curve: TextCurve, main_curve: TextCurve, *, is_rarer: bool) -> bool:
    """Whether the scores on a line that names no split, and may have a loss, show it to be held out."""
    schema = curve.schema
    if not schema.special_scores or curve.metric.is_time or curve is main_curve:
        return False
    if is_rarer and not schema.counters and not curve.shares_lines(main_curve):
        return not schema.special_scores <= main_curve.schema.special_scores
    return curve.metric.name in schema.special_scores and schema.has_costly_score
