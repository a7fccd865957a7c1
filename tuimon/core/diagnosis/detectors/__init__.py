"""Each detector looks at a `Case` for one kind of trouble, and gives one event for each episode of it."""

from collections.abc import Callable, Iterable

from tuimon.core.diagnosis.case import Case
from tuimon.core.diagnosis.detectors import diverge, nan, overfit, plateau, slowdown, spike, stall, straggler
from tuimon.core.model import Event

DETECTORS: tuple[Callable[[Case], Iterable[Event]], ...] = (
    nan.detect,
    spike.detect,
    diverge.detect,
    plateau.detect,
    overfit.detect,
    stall.detect,
    slowdown.detect,
    straggler.detect,
)
