"""Collects the points that a tracker's file holds of one run into series."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tuimon.core import limits
from tuimon.core.model import Series
from tuimon.core.store.column import Column, Floats, Ints, group, new_lineage, unknown
from tuimon.core.store.saved import saved_type
from tuimon.core.vocabulary.names import split_in


@saved_type
class SavedSeries(NamedTuple):
    name: str
    step: Floats
    time: Floats
    value: Floats
    epoch: Floats
    has_steps: bool


@saved_type
class SavedSeriesBuilder(NamedTuple):
    series: list[SavedSeries]
    is_full: bool


class SeriesBuilder:
    """The growing series of one run, in the order in which their names first appear."""

    def __init__(self) -> None:
        self._columns: dict[str, _SeriesColumns] = {}
        self._is_full = False

    def extend(
        self, name: str, step: ArrayLike, time: ArrayLike, value: ArrayLike, epoch: ArrayLike | None = None
    ) -> None:
        """Append points to the series of this name."""
        if name not in self._columns:
            if len(self._columns) >= limits.SERIES_PER_RUN:
                self._is_full = True
                return
            self._columns[name] = _SeriesColumns(name)
        self._columns[name].extend(step, time, value, epoch)

    def extend_many(self, names: Sequence[str], which: Ints, *columns: Floats | Ints) -> None:
        """Append points of many series. `which` indexes `names`; the columns are those of `extend`."""
        for index, rows in group(which):
            self.extend(names[index], *(column.take(rows) for column in columns))

    def series(self) -> tuple[Series, ...]:
        """A series that has not grown is the same object as at the last call."""
        return tuple(columns.series() for columns in self._columns.values())

    def stepless(self) -> frozenset[str]:
        """The names of the series whose points stand by position."""
        return frozenset(name for name, columns in self._columns.items() if not columns.has_steps)

    @property
    def problems(self) -> tuple[str, ...]:
        if self._is_full:
            return (f"a run has more than {limits.SERIES_PER_RUN:,} series; the rest are left out",)
        return ()

    def save(self) -> SavedSeriesBuilder:
        return SavedSeriesBuilder([columns.save() for columns in self._columns.values()], self._is_full)

    def restore(self, state: SavedSeriesBuilder) -> None:
        self._columns = {saved.name: _SeriesColumns.restored(saved) for saved in state.series}
        self._is_full = state.is_full


class SeriesByRun(dict[str, SeriesBuilder]):
    """The series of each run of a store, by the run's id. An unknown id gets an empty builder."""

    def __missing__(self, run: str) -> SeriesBuilder:
        return self.setdefault(run, SeriesBuilder())

    @property
    def problems(self) -> list[str]:
        return sorted({problem for builder in self.values() for problem in builder.problems})

    def save(self) -> dict[str, SavedSeriesBuilder]:
        return {run: builder.save() for run, builder in self.items()}

    def restore(self, state: dict[str, SavedSeriesBuilder]) -> None:
        for run, saved in state.items():
            self[run].restore(saved)


class _SeriesColumns:
    def __init__(self, name: str) -> None:
        self._name = name
        self._step, self._time, self._value = Column(), Column(), Column()
        # Empty until a point has an epoch.
        self._epoch = Column()
        self._lineage = new_lineage()
        # Writers store step 0 when they are given none. Until another step shows, points stand by position.
        self.has_steps = False
        self._series: Series | None = None

    @classmethod
    def restored(cls, saved: SavedSeries) -> _SeriesColumns:
        columns = cls(saved.name)
        columns._step, columns._time = Column.of(saved.step), Column.of(saved.time)
        columns._value, columns._epoch = Column.of(saved.value), Column.of(saved.epoch)
        columns.has_steps = saved.has_steps
        return columns

    def save(self) -> SavedSeries:
        views = self._step.view, self._time.view, self._value.view, self._epoch.view
        return SavedSeries(self._name, *views, self.has_steps)

    def extend(self, step: ArrayLike, time: ArrayLike, value: ArrayLike, epoch: ArrayLike | None) -> None:
        before = len(self._value)
        self._time.extend(time)
        self._value.extend(value)
        if not self.has_steps and np.any(step):
            self._use_stored_steps(before)
        self._step.extend(step if self.has_steps else np.arange(before, len(self._value)))
        if epoch is not None and (len(self._epoch) or not np.isnan(epoch).all()):
            self._epoch.extend(unknown(before - len(self._epoch)))
            self._epoch.extend(epoch)
        self._series = None

    def _use_stored_steps(self, earlier_points: int) -> None:
        """The earlier points were really all at step 0."""
        self.has_steps = True
        self._step = Column()
        self._step.extend(np.zeros(earlier_points))
        if earlier_points > 1:
            self._lineage = new_lineage()

    def series(self) -> Series:
        if self._series is None:
            length = len(self._value)
            self._series = Series(
                name=self._name,
                split=split_in(self._name) or "train",
                step=self._step.view,
                epoch=self._epoch.view if len(self._epoch) else unknown(length),
                time=self._time.view,
                value=self._value.view,
                lineage=self._lineage,
                settled=length,
            )
        return self._series
