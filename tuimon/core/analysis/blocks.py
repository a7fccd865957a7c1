"""Summaries of fixed blocks of a series, kept as it grows so that an append costs only its own length."""

from __future__ import annotations

from collections.abc import Callable
from threading import Lock

import numpy as np

from tuimon.core.store.column import Column, Floats

# Given a matrix with one block of values a row, returns one column for each figure of the summary.
Summarise = Callable[[Floats], tuple[Floats, ...]]


class BlockSummaries:
    """Some figures, such as the sum, for each block of `size` values. It may be used from any thread."""

    def __init__(self, size: int, figures: int, summarise: Summarise) -> None:
        self.size = size
        self._summarise = summarise
        self._columns = [Column() for _ in range(figures)]
        self._lock = Lock()

    def of(self, values: Floats, settled: int) -> list[Floats]:
        """The figures of each whole block. Only those of the first `settled` values are kept."""
        whole = len(values) // self.size
        with self._lock:
            for column, figures in self._figures(values, min(settled // self.size, whole)):
                column.extend(figures)
            previews = [column.with_preview(figures) for column, figures in self._figures(values, whole)]
            return previews or [column.view[:whole] for column in self._columns]

    def _figures(self, values: Floats, blocks: int) -> list[tuple[Column, Floats]]:
        """Each column with its figures for the blocks that it lacks; nothing if it lacks none."""
        done = len(self._columns[0])
        if blocks <= done:
            return []
        matrix = values[done * self.size : blocks * self.size].reshape(-1, self.size)
        with np.errstate(all="ignore"):
            return list(zip(self._columns, self._summarise(matrix), strict=True))


def weighted_sums(matrix: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each row's weighted sum of its finite values, and the weight that those values carry."""
    totals, carried = matrix @ weights, np.full(len(matrix), weights.sum())
    not_finite = ~np.isfinite(totals)
    if not_finite.any():
        finite = np.isfinite(matrix[not_finite])
        totals[not_finite] = np.where(finite, matrix[not_finite], 0.0) @ weights
        carried[not_finite] = finite @ weights
    return totals, carried


def extremes_and_sums(matrix: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each row's lowest, highest, sum and count, of its finite values."""
    totals, counts = weighted_sums(matrix, np.ones(matrix.shape[1]))
    if (counts < matrix.shape[1]).any():
        matrix = np.where(np.isfinite(matrix), matrix, np.nan)
    return np.fmin.reduce(matrix, axis=1), np.fmax.reduce(matrix, axis=1), totals, counts
