"""The rows that `wandb.log` writes, turned into series."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np

from tuimon.core.formats.protobuf import Spans
from tuimon.core.formats.series_builder import SeriesBuilder
from tuimon.core.formats.stored_values import media_prefixes, stored_numbers
from tuimon.core.store.column import Floats, Ints, Mask
from tuimon.core.vocabulary.names import bare

# Field numbers of an item.
KEY, NESTED_KEY, INTEGER, NUMBER, VALUE_JSON = 1, 2, 5, 6, 16
# Field numbers of a `define_metric`.
METRIC_NAME, METRIC_GLOB, STEP_METRIC = 1, 2, 4
# Longer JSON is not tried as a number.
NUMBER_CHARACTERS = 32
_BEGINS_NUMBER = np.isin(np.arange(256), list(b"-0123456789NI"))
_QUOTED = (b'"NaN"', b'"Infinity"', b'"-Infinity"')


class WandbHistory:
    """Adds history rows to a `SeriesBuilder`, each metric at the step of its own x axis."""

    def __init__(self, series: SeriesBuilder, step_name: str | None) -> None:
        self._series = series
        # From a metric's name, or a prefix and `*`, to the metric that is its x axis.
        self._axes: dict[str, str] = {}
        self._chosen_axis = step_name
        # The latest value of each axis.
        self._latest: dict[str, float] = {}
        # The `media_prefixes` of all rows so far.
        self._media: set[str] = set()

    def save(self) -> object:
        return dict(self._axes), dict(self._latest), set(self._media)

    def restore(self, state: Any) -> None:
        axes, latest, media = state
        self._axes, self._latest, self._media = dict(axes), dict(latest), set(media)

    @property
    def has_axis(self) -> bool:
        """Whether the user or the script has named a metric as the step."""
        return bool(self._chosen_axis) or any(bare(axis) != "epoch" for axis in self._axes.values())

    def declare(self, metric: Spans) -> None:
        """Take note of a `define_metric` with a `step_metric`."""
        name, glob, axis = (
            metric.field(number).texts()[0] for number in (METRIC_NAME, METRIC_GLOB, STEP_METRIC)
        )
        if axis:
            self._axes[name or glob] = axis

    def add(self, rows: Spans) -> None:
        """Add the numbers of these rows. Axes, epochs and W&B's own `_` values become no series."""
        rows = rows[rows.present]
        if not len(rows):
            return
        names, which, row, value = self._numbers(*rows.repeated(1))
        places = {name: index for index, name in enumerate(names)}

        def column(*wanted: str) -> Floats:
            """For each row, its value of one of these metrics."""
            result = np.full(len(rows), np.nan)
            found = np.isin(which, [places[name] for name in wanted if name in places])
            result[row[found]] = value[found]
            return result

        counted = column("_step")
        counted = np.where(np.isnan(counted), rows.field(2).field(1).integers(), counted)
        step = counted[row]
        axes = {self._chosen_axis, *self._axes.values()}
        epochs = [name for name in names if bare(name) == "epoch"]
        own_axes = list(map(self._axis, names))
        for axis in filter(None, axes):
            filled = self._filled(axis, column(axis))[row]
            follows = np.array([own == axis for own in own_axes], bool)[which]
            step = np.where(follows & ~np.isnan(filled), filled, step)
        shown = np.array(
            [name not in axes and name not in epochs and name[:1] != "_" for name in names], bool
        )[which]
        time, epoch = column("_timestamp")[row[shown]], column(*epochs)[row[shown]]
        self._series.extend_many(names, which[shown], step[shown], time, value[shown], epoch)

    def _axis(self, name: str) -> str | None:
        """Epochs have a column of their own, so that all curves keep one kind of step."""
        globs = (
            axis for glob, axis in self._axes.items() if glob.endswith("*") and name.startswith(glob[:-1])
        )
        axis = self._axes.get(name) or next(globs, None)
        return self._chosen_axis or (None if axis is None or bare(axis) == "epoch" else axis)

    def _filled(self, axis: str, values: Floats) -> Floats:
        """A row without its axis stands at the axis's latest value."""
        values = np.concatenate(([self._latest.get(axis, math.nan)], values))
        values = values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
        self._latest[axis] = values[-1]
        return values[1:]

    def _numbers(self, items: Spans, row: Ints) -> tuple[list[str], Ints, Ints, Floats]:
        """The names that occur; and for each number, which name it has, its row and its value."""
        text, integer, number = map(items.field, (VALUE_JSON, INTEGER, NUMBER))
        # The bytes of an item up to its value spell its name.
        ends = np.where(text.present, text.start - 1, np.maximum(integer.start, number.start))
        first, which = Spans(items.data, items.start, np.where(ends > 0, ends, items.start)).distinct()
        places: dict[str, int] = defaultdict(lambda: len(places))
        which = np.array([places[name] for name in item_names(items[first])], np.int64)[which]
        value, is_number = _json_numbers(text)
        if integer.present.any() or number.present.any():
            zigzag = integer.integers()
            typed = np.where(number.present, number.doubles(), (zigzag >> 1) ^ -(zigzag & 1))
            value, is_number = np.where(is_number, value, typed), is_number | integer.present | number.present
        names = list(places)
        self._media.update(media_prefixes(names))
        media = tuple(self._media)
        kept = np.flatnonzero(is_number & ~np.array([name.startswith(media) for name in names], bool)[which])
        nested = _nested_numbers(text, names, which)
        which, value = which[kept], value[kept]
        if nested:
            item, name, leaf = zip(*nested, strict=True)
            kept = np.append(kept, item)
            order = np.argsort(kept, kind="stable")
            which = np.append(which, [places[each] for each in name])[order]
            kept, value = kept[order], np.append(value, leaf)[order]
        return list(places), which, row[kept], value


def _nested_numbers(text: Spans, names: list[str], which: Ints) -> list[tuple[int, str, float]]:
    """Older versions store a nested mapping as one item. For each number in one: the item, name and value."""
    mappings = np.flatnonzero(text.fixed("u1") == ord("{"))
    return [
        (item, name, leaf)
        for item, json in zip(mappings.tolist(), text[mappings].strings(), strict=True)
        for name, leaf in stored_numbers(json, names[which[item]]).items()
    ]


def item_names(items: Spans) -> list[str]:
    """An item has one key, or a path of nested keys."""
    paths = [[key] if key else [] for key in items.field(KEY).texts()]
    nested, owners = items.repeated(NESTED_KEY)
    for owner, key in zip(owners.tolist(), nested.texts(), strict=True):
        paths[owner].append(key)
    return list(map(".".join, paths))


def _json_numbers(text: Spans) -> tuple[Floats, Mask]:
    """The number that each JSON value is, and whether it is one."""
    initial, size = text.fixed("u1"), text.end - text.start
    is_number = _BEGINS_NUMBER[initial] & (size <= NUMBER_CHARACTERS)
    values = np.zeros(len(text))
    literals = text[is_number].strings()
    try:
        values[is_number] = np.fromiter(map(float, literals), np.float64, len(literals))
    except ValueError:
        for index, literal in zip(np.flatnonzero(is_number), literals, strict=True):
            try:
                values[index] = float(literal)
            except ValueError:
                is_number[index] = False
    quoted = np.flatnonzero((initial == ord('"')) & np.isin(size, list(map(len, _QUOTED))))
    for index, literal in zip(quoted, text[quoted].strings(), strict=True):
        if literal in _QUOTED:
            values[index], is_number[index] = float(literal[1:-1]), True
    return values, is_number
