"""The one line that says whether a run is alive, whether it learns, when it will end or why it died."""

from __future__ import annotations

from collections.abc import Sequence

from tuimon.core.diagnosis.milestones import record_indices, value_text
from tuimon.core.diagnosis.progress import Progress
from tuimon.core.diagnosis.run_data import RunData
from tuimon.core.diagnosis.status import StatusDecision
from tuimon.core.vocabulary import names
from tuimon.core.wording import at_step, count, duration, number


def learning_summary(run: RunData) -> str:
    """How a training with no finding is going: its best score, or else its first and last loss or reward."""
    records = record_indices(run)
    if len(records) and len(run.held_out[0]) > 1:
        score = run.held_out[0]
        return f"best {value_text(score, records[-1])}{at_step(score.step[records[-1]])}"
    rewards = [series for series in run.training[:1] if names.is_reward(series.name)]
    for aim in (rewards or run.losses)[:1]:
        if len(aim) > 1:
            return f"{aim.name} {number(aim.value[0])} → {number(aim.value[-1])}"
    return "" if run.series else "no metrics found"


def verdict(decision: StatusDecision, progress: Progress, eta: float | None, remarks: Sequence[str]) -> str:
    """The status with its step and its ETA or reason, then any conflicting evidence, then the remarks."""
    if decision.status == "unknown":
        return decision.reason
    clauses = dict.fromkeys((_headline(decision, progress, eta), decision.conflict, *remarks))
    return "; ".join(filter(None, clauses))


def _headline(decision: StatusDecision, progress: Progress, eta: float | None) -> str:
    if decision.status in ("failed", "stalled"):
        step = decision.event.step if decision.event else None
        return f"{decision.status}{at_step(step)}: {decision.reason}"
    text = decision.status + at_step(progress.step)
    if progress.total_steps and (decision.status != "finished" or progress.is_short):
        text += f" of {count(progress.total_steps)}"
    if eta is not None:
        text += f", ETA {duration(eta)}"
    if decision.status == "stopped" and (progress.step is not None or decision.event):
        text += f": {decision.reason}"
    return text
