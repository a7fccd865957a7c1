"""`tuimon stop`: signal the chosen runs or cancel their SLURM jobs, after a confirmation."""

from __future__ import annotations

import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from tuimon.cli.options import UsageError, add_paths, add_selection
from tuimon.cli.output import Page, print_error
from tuimon.cli.reading import open_targets, read_catalog, require_named_targets, say_if_none, selected
from tuimon.core.engine.stopping import StopPlan, carry_out, plan_stop
from tuimon.core.wording import plural


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    parser.add_argument(
        "--signal", type=_signal, metavar="NAME", help="the signal to send (default: TERM, or cancel the job)"
    )
    parser.add_argument("--yes", action="store_true", help="do not ask first")


def run(args: Namespace) -> int:
    require_named_targets(args, "stopped")
    with open_targets(args) as targets:
        catalog = read_catalog(targets, args)
        runs = selected(catalog.snapshot.runs, args)
        say_if_none(runs, args)
        plan = plan_stop(catalog, runs)
    page = Page(args.ascii)
    for each, reason in plan.refusals:
        print_error(f"{each.name} is not stopped: {reason}")
    for action in plan.actions:
        page.line(f"{', '.join(each.name for each in action.runs)}: {action.description}")
    if not plan.actions:
        if plan.ended and not plan.refusals:
            print_error(f"nothing to stop: {plural(len(plan.ended), 'run')} had ended already")
        return 1 if plan.refusals else 0
    if not args.yes and not _is_confirmed(plan):
        print_error("nothing was stopped")
        return 1
    failures = [(action, failure) for action in plan.actions if (failure := carry_out(action, args.signal))]
    for action, failure in failures:
        print_error(f"{action.runs[0].name} is not stopped: {failure}")
    return 1 if failures or plan.refusals else 0


def _is_confirmed(plan: StopPlan) -> bool:
    if not sys.stdin or not sys.stdin.isatty():
        raise UsageError("there is no terminal to ask on; add --yes to stop these")
    count = sum(len(action.runs) for action in plan.actions)
    sys.stdout.flush()
    print(f"Stop {plural(count, 'run')}? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _signal(text: str) -> signal.Signals:
    try:
        if text.isdecimal():
            return signal.Signals(int(text))
        return signal.Signals["SIG" + text.upper().removeprefix("SIG")]
    except (KeyError, ValueError):
        raise ArgumentTypeError(f"unknown signal {text!r}; try TERM, INT, KILL or USR1") from None
