"""A resume after which the loss is far higher than before: the checkpoint did not restore the run.

The loss must be 25% and 6 deviations above its earlier level at that step. It is not raised for a run that
starts over, or for a restarted learning-rate schedule that less than doubles the loss.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.detectors.diverge import restarts_schedule
from tuimon.core.diagnosis.finding import Finding, Recovery
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.diagnosis.trend import median, noise_level, recent_level
from tuimon.core.draft import Note
from tuimon.core.model import Event, Series
from tuimon.core.store.column import Floats, Ints
from tuimon.core.wording import at_step, number

_MIN_JUMP, _MIN_DEVIATIONS = 1.25, 6
# A learning rate that is raised on purpose lifts the loss too, but not this far.
_JUMP_OF_A_RESTARTED_SCHEDULE = 2
_MIN_BEFORE, _POINTS_BEFORE, _MIN_AFTER, _POINTS_AFTER = 4, 20, 2, 5
_RECOVERED = 1.1
_LATEST_RESUMES, _SEARCHED_POINTS = 8, 20_000


def detect(run: RunData) -> Iterator[Event | Finding]:
    loss = run.objective
    if loss is None:
        return
    announced = [note for note in run.notes.launches[-_LATEST_RESUMES:] if note.kind == "resume"]
    firsts = {_first_point_after(loss, note) for note in announced}
    firsts.update(run.hits(_rewinds, loss)[-_LATEST_RESUMES:].tolist())
    for first in sorted(firsts):
        levels = _jump(run, loss, first)
        if levels is None:
            continue
        before, after = levels
        text = f"{loss.name} jumped from {number(before)} to {number(after)} at the resume"
        event = event_at("bad_resume", loss, first, text)
        if recent_level(loss.value[first:]) < _RECOVERED * before:
            yield event
        else:
            summary = f"bad resume{at_step(event.step)}: {loss.name} {number(before)} → {number(after)}"
            yield Finding(event, summary, Recovery.of(loss, below=_RECOVERED * before))


def _rewinds(series: Series, start: int, stop: int, _: Ints) -> Ints:
    """A `PointSearch` for points at which the step goes back, but not to the start: a resume with no word."""
    start = max(start, 1)
    now, before = series.step[start:stop], series.step[start - 1 : max(stop - 1, 0)]
    back = np.flatnonzero(now < before)
    return back[now[back] > before[back] / 2] + start


def _first_point_after(loss: Series, note: Note) -> int:
    if loss.offset is not None and note.offset is not None and loss.source == note.source:
        return int(np.searchsorted(loss.offset, note.offset))
    if note.time is not None and np.isfinite(loss.time[-1]):
        return int(np.searchsorted(loss.time, note.time))
    # A note that stands for a new file has that file's first step.
    start = max(0, len(loss) - _SEARCHED_POINTS)
    at_its_step = np.flatnonzero(loss.step[start:] == note.step)
    return start + int(at_its_step[-1]) if len(at_its_step) and note.source is None else 0


def _jump(run: RunData, loss: Series, first: int) -> tuple[float, float] | None:
    """The level that the run had at the step it resumed from, and its level after, if that is far higher."""
    after = loss.value[first : first + _POINTS_AFTER]
    before = _values_up_to_resume(loss, first) if len(after) >= _MIN_AFTER else after[:0]
    if len(before) < _MIN_BEFORE or not before.min() > 0:
        return None
    latest = before[-_POINTS_AFTER:]
    was, now = median(latest), median(after)
    noise = noise_level(np.log(before)) if len(before) > _MIN_BEFORE else 0.0
    error = noise * np.sqrt(1 / len(latest) + 1 / len(after))
    if not (now > _MIN_JUMP * was and after[:_MIN_AFTER].min() > latest.max()):
        return None
    if np.log(now / was) < _MIN_DEVIATIONS * error:
        return None
    if now < _JUMP_OF_A_RESTARTED_SCHEDULE * was and restarts_schedule(run, loss.step[first]):
        return None
    return was, now


def _values_up_to_resume(loss: Series, first: int) -> Floats:
    """The last values logged before the step at which the run carries on. Empty if it starts over."""
    start = max(0, first - _SEARCHED_POINTS)
    earlier = np.flatnonzero(loss.step[start:first] < loss.step[first]) + start
    return loss.value[earlier[-_POINTS_BEFORE:]]
