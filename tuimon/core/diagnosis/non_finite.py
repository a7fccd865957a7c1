"""Finds a training whose numbers have gone NaN for good, also where its log does not print `loss: nan`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tuimon.core.diagnosis.note_index import event_of
from tuimon.core.diagnosis.run_data import RunData, event_at, steps_between
from tuimon.core.frozen import frozen
from tuimon.core.model import Event, Series
from tuimon.core.store.column import Ints
from tuimon.core.vocabulary import names
from tuimon.core.wording import number, plural

# One bad point is a bad batch. Two may be the end, and five are.
_SUSPICIOUS_POINTS, _CERTAIN_POINTS = 2, 5
# An outbreak is lasting once it is this many times as long as any that the run recovered from.
_TIMES_EARLIER = 3
# The reader stops keeping a wording after some thousands of repeats, so such a streak may seem to have ended.
_ENDLESS_OVERFLOWS = 1000
# Preference trainers log the means of these. A reward is no witness: it is NaN where it does not apply.
_MODEL_OUTPUTS = frozenset(("logits", "logps"))


@frozen(kw_only=True)
class LastingNan:
    """`event` is of kind `nan`, at the place where it began."""

    event: Event
    certain: bool
    # False if the loss's own values do not show it.
    is_printed: bool = False


def lasting_nan(run: RunData) -> LastingNan | None:
    return _printed_nan(run) or _nan_logged_as_zero(run) or _collapsed_scale(run) or _vanished_loss(run)


def finite_edges(series: Series, start: int, stop: int, earlier: Ints) -> Ints:
    """A `PointSearch` for the indices at which values stop and start being finite, alternately."""
    finite = np.isfinite(series.value[start:stop])
    was_finite = len(earlier) % 2 == 0
    if was_finite and finite.all():
        return earlier[:0]
    return np.flatnonzero(np.diff(finite, prepend=was_finite)) + start


def nan_onset(run: RunData, series: Series) -> int | None:
    """Where the series stopped being finite, if that has lasted far longer than it ever did before."""
    if np.isfinite(series.value[-1]):
        return None
    edges = run.hits(finite_edges, series)
    earlier = edges[-201:-1]
    longest = int((earlier[1::2] - earlier[::2]).max(initial=0))
    return int(edges[-1]) if len(series) - edges[-1] > _TIMES_EARLIER * longest else None


def _printed_nan(run: RunData) -> LastingNan | None:
    for loss in run.losses:
        onset = nan_onset(run, loss)
        if onset is None or (onset == 0 and _may_start_undefined(run)):
            continue
        repeats = _unrecorded_repeats(run, loss)
        points = len(loss) - onset + repeats
        if points >= _SUSPICIOUS_POINTS:
            steps = plural(run.step - loss.step[onset], "step") if repeats else _steps_since(loss, onset)
            text = f"{loss.name} has been {number(loss.value[-1])} for {steps}"
            event = event_at("nan", loss, onset, text)
            return LastingNan(event=event, certain=points >= _CERTAIN_POINTS, is_printed=True)
    return None


def _unrecorded_repeats(run: RunData, loss: Series) -> int:
    """How many points were due since the loss's last. A value in a bar is a point only when it changes."""
    if loss is not run.main_series or run.step is None or not run.step > loss.step[-1]:
        return 0
    stride = run.stride or max(1.0, float(loss.step[-1]))
    return int(min((run.step - loss.step[-1]) / stride, _CERTAIN_POINTS))


def _may_start_undefined(run: RunData) -> bool:
    """A policy has no loss until its first update, and one part of a loss may be switched off."""
    if run.objective:
        return False
    has_reward = any(names.is_reward(series.name) for series in run.training)
    return has_reward or any(np.isfinite(loss.value[-1]) for loss in _loss_like(run))


