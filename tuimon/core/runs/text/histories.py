"""Reads the curves of a log that prints them only as whole lists, as `print(history.history)` does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tuimon.core.model import Series
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.column import Floats, new_lineage, unknown
from tuimon.core.vocabulary import names

# Shorter lists, and those of round numbers, are settings.
_MIN_VALUES, _MIN_DIGITS = 5, 3
_LIST = lazy_pattern(
    r"""(?<![\w/])(?P<name>[^\W\d][\w/]{0,40}(?: [^\W\d]\w{0,20})?)"""
    r"""['"]? {0,2}[:=：]? {0,2}\[(?P<items>[^][]+)\]"""
)
_ITEM = lazy_pattern(r"(?:(?:np\.float\d\d|tensor)\()?(-?\d+\.\d*(?:e[-+]?\d+)?|nan|-?inf)\)?")
_LONG_FRACTION = lazy_pattern(rf"\.\d{{{_MIN_DIGITS}}}")


class HistoryFinder:
    """Of the lists under one name, the latest is the curve, since a script may print it as it grows."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._lines_taken = 0
        self._by_name: dict[str, Series] = {}

    def series(self, lines: Sequence[str]) -> tuple[Series, ...]:
        """Empty unless one of the lists is of a loss. `lines` may only grow from call to call."""
        for line in lines[self._lines_taken :]:
            for found in _LIST.finditer(line) if "[" in line else ():
                name = found["name"]
                values = _values(found["items"]) if names.better(name) or names.is_lr(name) else None
                if values is not None:
                    self._by_name[name] = self._series(name, values)
        self._lines_taken = len(lines)
        has_loss = any(names.loss_rank(name) in (0, 1) for name in self._by_name)
        return tuple(self._by_name.values()) if has_loss else ()

    def _series(self, name: str, values: Floats) -> Series:
        count = len(values)
        return Series(
            name=name,
            split=names.split_in(name) or "train",
            step=np.arange(1.0, count + 1),
            epoch=unknown(count),
            time=unknown(count),
            value=values,
            source=self._source,
            lineage=new_lineage(),
            settled=count,
        )


def _values(items: str) -> Floats | None:
    found = [_ITEM.fullmatch(each) for each in items.replace(",", " ").split()]
    values = [float(each[1]) for each in found if each]
    is_whole = len(values) == len(found) >= _MIN_VALUES
    return np.array(values) if is_whole and _LONG_FRACTION.search(items) else None
