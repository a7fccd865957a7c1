"""Measures whether a rising gradient norm gives notice of a divergence, and its false alarms.

It trains 36 two-layer transformers of width 32 for 600 steps without clipping: four seeds each of three
learning-rate ramps, a long warm-up to a high rate, two high rates with no warm-up, and three controls. A loss
has diverged once it is NaN, or its median of 5 points is 15% above its best median of 25. False alarms are
counted on the other runs, and on those of the corpus that log 40 norms or more and show no spike, divergence
or NaN.

Each candidate warning compares the latest norm, or the median of 5, with the median of 25 earlier ones or the
lowest median so far, at factors from 1.5 to 10. None is both early and quiet, because a healthy run's norm
also drifts up, and the steep rise comes with the loss's own. Most of these runs are pushed into divergence
gradually.
"""

from __future__ import annotations

import argparse
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# A loss is in trouble once its median is this far above its best median, as in the spike detector.
_TROUBLE = 1.15
_RECENT, _BASELINE = 5, 25
# The norm of a fresh model swings, and no detector would judge it.
_SETTLING = 10
_FACTORS = (1.5, 2, 3, 5, 10)
# Fewer steps than this leave no time to act.
_USEFUL_NOTICE = 10
_NORM_NAME = re.compile(r"(?i)grad[ _]?norm|gnorm")


class Curves(NamedTuple):
    name: str
    loss: np.ndarray
    norm: np.ndarray


def _medians(values: np.ndarray, width: int) -> np.ndarray:
    """The median of the `width` points up to each point; NaN until there are as many."""
    medians = np.full(len(values), np.nan)
    if len(values) >= width:
        medians[width - 1 :] = np.median(sliding_window_view(values, width), axis=1)
    return medians


def _first(is_true: np.ndarray) -> int | None:
    return int(is_true.argmax()) if is_true.any() else None


def _baseline(norm: np.ndarray) -> np.ndarray:
    """The median of the points before the recent ones."""
    baseline = np.roll(_medians(norm, _BASELINE), _RECENT)
    baseline[: _SETTLING + _BASELINE + _RECENT - 1] = np.nan
    return baseline


def trouble(loss: np.ndarray) -> int | None:
    """The first point at which the loss itself shows trouble."""
    best = np.fmin.accumulate(_medians(loss, _BASELINE))
    return _first((_medians(loss, _RECENT) > _TROUBLE * best) | ~np.isfinite(loss))


def single_peak(norm: np.ndarray, factor: float) -> int | None:
    return _first(norm > factor * _baseline(norm))


def quick_rise(norm: np.ndarray, factor: float) -> int | None:
    return _first(_medians(norm, _RECENT) > factor * _baseline(norm))


def rise_from_lowest(norm: np.ndarray, factor: float) -> int | None:
    return _first(_medians(norm, _RECENT) > factor * np.fmin.accumulate(_baseline(norm)))


def trained_runs(seeds: int, folder: Path | None) -> Iterator[Curves]:
    from benchmarks.trainers.unstable import RECIPES, train

    for seed in range(seeds):
        for name, recipe in RECIPES.items():
            path = folder / f"{name} {seed}.json" if folder else None
            curves = json.loads(path.read_text()) if path and path.exists() else train(recipe, seed)
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps(curves))
            yield Curves(name, np.array(curves["loss"]), np.array(curves["norm"]))


def healthy_logged_runs(corpus: Path) -> Iterator[Curves]:
    """The corpus's runs with enough norms to judge, and with no spike, divergence or NaN."""
    from training.score import read_runs
    from training.truth import restored_logs

    for log in restored_logs(corpus):
        if not _NORM_NAME.search(log.path.read_text(errors="replace")):
            continue
        for run in read_runs(log.path):
            norm = next((each for each in run.series if _NORM_NAME.search(each.name)), None)
            loss = next((each for each in run.series if each.role == "loss"), None)
            is_sick = any(event.kind in ("spike", "diverge", "nan") for event in run.events)
            if norm and loss and len(norm) >= _SETTLING + _BASELINE + _RECENT and not is_sick:
                yield Curves(run.name, loss.value, norm.value)


def _row(warning: Callable[[np.ndarray], int | None], runs: list[Curves], logged: list[Curves]) -> list[str]:
    points = [(warning(run.norm), trouble(run.loss)) for run in runs]
    diverged = [(warned, seen) for warned, seen in points if seen is not None]
    notices = [seen - warned for warned, seen in diverged if warned is not None and warned < seen]
    stable = [warned is not None for warned, seen in points if seen is None]
    return [
        f"{len(notices)} of {len(diverged)}",
        f"{sum(notice >= _USEFUL_NOTICE for notice in notices)} of {len(diverged)}",
        f"{np.median(notices):.0f}" if notices else "",
        f"{sum(stable)} of {len(stable)}",
        f"{sum(warning(run.norm) is not None for run in logged)} of {len(logged)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trainers.gradient_norm", description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--curves", type=Path, help="a folder in which trained curves are kept and reused")
    parser.add_argument("--corpus", type=Path, help="restored real logs, to count false alarms on")
    options = parser.parse_args()
    runs = list(trained_runs(options.seeds, options.curves))
    logged = list(healthy_logged_runs(options.corpus)) if options.corpus else []
    diverged = Counter(run.name for run in runs if trouble(run.loss) is not None)
    for name in dict.fromkeys(run.name for run in runs):
        print(f"{name}: {diverged[name]} of {options.seeds} diverged")
    row = "{:17} {:>6} {:>12} {:>12} {:>14} {:>14} {:>12}".format
    useful = f"{_USEFUL_NOTICE}+ steps"
    print(row("rule", "factor", "warned", useful, "median notice", "false: stable", "false: logs"))
    for rule in (single_peak, quick_rise, rise_from_lowest):
        for factor in _FACTORS:
            print(row(rule.__name__, factor, *_row(partial(rule, factor=factor), runs, logged)))


if __name__ == "__main__":
    main()
