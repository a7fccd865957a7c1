"""A rank that has stopped logging while the others go on.

It is raised as a `straggler` once another rank has logged 200 more points since, but not for a relaunch with
fewer ranks. "Since" is judged by the order of a file that they share, or else by their clocks. Steps would
not do, as ranks that do not wait for each other may only differ in speed.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding
from tuimon.core.diagnosis.ranks import rank_curves, suspects_of_silence
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.model import Series

# Each rank has an output buffer of its own, which can hold back over a hundred short lines.
_POINTS_BEHIND = 200
# Separate files are read at different moments, and the clocks of their hosts may differ.
_SECONDS_BEHIND = 120


def detect(run: RunData) -> Iterator[Finding]:
    curves = rank_curves(run)
    suspicion = suspects_of_silence(curves, is_hang=False)
    if not suspicion.ranks:
        return
    silent, leader = curves[suspicion.ranks[0]], max(curves.values(), key=lambda curve: curve.step[-1])
    has_fallen_silent = _by_order if silent.source == leader.source else _by_clock
    if has_fallen_silent(run, silent, leader):
        event = event_at("straggler", silent, len(silent) - 1, f"{suspicion.text}, and the others went on")
        yield Finding(event, suspicion.text)


def _by_order(run: RunData, silent: Series, leader: Series) -> bool:
    if silent.offset is None or leader.offset is None:
        return False
    last = silent.offset[-1]
    if any((note.offset or 0) > last for note in run.notes.launches[-1:]):
        return False
    return bool(len(leader) - np.searchsorted(leader.offset, last) >= _POINTS_BEHIND)


def _by_clock(run: RunData, silent: Series, leader: Series) -> bool:
    if not run.has_clock or len(leader) < _POINTS_BEHIND:
        return False
    if any((note.step or 0) > silent.step[0] for note in run.notes.launches[-1:]):
        return False
    last = silent.time[-1]
    return bool(leader.time[-_POINTS_BEHIND] > last and leader.time[-1] > last + _SECONDS_BEHIND)
