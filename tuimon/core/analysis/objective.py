"""The metric that counts for a run: the user's choice, or else a validation metric."""

from __future__ import annotations

from tuimon.core.analysis.metrics import Metric, held_out, main_metric, metrics, metrics_named
from tuimon.core.model import Run


def find_metric(run: Run, name: str) -> Metric | None:
    """The metric that a user means by a name such as `val_loss`; the first, if several fit equally well."""
    return next(iter(metrics_named(metrics(run), name)), None)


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
