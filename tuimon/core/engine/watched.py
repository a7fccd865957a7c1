"""The coordinator's record of each watched file and folder. No other thread reads or writes them."""

from __future__ import annotations

from collections import deque
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

from tuimon.core.engine import moves
from tuimon.core.engine.activity import MemoryHistory, WriteHistory
from tuimon.core.engine.reports import Contents, FileReport, FileSpec, FileState, Move
from tuimon.core.engine.tailer import FileTailer
from tuimon.core.io.files import Stat
from tuimon.core.io.targets import Location, Target
from tuimon.core.runs.group import Group

# An unfinished last line is taken as whole after this much silence, and after a few of the file's own gaps.
_FINAL_SECONDS = 5.0
_FINAL_GAPS = 3
_MAX_NAMED_PATHS = 2000
_RECHECK_PATHS_SECONDS = 30.0
_COSTS_KEPT = 2


class WatchedPath:
    def __init__(self, location: Location, target: Target) -> None:
        self.location = location
        self.target = target
        self.files = location.files
        self.volume = target.volume
        # True once the link that it was found through leads elsewhere.
        self.has_lost_its_link = False
        # Why it has not been checked in time.
        self.delay: str | None = None


class WatchedFolder(WatchedPath):
    def __init__(self, location: Location, target: Target, *, is_late: bool) -> None:
        super().__init__(location, target)
        # Whether what is found in it from now on has appeared while it was watched.
        self.is_late = is_late
        self.stat: Stat | None = None
        # When it last changed, and when it was last listed.
        self.changed = self.listed = 0.0
        self.problem: str | None = None

    @property
    def is_root(self) -> bool:
        return self.location.id == self.target.location.id


class WatchedFile(WatchedPath):
    def __init__(self, spec: FileSpec, target: Target, history: WriteHistory) -> None:
        super().__init__(spec.location, target)
        self.spec = spec
        self.history = history
        self.memory = MemoryHistory()
        self.report = FileReport(contents=spec.initial_contents)
        self.has_rotated_parts = False
        # The place of its run among those in view. The selected one is 0.
        self.rank: int | None = None
        self.keep_in_memory = True
        # These are passed on with the next request.
        self.moves: list[Move] = []
        self.has_new_settings = False
        # Paths that its runs name, with whether each exists; those not looked for yet; and when all last
        # were.
        self.existing: dict[str, bool | None] = {}
        self.unchecked_paths: dict[str, None] = {}
        self.paths_checked = 0.0
        # Whether the last request took an unfinished last line as whole.
        self.was_final = False
        # The processor time of each of the last steps that brought new points.
        self.update_costs: deque[float] = deque(maxlen=_COSTS_KEPT)
        # If those were costly, it is not read again before this time.
        self.rests_until = 0.0

    @cached_property
    def tailer(self) -> FileTailer:
        """Lent to a worker for each step. The coordinator itself never calls it."""
        return FileTailer(self.spec)

    @cached_property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.location.id)

    @cached_property
    def bare_group(self) -> Group:
        """Its row until it is part of a run."""
        source = self.location.source
        return Group(id=self.location.id, path=source, members=(), logs=(source,), reasons=())

    @property
    def contents(self) -> Contents:
        return self.report.contents

    @property
    def size(self) -> int:
        return self.history.stat.size if self.history.stat else 0

    @property
    def failure(self) -> str | None:
        """Why what is known of it may be out of date."""
        return self.report.error or self.delay

    @property
    def shown_source(self) -> str:
        if self.has_lost_its_link:
            return self.location.id
        return moves.current_source(self.location, self.contents.position)

    @property
    def may_hold_run(self) -> bool:
        return self.contents.is_listed or self.contents.drafts != () or self.report.is_partial

    @property
    def point_count(self) -> int:
        return sum(len(series) for draft in self.contents.drafts or () for series in draft.series)

    @property
    def has_work(self) -> bool:
        """Whether a step is needed now, whether or not the file changes."""
        report, state = self.report, self.contents.state
        if report.error:
            return False
        if state is FileState.EVICTED and self.keep_in_memory:
            return not report.is_deleted or bool(self.moves)
        if state is FileState.FOLLOWING and not self.keep_in_memory:
            return True
        has_request = self.moves or self.has_new_settings or self.unchecked_paths
        return report.is_partial or self.contents.has_backlog or bool(has_request)

    def path_exists(self, path: str) -> bool | None:
        """Whether a path that its log names is on disk. One that is new is looked for at the next step."""
        if path not in self.existing:
            self.existing[path] = self.unchecked_paths[path] = None
            if len(self.existing) > _MAX_NAMED_PATHS:
                del self.existing[next(iter(self.existing))]
        return self.existing[path]

    def take_named_paths(self, now: float) -> tuple[str, ...]:
        """Those to look for at this step. A new checkpoint often comes with the deletion of an old one."""
        if not self.unchecked_paths and now < self.paths_checked + _RECHECK_PATHS_SECONDS:
            return ()
        self.unchecked_paths, self.paths_checked = {}, now
        return tuple(self.existing)

    @property
    def can_be_final(self) -> bool:
        """Whether an unfinished last line may be taken as whole.

        If the line goes on after all, the file may have to be read again, so all of it must still be there.
        """
        position = self.contents.position
        is_whole = position is None or len(position.parts) == 1
        return self.report.writer_alive is False or (self.report.writer_alive is None and is_whole)

    @property
    def awaits_final(self) -> bool:
        is_followed = self.contents.state is FileState.FOLLOWING and not self.report.error
        return is_followed and self.contents.ends_in_mid_line and self.can_be_final and not self.was_final

    def seems_complete(self, now: float) -> bool:
        """Whether it has been silent for longer than buffering explains."""
        if self.report.writer_alive is False:
            return True
        longest_gap = max((b - a for a, b in pairwise(self.history.writes[-16:])), default=0)
        return now - self.history.last_write > max(_FINAL_SECONDS, _FINAL_GAPS * longest_gap)
