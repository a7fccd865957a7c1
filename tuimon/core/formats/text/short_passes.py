"""Finds the batches of an evaluation that differ from the training's only in a smaller total."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan

import numpy as np

from tuimon.core.formats.text.interpret.interpretation import Interpretation
from tuimon.core.formats.text.interpret.sample_line import NumberField
from tuimon.core.formats.text.interpret.schema import Heading
from tuimon.core.formats.text.numbers import ScannedRecords
from tuimon.core.formats.text.templates import TemplateIndex
from tuimon.core.store.column import Ints
from tuimon.core.store.saved import saved_type

_VALIDATION = Heading("val", covers_next_line=True)
# The totals of epochs may differ a little, but the training data are at least so many times the held-out.
_MIN_RATIO = 2
# What a line has in place of the slot of its total.
_BLANK, _OTHER = -2, -1


@saved_type
@dataclass
class ShortPasses:
    """Such a pass follows a complete one of the same epoch at once, and lasts as long as its total does."""

    # Those of the last line that is not blank. The total is NaN unless that is of a batch.
    total: float = nan
    epoch: float = 0
    is_complete: bool = False
    is_open: bool = False
    # With no epochs, the shorter pass may be another training.
    has_epochs: bool = False

    def apply(self, index: TemplateIndex, ids: Ints, scanned: ScannedRecords, present: list[int]) -> bool:
        """Put the held-out variant of each record in such a pass into `ids`. Returns whether there is any.

        `present` are the distinct `ids`.
        """
        slot_of = np.zeros(max(present) + 1, np.int64)
        slot_of[present] = slots = [_slot_of_total(index.interpretation(each)) for each in present]
        epochs_from = 0 if self.has_epochs else _first_with_epoch(index, ids, present)
        self.has_epochs = epochs_from < len(ids)
        if max(slots) == _BLANK:
            return False
        if max(slots) == _OTHER or not self.has_epochs:
            self.total, self.is_open = nan, False
            return False
        if len(set(slots)) == 1 and not self.is_open:
            # Most of a long log is batches of one total.
            totals = scanned.values.take(scanned.first[: len(ids)] + slots[0])
            if (totals == self.total).all():
                self.is_complete, self.epoch = _progress(index, ids, scanned, len(ids) - 1)
                return False
        records = epochs_from + np.flatnonzero(slot_of.take(ids[epochs_from:]) != _BLANK)
        own_slots = slot_of.take(ids.take(records))
        totals = scanned.values.take(scanned.first.take(records) + own_slots, mode="clip")
        totals[own_slots == _OTHER] = nan
        before = np.append(self.total, totals[:-1])
        changes = np.append(np.flatnonzero(totals != before), len(records))
        held_out = [(0, int(changes[0]))] if self.is_open else []
        for start in np.flatnonzero(_MIN_RATIO * totals <= before).tolist():
            last = (
                _progress(index, ids, scanned, records[start - 1])
                if start
                else (self.is_complete, self.epoch)
            )
            if last == (True, _progress(index, ids, scanned, records[start])[1]):
                held_out.append((start, int(changes[changes.searchsorted(start, "right")])))
        self.total, self.is_open = float(totals[-1]), bool(held_out) and held_out[-1][1] == len(records)
        if own_slots[-1] != _OTHER:
            self.is_complete, self.epoch = _progress(index, ids, scanned, records[-1])
        for start, end in held_out:
            block = records[start:end]
            ids[block] = [index.variant_under(each, _VALIDATION, ()) or each for each in ids[block].tolist()]
        return bool(held_out)


def _slot_of_total(line: Interpretation) -> int:
    if line.keeps_heading:
        return _BLANK
    if len(line.mappings) != 1 or line.is_row:
        return _OTHER
    schema, fields, _ = line.mappings[0]
    if "total_steps" not in schema.coordinates or not schema.has_whole_loss or schema.names_split:
        return _OTHER
    total = fields[schema.coordinates.index("total_steps")]
    return total.slot if isinstance(total, NumberField) and total.slot and total.is_plain else _OTHER


def _first_with_epoch(index: TemplateIndex, ids: Ints, present: list[int]) -> int:
    """The first record that names an epoch, or their number if none does."""
    naming = [
        each for each in present if any(m.schema.has_named_epoch for m in index.interpretation(each).mappings)
    ]
    return int(np.isin(ids, naming).argmax()) if naming else len(ids)


def _progress(index: TemplateIndex, ids: Ints, scanned: ScannedRecords, record: int) -> tuple[bool, float]:
    """Whether this line of a batch is the last of its pass, and its epoch, which is 0 if it prints none."""
    schema, fields, _ = index.interpretation(ids[record]).mappings[0]
    counts = {
        coordinate: float(field.read(scanned.values, scanned.first[record : record + 1])[0])
        for coordinate, field in zip(schema.coordinates, fields, strict=False)
        if isinstance(field, NumberField)
    }
    return counts["step"] + 1 >= counts["total_steps"], counts.get("epoch", 0)
