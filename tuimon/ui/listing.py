"""The order of the runs: filtered, under their folder or group, fresh trouble first and mere text last."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from tuimon.core.analysis.groups import grouped
from tuimon.core.analysis.ordering import GRAVEST_FIRST
from tuimon.core.analysis.query import QueryError, select, unhidden
from tuimon.core.diagnosis.attention import needs_attention
from tuimon.core.frozen import frozen
from tuimon.core.model import OPEN_STATUSES, Run, Snapshot
from tuimon.core.wording import natural_key

# A run that ended this long before the latest write of any run is history, and stays below the live ones.
_HISTORY_SECONDS = 24 * 3600
# The same names are sorted again for every snapshot.
_name_key = lru_cache(maxsize=1 << 14)(natural_key)


@frozen
class RunSection:
    """A folder or a group. A run that stands alone is a section with no heading."""

    heading: str
    runs: tuple[Run, ...]


@frozen
class RunListItem:
    """A run, or if `run` is None, the heading of its section."""

    section: RunSection
    # The section's place in the list.
    number: int
    run: Run | None = None


@frozen(eq=False)
class RunList:
    """The rows of the sidebar."""

    items: list[RunListItem]
    # The row of each listed run, which is its heading's if its section is folded.
    row_of: dict[Run, int]
    # The rows that the cursor can be on.
    stops: list[int]


def is_live(run: Run) -> bool:
    return run.status in OPEN_STATUSES and not run.partial


@lru_cache(maxsize=3)
def sections(snapshot: Snapshot, query: str, group_by: str) -> tuple[RunSection, ...]:
    """The runs that meet the query, by group if `group_by` is set, else by folder."""
    try:
        runs = select(snapshot.runs, query)
    except QueryError:
        # A saved query can name a setting of runs that have not been read yet.
        runs = list(snapshot.runs)
    runs = unhidden(runs, query)
    latest_write = max((run.last_write or 0 for run in snapshot.runs), default=0)
    runs.sort(key=lambda run: (_place_of(run, latest_write), _name_key(run.name)))
    if group_by:
        groups = grouped(runs, group_by)
        return tuple(RunSection(label, tuple(groups[label])) for label in sorted(groups, key=natural_key))
    folders: dict[str, list[Run]] = {}
    sizes = Counter(folder for run in runs for folder in _folders(run.name))
    for run in runs:
        # The deepest folder that it shares with another run.
        parent = next((folder for folder in _folders(run.name) if sizes[folder] > 1), run.id)
        folders.setdefault(parent, []).append(run)
    return tuple(RunSection(name if len(each) > 1 else "", tuple(each)) for name, each in folders.items())


@lru_cache(maxsize=1)
def run_list(snapshot: Snapshot | None, query: str, group_by: str, folded: frozenset[str]) -> RunList:
    listed = RunList([], {}, [])
    for number, section in enumerate(sections(snapshot, query, group_by) if snapshot else ()):
        if section.heading in folded:
            listed.row_of.update(dict.fromkeys(section.runs, len(listed.items)))
            listed.stops.append(len(listed.items))
        if section.heading:
            listed.items.append(RunListItem(section, number))
        for run in section.runs if section.heading not in folded else ():
            listed.row_of[run] = len(listed.items)
            listed.stops.append(len(listed.items))
            listed.items.append(RunListItem(section, number, run))
    return listed


def _place_of(run: Run, latest_write: float) -> tuple[int, int]:
    """Fresh trouble, running, otherwise live, old trouble, ended, and last the runs with only text."""
    if needs_attention(run):
        is_fresh = is_live(run) or latest_write - (run.last_write or 0) < _HISTORY_SECONDS
        return 0 if is_fresh else 3, GRAVEST_FIRST.index(run.status)
    if run.status == "running" or is_live(run):
        return 1 if run.status == "running" else 2, 0
    return 4 if run.series or run.cause or run.partial else 5, 0


@lru_cache(maxsize=1 << 14)
def _folders(name: str) -> tuple[str, ...]:
    """The folders in a run's name, the deepest first."""
    return tuple(name[: at + 1] for at in range(len(name) - 2, 0, -1) if name[at] == "/")
