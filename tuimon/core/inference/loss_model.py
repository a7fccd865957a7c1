"""The network that scores candidates for the main loss. `python -m training fit` writes its weights."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from tuimon.core.frozen import frozen
from tuimon.core.store.column import Floats

WEIGHTS = Path(__file__).with_name("loss_weights.json")


@frozen
class LossModel:
    """A linear score plus one hidden layer. The answer "there is no loss" always scores 0."""

    features: Sequence[str]
    # A row for each feature, and one for the bias. Column 0 is the linear part; the rest are hidden units.
    inputs: Floats
    outputs: Floats

    def matrix(self, rows: Sequence[Mapping[str, float]]) -> Floats:
        return np.array([[*map(row.__getitem__, self.features), 1] for row in rows], np.float64)

    def scores(self, matrix: Floats) -> Floats:
        sums = matrix @ self.inputs
        scores: Floats = sums[:, 0] + np.tanh(sums[:, 1:]) @ self.outputs
        return scores

    def chances(self, rows: Sequence[Mapping[str, float]], *, may_be_none: bool) -> Floats:
        """The chance that each is the loss. What they lack of 1 is the chance that none is."""
        scores = np.append(self.scores(self.matrix(rows)), 0 if may_be_none else -np.inf)
        weights = np.exp(scores - scores.max())
        chances: Floats = weights[:-1] / weights.sum()
        return chances


@cache
def shipped_model() -> LossModel:
    weights = json.loads(WEIGHTS.read_bytes())
    inputs = np.array([*weights["inputs"].values(), weights["bias"]])
    return LossModel(tuple(weights["inputs"]), inputs, np.array(weights["outputs"]))
