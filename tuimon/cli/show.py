"""`tuimon show`: a static report to paste into a chat."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from tuimon.cli.options import add_paths, add_selection
from tuimon.cli.output import Page
from tuimon.cli.reading import evidence_of, listed, open_targets, read_chosen, read_runs, say_if_none
from tuimon.core.analysis.metrics import held_out, metrics
from tuimon.core.brief import brief_lines, location
from tuimon.core.engine.excerpts import LogLine
from tuimon.core.model import Event, Run
from tuimon.core.wording import count, number, plural, shortened
from tuimon.ui import recovery
from tuimon.ui.glyphs import EVENTS, STATUS

_WIDTH = 100
_METRICS, _EVENTS, _RANK_ROWS = 16, 20, 8
_LINES_BEFORE, _LINES_AFTER = 12, 4


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    parser.add_argument(
        "--brief", action="store_true", help="one page: what needs attention, which is best, and what differs"
    )


def run(args: Namespace) -> int:
    page = Page(args.ascii)
    if args.brief:
        _print_brief(page, args)
        return 0
    page.width = min(page.width, _WIDTH)
    with open_targets(args) as targets:
        catalog = read_chosen(targets, args)
        evidence = evidence_of(catalog, args, _LINES_BEFORE, _LINES_AFTER)
        runs = listed(catalog.snapshot.runs, args)
        say_if_none(runs, args)
        for place, each in enumerate(runs):
            if place:
                page.line()
                page.line("─" * page.width, "muted")
            _print_run(page, each, evidence.get(each.id, ()))
    return 0


def _print_run(page: Page, run: Run, evidence: Sequence[LogLine]) -> None:
    symbol, style = STATUS[run.status]
    page.line(f"{run.name}  ({run.path})", "heading")
    page.line(f"{symbol} {run.verdict}", style)
    if run.marks_text:
        page.line(run.marks_text)
    _print_charts(page, run)
    _print_metrics(page, run)
    _print_checkpoints(page, run)
    _print_ranks(page, run)
    _print_events(page, run)
    if run.evidence and run.status in ("failed", "stalled"):
        _print_excerpt(page, run.evidence, evidence)


def _print_brief(page: Page, args: Namespace) -> None:
    runs = listed(read_runs(args), args)
    say_if_none(runs, args)
    for line in brief_lines(runs) if runs else ():
        page.line(line, None if line.startswith(" ") else "heading")


def _print_charts(page: Page, run: Run) -> None:
    """The leading metric with its validation curves, then the first other score and the throughput."""
    from tuimon.ui.chart import static_chart

    curves = [metric for metric in metrics(run).values() if len(metric.series) > 1]
    if not curves:
        return
    first = [curves[0], *held_out(run, curves[0])]
    rest = [metric for metric in curves if metric not in first]
    scores = [metric for metric in rest if metric.series.better and metric.series.split != "train"]
    speeds = [metric for metric in rest if metric.series.role == "throughput"]
    for together, height in ((first, 14), (scores[:1], 8), (speeds[:1], 8)):
        if together:
            page.line()
            labels = [metric.label for metric in together]
            numbered = [f"{place} {label}" for place, label in enumerate(labels, 1)]
            page.line("   ".join(numbered if len(labels) > 1 else labels), "heading")
            # Without colour, one device stands for all.
            series = [metric.series for metric in together]
            for line in static_chart(series, page.width, height, ascii_only=page.ascii_only):
                page.line(line)


def _print_metrics(page: Page, run: Run) -> None:
    known = list(metrics(run).values())
    if not known:
        return
    rows = [
        (shortened(each.label, 40), number(each.last), number(each.best) if each.series.better else "")
        for each in known[:_METRICS]
    ]
    page.line()
    page.table([("metric", "last", "best"), *rows], right=(1, 2), styles=["heading"])
    if len(known) > _METRICS:
        page.line(f"and {plural(len(known) - _METRICS, 'other metric')}", "muted")


def _print_checkpoints(page: Page, run: Run) -> None:
    if choices := recovery.checkpoint_choices(run):
        page.line()
        page.line(plural(len(run.checkpoints), "checkpoint"), "heading")
        page.table(choices)


def _print_ranks(page: Page, run: Run) -> None:
    """The suspects first. Ranks at the same step share a row, with the last write of any of them."""
    if not recovery.points_to_ranks(run):
        return
    suspects, furthest = set(run.suspect_ranks), recovery.furthest_step(run)
    ordered = recovery.ranks_by_suspicion(run)
    groups = [list(alike) for _, alike in groupby(ordered, lambda each: (each.rank in suspects, each.step))]
    rows = []
    for group in groups[:_RANK_ROWS]:
        first = group[0]
        last_write = max((each.last_write for each in group if each.last_write is not None), default=None)
        rows.append(
            (
                shortened(recovery.rank_ranges(each.rank for each in group), 32),
                "" if first.step is None else count(first.step),
                _time_text(last_write, "%b %d %H:%M:%S"),
                recovery.rank_remark(first, is_suspect=first.rank in suspects, furthest=furthest),
            )
        )
    page.line()
    page.table([("ranks", "last step", "last write", ""), *rows], right=(1,), styles=["heading"])
    if left_out := sum(map(len, groups[_RANK_ROWS:])):
        page.line(f"and {plural(left_out, 'other rank')}", "muted")


def _print_events(page: Page, run: Run) -> None:
    """The gravest events, and of each routine kind only the latest."""
    latest = {event.kind: place for place, event in enumerate(run.events)}
    gravity = list(EVENTS)
    places = [
        place
        for place, event in enumerate(run.events)
        if event.kind not in ("epoch", "eval", "best", "checkpoint") or latest[event.kind] == place
    ]
    gravest = sorted(places, key=lambda place: gravity.index(run.events[place].kind))[-_EVENTS:]
    events = [run.events[place] for place in sorted(gravest)]
    if not events:
        return
    rows = [_event_row(event, page.width - 42) for event in events]
    page.line()
    styles = ["heading", *(EVENTS[event.kind][1] for event in events)]
    page.table([("event", "step", "time", ""), *rows], right=(1,), styles=styles)
    if len(events) < len(run.events):
        page.line(f"and {plural(len(run.events) - len(events), 'lesser event')}", "muted")


def _event_row(event: Event, room: int) -> tuple[str, ...]:
    repeats = f" ×{count(event.count)}" if event.count > 1 else ""
    is_finding = EVENTS[event.kind][1] == "warn" and event.kind != "warning"
    text = event.text if is_finding else shortened(event.text, max(20, room - len(repeats)))
    return (
        f"{EVENTS[event.kind][0]} {event.kind}",
        "" if event.step is None else count(event.step),
        _time_text(event.time, "%b %d %H:%M"),
        text + repeats,
    )


def _time_text(moment: float | None, layout: str) -> str:
    with suppress(OverflowError, OSError, ValueError):
        return "" if moment is None else time.strftime(layout, time.localtime(moment))
    return ""


def _print_excerpt(page: Page, event: Event, lines: Sequence[LogLine]) -> None:
    if lines:
        page.line()
        page.line(location(event), "heading")
    for line in lines:
        page.line(f"> {line.text}" if line.is_marked else f"  {line.text}", "bad" if line.is_marked else None)
