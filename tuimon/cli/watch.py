"""`tuimon watch`: each new event as a line of JSON, with no screen."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from functools import partial

from tuimon.cli.hook import Hook
from tuimon.cli.kinds import add_kinds
from tuimon.cli.notifier import Notifier
from tuimon.cli.options import UsageError, add_paths, add_selection, number_argument
from tuimon.cli.output import print_error
from tuimon.cli.reading import ProblemPrinter, monitoring, reads_only_pipes, selected
from tuimon.cli.unmatched_rules import UnmatchedRulePrinter
from tuimon.core.diagnosis.alerts import AlertFilter, Alerts
from tuimon.core.diagnosis.kinds import NEWS, counts, parse_kinds
from tuimon.core.engine.catalog import Catalog
from tuimon.core.engine.excerpts import evidence_lines
from tuimon.core.export import SCHEMA, event_fields, run_fields, strict_json
from tuimon.core.model import Event, Run, Snapshot
from tuimon.core.notices import Notice
from tuimon.core.settings import SettingsError, user_notice_urls
from tuimon.core.wording import plural


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    add_kinds(parser, "--on", "what to tell (default: all; for notices, endings, stalls and broken runs)")
    parser.add_argument(
        "--notify",
        action="append",
        default=[],
        metavar="URL",
        help="send notices to an apprise URL, such as ntfy://TOPIC or slack://...; it may be repeated",
    )
    parser.add_argument(
        "--exec", metavar="CMD", help="a shell command to run for each event, given its JSON on stdin"
    )
    parser.add_argument(
        "--exec-timeout",
        type=number_argument(lambda seconds: seconds > 0, "a positive number of seconds"),
        default=30,
        metavar="SECONDS",
        help="end CMD after this long (default: 30)",
    )


def run(args: Namespace) -> int:
    if args.exec is not None and not args.exec.strip():
        raise UsageError("--exec: the command is empty")
    alerts = Alerts()
    # A filter gives a NaN and the failure that follows it as one event. `all` wants both.
    to_print = AlertFilter(partial(counts, args.on)) if args.on and "all" not in args.on else list
    to_notify = AlertFilter(partial(counts, args.on or parse_kinds(NEWS)))
    print_problems, print_unmatched_rules = ProblemPrinter(), UnmatchedRulePrinter()
    only_pipes = reads_only_pipes(args)
    if only_pipes:
        # An empty first snapshot makes every event of the stream new.
        alerts.fresh(Snapshot())
    last, announced, is_over = None, False, False
    with (
        closing(Notifier(args.notify or _configured_urls())) as notifier,
        monitoring(args) as monitor,
        closing(Hook(args.exec, args.exec_timeout)) as hook,
    ):
        while not is_over:
            is_over = only_pipes and not monitor.is_streaming
            snapshot = monitor.read_all() if is_over else monitor.poll(0.02 if hook.is_busy else 1)
            if snapshot is not last:
                last, runs = snapshot, selected(snapshot.runs, args, is_live=True)
                print_problems(snapshot)
                print_unmatched_rules(monitor.catalog)
                news = [(each, event) for each, event in alerts.fresh(snapshot) if each in runs]
                for each, event in to_print(news):
                    line = strict_json({"schema": SCHEMA, **event_fields(event), "run": run_fields(each)})
                    print(line, flush=True)
                    hook.add(line + "\n")
                for each, event in to_notify(news) if notifier else ():
                    notifier.add(_notice(monitor.catalog, each, event))
                if not announced and snapshot.loading is None:
                    announced = True
                    print_error(f"watching {plural(len(runs), 'run')}")
            hook.poll()
        hook.finish()
    return 0


def _configured_urls() -> tuple[str, ...]:
    try:
        return user_notice_urls()
    except SettingsError:
        # The engine reports the mistake itself.
        print_error("no notices are sent while your tuimon.toml cannot be read")
        return ()


def _notice(catalog: Catalog, run: Run, event: Event) -> Notice:
    """Secrets stay masked whatever the flags, since a notice leaves the machine."""
    with suppress(OSError):
        if event == run.evidence:
            return Notice(run, event, evidence_lines(catalog, run, before=4, after=1))
    return Notice(run, event)
