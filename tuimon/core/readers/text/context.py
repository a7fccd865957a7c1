"""Reads the lines that make sense only under an earlier one: a heading, a box's section, a header."""

from __future__ import annotations

from copy import copy

import numpy as np

from tuimon.core.column import Ints
from tuimon.core.readers.text.meaning.columns import Header
from tuimon.core.readers.text.meaning.plan import Heading
from tuimon.core.readers.text.shapes import Shapes

_NO_HEADING = Heading()
_HEADERS_KEPT = 4


class Context:
    def __init__(self) -> None:
        self._heading = _NO_HEADING
        self._under_heading: frozenset[int] = frozenset()
        self._headers: tuple[Header, ...] = ()

    def __deepcopy__(self, memo: object) -> Context:
        return copy(self)

    def apply(self, shapes: Shapes, ids: Ints) -> Ints:
        """The records' shapes, with each that depends on an earlier line read under that line."""
        present, which = np.unique(ids, return_inverse=True)
        meanings = {shape: shapes.known[shape].meaning for shape in present.tolist()}
        depends = np.array([each.is_dependent or each.is_row for each in meanings.values()])[which]
        is_header = np.array([each.header is not None for each in meanings.values()])[which]
        opaque = np.flatnonzero(np.array([not each.is_transparent for each in meanings.values()])[which])
        matters = opaque[(depends | is_header)[opaque] | np.append(depends[opaque[1:]], True)[: len(opaque)]]
        rows: dict[int, int] = {}
        resolved = []
        for shape in ids[matters].tolist():
            meaning = meanings[shape]
            if meaning.is_row and self._headers:
                if shape not in rows:
                    rows[shape] = shapes.under(shape, _NO_HEADING, self._headers)
                shape = rows[shape]
            elif meaning.header and self._headers[-1:] != (meaning.header,):
                earlier = (each for each in self._headers if each != meaning.header)
                self._headers, rows = (*earlier, meaning.header)[-_HEADERS_KEPT:], {}
            if meaning.is_row or not meaning.is_dependent:
                self._heading = meaning.heading if meaning.heading != _NO_HEADING else _NO_HEADING
                self._under_heading = frozenset()
            elif meaning.plans and self._heading is not _NO_HEADING:
                # A heading covers one block: once a shape comes again, the block is over.
                if shape in self._under_heading:
                    self._heading = _NO_HEADING
                else:
                    self._under_heading |= {shape}
                    shape = shapes.under(shape, self._heading, ())
            resolved.append(shape)
        ids = ids.copy()
        ids[matters] = resolved
        return ids
