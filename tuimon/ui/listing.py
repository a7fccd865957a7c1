"""The order of the runs: filtered, under their folder or group, the live ones first and mere text last."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from tuimon.core.analysis.groups import grouped
from tuimon.core.analysis.query import QueryError, select
from tuimon.core.model import Run, Snapshot
from tuimon.ui.text import natural


@dataclass(frozen=True)
class Section:
    """A folder or a group. A run that stands alone is a section with no heading."""

    heading: str
    runs: tuple[Run, ...]


def is_live(run: Run) -> bool:
    return run.status in ("running", "stalled", "unknown") and not run.partial


def is_queued(run: Run) -> bool:
    return run.job is not None and run.job.state == "PENDING"


@lru_cache(maxsize=2)
def sections(snapshot: Snapshot, query: str, group_by: str) -> tuple[Section, ...]:
    try:
        runs = select(snapshot.runs, query)
    except QueryError:
        # A remembered query can name a setting of runs that have not been read yet.
        runs = list(snapshot.runs)
    runs.sort(key=lambda run: (run.status != "running", not is_live(run), _is_bare(run), natural(run.name)))
    if group_by:
        groups = grouped(runs, group_by)
        return tuple(Section(label, tuple(groups[label])) for label in sorted(groups, key=natural))
    folders: dict[str, list[Run]] = {}
    sizes = Counter(folder for run in runs for folder in _folders(run.name))
    for run in runs:
        # The deepest folder that it shares with another run.
        home = next((folder for folder in _folders(run.name) if sizes[folder] > 1), run.id)
        folders.setdefault(home, []).append(run)
    return tuple(Section(name if len(each) > 1 else "", tuple(each)) for name, each in folders.items())


def _is_bare(run: Run) -> bool:
    return not (run.series or run.cause or run.partial)


@lru_cache(maxsize=1 << 14)
def _folders(name: str) -> tuple[str, ...]:
    """Those above it, the deepest first."""
    return tuple(name[: at + 1] for at in range(len(name) - 2, 0, -1) if name[at] == "/")


def needs_attention(run: Run) -> bool:
    """It has died or gone silent, cannot be read, or is still running after it has diverged."""
    if is_queued(run):
        return False
    if run.status in ("failed", "stalled") or (run.status == "unknown" and not run.partial):
        return True
    worrying = "diverge" if run.status == "running" else "stop"
    return any(event.kind == worrying for event in run.events)
