"""`tuimon export`: every point and event, for other programs."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from tuimon.cli.options import add_paths
from tuimon.cli.reading import read_runs


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument("--format", choices=("json", "csv"), default="json", help="(default: json)")


def run(args: Namespace) -> int:
    from tuimon.core.export import csv_pieces, json_pieces

    pieces = json_pieces if args.format == "json" else csv_pieces
    sys.stdout.buffer.writelines(piece.encode() for piece in pieces(read_runs(args)))
    return 0
