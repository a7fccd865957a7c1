"""Decides which logged errors ended a run, and which of them is the root cause.

Of the errors that no training followed, the root cause is the first in the first of these groups:

1. `oom`, `cuda`, `disk_full` or `nan`, unless it came after a scheduler's notice.
2. The scheduler's time limit or preemption.
3. Any other error or signal.
4. Consequences: NCCL errors once a rank has raised, broken connections, the launcher's own traceback.

Another thread's traceback, `Exception ignored in` and a line logged as a warning fail no run. Nor does an
ordinary exception that was caught and logged below `ERROR`, if more output follows it and no finish message
does.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np

from tuimon.core.diagnosis.ending import CAUSE_WORDS, FailureEvidence, FinishEvidence
from tuimon.core.diagnosis.non_finite import LastingNan
from tuimon.core.diagnosis.note_index import LoggedError, display_text, event_of, wording_of
from tuimon.core.diagnosis.progress import Progress
from tuimon.core.diagnosis.run_data import RunData
from tuimon.core.draft import Note
from tuimon.core.model import Cause, Event, Series
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary import phrases
from tuimon.core.wording import shortened

SCHEDULER_CAUSES: tuple[Cause, ...] = ("time_limit", "preempted")
# These are never the consequence of another error.
PHYSICAL_CAUSES: tuple[Cause, ...] = ("oom", "cuda", "disk_full", "nan")
# What a dying process may still write: its output buffer, or its last steps before SIGKILL follows SIGTERM.
_LAST_BYTES, _LAST_SECONDS = 1 << 14, 120
# The other ranks log up to this many points before they notice that one has died.
STRAY_POINTS = 3
_LATEST_ERRORS = 500
# The message of an exception may take this many more lines.
_EXCEPTION_LINES = 3
# More lines than lie between the tracebacks of one death, a launcher's summary included.
_LINES_OF_A_LAUNCH = 200
# A curve's usual strides are taken from so many points, and one this many times the longest is a skip.
_USUAL_POINTS, _LEAST_STRIDES, _LONGER_STRIDE = 200, 2, 1.5
# An error's wording is told by its start, since the data that caused it may follow.
_WORDING_LENGTH = 40
_CLASS_PREFIX = lazy_pattern(r"^(?:\w+\.)+(?=[A-Z])|^\w+Error: (?=CUDA)")


class _Precedence(IntEnum):
    """The root cause is the first error of the lowest value."""

    PHYSICAL = 0
    SCHEDULER = 1
    OWN_ERROR = 2
    CONSEQUENCE = 3
    LAUNCHER_REPORT = 4


def fatal_errors(run: RunData, finish: FinishEvidence | None, progress: Progress) -> list[LoggedError]:
    """The errors of the last launch that training did not outlive, and that its finish does not excuse."""
    errors = _after_silent_relaunch(
        _unsurvived(run, _errors_of_last_launch(run), has_finished=finish is not None)
    )
    if progress.complete or (finish and finish.certain and not progress.is_short):
        return [error for error in errors if error.certain]
    if finish is None:
        return [error for error in errors if not _is_only_reported(run, error)]
    # A script that catches its error and prints its finish message anyway ends short of its total.
    return [error for error in errors if error.certain or _counts_beside(error, finish)]


def log_failure(
    run: RunData, errors: Sequence[LoggedError], nan: LastingNan | None, finish: FinishEvidence | None
) -> FailureEvidence | None:
    """The failure that the log shows, given its fatal errors. A lasting NaN explains whatever follows it."""
    certain = any(error.certain for error in errors)
    if nan:
        return FailureEvidence(
            event=replace(nan.event, kind="fail"), cause="nan", certain=nan.certain or certain
        )
    if not errors:
        return None
    root = root_error(errors)
    is_lone_traceback = all(_is_plain_traceback(error) for error in errors)
    last = errors[-1].note
    lines_after = (run.draft.last_line or 0) - last.line if is_lone_traceback and last.line else 0
    has_point_after = is_lone_traceback and bool(run.points_after(last))
    return FailureEvidence(
        event=replace(event_of("fail", root.note), text=_reason(root), step=_step_of_death(run, root.note)),
        cause=root.cause,
        certain=certain,
        is_lone_traceback=is_lone_traceback,
        is_outlived=has_point_after or (lines_after > 0 and _has_outlived_a_traceback(run)),
        is_followed_by_text=lines_after > _EXCEPTION_LINES,
        follows_finish=finish is not None and not _precedes(root.note, finish.event),
        is_harmless_at_exit=_is_harmless_at_exit(root),
    )


def root_error(errors: Sequence[LoggedError]) -> LoggedError:
    has_own_exception = any(_is_plain_traceback(error) for error in errors)
    follows_notice = False
    ranked = []
    for position, error in enumerate(errors):
        precedence = _precedence(error, follows_notice=follows_notice, has_own_exception=has_own_exception)
        ranked.append((precedence, not error.certain, position))
        follows_notice = follows_notice or error.cause in SCHEDULER_CAUSES
    return errors[min(ranked)[-1]]


def _precedence(error: LoggedError, *, follows_notice: bool, has_own_exception: bool) -> _Precedence:
    if error.cause in PHYSICAL_CAUSES and not follows_notice:
        return _Precedence.PHYSICAL
    if error.cause in SCHEDULER_CAUSES:
        return _Precedence.SCHEDULER
    if error.cause == "killed" and phrases.is_echo(error.note.text):
        return _Precedence.CONSEQUENCE
    if error.note.kind == "traceback" or (error.cause == "exception" and phrases.is_echo(error.note.text)):
        return _Precedence.LAUNCHER_REPORT
    # NCCL fails on every rank once one has raised, and aborts the process in turn.
    if error.cause == "nccl" and has_own_exception:
        return _Precedence.CONSEQUENCE
    return _Precedence.OWN_ERROR


def _errors_of_last_launch(run: RunData) -> list[LoggedError]:
    launch = len(run.notes.launches)
    if run.draft.superseded:
        # Launches that came to nothing trail the run, and are not its ending.
        launch -= sum(not run.points_after(note) for note in run.notes.launches)
    errors = [*run.notes.errors[-_LATEST_ERRORS:], *run.notes.unfinished]
    return [error for error in errors if error.launch == launch]


def _unsurvived(run: RunData, errors: Sequence[LoggedError], *, has_finished: bool) -> list[LoggedError]:
    counted = [(error, run.points_after(error.note)) for error in errors]
    survived = [error for error, points in counted if (points or 0) > STRAY_POINTS]
    wordings = set(map(_start_of_wording, survived))
    handled = {_start_of_wording(error) for error in survived if error.note.frame and not error.certain}
    last = []
    for error, points in counted:
        if points == 0 and _may_be_handled(error, handled):
            continue
        is_new = _start_of_wording(error) not in wordings
        if points == 0:
            if error.certain or is_new:
                last.append(error)
        elif _only_buffered_output_follows(run, error) or (
            points is None and is_new and (error.certain or error.cause != "exception")
        ):
            last.append(replace(error, certain=False))
    strays = [(error, points) for error, points in counted if 0 < (points or 0) <= STRAY_POINTS]
    # A traceback has no time of its own, so the errors before one point are judged together.
    outlived = {points for error, points in strays if _is_long_before_last_point(run, error.note)}
    just_before = [
        error
        for error, points in strays
        if error.certain and points not in outlived and not _is_far_from_last_point(run, error.note)
    ]
    if last:
        return just_before + last
    if has_finished:
        return []
    return [error for error in just_before if error.note.frame and not _is_relaunched(run, error.note)]


def _main_in_same_file(run: RunData, note: Note) -> Series | None:
    main = run.main_series_for(note)
    return main if main is not None and main.source == note.source else None


def _is_far_from_last_point(run: RunData, note: Note) -> bool:
    """Whether so much text lies between them that the point is another launch's."""
    main = _main_in_same_file(run, note)
    if main is None or main.line is None or note.line is None:
        return False
    return bool(main.line[-1] - note.line >= _LINES_OF_A_LAUNCH)


