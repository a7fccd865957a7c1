"""Curves that come from the same lines, parted by run and device, with their axes beside them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuimon.core.column import Column, new_lineage
from tuimon.core.readers.text.assembly.placement import place
from tuimon.core.readers.text.assembly.rows import Member, new_rows
from tuimon.core.readers.text.assembly.spine import NO_RUN, Spine
from tuimon.core.readers.text.meaning.plan import Signature
from tuimon.core.readers.text.provisional import CopyOnWrite, Shared
from tuimon.core.readers.text.shapes import group
from tuimon.core.readers.text.tables import Table

Columns = list[NDArray[Any]]
OFFSET, LINE, STEP, EPOCH, TIME, VALUES = range(6)
NO_DEVICE = -1
_MOST_DEVICES = 4096


@dataclass(frozen=True)
class Recipe(Shared):
    members: tuple[Member, ...]
    counts_alike: bool


class Strip:
    """The points of one run and device."""

    def __init__(self, curves: int) -> None:
        self._columns = [Column(np.int64), Column(np.int64), *(Column() for _ in range(TIME - LINE + curves))]
        # The latest average of an evaluation, which its next batch may replace.
        self._held: Columns | None = None
        self.varies = [False] * curves
        self.lineages = [new_lineage() for _ in range(curves)]

    @property
    def settled(self) -> int:
        return len(self._columns[OFFSET])

    def columns(self) -> Columns:
        views = [column.view for column in self._columns]
        return [np.concatenate(pair) for pair in zip(views, self._held, strict=True)] if self._held else views

    def extend(self, new: Columns, signature: Signature) -> None:
        if signature.is_running:
            new = [np.concatenate(pair) for pair in zip(self._held, new, strict=True)] if self._held else new
            self._held = [column[-1:] for column in new]
            ends = np.flatnonzero(np.diff(new[STEP]))
            new = [column[ends] for column in new]
        elif signature.is_bar or signature.counters:
            # A redraw brings nothing new, and neither does another rank's copy of a line.
            compared = [*range(VALUES, len(new))] if signature.is_bar else [STEP, *range(VALUES, len(new))]
            is_new = np.zeros(len(new[OFFSET]), np.bool_)
            for index in compared:
                bits = np.concatenate((self._columns[index].view[-1:], new[index])).view(np.int64)
                is_new |= bits[1:] != bits[:-1] if self.settled else np.append(True, bits[1:] != bits[:-1])
                if is_new.all():
                    break
            else:
                kept = np.flatnonzero(is_new)
                new = [column[kept] for column in new]
        for column, values in zip(self._columns, new, strict=True):
            column.extend(values)
        for index, values in enumerate(new[VALUES:]):
            if not self.varies[index] and len(values):
                self.varies[index] = bool((values != self._columns[VALUES + index].view[0]).any())


class Sheet:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.strips: CopyOnWrite[tuple[int, int], Strip] = CopyOnWrite()
        self._done = [0] * len(recipe.members)

    def is_behind(self, tables: Mapping[int, Table]) -> bool:
        return any(
            done < len(tables[each[0]]) for done, each in zip(self._done, self.recipe.members, strict=True)
        )

    def extend(self, spine: Spine, tables: Mapping[int, Table], time_shift: float) -> None:
        members = self.recipe.members
        signatures: Sequence[Signature] = [tables[number].signature for number, _ in members]
        shares_time = any(each.is_wrapped for each in signatures)
        for printed in new_rows(tables, members, self._done):
            rows = spine.layout.counted(tables, printed)
            placed = place(spine, rows, self.recipe.counts_alike, shares_time)
            time = placed.time + time_shift if time_shift else placed.time
            columns: Columns = [rows.offset, rows.line, placed.step, placed.epoch, time, *rows.values]
            keys = (placed.run - NO_RUN) * _MOST_DEVICES
            if "device" in rows.places:
                keys += np.nan_to_num(np.clip(rows["device"] - NO_DEVICE, 0, _MOST_DEVICES - 1)).astype(
                    np.int64
                )
            is_uniform = (keys == keys[0]).all()
            for key, which in [(int(keys[0]), slice(None))] if is_uniform else group(keys):
                run, device = key // _MOST_DEVICES + NO_RUN, key % _MOST_DEVICES + NO_DEVICE
                if (run, device) not in self.strips:
                    self.strips[run, device] = Strip(len(rows.values))
                self.strips.edit((run, device)).extend([column[which] for column in columns], signatures[0])
