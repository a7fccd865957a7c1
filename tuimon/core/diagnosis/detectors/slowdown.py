"""A speed that falls by 5% or more, beyond its noise, and stays down."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.column import Floats
from tuimon.core.diagnosis.case import Case, event_at, span
from tuimon.core.diagnosis.trend import Trend, median, quantile, roughness, sample, stretches, trend_of
from tuimon.core.model import Event, Series
from tuimon.core.wording import number, plural

LEAST_DROP = 0.05
_LEAST_LEVELS = 3
# Sustained: for this many steps and a minute, or else for an hour.
_LEAST_STEPS, _LEAST_SECONDS, _LONG_SECONDS = 50, 60, 3600


def detect(case: Case) -> Iterator[Event]:
    series = next((each for each in case.training if each.role == "throughput"), case.lead)
    trend = speed(series) if series else None
    if series is None or trend is None:
        return
    name = series.name if series.role == "throughput" else "steps/s"
    logs, start = np.log(trend.level), 0
    while found := _deepest_dip(logs[start:]):
        first, stop = start + found[0], start + found[1]
        before, during = median(trend.level[start:first]), median(trend.level[first:stop])
        onset, end = int(trend.edge[first]), int(trend.edge[stop])
        if _is_sustained(series, onset, end):
            lasting = "and still" if stop == len(trend) else f"for {plural(span(series, onset, end), 'step')}"
            change = f"{number(before, 3)} → {number(during, 3)}, {1 - during / before:.0%} slower"
            yield event_at("slowdown", series, onset, f"{name} {change} {lasting}".removesuffix(" and still"))
        start = stop


def speed(series: Series) -> Trend | None:
    """The trend of a throughput, or for any other series that of its steps a second."""
    trend = trend_of(series.value) if series.role == "throughput" else _pace(series)
    return trend if len(trend) >= 8 and trend.level.min() > 0 else None


def _pace(series: Series) -> Trend:
    index = sample(len(series))
    edge = stretches(index)[:, 0]
    steps, seconds = np.diff(series.step[edge]), np.diff(series.time[edge])
    # A clock that counts whole seconds cannot time a short stretch to a few percent.
    timed = (steps > 0) & (seconds > (20 if np.all(seconds % 1 == 0) else 0))
    level = steps[timed] / seconds[timed]
    return Trend(level=level, edge=np.append(edge[:-1][timed], len(series) - 1), noise=roughness(level))


def _deepest_dip(logs: Floats) -> tuple[int, int] | None:
    """The stretch that lies most clearly below all that came before it, if it does so beyond doubt."""
    size = len(logs)
    if size < 5 + _LEAST_LEVELS:
        return None
    # Single odd levels, such as a slow start or a pause, are evened out.
    padded = np.concatenate([logs[1:2], logs, logs[-2:-1]])
    even = np.sort(np.stack([padded[:-2], logs, padded[2:]]), axis=0)[1]
    total = np.append(0, np.cumsum(even))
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