def _is_long_before_last_point(run: RunData, note: Note) -> bool:
    main = _main_in_same_file(run, note)
    if main is None or note.time is None:
        return False
    return bool(main.time[-1] - note.time > _LAST_SECONDS)


def _may_be_handled(error: LoggedError, handled: set[str]) -> bool:
    """Whether a traceback that is cut off, or lost its frames among others, is like those handled before."""
    if error.note.kind == "traceback":
        return bool(handled)
    return not error.note.frame and _start_of_wording(error) in handled


def _start_of_wording(error: LoggedError) -> str:
    return wording_of(error.note.text)[:_WORDING_LENGTH]


def _after_silent_relaunch(errors: list[LoggedError]) -> list[LoggedError]:
    """Drop the errors of launches that printed neither a start nor a point, but were followed by another."""
    for index in range(len(errors) - 1, 0, -1):
        before, error = errors[index - 1], errors[index]
        if error.traceback_line is None:
            continue
        gap = error.traceback_line - (before.note.line or 0)
        if gap < _LINES_OF_A_LAUNCH or before.note.source != error.note.source or not before.certain:
            continue
        # A peer's NCCL error may come long after the first death, but not after the launcher has given up.
        is_own = error.cause != "nccl" and not phrases.is_echo(error.note.text)
        if error.certain and (is_own or "ChildFailedError" in before.note.text):
            return errors[index:]
    return errors


