"""One piece of evidence that a run has ended. `status` weighs them against each other."""

from __future__ import annotations

from tuimon.core.frozen import frozen
from tuimon.core.model import Cause, Event

CAUSE_WORDS: dict[Cause, str] = {
    "oom": "out of memory",
    "nan": "the loss is not finite",
    "nccl": "NCCL error",
    "cuda": "CUDA error",
    "time_limit": "the job hit its time limit",
    "preempted": "the job was preempted",
    "killed": "killed by a signal",
    "interrupted": "interrupted",
    "disk_full": "no space left on the disk",
    "exception": "it exited with an error",
}


@frozen(kw_only=True)
class FailureEvidence:
    """A sign that the run failed. `event` is of kind `fail`, and its text is the reason."""

    event: Event
    cause: Cause
    # False if trainings are known to survive it, so that only silence confirms it.
    certain: bool = True
    # It is a Python traceback and nothing else, which a live job may have printed as part of a sample.
    is_lone_traceback: bool = False
    # It is such a traceback, and the log went on after it: with a point, or with text as it did before.
    is_outlived: bool = False
    # More text follows such a traceback than an exception's message takes.
    is_followed_by_text: bool = False
    # It came after the training's finish message.
    follows_finish: bool = False
    # If it came after the finish, it cannot have cost the result: a Ctrl-C, a broken pipe, a cancelled job.
    is_harmless_at_exit: bool = False


@frozen(kw_only=True)
class FinishEvidence:
    """A sign in the log that the training is over. `event` is of kind `finish`."""

    event: Event
    # True for a message that says so plainly. Otherwise more may yet follow.
    certain: bool
    # It rests on an estimate: no further point is due, but the last step was not printed.
    is_estimate: bool = False
