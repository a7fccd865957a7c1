"""Simulated trainings that write their logs as real ones would."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tuimon.demo.jobs import JOBS


class Demo:
    """Writes each job's lines up to `now` into the folder at once, and later ones as their time comes."""

    def __init__(self, folder: Path, now: float | None = None) -> None:
        now = time.time() if now is None else now
        self._jobs = {folder / name: job(now) for name, job in JOBS.items()}
        self._due = {path: next(lines) for path, lines in self._jobs.items()}
        self.write_until(now)

    def write_until(self, moment: float) -> None:
        for path, lines in self._jobs.items():
            texts, written = [], moment
            while self._due[path][0] <= moment:
                written, text = self._due[path]
                texts.append(text)
                self._due[path] = next(lines, (float("inf"), ""))
            if texts:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("ab") as file:
                    file.write("".join(texts).encode())
                os.utime(path, (written, written))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keeps the jobs writing, in real time."""
        stop = threading.Event()

        def keep_writing() -> None:
            while not stop.wait(0.5):
                self.write_until(time.time())

        writer = threading.Thread(target=keep_writing, name="demo", daemon=True)
        writer.start()
        try:
            yield
        finally:
            stop.set()
            writer.join()
