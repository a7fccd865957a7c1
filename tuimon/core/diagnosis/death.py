"""Which of a log's troubles ended its run, and which of those is the root cause."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from tuimon.core.diagnosis.case import Case, event_at, span
from tuimon.core.diagnosis.detectors.nan import lasting_nan
from tuimon.core.diagnosis.story import Trouble, event_of, quoted, shape
from tuimon.core.model import Cause, Event
from tuimon.core.vocabulary import phrases
from tuimon.core.wording import number, plural, shortened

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
PHYSICAL = ("oom", "cuda", "disk_full", "nan")
# What a dying process may still write: its output buffer, or its last steps before SIGKILL follows SIGTERM.
_LAST_BYTES, _LAST_SECONDS = 1 << 14, 120


@dataclass(frozen=True, kw_only=True)
class Ending:
    """A `finish` or `fail` event. One that is not sure holds only once the run has fallen silent."""

    event: Event
    sure: bool
    cause: Cause | None = None


def death_by_nan(case: Case, death: Ending | None) -> Ending | None:
    for loss in case.losses:
        onset = lasting_nan(case, loss)
        if onset is not None and len(loss) - onset >= 2:
            steps = plural(span(loss, onset, len(loss) - 1), "step")
            text = f"{loss.name} has been {number(loss.value[-1])} for {steps}"
            sure = len(loss) - onset >= 5 or bool(death and death.sure)
            return Ending(event=event_at("fail", loss, onset, text), sure=sure, cause="nan")
    return None


def fatal_troubles(case: Case) -> list[Trouble]:
    """The troubles of the last launch that training did not outlive."""
    launch = len(case.story.launches)
    troubles = [*case.story.troubles, *case.story.unfinished]
    if case.draft.superseded:
        # Launches that came to nothing trail the run, and are not its ending.
        launch -= sum(not case.points_after(note) for note in case.story.launches)
    troubles = [each for each in troubles[-500:] if each.launch == launch]
    after = [case.points_after(each.note) for each in troubles]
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


def root_cause(case: Case, troubles: list[Trouble]) -> Ending:
    notice = next(
        (place for place, each in enumerate(troubles) if each.cause in _BY_SCHEDULER), len(troubles)
    )

    def rank(place: int) -> tuple[int, bool, int]:
        trouble = troubles[place]
        if trouble.cause in PHYSICAL and place < notice:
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
    is_behind = case.lead_beside(root.note) is not case.lead and case.points_after(root.note) == 0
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
