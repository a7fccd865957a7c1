"""A rule of the user's that has fired."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.analysis.metrics import metrics_named, metrics_of
from tuimon.core.diagnosis.finding import Finding
from tuimon.core.diagnosis.run_data import RunData, event_at, timeline_rows
from tuimon.core.frozen import frozen
from tuimon.core.model import Event, Series
from tuimon.core.rules import Rule
from tuimon.core.store.column import Floats, Ints, Mask
from tuimon.core.vocabulary import names
from tuimon.core.wording import number

_COMPARISONS = {
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "<=": np.less_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def detect(run: RunData) -> Iterator[Event | Finding]:
    known = metrics_of(run.series) if run.rules else {}
    for rule in run.rules:
        search = _RuleSearch(rule)
        named = [series for metric in metrics_named(known, rule.metric) for series in metric.devices]
        searched = [(series, run.hits(search, series)) for series in named]
        fired = [(series, edges) for series, edges in searched if len(edges)]
        if fired:
            # Ranks log one metric each. The first to fire speaks for all, so that a rule alerts once.
            yield from _episodes(rule, *min(fired, key=lambda each: each[0].step[each[1][0]]))


def _episodes(rule: Rule, series: Series, edges: Ints) -> Iterator[Event | Finding]:
    for index, repeats in timeline_rows(edges[::2]):
        text = f"{rule.text}: {names.label(series)} is {number(series.value[index])}"
        event = event_at("rule", series, index, text, repeats)
        yield Finding(event, f"rule {rule.text}") if index == edges[-1] else event


@frozen
class _RuleSearch:
    """A `PointSearch` for the indices at which the rule starts and stops firing, alternately."""

    rule: Rule

    def __call__(self, series: Series, start: int, stop: int, earlier: Ints) -> Ints:
        was_firing = len(earlier) % 2 == 1
        first = start if was_firing else self._streak_start(series, start)
        holds = self._holds(series.value[first:stop])
        index = np.arange(first, stop)
        streak_start = np.maximum.accumulate(np.where(holds, first, index + 1)).clip(max=stop - 1)
        is_long_enough = self._durations(series, streak_start, index) >= self.rule.duration
        if was_firing:
            is_long_enough |= streak_start == first
        # A streak fires from its first long-enough point to its end, even if the step then goes back.
        last_long_enough = np.maximum.accumulate(np.where(is_long_enough & holds, index, -1))
        fires = holds & (last_long_enough >= streak_start)
        return np.flatnonzero(np.diff(fires[start - first :], prepend=was_firing)) + start

    def _holds(self, values: Floats) -> Mask:
        holds: Mask = _COMPARISONS[self.rule.operator](values, self.rule.threshold) & ~np.isnan(values)
        return holds

    def _streak_start(self, series: Series, end: int) -> int:
        """The first index from which the comparison holds at every point before `end`."""
        window = 64
        while True:
            first = max(0, end - window)
            breaks = np.flatnonzero(~self._holds(series.value[first:end]))
            if len(breaks):
                return first + int(breaks[-1]) + 1
            if first == 0:
                return 0
            window *= 4

    def _durations(self, series: Series, first: Ints, last: Ints) -> Floats:
        """Steps, epochs and points count both ends: steps 1 to 20 are 20 steps."""
        points = last - first + 1.0
        if self.rule.unit == "seconds":
            return series.time[last] - series.time[first]
        if self.rule.unit == "epochs":
            return np.floor(series.epoch[last] - series.epoch[first]) + 1
        if self.rule.unit == "steps":
            steps = series.step[last] - series.step[first] + 1
            return np.where(np.isnan(steps), points, steps)
        return points
