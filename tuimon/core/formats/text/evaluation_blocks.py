"""Finds the batches of an evaluation that are printed just as the training's are, under a heading."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan

import numpy as np

from tuimon.core.formats.text.interpret.interpretation import Interpretation
from tuimon.core.formats.text.interpret.sample_line import NumberField
from tuimon.core.formats.text.interpret.schema import Heading
from tuimon.core.formats.text.numbers import ScannedRecords
from tuimon.core.formats.text.templates import TemplateIndex
from tuimon.core.model import Split
from tuimon.core.store.column import Floats, Ints, group
from tuimon.core.store.saved import saved_type

# What a line is to a block.
_BLANK, _BATCH, _HEADING, _OTHER = range(4)
# Stands for the step of a line that prints none.
_NO_STEP = -1


@saved_type
@dataclass
class EvaluationBlocks:
    """A block opens where the count of batches falls right after a held-out heading, within one epoch.

    It ends at any other kind of line, or where the count falls again. A line that counts only epochs is a
    block by itself, if its epoch has just been printed.
    """

    # Those of the last line of a batch. The epoch is 0 if it prints none.
    step: float = nan
    epoch: float = nan
    # The split of the heading or the block that the last line was of.
    split: Split | None = None
    is_open: bool = False

    def apply(self, index: TemplateIndex, ids: Ints, scanned: ScannedRecords, variants: Ints) -> None:
        """Take in a batch of records, and put the held-out variant of each in a block into `variants`."""
        present = np.flatnonzero(np.bincount(ids)).tolist()
        kind_of = np.zeros(present[-1] + 1, np.int64)
        kind_of[present] = [_kind(index.interpretation(each)) for each in present]
        kinds = kind_of.take(ids)
        records = np.flatnonzero(kinds != _BLANK)
        kinds = kinds.take(records)
        if self.split or _may_open_block(kinds):
            self._find_blocks(index, ids, scanned, variants, records, kinds)
        elif len(last := records[np.flatnonzero(kinds == _BATCH)[-1:]]):
            self.step, self.epoch = _counts(index.interpretation(ids[last[0]]), scanned, last)[0].tolist()

    def _find_blocks(
        self,
        index: TemplateIndex,
        ids: Ints,
        scanned: ScannedRecords,
        variants: Ints,
        records: Ints,
        kinds: Ints,
    ) -> None:
        """`records` are those that are not blank, and `kinds` are theirs."""
        counts = np.zeros((len(records), 2))
        batches = np.flatnonzero(kinds == _BATCH)
        for template, members in group(ids[records[batches]]) if len(batches) else ():
            at = batches[members]
            counts[at] = _counts(index.interpretation(template), scanned, records[at])
        start = 0
        for end in (*np.flatnonzero(kinds == _HEADING).tolist(), len(records)):
            heading = Heading(self.split, covers_next_line=True)
            block = records[start : start + self._take(kinds[start:end], counts[start:end])]
            for template in set(ids[block].tolist()):
                variants[block[ids[block] == template]] = (
                    index.variant_under(template, heading, ()) or template
                )
            if end < len(records):
                self.split, self.is_open = index.interpretation(ids[records[end]]).heading.split, False
            start = end + 1

    def _take(self, kinds: Ints, counts: Floats) -> int:
        """Move past lines with no heading among them. Returns how many of the first are in a block."""
        length = 0
        if self.split and len(kinds):
            rises = np.diff(counts[:, 0], prepend=self.step)
            goes_on = rises > 0
            if not self.is_open:
                goes_on[0] = rises[0] < 0 or self.step == counts[0, 0] == _NO_STEP
            goes_on &= (kinds == _BATCH) & (counts[:, 1] == self.epoch)
            self.is_open = bool(goes_on.all())
            length = len(kinds) if self.is_open else int(goes_on.argmin())
            self.split = self.split if self.is_open else None
        if len(batches := counts[kinds == _BATCH]):
            self.step, self.epoch = batches[-1].tolist()
        return length


def _may_open_block(kinds: Ints) -> bool:
    """Whether a heading comes last, or right before a batch."""
    following = np.flatnonzero(kinds == _HEADING) + 1
    return bool(len(following)) and (following[-1] == len(kinds) or _BATCH in kinds[following])


def _kind(line: Interpretation) -> int:
    if line.keeps_heading:
        return _BLANK
    if not line.has_metrics:
        return _HEADING if line.heading.split in ("val", "test") else _OTHER
    schema = line.mappings[0].schema
    is_batch = bool(schema.counters) and schema.has_whole_loss and len(line.mappings) == 1
    return _BATCH if is_batch and not (schema.is_bar or schema.names_split) else _OTHER


def _counts(line: Interpretation, scanned: ScannedRecords, records: Ints) -> Floats:
    """A row for each of these lines of batches: its step and its epoch."""
    schema, fields, _ = line.mappings[0]
    counts = np.full((len(records), 2), (_NO_STEP, 0.0))
    for coordinate, field in zip(schema.coordinates, fields, strict=False):
        if coordinate in ("step", "epoch") and isinstance(field, NumberField):
            counts[:, 0 if coordinate == "step" else 1] = field.read(scanned.values, scanned.first[records])
    return counts
