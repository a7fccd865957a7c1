"""Finds the process that has a log open for writing. Finding none proves nothing: it may run elsewhere."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from psutil import Process

Found = TypeVar("Found")

# These write a copy of a log, so that their end says nothing of the training.
_COPIERS = frozenset({"cp", "rclone", "rsync", "scp", "sftp", "sftp-server", "sshd", "sshd-session"})
# W&B writes a run's files from a helper, which the trainer starts and which may outlive it.
_HELPER_PREFIXES = ("wandb-core", "wandb-service")
# The share of time that looking through every process may take.
_SEARCH_SHARE = 0.02
# A search hangs with any file server that some process uses, so it is waited for no longer than this.
_SEARCH_SECONDS = 4.0
# How often the writer of a silent file is checked for having closed it.
_RECHECK = 30.0


class Writer:
    """What is known of who writes a file. `is_alive` is None if no writer was ever found."""

    pid: int | None = None
    is_alive: bool | None = None

    @property
    def needs_update(self) -> bool:
        """Whether `update` could learn something even though the file has not changed."""
        return False

    def update(self, *, has_grown: bool) -> None:
        """Call this before reading, so that a process's last output is read before it is reported gone."""


class OpenFiles:
    """A thread-safe cache of which local processes have which files open for writing."""

    def __init__(self) -> None:
        self._open_paths = _SharedSearch(_open_paths)
        self._writers = _SharedSearch(_search)

    def writers(self, path: str, since: float) -> list[Process] | None:
        """As found by a search begun after `since`, or None if there has been none and none is due."""
        if _has_proc():
            # Most logs are open nowhere, which is far quicker to find out than who writes them.
            open_paths = self._open_paths.result(since)
            if open_paths is None:
                return None
            if path not in open_paths:
                return []
        found = self._writers.result(since)
        return None if found is None else found.get(path, [])


class _SharedSearch(Generic[Found]):
    """A search visits every process, so one serves all files, and searches are spaced by their cost."""

    def __init__(self, search: Callable[[], Found]) -> None:
        self._search = search
        self._found: Found | None = None
        self._began = -float("inf")
        self._cooldown = 0.0
        self._lock = Lock()
        self._thread = Thread()
        self._wait_until = 0.0

    def result(self, since: float) -> Found | None:
        is_due = self._began < since and time.monotonic() > self._began + self._cooldown
        if is_due and self._lock.acquire(False):
            self._thread = Thread(target=self._run, daemon=True)
            self._wait_until = time.monotonic() + _SEARCH_SECONDS
            self._thread.start()
        if self._began < since:
            with suppress(RuntimeError):  # another thread has yet to start it
                self._thread.join(max(0, self._wait_until - time.monotonic()))
        return self._found if self._began >= since else None

    def _run(self) -> None:
        try:
            began = time.monotonic()
            self._found = self._search()
            self._began, self._cooldown = began, min(5, time.thread_time() / _SEARCH_SHARE)
        finally:
            self._lock.release()


class ProcessWriter(Writer):
    """Tracks the local processes that write one file."""

    def __init__(self, open_files: OpenFiles, path: str) -> None:
        self._open_files = open_files
        self._path = path
        self._processes: list[Process] = []
        # A search is wanted that begins after this time.
        self._search_after: float | None = -1e18
        self._pause = self._confirmed = 0.0
        self._has_just_gone = False

    @property
    def needs_update(self) -> bool:
        return bool(self._processes) or self._search_after is not None

    def update(self, *, has_grown: bool) -> None:
        now = time.monotonic()
        # Growth seen right after a writer has gone is its last output, and no sign of another writer.
        has_grown, self._has_just_gone = has_grown and not self._has_just_gone, False
        self._plan_search(now, has_grown)
        if self._search_after is not None and now >= self._search_after:
            found = self._open_files.writers(self._path, self._search_after)
            if found is not None:
                self._take(list(filter(_lives, found)), now)

    def _plan_search(self, now: float, has_grown: bool) -> None:
        if has_grown:
            self._confirmed = now
        if self._processes and self._search_after is None:
            if not all(map(_lives, self._processes)):
                self._search_after = now  # a script may have gone on to its next command
            elif now > self._confirmed + _RECHECK:
                self._search_after = self._confirmed + _RECHECK / 2  # so that one search serves many files
        elif has_grown and self._search_after is None:
            self.is_alive = None
            self._search_after = now + self._pause
            self._pause = min(2 * self._pause + 1, 600)

    def _take(self, found: list[Process], now: float) -> None:
        if found or self._processes:
            # A process that lives on with the file closed may be a notebook, or may open it for each line.
            has_closed_it = not found and any(map(_lives, self._processes))
            self.is_alive = None if has_closed_it else bool(found)
            self._pause = 0
            self._has_just_gone = self.is_alive is False
        self.pid = max(found, key=_memory).pid if found else None
        self._processes, self._search_after, self._confirmed = found, None, now


def start_time_of(pid: int) -> float | None:
    """With its id, this tells a process from all others. None if it has ended."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return process.create_time() if _lives(process) else None
    return None


@cache
def _has_proc() -> bool:
    return Path("/proc/self/fd").is_dir()


def _open_paths() -> set[str]:
    """Whatever another process has open, for reading or writing."""
    paths = set()
    for pid in {entry.name for entry in os.scandir("/proc") if entry.name.isdigit()} - {str(os.getpid())}:
        with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    paths.add(os.readlink(descriptor))  # noqa: PTH115
    return paths


def _search() -> dict[str, list[Process]]:
    """The processes that write each path.

    A process that feeds a `tee` counts as writing the files of that.
    """
    import psutil

    writers, tees, feeders = defaultdict(list), [], defaultdict(list)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            # Only Linux tells a writer from a reader.
            paths = {file.path for file in process.open_files() if getattr(file, "mode", "r") != "r"}
            if paths and process.pid != os.getpid() and process.name() not in _COPIERS:
                for path in paths:
                    writers[path].append(_trainer_behind(process))
                if process.name() == "tee":
                    tees.append((_stream(process, 0), paths))
            feeders[_stream(process, 1)].append(process)
    for pipe, paths in tees:
        for path in paths if pipe.startswith("pipe:") else ():
            writers[path] += feeders[pipe]
    return writers


def _trainer_behind(process: Process) -> Process:
    """The process itself, unless it writes for another, whose id it was given or whose child it is.

    Raises psutil.Error if that other has ended.
    """
    import psutil

    if not process.name().startswith(_HELPER_PREFIXES):
        return process
    arguments = process.cmdline()
    given = (value for flag, value in pairwise(arguments) if flag in ("--pid", "-pid") and value.isdigit())
    pid = int(next(given, process.ppid()))
    # Once the trainer has ended, its id may be another's, and the helper's parent is init.
    if pid <= 1 or (trainer := psutil.Process(pid)).create_time() > process.create_time():
        raise psutil.NoSuchProcess(pid)
    return trainer


def _stream(process: Process, descriptor: int) -> str:
    return str(Path(f"/proc/{process.pid}/fd/{descriptor}").readlink())


def _lives(process: Process) -> bool:
    import psutil

    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _memory(process: Process) -> int:
    """The trainer is larger than the shell that started it, which has the same file open."""
    import psutil

    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0