def _only_buffered_output_follows(run: RunData, error: LoggedError) -> bool:
    """Whether the error is one that nothing survives, and only a dying process's output follows it."""
    main, note = _main_in_same_file(run, error.note), error.note
    is_notice = error.cause in SCHEDULER_CAUSES or _is_cancellation(note)
    # Under `python -m`, the traceback comes before the output buffer is flushed.
    is_final = (is_notice and note.kind == "fatal") or "_run_module_as_main" in (note.frame or "")
    if not is_final or main is None or main.offset is None:
        return False
    first = min(int(np.searchsorted(main.offset, note.offset or 0)), len(main) - 1)
    if not first or main.step[first] < main.step[first - 1]:
        # The points are those of another launch.
        return False
    if main.offset[-1] - (note.offset or 0) >= _LAST_BYTES:
        return False
    if is_notice:
        return not main.time[-1] - main.time[first] > _LAST_SECONDS
    return not _is_relaunched(run, note)


def _is_relaunched(run: RunData, note: Note) -> bool:
    """Whether the points after the note skip or repeat steps, as none before it did.

    What a dying process or its peers still write carries on evenly.
    """
    main = _main_in_same_file(run, note)
    if main is None or main.offset is None:
        return False
    first = int(np.searchsorted(main.offset, note.offset or 0))
    if first <= _LEAST_STRIDES:
        return False
    before, after = slice(max(0, first - _USUAL_POINTS), first), slice(first - 1, None)
    skips = np.any(np.diff(main.step[after]) > _LONGER_STRIDE * np.diff(main.step[before]).max())
    repeats = any(
        np.all(np.diff(counter[before]) > 0) and np.any(np.diff(counter[after]) <= 0)
        for counter in (main.step, main.epoch)
    )
    return bool(skips) or repeats


def _counts_beside(error: LoggedError, finish: FinishEvidence) -> bool:
    """Whether an error that trainings can survive outweighs a finish message that is vague or early."""
    if not _precedes(error.note, finish.event):
        return not finish.certain and bool(error.note.frame) and not _is_harmless_at_exit(error)
    return not phrases.is_early_stop(finish.event.text)


def _is_only_reported(run: RunData, error: LoggedError) -> bool:
    """Whether the program caught an ordinary exception, logged it below an error, and wrote on."""
    if error.certain or not error.is_logged_as_info or not _is_plain_traceback(error):
        return False
    return error.note.line is not None and (run.draft.last_line or 0) > error.note.line


def _has_outlived_a_traceback(run: RunData) -> bool:
    tracebacks = [error for error in _errors_of_last_launch(run) if error.certain and error.note.frame]
    return bool(tracebacks) and bool(run.points_after(tracebacks[0].note))


def _is_plain_traceback(error: LoggedError) -> bool:
    note = error.note
    return note.kind == "exception" and error.cause == "exception" and not phrases.is_echo(note.text)


def _is_harmless_at_exit(error: LoggedError) -> bool:
    """A crash, a full disk or the script's own error may have cost the final save."""
    if error.cause == "exception":
        return phrases.is_lost_connection(error.note.text) or error.note.text.startswith("SystemExit")
    if error.cause == "killed":
        return not phrases.is_sigkill(error.note.text)
    return error.cause not in PHYSICAL_CAUSES


def _is_cancellation(note: Note) -> bool:
    return "cancelled" in note.text.lower()


def _precedes(note: Note, event: Event) -> bool:
    return note.source == event.source and (note.offset or 0) < (event.offset or 0)


def _step_of_death(run: RunData, note: Note) -> float | None:
    """A progress bar or a tracker may have counted further than the last point printed before the note."""
    if note.step is None:
        return run.step
    if run.step is None or run.points_after(note) != 0:
        return note.step
    # After a resume, the furthest step may be that of the launch before.
    is_resumed = len(run.notes.launches) > 1 and run.main_series_for(note) is run.main_series
    if is_resumed and run.step - note.step > run.stride:
        return note.step
    return max(note.step, run.step)


def _reason(error: LoggedError) -> str:
    """A few words for the verdict. A rank that only waited for another is not named."""
    reason, device = _description(error), error.note.device
    if not device or error.cause == "nccl":
        return reason
    return f"{reason} on rank {device}" if device.isdigit() else f"{reason} on {device}"


def _description(error: LoggedError) -> str:
    text = display_text(error.note.text)
    lowered = text.lower()
    if error.note.kind == "traceback":
        return "a traceback that breaks off"
    if error.cause in ("exception", "cuda", "nan"):
        return shortened(_CLASS_PREFIX.sub("", text), 120)
    if error.cause == "oom" and re.search(r"cuda|cublas|torch\.outofmem", lowered):
        return "CUDA out of memory"
    if error.cause == "oom" and re.search(r"shared memory|\bshm\b|</torch_", lowered):
        return "out of shared memory"
    if error.cause == "nccl":
        name = "NCCL" if re.search("nccl|watchdog", lowered) else "collective"
        return (
            f"{name} timeout" if re.search("time ?out|timed out|stuck|barrier", lowered) else f"{name} error"
        )
    if error.cause == "killed" and "node failure" in lowered:
        return "its node failed"
    if error.cause == "killed" and _is_cancellation(error.note):
        return "the job was cancelled"
    return CAUSE_WORDS[error.cause]
