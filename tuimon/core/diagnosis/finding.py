"""Problems that still hold at a run's last point, and their memory from one diagnosis to the next."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tuimon.core.diagnosis.trend import recent_level
from tuimon.core.frozen import frozen
from tuimon.core.model import Event, EventKind, Series
from tuimon.core.store.saved import saved_type
from tuimon.core.wording import count

# The order in which the verdict names findings: the most serious first, and any other kind last.
_SERIOUSNESS: tuple[EventKind, ...] = (
    "nan",
    "collapse",
    "diverge",
    "no_learning",
    "bad_resume",
    "straggler",
    "memory",
    "rule",
    "overfit",
    "plateau",
)


@saved_type
@frozen
class Recovery:
    """A run has recovered once the recent level of this series is below `below` or above `above`."""

    # The name, split and device of the series.
    key: tuple[str, str, str | None]
    below: float
    above: float

    @classmethod
    def of(cls, series: Series, *, below: float = -math.inf, above: float = math.inf) -> Recovery:
        return cls((series.name, series.split, series.device), below, above)

    def is_met(self, current: Sequence[Series]) -> bool:
        """Also true if the series is gone, as when the log is read differently now."""
        series = next((each for each in current if (each.name, each.split, each.device) == self.key), None)
        if series is None:
            return True
        level = recent_level(series.value)
        return level < self.below or level > self.above


@saved_type
@frozen
class Finding:
    """An event whose problem is not over. `summary` is its wording in the verdict.

    One with a `recovery` is kept until that is met, even if its detector no longer reports it.
    """

    event: Event
    summary: str
    recovery: Recovery | None = None


def carried_over(
    previous: Sequence[Finding], current: Sequence[Finding], series: Sequence[Series]
) -> list[Finding]:
    """The previous findings that no detector reports now, though the run has not recovered from them."""
    reported = {finding.event.kind for finding in current}
    return [
        finding
        for finding in previous
        if finding.event.kind not in reported and finding.recovery and not finding.recovery.is_met(series)
    ]


def most_serious_first(findings: Sequence[Finding]) -> list[Finding]:
    places = {kind: place for place, kind in enumerate(_SERIOUSNESS)}
    return sorted(findings, key=lambda finding: places.get(finding.event.kind, len(places)))


def since(event: Event) -> str:
    """` since step 400`, or nothing if the event has no step."""
    return "" if event.step is None else f" since step {count(event.step)}"
