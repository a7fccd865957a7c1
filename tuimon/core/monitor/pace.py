"""How often to look at a file, and what its time stamps mean on this machine's clock."""

from __future__ import annotations

# Looks a second that quiet files may cost in all, until each is looked at only every `_SLOWEST` seconds.
_LOOKS = 100
_SLOWEST = 4.5
_FOCUSED = 0.25
# Within this, stamps are taken as they are: a cache can delay one by a minute.
_SKEW_TOLERANCE = 90
_SKEW_AGREEMENT = 10


def interval(quiet: float, watched: int, *, is_focused: bool = False) -> float:
    """Seconds until the next look at something that has not changed for `quiet` seconds."""
    slowest = 0.8 if is_focused else min(_SLOWEST, max(0.8, watched / _LOOKS))
    fastest = _FOCUSED if is_focused else slowest / 2
    return min(slowest, max(fastest, quiet / 100))


class Clock:
    """A file server's clock. How far it is off shows when files are seen to change."""

    def __init__(self) -> None:
        self.behind = 0.0
        self._suspected = 0.0

    def observe(self, stamp: float, now: float) -> None:
        """The server has just put this stamp on a change. It takes two that agree to move the estimate."""
        behind = now - stamp if abs(now - stamp) > _SKEW_TOLERANCE else 0.0
        if abs(behind - self._suspected) < _SKEW_AGREEMENT < abs(behind - self.behind):
            self.behind = behind
        self._suspected = behind
