"""`tuimon ls`: one row for each run."""

from __future__ import annotations

import sys
import time
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tuimon.cli.options import UsageError, add_paths, add_selection
from tuimon.cli.output import Page, print_error
from tuimon.cli.reading import evidence_of, listed, open_targets, read_chosen, read_snapshot, say_if_none
from tuimon.core.wording import count, duration, number, plural, shortened, width_of

if TYPE_CHECKING:
    from tuimon.core.analysis.ordering import Ordering
    from tuimon.core.model import Run

_HEADING = ("STATUS", "RUN", "STEP", "DONE", "ETA", "WRITTEN", "LATEST")


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    parser.add_argument(
        "--sort",
        metavar="KEY",
        help="a metric (the best first), objective, a setting, status, name, step, progress, eta or age",
    )
    parser.add_argument(
        "--format",
        choices=("table", "json", "csv", "markdown", "latex"),
        default="table",
        help="the last three give the settings that vary and the best results (default: table)",
    )
    parser.add_argument(
        "--json", action="store_const", const="json", dest="format", help="the same as --format json"
    )
    parser.add_argument("--skipped", action="store_true", help="list the files that were passed over")


def run(args: Namespace) -> int:
    if args.format == "json":
        _print_json(args)
    elif args.skipped:
        Page(args.ascii).table([(file.path, file.reason) for file in read_snapshot(args).skipped])
    else:
        print_table(args, args.sort, args.format)
    return 0


def print_table(args: Namespace, sort: str | None = None, style: str = "table") -> None:
    snapshot = read_snapshot(args)
    say_if_none(snapshot.runs, args)
    ordering = _ordered(listed(snapshot.runs, args), sort)
    if style != "table":
        from tuimon.core.results_table import TABLE_WRITERS, result_columns

        sys.stdout.write(TABLE_WRITERS[style](result_columns(ordering), ordering.runs))
    elif ordering.runs:
        _print_runs(ordering, Page(args.ascii))
    if snapshot.skipped:
        sys.stdout.flush()
        print_error(f"{plural(len(snapshot.skipped), 'file')} passed over; tuimon ls --skipped says why")


def _print_json(args: Namespace) -> None:
    from tuimon.core.export import summary_pieces

    with open_targets(args) as targets:
        catalog = read_chosen(targets, args)
        evidence = evidence_of(catalog, args)
    runs = _ordered(catalog.snapshot.runs, args.sort).runs
    sys.stdout.writelines(summary_pieces(runs, catalog.snapshot.skipped, evidence))


def _ordered(runs: tuple[Run, ...], key: str | None) -> Ordering:
    from tuimon.core.analysis.ordering import Ordering, sorted_by
    from tuimon.core.analysis.query import QueryError

    try:
        return sorted_by(runs, key) if key else Ordering(list(runs))
    except QueryError as error:
        raise UsageError(f"--sort: {error}") from None


def _print_runs(ordering: Ordering, page: Page) -> None:
    from tuimon.core.results_table import ResultColumn
    from tuimon.ui.glyphs import STATUS

    runs = ordering.runs
    rows = [list(_HEADING), *map(_row, runs)]
    if ordering.title:
        # What the runs are sorted by takes the place of the latest value.
        column = ResultColumn(ordering.title, ordering.value, ordering.is_metric)
        for row, text in zip(rows, [column.title.upper(), *map(column.text, runs)], strict=True):
            row[-1] = shortened(text, 30) or "-"
    if page.is_terminal:
        widths = [max(map(width_of, column)) + 2 for column in zip(*rows, strict=True)]
        room = max(20, page.width - sum(widths) + widths[1])
        for row in rows:
            row[1] = shortened(row[1][::-1], room)[::-1]
    page.table(rows, right=(2, 3, 4, 5), styles=["heading", *(STATUS[each.status][1] for each in runs)])
    if any(each.doubts for each in runs):
        print("tuimon: ? marks a reading that is in doubt; `tuimon explain FILE` says why", file=sys.stderr)


def _latest(run: Run) -> str:
    """The main curve's last value, and what is wrong with it if the status does not say so."""
    from tuimon.core.analysis.health import FINDING_NAMES, breakdown
    from tuimon.core.analysis.metrics import main_metric

    lead = main_metric(run)
    text = f"{shortened(lead.series.name, 20)} {number(lead.last)}" if lead else "no metrics"
    if (broken := breakdown(run)) and broken != run.cause:
        text += f" ({FINDING_NAMES[broken][0]})"
    return f"{text} ?" if run.doubts else text


def _row(run: Run) -> list[str]:
    return [
        f"{run.status} ({run.cause})" if run.cause else run.status,
        run.name,
        "-" if run.step is None else count(run.step),
        "-" if run.progress is None else f"{int(run.progress * 100)}%",
        "-" if run.eta_seconds is None else duration(run.eta_seconds),
        "-" if run.last_write is None else f"{duration(time.time() - run.last_write)} ago",
        _latest(run),
    ]
