"""One device that is persistently slower than its peers.

It must be 5% slower than the median of the others, beyond the noise and 85% of the time, over 12 points or
more.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from tuimon.core.diagnosis.detectors.slowdown import MIN_DROP
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.diagnosis.trend import median, noise_level, sample, trend
from tuimon.core.model import Event, Series
from tuimon.core.store.column import Floats, Ints

_MIN_POINTS = 12


def detect(run: RunData) -> Iterator[Event]:
    timed = [series for series in run.training if series.role == "throughput"] or run.losses
    peers = [
        each for each in timed if each.device and each.name == timed[0].name and len(each) >= _MIN_POINTS
    ]
    if len(peers) < 2:
        return
    # Thinned further where there are many devices, to bound the cost.
    index = sample(min(map(len, peers)))
    index = index[:: 1 + len(index) * len(peers) // 100_000]
    speeds = _speeds(peers, index)
    usable = np.all((speeds > 0) & (speeds < np.inf), axis=0)
    if np.count_nonzero(usable) < _MIN_POINTS - 1:
        return
    logs, index = np.log(speeds[:, usable]), index[usable]
    slowest = int(logs[:, -len(index) // 4 :].mean(axis=1).argmin())
    others = np.sort(np.delete(logs, slowest, axis=0), axis=0)
    lag = trend(others[len(others) // 2] - logs[slowest], index)
    first = _lagging_since(lag.level, noise_level(lag.level))
    if first is not None:
        series, behind = peers[slowest], 1 - np.exp(-median(lag.level[first:]))
        device = f"rank {series.device}" if str(series.device).isdigit() else series.device
        text = f"{device} is {behind:.0%} slower than the other {len(peers) - 1}"
        yield event_at("straggler", series, int(lag.edge[first]), text.removesuffix(" 1"))


def _speeds(peers: Sequence[Series], index: Ints) -> Floats:
    """A row for each peer."""
    if peers[0].role == "throughput":
        return np.array([series.value[index] for series in peers])
    steps = np.array([series.step[index] for series in peers])
    times = np.array([series.time[index] for series in peers])
    return np.diff(steps, prepend=np.nan) / np.diff(times, prepend=np.nan)


def _lagging_since(lag: Floats, noise: float) -> int | None:
    """The start of the closing stretch in which the lag is clearest, if it is beyond doubt."""
    length = np.arange(len(lag), 0, -1)
    clarity = np.cumsum(lag[::-1])[::-1] / np.sqrt(length)
    first = int(clarity[: len(lag) - 7].argmax())
    stretch = lag[first:]
    persistent = np.count_nonzero(stretch > 0) >= 0.85 * len(stretch)
    beyond_noise = median(stretch) * np.sqrt(len(stretch)) > 6 * noise
    return first if median(stretch) > -np.log(1 - MIN_DROP) and persistent and beyond_noise else None
