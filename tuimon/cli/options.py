"""The commands, and the flags that they share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from tuimon.cli.output import print_error
from tuimon.core.wording import parse_duration

COMMANDS = {
    "ls": "list the runs as a table, or as JSON, CSV, Markdown or LaTeX",
    "show": "print a report on each run; with --brief, what failed, what is best and what differs",
    "check": "print each run's verdict, and exit 1 if any failed or stalled",
    "wait": "wait until every run has ended, and exit 0 if all finished",
    "watch": "print each new event as a line of JSON, and send a notice or run a command",
    "diff": "compare runs: the settings that differ, and each metric at the same step",
    "stop": "signal the chosen runs or cancel their SLURM jobs, after asking",
    "mark": "note, tag, star, rename or hide runs",
    "plot": "save a figure of a metric as PNG, SVG or PDF",
    "report": "save one self-contained page about the runs, as HTML or Markdown",
    "export": "print every point and event as JSON or CSV",
    "explain": "show how a file was read, and what was ignored",
    "mcp": "answer a coding agent's questions about the runs, as a read-only MCP server",
    "demo": "watch simulated trainings",
    "completion": "print a completion script for a shell",
}
# What runs when no command is named.
DEFAULT = "monitor"


class UsageError(Exception):
    """A wrong call or a missing path: one line for the user, and exit 2."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        print_error(f"{message} (see {self.prog} --help)")
        self.exit(2)


class _Version(argparse.Action):
    """Looks the version up only when it is asked for, since that is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"tuimon {version('tuimon')}")
        parser.exit()


def parse(argv: list[str]) -> tuple[ModuleType, argparse.Namespace]:
    """The command's module and its arguments. No other command is imported. Common flags may come first."""
    shared = _Parser(prog="tuimon", add_help=False, allow_abbrev=False)
    for add_flags in (_add_shared_flags, add_selection, add_theme):
        add_flags(shared)
    rest = shared.parse_known_args(argv[: argv.index("--")] if "--" in argv else argv)[1]
    name = rest[0] if rest and rest[0] in COMMANDS else DEFAULT
    if name != DEFAULT:
        argv.remove(name)
    command, parser = command_parser(name)
    return command, parser.parse_args(argv) if "--" in argv else parser.parse_intermixed_args(argv)


def command_parser(name: str) -> tuple[ModuleType, argparse.ArgumentParser]:
    if name == DEFAULT:
        listing = "\n".join(f"  {command:<12}{summary}" for command, summary in COMMANDS.items())
        parser = _Parser(
            prog="tuimon",
            usage="tuimon [COMMAND] [PATH ...] [options]",
            description="Watch machine-learning training runs in the terminal, from their own logs.",
            epilog=f"commands (each has its own --help):\n{listing}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    else:
        summary = COMMANDS[name]
        parser = _Parser(
            prog=f"tuimon {name}", description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
    command = import_module(f"tuimon.cli.{name}")
    command.add_arguments(parser)
    _add_shared_flags(parser)
    return command, parser


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a folder, a file, HOST:PATH, s3://BUCKET/PATH, gs://BUCKET/PATH, or - for standard input "
        "(default: the current folder)",
    )


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--filter",
        metavar="QUERY",
        help="only the runs that meet it, as in 'failed lr>1e-3 event:spike age<2h'",
    )
    parser.add_argument(
        "--since", type=seconds_in, metavar="AGE", help="only the runs written since, as in 12h"
    )


def seconds_in(text: str) -> float:
    """An argument such as `90`, `45m` or `12h`."""
    seconds = parse_duration(text)
    if seconds is None:
        raise argparse.ArgumentTypeError(f"expected a length of time such as 30m, 12h or 2d, not {text!r}")
    return seconds


def number_argument(is_valid: Callable[[float], bool], expected: str) -> Callable[[str], float]:
    """The `type` of an argument that is a number. `expected` words what `is_valid` accepts."""

    def parsed(text: str) -> float:
        with suppress(ValueError):
            if is_valid(number := float(text)):
                return number
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")

    return parsed


def add_theme(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--theme", choices=("dark", "light"), help="the colours (default: as last time)")


def _add_shared_flags(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group("options of every command")
    flags.add_argument("--slurm", action="store_true", help="add the logs of your SLURM jobs")
    flags.add_argument("--tee", type=Path, metavar="FILE", help="keep a copy of piped input")
    flags.add_argument(
        "--alert",
        action="append",
        type=_rule,
        metavar="RULE",
        help="raise a `rule` event, as in 'kl>1 for 20 steps'",
    )
    flags.add_argument(
        "--objective", metavar="METRIC", help="the metric that counts (default: validation loss)"
    )
    flags.add_argument("--no-cache", action="store_true", help="neither use nor keep what was read before")
    flags.add_argument("--ascii", action="store_true", help="draw with ASCII characters only")
    flags.add_argument("--reveal-secrets", action="store_true", help="do not mask keys and passwords")
    flags.add_argument("--debug-log", type=Path, metavar="FILE", help="record tuimon's own errors in detail")


def _rule(text: str) -> str:
    from tuimon.core.rules import RuleError, parse_rule

    try:
        return parse_rule(text).text
    except RuleError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
