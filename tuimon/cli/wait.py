"""`tuimon wait`: blocks until the runs have ended, so that a script can go on."""

from __future__ import annotations

import math
import time
from argparse import ArgumentParser, Namespace

from tuimon.cli.check import print_verdicts
from tuimon.cli.kinds import add_kinds
from tuimon.cli.options import add_paths, add_selection, seconds_in
from tuimon.cli.output import print_error
from tuimon.cli.reading import ProblemPrinter, monitoring, reads_only_pipes, selected
from tuimon.cli.unmatched_rules import UnmatchedRulePrinter
from tuimon.core.diagnosis.alerts import Alerts
from tuimon.core.diagnosis.kinds import counts
from tuimon.core.model import ROUTINE_EVENTS, Event, Run, Snapshot
from tuimon.core.wording import plural

_EXIT_TIMED_OUT = 124
_ENDED = ("finished", "failed", "stopped")
# A process that still lives after its run has ended may yet crash, or begin its next run.
_SETTLING_SECONDS = 5


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    add_kinds(parser, "--until", "return as soon as one of these happens")
    parser.add_argument(
        "--timeout", type=seconds_in, metavar="SECONDS", help="give up after this long, with exit code 124"
    )
    parser.epilog = "Exits 0 if every run finished or a routine event of --until came, and else 1."


def run(args: Namespace) -> int:
    deadline = time.monotonic() + (math.inf if args.timeout is None else args.timeout)
    alerts, print_problems = Alerts(), ProblemPrinter()
    print_unmatched_rules = UnmatchedRulePrinter()
    only_pipes = reads_only_pipes(args)
    if only_pipes:
        alerts.fresh(Snapshot())
    ended_at, is_announced = math.inf, False
    with monitoring(args) as monitor:
        # What has already ended is told at once, however short the timeout.
        snapshot = monitor.poll(0) if monitor.is_streaming else monitor.read_all()
        while True:
            is_over = only_pipes and not monitor.is_streaming
            snapshot = monitor.read_all() if is_over else snapshot
            print_problems(snapshot)
            print_unmatched_rules(monitor.catalog)
            runs = selected(snapshot.runs, args, is_live=True)
            if args.until and (awaited := _awaited(args.until, runs, alerts.fresh(snapshot))):
                print_verdicts(list(dict.fromkeys(each for each, _ in awaited)), args)
                return 0 if all(event.kind in ROUTINE_EVENTS for _, event in awaited) else 1
            now = time.monotonic()
            ended_at = min(ended_at, now) if _have_ended(runs, snapshot) else math.inf
            may_go_on = monitor.is_streaming or any(each.pid for each in runs)
            if is_over or now >= ended_at + (_SETTLING_SECONDS if may_go_on else 0):
                print_verdicts(runs, args)
                return 0 if runs and all(each.status == "finished" for each in runs) else 1
            if now >= deadline and ended_at == math.inf:
                print_verdicts(runs, args)
                print_error("the time is up" if runs else "the time is up, and no run has appeared")
                return _EXIT_TIMED_OUT
            if not is_announced and snapshot.loading is None:
                is_announced = True
                live = sum(each.status not in _ENDED for each in runs)
                print_error(f"waiting for {plural(live, 'run') if runs else 'a run to appear'}")
            snapshot = monitor.poll(min(0.5, max(0.05, deadline - now)))


def _have_ended(runs: tuple[Run, ...], snapshot: Snapshot) -> bool:
    """With no run, the job has yet to start."""
    return bool(runs) and snapshot.loading is None and all(each.status in _ENDED for each in runs)


def _awaited(
    kinds: frozenset[str], runs: tuple[Run, ...], fresh: list[tuple[Run, Event]]
) -> list[tuple[Run, Event]]:
    """A finding or a status counts if it holds already. Any other event must be new."""
    standing = [
        (each, event) for each in runs if not each.partial for event in (*each.findings, each.evidence)
    ]
    new = [(each, event) for each, event in fresh if each in runs]
    return [(each, event) for each, event in (*standing, *new) if event and counts(kinds, each, event)]
