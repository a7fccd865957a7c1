"""Reads a file's unfinished last line against the templates that are known, and changes nothing."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from tuimon.core.formats.text.interpret.interpretation import Interpretation
from tuimon.core.formats.text.interpret.sample_line import NumberField
from tuimon.core.formats.text.interpret.schema import TableSchema
from tuimon.core.formats.text.numbers import scan
from tuimon.core.formats.text.parser import TextParser
from tuimon.core.formats.text.records import holds_box_rows
from tuimon.core.formats.text.tables import NumberTable, read_columns
from tuimon.core.formats.text.templates import MODEL_TEXT, UNKNOWN
from tuimon.core.patterns import lazy_pattern

# No further byte could change the last number, as one could after `0.3`, `3e` or `12,`.
_AFTER_A_NUMBER = lazy_pattern(rb"(?: |[^\d.][^\d.+-])\Z")


class UnfinishedLine:
    """The last record of the parser's tail. Good until the parser is fed again."""

    def __init__(self, parser: TextParser) -> None:
        self._parser = parser
        self._records = parser.splitter.peek()
        self._text = parser.matcher.words.blank(self._records.text)
        self._scanned = scan(self._text, self._records.ends)
        self._last = len(self._records.ends) - 1
        template = parser.templates.known_template(self._scanned, self._last)
        if parser.matcher.is_model_text(self._text, self._scanned, self._last):
            template = MODEL_TEXT
        elif template != UNKNOWN:
            template = parser.context.known_variant(parser.templates, template)
        self._known = None if template == UNKNOWN else parser.templates.interpretation(template)

    def rows(self) -> dict[int, NumberTable]:
        """For the number of each table that the line would add a row to, a table with that row alone."""
        line = self._known
        if line is None or holds_box_rows(self._parser.splitter.tail):
            return {}
        if self._parser.kept.is_in_traceback and not line.has_counter:
            return {}
        record = np.array([self._last])
        tables = {}
        for mapping in line.mappings:
            if (number := self._parser.tables.number_of(mapping.schema)) is not None:
                columns = list(read_columns(mapping, self._scanned, record))
                tables[number] = NumberTable(mapping.schema)
                offset = self._records.offset[record] + mapping.repeat
                tables[number].extend(offset, self._records.line[record], columns)
        return tables

    @property
    def is_cut_short(self) -> bool:
        """Whether it is only the beginning of a known line with points."""
        return bool(self._completions)

    @property
    def holds_whole_loss(self) -> bool:
        """Whether it is cut short after its loss, and no known ending would change what it has said."""
        if not _AFTER_A_NUMBER.search(self._parser.splitter.tail[-2:]):
            return False
        own = self._parser.templates.interpret_once(self._text, self._scanned, self._last).mappings
        if len(own) != 1 or not own[0].schema.has_whole_loss:
            return False
        return all(_begins_with(each.mappings[0].schema, own[0].schema) for each in self._completions)

    @cached_property
    def _completions(self) -> list[Interpretation]:
        return self._parser.templates.completions(self._scanned.shapes[self._last])

    @property
    def ends_in_digit(self) -> bool:
        return self._parser.splitter.tail[-1:].isdigit()

    @property
    def ends_in_counter(self) -> bool:
        """Whether its last bytes are the digits of its step or epoch, of which more may be missing."""
        if self._known is None or not self.ends_in_digit:
            return False
        numbers = len(self._scanned.values) - int(self._scanned.first[self._last])
        return any(
            isinstance(field, NumberField) and field.slot == numbers - field.groups
            for mapping in self._known.mappings
            for coordinate, field in zip(mapping.schema.coordinates, mapping.fields, strict=False)
            if coordinate in ("step", "epoch")
        )

    @property
    def holds_only_points(self) -> bool:
        return self._known is not None and not _is_kept_as_text(self._known)

    @property
    def holds_nothing(self) -> bool:
        """Whether reading the tail as a whole line would add no point, event or setting."""
        if self._last > 0 or self._parser.kept.is_in_traceback:
            return False
        line = self._known or self._parser.templates.interpret_once(self._text, self._scanned, 0)
        return not (line.mappings or line.is_row or _is_kept_as_text(line))


def _begins_with(whole: TableSchema, part: TableSchema) -> bool:
    is_placed_alike = (whole.coordinates, whole.is_bar) == (part.coordinates, part.is_bar)
    return is_placed_alike and whole.metrics[: len(part.metrics)] == part.metrics


def _is_kept_as_text(line: Interpretation) -> bool:
    return line.is_event or line.is_config or line.lists_settings
