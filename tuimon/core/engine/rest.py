"""Spaces out the work that touches every run, so that 10,000 runs leave time for reading and for keys."""

from __future__ import annotations

# It rests this many times its cost. Showing a snapshot costs the app three times as much as making it.
_REST_PER_COST = 50
_LONGEST, _LONGEST_IF_AWAITED = 4.0, 0.4


class Rest:
    """Times are on the monotonic clock."""

    def __init__(self) -> None:
        self._began = self._seconds = 0.0

    def begin(self, now: float, cpu_seconds: float) -> None:
        self._began, self._seconds = now, _REST_PER_COST * cpu_seconds

    def end(self, *, is_awaited: bool = False) -> float:
        """`is_awaited`: a run in view is waiting for the work."""
        return self._began + min(self._seconds, _LONGEST_IF_AWAITED if is_awaited else _LONGEST)
