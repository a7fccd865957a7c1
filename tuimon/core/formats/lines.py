"""The base of readers whose format has one record a line."""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from tuimon.core import limits
from tuimon.core.formats.base import Origin, Reader
from tuimon.core.formats.series_builder import SeriesBuilder
from tuimon.core.wording import plural


class LineReader(Reader):
    """The writer ends every line, so what follows the last line feed is unfinished."""

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self._series = SeriesBuilder()
        # By name, the step, time and value of each point of the lines that are being read.
        self._points: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
        self._tail = b""
        self._malformed = 0

    def feed(self, data: bytes) -> None:
        *lines, tail = (self._tail + data).split(b"\n")
        self._tail = tail[: limits.RECORD_BYTES]
        for line in filter(bytes.strip, lines):
            try:
                self._read_line(line)
            except (ValueError, LookupError, TypeError, OverflowError):
                self._malformed += 1
        for name, points in self._points.items():
            self._series.extend(name, *np.fromiter(chain.from_iterable(points), float).reshape(-1, 3).T)
        self._points.clear()

    @abstractmethod
    def _read_line(self, line: bytes) -> None:
        """A line that is not laid out as expected may raise whatever converting or indexing it raises."""

    def _add_point(self, name: str, step: float, time: float, value: float) -> None:
        self._points[name].append((step, time, value))

    def restart(self) -> None:
        self._tail = b""

    def save(self) -> object:
        return self._series.save(), self._tail, self._malformed

    def restore(self, state: Any) -> None:
        series, self._tail, self._malformed = state
        self._series.restore(series)

    @property
    def problems(self) -> Sequence[str]:
        malformed = [f"skipped {plural(self._malformed, 'malformed line')}"] if self._malformed else []
        return (*malformed, *self._series.problems)
