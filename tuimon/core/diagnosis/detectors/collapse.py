"""A collapse that the training outlives: of a policy, of one side of a GAN, or of the loss to exactly 0.

Each of these counts once it has held for the last tenth of the run:

- The reward has lost three quarters of its gain.
- Answers have come to hit their length cap.
- Unless the reward is doing well, entropy is below 5% or above 5 times its early level, or KL is above 1 and
  50 times its usual level.
- One side of a GAN has a loss below 0.02 while the other's has risen.

It is not raised for the parts of a reward, Wasserstein losses, or a loss that falls to 0 gradually.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding, Recovery, since
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.diagnosis.trend import median, median_filtered, noise_level, trend_of
from tuimon.core.frozen import frozen
from tuimon.core.model import Series
from tuimon.core.store.column import Floats, Ints, Mask
from tuimon.core.vocabulary.quantities import Quantity
from tuimon.core.wording import number

_MIN_LEVELS = 12
# A collapse has lasted for this share of the run, and for at least this many levels of its trend.
_LASTING_SHARE, _LASTING_LEVELS = 0.1, 4
# A reward has collapsed once it has lost all but this share of what it gained.
_GAIN_KEPT, _MIN_DEVIATIONS = 0.25, 6
_ENTROPY_LEFT, _ENTROPY_RISE = 0.05, 5
# KL grows from 0 in every run, so it is set against its own level in the first half.
_KL_RISE, _MIN_KL = 50, 1
_CAPPED, _NOT_CAPPED = 0.9, 0.6
_LENGTH_SETTINGS = ("max_completion_length", "max_response_length", "generate_max_len", "max_new_tokens")
# A GAN in balance has losses near 1. One side has won once its loss is below the first, and the other's
# has risen by the second.
_WON, _LOSER_RISE = 0.02, 1.5
_MIN_ZEROS, _MIN_LOSS_BEFORE_ZEROS = 4, 0.05


@frozen
class _Levels:
    """A series as its trend, with single odd levels removed."""

    series: Series
    values: Floats
    first_points: Ints
    noise: float

    @property
    def early(self) -> float:
        return median(self.values[: max(3, len(self.values) // 10)])

    @property
    def late(self) -> float:
        return median(self.values[-_LASTING_LEVELS:])

    def onset(self, holds: Mask) -> int | None:
        """The point from which a condition on the levels has held, if that is long enough."""
        start = len(holds) - int(np.argmin(holds[::-1]))
        is_lasting = len(holds) - start >= max(_LASTING_LEVELS, _LASTING_SHARE * len(holds))
        return int(self.first_points[start]) if is_lasting else None

    def finding(self, onset: int, label: str, text: str, recovery: Recovery) -> Finding:
        event = event_at("collapse", self.series, onset, f"{self.series.name} {text}")
        return Finding(event, f"{label}{since(event)}: {event.text}", recovery)


def detect(run: RunData) -> Iterator[Finding]:
    if finding := _policy_collapse(run) or _gan_collapse(run) or _zero_loss(run):
        yield finding


def _levels(run: RunData, quantity: Quantity) -> _Levels | None:
    candidates = [series for series in run.measuring(quantity) if series.split == "train"]
    if not candidates or len(candidates[0]) < _MIN_LEVELS:
        return None
    trend = trend_of(candidates[0].value)
    if len(trend) < _MIN_LEVELS:
        return None
    return _Levels(candidates[0], median_filtered(trend.level), trend.edge, noise_level(trend.level))


def _policy_collapse(run: RunData) -> Finding | None:
    reward = _levels(run, "reward")
    if reward is None:
        return None
    if finding := _lost_reward(reward) or _capped_length(run):
        return finding
    # A policy that earns more and more may grow sure of itself and move far from its reference.
    return None if _is_doing_well(reward) else _extreme_entropy(run) or _exploded_kl(run)


def _lost_reward(reward: _Levels) -> Finding | None:
    # A lucky batch or two is no peak.
    peak_at = int(np.argsort(reward.values)[-_LASTING_LEVELS])
    peak, start = float(reward.values[peak_at]), float(reward.values[: peak_at + 1].min())
    if peak - start > _MIN_DEVIATIONS * reward.noise and peak - start > 0.3 * abs(peak):
        floor = start + _GAIN_KEPT * (peak - start)
    elif reward.values.min() >= 0:
        floor = _GAIN_KEPT * peak
    else:
        return None
    onset = reward.onset(reward.values <= floor)
    if onset is None or peak - reward.late <= max(_MIN_DEVIATIONS * reward.noise, 0.5 * abs(peak)):
        return None
    text = f"fell from {number(peak)} to {number(reward.late)}"
    return reward.finding(onset, "collapsed", text, Recovery.of(reward.series, above=(peak + floor) / 2))


def _is_doing_well(reward: _Levels) -> bool:
    """Whether the reward is still rising, or has risen and stays there. A share of 1 can rise no further."""
    gain, margin = reward.late - reward.early, 3 * reward.noise
    if gain <= margin or reward.late < reward.values.max() - max(gain / 2, margin):
        return False
    is_low_share = reward.values.min() >= 0 and reward.values.max() < 0.8
    return not is_low_share or reward.late - median(reward.values[len(reward.values) // 2 :][:3]) > margin


def _extreme_entropy(run: RunData) -> Finding | None:
    entropy = _levels(run, "entropy")
    if entropy is None or not entropy.early > 0 or entropy.values.min() < 0:
        return None
    change = f"from {number(entropy.early)} to {number(entropy.late)}"
    low, high = _ENTROPY_LEFT * entropy.early, _ENTROPY_RISE * entropy.early
    if (onset := entropy.onset(entropy.values < low)) is not None:
        return entropy.finding(
            onset, "collapsed", f"fell {change}", Recovery.of(entropy.series, above=2 * low)
        )
    if (onset := entropy.onset(entropy.values > high)) is not None:
        return entropy.finding(
            onset, "collapsed", f"rose {change}", Recovery.of(entropy.series, below=high / 2)
        )
    return None


def _exploded_kl(run: RunData) -> Finding | None:
    kl = _levels(run, "kl")
    if kl is None:
        return None
    usual = median(kl.values[: len(kl.values) // 2])
    limit = max(_MIN_KL, _KL_RISE * usual)
    onset = kl.onset(kl.values > limit)
    if onset is None:
        return None
    text = f"rose from {number(usual)} to {number(kl.late)}"
    return kl.finding(onset, "collapsed", text, Recovery.of(kl.series, below=limit / 2))


def _capped_length(run: RunData) -> Finding | None:
    """Answers that used to end by themselves now run into the length limit."""
    levels, cap = _levels(run, "capped_share"), 1.0
    text = "shows that nearly every answer is cut off at the length limit"
    if levels is None:
        levels = _levels(run, "response_length")
        if levels is None:
            return None
        cap = _length_cap(run, levels)
        text = f"rose from {number(levels.early)} to its cap of {number(cap)}"
    onset = levels.onset(levels.values >= _CAPPED * cap)
    if onset is None or levels.early > _NOT_CAPPED * cap:
        return None
    return levels.finding(onset, "collapsed", text, Recovery.of(levels.series, below=_NOT_CAPPED * cap))


def _length_cap(run: RunData, length: _Levels) -> float:
    """The config's limit, or else the value at which the mean length has stopped moving at all."""
    for key, value in run.draft.config.items():
        if key.endswith(_LENGTH_SETTINGS) and isinstance(value, int) and value >= length.values.max():
            return value
    is_pinned = np.ptp(length.values[-_LASTING_LEVELS:]) < 0.005 * length.late
    return length.late if is_pinned and length.late % 1 == 0 else np.inf


