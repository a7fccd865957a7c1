"""Turns the bytes of a text log into tables of numbers and kept lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tuimon.core import limits
from tuimon.core.formats.text.context import LineContext
from tuimon.core.formats.text.evaluation_blocks import EvaluationBlocks
from tuimon.core.formats.text.kept_lines import KeptLines, SavedKeptLines
from tuimon.core.formats.text.line_places import LinePlaces, SavedLinePlaces
from tuimon.core.formats.text.matching import SavedMatcher, TemplateMatcher
from tuimon.core.formats.text.records import LineSplitter, Records, SavedSplitter
from tuimon.core.formats.text.short_passes import ShortPasses
from tuimon.core.formats.text.tables import SavedTables, ScannedBatch, TableSet
from tuimon.core.formats.text.templates import IGNORED, SavedTemplates, TemplateIndex
from tuimon.core.formats.text.varying_words import LINES_COMPARED
from tuimon.core.settings import Settings
from tuimon.core.store.column import Ints, group
from tuimon.core.store.saved import saved_type

# Is told of each batch of records, and of the template that each record had.
BatchListener = Callable[[Records, Ints], None]


@saved_type
class SavedParser(NamedTuple):
    splitter: SavedSplitter
    templates: SavedTemplates
    matcher: SavedMatcher
    context: LineContext
    evaluations: EvaluationBlocks
    passes: ShortPasses
    tables: SavedTables
    kept: SavedKeptLines
    places: SavedLinePlaces


class TextParser:
    """All that is known of a file's whole lines. How the bytes were cut into pieces changes none of it."""

    def __init__(self, settings: Settings, listener: BatchListener | None = None) -> None:
        self.splitter = LineSplitter()
        self.templates = TemplateIndex(settings)
        self.matcher = TemplateMatcher(self.templates)
        self.context = LineContext()
        self.evaluations = EvaluationBlocks()
        self.passes = ShortPasses()
        self.tables = TableSet()
        self.kept = KeptLines()
        self.places = LinePlaces()
        self._listener = listener

    def save(self) -> SavedParser:
        return SavedParser(
            self.splitter.save(),
            self.templates.save(),
            self.matcher.save(),
            replace(self.context),
            replace(self.evaluations),
            replace(self.passes),
            self.tables.save(),
            self.kept.save(),
            self.places.save(),
        )

    def restore(self, saved: SavedParser) -> None:
        self.splitter.restore(saved.splitter)
        self.templates.restore(saved.templates)
        self.matcher.restore(saved.matcher)
        self.context = replace(saved.context)
        self.evaluations = replace(saved.evaluations)
        self.passes = replace(saved.passes)
        self.tables.restore(saved.tables)
        self.kept.restore(saved.kept)
        self.places.restore(saved.places)

    def feed(self, data: bytes) -> None:
        self._parse(self.splitter.split(data))

    def flush(self) -> None:
        """Parse the unfinished last line as though it had ended."""
        self._parse(self.splitter.flush())

    @property
    def problems(self) -> list[str]:
        """The limits reached and the user's patterns that were given up, but for the limit on series."""
        reached = {
            f"{limits.NESTING} nested brackets; deeper settings are skipped": self.templates.is_too_deep,
            f"{limits.SHAPES_UNFILTERED:,} line shapes; new ones are read only if they name a usual metric "
            "or an event, or once they recur": self.templates.has_skipped_metrics,
            f"{limits.LINE_BYTES:,} bytes a line; such lines are skipped": self.splitter.has_long_lines,
            f"{limits.MESSAGES_PER_LINE} reports on one line; the rest of it is "
            "read as one": self.templates.has_too_many_messages,
            f"{limits.SHAPES_PER_FILE:,} line shapes; new ones are read only for a loss "
            "or an event": self.templates.is_full,
            f"{limits.EVENTS_PER_RUN:,} events; further warnings of one wording "
            "are not counted": self.kept.is_full,
        }
        messages = [f"past the limit of {limit}" for limit, is_reached in reached.items() if is_reached]
        if self.matcher.words.has_misnamed_points:
            messages.append(
                f"a word that varies was taken for part of a name in its first {LINES_COMPARED - 1} lines, "
                "so their points are not in the curve"
            )
        return messages + self.templates.rules.problems

    def _parse(self, batches: Iterable[Records]) -> None:
        for records in batches:
            ids = self._parse_batch(records)
            if self._listener:
                self._listener(records, ids)

    def _parse_batch(self, records: Records) -> Ints:
        scanned, ids = self.matcher.match(records)
        plain, ids = ids, self.context.apply(self.templates, ids)
        self.evaluations.apply(self.templates, plain, scanned, ids)
        groups = group(ids)
        if self.passes.apply(self.templates, ids, scanned, [template for template, _ in groups]):
            groups = group(ids)
        batch = ScannedBatch(records.text, scanned, records.offset, records.line)
        if in_traceback := self.kept.add(batch, self.templates, ids, groups):
            # No number in a traceback is data, but another process's training line can fall into one.
            quoted = [
                each for each in in_traceback if not self.templates.interpretation(ids[each]).has_counter
            ]
            ids[quoted] = IGNORED
            groups = group(ids)
        self.places.add(records.offset, ids, groups)
        lines = [(self.templates.interpretation(template), members) for template, members in groups]
        if box_rows := [members for line, members in lines if line.is_box_row]:
            batch = _with_boxes_joined(batch, box_rows)
        self.tables.add(
            batch, [(mapping, members) for line, members in lines for mapping in line.all_mappings]
        )
        return ids


def _with_boxes_joined(batch: ScannedBatch, box_rows: Sequence[Ints]) -> ScannedBatch:
    """A box is one point, so each of its rows is given the offset and line number of its first."""
    is_box_row = np.zeros(len(batch.offset), np.bool_)
    is_box_row[np.concatenate(box_rows)] = True
    continues_box = is_box_row & np.append(False, is_box_row[:-1])
    first_row = np.maximum.accumulate(np.where(continues_box, 0, np.arange(len(is_box_row))))
    return replace(batch, offset=batch.offset[first_row], line=batch.line[first_row])
