"""Estimates when a running training will end."""

from __future__ import annotations

import math
from collections import deque

from tuimon.core.diagnosis.liveness import Liveness
from tuimon.core.diagnosis.progress import Progress, logged_rate
from tuimon.core.diagnosis.run_data import RunData
from tuimon.core.model import Event
from tuimon.core.wording import duration


class SpeedEstimator:
    """Remembers when each step was first seen, which gives the speed of a log that has no clock."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, float]] = deque(maxlen=200)

    def record(self, step: float | None, written_at: float) -> None:
        if step is None:
            return
        if self._seen and step < self._seen[-1][1]:
            self._seen.clear()
        if not self._seen or step > self._seen[-1][1]:
            # Steps that were written at one time are history being read, not speed.
            if self._seen and written_at <= self._seen[-1][0]:
                self._seen.pop()
            self._seen.append((written_at, step))

    def steps_per_second(self, run: RunData) -> float | None:
        rate = logged_rate(run)
        if rate is not None or len(self._seen) <= 2:
            return rate
        (then, first), (now, last) = self._seen[1], self._seen[-1]
        return (last - first) / (now - then) if now > then else None


def seconds_left(progress: Progress, rate: float | None) -> float | None:
    if not rate or progress.step is None or progress.total_steps is None:
        return None
    eta = max(0.0, progress.total_steps - progress.step) / rate
    return float(round(eta)) if math.isfinite(eta) else None


def time_limit_warning(eta: float | None, progress: Progress, liveness: Liveness) -> Event | None:
    """A warning if the run will not finish within its job's time limit."""
    limit = liveness.job.ends_at if liveness.job else None
    if eta is None or limit is None or liveness.last_write + eta <= limit:
        return None
    text = f"it will need {duration(liveness.last_write + eta - limit)} more than the job's time limit"
    return Event(kind="warning", text=text, step=progress.step)
