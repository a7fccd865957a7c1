"""What each tool answers."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from tuimon.core.analysis.compare import ABSENT, at_same_step
from tuimon.core.analysis.curve import StepCurve
from tuimon.core.analysis.groups import varying_settings
from tuimon.core.analysis.metrics import Metric, main_metric, metrics
from tuimon.core.analysis.objective import find_metric, objective
from tuimon.core.analysis.ordering import Ordering, sorted_by
from tuimon.core.analysis.query import QueryError, select
from tuimon.core.analysis.thinning import points_at, thinned
from tuimon.core.brief import brief_lines, location
from tuimon.core.diagnosis.kinds import NEWS, counts, parse_kinds
from tuimon.core.engine.catalog import Catalog
from tuimon.core.engine.excerpts import LogLine, evidence_lines, lines_around, offset_of_line, search
from tuimon.core.io.files import reason
from tuimon.core.model import LIVE_STATUSES, Event, Run
from tuimon.core.wording import at_step, count, number, plural
from tuimon.mcp.live_runs import LiveRuns, find_run
from tuimon.mcp.protocol import ToolError
from tuimon.mcp.quoting import answer, quoted

_PROBLEMS, _EVENTS, _METRICS, _SETTINGS = 3, 12, 12, 30


class Answers:
    """Each method is a tool. Its first argument is set when the call is cancelled."""

    def __init__(self, runs: LiveRuns, *, reveal_secrets: bool) -> None:
        self._runs = runs
        self._reveal_secrets = reveal_secrets

    def list_runs(
        self, _: threading.Event, filter: str = "", sort: str = "status", limit: int = 20, offset: int = 0
    ) -> str:
        snapshot = self._runs.current().snapshot
        with _as_tool_errors():
            ordering = sorted_by(select(snapshot.runs, filter), sort)
        runs = ordering.runs
        lines = [f"Problem: {quoted(problem)}" for problem in snapshot.problems[:_PROBLEMS]]
        if not runs:
            return answer([*lines, f"No run{' meets the filter' if snapshot.runs else ' was found'}."])
        is_overview = not filter and sort == "status" and not offset
        lines += brief_lines(runs, quoted) if is_overview else []
        shown = runs[offset : offset + limit]
        lines.append(f"Runs {offset + 1} to {offset + len(shown)} of {len(runs)}, by {sort}")
        for run in shown:
            # The overview has given the verdicts that matter.
            state = f"{run.status}{at_step(run.step)}" if is_overview else quoted(run.verdict)
            lines.append(f"  {quoted(run.name)}: {state}{_sorted_value(ordering, run) or _result(run)}")
        return answer(lines, "use filter or offset")

    def explain_run(self, _: threading.Event, run: str) -> str:
        catalog, (found,) = self._runs.with_all_points([run])
        return answer(self._explanation(catalog, found))

    def get_curve(
        self,
        _: threading.Event,
        run: str,
        series: str = "",
        points: int = 40,
        from_step: float = -math.inf,
        to_step: float = math.inf,
    ) -> str:
        (found,) = self._runs.with_all_points([run])[1]
        metric = _metric(found, series)
        indices = metric.curves[0].indices_between(from_step, to_step)
        shown = thinned(points_at(metric.series, indices), points)
        device = f" of device {quoted(metric.series.device)}" if metric.series.device else ""
        title = f"{quoted(metric.label)}{device}: {len(shown)} of {plural(len(indices), 'point')}"
        rows = (f"{step:.10g},{value:.6g}" for step, value in zip(shown.step, shown.value, strict=True))
        return answer([f"{title}, with the extremes kept", "step,value", *rows])

    def compare_runs(self, _: threading.Event, runs: list[str]) -> str:
        if not 2 <= len(runs) <= 8:
            raise ToolError("name from 2 to 8 runs")
        found = self._runs.with_all_points(runs)[1]
        lines = [f"{place}. {quoted(run.name)}: {quoted(run.verdict)}" for place, run in enumerate(found, 1)]
        settings = [
            f"  {quoted(name)}: {' | '.join(quoted(value[:60]) for value in values)}"
            for name, values in varying_settings(found).items()
        ]
        figures = [
            f"  {quoted(each.label)}{at_step(each.step)}: "
            + " | ".join(ABSENT if value is None else number(value) for value in each.values)
            for each in at_same_step(found)
        ]
        lines += _section("Settings that differ", settings, _SETTINGS) or ["No setting differs"]
        return answer([*lines, *_section("Metrics at the last step that all reached", figures, _SETTINGS)])

    def read_log(
        self,
        _: threading.Event,
        run: str,
        step: float | None = None,
        line: int | None = None,
        lines: int = 20,
    ) -> str:
        catalog, (found,) = self._runs.with_all_points([run])
        source = _logs(found)[0]
        with _as_tool_errors():
            if step is not None:
                source, offset, line = _place_of_step(found, step)
            elif line is not None or found.last_line is not None:
                line = line or max(1, (found.last_line or 1) - lines // 2)
                offset = offset_of_line(catalog.log(source), line)
            else:
                offset = max(0, catalog.log(source).size - 1)
            around = (lines - 1 - lines // 2, lines // 2)
            excerpt = lines_around(
                catalog.log(source), offset, line, *around, reveal_secrets=self._reveal_secrets
            )
        return answer([quoted(source), *map(_log_line, excerpt)], "ask for fewer lines")

    def search_log(self, cancelled: threading.Event, run: str, text: str, limit: int = 20) -> str:
        if not text.strip():
            raise ToolError("the text is empty")
        catalog, (found,) = self._runs.with_all_points([run])
        lines: list[str] = []
        total = 0
        with _as_tool_errors():
            for source in _logs(found):
                heading = [quoted(source)]
                for match in search(catalog.log(source), text, reveal_secrets=self._reveal_secrets):
                    if cancelled.is_set():
                        break
                    total += 1
                    if total <= limit:
                        lines, heading = [*lines, *heading, _log_line(match)], []
        return answer([f"{plural(total, 'line')} found; {min(total, limit)} shown", *lines])

    def wait_for_event(
        self, cancelled: threading.Event, run: str = "", kinds: str = NEWS, timeout_seconds: float = 50
    ) -> str:
        with _as_tool_errors():
            wanted = parse_kinds(kinds)
        run_id = find_run(self._runs.current().snapshot.runs, run).id if run else None

        def is_wanted(each: Run, event: Event) -> bool:
            return run_id in (None, each.id) and counts(wanted, each, event)

        news = self._runs.next_events(is_wanted, timeout_seconds, cancelled, _EVENTS)
        if news:
            return answer(f"{quoted(each.name)} ({each.status}): {_event(event)}" for each, event in news)
        runs = [each for each in self._runs.current().snapshot.runs if run_id in (None, each.id)]
        live = sum(each.status in LIVE_STATUSES for each in runs)
        return answer([f"Nothing happened. Of {plural(len(runs), 'run')}, {count(live)} may still go on."])

    def _explanation(self, catalog: Catalog, run: Run) -> Iterator[str]:
        yield f"{quoted(run.name)} in {quoted(run.path)}"
        yield f"Status {run.status}{f', cause {run.cause}' if run.cause else ''}: {quoted(run.verdict)}"
        yield from (f"Problem: {quoted(problem)}" for problem in run.problems[:_PROBLEMS])
        yield from (f"Not sure of the {each.topic}: {quoted(each.choice)}" for each in run.doubts[:_PROBLEMS])
        if run.advice:
            yield f"Advice: {run.advice.action}, as {quoted(run.advice.reason)}"
        if run.evidence and run.status not in ("running", "finished"):
            yield f"Evidence: {_event(run.evidence)}"
        with _as_tool_errors():
            yield from map(_log_line, evidence_lines(catalog, run, 8, 2, reveal_secrets=self._reveal_secrets))
        yield from _section("Findings", [f"  {_event(event)}" for event in run.findings], _EVENTS)
        yield from _chosen_checkpoints(run)
        yield from _section(
            "Metrics", [f"  {_last_and_best(each)}" for each in metrics(run).values()], _METRICS
        )
        settings = [f"  {quoted(f'{name}={value}'[:100])}" for name, value in run.config.items()]
        yield from _section("Settings", settings, _SETTINGS)


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except (QueryError, ValueError) as error:
        raise ToolError(quoted(str(error))) from None
    except OSError as error:
        raise ToolError(f"the log cannot be read: {reason(error)}") from None


def _metric(run: Run, name: str) -> Metric:
    metric = find_metric(run, name) if name else main_metric(run)
    if metric is None:
        known = ", ".join(quoted(each.label[:60]) for each in list(metrics(run).values())[:_SETTINGS])
        raise ToolError(f"the run has no such series; it has {known or 'none'}")
    return metric


def _logs(run: Run) -> Sequence[str]:
    if not run.logs:
        raise ToolError("the run has no text log, only a tracker's files")
    return run.logs


def _place_of_step(run: Run, step: float) -> tuple[str, int, int | None]:
    """The log, the offset and the line of the point that is nearest to the step."""
    for series in filter(len, run.series):
        if series.source and series.offset is not None:
            index = StepCurve(series).nearest(step)
            line = None if series.line is None else int(series.line[index])
            return series.source, int(series.offset[index]), line
    raise ToolError("no line of the run's log is known to hold a step; use line, or search_log")


def _section(title: str, lines: Sequence[str], most: int) -> Iterable[str]:
    more = [f"  and {count(len(lines) - most)} more"] if len(lines) > most else []
    return [title, *lines[:most], *more] if lines else []


def _chosen_checkpoints(run: Run) -> Iterator[str]:
    for each in run.checkpoints:
        roles = {"best": each.is_best, "to resume from": each.is_resume_point}
        if words := " and ".join(role for role, applies in roles.items() if applies):
            yield f"Checkpoint, {words}: {quoted(each.path)}{at_step(each.step)}"


def _sorted_value(ordering: Ordering, run: Run) -> str:
    """The setting or the metric that the runs are sorted by, if they are."""
    if not ordering.title:
        return ""
    value = ordering.value(run)
    if value is None:
        return f"; no {quoted(ordering.title)}"
    return f"; {quoted(ordering.title)} {number(value) if isinstance(value, float) else quoted(str(value))}"


def _result(run: Run) -> str:
    metric = objective(run)
    return f"; {_last_and_best(metric)}" if metric else ""


def _last_and_best(metric: Metric) -> str:
    best = f", best {number(metric.best)}" if metric.series.better else ""
    return f"{quoted(metric.label)} last {number(metric.last)}{best}"


def _event(event: Event) -> str:
    place = f" in {quoted(location(event))}" if event.line else ""
    return f"{event.kind}{at_step(event.step)}{place}: {quoted(event.text)}"


def _log_line(line: LogLine) -> str:
    return f"{'>' if line.is_marked else ' '}{line.number or ''} {quoted(line.text)}"
