"""Fills the text parser's tables from records. Lines that are no record are parsed as text."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

import numpy as np

from tuimon.core import limits
from tuimon.core.formats.config import literal, updated
from tuimon.core.formats.records.json_records import NESTED
from tuimon.core.formats.records.kinds import KindIndex, RecordRows
from tuimon.core.formats.records.rows import Row, read_row, settings_in
from tuimon.core.formats.records.shapes import UNKNOWN, ShapeIndex
from tuimon.core.formats.records.syntax import Fields, Syntax
from tuimon.core.formats.text.parser import TextParser
from tuimon.core.formats.text.records import Records
from tuimon.core.formats.text.tables import ScannedBatch
from tuimon.core.model import Setting
from tuimon.core.settings import Settings
from tuimon.core.store.column import Floats, Ints, group
from tuimon.core.vocabulary import counters, names, phrases

# After a shape is learned, so many records are matched at once, then twice as many, and so on.
_FIRST_WINDOW = 16
# A longer record with no numbers is a sample of text, not a word on how the run is doing.
_MAX_STATUS_CHARS = 300


@dataclass
class _RecordBatch:
    """A batch of lines, and what has become of them so far."""

    lines: ScannedBatch
    # For each line, the known shape that it matches.
    shapes: Ints
    # The rows that were read field by field: each one's line and kind, and where its values begin.
    records: list[int] = field(default_factory=list)
    kinds: list[int] = field(default_factory=list)
    first: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    # The lines of text that have not been parsed yet.
    text: list[int] = field(default_factory=list)

    def add_rows(self, record: int, rows: RecordRows) -> None:
        start, width = len(self.values), rows.width
        self.records += repeat(record, len(rows.kinds))
        self.kinds += rows.kinds
        self.first += range(start, start + len(rows.values), width)
        self.values += rows.values

    def bytes_of(self, record: int) -> bytes:
        starts = self.lines.scanned.starts
        return self.lines.text[starts[record] : starts[record + 1]]

    def numbers_of(self, record: int) -> Floats:
        scanned = self.lines.scanned
        end = scanned.first[record + 1] if record + 1 < len(scanned.first) else None
        return scanned.values[scanned.first[record] : end]


class RecordParser(TextParser):
    """How the bytes were cut into pieces changes nothing, not even the numbering of the tables."""

    def __init__(self, settings: Settings, syntax: Syntax) -> None:
        super().__init__(settings)
        self.syntax = syntax
        # The settings that records hold beside their metrics.
        self.config: dict[str, Setting] = {}
        self._kinds = KindIndex(settings.step, is_table=syntax.has_header)
        self._shapes = ShapeIndex()

    def save_records(self) -> object:
        """The state that `save` leaves out."""
        return self.syntax.save(), self._kinds.save(), self._shapes.save(), self.config

    def restore_records(self, state: Any) -> None:
        syntax, kinds, shapes, self.config = state
        self.syntax.restore(syntax)
        self._kinds.restore(kinds)
        self._shapes.restore(shapes)

    @property
    def problems(self) -> list[str]:
        problems = [*super().problems, *self.syntax.problems]
        if self._kinds.is_full:
            problems.append(
                f"past the limit of {limits.SHAPES_PER_FILE:,} kinds of record; new ones are skipped"
            )
        return problems

    def _parse_batch(self, records: Records) -> Ints:
        scanned = self._shapes.scan(records)
        count = len(records.ends)
        batch = _RecordBatch(
            ScannedBatch(records.text, scanned, records.offset, records.line), np.full(count, UNKNOWN)
        )
        start, window = 0, _FIRST_WINDOW if not self._shapes.known else count
        while start < count:
            end = min(start + window, count)
            start = self._read_window(batch, start, end)
            window = 2 * window if start == end else _FIRST_WINDOW
        self._parse_text(batch)
        self._add_rows(batch)
        return batch.shapes

    def _read_window(self, batch: _RecordBatch, start: int, end: int) -> int:
        """Read lines until what is known of shapes changes. Returns the next line to read."""
        if self.syntax.awaits_line:
            self._read_line(batch, start)
            return start + 1
        shapes = self._shapes.match(batch.lines.scanned, start, end)
        for record in (start + np.flatnonzero(shapes == UNKNOWN)).tolist():
            if self._read_line(batch, record):
                end = record + 1
                break
        batch.shapes[start:end] = shapes[: end - start]
        return end

    def _read_line(self, batch: _RecordBatch, record: int) -> bool:
        """Read one line field by field. Returns whether later lines have to be matched again."""
        line = batch.bytes_of(record)[:-1].decode(errors="replace")
        version, known_shapes = self.syntax.version, len(self._shapes.known)
        fields = self.syntax.read(line)
        has_new_header = self.syntax.version != version
        if has_new_header:
            self._shapes.forget(for_good=self.syntax.is_data_set)
        if fields is None:
            batch.text.append(record)
        elif fields:
            self._read_record(batch, record, line, fields)
        return has_new_header or self.syntax.awaits_line or len(self._shapes.known) != known_shapes

    def _read_record(self, batch: _RecordBatch, record: int, line: str, fields: Fields) -> None:
        row = read_row(fields)
        if not self.syntax.has_header and self._is_text(line, row):
            batch.text.append(record)
            return
        known_kinds = len(self._kinds.mappings)
        rows = self._kinds.rows_of(fields, row)
        if not rows.kinds:
            return
        if len(self._kinds.mappings) > known_kinds:
            self.config = updated(self.config, ((name, literal(text)) for name, text in settings_in(fields)))
            self._add_first_rows(batch, record, rows)
        else:
            batch.add_rows(record, rows)
        shape = batch.lines.scanned.shapes[record]
        if rows.values is row.values and self._shapes.is_new(shape):
            mapping = self._kinds.mappings[rows.kinds[0]]
            self._shapes.learn(shape, batch.numbers_of(record), self.syntax, fields, row, mapping)

    def _add_first_rows(self, batch: _RecordBatch, record: int, rows: RecordRows) -> None:
        """Add the rows of a record that has brought a new kind, and so perhaps a new table."""
        for at, kind in enumerate(rows.kinds):
            values = rows.values[at * rows.width : (at + 1) * rows.width]
            if self.tables.number_of(self._kinds.mappings[kind].schema) is None:
                self._begin_table(batch, record, kind, values)
            else:
                batch.add_rows(record, RecordRows([kind], values))

    def _begin_table(self, batch: _RecordBatch, record: int, kind: int, values: list[float]) -> None:
        """Add a table's first row at once, since tables are numbered in the order of their first rows."""
        self._parse_text(batch)
        first = np.zeros(record + 1, np.int64)
        lines = replace(
            batch.lines, scanned=replace(batch.lines.scanned, values=np.array(values), first=first)
        )
        self.tables.add(lines, [(self._kinds.mappings[kind], np.array([record]))])

    def _is_text(self, line: str, row: Row) -> bool:
        """Whether a JSON record is a launch's settings, its closing summary or a word on its status."""
        if row.key in self._kinds:
            return False
        titles = [name.rpartition(NESTED)[2] for name, holds, _ in row.key if holds in ("number", "ratio")]
        if "train_runtime" in titles and phrases.is_closing(line):
            return True
        has_counter = any(map(counters.counter, titles))
        measures = [title for title in titles if names.is_known(title) and not names.is_lr(title)]
        if has_counter and measures:
            return False
        if all(counters.counter(title) or counters.is_clock(title) for title in titles):
            return len(line) <= _MAX_STATUS_CHARS
        is_before_points = not self._kinds.mappings and not self.kept.settings
        return counters.lists_settings(line) or (is_before_points and not has_counter and not measures)

    def _parse_text(self, batch: _RecordBatch) -> None:
        if batch.text:
            lines = [batch.bytes_of(record) for record in batch.text]
            ends = np.cumsum([len(line) for line in lines]) - 1
            offset, line = batch.lines.offset[batch.text], batch.lines.line[batch.text]
            super()._parse_batch(Records(b"".join(lines), offset, line, ends))
            batch.text = []

    def _add_rows(self, batch: _RecordBatch) -> None:
        """Append all rows to their tables, in the order of their lines."""
        lines, kinds = batch.lines, batch.shapes
        mappings = [shape.mapping for shape in self._shapes.known]
        if batch.records:
            lines, kinds = _with_rows_read_by_field(batch, first_kind=len(mappings))
            mappings += self._kinds.mappings
        self.tables.add(lines, [(mappings[kind - 1], rows) for kind, rows in group(kinds + 1) if kind])


def _with_rows_read_by_field(batch: _RecordBatch, first_kind: int) -> tuple[ScannedBatch, Ints]:
    """A batch with one entry for each row, however it was read, and each entry's kind."""
    lines, scanned = batch.lines, batch.lines.scanned
    matched = np.flatnonzero(batch.shapes != UNKNOWN)
    values = np.append(scanned.values, batch.values)
    first = np.append(scanned.first[matched], len(scanned.values) + np.array(batch.first))
    kinds = np.append(batch.shapes[matched], first_kind + np.array(batch.kinds))
    records = np.append(matched, batch.records)
    order = np.argsort(records, kind="stable")
    scanned = replace(scanned, values=values, first=first[order])
    return ScannedBatch(lines.text, scanned, lines.offset[records[order]], lines.line[records[order]]), kinds[
        order
    ]
