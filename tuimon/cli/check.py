"""`tuimon check`: a verdict for each run, and an exit code for scripts."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from tuimon.cli.kinds import add_kinds
from tuimon.cli.options import UsageError, add_paths, add_selection
from tuimon.cli.output import Page, print_error
from tuimon.cli.reading import all_problems, only_chosen, open_targets, read_catalog, say_if_none
from tuimon.cli.unmatched_rules import unmatched_rules
from tuimon.core.analysis.query import QueryError, UnknownKeyError, query_terms, select
from tuimon.core.brief import event_text
from tuimon.core.diagnosis.kinds import counts
from tuimon.core.engine.catalog import Catalog
from tuimon.core.export import SCHEMA, event_fields, run_fields, strict_json
from tuimon.core.model import Event, Run
from tuimon.core.wording import plural
from tuimon.ui.glyphs import STATUS

_LISTED_EVENTS = 5
_EXIT_INCOMPLETE = 3


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    add_kinds(parser, "--on", "the events, statuses or causes that count", default="failed,stalled")
    parser.add_argument(
        "--require", metavar="QUERY", help="exit 1 unless every run meets it, as in 'finished val_loss<2.5'"
    )
    parser.add_argument(
        "--strict", action="store_true", help="exit 3 if no run was found or anything could not be read"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace) -> int:
    with open_targets(args) as targets:
        catalog = only_chosen(read_catalog(targets, args), args)
    runs = catalog.snapshot.runs
    say_if_none(runs, args)
    problems = [*all_problems(catalog.snapshot), *_report_unmatched_rules(catalog, args)]
    unmet = _unmet(runs, args.require or "")
    counted = {each: [event for event in each.events if counts(args.on, each, event)] for each in runs}
    flagged = {each for each in runs if counted[each] or unmet[each] or each.status in args.on}
    code = 1 if flagged else 0
    if args.strict and (problems or not runs):
        code = _EXIT_INCOMPLETE
    if args.json:
        fields = [
            run_fields(each)
            | {"ok": each not in flagged, "unmet": unmet[each], "events": [*map(event_fields, counted[each])]}
            for each in runs
        ]
        outcome = {"ok": code == 0, "exit_code": code, "problems": problems}
        print(strict_json({"schema": SCHEMA, **outcome, "runs": fields}))
    else:
        details = {each: _details(each, counted[each], unmet[each]) for each in runs}
        print_verdicts(runs, args, details)
    return code


def print_verdicts(runs: Sequence[Run], args: Namespace, details: dict[Run, list[str]] | None = None) -> None:
    rows: list[tuple[str, str]] = []
    styles: list[str | None] = []
    for each in runs:
        symbol, style = STATUS[each.status]
        own = details[each] if details else []
        rows += [(f"{symbol} {each.name}", each.verdict), *(("", line) for line in own)]
        styles += [style, *[None] * len(own)]
    Page(args.ascii).table(rows, styles=styles)


def _details(run: Run, counted: list[Event], unmet: list[str]) -> list[str]:
    """The lines under a run's verdict: the events that it does not mention, and the unmet terms."""
    events = [event for event in counted if event.text not in run.verdict]
    lines = [event_text(event) for event in events[-_LISTED_EVENTS:]]
    if len(events) > _LISTED_EVENTS:
        lines.append(f"and {plural(len(events) - _LISTED_EVENTS, 'earlier event')}")
    if unmet:
        lines.append(f"does not meet {' '.join(unmet)}")
    return lines


def _unmet(runs: Sequence[Run], query: str) -> dict[Run, list[str]]:
    """The terms of the query that each run does not meet."""
    unmet: dict[Run, list[str]] = {each: [] for each in runs}
    try:
        for term in query_terms(query):
            try:
                meeting = set(select(runs, [term]))
            except UnknownKeyError as error:
                # A run that died before its first evaluation has no such metric, and must not pass.
                print_error(f"--require: {error}")
                meeting = set()
            for each in set(runs) - meeting:
                unmet[each].append(term)
    except QueryError as error:
        raise UsageError(f"--require: {error}") from None
    return unmet


def _report_unmatched_rules(catalog: Catalog, args: Namespace) -> list[str]:
    """Returns the messages about `--alert`. A rule of a `tuimon.toml` may be meant for other runs."""
    messages = unmatched_rules(catalog)
    for message in messages.values():
        print_error(message)
    return [messages[rule] for rule in messages if rule in (args.alert or ())]
