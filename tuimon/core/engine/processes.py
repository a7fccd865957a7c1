"""Reads local files in other processes, so that a batch of many files uses several cores.

Requests and results cross the pipe in the saved form. `multiprocessing` would use pickle, and would run the
caller's script again in each process.
"""

from __future__ import annotations

import gc
import os
import subprocess
import sys
from collections.abc import Collection
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple

from tuimon.core.engine import workers
from tuimon.core.engine.clock import Clock
from tuimon.core.engine.dispatcher import NOT_ANSWERING
from tuimon.core.engine.reports import Contents, FileReport, FileSpec, FileState
from tuimon.core.engine.saved_contents import SavedContents, pack_contents, unpack_contents
from tuimon.core.engine.tailer import read_to_end
from tuimon.core.engine.watched import WatchedFile
from tuimon.core.engine.workers import IoTimer, WorkerThreads
from tuimon.core.io.files import Files, LocalFiles
from tuimon.core.io.targets import Location
from tuimon.core.settings import Settings
from tuimon.core.store import saved
from tuimon.core.store.cache import DiskCache
from tuimon.core.store.copying import replace

# Starting a process costs about as much as reading half this much.
_BYTES_PER_PROCESS = 24 << 20
# What another process saves on a log however short it is, less the cost of passing the result back.
_BYTES_PER_LOG = 1 << 16
# The machine may be a shared one.
_MAX_PROCESSES = 8
_LENGTH_BYTES = 8
# The path is set before any import, so that no module is taken from the current folder.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


@saved.saved_type
class ProcessRequest(NamedTuple):
    path: str
    source: str
    relative: str
    settings: Settings
    is_named: bool
    cache_folder: str | None
    has_rotated_parts: bool
    watched_paths: tuple[str, ...]


@saved.saved_type
class ProcessResult(NamedTuple):
    # Its contents are left out, and sent in the next field.
    report: FileReport
    contents: SavedContents


def processes_for(files: Collection[WatchedFile]) -> int:
    """How many processes these local files keep busy, or 0 if one core is enough. No file is split."""
    costs = [file.size + (_BYTES_PER_LOG if file.spec.is_log_by_name else 0) for file in files]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(
        cores, _MAX_PROCESSES, len(costs), 1 + (sum(costs) - max(costs, default=0)) // _BYTES_PER_PROCESS
    )
    return count if count > 1 else 0


class ReaderProcesses:
    """A pool that several threads share. A process is started only when all others are reading."""

    def __init__(self) -> None:
        self._started: list[subprocess.Popen[bytes]] = []
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def read(
        self, spec: FileSpec, has_rotated_parts: bool, watched_paths: Collection[str], timer: IoTimer
    ) -> FileReport:
        """As `read_to_end`. If the process cannot start, fails or is killed, the file is read in this one."""
        location = spec.location
        request = ProcessRequest(
            location.path,
            location.source,
            location.relative,
            spec.settings,
            spec.is_named,
            str(spec.cache.folder) if spec.cache else None,
            has_rotated_parts,
            tuple(watched_paths),
        )
        process = None
        try:
            process = self._take_process()
            assert process.stdin and process.stdout
            # The process gives up on a hang by itself.
            with timer.paused():
                _send(process.stdin, request)
                result: ProcessResult = _receive(process.stdout)
            report = replace(result.report, contents=unpack_contents(result.contents))
            self._idle.put(process)
            # Reading it again here puts the fault's traceback into the debug log.
            if report.contents.state is not FileState.BROKEN:
                return report
        except (OSError, ValueError):
            _stop(process)
        return read_to_end(spec, has_rotated_parts, watched_paths, timer)

    def close(self) -> None:
        while self._started:
            _stop(self._started.pop())

    def _take_process(self) -> subprocess.Popen[bytes]:
        with suppress(Empty):
            return self._idle.get_nowait()
        process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._started.append(process)
        return process


def serve() -> None:
    """The other process's side. It ends, by an error, with its input."""
    # As in the command: reading leaves little garbage, and large blocks are worth keeping once freed.
    gc.freeze()
    gc.set_threshold(50_000)
    bytes(6 << 20)
    files, threads = LocalFiles(), WorkerThreads()
    while True:
        report = _read_or_give_up(files, threads, _receive(sys.stdin.buffer))
        _send(
            sys.stdout.buffer,
            ProcessResult(replace(report, contents=Contents()), pack_contents(report.contents)),
        )


def _read_or_give_up(files: Files, threads: WorkerThreads, request: ProcessRequest) -> FileReport:
    location = Location(files, request.path, request.source, request.relative)
    disk = _cache_in(request.cache_folder) if request.cache_folder else None
    spec = FileSpec(location=location, settings=request.settings, is_named=request.is_named, cache=disk)
    timer = IoTimer(Clock())
    done: Future[FileReport] = Future()

    def read() -> None:
        done.set_result(read_to_end(spec, request.has_rotated_parts, request.watched_paths, timer))

    threads.submit(read)
    while not wait([done], timeout=1).done:
        if timer.seconds > workers.GIVE_UP_SECONDS:
            return FileReport(contents=spec.initial_contents, error=NOT_ANSWERING)
    return done.result()


@cache
def _cache_in(folder: str) -> DiskCache:
    return DiskCache(Path(folder))


def _send(pipe: IO[bytes], value: object) -> None:
    data = saved.dumps(value)
    pipe.write(len(data).to_bytes(_LENGTH_BYTES, "little"))
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    """Raises SavedFormError if the other side has gone."""
    return saved.loads(pipe.read(int.from_bytes(pipe.read(_LENGTH_BYTES), "little")))


def _stop(process: subprocess.Popen[bytes] | None) -> None:
    if process:
        with suppress(OSError), process:
            process.kill()
