"""Finds which of the user's corrections apply to one text log, and shows its tables with their steps."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from itertools import chain

from tuimon.core.formats.base import Origin
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.chosen_step import COUNTED_ROWS, possible_counters, unknown_counter, with_step
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.format_keys import digest, key_of_line
from tuimon.core.settings import RUN_ACTIONS, Correction
from tuimon.core.text_keys import key_of_text
from tuimon.core.vocabulary import counters

_LINES_THAT_IDENTIFY = 16


class FileCorrections:
    """A format's key is that of its main line.

    Corrections apply to every log that has the line which they were stored under, even where another is the
    main one. So they hold while a log grows, and after they have themselves changed the main curve.
    """

    def __init__(self, origin: Origin, tables: Mapping[int, NumberTable]) -> None:
        # With this format's corrections on top.
        self.settings = origin.settings
        # The parser's tables, with the steps that the user has chosen or their values have shown.
        self.tables: dict[int, NumberTable] = {}
        self.file_key: str | None = None
        # Where the user has split or joined runs, oldest first.
        self.run_edits: list[Correction] = []
        # What the user has said of each kind of break.
        self.breaks = origin.settings.breaks
        self.run_starts = origin.settings.run_starts
        self._origin = origin
        self._parsed = tables
        self._corrected_key: str | None = None
        # The unknown names whose values have proved them counters, and the tables too short to tell yet.
        self._counter_names: set[str] = set()
        self._untested: list[NumberTable] = []

    @property
    def keys(self) -> frozenset[str]:
        """Every `key` and `text_key` under which a correction would apply to this log."""
        return frozenset((*self._keys_of_lines(), *self._keys_of_texts(), *self._file_keys()))

    @property
    def version(self) -> object:
        """Changes whenever the tables that were there before read differently."""
        return self.settings, len(self._counter_names), self.file_key

    def update(self) -> bool:
        """Follow the parser's tables. Returns whether those that were there before now read differently."""
        before = self.version
        if len(self.tables) < len(self._parsed):
            self._find_format()
            self._untested += list(self._parsed.values())[len(self.tables) :]
            if self.file_key is None or self._origin.settings.corrections:
                self._identify_file()
        long_enough = (table for table in self._untested if len(table) >= COUNTED_ROWS)
        self._counter_names.update(filter(None, map(unknown_counter, long_enough)))
        self._untested = [table for table in self._untested if len(table) < COUNTED_ROWS]
        self.tables.update(self.corrected(self._parsed))
        return self.version != before

    def corrected(self, tables: Mapping[int, NumberTable]) -> Mapping[int, NumberTable]:
        if not (self.settings.step or self._counter_names):
            return tables
        return {number: self._with_step(table) for number, table in tables.items()}

    def _with_step(self, table: NumberTable) -> NumberTable:
        if (
            self.settings.step
            and (view := with_step(table, self.settings.step, counters.CHOSEN)) is not table
        ):
            return view
        name = next(filter(self._counter_names.__contains__, possible_counters(table.schema)), None)
        return with_step(table, name, counters.BATCH) if name else table

    def _keys_of_lines(self) -> set[str]:
        return {key_of_line(table.schema) for table in self._parsed.values()}

    def _keys_of_texts(self) -> set[str]:
        return {key_of_text(table.sample) for table in self._parsed.values()}

    def _find_format(self) -> None:
        if corrections := self._origin.settings.corrections:
            lines, texts, latest_first = self._keys_of_lines(), self._keys_of_texts(), corrections[::-1]
            found = chain(
                (each.key for each in latest_first if each.key in lines),
                (each.key for each in latest_first if each.text_key in texts),
            )
            self._corrected_key = next(found, None)
            self.settings = self._origin.settings.for_format(self._corrected_key)

    def format_key(self, main_curve: TextCurve | None) -> str | None:
        """With no main curve, the commonest line with numbers stands for the format."""
        if self._corrected_key:
            return self._corrected_key
        if main_curve:
            return key_of_line(self._parsed[main_curve.tables[0]].schema)
        commonest = max(
            (each for each in self._parsed.values() if each.schema.metrics or each.schema.spares),
            key=len,
            default=None,
        )
        return None if commonest is None else key_of_line(commonest.schema)

    def _file_keys(self) -> Iterator[str]:
        """The first line with numbers is part of the key, so that edits do not outlive an overwrite.

        An earlier tuimon may have found its first numbers on a later line, so the next few give keys too.
        """
        origin = self._origin
        path = os.path.realpath(origin.local_path) if origin.local_path else origin.source
        firsts = sorted((each.offset.view[0].item(), each.sample) for each in self._parsed.values())
        return (digest(path, first) for first in firsts[:_LINES_THAT_IDENTIFY])

    def _identify_file(self) -> None:
        origin, keys = self._origin, list(self._file_keys())
        stored = (each.key for each in reversed(origin.settings.corrections))
        self.file_key = next(filter(keys.__contains__, stored), keys[0])
        own = [each for each in origin.settings.corrections if each.key == self.file_key]
        self.run_edits = [each for each in own if each.action in RUN_ACTIONS]
        settings = origin.settings.with_corrections(own)
        self.breaks, self.run_starts = settings.breaks, settings.run_starts
