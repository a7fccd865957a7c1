"""Fits the loss model to the development logs, changed copies of them, and generated logs."""

from __future__ import annotations

import hashlib
import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from training import copies
from training.corpus import TELLING_SUFFIXES, is_seen_before
from training.generator import generate
from training.score import rounded
from training.truth import RestoredLog, plain_text
from tuimon.core.formats.base import Origin
from tuimon.core.formats.text.parser import TextParser
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.behaviour import MEASURED_VALUES
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.joining import CurveFinder
from tuimon.core.inference.loss_candidates import CandidateFinder, features
from tuimon.core.inference.loss_model import LossModel
from tuimon.core.inference.main_curve import curve_sizes
from tuimon.core.inference.rows import first_rows
from tuimon.core.runs.text.file_corrections import FileCorrections
from tuimon.core.settings import Settings
from tuimon.core.store.column import Floats

GENERATED_LOGS = 1200
FOLDS = 5
# Real logs count for more than the many generated ones.
_WEIGHTS = {
    "real": 3.0,
    "renamed": 2.0,
    "changed": 1.0,
    "spliced": 1.0,
    "split left out": 1.0,
    "without loss": 0.5,
    "generated": 0.25,
}
_HIDDEN_UNITS, _STEPS, _RATE, _DECAY = 12, 400, 0.03, 1.5e-3
# A curve is the labelled loss if this share of the first values of each is among the other's.
_MIN_SHARED_VALUES = 0.8

Tables = Mapping[int, NumberTable]


@dataclass(frozen=True)
class Example:
    """The candidates of one choice, such as that of a log's loss. `right` is all false if none is."""

    kind: str
    # The owner of the repository; empty for a generated log.
    owner: str
    rows: list[dict[str, float]]
    right: list[bool]
    may_be_none: bool = False
    # False if the log has a loss that is no candidate, so that there is nothing to learn from it.
    has_answer: bool = True
    # It names a loss and has none labelled, since several could be the main one.
    is_arguable: bool = False
    # Set where rules make the same choice.
    is_right_by_rules: bool | None = None


def parse(text: str) -> Tables:
    parser = TextParser(Settings())
    parser.feed(text.encode())
    parser.flush()
    return parser.tables.by_number


def owner_of(log: RestoredLog) -> str:
    return log.path.name.partition("+")[0]


def real_examples(log: RestoredLog) -> Iterator[Example]:
    if log.path.suffix in TELLING_SUFFIXES:
        return
    owner, rng = owner_of(log), random.Random(log.path.stem)
    losses = next((each.values for each in log.series() if each.role == "loss"), None)
    text = plain_text(log.path.read_bytes())
    tables = parse(text)
    yield example("real", owner, tables, losses)
    if losses:
        yield example("without loss", owner, tables, None, drops_losses=True)
        text = copies.excerpt(text)
        renamed, _ = copies.with_loss_renamed(text, log.truth, copies.nonsense_word(rng))
        yield example("renamed", owner, parse(renamed), losses)
        text = copies.translated(text, log.truth, rng) if rng.random() < 0.5 else text
        yield example("changed", owner, parse(copies.with_chatter(copies.reordered(text, rng), rng)), losses)


def generated_examples(count: int) -> Iterator[Example]:
    for log in map(generate, range(count)):
        yield example("generated", "", parse(log.text), log.losses)


def example(
    kind: str, owner: str, parsed: Tables, losses: Sequence[float] | None, *, drops_losses: bool = False
) -> Example:
    views = FileCorrections(Origin(source=""), parsed)
    views.update()
    finder = CurveFinder(views.tables)
    finder.update()
    curves = [each for each in finder.curves if not drops_losses or each.metric.loss_rank is None]
    sizes = curve_sizes(views.tables, curves)
    candidates = CandidateFinder(views.tables).find(sizes)
    may_be_none = not any(each.has_loss_name for each in candidates)
    wanted = rounded(losses or ())
    right = [is_labelled(views.tables, each.curve, wanted) for each in candidates]
    rows = features(candidates, sizes) if candidates else []
    has_answer = any(right) if losses else may_be_none
    return Example(kind, owner, rows, right, may_be_none, has_answer, is_arguable=not (losses or may_be_none))


