"""`tuimon PATH...`: the app, or the table where there is no terminal to draw on."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tuimon.cli.ls import print_table
from tuimon.cli.options import add_paths, add_selection, add_theme
from tuimon.cli.output import lacks_unicode, print_error
from tuimon.cli.reading import chosen_query, monitoring, target_paths
from tuimon.core.io.pipe_guard import is_pipe_descriptor

if TYPE_CHECKING:
    from tuimon.core.engine import Monitor


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    add_theme(parser)


def run(args: Namespace) -> int:
    from tuimon.core.io.targets import is_stream

    if sys.stdout.isatty() and is_pipe_descriptor(0) and "-" not in args.paths:
        # Left unread, the stream would be taken for keys, and would block its producer.
        args.paths = [*args.paths, "-"]
    watched = [*target_paths(args), "SLURM"] if args.slurm else target_paths(args)
    is_piped = any(map(is_stream, watched))
    places = (str(Path(target).resolve()) if os.path.lexists(target) else target for target in watched)
    title = " ".join(f"{Path.cwd().name}/" if target == "." else target for target in watched)
    return show(args, title=title, state_key=None if is_piped else "\n".join(sorted(places)))


def show(
    args: Namespace,
    *,
    title: str,
    state_key: str | None,
    last_look: float | None = None,
    selected_path: str = "",
) -> int:
    if not sys.stdout.isatty():
        print_table(args)
        return 0
    # The monitor comes first: a wrong path is refused at once, and ssh prompts before the screen is taken.
    with monitoring(args) as monitor:
        from tuimon.ui import run_app

        run_app(
            monitor,
            title=title,
            state_key=state_key,
            ascii_only=args.ascii or lacks_unicode(),
            theme=args.theme,
            last_look=last_look,
            selected_path=selected_path,
            query=chosen_query(args),
            reveal_secrets=args.reveal_secrets,
        )
        _print_unmatched_rules(monitor)
        _pass_through(monitor)
    return 0


def _print_unmatched_rules(monitor: Monitor) -> None:
    from tuimon.cli.unmatched_rules import UnmatchedRulePrinter

    # After a hang-up there is no terminal to print on.
    with suppress(OSError):
        UnmatchedRulePrinter()(monitor.catalog)


def _pass_through(monitor: Monitor) -> None:
    if monitor.is_streaming:
        with suppress(OSError):
            print_error("passing the stream on until it ends; Ctrl-C stops it and its producer")
    monitor.pass_through()
