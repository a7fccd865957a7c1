"""A held-out score that worsens while the training loss improves, or far worsens while that is flat.

Three or more evaluations after its best, the score must be 3% worse and beyond its noise, or 25% worse if the
training loss stayed flat. It is not raised for a score that is printed for each batch of an evaluation, or
for one jump between two constants.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding, Recovery, since
from tuimon.core.diagnosis.milestones import record_indices
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.diagnosis.trend import median, noise_level, sample, trend_of
from tuimon.core.model import Series
from tuimon.core.vocabulary.names import label
from tuimon.core.wording import at_step, number

_MIN_CHANGE = 0.03
# The training loss has fallen, or risen, if by more than this share.
_LOSS_CHANGE = 0.01
# Beside a flat training loss, the score must have worsened by this share of its best.
_FAR_WORSE = 0.25


def detect(run: RunData) -> Iterator[Finding]:
    records, loss = record_indices(run), run.objective
    if loss is None or not len(records):
        return
    score, best = run.held_out[0], int(records[-1])
    if len(score) - best <= 3 or not _worsens(score):
        return
    change = _relative_change(loss, score.step[best])
    has_fallen = change < -_LOSS_CHANGE
    is_far_worse = abs(score.value[-1] - score.value[best]) > _FAR_WORSE * abs(score.value[best])
    if not has_fallen and not (is_far_worse and change <= _LOSS_CHANGE):
        return
    text = (
        f"{label(score)} went from its best {number(score.value[best])}{at_step(score.step[best])} "
        f"to {number(score.value[-1])} while {loss.name} {'fell' if has_fallen else 'stayed flat'}"
    )
    event = event_at("overfit", score, best, text)
    margin = _MIN_CHANGE * abs(score.value[best])
    if score.better == "lower":
        recovery = Recovery.of(score, below=score.value[best] + margin)
    else:
        recovery = Recovery.of(score, above=score.value[best] - margin)
    yield Finding(event, f"overfitting{since(event)}", recovery)


def _worsens(score: Series) -> bool:
    """The best single value is partly luck, so the latest three are set against the best three in a row."""
    level = trend_of(score.value).level * (1 if score.better == "lower" else -1)
    if len(level) < 5:
        return False
    runs = np.convolve(level, np.ones(3) / 3, "valid")
    low = int(runs.argmin())
    noise = noise_level(level[low:] if len(level) - low >= 10 else level)
    # In a short curve the bend of the descent passes for noise, so the climb is also judged by itself.
    climb = level[int(level.argmin()) :]
    # One jump between two constants is a change of model or of data.
    if len(set(climb.tolist())) < 3:
        return False
    doubt = min((4 + 20 / len(level)) * noise, (4 + 30 / len(climb)) * noise_level(climb))
    change = min(median(level[-3:]), level[-1]) - runs[low]
    return bool(change > max(_MIN_CHANGE * abs(runs[low]), doubt))


def _relative_change(loss: Series, since_step: float) -> float:
    """From the first third of the points since that step to the last. NaN if there are too few."""
    index = sample(len(loss))
    values = loss.value[index[loss.step[index] >= since_step]]
    values = values[np.isfinite(values)]
    third = len(values) // 3
    if not third:
        return np.nan
    before = median(values[:third])
    return (median(values[-third:]) - before) / (abs(before) or np.nan)
