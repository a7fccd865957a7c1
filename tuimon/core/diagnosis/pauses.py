"""Which intervals between a run's points hold something other than training."""

from __future__ import annotations

import numpy as np

from tuimon.core.column import Floats, Ints, Mask
from tuimon.core.diagnosis.case import Case
from tuimon.core.draft import Note
from tuimon.core.model import Series

_LATEST = 2000


def hold_pause(case: Case, series: Series, starts: Ints, ends: Ints) -> Mask:
    """For each pair of points, whether a save, an evaluation or the end of an epoch lies between them."""
    found: Mask = np.floor(series.epoch[ends]) > np.floor(series.epoch[starts])
    for score in case.held_out[:1]:
        if score.source == series.source and score.offset is not None and series.offset is not None:
            found |= _hold(score.offset[-_LATEST:], series.offset[starts], series.offset[ends])
        else:
            # An evaluation may be logged before or after the training point of its step.
            found |= _hold(score.step[-_LATEST:], series.step[starts], series.step[ends])
            found |= _hold(score.time[-_LATEST:], series.time[starts], series.time[ends])
    return found | hold_note(case.story.pauses, series, starts, ends)


def hold_note(notes: list[Note], series: Series, starts: Ints, ends: Ints) -> Mask:
    notes = notes[-_LATEST:]
    if series.offset is not None and all(note.source == series.source for note in notes[:1] + notes[-1:]):
        offsets = np.array([note.offset or 0 for note in notes], np.int64)
        return _hold(offsets, series.offset[starts], series.offset[ends])
    steps = np.array([note.step for note in notes], np.float64)
    return _hold(steps, series.step[starts], series.step[ends])


def _hold(places: Floats | Ints, starts: Floats | Ints, ends: Floats | Ints) -> Mask:
    ordered = np.sort(places)
    return np.searchsorted(ordered, ends) > np.searchsorted(ordered, starts)
