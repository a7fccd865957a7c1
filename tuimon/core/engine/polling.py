"""When each file and folder is next attended to, and as which kind of work."""

from __future__ import annotations

from collections.abc import Mapping
from math import floor, inf
from typing import Literal, NamedTuple

from tuimon.core.engine.fair_queue import WorkKind
from tuimon.core.engine.registry import Registry
from tuimon.core.engine.reports import LOADING_STATES, FileState
from tuimon.core.engine.watched import WatchedFile, WatchedFolder, WatchedPath
from tuimon.core.io.files import Stat

# A file counts as growing for this long after a write, and its run as possibly alive for this long.
GROWING_SECONDS = 10
LIVE_SECONDS = 6 * 3600
# Checks a second, in all: of quiet runs and folders, of growing files, and of files that hold no run.
_QUIET_RATE, _GROWING_RATE, _OTHER_RATE = 100, 30, 20
# The bounds on the seconds between checks. Files that hold no run have no upper bound.
_FASTEST_IN_VIEW, _FASTEST, _SLOWEST_IN_VIEW, _SLOWEST = 0.25, 0.4, 0.8, 4.5
_ROOT_SECONDS = 0.5
# Entries a second that listing one folder again may cost.
_LISTED_RATE = 1000
# A folder's stamp can be too coarse to show a change that came this soon after the last.
_STAMP_RESOLUTION = 2.5
# So much of the selected run is read before the other files get their first look.
_HEAD_START_BYTES = 4 << 20
# After new points, a file rests this many times as long as reading them took. Diagnosing and drawing
# them take longer still, so this holds a run of thousands of series to about a sixth of a core.
_REST_PER_COST, _LONGEST_REST = 17, 3.0

Interest = Literal["in view", "run", "none"]


class Workload(NamedTuple):
    """How many files and folders there are to keep up with."""

    watched: int = 0
    # Without the files that hold no run.
    wanted: int = 0
    growing: int = 0

    @classmethod
    def of(cls, registry: Registry, now: float) -> Workload:
        with_runs = [file for file in registry.files.values() if file.may_hold_run]
        growing = [file for file in with_runs if is_growing(file, now)]
        folders = len(registry.folders)
        return cls(folders + len(registry.files), folders + len(with_runs), len(growing))


class Appointment(NamedTuple):
    kind: WorkKind
    delay: float = 0.0
    # Among due tasks of one kind, the lowest goes first.
    order: tuple[float, ...] = ()

    def due(self, now: float) -> float:
        """Times are rounded to a grid, so that many tasks share one waking."""
        grid = 0.25 if self.delay >= 0.75 else 0.05
        return floor((now + self.delay) / grid) * grid if self.delay > grid else now + self.delay


def interval(quiet: float, workload: Workload, interest: Interest = "run") -> float:
    """Seconds until the next check of something that has not changed for `quiet` seconds."""
    if interest == "in view":
        return min(_SLOWEST_IN_VIEW, max(_FASTEST_IN_VIEW, quiet / 100))
    when_quiet = min(quiet / 100, max(_SLOWEST_IN_VIEW, workload.wanted / _QUIET_RATE))
    seconds = min(_SLOWEST, max(_FASTEST, workload.growing / _GROWING_RATE, when_quiet))
    if interest == "run":
        return seconds
    return max(seconds, min(quiet / 10, workload.watched / _OTHER_RATE))


def is_growing(file: WatchedFile, now: float) -> bool:
    return now - file.history.last_write < GROWING_SECONDS


def rest_after_news(file: WatchedFile) -> float:
    """Seconds. One costly step, such as that of a first reading or of a new kind of line, causes none."""
    costs = file.update_costs
    return min(_LONGEST_REST, _REST_PER_COST * min(costs)) if len(costs) > 1 else 0.0


def known_stats(item: WatchedPath) -> Mapping[str, Stat | None]:
    """What a check compares with the disk."""
    if isinstance(item, WatchedFolder):
        return {item.location.path: item.stat}
    assert isinstance(item, WatchedFile)
    return item.report.stats


def step_now(item: WatchedPath) -> Appointment:
    """For a path that is new, has changed, or has work left."""
    if not isinstance(item, WatchedFile):
        return Appointment(WorkKind.LISTING)
    if item.contents.state in LOADING_STATES and not item.report.error:
        return _next_load(item)
    return Appointment(_update_kind(item))


def next_for_file(
    file: WatchedFile, workload: Workload, now: float, *, had_news: bool = False
) -> Appointment:
    if file.has_work:
        return step_now(file)
    quiet = now - file.history.last_write
    if file.rank is None:
        delay = interval(quiet, workload, "run" if file.may_hold_run else "none")
    elif had_news and is_growing(file, now):
        # The UI asks for the next read when it can draw again. This is in case it does not.
        delay = _SLOWEST_IN_VIEW
    else:
        delay = interval(quiet, workload, "in view")
    delay = max(delay, file.rests_until - now)
    if file.report.needs_step or file.awaits_final or (had_news and is_growing(file, now)):
        return Appointment(_update_kind(file), delay)
    is_live = file.rank is not None or (file.may_hold_run and quiet < LIVE_SECONDS)
    return Appointment(WorkKind.LIVE_CHECK if is_live else WorkKind.QUIET_CHECK, delay)


def next_for_folder(
    folder: WatchedFolder, workload: Workload, now: float, *, entries: int = 0
) -> Appointment:
    """`entries` is how many were found in it just now."""
    delay = _ROOT_SECONDS if folder.is_root else interval(now - folder.changed, workload)
    # A large folder that keeps changing is too dear to list twice a second.
    delay = max(delay, min(entries / _LISTED_RATE, _SLOWEST))
    if folder.stat is None or folder.listed < folder.changed + _STAMP_RESOLUTION:
        return Appointment(WorkKind.LISTING, delay)
    return Appointment(WorkKind.LIVE_CHECK if folder.is_root else WorkKind.QUIET_CHECK, delay)


def _update_kind(file: WatchedFile) -> WorkKind:
    if file.rank is not None:
        return WorkKind.VIEW_UPDATE
    return WorkKind.RUN_UPDATE if file.may_hold_run else WorkKind.OTHER_UPDATE


def _next_load(file: WatchedFile) -> Appointment:
    position, stat = file.contents.position, file.history.stat
    bytes_read = position.bytes_read if position else 0
    if file.rank == 0 and bytes_read < _HEAD_START_BYTES:
        return Appointment(WorkKind.SELECTED_LOAD)
    kind = WorkKind.FIRST_READ if file.contents.state is FileState.QUEUED else WorkKind.BACKLOG
    rank = inf if file.rank is None else file.rank
    # The newest first. Files of one age must not take turns: all would be held half read, past any budget.
    return Appointment(
        kind, order=(rank, not file.spec.is_log_by_name, -stat.modified if stat else 0, -bytes_read)
    )
