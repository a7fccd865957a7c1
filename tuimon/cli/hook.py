"""Runs the user's command for each event, without ever holding up the watch."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import suppress

from tuimon.cli.output import print_error

# Commands run one after another, in the order of their events, unless one takes longer than this.
_OVERLAP_AFTER_SECONDS = 2


class Hook:
    """A queue of calls of one shell command. With no command it does nothing."""

    def __init__(self, command: str | None, timeout: float) -> None:
        self._command, self._timeout = command, timeout
        self._waiting: deque[str] = deque()
        # Each with the time at which it started.
        self._running: dict[subprocess.Popen[bytes], float] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, stdin: str) -> None:
        if self._command:
            self._waiting.append(stdin)

    def poll(self) -> None:
        """Reports the commands that have failed or hung, and starts the next."""
        now = time.monotonic()
        for process, started in list(self._running.items()):
            if process.poll() is None and now - started < self._timeout:
                continue
            del self._running[process]
            if process.returncode is None:
                _kill(process)
                print_error(f"--exec: the command timed out after {self._timeout:g} s and was killed")
            elif process.returncode:
                print_error(f"--exec: the command failed with exit code {process.returncode}")
        if self._waiting and all(
            now - started > _OVERLAP_AFTER_SECONDS for started in self._running.values()
        ):
            try:
                self._running[self._start(self._waiting.popleft())] = now
            except OSError as error:
                print_error(f"--exec: the command could not start: {error.strerror}")

    def finish(self) -> None:
        while self.is_busy:
            self.poll()
            time.sleep(0.02)

    def close(self) -> None:
        for process in self._running:
            _kill(process)

    def _start(self, stdin: str) -> subprocess.Popen[bytes]:
        # A file, unlike a pipe, cannot block on a command that does not read it.
        with tempfile.TemporaryFile() as file:
            file.write(stdin.encode())
            file.seek(0)
            # Its output goes to stderr, so that stdout holds nothing but JSON.
            return subprocess.Popen(
                self._command or "", shell=True, stdin=file, stdout=sys.stderr, start_new_session=True
            )


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait(1)
