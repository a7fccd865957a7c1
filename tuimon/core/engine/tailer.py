"""One step of work on one watched file, as a worker does it: look for its writer, stat it, and read."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection

from tuimon.core.engine.errors import logger, report_bug
from tuimon.core.engine.last_writer import LastWriter
from tuimon.core.engine.loader import FileLoader
from tuimon.core.engine.reports import LOADING_STATES, Contents, FileReport, FileSpec, FileState, ReadRequest
from tuimon.core.engine.workers import IoTimer
from tuimon.core.io.files import Stat, is_missing, reason
from tuimon.core.io.machine import is_disk_full
from tuimon.core.io.named_paths import find_existing
from tuimon.core.io.process_memory import MemoryUse, memory_use
from tuimon.core.io.targets import Location
from tuimon.core.store.copying import replace

# A disk that is full today says nothing of a log that was cut off long ago.
_DISK_FULL_SECONDS = 86_400
_MEMORY_SECONDS = 5.0


class FileTailer:
    """Holds a file's reader between steps. The coordinator lends it to one worker at a time."""

    def __init__(self, spec: FileSpec) -> None:
        self._location = spec.location
        self._loader = FileLoader(spec)
        self._writer = spec.location.files.writer(spec.location.path)
        self._last_writer = LastWriter(None if spec.location.files.prefix else spec.cache, spec.location.id)
        self._report = FileReport(contents=self._loader.contents)
        self._has_searched_for_writer = False
        self._has_grown = False
        self._next_measurement = 0.0

    def step(self, request: ReadRequest, timer: IoTimer) -> FileReport:
        """Do a bounded piece of work. Errors are reported in the result, and never raised."""
        before, began = self._report, time.thread_time()
        try:
            self._report = replace(self._read(request, timer), cpu_seconds=time.thread_time() - began)
        except OSError as error:
            self._report = replace(
                before,
                error=reason(error),
                needs_step=True,
                awaits_writer=False,
                move=None,
                writer_memory=None,
            )
        except Exception as error:
            contents = replace(before.contents, state=FileState.BROKEN, is_listed=True, has_backlog=False)
            self._report = FileReport(
                contents=contents, error=report_bug("reading", self._location.source, error)
            )
        if self._report.error != before.error:
            logger.info("%r: %s", self._location.source, self._report.error or "readable again")
        return self._report

    def _read(self, request: ReadRequest, timer: IoTimer) -> FileReport:
        before, loader, writer = self._report, self._loader, self._writer
        for move in request.moves:
            loader.relocate(move)
        if _is_caught_up(before.contents):
            writer.update(has_grown=self._has_grown)
            self._has_grown, self._has_searched_for_writer = False, True
        stats = _stat_parts(self._location, loader.contents)
        report = replace(before, stats=stats)
        self._has_grown |= _has_grown(before.stat, report.stat)
        loader.advance(request, report.stat, stats != before.stats or before.error is not None, timer)

        contents = loader.contents
        # The step may have followed the log to another file.
        watched = {self._location.path: None, **_other_paths(self._location, contents)}
        is_caught_up = _is_caught_up(contents)
        wants_writer = is_caught_up and (writer.needs_update or self._has_grown)
        report = replace(
            report,
            contents=contents,
            stats={path: stats.get(path, known) for path, known in watched.items()},
            error=None,
            move=loader.move,
            writer_memory=self._measure_writer(request.now),
            existing=find_existing(self._location.files, self._location.path, request.named_paths),
            awaits_writer=is_caught_up and writer.needs_update and not self._has_searched_for_writer,
            needs_step=wants_writer or loader.is_waiting,
        )
        if not is_caught_up:
            return report
        # A writer is reported gone only together with the last of its output.
        is_full = (
            report.is_disk_full
            if contents is before.contents
            else self._is_cut_by_full_disk(report, request.now)
        )
        is_alive = None
        if self._has_searched_for_writer and (writer.pid or not writer.needs_update):
            is_alive = self._last_writer.is_alive(writer, report.stat, request.now)
        return replace(
            report,
            writer_pid=writer.pid,
            writer_alive=writer.is_alive if is_alive is None else is_alive,
            is_disk_full=is_full,
            needs_step=report.needs_step or self._last_writer.is_waiting,
        )

    def _measure_writer(self, now: float) -> MemoryUse | None:
        if self._writer.pid is None or now < self._next_measurement:
            return None
        self._next_measurement = now + _MEMORY_SECONDS
        return memory_use(self._writer.pid)

    def _is_cut_by_full_disk(self, report: FileReport, now: float) -> bool:
        """A full disk keeps its own error message from being written."""
        path = self._location.files.local_path(self._location.path)
        is_recent = report.stat is not None and now - report.stat.modified < _DISK_FULL_SECONDS
        return bool(path and is_recent and report.contents.ends_in_mid_line and is_disk_full(path))


def read_to_end(
    spec: FileSpec,
    has_rotated_parts: bool,
    watched_paths: Collection[str],
    timer: IoTimer,
    on_progress: Callable[[int], None] = lambda bytes_read: None,
) -> FileReport:
    """Read a whole file now.

    Its unfinished last line counts as whole, unless a process is still writing it.
    """
    tailer = FileTailer(spec)
    request = ReadRequest(
        now=time.time(), has_rotated_parts=has_rotated_parts, neighbours=dict.fromkeys(watched_paths)
    )
    report = tailer.step(request, timer)
    while report.error is None and (report.is_partial or report.contents.has_backlog):
        on_progress(report.contents.position.bytes_read if report.contents.position else 0)
        report = tailer.step(request, timer)
    if report.contents.ends_in_mid_line and report.stat and not report.writer_alive and not report.error:
        report = tailer.step(replace(request, final_size=report.stat.size), timer)
    return report


def _stat_parts(location: Location, contents: Contents) -> dict[str, Stat | None]:
    paths = [location.path, *_other_paths(location, contents)]
    stats: dict[str, Stat | None] = {}
    for path, result in zip(paths, location.files.stat_many(paths), strict=True):
        if isinstance(result, OSError) and not is_missing(result):
            raise result
        stats[path] = None if isinstance(result, OSError) else result
    return stats


def _other_paths(location: Location, contents: Contents) -> dict[str, Stat | None]:
    """The files besides the watched one that can bring news of the log, each as it was when last read."""
    if contents.format and contents.format.access == "database":
        return {f"{location.path}-wal": None}
    if contents.position and (part := contents.position.parts[-1]).path != location.path:
        return {part.path: part.stat}
    return {}


def _is_caught_up(contents: Contents) -> bool:
    """Whether the file holds a run and has been read to its end."""
    return contents.state not in LOADING_STATES and not contents.has_backlog and contents.drafts != ()


def _has_grown(before: Stat | None, after: Stat | None) -> bool:
    return bool(before and after and (before.size, before.modified) != (after.size, after.modified))
