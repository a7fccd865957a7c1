"""From a command's arguments to its runs: read once, or watched live."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tuimon.cli.options import COMMANDS, UsageError
from tuimon.cli.output import ProgressLine, print_error
from tuimon.core.wording import plural

if TYPE_CHECKING:
    from tuimon.core.engine import Monitor
    from tuimon.core.engine.catalog import Catalog
    from tuimon.core.export import Evidence
    from tuimon.core.io.targets import Targets
    from tuimon.core.model import Run, Snapshot


def target_paths(args: Namespace) -> list[str]:
    return list(args.paths or ([] if args.slurm else ["."]))


def require_named_targets(args: Namespace, done: str) -> None:
    """A command that changes runs does not default to the current folder. `done` says what it does."""
    if not args.paths and not args.slurm:
        raise UsageError(f"name the folder or the logs whose runs are to be {done}")


def reads_only_pipes(args: Namespace) -> bool:
    from tuimon.core.io.targets import is_stream

    return not args.slurm and all(map(is_stream, target_paths(args)))


@contextmanager
def monitoring(args: Namespace) -> Iterator[Monitor]:
    from tuimon.core.engine import Monitor

    with (
        _target_errors_as_usage(args),
        Monitor(
            target_paths(args), tee=args.tee, debug_log=args.debug_log, **_engine_options(args)
        ) as monitor,
    ):
        yield monitor


@contextmanager
def open_targets(args: Namespace) -> Iterator[Targets]:
    """Connections stay open inside the block, so that logs can be read again."""
    from tuimon.core.engine.errors import debug_logging
    from tuimon.core.io.targets import Targets

    with (
        _target_errors_as_usage(args),
        debug_logging(args.debug_log),
        closing(Targets(target_paths(args), args.tee)) as targets,
    ):
        yield targets


def read_catalog(targets: Targets, args: Namespace) -> Catalog:
    """Every run, read to its end. What went wrong on the way goes to standard error."""
    from tuimon.core.engine.batch import load_catalog
    from tuimon.core.engine.options import EngineOptions

    with ProgressLine() as progress:
        catalog = load_catalog(targets, EngineOptions(**_engine_options(args)), progress)
    ProblemPrinter()(catalog.snapshot)
    return catalog


def read_chosen(targets: Targets, args: Namespace) -> Catalog:
    """As `read_catalog`, with only the runs that `--filter` and `--since` ask for.

    A rule that names no series of any run is reported too, since it would never fire.
    """
    from tuimon.cli.unmatched_rules import print_unmatched_rules

    catalog = read_catalog(targets, args)
    print_unmatched_rules(catalog)
    return only_chosen(catalog, args)


def only_chosen(catalog: Catalog, args: Namespace) -> Catalog:
    everything = catalog.snapshot
    # A run that cannot be read may be one that the filter would choose, so its problem stays.
    chosen = replace(everything, runs=selected(everything.runs, args), problems=(*all_problems(everything),))
    return replace(catalog, snapshot=chosen)


def read_snapshot(args: Namespace) -> Snapshot:
    with open_targets(args) as targets:
        return read_chosen(targets, args).snapshot


def read_runs(args: Namespace) -> tuple[Run, ...]:
    return read_snapshot(args).runs


def evidence_of(catalog: Catalog, args: Namespace, before: int = 6, after: int = 2) -> Evidence:
    """The lines that each bad verdict rests on. The targets must still be open."""
    from tuimon.core.engine.excerpts import evidence_lines
    from tuimon.core.io.files import reason

    found = {}
    for run in catalog.snapshot.runs:
        try:
            found[run.id] = evidence_lines(catalog, run, before, after, reveal_secrets=args.reveal_secrets)
        except OSError as error:
            print_error(f"{run.path}: {reason(error)}")
    return found


def selected(runs: Sequence[Run], args: Namespace, *, is_live: bool = False) -> tuple[Run, ...]:
    """The runs that `--filter` and `--since` ask for. Live runs may have yet to log what the filter names."""
    query = chosen_query(args)
    if not query:
        return tuple(runs)
    from tuimon.core.analysis.query import QueryError, UnknownKeyError, select

    try:
        return tuple(select(runs, query))
    except QueryError as error:
        if is_live and isinstance(error, UnknownKeyError):
            return ()
        raise UsageError(f"--filter: {error}") from None


def listed(runs: Sequence[Run], args: Namespace) -> tuple[Run, ...]:
    """For output that people read: without the runs that the user has hidden, which are counted."""
    if not any(run.hidden for run in runs):
        return tuple(runs)
    from tuimon.core.analysis.query import unhidden

    shown = unhidden(runs, chosen_query(args))
    if len(shown) < len(runs):
        print_error(f"{plural(len(runs) - len(shown), 'run')} hidden; --filter is:hidden lists them")
    return tuple(shown)


def chosen_query(args: Namespace) -> str:
    """`--filter` and `--since` as one query. A command without them takes every run."""
    query, since = getattr(args, "filter", None) or "", getattr(args, "since", None)
    return query if since is None else f"{query} age<{since:.0f}s".lstrip()


class ProblemPrinter:
    """Says each problem on standard error when it begins."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def __call__(self, snapshot: Snapshot) -> None:
        problems = all_problems(snapshot)
        for problem in problems:
            if problem not in self._told:
                print_error(problem)
        self._told = set(problems)


def all_problems(snapshot: Snapshot) -> list[str]:
    of_runs = (
        problem if run.path in problem else f"{run.path}: {problem}"
        for run in snapshot.runs
        for problem in run.problems
    )
    return list(dict.fromkeys((*snapshot.problems, *of_runs)))


def say_if_none(runs: tuple[Run, ...], args: Namespace) -> None:
    if not runs:
        where = ", ".join(target_paths(args)) or "your SLURM jobs"
        print_error(f"no runs in {where}{' meet the filter' if chosen_query(args) else ''}")


def _engine_options(args: Namespace) -> dict[str, Any]:
    return {
        "slurm": args.slurm,
        "reveal_secrets": args.reveal_secrets,
        "use_cache": not args.no_cache,
        "objective": args.objective,
        "alerts": tuple(args.alert or ()),
    }


@contextmanager
def _target_errors_as_usage(args: Namespace) -> Iterator[None]:
    from tuimon.core.io.targets import TargetError

    try:
        yield
    except TargetError as error:
        raise UsageError(f"{error}{_command_hint(args)}") from None


def _command_hint(args: Namespace) -> str:
    """A mistyped command is taken for a path."""
    from difflib import get_close_matches

    first = target_paths(args)[:1]
    close = get_close_matches(first[0], COMMANDS, 1, 0.7) if first and not os.path.lexists(first[0]) else []
    return f" (did you mean tuimon {close[0]}?)" if close else ""
