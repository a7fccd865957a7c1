"""Rows of one or more tables, merged in the order of writing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tuimon.core.formats.text.interpret.schema import Coordinate
from tuimon.core.formats.text.kept_lines import END
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.frozen import frozen
from tuimon.core.store.column import Floats, Ints, Mask, unknown

# Bounds the memory that one pass takes.
_SLICE_ROWS = 1 << 16
_COORDINATES: tuple[Coordinate, ...] = ("step", "total_steps", "epoch", "total_epochs", "device", "timestamp")
# A table's number, and which of its metrics to take.
TableColumns = tuple[int, tuple[int, ...]]


@frozen
class TableRows:
    """Some rows of a table. Indexing by a coordinate gives its column, or NaN if the table has none."""

    offset: Ints
    line: Ints
    coordinates: Mapping[Coordinate, Floats]
    values: Sequence[Floats]

    def __len__(self) -> int:
        return len(self.offset)

    def __getitem__(self, coordinate: Coordinate) -> Floats:
        return self.coordinates[coordinate] if coordinate in self.coordinates else unknown(len(self))

    def where(self, keep: Mask | Ints | slice) -> TableRows:
        coordinates = {coordinate: column[keep] for coordinate, column in self.coordinates.items()}
        return TableRows(
            self.offset[keep], self.line[keep], coordinates, [column[keep] for column in self.values]
        )


def rows_of(table: NumberTable, metrics: Sequence[int] = ()) -> TableRows:
    """All of a table's rows, with these metrics as their values. Nothing is copied."""
    named = zip(table.schema.coordinates, table.columns, strict=False)
    coordinates = {coordinate: column.view for coordinate, column in named}
    return TableRows(
        table.offset.view, table.line.view, coordinates, [table.metric(index) for index in metrics]
    )


def merged(pieces: Sequence[TableRows]) -> TableRows:
    if len(pieces) == 1:
        return pieces[0]
    coordinates = [
        coordinate for coordinate in _COORDINATES if any(coordinate in piece.coordinates for piece in pieces)
    ]
    rows = TableRows(
        np.concatenate([piece.offset for piece in pieces]),
        np.concatenate([piece.line for piece in pieces]),
        {coordinate: np.concatenate([piece[coordinate] for piece in pieces]) for coordinate in coordinates},
        [np.concatenate(columns) for columns in zip(*(piece.values for piece in pieces), strict=True)],
    )
    return rows.where(np.argsort(rows.offset, kind="stable"))


def first_rows(tables: Mapping[int, NumberTable], columns: Sequence[TableColumns], count: int) -> TableRows:
    pieces = [rows_of(tables[number], metrics).where(slice(count)) for number, metrics in columns]
    return pieces[0] if len(pieces) == 1 else merged(pieces).where(slice(count))


def new_rows(
    tables: Mapping[int, NumberTable], columns: Sequence[TableColumns], taken: list[int]
) -> Iterator[TableRows]:
    """The rows that follow the first `taken[i]` of each table, a slice at a time. Updates `taken`."""
    while behind := [
        index for index, (number, _) in enumerate(columns) if taken[index] < len(tables[number])
    ]:
        whole = {index: rows_of(tables[columns[index][0]], columns[index][1]) for index in behind}
        limits = (rows.offset[taken[index] + _SLICE_ROWS :][:1] for index, rows in whole.items())
        until = min((int(limit[0]) for limit in limits if len(limit)), default=END)
        pieces = []
        for index, rows in whole.items():
            end = int(np.searchsorted(rows.offset, until, "right"))
            pieces.append(rows.where(slice(taken[index], end)))
            taken[index] = max(end, taken[index])
        yield merged(pieces)


def latest_values(
    marker: NumberTable, coordinates: Sequence[Coordinate], offsets: Ints
) -> dict[Coordinate, Floats]:
    """The marker table's last value of each coordinate at or before each offset."""
    at = np.searchsorted(marker.offset.view, offsets, "right") - 1
    columns = {coordinate: marker.coordinate(coordinate) for coordinate in coordinates}
    return {
        coordinate: unknown(len(offsets)) if column is None else np.where(at >= 0, column[at], np.nan)
        for coordinate, column in columns.items()
    }
