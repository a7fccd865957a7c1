"""Each detector checks a `RunData` for one kind of problem.

It yields an `Event` for each episode that is over, and a `Finding` for one that still holds.

A new detector is a module with `detect(run)`, listed in `DETECTORS`. A new kind of event also needs its word
in `EventKind` and `FINDINGS` in `core/model.py` and its symbol in `ui/glyphs.py`. The kind of a `Finding`
needs its place in `_SERIOUSNESS` in `finding.py`.
"""

from collections.abc import Callable, Iterable

from tuimon.core.diagnosis.detectors import (
    bad_resume,
    collapse,
    diverge,
    memory,
    nan,
    no_learning,
    overfit,
    plateau,
    rule,
    silent_rank,
    slowdown,
    spike,
    stall,
    straggler,
)
from tuimon.core.diagnosis.finding import Finding
from tuimon.core.diagnosis.run_data import RunData
from tuimon.core.model import Event

Detector = Callable[[RunData], Iterable[Event | Finding]]

DETECTORS: tuple[Detector, ...] = (
    nan.detect,
    spike.detect,
    diverge.detect,
    plateau.detect,
    overfit.detect,
    stall.detect,
    slowdown.detect,
    straggler.detect,
    silent_rank.detect,
    no_learning.detect,
    bad_resume.detect,
    collapse.detect,
    memory.detect,
    rule.detect,
)
