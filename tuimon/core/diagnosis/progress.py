"""A run's current step, its total and its speed."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from tuimon.core.diagnosis.milestones import new_epochs
from tuimon.core.diagnosis.run_data import RunData
from tuimon.core.diagnosis.trend import median
from tuimon.core.frozen import frozen
from tuimon.core.model import Series
from tuimon.core.store.column import Floats
from tuimon.core.vocabulary import names

_RECENT_POINTS, _RECENT_EPOCHS = 200, 9
# Totals are often a little off, so a run past this share of its total counts as near its end.
_NEAR_END = 0.9
# With few points, the last one that is due may lie this early.
_EARLIEST_LAST_POINT = 0.8


@frozen(kw_only=True)
class Progress:
    step: float | None = None
    total_steps: float | None = None
    share: float | None = None
    # The last step has been reached.
    complete: bool = False
    # No further point is due, though the last step itself was not printed.
    nearly_complete: bool = False
    # A log that begins at a resume has seen a smaller share of the steps than of the epochs.
    share_of_epochs: float = 0.0
    # The config turns early stopping on, so ending short of the total is no surprise.
    may_stop_early: bool = False

    @property
    def is_short(self) -> bool:
        """Whether the run has a total and is well short of it."""
        if self.share is None or self.nearly_complete:
            return False
        return max(self.share, self.share_of_epochs) < _NEAR_END


def progress_of(run: RunData) -> Progress:
    """Use the total printed beside a counter, else the config's, else one estimated from epochs."""
    step, main = run.step, run.main_series
    if step is None:
        return Progress()
    # A total that the run has passed counts something else.
    totals = (run.draft.total_steps, *run.configured.steps)
    total = next((total for total in totals if total and step <= total * 1.01 + (total > 1)), None)
    progress = _by_steps(run, step, total) if total else Progress(step=step)
    by_epochs = _by_epochs(run, main, step) if main and (total is None or not run.draft.total_steps) else None
    if by_epochs and (total is None or (by_epochs.total_steps or 0) < _NEAR_END * total):
        progress = by_epochs
    elif main and total and _has_epochs_left(run, main, total):
        progress = replace(progress, complete=False, nearly_complete=False)
    return replace(progress, may_stop_early=run.configured.has_early_stopping)


def is_in_first_epoch(run: RunData) -> bool:
    """Whether the run counts epochs, has not left its first, and is not known to have just one."""
    main = run.main_series
    if main is None or (run.draft.total_epochs or run.configured.epochs) == 1:
        return False
    return bool(main.epoch[0] == main.epoch[-1] and main.epoch[0] in (0, 1))


def _has_epochs_left(run: RunData, main: Series, total: float) -> bool:
    """Whether the total is that of all the epochs, and the last has not begun.

    The steps can reach such a total early, since an epoch that a relaunch repeats may be counted twice.
    """
    epochs = run.draft.total_epochs
    if not epochs and is_in_first_epoch(run):
        # The total may be the length of this epoch alone.
        return total not in run.configured.steps
    if not epochs or main.epoch[0] != 1 or not main.epoch[-1] <= epochs - 1:
        return False
    starts = run.hits(new_epochs, main)
    return bool(len(starts) and epochs * (main.step[starts[0]] - main.step[0]) == total)


def _by_steps(run: RunData, step: float, total: float) -> Progress:
    main = run.main_series
    # Counted from zero, the last step is one short of the total.
    last_step = total - 1 if main and main.step[0] == 0 else total
    return Progress(
        step=step,
        total_steps=total,
        share=min(1.0, max(0.0, step / total)),
        complete=step >= total,
        nearly_complete=step > _EARLIEST_LAST_POINT * total and _is_last_point(run, step, last_step),
    )


def _is_last_point(run: RunData, step: float, last_step: float) -> bool:
    """Whether the next point would lie beyond the last step. A bar would have shown that step itself."""
    main = run.main_series
    if main is None or step >= last_step:
        return main is not None
    if any(score.step[-1] == last_step for score in run.held_out[:1]) and step + run.stride >= last_step:
        # A loop may evaluate at its last step and break before it trains.
        return True
    strides = np.diff(main.step[-20:])
    is_regular = 2 * np.count_nonzero(strides == run.stride) >= len(strides)
    return bool(is_regular and step == main.step[-1] and step + run.stride > last_step)


