"""Simulated trainings that write their logs as real ones would."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tuimon.demo.jobs import JOBS

_PACKAGE_PARENT = Path(__file__).parents[2]


class Demo:
    """Writes each job's lines up to `now` into the folder."""

    def __init__(self, folder: Path, now: float | None = None) -> None:
        self._folder, self._now = folder, time.time() if now is None else now
        self._live: list[str] = []
        for name, job in JOBS.items():
            self._write_history(name, job(self._now))

    def _write_history(self, name: str, lines: Iterator[tuple[float, str]]) -> None:
        texts, written = [], self._now
        for moment, text in lines:
            if moment > self._now:
                self._live.append(name)
                break
            texts.append(text)
            written = moment
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(texts).encode())
        os.utime(path, (written, written))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Each job that is not over goes on in a process of its own, so that it can really be stopped."""
        with ExitStack() as stack:
            for name in self._live:
                command = [sys.executable, "-m", "tuimon.demo", name, repr(self._now)]
                with (self._folder / name).open("ab") as log:
                    process = subprocess.Popen(
                        command,
                        cwd=_PACKAGE_PARENT,
                        stdin=subprocess.PIPE,
                        stdout=log,
                        stderr=log,
                        start_new_session=True,
                    )
                stack.enter_context(process)
            yield
