"""`--on KINDS`: which events count."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError
from typing import get_args

from tuimon.core.model import Cause, Event, EventKind, Run, Status

_WORDS = dict.fromkeys((*get_args(EventKind), *get_args(Status), *get_args(Cause), "all"))


def add_kinds(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--on",
        type=_kinds,
        default=default,
        metavar="KINDS",
        help=f"events, statuses or causes, with commas between (default: {default}): {', '.join(_WORDS)}",
    )


def counts(kinds: frozenset[str], run: Run, event: Event) -> bool:
    """A status or a cause stands for the event that brought it about."""
    is_verdict = event == run.evidence and run.status != "running"
    return not kinds.isdisjoint(("all", event.kind, *((run.status, run.cause) if is_verdict else ())))


def _kinds(text: str) -> frozenset[str]:
    kinds = [kind.strip().lower() for kind in text.split(",")]
    for kind in kinds:
        if kind not in _WORDS:
            raise ArgumentTypeError(f"unknown kind {kind!r}; the kinds are {', '.join(_WORDS)}")
    return frozenset(kinds)
