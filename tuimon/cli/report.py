"""`tuimon report`: one self-contained page with verdicts, curves, settings, notes and evidence."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from tuimon.cli.options import UsageError, add_paths, add_selection
from tuimon.cli.output_file import add_output, format_of, write_output
from tuimon.cli.reading import evidence_of, listed, open_targets, read_chosen, target_paths
from tuimon.core.wording import plural
from tuimon.ui.share.report import EVIDENCE_LINES, FORMATS, report_text


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    add_output(parser, FORMATS)


def run(args: Namespace) -> int:
    with open_targets(args) as targets:
        catalog = read_chosen(targets, args)
        evidence = evidence_of(catalog, args, *EVIDENCE_LINES)
    snapshot = replace(catalog.snapshot, runs=listed(catalog.snapshot.runs, args))
    if not snapshot.runs:
        raise UsageError("there is no run to report on")
    first, *others = target_paths(args) or ["SLURM jobs"]
    title = f"{first} and {plural(len(others), 'other path')}" if others else first
    write_output(args.output, report_text(snapshot, evidence, title, format_of(args.output)).encode())
    return 0
