"""A sample line, from which each stage takes the parts that it understands."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from tuimon.core.frozen import frozen
from tuimon.core.patterns import HintedPattern
from tuimon.core.store.column import Floats, Ints
from tuimon.core.store.saved import saved_type

# Stands in `SampleLine.rest` for a character that a stage has taken.
TAKEN = "\x1f"
Span = tuple[int, int]
_DIGIT = re.compile("[0-9]")


@saved_type
@frozen
class NumberField:
    """How to get one value out of any line of a shape. `slot` counts the line's numbers from 0."""

    slot: int | None = None
    # `24,595` is two numbers to the scanner.
    groups: int = 1
    scale: float = 1
    # `s/it` is shown as `it/s`.
    inverted: bool = False
    # For what is spelled in words, and so is part of the shape: `nan`, `inf`, a month.
    constant: float = 0
    # Set if the next number is its exponent, as in `1.5D-03`.
    exponent_sign: int = 0

    @property
    def is_plain(self) -> bool:
        """Whether its value is one scanned number, as it stands."""
        return (
            self.slot is not None
            and self.groups == self.scale == 1
            and not (self.inverted or self.exponent_sign)
        )

    def read(self, values: Floats, first: Ints) -> Floats:
        """Its value in each record. `first` holds the index in `values` of each record's first number."""
        if self.slot is None:
            return np.full(len(first), self.constant)
        column = values.take(first + self.slot)
        if self.is_plain:
            return column
        with np.errstate(all="ignore"):
            for group in range(1, self.groups):
                column = column * 1000 + np.copysign(values[first + self.slot + group], column)
            if self.exponent_sign:
                power = 10 ** values.take(first + self.slot + 1)
                column = column * power if self.exponent_sign > 0 else column / power
            if self.groups > 1 or self.scale != 1:
                column = np.round(column * self.scale, 7)
            return 1 / np.where(column == 0, np.nan, column) if self.inverted else column


# Thousands of templates hold the same few fields. Shared, each is built and saved once.
_shared_field = lru_cache(maxsize=4096, typed=True)(NumberField)


@dataclass
class SampleLine:
    """A line that is being interpreted."""

    text: str
    # The slot of each number, by the position of its first digit.
    slots: Mapping[int, int]
    # The text, with `TAKEN` in place of each character that a stage has taken.
    rest: str
    # What each part was taken for, which `tuimon explain` shows.
    marks: list[tuple[Span, str]] = field(default_factory=list)

    def take(self, span: Span, label: str) -> None:
        """Hide a span from later stages, and record what it was taken for."""
        start, end = span
        self.rest = self.rest[:start] + TAKEN * (end - start) + self.rest[end:]
        self.marks.append((span, label))

    def take_all(self, pattern: HintedPattern, label: str) -> None:
        def blank(match: re.Match[str]) -> str:
            self.marks.append((match.span(), label))
            return TAKEN * len(match[0])

        self.rest = pattern.sub(blank, self.rest)

    def number(self, span: Span, scale: float = 1) -> NumberField | None:
        """The field for the number that is written in `span`, if one is."""
        written = self.text[slice(*span)]
        digit = _DIGIT.search(written)
        if not digit:
            is_word = written.lower().lstrip("+-") in ("nan", "inf", "infinity")
            return NumberField(constant=float(written)) if is_word else None
        slot = self.slots.get(span[0] + digit.start())
        return None if slot is None else _shared_field(slot, 1 + written.count(","), scale)

    def slots_in(self, span: Span) -> list[int]:
        found = (self.slots.get(digit.start()) for digit in _DIGIT.finditer(self.text, *span))
        return [slot for slot in found if slot is not None]
