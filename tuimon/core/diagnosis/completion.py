"""Finds what a log says of a successful end: a finish message, or its last step.

A plain message such as `Training complete` finishes a run unless training follows. A vague one such as
`Done.` counts only if the run has not carried on after it before, and is past 90% of any known total.
Neither is taken at its word in the first of several epochs.
"""

from __future__ import annotations

from dataclasses import replace

from tuimon.core.diagnosis.ending import FinishEvidence
from tuimon.core.diagnosis.note_index import event_of, wording_of
from tuimon.core.diagnosis.progress import Progress, is_in_first_epoch
from tuimon.core.diagnosis.run_data import RunData, event_at
from tuimon.core.draft import Note
from tuimon.core.vocabulary import phrases
from tuimon.core.wording import count

_LATEST_MESSAGES = 100
# A message that training has followed this often closes a round, and never the run.
_ROUTINE_REPEATS = 3


def finish_message(run: RunData, progress: Progress) -> FinishEvidence | None:
    """A finish message of the last launch that no training follows."""
    launch = len(run.notes.launches)
    notes = [
        note
        for note, its_launch in run.notes.finish_notes[-_LATEST_MESSAGES:]
        if its_launch == launch or run.draft.superseded
    ]
    outlived = [note for note in notes if _is_followed_by_training(run, note)]
    routine = {wording_of(note.text) for note in outlived}
    last = [note for note in notes if note not in outlived]
    if last and is_in_first_epoch(run) and not progress.complete:
        # Nothing has yet shown which messages close every epoch.
        last = [note for note in last if _ends_more_than_an_epoch(run, note)]
    for note in last:
        is_routine = wording_of(note.text) in routine
        if phrases.is_closing(note.text) and (not is_routine or len(outlived) < _ROUTINE_REPEATS):
            return FinishEvidence(event=event_of("finish", note), certain=not is_routine)
    vague = [note for note in last if wording_of(note.text) not in routine and run.points_after(note) == 0]
    if vague and run.main_series and not progress.is_short:
        return FinishEvidence(event=event_of("finish", vague[-1]), certain=progress.complete)
    return None


def has_begun_again(run: RunData) -> bool:
    """Whether a training, such as a next stage, is announced after the last point and finish message."""
    if run.draft.superseded or not (run.notes.finish_notes and run.notes.last_start):
        return False
    finish, start = run.notes.finish_notes[-1][0], run.notes.last_start
    is_later = start.source == finish.source and (start.offset or 0) > (finish.offset or 0)
    return is_later and not run.points_after(finish)


def last_step_reached(run: RunData, progress: Progress) -> FinishEvidence | None:
    main = run.main_series
    # A bar with nothing but its speed may only have counted the loading of data.
    if main is None or main.role == "throughput" or not (progress.complete or progress.nearly_complete):
        return None
    text = f"reached step {count(progress.step or 0)} of {count(progress.total_steps or 0)}"
    event = replace(event_at("finish", main, -1, text), step=progress.step)
    return FinishEvidence(event=event, certain=False, is_estimate=not progress.complete)


def _ends_more_than_an_epoch(run: RunData, note: Note) -> bool:
    if run.draft.total_epochs:
        return phrases.is_early_stop(note.text)
    return phrases.is_closing(note.text)


def _is_followed_by_training(run: RunData, note: Note) -> bool:
    """A bar may draw its last frame after a plain finish message."""
    points = run.points_after(note)
    if points is None:
        # A tracker's own note has the exact step. A console's may lag behind the tracker's curve.
        return note.source is None and note.step is not None and note.step < (run.step or 0)
    return points > (1 if phrases.is_closing(note.text) else 0)
