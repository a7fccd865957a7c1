"""Compares what tuimon reads in a log with the log's labels."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np

import tuimon
from training.corpus import Json, neutral_suffix
from training.truth import RestoredLog, TrueSeries, parse_number
from tuimon import Run

CHECKS = ("loss", "curves", "runs", "empty", "failure", "calm", "finished", "events", "config")
LEAST_F1 = 0.99
# Which redraws of a progress bar are points is partly a matter of taste.
LEAST_F1_REDRAWN = 0.95
LEAST_RIGHT_STEPS = 0.95
# Old enough that no run counts as running or stalled.
AGE_SECONDS = 30 * 24 * 3600


@dataclass
class ReadCurve:
    """The series of one name, role and split, joined over the runs of a log."""

    name: str
    role: str
    split: str
    values: list[int] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    goes_back: bool = False
    # Where the last point of each epoch stands among the values.
    epoch_ends: list[int] = field(default_factory=list)

    def at_epoch_ends(self) -> ReadCurve:
        values, steps = (
            [self.values[at] for at in self.epoch_ends],
            [self.steps[at] for at in self.epoch_ends],
        )
        return replace(self, values=values, steps=steps, epoch_ends=[])


def read_runs(path: Path) -> list[Run]:
    with neutral_copy(path) as copy:
        return tuimon.load(copy)


@contextmanager
def neutral_copy(path: Path) -> Iterator[Path]:
    """An old copy of the log under a neutral name, so that only its content counts."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "train" + neutral_suffix(path.name))
        shutil.copyfile(path, copy)
        written = time.time() - AGE_SECONDS
        os.utime(copy, (written, written))
        yield copy


def judge(log: RestoredLog, runs: Sequence[Run]) -> dict[str, list[str]]:
    """The faults under each check that applies to this log. A check holds if its list is empty."""
    labelled = log.series()
    faults = _curve_faults(labelled, runs) | _ending_faults(log.truth, runs)
    if log.truth.get("runs") or "run_points" in log.truth:
        by_epoch = any(each.role == "loss" and each.is_of_full_bars for each in labelled)
        faults["runs"] = _run_faults(log.truth, runs, by_epoch=by_epoch)
    if log.truth.get("runs") == 0:
        faults["empty"] = [f"shows {each.name!r}" for run in runs for each in run.series]
    if log.truth.get("events"):
        faults["events"] = _event_faults(log.truth["events"], runs)
    if log.truth.get("config"):
        faults["config"] = _setting_faults(log.truth["config"], runs)
    return faults


def totals(judged: Collection[dict[str, list[str]]]) -> dict[str, tuple[int, int]]:
    """For each check, the number of logs for which it holds and the number to which it applies."""
    counts = {}
    for check in CHECKS:
        results = [faults[check] for faults in judged if check in faults]
        if results:
            counts[check] = (results.count([]), len(results))
    return counts


def rounded(values: Sequence[float] | np.ndarray) -> list[int]:
    """Codes that are equal when the numbers agree to six digits in single precision, NaN included."""
    with np.errstate(all="ignore"):
        singles = np.asarray(values, dtype=np.float32).astype(np.float64)
        unit = 10.0 ** (np.floor(np.log10(np.abs(singles))) - 5)
        near = np.where(np.isfinite(singles) & (singles != 0), np.rint(singles / unit) * unit, singles)
        # Adding zero turns -0.0 into 0.0.
        codes: list[int] = (
            np.where(np.isnan(near), np.nan, near + 0.0).astype(np.float32).view(np.int32).tolist()
        )
    return codes


def joined_curves(runs: Sequence[Run]) -> list[ReadCurve]:
    """Each series with all its devices together, and again for each device. Main losses join by role."""
    curves: dict[tuple[str | None, ...], ReadCurve] = {}
    for run in runs:
        resumed = any(event.kind == "resume" for event in run.events)
        for series in run.series:
            name = None if series.role == "loss" else series.name
            known_steps = series.step[np.isfinite(series.step)]
            for device in {None, series.device}:
                empty = ReadCurve(series.name, series.role, series.split)
                curve = curves.setdefault((name, series.role, series.split, device), empty)
                is_end = np.append(np.abs(np.diff(series.epoch)) > 0, True)
                curve.epoch_ends += (len(curve.values) + np.flatnonzero(is_end[: len(series)])).tolist()
                curve.values += rounded(series.value)
                curve.steps += series.step.tolist()
                if not resumed and np.any(np.diff(known_steps) < 0):
                    curve.goes_back = True
    return list(curves.values())


def series_fault(true: TrueSeries, curves: Sequence[ReadCurve]) -> str | None:
    """Why none of the curves is the labelled series; None if one is."""
    wanted = rounded(true.values)
    distinct = set(wanted)
    if true.is_of_full_bars:
        curves = [*curves, *(curve.at_epoch_ends() for curve in curves)]
    overlaps = [
        0.0 if distinct.isdisjoint(curve.values) else _overlap(wanted, curve.values, true) for curve in curves
    ]
    if not any(overlaps):
        return f"none of its {len(wanted)} points found"
    least = LEAST_F1_REDRAWN if true.redrawn or true.is_of_full_bars else LEAST_F1
    if max(overlaps) < least:
        nearest = curves[overlaps.index(max(overlaps))]
        return (
            f"{len(wanted)} points wanted; {nearest.name!r} has {len(nearest.values)}, F1 {max(overlaps):.2f}"
        )
    close = [curve for curve, overlap in zip(curves, overlaps, strict=True) if overlap >= least]
    faults = [_naming_fault(true, curve) or _step_fault(true, curve) for curve in close]
    return None if None in faults else faults[0]


