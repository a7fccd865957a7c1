"""`tuimon plot`: a figure of one metric, for a paper or a message."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from tuimon.cli.options import UsageError, add_paths, add_selection, number_argument
from tuimon.cli.output import print_error
from tuimon.cli.output_file import add_output, format_of, write_output
from tuimon.cli.reading import listed, read_snapshot
from tuimon.core.analysis.axes import AXES
from tuimon.core.analysis.groups import SEEDS
from tuimon.core.analysis.objective import find_metric
from tuimon.core.wording import plural
from tuimon.ui.share.figure import FORMATS, FigureError, figure_bytes, model_of
from tuimon.ui.view import ViewState


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    add_output(parser, FORMATS)
    weight = number_argument(lambda each: 0 <= each <= 0.9999, "a weight from 0 to 0.9999")
    parser.add_argument("--series", metavar="NAME", help="the metric to draw (default: the main loss)")
    parser.add_argument("--x", choices=AXES, default="step", help="the x axis (default: step)")
    parser.add_argument("--smooth", type=weight, default=0.0, metavar="WEIGHT", help="from 0 to 0.9999")
    parser.add_argument("--log", action="store_true", help="a logarithmic y axis")
    parser.add_argument("--group", metavar="SETTING", help="the mean and spread by a setting, or by 'seeds'")


def run(args: Namespace) -> int:
    snapshot = read_snapshot(args)
    runs = [each for each in listed(snapshot.runs, args) if each.series]
    view = ViewState(smoothing=args.smooth, log=args.log, axis=args.x)
    if args.series:
        found = {each: metric for each in runs if (metric := find_metric(each, args.series))}
        if not found:
            raise UsageError(f"--series: no run has a series called {args.series}")
        view.metric = next(iter(found.values())).key
        runs.sort(key=lambda each: each not in found)
    if args.group not in (None, "seeds") and not any(args.group in each.config for each in runs):
        raise UsageError(f"--group: no run has a setting called {args.group}")
    view.group_by = SEEDS if args.group == "seeds" else args.group or ""
    model = model_of(replace(snapshot, runs=tuple(runs)), view)
    if runs and model.axis != args.x:
        raise UsageError(f"--x: the logs give no {args.x}")
    try:
        write_output(args.output, figure_bytes(model, format_of(args.output)))
    except FigureError as error:
        raise UsageError(str(error)) from None
    key = model.metric.key if model.metric else ""
    if left_out := len(runs) - sum(find_metric(each, key) is not None for each in model.drawn):
        print_error(f"{plural(left_out, 'run')} left out, for lack of this metric or of room; see --filter")
    return 0
