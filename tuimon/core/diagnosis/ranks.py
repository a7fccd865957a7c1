"""How far each rank of a distributed job has come, and which ranks a hang or a failure points to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tuimon.core.diagnosis.failure import SCHEDULER_CAUSES, root_error
from tuimon.core.diagnosis.note_index import LoggedError
from tuimon.core.diagnosis.run_data import RunData, finite_or_none
from tuimon.core.frozen import frozen
from tuimon.core.model import RankProgress, Series
from tuimon.core.vocabulary import details, phrases
from tuimon.core.wording import at_step

# A rank with fewer points may only have logged at start-up.
_MIN_POINTS = 3
# With more ranks than this the job may span nodes, and a local rank does not say which process it is.
_RANKS_PER_NODE = 8
_RANKS_NAMED = 4


@frozen
class RankSuspicion:
    ranks: tuple[int, ...] = ()
    # A clause for the verdict. Empty if its reason names the rank already.
    text: str = ""


def rank_curves(run: RunData) -> dict[int, Series]:
    """For each rank, its own copy of the main series, or else of the first series that has ranks."""
    ranked = [series for series in (*run.losses, *run.training) if _rank(series.device) is not None]
    return {int(series.device or 0): series for series in ranked if series.name == ranked[0].name}


def rank_rows(curves: dict[int, Series]) -> tuple[RankProgress, ...]:
    if len(curves) < 2:
        return ()
    return tuple(
        RankProgress(
            rank=rank, step=finite_or_none(curve.step[-1]), last_write=finite_or_none(curve.time[-1])
        )
        for rank, curve in sorted(curves.items())
    )


def suspects_of_silence(curves: dict[int, Series], *, is_hang: bool) -> RankSuspicion:
    """The ranks that fell silent first.

    When a job is killed, the ranks' last lines are ragged by one point. So unless the job is known to have
    hung, a lag of one point counts only if few ranks have it.
    """
    lasts = {rank: float(curve.step[-1]) for rank, curve in curves.items() if len(curve) >= _MIN_POINTS}
    if len(lasts) < 2 or np.isnan(list(lasts.values())).any():
        return RankSuspicion()
    earliest, latest = min(lasts.values()), max(lasts.values())
    ranks = sorted(rank for rank, step in lasts.items() if step == earliest)
    stride = float(np.diff(curves[ranks[0]].step[-_MIN_POINTS:]).max())
    is_minority = 2 * len(ranks) < len(lasts)
    points_needed = 1 if is_minority or (is_hang and 2 * len(ranks) == len(lasts)) else 2
    if not latest - earliest >= points_needed * stride > 0:
        return RankSuspicion()
    return RankSuspicion(tuple(ranks), f"{_named(ranks)} fell silent first,{at_step(earliest)}")


def suspects_of_failure(curves: dict[int, Series], errors: Sequence[LoggedError]) -> RankSuspicion:
    """The ranks that failed by themselves, or else those that the others waited for."""
    if not errors:
        return RankSuspicion()
    root = root_error(errors)
    if root.cause in (*SCHEDULER_CAUSES, "interrupted"):
        return suspects_of_silence(curves, is_hang=False)
    waiting = _ranks_of([error for error in errors if _is_waiting(error)])
    known = {*curves, *_ranks_of(errors)}
    failed = _ranks_of([error for error in errors if error.cause == root.cause and _is_own(error)])
    if failed:
        is_everyone = len(failed) > 1 and failed == known
        return RankSuspicion() if is_everyone else RankSuspicion(tuple(sorted(failed)))
    if absent := sorted({rank for error in errors for rank in details.absent_ranks(error.note.text)}):
        return RankSuspicion(tuple(absent), f"{_named(absent)} never reached the barrier")
    exited = _exited_rank(root, known)
    if exited is not None and exited not in waiting:
        return RankSuspicion((exited,), f"rank {exited} died first")
    silent = suspects_of_silence(curves, is_hang=bool(waiting) or root.cause == "nccl")
    if silent.ranks and waiting.isdisjoint(silent.ranks):
        return silent
    return _awaited(waiting, known)


def _awaited(waiting: set[int], known: set[int]) -> RankSuspicion:
    """The ranks that did not time out, if they are few. A log may hold only one node's ranks."""
    if not waiting:
        return RankSuspicion()
    first = 0 if min(known) == 1 else min(known)
    others = sorted(set(range(first, max(known) + 1)) - waiting)
    if not others or len(others) > len(waiting):
        return RankSuspicion()
    return RankSuspicion(tuple(others), f"{_named(sorted(waiting))} waited for {_named(others)}")


def _exited_rank(error: LoggedError, known: set[int]) -> int | None:
    """The rank that a launcher reports as dead. With an ordinary exit code it may be any of them."""
    if not phrases.is_sigkill(error.note.text) and not phrases.is_crash(error.note.text):
        return None
    rank = details.exited_rank(error.note.text)
    if rank is None and max(known, default=0) < _RANKS_PER_NODE:
        return details.exited_local_rank(error.note.text)
    return rank


def _is_waiting(error: LoggedError) -> bool:
    return error.cause == "nccl" or phrases.is_lost_connection(error.note.text)


def _is_own(error: LoggedError) -> bool:
    return not _is_waiting(error) and not phrases.is_echo(error.note.text) and error.note.kind != "traceback"


def _ranks_of(errors: Sequence[LoggedError]) -> set[int]:
    return {rank for error in errors if (rank := _rank(error.note.device)) is not None}


def _rank(device: str | None) -> int | None:
    """Six digits are more than any job has ranks; a longer number is something else."""
    return int(device) if device and device.isdecimal() and len(device) < 6 else None


def _named(ranks: Sequence[int]) -> str:
    if len(ranks) > _RANKS_NAMED:
        return f"{len(ranks)} ranks"
    return f"rank {ranks[0]}" if len(ranks) == 1 else f"ranks {', '.join(map(str, ranks))}"
