"""Memory that grows steadily, so that it will run out: by the log's own figures, or by the process's.

It must rise in each of six stretches without levelling off. It is not raised for growth below 10% (2% for a
process), for single jumps, or for a run that will end first.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding
from tuimon.core.diagnosis.liveness import Liveness
from tuimon.core.diagnosis.progress import progress_of
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.diagnosis.trend import sample
from tuimon.core.frozen import frozen
from tuimon.core.model import Event, Series, Status
from tuimon.core.store.column import Floats
from tuimon.core.vocabulary.quantities import is_percentage
from tuimon.core.wording import count, duration, number

# Growth is steady if each of this many stretches lies above the one before. Caches fill in a few jumps.
_STRETCHES, _MIN_POINTS = 6, 12
# The latest growth must be at least this share of the mean, or the memory is levelling off.
_STILL_GROWING = 0.6
_MIN_GROWTH_LOGGED, _MIN_GROWTH_OF_PROCESS = 0.1, 0.02
_MIN_STEPS, _MIN_SECONDS = 50, 300
# No forecast reaches further than this many times the stretch that it rests on.
_HORIZON = 20
# A log rarely says how much memory there is, so the next usual size of a device is assumed, in GiB.
_DEVICE_SIZES = (8, 12, 16, 24, 32, 40, 48, 64, 80, 96, 128, 141, 192, 256, 512, 1024)
_SERIES_CHECKED = 8
_GIB = 1 << 30


@frozen
class _Growth:
    """A steady rise of a value against a position, which is a step or a time."""

    first_index: int
    start: float
    now: float
    slope: float
    span: float

    def distance_to(self, limit: float) -> float | None:
        """How much further it is to the limit, unless that is too far to forecast."""
        distance = max(0.0, (limit - self.now) / self.slope)
        return distance if distance <= _HORIZON * self.span else None


def detect(run: RunData) -> Iterator[Finding]:
    for series in run.measuring("memory")[:_SERIES_CHECKED]:
        if finding := _logged_growth(run, series):
            yield finding
            return


def _logged_growth(run: RunData, series: Series) -> Finding | None:
    if len(series) < _MIN_POINTS or not series.value[-1] > series.value[len(series) * 3 // 4]:
        return None
    index = sample(len(series))
    growth = _steady_growth(series.step[index], series.value[index], _MIN_GROWTH_LOGGED)
    is_by_epoch = series.epoch[-1] - series.epoch[0] >= _MIN_POINTS - 1
    if growth is None or (growth.span < _MIN_STEPS and not is_by_epoch and series.step[-1] < _MIN_STEPS):
        return None
    limit, limit_text = _assumed_limit(series, growth.now)
    steps_left, progress = growth.distance_to(limit), progress_of(run)
    if steps_left is None or series.step[-1] + steps_left > (progress.total_steps or np.inf):
        return None
    forecast = f"{limit_text} at about step {_rounded(series.step[-1] + steps_left)}"
    text = f"{series.name} has risen steadily from {number(growth.start)} to {number(growth.now)}, and "
    event = event_at("memory", series, int(index[growth.first_index]), text + forecast)
    return Finding(event, f"memory keeps growing, and {forecast}")


def _assumed_limit(series: Series, now: float) -> tuple[float, str]:
    """The limit in the series' own unit, which is told from its size, and the words for reaching it."""
    if is_percentage(series.name):
        return 100, "will be full"
    per_gib = next((unit for unit in (_GIB, 1 << 10) if now > unit / 4), 1)
    size = next((size for size in _DEVICE_SIZES if size * per_gib > now), 2 * now / per_gib)
    return size * per_gib, f"will fill {size:.0f} GiB"


class ProcessMemoryDetector:
    """Judges the memory of a live process. Its last finding stays once the run has failed or stopped."""

    def __init__(self) -> None:
        self._samples: tuple[tuple[float, float], ...] = ()
        self._finding: Finding | None = None

    def detect(
        self, liveness: Liveness, status: Status, step: float | None, rate: float | None, eta: float | None
    ) -> Finding | None:
        """`rate` is in steps a second. Before the first step, growth is the loading of model and data."""
        if status == "finished" or step is None:
            self._finding = None
        elif status == "running" and liveness.memory != self._samples:
            self._samples = liveness.memory
            self._finding = _process_growth(liveness, step, rate, eta)
        return self._finding


def _process_growth(liveness: Liveness, step: float, rate: float | None, eta: float | None) -> Finding | None:
    limit = liveness.memory_limit
    if not limit or len(liveness.memory) < _MIN_POINTS:
        return None
    times, sizes = np.array(liveness.memory, np.float64).T
    growth = _steady_growth(times, sizes, _MIN_GROWTH_OF_PROCESS)
    seconds = growth.distance_to(limit) if growth and growth.span >= _MIN_SECONDS else None
    if growth is None or seconds is None or (eta is not None and seconds > eta):
        return None
    when = f"at about step {_rounded(step + seconds * rate)}" if rate else f"in about {duration(seconds)}"
    forecast = f"will be full {when}"
    sizes_text = f"{growth.start / _GIB:.1f} to {growth.now / _GIB:.1f} of {limit / _GIB:.1f} GiB"
    text = f"the process's memory has risen steadily from {sizes_text}, and {forecast}"
    return Finding(Event(kind="memory", text=text, step=step), f"memory keeps growing, and {forecast}")


def _steady_growth(positions: Floats, values: Floats, min_growth: float) -> _Growth | None:
    """Growth over all the points, or else over their last half or quarter: a leak may start late."""
    for points in (len(values), len(values) // 2, len(values) // 4):
        if points < _MIN_POINTS:
            break
        first = len(values) - points // _STRETCHES * _STRETCHES
        levels = np.sort(values[first:].reshape(_STRETCHES, -1))[:, points // _STRETCHES // 2]
        rises, span = np.diff(levels), float(positions[-1] - positions[first])
        is_steady = rises.min() > 0 and rises[-2:].mean() >= _STILL_GROWING * rises.mean()
        if (
            is_steady
            and 0 < span < np.inf
            and np.isfinite(values[-1] + rises.sum())
            and rises.sum() >= min_growth * levels[-1] > 0
        ):
            slope = float(rises[-2:].mean()) * _STRETCHES / span
            return _Growth(first, float(values[first]), float(values[-1]), slope, span)
    return None


def _rounded(step: float) -> str:
    return count(round(float(f"{step:.3g}")))
