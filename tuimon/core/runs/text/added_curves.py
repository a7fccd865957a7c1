"""Adds to the main curve the curves that the user says are the loss too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.main_curve import MainCurve, curve_sizes


class CurveAdder:
    """Gives the same objects for as long as the same curves are added, since curves compare by identity."""

    def __init__(self, tables: Mapping[int, NumberTable]) -> None:
        self._tables = tables
        self._parts: list[TextCurve] = []
        self._whole: TextCurve | None = None

    def add(
        self, names: Sequence[str], main: MainCurve, curves: list[TextCurve]
    ) -> tuple[MainCurve, list[TextCurve]]:
        """The main curve with the named ones in it, and `curves` with that in place of its parts."""
        parts = self._find_parts(names, main.curve, curves) if main.curve else []
        if len(parts) < 2:
            return main, curves
        if self._whole is None or parts != self._parts:
            self._parts = parts
            self._whole = replace(
                parts[0],
                first_offset=min(each.first_offset for each in parts),
                columns=[column for each in parts for column in each.columns],
            )
        others = [each for each in curves if each not in parts]
        return MainCurve(self._whole, main.loss), [self._whole, *others]

    def _find_parts(
        self, names: Sequence[str], main: TextCurve, curves: Sequence[TextCurve]
    ) -> list[TextCurve]:
        """Each name stands for the longest curve that has it, of those that share no line with the loss."""
        parts = [main]
        for name in names:
            called = [
                each for each in curves if each.is_called(name) and not any(map(each.shares_lines, parts))
            ]
            sizes = curve_sizes(self._tables, called)
            if called:
                parts.append(max(called, key=lambda each: (each.is_training, sizes[each])))
        return parts
