"""Decides, once for each kind of record, which numbers are counters and which are metrics."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tuimon.core.formats.records import cells
from tuimon.core.formats.records.json_records import NESTED
from tuimon.core.formats.records.rows import TIME_NUMBER, Row
from tuimon.core.formats.records.syntax import Fields
from tuimon.core.formats.text.interpret import metrics
from tuimon.core.formats.text.interpret.coordinates import find_coordinates
from tuimon.core.formats.text.interpret.sample_line import NumberField, SampleLine
from tuimon.core.formats.text.interpret.schema import RowMapping, TableSchema
from tuimon.core.formats.text.interpret.timestamps import TimestampField, find_timestamp
from tuimon.core.formats.text.interpret.values import Pair
from tuimon.core.frozen import frozen
from tuimon.core.store.saved import saved_type
from tuimon.core.vocabulary import counters, names


@saved_type
@frozen
class RecordSchema(TableSchema):
    """Never equal to the schema of a line of text, so that the two never append to one table."""

    # Its rows say that the run is over.
    is_last: bool = False


def row_mapping(fields: Fields, row: Row, step_name: str | None, *, is_table: bool) -> RowMapping | None:
    """How the values of rows with this key go into a table. None if they hold no metric and no counter."""
    pairs = list(_pairs(fields, row, is_table))
    coordinates = find_coordinates(SampleLine("", {}, ""), pairs, step_name)
    chosen = [pair for pair in coordinates.rest if not names.is_record(pair.name)]
    if not chosen and not coordinates.has_counter:
        return None
    split = next((names.SPLITS[text] for _, holds, text in row.key if holds == "split"), None)
    found = {"timestamp": next(_timestamps(fields, row), None), **coordinates.found}
    axes = {coordinate: field for coordinate, field in sorted(found.items()) if field}
    described = list(metrics.describe(chosen, split))
    schema = RecordSchema(
        coordinates=tuple(axes),
        metrics=tuple(metric for metric, _ in described),
        step_rank=coordinates.step_rank,
        has_named_epoch=coordinates.has_named_epoch,
        split=None if split == "train" else split,
        is_last=any(holds == "done" for _, holds, _ in row.key),
    )
    return RowMapping(schema, (*axes.values(), *(field for _, field in described)))


def _pairs(fields: Fields, row: Row, is_table: bool) -> Iterator[Pair]:
    value_name = next((text for _, holds, text in row.key if holds == "name"), None)
    taken: set[str] = set()
    for (path, holds, _), (index, place) in zip(row.key, row.sources, strict=True):
        if holds not in ("number", "ratio"):
            continue
        name = _series_name(path, taken)
        if value_name and name.lower() == "value":
            name = value_name
        taken.add(name)
        value = row.values[place]
        pair = Pair(
            name,
            NumberField(place),
            span=(index, index),
            written=_written(name, fields[index][1], value),
            unit=cells.unit(fields[index][1]),
            has_separator=True,
            is_cell=is_table,
        )
        if holds == "ratio":
            # As in `global_step/max_steps`.
            counter_name = name.partition("/")[0]
            name = counter_name if counters.counter(counter_name) else name
            pair = replace(pair, name=name, total=NumberField(place + 1))
        yield pair


def _series_name(path: str, taken: set[str]) -> str:
    """The innermost key, with those around it only where they are needed to tell what it is."""
    *groups, leaf = path.split(NESTED)
    if not groups:
        return leaf
    tells_split = names.split_in(groups[-1]) and not names.split_in(leaf) and not counters.counter(leaf)
    tells_metric = names.is_known(groups[-1]) and not names.is_known(leaf)
    name = f"{groups[-1]}/{leaf}" if leaf in taken or tells_split or tells_metric else leaf
    return "/".join((*groups, leaf)) if name in taken else name


def _written(name: str, text: str, value: float) -> str:
    """The value as plain digits. pandas writes a counter as `3.0` in a column that has blanks."""
    is_whole = value.is_integer() and ("." not in text or bool(counters.counter(name)))
    return str(int(value)) if is_whole else repr(value)


def _timestamps(fields: Fields, row: Row) -> Iterator[TimestampField]:
    for (_, holds, _), (index, place) in zip(row.key, row.sources, strict=True):
        if holds == "time":
            text = fields[index][1]
            slots = {found.start(): place + at for at, found in enumerate(TIME_NUMBER.finditer(text))}
            if found := find_timestamp(SampleLine(text, slots, text), 0):
                yield found[0]
