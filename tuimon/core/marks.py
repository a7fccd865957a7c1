"""The user's marks as they are stored, and how each finds its run again after a join or a move."""

from __future__ import annotations

import math
import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import takewhile
from typing import Any, NamedTuple

from tuimon.core.frozen import frozen
from tuimon.core.grouping import grouped
from tuimon.core.model import Marks, Run
from tuimon.core.store.user_records import UserRecords

# A console rounds what a tracker keeps whole, and stamps it a little later.
_VALUE_TOLERANCE, _TIME_TOLERANCE = 2e-3, 5.0
# A stamp with no zone moves by a multiple of this when the user's time zone changes.
_ZONE_STEP = 900


class RunPlace(NamedTuple):
    """One of a run's files."""

    # Its real path, after its host if it has one.
    file: str
    # Which of the file's runs. Empty while the file holds none.
    key: str


@frozen
class MarkedRun:
    marks: Marks
    places: tuple[RunPlace, ...]
    # Of each place's file when it was marked. None on another host.
    inodes: tuple[int | None, ...]
    # The first point of its main curve, which tells it from a later run at the same path.
    first_value: float | None
    first_time: float | None


def marked_run(marks: Marks, run: Run, places: Sequence[RunPlace]) -> MarkedRun:
    main = next(filter(len, run.series), None)
    value, time = (_finite(main.value[0]), _finite(main.time[0])) if main else (None, None)
    return MarkedRun(marks, tuple(places), tuple(_inode(place.file) for place in places), value, time)


def matched(
    stored: Sequence[MarkedRun], runs: Mapping[Run, Sequence[RunPlace]]
) -> dict[Run, list[MarkedRun]]:
    """The records of each run, oldest first. Runs that were marked apart and then joined have several."""
    pairs = ((run, place) for run, places in runs.items() for place in places)
    by_file_name = grouped(pairs, lambda pair: posixpath.basename(pair[1].file))
    found: dict[Run, list[MarkedRun]] = {}
    for record in stored:
        if owner := _likeliest_run(record, by_file_name):
            found.setdefault(owner, []).append(record)
    return found


def combined(records: Iterable[MarkedRun]) -> Marks:
    marks = Marks()
    for later in (record.marks for record in records):
        marks = Marks(
            tags=tuple(dict.fromkeys((*marks.tags, *later.tags))),
            note="; ".join(dict.fromkeys(filter(None, (marks.note, later.note)))) or None,
            name=later.name or marks.name,
            starred=marks.starred or later.starred,
            hidden=later.hidden,
            acknowledged=later.acknowledged or marks.acknowledged,
        )
    return marks


class _Likeness(NamedTuple):
    """How well a run's file matches one that was marked. The fields are in the order of their weight."""

    has_same_inode: bool
    has_same_path: bool
    # How many of the paths' last components are equal.
    shared_components: int


def _likeliest_run(record: MarkedRun, by_file_name: Mapping[str, list[tuple[Run, RunPlace]]]) -> Run | None:
    """The run that matches best. A tie is no match, except among runs at the recorded path."""
    matches = list(_matches(record, by_file_name))
    if not matches:
        return None
    best = max(likeness for _, likeness in matches)
    winners = list(dict.fromkeys(run for run, likeness in matches if likeness == best))
    return winners[0] if len(winners) == 1 or best.has_same_path else None


def _matches(
    record: MarkedRun, by_file_name: Mapping[str, list[tuple[Run, RunPlace]]]
) -> Iterator[tuple[Run, _Likeness]]:
    """A run at another path counts only if the marked file has left its own."""
    for old, inode in zip(record.places, record.inodes, strict=True):
        has_moved = inode is not None and _inode(old.file) != inode
        for run, new in by_file_name.get(posixpath.basename(old.file), ()):
            has_same_path = new.file == old.file
            if (has_same_path or has_moved) and old.key in ("", new.key) and _begins_alike(record, run):
                has_same_inode = inode is not None and _inode(new.file) == inode
                likeness = _Likeness(has_same_inode, has_same_path, _shared_ending(old.file, new.file))
                if _is_conclusive(record, likeness):
                    yield run, likeness


def _is_conclusive(record: MarkedRun, likeness: _Likeness) -> bool:
    """The runs of a sweep can begin with the same value in files of the same name, so it takes more."""
    if likeness.has_same_inode or likeness.has_same_path or record.first_time is not None:
        return True
    return record.first_value is not None and likeness.shared_components > 1


def _begins_alike(record: MarkedRun, run: Run) -> bool:
    value, time = record.first_value, record.first_time
    if value is None:
        return True
    return any(
        math.isclose(series.value[0], value, rel_tol=_VALUE_TOLERANCE)
        and (time is None or not abs(math.remainder(series.time[0] - time, _ZONE_STEP)) > _TIME_TOLERANCE)
        for series in filter(len, run.series)
    )


def _shared_ending(path: str, other: str) -> int:
    pairs = zip(reversed(path.split("/")), reversed(other.split("/")), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _inode(file: str) -> int | None:
    try:
        return os.stat(file).st_ino if file.startswith("/") else None  # noqa: PTH116
    except (OSError, ValueError):
        return None


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _parse(fields: dict[str, Any]) -> MarkedRun:
    record, marks = MarkedRun(**fields), Marks(**fields["marks"])
    places = tuple(RunPlace(*place) for place in record.places)
    texts = (*marks.tags, *(text for place in places for text in place), marks.note or "", marks.name or "")
    numbers = (*record.inodes, record.first_value, record.first_time)
    is_sound = (
        all(isinstance(text, str) for text in (*texts, marks.acknowledged or ""))
        and all(isinstance(number, int | float | None) for number in numbers)
        and all(isinstance(flag, bool) for flag in (marks.starred, marks.hidden))
        and len(places) == len(record.inodes)
    )
    if not is_sound:
        raise ValueError("not a record of marks")
    marks = replace(marks, tags=tuple(marks.tags))
    return replace(record, marks=marks, places=places, inodes=tuple(record.inodes))


STORE = UserRecords("marks.jsonl", 1, _parse, asdict)
