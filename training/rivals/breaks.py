"""What each break of a counter means: examples with a known answer, and a model that stands in for the rules.

Labels give only the number of runs. So the answers come from copies of one-run logs that are cut and then
started again or resumed, and from the logs that the rules divide into the labelled number of runs.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Collection, Iterator
from math import isnan
from unittest.mock import patch

from training.fit import Example, owner_of
from training.rivals.reading import ParsedLog, assemble
from tuimon.core.draft import NoteKind
from tuimon.core.inference.loss_model import LossModel
from tuimon.core.runs import boundaries
from tuimon.core.runs.boundaries import Boundary, Counting, Launch, Point

_ANSWERS = tuple(Boundary)
# A copy needs so many points to be cut in their middle, and takes no more than the second number.
_MIN_POINTS, _MAX_POINTS = 8, 100
_MAX_PREAMBLE_BYTES = 20_000

Evidence = dict[str, bool]
# Is given the evidence, the point and the rules' answer, and returns the answer to go on with.
Decider = Callable[[Evidence, Point, Boundary], Boundary]


def evidence(
    run: Launch, point: Point, counting: Counting, between: Collection[NoteKind], is_bar: bool
) -> Evidence:
    """Each single decision of the rules, and some facts that they do not use."""
    change, first, last = boundaries.Change(run, point, counting, between, is_bar), run.first, run.last
    decisions = (
        change.follows_last_epoch, change.leaps_to_other_training, change.returns_to_first_epoch,
        change.repeats_earlier_result, change.is_held_out_pass, change.enters_numbered_epoch,
        change.count_starts_again, change.is_jitter, change.enters_unnumbered_epoch, change.starts_over,
        change.epoch_went_back,
    )  # fmt: skip
    moved, fallen = abs(point.value - last.value), abs(first.value - last.value)
    return {
        **{each.__name__: bool(each()) for each in decisions},
        **{
            f"after {kind}": kind in between
            for kind in ("start", "resume", "finish", "exception", "checkpoint")
        },
        **{f"axis {axis}": counting.axis == axis for axis in ("step", "epoch", "position")},
        "bar": is_bar,
        "global": counting.is_global,
        "count rises": point.count > last.count,
        "count falls": point.count < last.count,
        "count at start": point.count <= first.count,
        "no epoch": isnan(point.epoch),
        "epoch rises": point.epoch > last.epoch,
        "epoch falls": point.epoch < last.epoch,
        "epoch at start": point.epoch <= first.epoch,
        "last epoch": last.epoch >= last.epochs,
        "at total": last.count + counting.stride > last.steps,
        "short of total": last.count + counting.stride <= last.steps,
        "other total": abs(point.steps - last.steps) > 0,
        "has wrapped": bool(run.epoch_length),
        "wraps as before": abs(run.epoch_length - last.count) <= counting.stride,
        "one point": last.offset == first.offset,
        "values fresh": not moved < abs(point.value - first.value),
        "values close": moved < fallen / 4,
        "values have moved": fallen > abs(first.value) / 4,
    }


def read_with(log: ParsedLog, decide: Decider) -> int:
    """The number of runs that the log has if `decide` answers in place of the rules."""

    def classify(
        run: Launch, point: Point, counting: Counting, between: Collection[NoteKind], is_bar: bool
    ) -> Boundary:
        arguments = (run, point, counting, between, is_bar)
        answer = decide(evidence(*arguments), point, boundaries.classify(*arguments))
        return Boundary.NONE if answer is Boundary.NEXT_EPOCH and counting.axis != "step" else answer

    with patch("tuimon.core.runs.text.run_index.classify", classify):
        index = assemble(log).index
    return 0 if index is None else len(index.launches)


def by_model(model: LossModel) -> Decider:
    known: dict[tuple[bool, ...], Boundary] = {}

    def decide(facts: Evidence, _point: Point, _by_rules: Boundary) -> Boundary:
        key = tuple(facts.values())
        if key not in known:
            known[key] = _ANSWERS[int(model.chances(_rows(facts), may_be_none=False).argmax())]
        return known[key]

    return decide


def examples(log: ParsedLog) -> Iterator[Example]:
    runs, seen = log.labels.truth.get("runs"), set()

    def note(facts: Evidence, _point: Point, by_rules: Boundary) -> Boundary:
        seen.add((tuple(facts.items()), by_rules))
        return by_rules

    if not runs or read_with(log, note) != runs:
        return
    for facts, answer in sorted(seen, key=repr):
        yield _example("real", log, dict(facts), answer, answer)
    if runs == 1:
        rng = random.Random(log.labels.path.stem)
        for answer in (Boundary.NEW_RUN, Boundary.RESUME):
            yield from _spliced(log, answer, rng)


def _spliced(log: ParsedLog, answer: Boundary, rng: random.Random) -> list[Example]:
    """The break in a copy that is cut at some point, and goes on from its first point or from a later one."""
    index = assemble(log).index
    if index is None or len(index) < _MIN_POINTS or index.layout.axis == "position":
        return []
    offsets = index.offset.view[:_MAX_POINTS].tolist()
    cut = rng.randrange(len(offsets) // 2, len(offsets))
    again = 0 if answer is Boundary.NEW_RUN else rng.randrange(cut // 2, cut - 1)
    preamble = log.content[max(0, offsets[0] - _MAX_PREAMBLE_BYTES) : offsets[0]].partition(b"\n")[2]
    # A preamble that holds a counter belongs before the first point, and before no other.
    holds_counter = (index.layout.epoch_marker, index.layout.step_marker) != (None, None)
    is_announced = again == 0 if holds_counter else rng.random() < 0.5
    preamble = preamble if is_announced else b""
    before = preamble + log.content[offsets[0] : offsets[cut]] + b"\n"
    copy = ParsedLog.of(
        log.labels, before + preamble + log.content[offsets[again] : offsets[again + 2]] + b"\n"
    )
    found: list[Example] = []

    def note(facts: Evidence, point: Point, by_rules: Boundary) -> Boundary:
        if point.offset == len(before) + len(preamble):
            found.append(_example("spliced", log, facts, answer, by_rules))
        return by_rules

    read_with(copy, note)
    return found


def _example(kind: str, log: ParsedLog, facts: Evidence, answer: Boundary, by_rules: Boundary) -> Example:
    right = [each is answer for each in _ANSWERS]
    return Example(kind, owner_of(log.labels), _rows(facts), right, is_right_by_rules=by_rules is answer)


def _rows(facts: Evidence) -> list[dict[str, float]]:
    """A candidate for each answer, with a copy of the features of its own."""
    facts = {**facts, "bias": True}
    return [
        {
            f"{each.name}: {name}": holds and each is answer
            for each in _ANSWERS
            for name, holds in facts.items()
        }
        for answer in _ANSWERS
    ]
