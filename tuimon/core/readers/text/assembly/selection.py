"""Chooses which of a run's curves are series, and settles their splits, devices and names."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuimon.core.model import Series, Split
from tuimon.core.readers.text.assembly.curves import Curve
from tuimon.core.readers.text.assembly.launches import Launch
from tuimon.core.vocabulary import names

# Ranks that agree on so many first points print the same values.
_POINTS_COMPARED = 16
_STEPS_COMPARED = 4096


@dataclass(frozen=True)
class Candidate:
    curve: Curve
    # One for each device, the lowest first.
    series: Sequence[Series]
    varies: bool
    # Whether it was printed before the first point of the file.
    is_in_preamble: bool
    is_in_other_runs: bool


@dataclass(frozen=True)
class Choice:
    curve: Curve
    series: Sequence[Series] = ()
    why_hidden: str | None = None


def select(candidates: Sequence[Candidate], launch: Launch, backbone: Curve, by_epoch: bool) -> list[Choice]:
    points = max((len(each.series[0]) for each in candidates if each.curve is backbone), default=0)
    held_out: dict[str, int] = defaultdict(int)
    for each in candidates:
        held_out[names.bare(each.curve.measure.name)] += 0 if each.curve.is_training else len(each.series[0])
    namesakes = Counter((each.curve.measure.name, len(each.series[0])) for each in candidates)
    evaluates_each_time = any(each.split in ("val", "test") for each in backbone.signature.measures)
    shown: set[tuple[str, Split]] = set()
    by_size = sorted(candidates, key=lambda each: (each.curve is not backbone, -len(each.series[0])))
    choices: dict[Curve, Choice] = {}
    for candidate in by_size:
        curve, size = candidate.curve, len(candidate.series[0])
        name, split = curve.measure.name, curve.measure.split or "train"
        is_rarer = 2 * size <= points or evaluates_each_time
        is_rare = by_epoch or is_rarer
        has_held_out_twin = 2 * held_out[names.bare(name)] > size
        if not has_held_out_twin and _scores_an_evaluation(curve, backbone, is_rare, is_rarer):
            split = "val"
        if curve is not backbone and (reason := _why_hidden(candidate, split, launch, backbone, points)):
            choices[curve] = Choice(curve, why_hidden=reason)
            continue
        if curve is not backbone and curve.signature.lead and namesakes[name, size] > 2:
            # One of a list, such as a score for each class.
            name = f"{name} ({curve.signature.lead})"
        if (name, split) in shown:
            # A second line with the same name is a summary. Printed once, it is no curve.
            kind = curve.signature.lead or (
                "per epoch" if curve.signature.counters == ("epoch",) else "summary"
            )
            name = f"{name} ({kind})"
            if size < 2 or (name, split) in shown:
                choices[curve] = Choice(curve, why_hidden="it sums up a curve of the same name")
                continue
        is_loss = curve is backbone and (curve.measure.loss_rank is not None or not curve.measure.is_named)
        role = "loss" if is_loss and split == "train" else curve.measure.role
        series = [replace(each, name=name, split=split, role=role) for each in _devices(candidate.series)]
        shown.add((name, split))
        choices[curve] = Choice(curve, series)
    return [choices[candidate.curve] for candidate in candidates]


def _why_hidden(
    candidate: Candidate, split: Split, launch: Launch, backbone: Curve, points: int
) -> str | None:
    curve, series = candidate.curve, candidate.series[0]
    signature, size = curve.signature, len(series)
    assert series.offset is not None
    before, until = np.searchsorted(series.offset, (launch.first.offset, launch.last.offset + 1)).tolist()
    amid = until - before
    is_known = _is_known(curve.measure.name) or curve.measure.role != "metric"
    if not is_known and not candidate.varies and size >= 3 and names.split_in(curve.measure.name) != "val":
        return "it never changes"
    if not set(curve.tables).isdisjoint(backbone.tables):
        return None
    if not curve.measure.is_named:
        return None if split != "train" and signature.counters and size > 1 else "it has no name"
    if before == size and not signature.counters:
        return "it comes only before training"
    is_line_known = is_known or any(
        _is_known(each.name) or each.role != "metric" for each in signature.measures
    )
    steps = series.step[-_STEPS_COMPARED:]
    moves = int(np.count_nonzero(np.diff(steps)))
    if not signature.counters and len(steps) > 3 and (not moves or (not is_known and moves < len(steps) / 3)):
        return "its values crowd at a few steps, like those of a list of classes"
    is_crowded = moves < len(steps) / 2 or moves <= len(launch.resumes)
    is_crowded |= 4 * size < points and not (is_known and candidate.varies) and curve.measure.role != "lr"
    if candidate.is_in_preamble and not signature.counters and split == "train" and is_crowded:
        return "it comes only when a launch begins"
    if is_line_known and split != "train" and (is_known or size > 1):
        return None
    repeats = len(launch.resumes) if before else 0
    if split != "train" and candidate.is_in_other_runs and amid:
        return None
    if size == 1 and not is_known:
        return "it comes once, and its name is none that trainings commonly measure"
    if is_line_known and (amid > repeats or (signature.counters and size > 1 and before < size)):
        return None
    recurs = amid >= repeats + (2 if signature.counters or split != "train" else 3) and 2 * amid >= size
    return None if recurs and candidate.varies else "it does not recur during training"


def _is_known(name: str) -> bool:
    return names.is_known(name) or names.is_throughput(name)


def _scores_an_evaluation(curve: Curve, backbone: Curve, is_rare: bool, is_rarer: bool) -> bool:
    """A line of scores with no loss and no split, apart from the training line, reports on held-out data."""
    line = [measure.name for measure in curve.signature.measures]
    scores = [name for name in line if names.better(name) and not names.is_reward(name)]
    if curve.measure.split or not is_rare or not scores or curve.measure.is_time:
        return False
    if not set(curve.tables).isdisjoint(backbone.tables) or names.is_reward(backbone.measure.name):
        return False
    if any(names.loss_rank(name) in (0, 1, 2) or names.is_lr(name) for name in line):
        return False
    # Accuracy that is printed as often as the loss is most often the training batch's.
    return is_rarer or not all({"acc", "accuracy"} & set(names.words(name)) for name in scores)


def _devices(series: Sequence[Series]) -> Iterator[Series]:
    first = series[0].value[:_POINTS_COMPARED]
    for other in series[1:]:
        shared = min(len(first), len(other))
        if not np.array_equal(first[:shared], other.value[:shared], equal_nan=True):
            yield from series
            return
    yield replace(series[0], device=None)
