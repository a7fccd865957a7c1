"""The metric that counts for a run: the user's choice, or else a validation metric."""

from __future__ import annotations

from tuimon.core.analysis.metrics import Metric, held_out, is_derived, main_metric, metrics
from tuimon.core.model import Run
from tuimon.core.vocabulary import names


def find_metric(run: Run, name: str) -> Metric | None:
    """The metric that a user means by a name such as `val_loss`.

    With no split in it, training comes first.
    """
    known = metrics(run)
    exact = next((each for each in known.values() if name in (each.key, each.label)), None)
    if exact:
        return exact
    split, bare = names.split_in(name), names.bare(name)
    logged = [each for each in known.values() if not is_derived(each.series)]
    named = [each for each in logged if bare in (each.topic, names.bare(each.series.name))]
    on_split = [metric for metric in named if metric.series.split == (split or "train")]
    return next(iter(on_split if split or on_split else named), None)


def objective(run: Run) -> Metric | None:
    """By default: the main curve on validation data, or else a validation score, or else the main curve."""
    chosen = find_metric(run, run.objective) if run.objective else None
    main = main_metric(run)
    if chosen or main is None:
        return chosen
    scores = [each for each in metrics(run).values() if each.series.better and each.series.split != "train"]
    held_out_curves = held_out(run, main)
    # A test set is for the final report, so it comes after validation.
    return min([*held_out_curves, *scores], key=lambda each: each.series.split == "test", default=main)


def shown_objective(run: Run) -> Metric | None:
    """As `objective`, but None for a run that lacks the chosen metric, so that no other passes for it."""
    return find_metric(run, run.objective) if run.objective else objective(run)