def _by_epochs(run: RunData, main: Series, step: float) -> Progress | None:
    epochs = run.draft.total_epochs or run.configured.epochs
    counted = _with_epochs(run, main) if epochs else None
    total = _estimated_total(run, counted, epochs, step) if counted and epochs else None
    if not (counted and epochs and total):
        return None
    if step >= total and counted.epoch[-1] + 1 < _EARLIEST_LAST_POINT * epochs:
        # Many epochs are left, so their length was misjudged.
        return None
    return Progress(
        step=step,
        total_steps=total,
        share=min(1.0, step / total),
        nearly_complete=step + run.stride > total,
        share_of_epochs=float(counted.epoch[-1]) / epochs,
    )


def _with_epochs(run: RunData, main: Series) -> Series | None:
    """A series whose points have epochs. A tracker may log the epoch as a series, or use it as its step."""
    if math.isfinite(main.epoch[-1]):
        return main
    for logged in run.measuring("epoch")[:1]:
        return _with_epoch_column(logged, logged.value)
    is_evaluated_at_each_step = any(len(score) >= len(main) - 1 > 0 for score in run.held_out[:1])
    if run.stride == 1 and (is_evaluated_at_each_step or "epoch" in names.words(main.name)):
        return _with_epoch_column(main, main.step)
    return None


def _with_epoch_column(series: Series, epochs: Floats) -> Series:
    """Searches are remembered by name, so the copy gets a name of its own."""
    return replace(series, name=f"{series.name} by epoch", epoch=epochs)


def _estimated_total(run: RunData, series: Series, epochs: float, step: float) -> float | None:
    """The step at which the last epoch will end, going by the length of those before."""
    epoch = float(series.epoch[-1])
    if not epoch <= epochs + 0.01 or not math.isfinite(series.step[-1]):
        return None
    if np.any(series.epoch[-3:] % 1 > 0):
        total = float(series.step[-1]) * epochs / epoch if epoch > 0 else math.nan
    else:
        total = _total_of_whole_epochs(run, series, epochs)
    return max(step, float(round(total))) if math.isfinite(total) and total > 0 else None


def _total_of_whole_epochs(run: RunData, series: Series, epochs: float) -> float:
    epoch, starts = float(series.epoch[-1]), run.hits(new_epochs, series)
    if not len(starts):
        return math.nan
    edges = np.append(0, starts[-_RECENT_EPOCHS:])[-_RECENT_EPOCHS:]
    length = median(np.diff(series.step[edges]) / np.diff(np.floor(series.epoch[edges])))
    if not length > 0:
        return math.nan
    last_epoch = epochs - 1 if series.epoch[0] == 0 and epoch < epochs else epochs
    # The last epoch's last point will stand as far from its first as in the epoch before.
    previous_span = float(series.step[starts[-1] - 1] - series.step[edges[-2]])
    within = previous_span / max(1, epoch - float(series.epoch[edges[-2]]))
    return float(series.step[starts[-1]]) + (last_epoch - epoch) * length + within


def logged_rate(run: RunData) -> float | None:
    """Recent steps a second, by the log's own clock.

    Routine pauses count, since more will come; restarts and rare gaps do not.
    """
    main = run.main_series
    if main is None or run.step is None or not run.has_clock:
        return None
    recent = _RECENT_POINTS
    while recent < min(len(main), 50 * _RECENT_POINTS) and main.time[-1] - main.time[-recent] < 30:
        recent *= 4
    steps, seconds = np.diff(main.step[-recent:]), np.diff(main.time[-recent:])
    forward = (steps >= 0) & (seconds >= 0)
    steps, seconds = steps[forward], seconds[forward]
    if not seconds.sum() > 0:
        return None
    third_longest = np.sort(seconds)[-3:][0]
    routine = seconds <= max(60, 10 * median(seconds), 2 * third_longest)
    steps_taken, elapsed = float(steps[routine].sum()), float(seconds[routine].sum())
    return steps_taken / elapsed if steps_taken and elapsed else None
