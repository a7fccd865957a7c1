"""Whether a series that names no split is of held-out data: examples with a known answer.

They are the labelled series that name none, and those that do, with the split left out of their features.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import log10

from training.fit import Example, is_labelled, owner_of
from training.rivals.reading import ParsedLog, assemble
from training.score import rounded
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.selection import SeriesCandidate, SeriesChoice
from tuimon.core.vocabulary import names


def examples(log: ParsedLog) -> Iterator[Example]:
    assembler = assemble(log)
    index, main = assembler.index, assembler.main.curve
    if index is None or main is None:
        return
    choices = assembler.choose_series(0, assembler.groups_by_run()[0])
    main_size = max((each.candidate.size for each in choices if each.candidate.curve is main), default=1)
    by_epoch = index.layout.axis == "epoch" or index.layout.has_point_per_epoch
    for true in log.labels.series():
        wanted = rounded(true.values)
        own = (
            each
            for each in choices
            if is_labelled(assembler.corrections.tables, each.candidate.curve, wanted)
        )
        choice = next(own, None)
        if choice is None or choice.candidate.curve.shares_lines(main):
            continue
        is_held_out, is_stated = true.split != "train", bool(choice.candidate.curve.metric.split)
        yield Example(
            "split left out" if is_stated else "real",
            owner_of(log.labels),
            [_features(choice.candidate, choices, main, main_size) | {"by epoch": by_epoch}],
            [is_held_out],
            may_be_none=True,
            is_right_by_rules=None if is_stated else (choice.split != "train") == is_held_out,
        )


def _features(
    candidate: SeriesCandidate, choices: list[SeriesChoice], main: TextCurve, main_size: int
) -> dict[str, float]:
    curve, schema = candidate.curve, candidate.curve.schema
    name = names.bare(curve.metric.name)
    twins = [
        each.candidate.curve
        for each in choices
        if each.candidate is not candidate and names.bare(each.candidate.curve.metric.name) == name
    ]
    return {
        "line of scores": bool(schema.scores),
        "higher is better": names.better(name) == "higher",
        "accuracy": not {"acc", "accuracy"}.isdisjoint(names.words(name)),
        "loss": curve.metric.loss_rank is not None,
        "reward": names.is_reward(name),
        "unknown name": not curve.metric.is_known,
        "rate or speed": curve.metric.role != "metric",
        "beside lr": any(each.role == "lr" for each in schema.metrics),
        "has step": "step" in schema.coordinates,
        "has epoch": "epoch" in schema.coordinates,
        "is bar": schema.is_bar,
        "rarer": 2 * candidate.size <= main_size,
        "length": max(-2, min(1, log10(candidate.size / main_size))),
        "training twin": any(each.is_training for each in twins),
        "held-out twin": any(not each.is_training for each in twins),
        "main is a reward": names.is_reward(main.metric.name),
        "main is a loss": main.metric.loss_rank is not None,
        "main line evaluates": any(each.split in ("val", "test") for each in main.schema.metrics),
    }
