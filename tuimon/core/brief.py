"""A short summary of many runs: what needs attention, which is best, and what differs."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from tuimon.core.analysis.compare import ABSENT, setting_of
from tuimon.core.analysis.groups import is_incidental, varying_settings
from tuimon.core.analysis.objective import objective
from tuimon.core.analysis.ordering import by_metric, commonest_objectives, sorted_by
from tuimon.core.diagnosis.attention import needs_attention
from tuimon.core.grouping import grouped
from tuimon.core.model import Event, Run
from tuimon.core.wording import at_step, count, natural_key, number, plural, shortened

_TROUBLED_RUNS = 20
_BEST_RUNS = 5
_RUNS_OF_A_REMARK = 8
_OBJECTIVES = 3
_SETTINGS, _SETTINGS_OF_A_RUN, _VALUES = 8, 4, 8


def brief_lines(runs: Sequence[Run], quote: Callable[[str], str] = str) -> Iterator[str]:
    """Headings, and indented lines. `quote` is applied to every text that comes from a log."""
    yield status_counts(runs)
    distinguishing = _distinguishing_settings(runs)

    def describe(run: Run) -> str:
        own = distinguishing[frozenset(run.config)][:_SETTINGS_OF_A_RUN]
        pairs = [f"{shortened(name, 30)}={shortened(setting_of(run, name), 24)}" for name in own]
        settings = " ".join(pair for pair in pairs if pair not in run.name)
        return quote(shortened(run.name, 100)) + (f" ({quote(settings)})" if settings else "")

    yield from _attention(runs, describe, quote)
    yield from _lesser_remarks(runs, quote)
    yield from _best(runs, describe, quote)
    yield from _differences(varying_settings(runs), quote)


def status_counts(runs: Sequence[Run]) -> str:
    statuses = Counter(run.status for run in sorted_by(runs, "status").runs)
    return f"{plural(len(runs), 'run')}: " + ", ".join(f"{count(n)} {word}" for word, n in statuses.items())


def needing_attention(runs: Sequence[Run]) -> list[Run]:
    """The runs that need attention, those with the gravest status first."""
    return sorted_by([run for run in runs if needs_attention(run)], "status").runs


def location(event: Event) -> str:
    """`file:line`, as far as it is known."""
    if event.source and event.line:
        return f"{event.source}:{event.line}"
    return event.source or ""


def event_text(event: Event) -> str:
    return f"{event.kind}{at_step(event.step)}: {event.text}"


def _distinguishing_settings(runs: Sequence[Run]) -> dict[frozenset[str], list[str]]:
    """For the runs of each script, known by its settings' names: those that tell these runs apart."""
    distinguishing = {}
    for script, own in grouped(runs, lambda run: frozenset(run.config)).items():
        varying = varying_settings(own)
        distinguishing[script] = [name for name in varying if not is_incidental(name, varying[name])] or [
            *varying
        ]
    return distinguishing


def _attention(
    runs: Sequence[Run], describe: Callable[[Run], str], quote: Callable[[str], str]
) -> Iterator[str]:
    troubled = needing_attention(runs)
    yield "Needs attention" if troubled else "Nothing needs attention"
    for run in troubled[:_TROUBLED_RUNS]:
        yield f"  {describe(run)}: " + "; ".join(_trouble_clauses(run, quote))
    if rest := Counter(run.cause or run.status for run in troubled[_TROUBLED_RUNS:]):
        yield "  and " + ", ".join(f"{count(tally)} more {word}" for word, tally in rest.items())


def _trouble_clauses(run: Run, quote: Callable[[str], str]) -> Iterator[str]:
    yield quote(shortened(run.verdict, 200))
    if kinds := dict.fromkeys(event.kind for event in run.findings if event.text not in run.verdict):
        yield f"also {', '.join(kinds)}"
    if run.note:
        yield f"note: {quote(shortened(run.note, 100))}"
    if run.advice:
        yield f"advice: {run.advice.action}"
    if run.problems:
        yield quote(shortened(run.problems[0], 100))
    if run.evidence and run.evidence.line:
        yield quote(location(run.evidence))


def _lesser_remarks(runs: Sequence[Run], quote: Callable[[str], str]) -> Iterator[str]:
    """One line for each finding or advice of the runs that need no attention."""
    names: dict[str, list[str]] = defaultdict(list)
    for run in runs:
        if not (needs_attention(run) or run.acknowledged):
            for remark in _remarks(run):
                names[remark].append(quote(shortened(run.name, 100)))
    if names:
        yield "Also noted"
    for remark, own in sorted(names.items()):
        more = f" and {count(len(own) - _RUNS_OF_A_REMARK)} more" if len(own) > _RUNS_OF_A_REMARK else ""
        yield f"  {remark}: {', '.join(own[:_RUNS_OF_A_REMARK])}{more}"


def _remarks(run: Run) -> set[str]:
    remarks: set[str] = {event.kind for event in run.findings if event.kind != "spike"}
    if run.advice:
        remarks.add(f"advice to {run.advice.action}")
    if run.status == "stopped":
        remarks.add("stopped")
    return remarks


def _best(runs: Sequence[Run], describe: Callable[[Run], str], quote: Callable[[str], str]) -> Iterator[str]:
    objectives = [metric for metric in commonest_objectives(runs) if metric.series.better]
    for metric in objectives[:_OBJECTIVES]:
        peers = [run for run in runs if (own := objective(run)) and own.key == metric.key]
        ordering = by_metric(peers, metric.key, metric)
        values = [(run, ordering.value(run)) for run in ordering.runs]
        ranked = [(run, value) for run, value in values if isinstance(value, float) and math.isfinite(value)]
        yield f"Best {quote(shortened(metric.label, 60))}, of {plural(len(ranked), 'run')}"
        for run, value in ranked[:_BEST_RUNS]:
            yield f"  {number(value)}  {describe(run)}: {run.status}"
    if len(objectives) > _OBJECTIVES:
        yield f"  and {plural(len(objectives) - _OBJECTIVES, 'other objective')}"


def _differences(varying: dict[str, tuple[str, ...]], quote: Callable[[str], str]) -> Iterator[str]:
    if varying:
        yield "Settings that differ"
    for name, values in list(varying.items())[:_SETTINGS]:
        distinct = sorted(set(values) - {ABSENT}, key=natural_key)
        listed = f"{shortened(name, 60)}: " + ", ".join(shortened(each, 24) for each in distinct[:_VALUES])
        more = f" and {count(len(distinct) - _VALUES)} more" if len(distinct) > _VALUES else ""
        lacking = f"; not set in {plural(values.count(ABSENT), 'run')}" if ABSENT in values else ""
        yield f"  {quote(listed)}{more}{lacking}"
    if len(varying) > _SETTINGS:
        yield f"  and {plural(len(varying) - _SETTINGS, 'other setting')}"
