"""`tuimon PATH...`: the app, or the table where there is no terminal to draw on."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tuimon.cli.ls import print_table
from tuimon.cli.options import add_paths, add_theme
from tuimon.cli.output import lacks_unicode
from tuimon.cli.reading import monitoring, targets


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_theme(parser)


def run(args: Namespace) -> int:
    watched = targets(args) + ["SLURM"] * args.slurm
    is_piped = any(target == "-" or target.startswith("/dev/fd/") for target in watched)
    places = (str(Path(target).resolve()) if os.path.lexists(target) else target for target in watched)
    return show(args, title=" ".join(watched), state_key=None if is_piped else "\n".join(sorted(places)))


def show(args: Namespace, *, title: str, state_key: str | None) -> int:
    if not sys.stdout.isatty():
        print_table(args)
        return 0
    # The monitor comes first: a wrong path is refused at once, and ssh prompts before the screen is taken.
    with monitoring(args) as monitor:
        from tuimon.ui import run_app

        try:
            ascii_only = args.ascii or lacks_unicode()
            run_app(
                monitor,
                title=title,
                state_key=state_key,
                ascii_only=ascii_only,
                theme=args.theme,
                reveal_secrets=args.reveal_secrets,
            )
        finally:
            monitor.pass_through()
    return 0
