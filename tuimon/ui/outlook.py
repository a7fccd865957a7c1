"""The words and marks for a run's forecast, standing, advice, and gap to the baseline."""

from __future__ import annotations

import math
import textwrap

from tuimon.core import wording
from tuimon.core.analysis.health import breakdown
from tuimon.core.analysis.levels import BaselineGap
from tuimon.core.model import LIVE_STATUSES, Forecast, Run
from tuimon.ui.text import Line, clean

# A smaller lead than this would be written as 0.0%.
_LEVEL = 0.0005
# From this lead on, a percentage says nothing.
_FAR = 10.0


def shown_forecast(run: Run, key: str) -> Forecast | None:
    """The forecast of that metric, if the run is still on its way and has not broken down."""
    if run.status not in LIVE_STATUSES or breakdown(run):
        return None
    return next((each for each in (run.forecast, run.objective_forecast) if each and each.key == key), None)


def forecast_text(forecast: Forecast) -> str:
    value, low, high = (wording.number(each, 3) for each in (forecast.value, forecast.low, forecast.high))
    return f"{value} ({low}–{high})"


def advice_lines(run: Run | None, width: int, most: int) -> list[Line]:
    """The reason for the advice to stop, or its gist if that takes more than `most` lines."""
    if run is None or run.advice is None:
        return []
    width = max(width - 2, 12)
    standing = f" (#{run.standing[0]} of {run.standing[1]})" if run.standing else ""
    rows = textwrap.wrap(clean(f"Consider stopping{standing}: {run.advice.reason}")[:1000], width)
    if len(rows) > most:
        saving = (
            f"Stopping saves {wording.duration(run.eta_seconds)}" if run.eta_seconds else "Consider stopping"
        )
        gist = clean(f"{saving}{standing}: unlikely to catch {run.advice.leader}; t says why")
        rows = textwrap.wrap(gist[:1000], width, max_lines=most, placeholder="…")
    return [[(f" {row}", "warn")] for row in rows]


def gap_text(gap: BaselineGap, run: Run) -> str:
    """Such as `2.1% ahead of the baseline in val_loss`. It names the step unless that is the run's own."""
    where = f"in {gap.metric.label}"
    if gap.step != run.step:
        where += wording.at_step(gap.step)
    if gap.own == gap.baseline or abs(gap.lead) < _LEVEL:
        return f"level with the baseline {where}"
    if not math.isfinite(gap.own):
        return f"behind the baseline: {wording.number(gap.own)} {where}"
    positive, negative = ("ahead of", "behind") if gap.metric.series.better else ("above", "below")
    amount = f"{abs(gap.lead):.1%} " if abs(gap.lead) < _FAR else ""
    return f"{amount}{positive if gap.lead > 0 else negative} the baseline {where}"
