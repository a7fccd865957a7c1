"""The runs inside the served paths, kept up to date for tool calls that come on several threads."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from tuimon.core.diagnosis.alerts import Alerts
from tuimon.core.engine import Monitor
from tuimon.core.engine.catalog import Catalog, sources_of
from tuimon.core.model import Event, Run
from tuimon.core.wording import plural
from tuimon.mcp.protocol import ToolError
from tuimon.mcp.quoting import quoted

_MOST_UNDELIVERED = 1000
_POLL_SECONDS = 0.2


class LiveRuns:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._lock = threading.Lock()
        self._alerts = Alerts()
        # The events since the first call of any tool that `next_events` has not returned.
        self._undelivered: deque[tuple[Run, Event]] = deque(maxlen=_MOST_UNDELIVERED)

    def current(self) -> Catalog:
        """Every run, read to its present end."""
        with self._lock:
            self._monitor.read_all()
            return self._refresh()

    def with_all_points(self, names: Sequence[str]) -> tuple[Catalog, list[Run]]:
        """The runs with these names, with every point even where memory is short."""
        ids = [find_run(self.current().snapshot.runs, name).id for name in names]
        with self._lock:
            self._monitor.focus(ids)
            self._monitor.read_all()
            catalog = self._refresh()
        return catalog, [find_run(catalog.snapshot.runs, run_id) for run_id in ids]

    def next_events(
        self, wanted: Callable[[Run, Event], bool], seconds: float, cancelled: threading.Event, most: int
    ) -> list[tuple[Run, Event]]:
        """The oldest wanted events that no call has been given. Waits if there are none."""
        deadline = time.monotonic() + seconds
        self.current()
        while not cancelled.is_set():
            with self._lock:
                self._monitor.poll(0)
                self._refresh()
                found = [news for news in self._undelivered if wanted(*news)][:most]
                for news in found:
                    self._undelivered.remove(news)
            if found or time.monotonic() >= deadline:
                return found
            cancelled.wait(_POLL_SECONDS)
        return []

    def _refresh(self) -> Catalog:
        """The latest catalog without the runs outside. Queues its new events. The caller holds the lock."""
        catalog = self._monitor.catalog
        snapshot = catalog.snapshot
        inside = tuple(run for run in snapshot.runs if self._is_inside(catalog, run))
        problems = snapshot.problems
        if outside := len(snapshot.runs) - len(inside):
            problems += (f"{plural(outside, 'run')} left out, as links lead outside the served paths",)
        snapshot = replace(snapshot, runs=inside, problems=problems)
        self._undelivered.extend(self._alerts.fresh(snapshot))
        return replace(catalog, snapshot=snapshot)

    def _is_inside(self, catalog: Catalog, run: Run) -> bool:
        """Whether the real path of each of its files is in what was given, or is a log of a SLURM job."""
        group = catalog.groups.get(run.id)
        sources = {*run.logs, *(sources_of(group) if group else ())}
        places = [catalog.files[source].spec for source in sources if source in catalog.files]
        roots = tuple(root.rstrip("/") + "/" for root in self._monitor.roots)
        return all(spec.is_named or f"{spec.location.id}/".startswith(roots) for spec in places)


def find_run(runs: Sequence[Run], name: str) -> Run:
    """By its name, id or path, or by a part of its name that no other has."""
    matches = [run for run in runs if name in (run.name, run.id)] or [run for run in runs if name == run.path]
    matches = matches or [run for run in runs if name.lower() in run.name.lower()]
    if len(matches) == 1:
        return matches[0]
    names = [run.name for run in matches or runs]
    close = names[:5] if matches else get_close_matches(name[:200], names, 3)
    hint = f"; try {', '.join(map(quoted, close))}" if close else "; list_runs gives the names"
    raise ToolError(f"{'several runs are' if matches else 'no run is'} called {quoted(name)}{hint}")
