"""Runs that belong together, and the mean and spread of their curves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tuimon.core.analysis.compare import ABSENT, differences, setting_of
from tuimon.core.analysis.curve import Envelope
from tuimon.core.model import Run
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.column import Floats
from tuimon.core.vocabulary import names

SEEDS = "seeds of one config"
# Settings that say where or when a run was made, not what it trained.
_INCIDENTAL_WORDS = lazy_pattern("dir|path|(log)?file|folder|out(put)?|log|p?id|port|host(name)?|time|date")
_RUN_NAME = lazy_pattern(r"(?i)(run|exp|experiment|job|trial)?[\W_]?name")
_SEED_IN_NAME = lazy_pattern(r"(?i)[-_,./]?(?<![a-z])(seed|s|rep|fold)[-_=]?\d+")


def varying_settings(runs: Sequence[Run]) -> dict[str, tuple[str, ...]]:
    """The settings that vary, the learning rate and those that vary most first, seeds and paths last."""
    varying = differences(runs)

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        tally = sorted(Counter(value for value in varying[name] if value != ABSENT).values())
        return is_incidental(name, varying[name]), len(tally) == 1, not names.is_lr(name), -sum(tally[:-1])

    return {name: varying[name] for name in sorted(varying, key=rank)}


def grouped(runs: Sequence[Run], by: str) -> dict[str, list[Run]]:
    """The runs by group label. `by` is a setting, or SEEDS for runs that differ only in incidental ones."""
    labels = _seed_group_labels(runs) if by == SEEDS else [f"{by}={setting_of(run, by)}" for run in runs]
    groups: dict[str, list[Run]] = {}
    for label, run in zip(labels, runs, strict=True):
        groups.setdefault(label, []).append(run)
    return groups


def _seed_group_labels(runs: Sequence[Run]) -> list[str]:
    """For each run, its settings that vary on purpose; without a config, its name without the seed."""
    varying = {name: each for name, each in varying_settings(runs).items() if not is_incidental(name, each)}
    labels = []
    for index, run in enumerate(runs):
        settings = [f"{name}={each[index]}" for name, each in varying.items() if each[index] != ABSENT]
        if settings:
            labels.append(" ".join(settings))
        elif run.config:
            labels.append("same config")
        else:
            labels.append(_SEED_IN_NAME.sub("", run.name) or "seeds")
    return labels


def mean_envelope(envelopes: Sequence[Envelope], edges: Floats) -> Envelope:
    """The mean of several curves, with the lowest and highest of them. Each counts where it has values."""
    if len(envelopes) == 1:
        return envelopes[0]
    every = Envelope.joined(envelopes)
    x = np.unique(every.x)
    first_in_column = np.unique(np.searchsorted(edges, x, "right"), return_index=True)[1]
    x = np.unique(np.append(x[first_in_column], x[-1]))
    mean = np.array([np.interp(x, each.x, each.mean, np.nan, np.nan) for each in envelopes])
    low, high, broken = np.fmin.reduce(mean), np.fmax.reduce(mean), np.zeros(len(x), bool)
    at = np.searchsorted(x, every.x, "right") - 1
    np.fmin.at(low, at, every.low)
    np.fmax.at(high, at, every.high)
    broken[at[every.broken]] = True
    with np.errstate(all="ignore"):
        middle = np.nansum(mean, axis=0) / np.isfinite(mean).sum(axis=0)
    return Envelope(x, low, middle, high, broken)


def is_incidental(name: str, values: Sequence[str]) -> bool:
    """Whether the setting is a seed, or only names a run."""
    leaf = name.rpartition(".")[2]
    words = names.words(leaf)
    is_place = bool(words) and bool(_INCIDENTAL_WORDS.fullmatch(words[-1]))
    # A path that several runs share, such as that of a data set, is a real choice.
    is_unique = len(set(values) - {ABSENT}) == len(values) - values.count(ABSENT)
    return "seed" in words or (is_unique and (is_place or bool(_RUN_NAME.fullmatch(leaf))))
