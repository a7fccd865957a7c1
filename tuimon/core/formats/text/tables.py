"""The numbers of a log as they were printed, in one append-only table for each schema."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tuimon.core import limits
from tuimon.core.formats.text.interpret.sample_line import NumberField
from tuimon.core.formats.text.interpret.schema import Coordinate, RowMapping, TableSchema
from tuimon.core.formats.text.interpret.timestamps import ClockEvidence
from tuimon.core.formats.text.numbers import ScannedRecords
from tuimon.core.formats.text.templates import record_text
from tuimon.core.frozen import frozen
from tuimon.core.store.column import Column, Floats, Ints
from tuimon.core.store.saved import saved_type

_SAMPLE_CHARS = 400
# Prose has no end of kinds of line. These tables have room of their own, and crowd out no metric.
_MAX_SPARE_TABLES = 200
# Once other names have used up the room, so many more tables are made for lines that hold the whole loss.
_MAX_LATE_TABLES = 200


@saved_type
class SavedTable(NamedTuple):
    schema: TableSchema
    offset: Ints
    line: Ints
    columns: list[Floats]
    clock_evidence: ClockEvidence
    sample: str


class NumberTable:
    """One row for each line of a schema. `columns` holds the schema's coordinates, metrics and spares."""

    def __init__(self, schema: TableSchema) -> None:
        self.schema = schema
        self.offset, self.line = Column(np.int64), Column(np.int64)
        self.columns = [Column() for _ in (*schema.coordinates, *schema.metrics, *schema.spares)]
        self.clock_evidence = ClockEvidence()
        # The text of its first row.
        self.sample = ""

    def save(self) -> SavedTable:
        columns = [column.view for column in self.columns]
        return SavedTable(
            self.schema, self.offset.view, self.line.view, columns, self.clock_evidence, self.sample
        )

    def restore(self, saved: SavedTable) -> None:
        self.offset, self.line = Column.of(saved.offset), Column.of(saved.line)
        self.columns = [Column.of(rows) for rows in saved.columns]
        self.clock_evidence = saved.clock_evidence
        self.sample = saved.sample

    def __len__(self) -> int:
        return len(self.offset)

    def coordinate(self, coordinate: Coordinate) -> Floats | None:
        coordinates = self.schema.coordinates
        return self.columns[coordinates.index(coordinate)].view if coordinate in coordinates else None

    def metric(self, index: int) -> Floats:
        return self.columns[len(self.schema.coordinates) + index].view

    def extend(self, offset: Ints, line: Ints, columns: Sequence[Floats]) -> None:
        known = len(self)
        self.offset.extend(offset)
        self.line.extend(line)
        for column, values in zip(self.columns, columns, strict=True):
            column.extend(values)
        if (timestamps := self.coordinate("timestamp")) is not None:
            self.clock_evidence = self.clock_evidence.after(timestamps[max(0, known - 1) :])


@frozen
class ScannedBatch:
    """Records with their numbers converted, and where each stands in the file."""

    text: bytes
    scanned: ScannedRecords
    offset: Ints
    line: Ints


@saved_type
class SavedTables(NamedTuple):
    tables: list[SavedTable]
    is_full: bool


class TableSet:
    """A file's tables, numbered in the order of their first rows."""

    def __init__(self) -> None:
        self.by_number: dict[int, NumberTable] = {}
        self.is_full = False
        self._numbers: dict[TableSchema, int] = {}
        self._metric_count = 0
        self._spare_tables = 0
        self._late_tables = 0

    def save(self) -> SavedTables:
        return SavedTables([table.save() for table in self.by_number.values()], self.is_full)

    def restore(self, saved: SavedTables) -> None:
        for table in saved.tables:
            self.by_number[self._create(table.schema)].restore(table)
        self.is_full = saved.is_full

    def number_of(self, schema: TableSchema) -> int | None:
        return self._numbers.get(schema)

    def add(self, batch: ScannedBatch, mapped: Sequence[tuple[RowMapping, Ints]]) -> None:
        """Append a batch. Each mapping comes with the records that it applies to."""
        by_table: dict[int, list[tuple[RowMapping, Ints]]] = defaultdict(list)
        for mapping, records in mapped:
            if (number := self._find_or_create(mapping.schema)) is not None:
                by_table[number].append((mapping, records))
        for number, parts in by_table.items():
            records, offset, columns = _read_in_order(parts, batch)
            table = self.by_number[number]
            if not len(table):
                table.sample = record_text(batch.text, batch.scanned, records[0])[:_SAMPLE_CHARS]
            table.extend(offset, batch.line[records], list(columns))

    def _find_or_create(self, schema: TableSchema) -> int | None:
        """None if the table is new and there is no room for it."""
        if (number := self._numbers.get(schema)) is not None:
            return number
        if schema.is_spare:
            return self._create(schema) if self._spare_tables < _MAX_SPARE_TABLES else None
        if self._has_room(schema) or (schema.has_whole_loss and self._late_tables < _MAX_LATE_TABLES):
            return self._create(schema)
        self.is_full = True
        return None

    def _has_room(self, schema: TableSchema) -> bool:
        # Lines that count steps get room that stray numbers cannot use up.
        room = 4 * limits.SERIES_PER_RUN if schema.counters else limits.SERIES_PER_RUN
        tables = len(self._numbers) - self._spare_tables
        return self._metric_count < room and tables < 2 * limits.SERIES_PER_RUN

    def _create(self, schema: TableSchema) -> int:
        if schema.is_spare:
            self._spare_tables += 1
        elif not self._has_room(schema):
            self._late_tables += 1
        number = len(self.by_number)
        self._numbers[schema] = number
        self.by_number[number] = NumberTable(schema)
        self._metric_count += len(schema.metrics)
        return number


def read_columns(mapping: RowMapping, scanned: ScannedRecords, records: Ints) -> Floats:
    """A matrix with a row for each of the schema's columns, and a column for each record."""
    first = scanned.first[records]
    plain_slots = {
        index: field.slot
        for index, field in enumerate(mapping.fields)
        if isinstance(field, NumberField) and field.is_plain
    }
    slots = np.array(list(plain_slots.values()), np.int64)
    plain: Floats = scanned.values.take(slots[:, None] + first)
    if len(plain) == len(mapping.fields):
        return plain
    columns = np.empty((len(mapping.fields), len(records)))
    columns[list(plain_slots)] = plain
    for index, field in enumerate(mapping.fields):
        if index not in plain_slots:
            columns[index] = field.read(scanned.values, first)
    return columns


def _read_in_order(
    parts: Sequence[tuple[RowMapping, Ints]], batch: ScannedBatch
) -> tuple[Ints, Ints, Floats]:
    """The records that feed one table, with their offsets and columns, in the order of writing."""
    matrices = [read_columns(mapping, batch.scanned, records) for mapping, records in parts]
    offsets = [batch.offset[records] + mapping.repeat for mapping, records in parts]
    if len(parts) == 1:
        return parts[0][1], offsets[0], matrices[0]
    records = np.concatenate([records for _, records in parts])
    order = np.argsort(records, kind="stable")
    return records[order], np.concatenate(offsets)[order], np.hstack(matrices)[:, order]
