"""What the log itself says of how a run ended: its death, its closing words or its last step."""

from __future__ import annotations

from dataclasses import replace

from tuimon.core.diagnosis.case import Case, event_at
from tuimon.core.diagnosis.death import PHYSICAL, Ending, death_by_nan, fatal_troubles, root_cause
from tuimon.core.diagnosis.progress import Progress
from tuimon.core.diagnosis.story import Trouble, event_of, shape
from tuimon.core.draft import Note
from tuimon.core.model import Event
from tuimon.core.vocabulary import phrases
from tuimon.core.wording import count


def ending_of(case: Case, progress: Progress) -> Ending | None:
    closing = _closing(case, progress)
    fatal = fatal_troubles(case)
    if closing and closing.sure:
        fatal = [each for each in fatal if each.sure and not _is_teardown(each, closing.event)]
    elif progress.complete:
        fatal = [each for each in fatal if each.sure]
    elif closing:
        fatal = [each for each in fatal if each.sure or not _is_teardown(each, closing.event)]
    death = root_cause(case, fatal) if fatal else None
    return death_by_nan(case, death) or death or closing or _last_step(case, progress)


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
    loose = [note for note in last if shape(note.text) not in routine and case.points_after(note) == 0]
    if loose and case.lead and progress.may_be_over:
        return Ending(event=event_of("finish", loose[-1]), sure=progress.complete)
    return None


def _outlived(case: Case, note: Note) -> bool:
    """A bar may draw its last frame after the closing words."""
    after = case.points_after(note) or 0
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
    is_own = bool(note.frame) and trouble.cause in ("exception", *PHYSICAL)
    return not is_own or phrases.is_echo(note.text)
