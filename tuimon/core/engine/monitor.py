"""Watches runs live. This is the thread-safe front of the coordinator, for the app and for `tuimon watch`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from pathlib import Path
from threading import Condition, Thread
from typing import Any

from tuimon.core.engine.catalog import Catalog, open_log
from tuimon.core.engine.clock import Clock
from tuimon.core.engine.commands import CatchUp, ChangeSettings, Focus, OpenSkipped, RequestSnapshot, Stop
from tuimon.core.engine.coordinator import Coordinator
from tuimon.core.engine.errors import debug_logging, logger
from tuimon.core.engine.finders import finders_for
from tuimon.core.engine.marker import Marker, change_marks
from tuimon.core.engine.options import EngineOptions
from tuimon.core.engine.workers import WorkerThreads
from tuimon.core.io.logtext import LogText
from tuimon.core.io.machine import Machine, SystemUsage
from tuimon.core.io.targets import Targets
from tuimon.core.model import Marks, Run, Snapshot
from tuimon.core.settings import Settings


class Monitor:
    """Watches folders, files, `host:path`s and pipes. Raises TargetError if one cannot be opened.

    Nothing is read before the first `poll` or `read_all`. One thread at a time may call those two, and any
    thread the rest.
    """

    def __init__(
        self,
        targets: Sequence[str],
        *,
        tee: Path | None = None,
        debug_log: Path | None = None,
        **choices: Any,
    ) -> None:
        """`choices` are the fields of `EngineOptions`."""
        options = EngineOptions(**choices)
        with ExitStack() as cleanup:
            cleanup.enter_context(debug_logging(debug_log))
            self._targets = Targets(targets, tee)
            cleanup.callback(self._targets.close)
            clock = Clock()
            finders = finders_for(self._targets, clock, slurm=options.slurm)
            for finder in finders:
                cleanup.callback(finder.close)
            self._workers = WorkerThreads()
            self._coordinator = Coordinator(
                list(self._targets),
                finders,
                clock=clock,
                submit=self._workers.submit,
                publish=self._receive,
                other_problems=lambda: self._targets.problems,
                options=options,
            )
            self._cleanup = cleanup.pop_all()
        self._thread = Thread(target=self._coordinate, name="coordinator", daemon=True)
        # Resolves when the coordinator has ended, with its exception if it failed.
        self._ended: Future[None] = Future()
        self._published = Condition()
        self._catalog = Catalog(Snapshot(loading=0.0))
        self._returned = self._catalog.snapshot
        self._marker = Marker()
        self._marked = self._catalog
        self._has_new_marks = self._is_closed = False
        self._machine = Machine()
        logger.info("watching %r", list(targets))

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def is_streaming(self) -> bool:
        """Whether any pipe has yet to end."""
        return not all(pipe.ended.is_set() for pipe in self._targets.pipes)

    @property
    def roots(self) -> list[str]:
        """The real path of each target, after its host if it has one."""
        return [target.location.id for target in self._targets]

    def poll(self, timeout: float) -> Snapshot:
        """Wait at most `timeout` seconds for a change.

        Returns the same object as before if there was none.
        """
        self._start()
        with self._published:
            if not self._has_news():
                self._coordinator.send(RequestSnapshot())
                self._published.wait_for(self._has_news, timeout)
        return self._latest()

    def read_all(self) -> Snapshot:
        """Wait until every file has been read to its present end, and every pipe has ended."""
        self._targets.wait_for_streams()
        self._start()
        done: Future[None] = Future()
        self._coordinator.send(CatchUp(done))
        wait([done, self._ended], return_when="FIRST_COMPLETED")
        return self._latest()

    def focus(self, run_ids: Sequence[str]) -> None:
        """These runs are in view, the selected one first: they load first, stay whole and are polled most."""
        self._coordinator.send(Focus(tuple(run_ids)))

    def change_settings(self, change: Callable[[Settings], Settings]) -> None:
        """Apply a pure function to every target's settings, and interpret what has been read again."""
        self._coordinator.send(ChangeSettings(change))

    def change_marks(self, runs: Sequence[Run], change: Callable[[Run, Marks], Marks]) -> None:
        """Save a change to these runs' marks, which the next snapshot has. Blocks, and raises StoreError."""
        change_marks(self._catalog, runs, change)
        with self._published:
            self._has_new_marks = True
            self._published.notify_all()

    def open_skipped(self, path: str) -> None:
        """Read one of a snapshot's `skipped` as though it had been named. Later snapshots list its runs."""
        self._coordinator.send(OpenSkipped(path))

    def log(self, source: str) -> LogText:
        """The text of one of a run's `logs`. It grows with the log."""
        return open_log(source, lambda: self._catalog)

    def system(self, run: Run) -> SystemUsage:
        """All unknown for a run on another host. It may block."""
        location = self._catalog.location_of(run)
        if location is None or location.files.prefix:
            return SystemUsage()
        return self._machine.usage(run.writer_pid, location.files.local_path(location.path))

    @property
    def catalog(self) -> Catalog:
        """The latest snapshot with the files behind its runs, as `stopping.plan_stop` needs them."""
        return self._marked

    def pass_through(self) -> None:
        """Copy what is left of any pipe to standard output, as `tee` would, so that its producer lives on."""
        self.close()
        for pipe in self._targets.pipes:
            pipe.pass_on()
        self._targets.wait_for_streams()

    def close(self) -> None:
        """Returns at once, even while a read hangs. A waiting `poll` returns too."""
        self._coordinator.send(Stop())
        with self._published:
            self._is_closed = True
            self._published.notify_all()
        self._cleanup.close()

    def _start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def _coordinate(self) -> None:
        try:
            self._coordinator.run()
            self._ended.set_result(None)
        except Exception as error:
            logger.error("the coordinator failed", exc_info=error)
            self._ended.set_exception(error)
        self._workers.close()
        self._receive(self._catalog)

    def _receive(self, catalog: Catalog) -> None:
        with self._published:
            self._catalog = catalog
            self._published.notify_all()

    def _has_news(self) -> bool:
        is_new = self._catalog.snapshot is not self._returned or self._has_new_marks
        return is_new or self._is_closed or self._ended.done()

    def _latest(self) -> Snapshot:
        if self._ended.done():
            self._ended.result()  # raises if the coordinator failed, so that old data is not shown as live
        catalog, self._has_new_marks = self._catalog, False
        self._returned, self._marked = catalog.snapshot, self._marker.applied(catalog)
        return self._marked.snapshot
