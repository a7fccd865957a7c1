"""A fast path for tfevents that log the same scalars at every step, as large files do.

Such records repeat with a period of fixed size. Laid out as one row for each period, every field is a column.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuimon.core.formats.tfrecords import FOOTER, HEADER, has_sound_checksums
from tuimon.core.patterns import lazy_pattern

# With fewer periods than this, the general way is as quick.
FEWEST_PERIODS = 64
# An event of one plain scalar, with its header and footer. Its four lengths fit a byte each.
_SCALAR = lazy_pattern(
    rb"([\0-\x7f])\0{7}.{4}\x09(?P<time>.{8})\x10(?P<step>[\x80-\xff]{0,7}[\0-\x7f])\x2a(.)\x0a(.)\x0a(.)",
    re.DOTALL,
)
_VALUE = 4  # The bytes of a float32.


class TagPoints(NamedTuple):
    """The points of one tag."""

    tag: str
    step: NDArray[Any]
    time: NDArray[Any]
    value: NDArray[Any]


class _RecordLayout(NamedTuple):
    """Where one record of the period, and its fields, lie in a row."""

    start: int
    time: int
    step: range
    end: int


def read_periodic(data: bytearray) -> tuple[list[TagPoints], int]:
    """The points of the sound periodic records that the bytes begin with, and how many bytes they span."""
    layouts = _first_period(data)
    if not layouts:
        return [], 0
    width = list(layouts.values())[-1].end
    whole, rest = divmod(len(data), width)
    used = whole * width + max((layout.end for layout in layouts.values() if layout.end <= rest), default=0)
    # The last period may be incomplete, so the first fills it up.
    rows = np.frombuffer(bytearray().join((memoryview(data)[:used], data[used % width : width])), np.uint8)
    rows = rows.reshape(-1, width)
    changes = rows ^ rows[0]
    changes &= _fixed_bits(layouts, width)
    if changes.max():
        rows = rows[: int(changes.any(axis=1).argmax())]
        used = rows.size
    if len(rows) < FEWEST_PERIODS:
        return [], 0
    checksums = [place for layout in layouts.values() for place in (layout.start + 8, layout.end - FOOTER)]
    if not has_sound_checksums(rows, (slice(None), checksums)):
        return [], 0
    return [
        _points(tag, layout, rows[: (used - layout.end) // width + 1]) for tag, layout in layouts.items()
    ], used


def _first_period(data: bytearray) -> dict[str, _RecordLayout]:
    """The records up to where the first one's tag comes round again."""
    layouts: dict[str, _RecordLayout] = {}
    at = 0
    while at * FEWEST_PERIODS < len(data) and (found := _SCALAR.match(data, at)):
        size, summary, value, tag_size = (ord(found[group]) for group in (1, 4, 5, 6))
        tag_end, end = found.end() + tag_size, at + HEADER + size + FOOTER
        fits = summary - 2 == value == tag_size + 3 + _VALUE and tag_end + 1 + _VALUE + FOOTER == end
        if not fits or data[tag_end : tag_end + 1] != b"\x15":
            break
        tag = data[found.end() : tag_end].decode(errors="replace")
        if tag in layouts:
            return layouts if layouts[tag].start == 0 else {}
        layouts[tag], at = _RecordLayout(at, found.start("time"), range(*found.span("step")), end), end
    return {}


def _fixed_bits(layouts: dict[str, _RecordLayout], width: int) -> NDArray[np.uint8]:
    """The bits that are the same in every period: all but times, steps, values and their checksums."""
    bits = np.full(width, 0xFF, np.uint8)
    for layout in layouts.values():
        bits[layout.time : layout.time + 8] = bits[layout.end - FOOTER - _VALUE : layout.end] = 0
        bits[layout.step] = 0x80
    return bits


def _points(tag: str, layout: _RecordLayout, rows: NDArray[np.uint8]) -> TagPoints:
    step = rows[:, layout.step[-1]].astype(np.int64)
    for place in reversed(layout.step[:-1]):
        step = step << 7 | rows[:, place] & 0x7F
    value = layout.end - FOOTER - _VALUE
    return TagPoints(
        tag,
        step,
        rows[:, layout.time : layout.time + 8].view("<f8")[:, 0],
        rows[:, value : value + _VALUE].view("<f4")[:, 0],
    )
