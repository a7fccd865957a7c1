"""What the log itself says of how a run ended: the root cause of its death, or its closing words."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from tuimon.core.diagnosis.case import Case, event_at, span
from tuimon.core.diagnosis.detectors.nan import lasting_nan
from tuimon.core.diagnosis.progress import Progress
from tuimon.core.diagnosis.story import Trouble, event_of, quoted, shape
from tuimon.core.draft import Note
from tuimon.core.model import Cause, Event
from tuimon.core.vocabulary import phrases
from tuimon.core.wording import count, number, plural, shortened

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
_BY_SCHEDULER = ("time_limit", "preempted")
_PHYSICAL = ("oom", "cuda", "disk_full", "nan")
# What a dying process may still write: its output buffer, or its last steps before SIGKILL follows SIGTERM.
_LAST_BYTES, _LAST_SECONDS = 1 << 14, 120


@dataclass(frozen=True, kw_only=True)
class Ending:
    """A `finish` or `fail` event. One that is not sure holds only once the run has fallen silent."""

    event: Event
    sure: bool
    cause: Cause | None = None


def ending_of(case: Case, progress: Progress) -> Ending | None:
    closing = _closing(case, progress)
    fatal = _fatal_troubles(case)
    if closing and closing.sure:
        fatal = [each for each in fatal if each.sure and not _is_teardown(each, closing.event)]
    elif progress.complete:
        fatal = [each for each in fatal if each.sure]
    elif closing:
        fatal = [each for each in fatal if each.sure or not _is_teardown(each, closing.event)]
    death = _root_cause(case, fatal) if fatal else None
    return _nan(case, death) or death or closing or _last_step(case, progress)


def _nan(case: Case, death: Ending | None) -> Ending | None:
    for loss in case.losses:
        onset = lasting_nan(case, loss)
        if onset is not None and len(loss) - onset >= 2:
            steps = plural(span(loss, onset, len(loss) - 1), "step")
            text = f"{loss.name} has been {number(loss.value[-1])} for {steps}"
            sure = len(loss) - onset >= 5 or bool(death and death.sure)
            return Ending(event=event_at("fail", loss, onset, text), sure=sure, cause="nan")
    return None


def _fatal_troubles(case: Case) -> list[Trouble]:
    """The troubles of the last launch that training did not outlive."""
    launch = len(case.story.launches)
    troubles = [*case.story.troubles, *case.story.unfinished]
    if case.draft.superseded:
        # Launches that came to nothing trail the run, and are not its ending.
        launch -= sum(not _points_after(case, note) for note in case.story.launches)
    troubles = [each for each in troubles[-500:] if each.launch == launch]
    after = [_points_after(case, each.note) for each in troubles]
    last = [
        each if points == 0 else replace(each, sure=False)
        for each, points in zip(troubles, after, strict=True)
        if points == 0 or (points is None and (each.sure or each.cause != "exception")) or _dying(case, each)
    ]
    survived = {
        shape(each.note.text) for each, points in zip(troubles, after, strict=True) if (points or 0) > 3
    }
    last = [each for each in last if each.sure or _dying(case, each) or shape(each.note.text) not in survived]
    if not last:
        return []
    # The other ranks log another point or two before they notice.
    return [
        each for each, points in zip(troubles, after, strict=True) if each.sure and 0 < (points or 0) <= 3
    ] + last


def _points_after(case: Case, note: Note) -> int | None:
    """How many points of training followed the note. None if its file holds none and no clock tells."""
    lead = case.lead_beside(note)
    if lead is None:
        return 0 if note.step is None or note.step == case.step else 1
    if lead.source == note.source and lead.offset is not None and note.offset is not None:
        after = len(lead) - int(np.searchsorted(lead.offset, note.offset, side="right"))
        # A bar that is drawn once more on the way out has not moved.
        return 0 if after <= 2 and lead.step[-1] == note.step else after
    if note.time is not None and np.isfinite(lead.time[-1]):
        return int(np.count_nonzero(lead.time[-100:] > note.time + 2))
    if note.step is not None and note.step >= lead.step[-1]:
        return 0
    return None


def _dying(case: Case, trouble: Trouble) -> bool:
    """Whether the trouble is one that nothing survives, and only a dying process's output follows it."""
    lead, note = case.lead_beside(trouble.note), trouble.note
    is_notice = trouble.cause in _BY_SCHEDULER or "cancelled" in note.text.lower()
    # Under `python -m`, the traceback comes before the output buffer is flushed.
    is_final = (is_notice and note.kind == "fatal") or "_run_module_as_main" in (note.frame or "")
    if not is_final or lead is None or lead.offset is None or lead.source != note.source:
        return False
    first = min(int(np.searchsorted(lead.offset, note.offset or 0)), len(lead) - 1)
    if not first or lead.step[first] < lead.step[first - 1]:
        # The points are those of another launch.
        return False
    lasted = lead.time[-1] - lead.time[first] if is_notice else 0
    return bool(lead.offset[-1] - (note.offset or 0) < _LAST_BYTES and not lasted > _LAST_SECONDS)