def _nan_logged_as_zero(run: RunData) -> LastingNan | None:
    """The Hugging Face Trainer filters NaN out of the loss, which then reads 0. Other series show it."""
    loss = run.losses[0] if run.losses else None
    if loss is None or loss.value[-1] != 0:
        return None
    outputs = (each for each in run.training if not _MODEL_OUTPUTS.isdisjoint(names.words(each.name)))
    witnesses = [*run.measuring("grad_norm"), *run.held_out[:1], *outputs]
    witness = next((series for series in witnesses if not np.isfinite(series.value[-1])), None)
    onset = run.trailing_zeros_start(loss)
    points = len(loss) - onset
    if witness is None or points < _SUSPICIOUS_POINTS:
        return None
    text = f"{names.label(witness)} is NaN, and {loss.name} has read 0 for {_steps_since(loss, onset)}"
    return LastingNan(event=event_at("nan", loss, onset, text), certain=True)


def _collapsed_scale(run: RunData) -> LastingNan | None:
    """Every step overflows and is skipped, while the loss of the unchanged model is still printed."""
    streak = run.notes.overflows
    if streak and streak.is_collapse:
        is_over = (run.points_after(streak.last) or 0) > _SUSPICIOUS_POINTS
        if not is_over or streak.repeats >= _ENDLESS_OVERFLOWS:
            event = replace(event_of("nan", streak.first), text=_scale_text(streak.scale))
            return LastingNan(event=event, certain=True)
    for scale in run.measuring("loss_scale")[:1]:
        recent = scale.value[-_CERTAIN_POINTS:]
        has_fallen = len(scale) > _CERTAIN_POINTS and recent.max() <= 1 < scale.value[0]
        if has_fallen and (recent.max() == 0 or _skips_every_step(run)):
            onset = int(np.flatnonzero(scale.value > 1)[-1]) + 1
            return LastingNan(event=event_at("nan", scale, onset, _scale_text(recent[-1])), certain=True)
    return None


def _scale_text(scale: float) -> str:
    return f"every step overflows and is skipped, at a loss scale of {scale:g}"


def _skips_every_step(run: RunData) -> bool:
    """Whether the latest lines report skipped steps, or a gradient that is zero or not finite."""
    for norm in run.measuring("grad_norm")[:1]:
        recent = norm.value[-_CERTAIN_POINTS:]
        if not np.any(np.isfinite(recent) & (recent > 0)):
            return True
    for skipped in run.measuring("skipped_steps"):
        strides = np.diff(skipped.step[-_CERTAIN_POINTS - 1 :])
        if len(strides) == _CERTAIN_POINTS and np.array_equal(skipped.value[-_CERTAIN_POINTS:], strides):
            return True
    return False


def _vanished_loss(run: RunData) -> LastingNan | None:
    """Megatron leaves the loss out of its line while it is NaN, and goes on printing the learning rate."""
    loss = run.losses[0] if run.losses else None
    if loss is None or len(loss) < _CERTAIN_POINTS:
        return None
    for companion in (run.learning_rate, *run.measuring("loss_scale")[:1]):
        onset = _first_line_without(loss, companion) if companion else None
        if companion is None or onset is None:
            continue
        has_other_loss = any(other.step[-1] > loss.step[-1] for other in _loss_like(run))
        if len(companion) - onset >= _CERTAIN_POINTS and not has_other_loss:
            text = f"{loss.name} has been missing from its line for {_steps_since(companion, onset)}"
            return LastingNan(event=event_at("nan", companion, onset, text), certain=True)
    return None


def _first_line_without(loss: Series, other: Series) -> int | None:
    """The first point of `other` after the loss's last, if until then the two shared every line."""
    if loss.line is None or other.line is None or loss.source != other.source:
        return None
    if not other.step[-1] > loss.step[-1]:
        return None
    end = int(np.searchsorted(other.line, loss.line[-1], side="right"))
    is_shared = np.array_equal(other.line[max(0, end - _CERTAIN_POINTS) : end], loss.line[-_CERTAIN_POINTS:])
    return end if is_shared else None


def _loss_like(run: RunData) -> list[Series]:
    return [series for series in run.training if names.loss_rank(series.name) is not None]


def _steps_since(series: Series, onset: int) -> str:
    return plural(max(1, steps_between(series, onset, len(series) - 1)), "step")
