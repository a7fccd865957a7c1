"""Tells the events that have just happened from those that were already there."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator

from tuimon.core.model import Event, EventKind, Run, Snapshot

# Their place and wording are revised as the run grows, so they are told apart by their number alone.
_REVISED: tuple[EventKind, ...] = ("diverge", "plateau", "overfit", "slowdown", "straggler", "start")
# These are news again if the run recovers in between.
_ENDINGS: tuple[EventKind, ...] = ("fail", "finish", "stop")
# A file that turns up with a last write this long before opening is history too, not a clock that is off.
_CLOCK_SLACK = 120

_Key = tuple[EventKind, str | None, float | None]


class Alerts:
    def __init__(self) -> None:
        self._opened_at = time.time()
        self._loaded = False
        self._there_at_opening: set[str] = set()
        self._seen: dict[str, tuple[tuple[Event, ...], set[_Key]]] = {}

    def fresh(self, snapshot: Snapshot) -> list[tuple[Run, Event]]:
        """The events that no earlier snapshot had. History, and runs that are still being read, give none."""
        if not self._loaded:
            self._there_at_opening.update(run.id for run in snapshot.runs)
            self._loaded = snapshot.loading is None
        return [(run, event) for run in snapshot.runs if not run.partial for event in self._news(run)]

    def _news(self, run: Run) -> list[Event]:
        events, known = self._seen.get(run.id, (None, set()))
        if events is run.events:
            return []
        keyed = dict(_keyed(run))
        recovered = run.status == "running"
        self._seen[run.id] = (
            run.events,
            {*keyed, *(key for key in known if not (recovered and key[0] in _ENDINGS))},
        )
        is_old = run.last_write is not None and run.last_write < self._opened_at - _CLOCK_SLACK
        if events is None and (run.id in self._there_at_opening or is_old):
            return []
        return [event for key, event in keyed.items() if key not in known]


def _keyed(run: Run) -> Iterator[tuple[_Key, Event]]:
    ordinal: Counter[EventKind] = Counter()
    for event in run.events:
        # The warning about a time limit has no line, and moves with the run.
        if event.kind in (*_REVISED, *_ENDINGS) or (event.kind == "warning" and event.source is None):
            ordinal[event.kind] += 1
            yield (event.kind, None, ordinal[event.kind]), event
        else:
            yield (event.kind, event.source, event.step if event.offset is None else event.offset), event
