"""Runs in the order of a field, a setting or a metric."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence

from tuimon.core.analysis.compare import ABSENT, setting_text
from tuimon.core.analysis.metrics import Metric
from tuimon.core.analysis.objective import find_metric, objective
from tuimon.core.analysis.query import settings_named, unknown_key_error
from tuimon.core.frozen import frozen
from tuimon.core.model import Run, Setting, Status
from tuimon.core.wording import natural_key

GRAVEST_FIRST: tuple[Status, ...] = ("failed", "stalled", "unknown", "running", "stopped", "finished")

_FIELDS: dict[str, Callable[[Run], Setting]] = {
    "name": lambda run: run.name,
    "status": lambda run: GRAVEST_FIRST.index(run.status),
    "step": lambda run: _negated(run.step),
    "progress": lambda run: _negated(run.progress),
    "eta": lambda run: run.eta_seconds,
    "age": lambda run: _negated(run.last_write),
}


@frozen
class Ordering:
    runs: list[Run]
    # What the runs were sorted by, if that is a setting or a metric.
    title: str | None = None
    value: Callable[[Run], Setting] = lambda _: None
    is_metric: bool = False


def sorted_by(runs: Sequence[Run], key: str) -> Ordering:
    """The best first for a metric. Runs with no value come last. Raises QueryError for an unknown key."""
    if key in _FIELDS or not runs:
        return Ordering(in_order_of(runs, _FIELDS.get(key, _FIELDS["name"])))

    def setting(run: Run) -> Setting:
        return next(iter(settings_named(run, key)), None)

    if any(settings_named(run, key) for run in runs):
        return Ordering(in_order_of(runs, setting), key, setting)
    if key == "objective":
        return by_objective(runs)
    example = next(filter(None, (find_metric(run, key) for run in runs)), None)
    if example is None:
        raise unknown_key_error(key, runs)
    return by_metric(runs, key, example)


def by_metric(runs: Sequence[Run], name: str, example: Metric) -> Ordering:
    """By each run's best value, or by its last, the highest first, if it is not known which way is better."""
    better = example.series.better

    def value(run: Run) -> float | None:
        metric = find_metric(run, name)
        if metric is None:
            return None
        return metric.best if better else metric.last

    def rank(run: Run) -> float | None:
        return value(run) if better == "lower" else _negated(value(run))

    title = f"{'best' if better else 'last'} {example.label}"
    return Ordering(in_order_of(runs, rank), title, value, is_metric=True)


def by_objective(runs: Sequence[Run]) -> Ordering:
    """By the objective that most of the runs have, or as they are if none has a metric."""
    example = next(iter(commonest_objectives(runs)), None)
    return by_metric(runs, example.key, example) if example else Ordering(list(runs))


def commonest_objectives(runs: Sequence[Run]) -> list[Metric]:
    """One example of each objective that the runs have, that of the most runs first."""
    found = [metric for metric in map(objective, runs) if metric]
    examples = {metric.key: metric for metric in reversed(found)}
    return [examples[key] for key, _ in Counter(metric.key for metric in found).most_common()]


def _negated(value: float | None) -> float | None:
    return None if value is None else -value


def in_order_of(
    runs: Sequence[Run], value_of: Callable[[Run], Setting], *, reverse: bool = False
) -> list[Run]:
    """The lowest first, texts in natural order. Runs with no value, or NaN, come last either way."""
    keys = {}
    for run in runs:
        value = value_of(run)
        if value is None or value == ABSENT or (isinstance(value, float) and math.isnan(value)):
            continue
        keys[run] = natural_key(setting_text(value)) if isinstance(value, str) else [("", value)]
    return sorted(keys, key=keys.__getitem__, reverse=reverse) + [run for run in runs if run not in keys]
