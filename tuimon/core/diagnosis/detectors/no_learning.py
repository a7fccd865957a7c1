"""A model that has never left chance level, or whose learning rate is 0.

At chance level the loss has never been lower and is not falling, and either it sits at ln K for K classes, or
the accuracy or the loss itself never changes. If nothing else in the log suggests K, the loss must also have
been near ln K from its first points on. A learning rate of 0 counts after a fifth of the run, if the loss is
not falling.

It is not raised during the warm-up, or before 5 epochs, 8 evaluations, 2,000 steps or half the total.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding, Recovery, since
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.diagnosis.trend import median, noise_level, recent_level, sample
from tuimon.core.model import Series
from tuimon.core.store.column import Floats
from tuimon.core.vocabulary import names
from tuimon.core.wording import count, number

_MIN_POINTS = 8
# Many networks sit at chance for a while. It is too long after any of these.
_MIN_EPOCHS, _MIN_EVALUATIONS, _MIN_STEPS = 5, 8, 2000
# Guessing among K classes gives a cross-entropy of ln K. For a large K nearly every loss is close to some
# ln K, so only these and the config's own count are tried.
_CLASS_COUNTS = (*range(2, 9), 10, 20, 100, 200, 1000)
_CLASS_SETTINGS = ("num_classes", "n_classes", "num_class", "num_labels", "nb_classes", "vocab_size")
# How far below and above ln K a stuck loss lies. Noisy weights can only raise it.
_BELOW_CHANCE, _ABOVE_CHANCE = 0.003, 0.01
# A loss that has fallen by this share is learning.
_MIN_FALL, _MIN_FALL_AT_CHANCE = 0.01, 0.002
_RECOVERED = _NEVER_BELOW = 0.97
# Poor initial weights give a few high losses. A loss that is well above its level for longer was falling.
_SETTLING_POINTS, _WELL_ABOVE = 9, 1.25
# A loss that varies by less than this share has stopped moving altogether.
_FROZEN = 0.001
# A schedule may end at 0, so the rate must have been 0 for this share of the run.
_MIN_SHARE_AT_ZERO = 0.2


def detect(run: RunData) -> Iterator[Finding]:
    loss = run.objective
    if loss is None or len(loss) < _MIN_POINTS:
        return
    if finding := _zero_learning_rate(run, loss) or _chance_level(run, loss):
        yield finding


def _zero_learning_rate(run: RunData, loss: Series) -> Finding | None:
    """A rate printed as 0.000 may only be rounded, so the loss must have stopped falling too."""
    rate = run.learning_rate
    if rate is None or rate.value[-1] != 0:
        return None
    onset = run.trailing_zeros_start(rate)
    if len(rate) - onset < max(_MIN_POINTS, _MIN_SHARE_AT_ZERO * len(rate)):
        return None
    index = sample(len(loss))
    values = loss.value[index[loss.step[index] >= rate.step[onset]]]
    if len(values) < _MIN_POINTS or not _is_rate_really_zero(run, values, onset):
        return None
    event = event_at("no_learning", rate, onset, f"{rate.name} is 0, and {loss.name} is not falling")
    summary = f"not learning: the learning rate is 0{since(event)}"
    return Finding(event, summary, Recovery.of(loss, below=_RECOVERED * median(values)))


def _is_rate_really_zero(run: RunData, losses: Floats, onset: int) -> bool:
    if _has_frozen_score(run):
        return True
    if onset == 0 and not _has_had_time(run):
        # A small rate, or a warm-up, reads 0 from the first line.
        return False
    fall, error = _fall(losses)
    return fall < _MIN_FALL and error < 2 * _MIN_FALL and not _score_improves(run, len(losses))


def _chance_level(run: RunData, loss: Series) -> Finding | None:
    index = sample(len(loss))
    later = loss.value[index[len(index) // 2 :]]
    level = median(later)
    classes = _classes_guessed(run, level)
    reason = _why_it_is_chance(run, classes, later) if level > 0 else None
    if reason is None or not _has_had_time(run):
        return None
    values = loss.value[index]
    lowest = min(map(median, np.array_split(values, _MIN_POINTS // 2)))
    fall, error = _fall(later)
    if not lowest > _NEVER_BELOW * level or not fall < _MIN_FALL_AT_CHANCE + error:
        return None
    if _accuracy_beats_chance(run, classes) or not _fall(values[len(values) // 4 :])[0] < _MIN_FALL:
        return None
    if classes and classes not in _known_class_counts(run, level) and _came_down_gradually(loss, level):
        return None
    text = f"{loss.name} has stayed at {number(level)}, {reason}"
    event = event_at("no_learning", loss, 0, text)
    return Finding(event, f"not learning: {text}", Recovery.of(loss, below=_RECOVERED * level))


def _why_it_is_chance(run: RunData, classes: int | None, later: Floats) -> str | None:
    """A flat loss alone proves little: a fine-tuning or a diffusion model may have one and be learning."""
    if classes:
        return f"which is chance for {count(classes)} classes"
    if _has_frozen_accuracy(run):
        return "and the accuracy has never changed"
    lowest_at_start = run.losses[0].value[0] <= later[-1] * (1 + _FROZEN)
    if lowest_at_start and np.ptp(later) < _FROZEN * later[-1]:
        return "and has never fallen"
    return None


def _came_down_gradually(loss: Series, level: float) -> bool:
    """Such a loss has learned something, and may level off near some ln K by accident."""
    return median(loss.value[:_SETTLING_POINTS]) > _WELL_ABOVE * level


def _classes_guessed(run: RunData, level: float) -> int | None:
    """The number of classes for which the loss is that of guessing."""
    for classes in (*_known_class_counts(run, level), *_CLASS_COUNTS):
        if -_BELOW_CHANCE <= level / math.log(classes) - 1 <= _ABOVE_CHANCE:
            return classes
    return None


def _known_class_counts(run: RunData, level: float) -> list[int]:
    """The numbers of classes that the config or a poor accuracy suggests."""
    configured = [run.draft.config.get(name) for name in _CLASS_SETTINGS]
    counts = [each for each in configured if isinstance(each, int) and each > 1]
    for accuracy in run.measuring("accuracy")[:1]:
        share = _as_share(recent_level(accuracy.value), level)
        counts += [round(1 / share)] if 1e-5 < share < 0.6 else []
    return counts


def _as_share(accuracy: float, loss: float) -> float:
    """An accuracy may be in percent. One of 1.0 beside a high loss is."""
    return accuracy / 100 if accuracy > 1 or (accuracy > 0.6 and loss > 4) else accuracy


def _accuracy_beats_chance(run: RunData, classes: int | None) -> bool:
    """An accuracy that never changes is that of the most common class, whatever its value."""
    if classes is None or _has_frozen_accuracy(run):
        return False
    accuracies = (recent_level(series.value) for series in run.measuring("accuracy"))
    return any(_as_share(each, math.log(classes)) > 1.2 / classes + 0.02 for each in accuracies)


def _has_frozen_accuracy(run: RunData) -> bool:
    """Whether every evaluation gave the same poor accuracy, as when one class is always predicted."""
    for series in run.measuring("accuracy"):
        if series.split != "train" and len(series) >= _MIN_EPOCHS and series.value[-1] == series.value[1]:
            return bool(np.ptp(series.value[1:]) == 0) and _as_share(series.value[-1], 0) < 0.95
    return False


def _has_frozen_score(run: RunData) -> bool:
    """Whether the last three validation losses are the very same, so that the weights have not changed."""
    losses = [score for score in run.held_out[:1] if names.loss_rank(score.name) is not None]
    return any(len(loss) >= 3 and np.ptp(loss.value[-3:]) == 0 < np.ptp(loss.step[-3:]) for loss in losses)


def _score_improves(run: RunData, points: int) -> bool:
    """Whether the held-out score has improved over the last `points` points of the loss."""
    if not run.held_out or not run.held_out[0].better or run.objective is None:
        return False
    score = run.held_out[0]
    values = score.value[score.step >= run.objective.step[-points]]
    if len(values) < 2:
        return False
    gain = values[-1] - values[0] if score.better == "higher" else values[0] - values[-1]
    return bool(gain > _MIN_FALL * abs(values[0]))


def _has_had_time(run: RunData) -> bool:
    loss = run.losses[0]
    if run.is_warming_up:
        return False
    if loss.step[0] > loss.step[-1] / 2:
        # The log begins at a resume, and shows too little of the run.
        return False
    evaluations = len(run.held_out[0]) if run.held_out else 0
    return bool(
        loss.epoch[-1] - loss.epoch[0] >= _MIN_EPOCHS - 1
        or evaluations >= _MIN_EVALUATIONS
        or loss.step[-1] - loss.step[0] >= _MIN_STEPS
        or loss.step[-1] >= (run.draft.total_steps or math.inf) / 2
    )


def _fall(values: Floats) -> tuple[float, float]:
    """The share by which the last third lies below the first, and the standard error of that."""
    third = max(1, len(values) // 3)
    first, last = median(values[:third]), median(values[-third:])
    if not first > 0:
        return math.nan, math.nan
    noise = noise_level(values) if len(values) >= 5 else 0.0
    return 1 - last / first, 1.8 * noise / math.sqrt(third) / first