def _gan_collapse(run: RunData) -> Finding | None:
    if not run.measuring("generator_loss"):
        return None
    discriminator, generator = _levels(run, "discriminator_loss"), _levels(run, "generator_loss")
    if discriminator is None or generator is None:
        return None
    return _won("discriminator", discriminator, generator) or _won("generator", generator, discriminator)


def _won(side: str, winner: _Levels, loser: _Levels) -> Finding | None:
    """Wasserstein losses cross 0 freely, and say nothing of who is winning."""
    if winner.values.min() < 0 or winner.values.max() < 10 * _WON:
        return None
    onset = winner.onset(winner.values < _WON)
    loser_start = float(loser.values[: len(loser.values) // 2].min())
    if onset is None or not loser.late > _LOSER_RISE * abs(loser_start):
        return None
    text = f"fell to {number(winner.late)} while {loser.series.name} rose to {number(loser.late)}"
    return winner.finding(onset, f"the {side} has won", text, Recovery.of(winner.series, above=5 * _WON))


def _zero_loss(run: RunData) -> Finding | None:
    """A loss that is fitted to zero gets there slowly. One that drops there at once is broken."""
    loss = run.objective
    if loss is None or loss.value[-1] != 0:
        return None
    onset = run.trailing_zeros_start(loss)
    before = loss.value[max(0, onset - 10) : onset]
    if onset == 0 or len(loss) - onset < _MIN_ZEROS or not before.min() > _MIN_LOSS_BEFORE_ZEROS:
        return None
    text = f"{loss.name} dropped from {number(before[-1])} to exactly 0, as a trainer may log NaN"
    event = event_at("collapse", loss, onset, text)
    return Finding(event, f"collapsed{since(event)}: {text}")