def _overlap(wanted: list[int], read: list[int], true: TrueSeries) -> float:
    if true.redrawn or true.is_of_full_bars:
        return _f1(set(wanted), set(read))
    # A line that every rank prints may be read once.
    without_repeats = [value for value, _ in groupby(wanted)]
    ways = [wanted, without_repeats] if len(without_repeats) > 1 else [wanted]
    if true.steps:
        ways.append([value for (_, value), _ in groupby(zip(true.steps, wanted, strict=True))])
    return max(_f1(each, read) for each in ways)


def _f1(wanted: Collection[int], read: Collection[int]) -> float:
    common = (Counter(wanted) & Counter(read)).total()
    return 2 * common / (len(wanted) + len(read)) if common else 0.0


def _naming_fault(true: TrueSeries, curve: ReadCurve) -> str | None:
    if true.role != "metric" and true.role != curve.role:
        return f"{curve.name!r} has role {curve.role}"
    if (true.split == "train") != (curve.split == "train"):
        return f"{curve.name!r} has split {curve.split}"
    label_words = _words(true.label)
    if label_words and label_words.isdisjoint(_words(curve.name) | {curve.split}):
        return f"named {curve.name!r}"
    return None


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name.lower()))


def _step_fault(true: TrueSeries, curve: ReadCurve) -> str | None:
    if true.steps is None:
        return "its steps go backwards" if curve.goes_back else None
    read = set(zip(curve.steps, curve.values, strict=True))
    right = read.intersection(zip(true.steps, rounded(true.values), strict=True))
    return None if len(right) >= LEAST_RIGHT_STEPS * len(read) else "wrong steps"


def _curve_faults(labelled: list[TrueSeries], runs: Sequence[Run]) -> dict[str, list[str]]:
    curves = joined_curves(runs)
    faults: dict[str, list[str]] = defaultdict(list)
    for true in labelled:
        fault = series_fault(true, curves)
        found = [f"{true.split} {true.label or true.role}: {fault}"] if fault else []
        faults["curves"] += found
        if true.role == "loss":
            faults["loss"] += found
    for run in runs:
        names = sorted({series.name for series in run.series if series.role == "loss"})
        if len(names) > 1:
            faults["curves"].append(f"one run has several main losses: {names}")
    return dict(faults)


def _run_faults(truth: Json, runs: Sequence[Run], *, by_epoch: bool) -> list[str]:
    """With `by_epoch`, the labels count only the last point of each epoch."""
    losses = [[each for each in run.series if each.role == "loss"] for run in runs if run.series]
    sizes = [sum(len(np.unique(each.epoch) if by_epoch else each) for each in own) for own in losses]
    faults = []
    if truth.get("runs") and truth["runs"] != len(sizes):
        faults.append(f"{len(sizes)} runs, not {truth['runs']}")
    if "run_points" in truth and sorted(truth["run_points"]) != sorted(sizes):
        faults.append(f"run sizes {sizes}, not {truth['run_points']}")
    return faults


def _ending_faults(truth: Json, runs: Sequence[Run]) -> dict[str, list[str]]:
    """Judge the run that reaches furthest down the log."""
    in_order = sorted(runs, key=lambda run: run.last_line or 0)
    status, cause = (in_order[-1].status, in_order[-1].cause) if runs else (None, None)
    match truth.get("status"):
        case "failed":
            holds = {"failure": status == "failed" and cause in truth["cause"].split("|")}
        case "finished":
            holds = {"calm": status != "failed", "finished": status == "finished"}
        case "stopped":
            holds = {"calm": status not in ("failed", "finished")}
        case "unsure":
            holds = {}
        case _:
            holds = {"calm": status != "failed"}
    fault = f"ends {status} ({cause}), labelled {truth.get('status')} ({truth.get('cause')})"
    return {check: [] if right else [fault] for check, right in holds.items()}


def _event_faults(wanted: dict[str, int], runs: Sequence[Run]) -> list[str]:
    faults = []
    for kind, count in wanted.items():
        read = sum(event.count for run in runs for event in run.events if event.kind == kind)
        if read != count:
            faults.append(f"{read} {kind} events, not {count}")
    return faults


def _setting_faults(wanted: Json, runs: Sequence[Run]) -> list[str]:
    settings = [item for run in runs for item in run.config.items()]
    faults = []
    for name, value in wanted.items():
        read = [each for key, each in settings if key == name or key.endswith("." + name)]
        if _comparable(value) not in map(_comparable, read):
            faults.append(f"{name} is {read[:3]}, not {value}")
    return faults


def _comparable(setting: object) -> str:
    try:
        number = float(setting) if isinstance(setting, int | float) else parse_number(str(setting))
    except ValueError:
        return str(setting).lower()
    return str(rounded([number])[0])