def is_labelled(tables: Tables, curve: TextCurve, wanted: list[int]) -> bool:
    read = set(rounded(first_rows(tables, curve.columns, MEASURED_VALUES).values[0]))
    first = set(wanted[: len(read)])
    is_covered = len(first & read) >= _MIN_SHARED_VALUES * len(first)
    return is_covered and len(read.intersection(wanted)) >= _MIN_SHARED_VALUES * len(read)


def fit(examples: Sequence[Example]) -> LossModel:
    """Minimises the cross-entropy of choosing a right candidate, or none, by Adam on the whole set."""
    usable = [each for each in examples if each.has_answer and len(each.rows) + each.may_be_none > 1]
    names, rng = tuple(usable[0].rows[0]), np.random.default_rng(0)
    model = LossModel(names, rng.normal(0, 0.1, (len(names) + 1, 1 + _HIDDEN_UNITS)), np.zeros(_HIDDEN_UNITS))
    batch = _Batch(model, usable)
    parameters = (model.inputs, model.outputs)
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in parameters]
    for step in range(1, _STEPS + 1):
        for weights, gradient, (mean, square) in zip(
            parameters, batch.gradients(model), moments, strict=True
        ):
            decayed = gradient + _DECAY * weights
            mean += 0.1 * (decayed - mean)
            square += 0.01 * (decayed**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            weights -= _RATE * (1 - step / _STEPS) * direction
    return model


class _Batch:
    """The candidates of all examples as one matrix."""

    def __init__(self, model: LossModel, examples: Sequence[Example]) -> None:
        self._matrix = model.matrix([row for each in examples for row in each.rows])
        self._log = np.repeat(np.arange(len(examples)), [len(each.rows) for each in examples])
        self._right = np.concatenate([each.right for each in examples])
        self._may_be_none = np.array([each.may_be_none for each in examples])
        weights = np.array([_WEIGHTS[each.kind] for each in examples])
        self._weights = (weights / weights.sum())[self._log]

    def gradients(self, model: LossModel) -> tuple[Floats, Floats]:
        sums = self._matrix @ model.inputs
        hidden = np.tanh(sums[:, 1:])
        odds = np.exp(sums[:, 0] + hidden @ model.outputs)
        chances = odds / (np.bincount(self._log, odds) + self._may_be_none)[self._log]
        right_odds = odds * self._right
        wanted = right_odds / (np.bincount(self._log, right_odds)[self._log] + 1e-300)
        errors = (chances - wanted) * self._weights
        by_sum = np.column_stack([errors, errors[:, None] * model.outputs * (1 - hidden**2)])
        return self._matrix.T @ by_sum, hidden.T @ errors


def outcome(model: LossModel, each: Example) -> str:
    if not each.has_answer:
        return "no candidate"
    if not each.rows:
        return "right"
    chances = model.chances(each.rows, may_be_none=each.may_be_none)
    is_right = not any(each.right) if chances.sum() < 1 / 2 else each.right[int(chances.argmax())]
    return "right" if is_right else "ranked wrongly"


def validate(examples: Sequence[Example]) -> dict[str, Counter[str]]:
    """By kind, the outcomes for logs whose owner was left out of the fit, and never shaped the rules."""
    outcomes: dict[str, Counter[str]] = {}
    models = fit_by_fold(examples)
    for each in examples:
        if each.owner and not is_seen_before(each.owner) and not each.is_arguable:
            outcomes.setdefault(each.kind, Counter())[outcome(models[fold_of(each.owner)], each)] += 1
    return outcomes


def fit_by_fold(examples: Sequence[Example]) -> list[LossModel]:
    """For each fold, a model that has seen no log of the owners in it."""
    return [
        fit([each for each in examples if not each.owner or fold_of(each.owner) != fold])
        for fold in range(FOLDS)
    ]


def fold_of(owner: str) -> int:
    return hashlib.sha256(owner.encode()).digest()[1] % FOLDS


def weights_text(model: LossModel) -> str:
    """The JSON that `loss_model.shipped_model` reads, with a line for each feature."""
    *rows, bias = (json.dumps(row) for row in (model.inputs.round(3) + 0.0).tolist())
    inputs = ",\n".join(f" {json.dumps(name)}: {row}" for name, row in zip(model.features, rows, strict=True))
    return f'{{"inputs": {{\n{inputs}}},\n"bias": {bias},\n"outputs": {model.outputs.round(3).tolist()}}}\n'
