"""The placed points that series are chosen from."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.core.frozen import frozen
from tuimon.core.store.column import Floats, Ints

# The device of lines that name none.
NO_DEVICE = -1


@frozen
class CurvePoints:
    """The points that one device gave in one run, for curves that come from the same lines."""

    offset: Ints
    line: Ints
    step: Floats
    epoch: Floats
    time: Floats
    # A column for each curve.
    values: Sequence[Floats]
    # As in `Series`. The lineage is that of the first curve; those of the others follow on from it.
    settled: int
    lineage: int

    def __len__(self) -> int:
        return len(self.offset)
