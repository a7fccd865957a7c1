"""Runs the coordinator on one thread, over real files, with a clock and a link whose time is simulated."""

import heapq
import time
from contextlib import contextmanager
from itertools import count

from tuimon.core.engine.catalog import Catalog
from tuimon.core.engine.clock import Clock
from tuimon.core.engine.commands import RequestSnapshot
from tuimon.core.engine.coordinator import Coordinator
from tuimon.core.engine.finders import LinkFinder
from tuimon.core.engine.options import EngineOptions
from tuimon.core.io.files import LocalFiles
from tuimon.core.io.targets import open_target
from tuimon.core.io.writers import Writer
from tuimon.core.model import Snapshot


class DrivenClock(Clock):
    def __init__(self):
        self.elapsed = 0.0
        self._start = time.time()

    def time(self):
        return self._start + self.elapsed

    def monotonic(self):
        return self.elapsed


class DistantFiles(LocalFiles):
    """The worst of hosts: it serves one request at a time, and each is a round trip."""

    max_concurrency = 1
    requests = 0

    def stat(self, path):
        self.requests += 1
        return super().stat(path)

    def entries(self, folder):
        self.requests += 4
        return super().entries(folder)

    @contextmanager
    def open(self, path):
        def counted(offset, length):
            self.requests += 1
            return read(offset, length)

        self.requests += 2
        with super().open(path) as read:
            yield counted

    def writer(self, path):
        return Writer()


class Simulation:
    """Each job takes `round_trip` seconds for each of its requests, and begins when it is submitted."""

    def __init__(self, path, round_trip=0.0):
        self.round_trip = round_trip
        self.clock, self.files = DrivenClock(), DistantFiles()
        self.catalog = Catalog(Snapshot(loading=0.0))
        target = open_target(self.files, str(path), str(path))
        finders = [LinkFinder(target, target.link)] if target.link else []
        self.coordinator = Coordinator(
            [target],
            finders,
            clock=self.clock,
            submit=self._submit,
            publish=self._show,
            options=EngineOptions(),
        )
        self._send, self._number = self.coordinator.send, count()
        self._arrivals, self._finished = [], []
        # What a job sends is held back for as long as the job takes.
        self.coordinator.send = self._finished.append
        self._send(RequestSnapshot())

    @property
    def runs(self):
        return {run.name: run for run in self.catalog.snapshot.runs}

    def run_for(self, seconds):
        end = self.clock.elapsed + seconds
        self.run_until(lambda: self.clock.elapsed >= end, within=seconds + 2)

    def run_until(self, condition, *, within):
        deadline = self.clock.elapsed + within
        while not condition():
            assert self.clock.elapsed < deadline, [
                (name, run.status, run.problems) for name, run in self.runs.items()
            ]
            wakeup = self.clock.elapsed + self.coordinator.run_once()
            self.clock.elapsed = max(
                self.clock.elapsed + 1e-4, min([wakeup, *(each[0] for each in self._arrivals)])
            )
            while self._arrivals and self._arrivals[0][0] <= self.clock.elapsed:
                self._send(heapq.heappop(self._arrivals)[-1])

    def _submit(self, job):
        before = self.files.requests
        job()
        arrival = self.clock.elapsed + self.round_trip * (self.files.requests - before)
        if self._finished:  # writing the cache reports nothing
            heapq.heappush(self._arrivals, (arrival, next(self._number), self._finished.pop()))

    def _show(self, catalog):
        if catalog.snapshot is not self.catalog.snapshot:
            self._send(RequestSnapshot())
        self.catalog = catalog
