"""Keeps each run's forecast and advice up to date, working only on the sweeps that have changed."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tuimon.core.forecast.peers import sweep_folders, task_of
from tuimon.core.forecast.ranking import Ranking, contest_of
from tuimon.core.forecast.run_curves import RunCurves, ScoreCurve
from tuimon.core.forecast.siblings import FinishedRuns
from tuimon.core.frozen import frozen
from tuimon.core.grouping import grouped
from tuimon.core.model import LIVE_STATUSES, Advice, Forecast, Run
from tuimon.core.wording import number

# A forecast is made again each time that the run has grown by this share.
_GROWTH = 0.01
# A run that has come this far shows how a curve of its sweep ends.
_COMPLETE = 0.98


@frozen
class Outlook:
    """The fields of `Run` that look ahead."""

    forecast: Forecast | None = None
    objective_forecast: Forecast | None = None
    advice: Advice | None = None
    # Its place among its peers at its own step, counted from 1, and how many of them have come that far.
    standing: tuple[int, int] | None = None

    @property
    def remark(self) -> str:
        """What it adds to the verdict of a running run."""
        if self.advice:
            return f"; unlikely to catch {self.advice.leader}"
        forecast = self.forecast or self.objective_forecast
        if forecast is None:
            return ""
        value, low, high = (number(each, 3) for each in (forecast.value, forecast.low, forecast.high))
        return f"; {forecast.series} heading for {value} ({low} to {high})"


NO_OUTLOOK = Outlook()


class _Entry:
    """One run, until it has changed enough to matter."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.state = _state_of(run)
        self.task = task_of(run)
        # By curve: the finished runs that its forecast used, and that forecast.
        self.forecasts: dict[ScoreCurve, tuple[FinishedRuns | None, Forecast | None]] = {}

    @property
    def is_complete(self) -> bool:
        return self.run.status == "finished" or (self.run.progress or 0) >= 1

    @cached_property
    def curves(self) -> RunCurves:
        with np.errstate(all="ignore"):
            return RunCurves(self.run)


class _Sweep:
    def __init__(self) -> None:
        self.entries: list[_Entry] = []
        self.outlooks: dict[str, Outlook] = {}
        self._finished: dict[str, tuple[list[ScoreCurve], FinishedRuns | None]] = {}

    def update(self, entries: list[_Entry]) -> None:
        if entries == self.entries:
            return
        self.entries = entries
        unfinished = [entry for entry in entries if not entry.is_complete]
        keys = {curve.key for entry in unfinished for curve in entry.curves.distinct}
        siblings = {key: self._finished_runs(key) for key in keys}
        rankings = self._rankings() if any(entry.run.status in LIVE_STATUSES for entry in unfinished) else {}
        with np.errstate(all="ignore"):
            self.outlooks = {entry.run.id: _outlook(entry, siblings, rankings) for entry in unfinished}

    def _rankings(self) -> dict[Hashable, Ranking]:
        runs = {curve: entry.run for entry in self.entries if (curve := entry.curves.objective)}
        contests = grouped(runs, contest_of)
        return {key: Ranking({curve: runs[curve] for curve in curves}) for key, curves in contests.items()}

    def _finished_runs(self, key: str) -> FinishedRuns | None:
        complete = (curve for entry in self.entries if entry.is_complete for curve in entry.curves.distinct)
        curves = [curve for curve in complete if curve.key == key and curve.history.progress >= _COMPLETE]
        if key not in self._finished or self._finished[key][0] != curves:
            self._finished[key] = (
                curves,
                FinishedRuns([each.history for each in curves]) if curves else None,
            )
        return self._finished[key][1]


class Forecaster:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._sweeps: dict[tuple[str, Hashable], _Sweep] = {}
        self._folders: tuple[list[str], list[str]] = ([], [])
        self._outlooks: dict[str, Outlook] = {}

    def outlooks(self, runs: Sequence[Run]) -> Mapping[str, Outlook]:
        """By the run's id. Runs that have ended, are half read or have no total are left out."""
        runs = [run for run in runs if run.total_steps and run.step and not run.partial]
        entries = {run.id: self._entry_for(run) for run in runs}
        if entries == self._entries:
            return self._outlooks
        paths = [run.path for run in runs]
        if paths != self._folders[0]:
            self._folders = (paths, sweep_folders(paths))
        folders = dict(zip(entries.values(), self._folders[1], strict=True))
        members = grouped(entries.values(), lambda entry: (folders[entry], entry.task))
        self._entries, self._sweeps = entries, {key: self._sweeps.get(key) or _Sweep() for key in members}
        self._outlooks = {}
        for key, sweep in self._sweeps.items():
            sweep.update(members[key])
            self._outlooks |= sweep.outlooks
        return self._outlooks

    def _entry_for(self, run: Run) -> _Entry:
        entry = self._entries.get(run.id)
        if entry is None or (entry.run is not run and entry.state != _state_of(run)):
            return _Entry(run)
        entry.run = run  # so that points that have been evicted are not held here
        return entry


def _state_of(run: Run) -> Hashable:
    """Changes when the forecast should be made again."""
    growth = math.floor(math.log(max(run.step or 1, 1)) / _GROWTH)
    evaluated = max((each.step[-1] for each in run.series if len(each) and each.split != "train"), default=0)
    evaluated_growth = math.floor(math.log(evaluated) / _GROWTH) if 1 < evaluated < math.inf else 0
    shown = tuple((each.name, each.role, each.split) for each in run.series[:2])
    return (
        growth,
        evaluated_growth,
        run.status,
        run.total_steps,
        run.name,
        run.objective,
        shown,
        len(run.config),
    )


def _forecast(entry: _Entry, curve: ScoreCurve, siblings: FinishedRuns | None) -> Forecast | None:
    if curve not in entry.forecasts or entry.forecasts[curve][0] is not siblings:
        estimate = curve.estimate if curve.history.progress < 1 else None
        if estimate and siblings:
            estimate = siblings.refine(curve.history, estimate)
        entry.forecasts[curve] = (siblings, curve.forecast(estimate) if estimate else None)
    return entry.forecasts[curve][1]


def _outlook(
    entry: _Entry, siblings: Mapping[str, FinishedRuns | None], rankings: Mapping[Hashable, Ranking]
) -> Outlook:
    loss, objective = entry.curves.loss, entry.curves.objective
    outlook = Outlook(
        forecast=_forecast(entry, loss, siblings[loss.key]) if loss else None,
        objective_forecast=_forecast(entry, objective, siblings[objective.key]) if objective else None,
    )
    if objective is None or entry.run.status not in LIVE_STATUSES:
        return outlook
    ranking = rankings[contest_of(objective)]
    return replace(outlook, advice=ranking.advice(objective), standing=ranking.standing(objective))
