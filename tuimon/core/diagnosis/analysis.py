"""The part of a diagnosis that depends on the run's files alone, and so is reused while only time passes."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tuimon.core import limits
from tuimon.core.diagnosis.activity import last_activity
from tuimon.core.diagnosis.completion import finish_message, has_begun_again, last_step_reached
from tuimon.core.diagnosis.detectors import Detector
from tuimon.core.diagnosis.failure import fatal_errors, log_failure
from tuimon.core.diagnosis.finding import Finding, carried_over, most_serious_first
from tuimon.core.diagnosis.milestones import milestones, scored_series
from tuimon.core.diagnosis.non_finite import lasting_nan
from tuimon.core.diagnosis.note_index import LoggedError, NoteIndex
from tuimon.core.diagnosis.progress import progress_of
from tuimon.core.diagnosis.ranks import rank_curves, rank_rows
from tuimon.core.diagnosis.run_data import RunData
from tuimon.core.diagnosis.search import SearchCache
from tuimon.core.diagnosis.status import LogEvidence
from tuimon.core.diagnosis.timeouts import log_timing
from tuimon.core.diagnosis.totals import ConfiguredTotals, totals_in
from tuimon.core.diagnosis.verdict import learning_summary
from tuimon.core.draft import Draft
from tuimon.core.frozen import frozen
from tuimon.core.model import Checkpoint, Event, RankProgress, Series, Setting, points_of
from tuimon.core.rules import Rule
from tuimon.core.store.saved import saved_type
from tuimon.core.wording import count

_log = logging.getLogger(__name__)


@saved_type
class Detections(NamedTuple):
    """What the detectors give for a draft, whatever drafts came before it."""

    results: list[Event | Finding]
    problems: list[str]


# Given the function that runs the detectors, it calls that or returns what it gave for an equal draft.
DetectionSource = Callable[[Callable[[], Detections]], Detections]


@frozen(kw_only=True)
class DraftAnalysis:
    evidence: LogEvidence
    fatal_errors: Sequence[LoggedError]
    events: tuple[Event, ...]
    # The most serious first.
    findings: Sequence[Finding]
    summary: str
    # As the log tells of them, and the series that scores them.
    checkpoints: Sequence[Checkpoint]
    score: Series | None
    rank_curves: dict[int, Series]
    ranks: tuple[RankProgress, ...]
    problems: tuple[str, ...]


class DraftAnalyser:
    """Analyses the successive drafts of one run. It keeps its searches, so an append costs little."""

    def __init__(self, detectors: Sequence[Detector], rules: Sequence[Rule]) -> None:
        self._detectors = (milestones, *detectors)
        self._rules = tuple(rules)
        self._searches = SearchCache()
        self._notes = NoteIndex()
        self._config: Mapping[str, Setting] = {}
        self._totals = ConfiguredTotals()
        self._findings: list[Finding] = []

    def forget_findings(self) -> bool:
        """Carry no finding over to the next draft. Returns whether there was one to carry."""
        findings, self._findings = self._findings, []
        return any(finding.recovery for finding in findings)

    def analyse(self, draft: Draft, source: DetectionSource | None = None) -> DraftAnalysis:
        self._notes = self._notes.updated(draft.notes)
        if draft.config is not self._config and draft.config != self._config:
            self._config, self._totals = draft.config, totals_in(draft.config)
        run = RunData(draft, self._notes, self._searches, self._totals, self._rules)
        # A preview point counts for the step and the summary, but no event may rest on it.
        settled = run
        if any(series.settled < len(series) for series in run.series):
            without_previews = replace(draft, series=tuple(map(_settled_part, draft.series)), step=None)
            settled = RunData(without_previews, self._notes, self._searches, self._totals, self._rules)

        detect = partial(self._detect, settled)
        events, problems = self._take(source(detect) if source else detect(), settled)
        progress = progress_of(run)
        message = finish_message(run, progress)
        errors = fatal_errors(run, message, progress)
        curves, score = rank_curves(settled), scored_series(settled)
        return DraftAnalysis(
            evidence=LogEvidence(
                run=run,
                progress=progress,
                timing=log_timing(run),
                failure=log_failure(run, errors, lasting_nan(settled), message),
                finish=None if has_begun_again(run) else message or last_step_reached(run, progress),
                activity=last_activity(run),
            ),
            fatal_errors=errors,
            events=_in_order(events)[-limits.EVENTS_PER_RUN :],
            findings=self._findings,
            summary=learning_summary(run),
            checkpoints=self._notes.checkpoints.listed(score),
            score=score,
            rank_curves=curves,
            ranks=rank_rows(curves),
            problems=tuple(problems),
        )

    def _detect(self, run: RunData) -> Detections:
        results: list[Event | Finding] = []
        problems = []
        for detect in self._detectors:
            try:
                results += list(detect(run))
            except Exception as error:
                _log.exception("%s failed", detect.__module__)
                problems.append(
                    f"a bug in tuimon's {detect.__module__.rpartition('.')[2]} detector: {error!r}"
                )
        return Detections(results, problems)

    def _take(self, detections: Detections, run: RunData) -> tuple[list[Event], list[str]]:
        """Update the findings. Returns all events, and any problems."""
        results, problems = [*self._notes.events, *detections.results], list(detections.problems)
        findings = [result for result in results if isinstance(result, Finding)]
        kept = carried_over(self._findings, findings, run.series)
        self._findings = most_serious_first([*findings, *kept])
        events = [result.event if isinstance(result, Finding) else result for result in (*results, *kept)]
        if len(events) > limits.EVENTS_PER_RUN:
            problems.append(f"more than {count(limits.EVENTS_PER_RUN)} events; the earliest are left out")
        return events, problems


def _settled_part(series: Series) -> Series:
    end = series.settled
    if end >= len(series):
        return series
    return points_of(series, slice(end), lineage=series.lineage, settled=end)


def _in_order(events: Sequence[Event]) -> tuple[Event, ...]:
    """Sort events by file offset if one file holds them all, and otherwise by step."""
    if len({event.source for event in events}) == 1 and all(event.offset is not None for event in events):
        return tuple(sorted(events, key=lambda event: event.offset or 0))
    return tuple(sorted(events, key=_sort_step))


def _sort_step(event: Event) -> float:
    if event.step is not None:
        return event.step
    return math.inf if event.kind in ("traceback", "error") else -math.inf
