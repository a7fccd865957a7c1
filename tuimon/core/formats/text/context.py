"""Finds the templates of lines that depend on an earlier one: a heading, a section or a header."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tuimon.core.formats.text.interpret.interpretation import Interpretation
from tuimon.core.formats.text.interpret.schema import NO_HEADING, Heading
from tuimon.core.formats.text.interpret.table_rows import TableHeader
from tuimon.core.formats.text.templates import TemplateIndex
from tuimon.core.store.column import Ints, Mask
from tuimon.core.store.saved import saved_type

# A log can print rows of a few tables in turn, such as one for training and one for validation.
_HEADERS_KEPT = 4


@saved_type
@dataclass
class LineContext:
    """The heading and the headers that are in force after the lines read so far."""

    heading: Heading = NO_HEADING
    # The templates that have been read under that heading.
    under_heading: frozenset[int] = frozenset()
    # The latest comes last.
    headers: tuple[TableHeader, ...] = ()

    def apply(self, index: TemplateIndex, ids: Ints) -> Ints:
        """Take in a batch of records. Returns their templates, with variants in place where they apply."""
        present = np.flatnonzero(np.bincount(ids)).tolist()

        def records_where(holds: Callable[[Interpretation], object]) -> Mask:
            table = np.zeros(present[-1] + 1, np.bool_)
            table[[template for template in present if holds(index.interpretation(template))]] = True
            return table[ids]

        variants = ids.copy()
        is_header, is_row = records_where(lambda line: line.header), records_where(lambda line: line.is_row)
        self._apply_headers(index, variants, is_header, is_row)
        if self.heading == NO_HEADING and not records_where(lambda line: line.heading != NO_HEADING).any():
            return variants

        # Only the lines that inherit a heading, those just before them and the last line need a visit.
        records = np.flatnonzero(records_where(lambda line: not line.keeps_heading))
        inherits = records_where(lambda line: line.inherits_heading and not line.is_row)[records]
        covers_next = records_where(lambda line: line.heading.covers_next_line)[records]
        inherits |= np.append(self.heading.covers_next_line, covers_next)[:-1]
        visited = records[inherits | np.append(inherits[1:], True)[: len(records)]]
        for record, template in zip(visited.tolist(), ids[visited].tolist(), strict=True):
            line = index.interpretation(template)
            heading = self._heading_over(template, line)
            self._move_past(template, line)
            if heading and (variant := index.variant_under(template, heading, ())):
                variants[record] = variant
        return variants

    def known_variant(self, index: TemplateIndex, template: int) -> int:
        """What `apply` would give for one more record, or UNKNOWN. Nothing is changed or learned."""
        line = index.interpretation(template)
        if not line.keeps_heading and (heading := self._heading_over(template, line)):
            return index.known_variant_under(template, heading, ())
        if line.is_row and self.headers:
            return index.known_variant_under(template, NO_HEADING, self.headers)
        return template

    def _apply_headers(self, index: TemplateIndex, ids: Ints, is_header: Mask, is_row: Mask) -> None:
        """Replace the template of each table row in `ids` with its variant under the headers before it."""
        start = 0
        for end in (*np.flatnonzero(is_header).tolist(), len(ids)):
            header = index.interpretation(ids[end]).header if end < len(ids) else None
            if header and self.headers and header == self.headers[-1]:
                continue
            if self.headers and len(rows := start + np.flatnonzero(is_row[start:end])):
                distinct, which = np.unique(ids[rows], return_inverse=True)
                variants = [index.variant_under(each, NO_HEADING, self.headers) for each in distinct.tolist()]
                ids[rows] = np.array(variants)[which]
            if header:
                others = [each for each in self.headers if each != header]
                self.headers = (*others, header)[-_HEADERS_KEPT:]
            start = end

    def _heading_over(self, template: int, line: Interpretation) -> Heading | None:
        """The heading in force, if it applies to the next line."""
        if line.is_row or self.heading == NO_HEADING:
            return None
        if line.inherits_heading:
            applies = bool(line.mappings) and template not in self.under_heading
        else:
            applies = self.heading.covers_next_line and not self.under_heading and line.has_metrics
        return self.heading if applies else None

    def _move_past(self, template: int, line: Interpretation) -> None:
        if line.is_row or line.ends_heading or not line.inherits_heading:
            self.heading, self.under_heading = line.heading, frozenset()
        elif line.mappings and self.heading != NO_HEADING:
            has_left_training = self.heading.split == "train" and line.opens_with_held_out
            if template in self.under_heading or has_left_training:
                # A block is over once a template comes again, or held-out results follow the training's.
                self.heading = NO_HEADING
            else:
                self.under_heading |= {template}
