"""The kinds of record that a file has shown, each with the table that its rows go into."""

from __future__ import annotations

from typing import NamedTuple

from tuimon.core import limits
from tuimon.core.formats.records.rows import KeyPart, Row, divided, read_row
from tuimon.core.formats.records.schemas import row_mapping
from tuimon.core.formats.records.syntax import Fields
from tuimon.core.formats.text.interpret.schema import RowMapping
from tuimon.core.store.saved import saved_type

# Blanks at random places give each row a kind of its own. Once the kinds have this many fields in all, a
# new kind is divided into one for each of its metrics, of which there are few.
_FIELDS_OF_WHOLE_KINDS = 4000
# What a kind costs, however few fields it has.
_FIELDS_PER_KIND = 32


@saved_type
class SavedKinds(NamedTuple):
    mappings: list[RowMapping]
    ids: dict[tuple[KeyPart, ...], int | None]
    room: int
    is_full: bool


class RecordRows(NamedTuple):
    """The rows that one record adds. All have the same number of values."""

    # For each, its place in `KindIndex.mappings`.
    kinds: list[int]
    # Of one row after another.
    values: list[float]

    @property
    def width(self) -> int:
        return len(self.values) // len(self.kinds)


class KindIndex:
    def __init__(self, step_name: str | None, *, is_table: bool) -> None:
        self.mappings: list[RowMapping] = []
        self.is_full = False
        self._step_name, self._is_table = step_name, is_table
        self._ids: dict[tuple[KeyPart, ...], int | None] = {}
        self._room = _FIELDS_OF_WHOLE_KINDS
        # A quicker way to the kinds with one metric: by the rest of their key, then by the metric's name.
        self._single: dict[tuple[KeyPart, ...], dict[str, int]] = {}

    def save(self) -> SavedKinds:
        return SavedKinds(list(self.mappings), dict(self._ids), self._room, self.is_full)

    def restore(self, saved: SavedKinds) -> None:
        self.mappings, self._ids = list(saved.mappings), dict(saved.ids)
        self._room, self.is_full = saved.room, saved.is_full

    def __contains__(self, key: tuple[KeyPart, ...]) -> bool:
        return key in self._ids

    def rows_of(self, fields: Fields, row: Row) -> RecordRows:
        """Most records add one row."""
        if self._room > 0 or row.key in self._ids:
            kind = self._kind(fields, row)
            return RecordRows([], []) if kind is None else RecordRows([kind], row.values)
        shared, metrics, metric_values = divided(fields, row, self._step_name)
        position = read_row(shared)
        by_name = self._single.get(position.key, {})
        kinds, values = rows = RecordRows([], [])
        for metric, value in zip(metrics, metric_values, strict=True):
            if (kind := by_name.get(metric[0])) is None:
                single = [*shared, metric]
                if (kind := self._kind(single, single_row := read_row(single))) is None:
                    continue
                if single_row.key[:-1] == position.key:
                    self._single.setdefault(position.key, by_name)[metric[0]] = kind
            kinds.append(kind)
            values += position.values
            values.append(value)
        return rows

    def _kind(self, fields: Fields, row: Row) -> int | None:
        if row.key in self._ids:
            return self._ids[row.key]
        if len(self._ids) >= limits.SHAPES_PER_FILE:
            self.is_full = True
            return None
        self._room -= _FIELDS_PER_KIND + len(row.key)
        self._ids[row.key] = None
        if mapping := row_mapping(fields, row, self._step_name, is_table=self._is_table):
            self._ids[row.key] = len(self.mappings)
            self.mappings.append(mapping)
        return self._ids[row.key]
