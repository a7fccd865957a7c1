"""A speed that falls by 5% or more, beyond its noise, and stays down."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.column import Floats
from tuimon.core.diagnosis.case import Case, event_at, span
from tuimon.core.diagnosis.pauses import hold_pause
from tuimon.core.diagnosis.trend import Trend, evened, median, quantile, roughness, sample, trend, trend_of
from tuimon.core.model import Event, Series
from tuimon.core.wording import number, plural

LEAST_DROP = 0.05
_LEAST_LEVELS = 3
# Sustained: for this many steps and a minute, or else for an hour.
_LEAST_STEPS, _LEAST_SECONDS, _LONG_SECONDS = 50, 60, 3600


def detect(case: Case) -> Iterator[Event]:
    series = next((each for each in case.training if each.role == "throughput"), case.lead)
    if series is None:
        return
    speed = trend_of(series.value) if series.role == "throughput" else _pace(case, series)
    if not len(speed) or speed.level.min() <= 0:
        return
    name = series.name if series.role == "throughput" else "steps/s"
    logs, start = np.log(speed.level), 0
    while found := _deepest_dip(logs[start:]):
        first, stop = start + found[0], start + found[1]
        before, during = median(speed.level[start:first]), median(speed.level[first:stop])
        onset, end = int(speed.edge[first]), int(speed.edge[stop])
        if _is_sustained(series, onset, end):
            lasting = "" if stop == len(speed) else f" for {plural(span(series, onset, end), 'step')}"
            change = f"{number(before, 3)} → {number(during, 3)}, {1 - during / before:.0%} slower"
            yield event_at("slowdown", series, onset, f"{name} {change}{lasting}")
        start = stop


def _pace(case: Case, series: Series) -> Trend:
    """The trend of the steps a second, by the log's clock."""
    index = sample(len(series))
    index = index[np.isfinite(series.time[index])]
    if len(index) > 1 and np.all(series.time[index[:100]] % 1 == 0):
        # A clock in whole seconds cannot time a short interval to a few percent.
        usual = median(np.diff(series.time[index])) or np.ptp(series.time[index]) / len(index)
        index = index[:: int(2 ** np.clip(np.ceil(np.log2(30 / usual)), 0, 20))]
    starts, ends = index[:-1], index[1:]
    speeds = (series.step[ends] - series.step[starts]) / (series.time[ends] - series.time[starts])
    usable = (speeds > 0) & (speeds < np.inf)
    unbroken = usable & ~hold_pause(case, series, starts, ends)
    # Where nearly every interval has its evaluation, that is part of the pace.
    kept = unbroken if np.count_nonzero(unbroken) > len(speeds) / 5 else usable
    return trend(speeds[kept], starts[kept])


def _deepest_dip(logs: Floats) -> tuple[int, int] | None:
    """The stretch that lies most clearly below all that came before it, if it does so beyond doubt."""
    size = len(logs)
    if size < 5 + _LEAST_LEVELS:
        return None
    total = np.append(0, np.cumsum(evened(logs)))
    first, stop = np.arange(5, size)[:, None], np.arange(size + 1)[None, :]
    length = np.maximum(stop - first, 1)
    drop = total[first] / first - (total[stop] - total[first]) / length
    clarity = np.where(stop - first >= _LEAST_LEVELS, drop / np.sqrt(1 / first + 1 / length), 0)
    row, end = divmod(int(clarity.argmax()), size + 1)
    begin = row + 5
    if clarity[row, end] <= 0:
        return None
    before, during = logs[:begin], logs[begin:end]
    fall = median(before) - median(during)
    spread = quantile(np.abs(np.concatenate([before - median(before), during - median(during)])), 0.75) / 1.15
    noise = max(roughness(logs), spread)
    beyond_noise = fall > noise * max(2.5, (6 + 30 / size) * np.sqrt(1 / begin + 1 / len(during)))
    throughout = quantile(during, 0.8) < median(before) - fall / 2
    return (begin, end) if fall > -np.log(1 - LEAST_DROP) and beyond_noise and throughout else None


def _is_sustained(series: Series, onset: int, end: int) -> bool:
    seconds = series.time[end] - series.time[onset]
    return bool(
        seconds >= _LONG_SECONDS
        or (span(series, onset, end) >= _LEAST_STEPS and not seconds < _LEAST_SECONDS)
    )
