"""Finds where a launch begins between two points: it announces itself, or prints its settings again."""

from __future__ import annotations

import numpy as np

from tuimon.core.column import Ints, Mask
from tuimon.core.readers.text.passages import Passages

# Fewer settings than this can as well be printed at every epoch.
_BANNER_LINES = 4


def may_open(passages: Passages, starts: Ints, ends: Ints) -> Mask:
    """For each gap, whether it is worth asking `opening`."""
    announced, worded = (
        np.searchsorted(log.offset.view, ends) - np.searchsorted(log.offset.view, starts)
        for log in (passages.openings, passages.worded_settings)
    )
    return np.asarray((announced > 0) | (worded >= _BANNER_LINES))


def opening(passages: Passages, first_point: int, start: int, end: int) -> int | None:
    """The offset at which a launch begins in this gap, if one does."""
    found = passages.openings.offset.view[passages.openings.between(start, end)][:1].tolist()
    worded = passages.worded_settings
    gap = worded.between(start, end)
    if gap.stop - gap.start >= _BANNER_LINES:
        banner = set(worded.items.view[worded.between(-1, first_point)])
        again = banner.intersection(worded.items.view[gap])
        if len(again) >= max(_BANNER_LINES, len(banner) / 2):
            lines = zip(worded.offset.view[gap].tolist(), worded.items.view[gap], strict=True)
            found.append(next(offset for offset, shape in lines if shape in again))
    return min(found, default=None)