def _root_cause(case: Case, troubles: list[Trouble]) -> Ending:
    notice = next(
        (place for place, each in enumerate(troubles) if each.cause in _BY_SCHEDULER), len(troubles)
    )

    def rank(place: int) -> tuple[int, bool, int]:
        trouble = troubles[place]
        if trouble.cause in _PHYSICAL and place < notice:
            tier = 0
        elif trouble.cause in _BY_SCHEDULER:
            tier = 1
        elif phrases.is_echo(trouble.note.text) and trouble.cause in ("exception", "killed"):
            tier = 4 if trouble.cause == "exception" else 3
        elif trouble.note.kind == "traceback":
            tier = 4
        else:
            # NCCL fails on every rank once one has raised, and aborts the process in turn.
            tier = 3 if trouble.cause == "nccl" and raised else 2
        return tier, not trouble.sure, place

    raised = any(
        each.note.kind == "exception" and each.cause == "exception" and not phrases.is_echo(each.note.text)
        for each in troubles
    )
    root = troubles[min(range(len(troubles)), key=rank)]
    event = replace(event_of("fail", root.note), text=_reason(root))
    # A tracker may have logged further than the console printed.
    is_behind = case.lead_beside(root.note) is not case.lead and _points_after(case, root.note) == 0
    step = case.step if event.step is None or is_behind else event.step
    return Ending(event=replace(event, step=step), sure=any(each.sure for each in troubles), cause=root.cause)


def _reason(trouble: Trouble) -> str:
    """A few words for the verdict. The evidence has the rest."""
    text, device = quoted(trouble.note.text), trouble.note.device
    if trouble.note.kind == "traceback":
        reason = "a traceback that breaks off"
    elif trouble.cause in ("exception", "cuda", "nan"):
        reason = shortened(re.sub(r"^(?:\w+\.)+(?=[A-Z])|^\w+Error: (?=CUDA)", "", text), 120)
    elif trouble.cause == "oom" and re.search(r"cuda|cublas|torch\.outofmem", text.lower()):
        reason = "CUDA out of memory"
    elif trouble.cause == "nccl" and re.search("time ?out|timed out|stuck", text.lower()):
        reason = "NCCL timeout"
    elif trouble.cause == "killed" and "cancelled" in text.lower():
        reason = "its node failed" if "node failure" in text.lower() else "the job was cancelled"
    else:
        reason = CAUSE_WORDS[trouble.cause]
    return f"{reason} on {'rank ' * device.isdigit()}{device}" if device else reason


def _closing(case: Case, progress: Progress) -> Ending | None:
    """Closing words that no training follows, and that it has not carried on after before."""
    launch = len(case.story.launches)
    notes = [
        note for note, told_in in case.story.closings[-100:] if told_in == launch or case.draft.superseded
    ]
    outlived = [note for note in notes if _outlived(case, note)]
    routine = {shape(note.text) for note in outlived}
    last = [note for note in notes if note not in outlived]
    for note in last:
        if phrases.is_closing(note.text) and (shape(note.text) not in routine or len(outlived) < 3):
            return Ending(event=event_of("finish", note), sure=shape(note.text) not in routine)
    loose = [note for note in last if shape(note.text) not in routine and _points_after(case, note) == 0]
    if loose and case.lead and progress.may_be_over:
        return Ending(event=event_of("finish", loose[-1]), sure=progress.complete)
    return None


def _outlived(case: Case, note: Note) -> bool:
    """A bar may draw its last frame after the closing words."""
    after = _points_after(case, note) or 0
    return after > (1 if phrases.is_closing(note.text) else 0)


def _last_step(case: Case, progress: Progress) -> Ending | None:
    lead = case.lead
    # A bar with nothing but its speed may only have counted the loading of data.
    if lead is None or lead.role == "throughput" or not (progress.complete or progress.nearly_complete):
        return None
    text = f"reached step {count(progress.step or 0)} of {count(progress.total_steps or 0)}"
    return Ending(event=replace(event_at("finish", lead, -1, text), step=progress.step), sure=False)


def _is_teardown(trouble: Trouble, closing: Event) -> bool:
    """After the closing words only the script's own uncaught error counts: it may have cost the result."""
    note = trouble.note
    if note.source == closing.source and (note.offset or 0) < (closing.offset or 0):
        return False
    is_own = bool(note.frame) and trouble.cause in ("exception", *_PHYSICAL)
    return not is_own or phrases.is_echo(note.text)
