"""`tuimon demo`: simulated trainings in a temporary folder, watched like any other."""

from __future__ import annotations

import tempfile
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tuimon.cli.monitor import show
from tuimon.cli.options import add_theme

# The demo opens as it would for someone who last looked the evening before.
_NIGHT_SECONDS = 10 * 3600
# It opens at the leader of its sweep, whose chart has a forecast.
_LEADER = "sweep/lr3e-4.log"


def add_arguments(parser: ArgumentParser) -> None:
    add_theme(parser)


def run(args: Namespace) -> int:
    from tuimon.demo import Demo

    with tempfile.TemporaryDirectory(prefix="tuimon-demo-") as folder, Demo(Path(folder)).running():
        args.paths = [folder]
        last_look, leader = time.time() - _NIGHT_SECONDS, str(Path(folder, _LEADER))
        return show(args, title="demo", state_key=None, last_look=last_look, selected_path=leader)
