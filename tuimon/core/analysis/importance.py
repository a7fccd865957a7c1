"""Ranks a sweep's settings by how much of the order of its results each explains.

Results are replaced by their ranks, so that one run that blew up does not decide. A setting's share is the
variance between its values, less what chance would give. Whether that is more than chance is tested by
shuffling the results. The effect of a setting that passes is taken out before the others are judged.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from tuimon.core.analysis.groups import is_incidental, varying_settings
from tuimon.core.analysis.results import SweepResults
from tuimon.core.frozen import frozen
from tuimon.core.store.column import Floats, Ints

Evidence = Literal["clear", "unclear", "too few runs"]
# With fewer, even a perfect split could be chance.
MIN_RUNS = 6
# The chance that any setting of a sweep in which nothing matters is called clear.
_FALSE_ALARMS = 0.05
_SHUFFLES = 1999
# More settings than this could not pass the test with that many shuffles.
MAX_SETTINGS = 50
# A number with many values is cut into this many ranges at most, of at least so many runs each.
_MAX_RANGES, _RUNS_PER_RANGE = 4, 3
_MAX_CLEAR = 5


@frozen
class Importance:
    setting: str
    evidence: Evidence
    # From 0 to 1. NaN if there are too few runs.
    share: float = math.nan
    # Settings that split the runs in just the same way, so that their effects cannot be told apart.
    twins: tuple[str, ...] = ()


def importances(results: SweepResults) -> list[Importance]:
    """One for each setting that was varied on purpose, the most important first."""
    varying = varying_settings(list(results.values))
    chosen = [name for name, values in varying.items() if not is_incidental(name, values)][:MAX_SETTINGS]
    if not chosen:
        return []
    ranks = _ranks(np.array([results.badness(value) for value in results.values.values()]))
    settings, scores = _independent_samples({name: varying[name] for name in chosen}, ranks)
    levels = {name: _levels(values) for name, values in settings.items()}
    testable = {name: each for name, each in levels.items() if _is_testable(each)}
    untested = [Importance(name, "too few runs") for name in levels if name not in testable]
    return _ranked(testable, scores) + untested


def _ranks(values: Floats) -> Floats:
    """Equal values share their mean rank."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[index])


def _codes(values: Sequence[object]) -> Ints:
    """Numbers the distinct values in the order of their first appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _independent_samples(
    settings: Mapping[str, Sequence[str]], ranks: Floats
) -> tuple[Mapping[str, Sequence[str]], Floats]:
    """Outside a full grid, the seeds of one config count as one: they cannot tell its settings apart."""
    rows = list(zip(*settings.values(), strict=True))
    configs = list(dict.fromkeys(rows))
    # Settings that always change together are one dimension of a grid.
    dimensions = {tuple(_codes(values).tolist()) for values in settings.values()}
    if len(configs) == math.prod(max(codes) + 1 for codes in dimensions):
        return settings, ranks
    codes = _codes(rows)
    means = np.bincount(codes, ranks) / np.bincount(codes)
    return dict(zip(settings, zip(*configs, strict=True), strict=True)), np.asarray(means)


def _levels(values: Sequence[str]) -> Ints:
    """Each run's group: its value, or for a number whose values seldom repeat, a range of them."""
    codes = _codes(values)
    if 2 * (codes.max() + 1) <= len(values):
        return codes
    try:
        ranks = _ranks(np.array([float(value) for value in values]))
    except ValueError:
        return codes
    ranges = min(max(len(values) // _RUNS_PER_RANGE, 2), _MAX_RANGES)
    return _codes((ranks * ranges // len(values)).tolist())


def _is_testable(levels: Ints) -> bool:
    return len(levels) >= MIN_RUNS and 2 <= int(levels.max()) + 1 <= len(levels) // 2


def _ranked(levels: Mapping[str, Ints], scores: Floats) -> list[Importance]:
    if not levels:
        return []
    residuals = scores - scores.mean()
    total = float(residuals @ residuals)
    if total == 0:
        return [Importance(name, "unclear", 0.0) for name in levels]
    shuffles = np.random.default_rng(0).random((_SHUFFLES, len(scores))).argsort(axis=1)
    remaining, found = dict(levels), list[Importance]()
    while True:
        shuffled = residuals[shuffles]
        tests = {name: _test(each, residuals, shuffled) for name, each in remaining.items()}
        order = sorted(tests, key=lambda name: (tests[name][0], -tests[name][1]))
        if not order or tests[order[0]][0] > _FALSE_ALARMS / len(levels) or len(found) >= _MAX_CLEAR:
            rest = [Importance(name, "unclear", tests[name][1] / total) for name in order]
            return found + sorted(rest, key=lambda each: -each.share)
        best = remaining[order[0]]
        alike = [name for name, each in remaining.items() if np.array_equal(each, best)]
        for name in alike:
            twins = tuple(other for other in alike if other != name)
            found.append(Importance(name, "clear", tests[name][1] / total, twins))
            del remaining[name]
        # Rounded, so that errors in the last digit are not taken for a further effect.
        residuals = (residuals - (np.bincount(best, residuals) / np.bincount(best))[best]).round(9)


def _test(levels: Ints, residuals: Floats, shuffled: Floats) -> tuple[float, float]:
    """How often a shuffle separates the groups as well, and the variance that they explain beyond chance."""
    sizes = np.bincount(levels)
    membership = np.eye(len(sizes))[levels]
    between = float(((residuals @ membership) ** 2 / sizes).sum())
    by_chance = ((shuffled @ membership) ** 2 / sizes).sum(axis=1)
    chance = (1 + np.count_nonzero(by_chance >= between * (1 - 1e-9))) / (1 + len(shuffled))
    noise = (float(residuals @ residuals) - between) / (len(levels) - len(sizes))
    return float(chance), max(between - (len(sizes) - 1) * noise, 0.0)
