"""Reads the curves of a log that prints them only as whole lists, as `print(history.history)` does."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tuimon.core.formats.text.templates import Template
from tuimon.core.model import Series
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.column import Floats, new_lineage, unknown
from tuimon.core.vocabulary import names

# A shorter list may be the several scores of one evaluation, and one of round numbers is a setting.
_MIN_VALUES, _MIN_DIGITS = 8, 3
_LIST = lazy_pattern(
    r"""(?<![\w/])(?P<name>[^\W\d][\w/]{0,40}(?: [^\W\d]\w{0,20})?)"""
    r"""['"]? {0,2}[:=：]? {0,2}\[(?P<items>[^][]+)\]"""
)
_ITEM = lazy_pattern(r"(?:(?:np\.float\d\d|tensor)\()?(-?\d+\.\d*(?:e[-+]?\d+)?|nan|-?inf)\)?")
_OF_FOLDS = lazy_pattern(r"(?i)fold|cross.?val|\bcv\b")
_LONG_FRACTION = lazy_pattern(rf"\.\d{{{_MIN_DIGITS}}}")


class HistoryFinder:
    """Of the lists under one name, the latest is the curve, since a script may print it as it grows."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._templates_taken = 0
        self._by_name: dict[str, Series] = {}

    def series(self, templates: Sequence[Template]) -> tuple[Series, ...]:
        """Empty unless one list is of the training's loss. `templates` may only grow from call to call."""
        for line in (each.sample for each in templates[self._templates_taken :]):
            if "[" in line and not _OF_FOLDS.search(line):
                self._by_name |= {name: self._series(name, values) for name, values in _lists(line).items()}
        self._templates_taken = len(templates)
        found = tuple(self._by_name.values())
        has_loss = any(each.split == "train" and names.loss_rank(each.name) in (0, 1) for each in found)
        return found if has_loss else ()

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


def _lists(line: str) -> dict[str, Floats]:
    """Empty if a name comes twice, as in a dict of splits."""
    named = (each for each in _LIST.finditer(line) if names.better(each["name"]) or names.is_lr(each["name"]))
    lists = [(each["name"], values) for each in named if (values := _values(each["items"])) is not None]
    return dict(lists) if len(dict(lists)) == len(lists) else {}


def _values(items: str) -> Floats | None:
    found = [_ITEM.fullmatch(each) for each in items.replace(",", " ").split()]
    values = [float(each[1]) for each in found if each]
    is_whole = len(values) == len(found) >= _MIN_VALUES
    return np.array(values) if is_whole and _LONG_FRACTION.search(items) else None
