"""A rank that has stopped logging while the others go on.

It is raised as a `straggler` once another rank has logged 200 more points to the same file, but not for a
relaunch with fewer ranks.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding
from tuimon.core.diagnosis.ranks import rank_curves, suspects_of_silence
from tuimon.core.diagnosis.run_data import RunData, event_at

# Each rank has an output buffer of its own, which can hold back over a hundred short lines.
_POINTS_BEHIND = 200


def detect(run: RunData) -> Iterator[Finding]:
    """Only where the ranks share a file, since its order shows who wrote last, whatever their speeds."""
    curves = rank_curves(run)
    suspicion = suspects_of_silence(curves, is_hang=False)
    if not suspicion.ranks:
        return
    silent, leader = curves[suspicion.ranks[0]], max(curves.values(), key=lambda curve: curve.step[-1])
    if silent.source != leader.source or silent.offset is None or leader.offset is None:
        return
    last = silent.offset[-1]
    # A relaunch may have fewer ranks.
    is_relaunched = any((note.offset or 0) > last for note in run.notes.launches[-1:])
    if len(leader) - np.searchsorted(leader.offset, last) >= _POINTS_BEHIND and not is_relaunched:
        event = event_at("straggler", silent, len(silent) - 1, f"{suspicion.text}, and the others went on")
        yield Finding(event, suspicion.text)
