"""The reader of text logs: a parser fills tables, and an assembler lays their rows out in runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tuimon.core import limits
from tuimon.core.draft import Draft
from tuimon.core.formats.base import Origin, Reader, StaleReading
from tuimon.core.formats.text.parser import SavedParser, TextParser
from tuimon.core.formats.text.records import ends_records, holds_box_rows
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.formats.text.unfinished import UnfinishedLine
from tuimon.core.inference.doubts import unread_loss_doubts
from tuimon.core.model import OfferedRunStart
from tuimon.core.runs.text.assembler import LinePreview, RunAssembler
from tuimon.core.runs.text.configs import ConfigCache
from tuimon.core.runs.text.drafts import DraftBuilder
from tuimon.core.runs.text.histories import HistoryFinder
from tuimon.core.store.saved import saved_type

if TYPE_CHECKING:
    from tuimon.core.runs.text.run_starts import RunStartFinder
    from tuimon.core.runs.text.sections import Sections

# Inference looks no further than this into a curve, so that one more point of it changes no decision.
_DECIDING_ROWS = 256


@saved_type
class SavedTextReader(NamedTuple):
    parser: SavedParser
    parsed_tail: bytes
    # These could be derived again, but that would take half the time of restoring a real log.
    configs: ConfigCache


class TextReader(Reader):
    """Reads any text log.

    An unfinished last line is only a preview: it can add a point to series that exist, and decides nothing.
    With `is_final` it is parsed as a whole line, wherever that could give more than the preview does. That
    cannot be undone, so `feed` then raises StaleReading unless the next byte ends the line.
    """

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        parser = self._parser = TextParser(origin.settings)
        self._assembler = RunAssembler.of_parser(origin, parser)
        self._builder = DraftBuilder(origin.source, self._assembler)
        self._histories = HistoryFinder(origin.source)
        # Only for a log in which the user has said where runs begin.
        self._sections: Sections | None = None
        self._misses_run_starts = False
        # The end of the file, if it was parsed as whole although nothing has ended it yet.
        self._parsed_tail = b""

    @property
    def tables(self) -> Mapping[int, NumberTable]:
        return self._parser.tables.by_number

    @property
    def assembler(self) -> RunAssembler:
        return self._assembler

    def feed(self, data: bytes) -> None:
        if data and self._parsed_tail:
            if not ends_records(self._parsed_tail, data):
                raise StaleReading("the last line went on after it was taken for whole")
            self._parser.splitter.skip(data[:1])
            data, self._parsed_tail = data[1:], b""
        self._parser.feed(data)

    def restart(self) -> None:
        self._parser.flush()
        self._parser.splitter.line = 1
        self._parsed_tail = b""

    def drafts(self, modified: float, *, is_final: bool = False) -> list[Draft]:
        self._assembler.update(modified)
        splitter, preview = self._parser.splitter, LinePreview()
        unfinished: Mapping[int, NumberTable] = {}
        if splitter.tail.strip():
            line = UnfinishedLine(self._parser)
            unfinished = line.rows()
            preview = self._assembler.preview(unfinished)
            if is_final and self._must_parse(line, preview):
                self._parsed_tail = splitter.tail
                self._parser.flush()
                self._assembler.update(modified)
                preview, unfinished = LinePreview(), {}
        if self._assembler.corrections.run_starts and (finder := self._run_start_finder()):
            return self._drafts_of_sections(finder, modified, unfinished)
        drafts = self._builder.drafts(preview, self._last_line())
        return [self._with_unread_lines(drafts[0])] if self._has_no_curve(drafts) else drafts

    def offered_run_starts(self, modified: float) -> list[OfferedRunStart]:
        """The other ways in which the user could have the log cut into runs."""
        self._assembler.update(modified)
        finder = self._run_start_finder()
        return finder.offers(self._assembler.corrections.run_starts) if finder else []

    def save(self) -> object:
        return SavedTextReader(self._parser.save(), self._parsed_tail, dict(self._builder.configs.cache))

    def restore(self, state: Any) -> None:
        self._parser.restore(state.parser)
        self._parsed_tail = state.parsed_tail
        self._builder.configs.cache = dict(state.configs)

    @property
    def correction_keys(self) -> frozenset[str]:
        return self._assembler.corrections.keys

    @property
    def problems(self) -> Sequence[str]:
        problems = self._parser.problems
        if self._parser.tables.is_full or self._builder.has_too_many_series:
            problems.append(f"past the limit of {limits.SERIES_PER_RUN:,} series; new ones are skipped")
        if self._misses_run_starts:
            problems.append(f"past the limit of {limits.RUN_STARTS} lines that begin runs; later ones do not")
        return problems

    def _has_no_curve(self, drafts: Sequence[Draft]) -> bool:
        """A correction that names a list makes a curve of its first value, which never changes."""
        if self._assembler.index is None:
            return True
        if not self._assembler.corrections.settings.named or len(drafts) > 1:
            return False
        return all((each.value[:_DECIDING_ROWS] == each.value[0]).all() for each in drafts[0].series)

    def _with_unread_lines(self, draft: Draft) -> Draft:
        """The one draft of a log whose tables show no curve, with what its lines hold all the same."""
        templates = self._parser.templates.templates
        if series := self._histories.series(templates):
            return replace(draft, series=series, step=max(each.step[-1] for each in series), doubts=())
        if draft.doubts or draft.series:
            return draft
        lines = ((templates[each].sample, count) for each, count in self._parser.places.counts.items())
        return replace(draft, doubts=tuple(unread_loss_doubts(lines)))

    def _run_start_finder(self) -> RunStartFinder | None:
        from tuimon.core.runs.text.run_starts import RunStartFinder

        index = self._assembler.index
        return None if index is None else RunStartFinder(self._parser, self._assembler, index)

    def _drafts_of_sections(
        self, finder: RunStartFinder, modified: float, unfinished: Mapping[int, NumberTable]
    ) -> list[Draft]:
        from tuimon.core.runs.text.sections import Sections

        rules = self._assembler.corrections.run_starts
        self._misses_run_starts = not finder.is_complete(rules)
        self._sections = self._sections or Sections(self.origin, self._assembler)
        return self._sections.drafts(finder.cuts(rules), modified, unfinished, self._last_line())

    def _must_parse(self, line: UnfinishedLine, preview: LinePreview) -> bool:
        """Whether the last line of a file that is thought complete has to be parsed as a whole line.

        A buffered writer can stop for minutes in the middle of a line, so no line is parsed needlessly.
        """
        if holds_box_rows(self._parser.splitter.tail):
            return True
        if line.is_cut_short:
            # One point matters in a short curve, which is also quick to read again.
            return len(self._assembler.index or ()) <= _DECIDING_ROWS and line.holds_whole_loss
        if line.holds_nothing:
            return False
        if preview.is_irregular:
            # `step=106` may be the start of `step=1060`, and a false resume is worse than a missing point.
            return not line.ends_in_counter
        return not (line.ends_in_digit and line.holds_only_points and self._shows_in_full(preview))

    def _shows_in_full(self, preview: LinePreview) -> bool:
        """Whether the preview is an ordinary point of a long main curve. NaN has to raise its alert."""
        if preview.step is None or not preview.points:
            return False
        return all(
            points.settled > _DECIDING_ROWS and all(np.isfinite(values[-1]) for values in points.values)
            for points in preview.points.values()
        )

    def _last_line(self) -> int:
        splitter = self._parser.splitter
        line = splitter.line + splitter.tail.count(b"\n")
        has_begun = bool((self._parsed_tail or splitter.tail).rpartition(b"\n")[2])
        return line if has_begun else max(1, line - 1)
