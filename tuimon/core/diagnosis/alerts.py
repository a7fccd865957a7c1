"""Picks out the events that are new since the previous snapshot, for notifications."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from tuimon.core.diagnosis.failure import STRAY_POINTS
from tuimon.core.frozen import frozen
from tuimon.core.model import Event, EventKind, Run, Snapshot, Status

# A run has at most one of each, whose place and wording are revised as it grows.
_LASTING: tuple[EventKind, ...] = ("diverge", "plateau", "overfit", "no_learning", "collapse", "memory")
# These are revised too, but a run may have several, so they are told apart by their number.
_NUMBERED: tuple[EventKind, ...] = ("nan", "slowdown", "straggler", "start")
_ENDINGS: tuple[EventKind, ...] = ("fail", "finish", "stop")
# A file that turns up with a last write this long before opening is history, and not a clock that is off.
_CLOCK_SLACK = 120

_Key = tuple[object, ...]


@frozen
class _SeenEnding:
    """How far a run had come when one of its endings was last seen."""

    event: Event
    launches: int
    points: int


@dataclass
class _RunMemory:
    """What has been seen of one run."""

    run: Run
    first_write: float | None
    keys: set[_Key] = field(default_factory=set)
    endings: dict[EventKind, _SeenEnding] = field(default_factory=dict)
    # For each lasting finding that has gone, the step at which the run recovered from it.
    recovered_at: dict[EventKind, float] = field(default_factory=dict)


class Alerts:
    """Remembers which events have been seen. `clock` returns Unix seconds."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._opened_at = clock()
        self._is_loaded = False
        # The runs that were there on opening, each with whether it was still being read.
        self._at_opening: dict[str, bool] = {}
        self._memories: dict[str, _RunMemory] = {}

    def fresh(self, snapshot: Snapshot) -> list[tuple[Run, Event]]:
        """The events that no earlier snapshot had. History, and runs that are still being read, give none."""
        if not self._is_loaded:
            for run in snapshot.runs:
                self._at_opening.setdefault(run.id, run.partial)
            self._is_loaded = snapshot.loading is None
        return [(run, event) for run in snapshot.runs if not run.partial for event in self._news(run)]

    def _news(self, run: Run) -> list[Event]:
        memory = self._memories.get(run.id)
        if memory is None:
            return self._news_at_first_sight(run)
        before = memory.run
        if run.events is before.events:
            memory.run = run
            return []
        news = [
            event for event in _unseen(memory, run) if not _is_old_stall(event, memory, run, before.status)
        ]
        memory.run = run
        return news

    def _news_at_first_sight(self, run: Run) -> list[Event]:
        memory = self._memories[run.id] = _RunMemory(run, first_write=run.last_write)
        events = [event for event in _unseen(memory, run) if event.kind != "stall"]
        written = self._opened_at if run.last_write is None else run.last_write
        if run.id not in self._at_opening:
            return events if written >= self._opened_at - _CLOCK_SLACK else []
        # It may have ended while it was being read.
        was_written_meanwhile = self._at_opening[run.id] and written > self._opened_at
        return [event for event in events if event.kind in _ENDINGS and was_written_meanwhile]


class AlertFilter:
    """Keeps the new events that one recipient wants.

    A failure by NaN is left out once the `nan` event that led to it has been given: for a person the two are
    one piece of news.
    """

    def __init__(self, wanted: Callable[[Run, Event], bool]) -> None:
        self._wanted = wanted
        # The ids of the runs whose `nan` event has been given.
        self._told_nan: set[str] = set()

    def __call__(self, news: Iterable[tuple[Run, Event]]) -> list[tuple[Run, Event]]:
        wanted = [(run, event) for run, event in news if self._wanted(run, event)]
        self._told_nan.update(run.id for run, event in wanted if event.kind == "nan")
        return [(run, event) for run, event in wanted if not self._repeats_nan(run, event)]

    def _repeats_nan(self, run: Run, event: Event) -> bool:
        return event.kind == "fail" and run.cause == "nan" and run.id in self._told_nan


def _unseen(memory: _RunMemory, run: Run) -> list[Event]:
    """The run's events that the memory lacks. Adds them to it."""
    _note_recoveries(memory, run)
    unseen = []
    for key, event in _keyed(run):
        if event.kind in _ENDINGS:
            is_new = _is_new_ending(memory, run, event)
        else:
            is_new = key not in memory.keys or _is_relapse(memory, event)
            memory.keys.add(key)
        if is_new:
            unseen.append(event)
    return unseen


def _note_recoveries(memory: _RunMemory, run: Run) -> None:
    present = {event.kind for event in run.events}
    for kind in _LASTING:
        if (kind,) in memory.keys and kind not in present:
            memory.recovered_at.setdefault(kind, run.step or 0)


def _is_relapse(memory: _RunMemory, event: Event) -> bool:
    """Whether a finding that had gone is back, and began after the run recovered."""
    recovered_at = memory.recovered_at.pop(event.kind, None)
    return recovered_at is not None and (event.step or 0) >= recovered_at


def _is_new_ending(memory: _RunMemory, run: Run, event: Event) -> bool:
    """An ending is news again only if the run was relaunched or trained on since the last one.

    So ranks that die one by one are one failure, and a crash after a resume is another, even if no snapshot
    saw the run alive in between. A lasting NaN logs on, but stays where it began.
    """
    launches = sum(each.kind in ("start", "resume") for each in run.events)
    points = len(run.series[0]) if run.series else 0
    before = memory.endings.get(event.kind)
    memory.endings[event.kind] = _SeenEnding(event, launches, points)
    if before is None:
        return True
    if launches > before.launches:
        return True
    has_moved = (event.step, event.offset) != (before.event.step, before.event.offset)
    return has_moved and points > before.points + STRAY_POINTS


def _is_old_stall(event: Event, memory: _RunMemory, run: Run, status_before: Status) -> bool:
    """In a run that has not written since it was first seen, only falling silent now is a new stall."""
    if event.kind != "stall" or run.last_write != memory.first_write:
        return False
    return not (status_before == "running" and run.status == "stalled" and event == run.events[-1])


def _is_unfinished_traceback(event: Event) -> bool:
    return event.kind == "traceback" and "Traceback (most recent call last)" in event.text


def _keyed(run: Run) -> Iterator[tuple[_Key, Event]]:
    """Each event with what identifies it from one snapshot to the next."""
    ordinal: Counter[EventKind] = Counter()
    for event in run.events:
        if _is_unfinished_traceback(event):
            # Once it names its exception, it may fold into another rank's.
            continue
        if event.kind in _LASTING:
            yield (event.kind,), event
        elif event.kind in _NUMBERED or (event.kind == "warning" and event.source is None):
            # The warning about a time limit has no line, and moves with the run.
            ordinal[event.kind] += event.count
            yield (event.kind, ordinal[event.kind]), event
        else:
            rule = event.text.rpartition(": ")[0] if event.kind == "rule" else None
            yield (
                (event.kind, event.source, event.step if event.offset is None else event.offset, rule),
                event,
            )
