"""Sorts a run's notes into launches, saves, errors and finish messages, and folds repeats."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from tuimon.core.diagnosis.checkpoints import CheckpointLedger
from tuimon.core.diagnosis.overflow import OverflowStreak, extended
from tuimon.core.diagnosis.saves import SaveCounter
from tuimon.core.draft import Note
from tuimon.core.frozen import frozen
from tuimon.core.model import Cause, Event, EventKind
from tuimon.core.patterns import lazy_pattern
from tuimon.core.plain import plain
from tuimon.core.secrets import masked_text
from tuimon.core.vocabulary import details, phrases
from tuimon.core.wording import shortened

ROWS_PER_KIND = 128

_VARYING = lazy_pattern(r"\S{0,200}/\S*|0x[0-9a-f]+|\d+")
_UNCAUGHT = lazy_pattern(r"in (?:<module>|_run_module_as_main)\s*$")
# `logging` follows its own traceback with a call stack, whose last line looks like an exception.
_LOGGING_REPORT = "Message: "
_TRACEBACK_OPENING = "traceback (most recent call last)"
_QUOTING = lazy_pattern(r": Caught \w+ in ")
_BACKGROUND = lazy_pattern(
    r"threading\.py|multiprocessing.(?:queues|util|resource_|managers)|weakref\.py|__del__"
)


@frozen(kw_only=True)
class LoggedError:
    """An error in the log that would explain a failure if no training followed it."""

    note: Note
    cause: Cause
    # False if trainings are known to survive it.
    certain: bool
    launch: int
    # Where the traceback that ends in this error begins.
    traceback_line: int | None = None
    # Whether that traceback was logged at a level below an error.
    is_logged_as_info: bool = False


class NoteIndex:
    """Built incrementally: each note is added once, in the order of writing."""

    def __init__(self) -> None:
        self.notes: Sequence[Note] = ()
        self.errors: list[LoggedError] = []
        # Finish messages, each with the number of its launch.
        self.finish_notes: list[tuple[Note, int]] = []
        self.launches: list[Note] = []
        # The latest line that says only that a training starts.
        self.last_start: Note | None = None
        self.saves = SaveCounter()
        self.checkpoints = CheckpointLedger()
        self.last_deletion: Note | None = None
        self.overflows: OverflowStreak | None = None
        # Checkpoints and announced evaluations, during which no point is due.
        self.pauses: list[Note] = []
        self._folded: dict[tuple[EventKind, str], tuple[Note, int]] = {}
        self._latest: Note | None = None
        # The last line of the latest traceback that had no first line.
        self._headless: Note | None = None
        self._asides: dict[str | None, Note] = {}
        # The source and offset of each traceback that was logged at a level below an error.
        self._logged_as_info: set[tuple[str | None, int | None]] = set()
        # By device, the tracebacks whose last line is still to come.
        self._open: defaultdict[str | None, deque[Note]] = defaultdict(deque)

    def updated(self, notes: Sequence[Note]) -> NoteIndex:
        """The index of `notes`: this one extended, or a new one if notes already added have changed."""
        index = self if notes[: len(self.notes)] == self.notes else NoteIndex()
        for note in notes[len(index.notes) :]:
            index._add(note)
            vars(index).pop("events", None)
        index.notes = notes
        return index

    @property
    def unfinished(self) -> list[LoggedError]:
        """Tracebacks that break off before they name their exception."""
        return [
            LoggedError(note=notes[-1], cause="exception", certain=False, launch=len(self.launches))
            for notes in self._open.values()
            if notes and notes[-1].cause
        ]

    @cached_property
    def events(self) -> list[Event]:
        """The timeline events that come straight from notes."""
        launches = [event_of("resume" if note.kind == "resume" else "start", note) for note in self.launches]
        saved = self.saves.notes
        saves = [event_of("checkpoint", saved[place], repeats) for place, repeats in folded_rows(len(saved))]
        folded = [event_of(kind, note, repeats) for (kind, _), (note, repeats) in self._folded.items()]
        unfinished = [
            event_of("traceback", notes[0], sum(note.count for note in notes))
            for notes in self._open.values()
            if notes
        ]
        return [*launches, *saves, *folded, *unfinished]

    def _add(self, note: Note) -> None:
        if self._begins_overwritten_log(note):
            self.launches.append(replace(note, kind="start", text="relaunched, overwriting its log"))
        previous, self._latest = self._latest, note
        match note.kind:
            case "start" | "resume":
                self._add_launch(note)
                if phrases.is_plain_start(note.text):
                    self.last_start = note
            case "checkpoint":
                self._add_checkpoint(note)
            case "pause":
                self.pauses.append(note)
            case "finish" | "recap":
                self.finish_notes.append((note, len(self.launches)))
                if phrases.is_closing(note.text):
                    self.saves.end_training()
            case "aside" if _TRACEBACK_OPENING in note.text.lower():
                # The reader repeats as an aside the first line of a traceback that is logged as information.
                self._logged_as_info.add((note.source, note.offset))
            case "aside":
                self._asides[note.device] = note
            case "traceback" if _is_quoted_by(previous, note):
                self._latest = previous
            case "traceback":
                aside = self._asides.pop(note.device, None)
                self._open[note.device].append(replace(note, cause=None) if _near(aside, note, 5) else note)
            case "exception":
                self._add_exception(note, previous)
            case "fatal":
                self._fold("error", note, note.count)
                self._add_error(note, note.cause or "exception", certain=True)
            case "warning" | "error":
                self._fold(note.kind, note, note.count)
                if note.cause:
                    self._add_error(note, note.cause, certain=False)
                elif (scale := details.scale_after_overflow(note.text)) is not None:
                    self.overflows = extended(self.overflows, note, scale)

    def _begins_overwritten_log(self, note: Note) -> bool:
        """After a relaunch with `>`, the new text follows the old, but its lines count from 1 again."""
        latest = self._latest
        if latest is None or latest.source != note.source or note.kind in ("start", "resume"):
            return False
        has_failed = any(error.launch == len(self.launches) for error in self.errors[-1:])
        is_later = (note.offset or 0) > (latest.offset or 0)
        return has_failed and is_later and (note.line or 0) < (latest.line or 0)

    def _add_checkpoint(self, note: Note) -> None:
        if phrases.is_deletion(note.text):
            self.checkpoints.add_deletion(note)
            self.last_deletion = note
            return
        for save in self.saves.add(note):
            self.checkpoints.add_save(save)
        self.pauses.append(note)
        if phrases.is_closing(note.text) or phrases.is_loose_closing(note.text):
            self.finish_notes.append((note, len(self.launches)))

    def _add_launch(self, note: Note) -> None:
        """Record a start or resume, unless it repeats the last, as each rank does."""
        last = self.launches[-1] if self.launches else None
        is_new = any(error.launch == len(self.launches) for error in self.errors[-1:])
        if last is None or is_new or (note.step != last.step and not _near(last, note, 3)):
            self.launches.append(note)
            self.overflows = None
            self.saves.start_training()
        elif note.kind == "resume" and last.kind != "resume":
            self.launches[-1] = note

    def _add_exception(self, note: Note, previous: Note | None) -> None:
        """Pair the last line of a traceback with its first, and record the error if it can end a training."""
        waiting = self._open[note.device]
        opening = waiting.pop() if waiting else None
        if not opening and note.text.startswith(_LOGGING_REPORT):
            return
        if not opening and not any(self._open.values()) and _has_lost_its_opening(note, previous):
            opening = self._headless = note
        if opening:
            # W&B prints a traceback without its first line, and then Python prints it whole.
            is_repeat = opening is not note and _near(self._headless, opening, 1)
            self._fold("traceback", replace(opening, text=note.text), 0 if is_repeat else opening.count)
        else:
            self._fold("error" if note.cause else "warning", note, note.count)
        frame = note.frame or ""
        in_background = (opening and not opening.cause) or _BACKGROUND.search(frame)
        # A helper's error ends no training, but a full disk or memory that it reports does.
        if note.cause and (not in_background or note.cause in ("disk_full", "oom")):
            uncaught = bool(opening) and (not frame or bool(_UNCAUGHT.search(frame)))
            self._add_error(note, note.cause, certain=uncaught and not in_background, opening=opening)

    def _add_error(self, note: Note, cause: Cause, *, certain: bool, opening: Note | None = None) -> None:
        error = LoggedError(
            note=note,
            cause=cause,
            certain=certain,
            launch=len(self.launches),
            traceback_line=opening.line if opening else None,
            is_logged_as_info=opening is not None
            and (opening.source, opening.offset) in self._logged_as_info,
        )
        self.errors.append(error)

    def _fold(self, kind: EventKind, note: Note, repeats: int) -> None:
        """Count the note under the first one with the same wording."""
        key = (kind, wording_of(note.text))
        first, before = self._folded.get(key, (note, 0))
        self._folded[key] = (first, before + repeats)


@lru_cache(maxsize=1 << 12)
def wording_of(text: str) -> str:
    """The wording without its numbers and paths."""
    return _VARYING.sub("#", text[:200])


def folded_rows(length: int) -> Iterator[tuple[int, int]]:
    """Group a long sequence into at most ROWS_PER_KIND rows. Yields each row's last index and its size."""
    size = 1
    while length > ROWS_PER_KIND * size:
        size *= 2
    return ((min(first + size, length) - 1, min(size, length - first)) for first in range(0, length, size))


def event_of(kind: EventKind, note: Note, repeats: int = 1) -> Event:
    return Event(
        kind=kind,
        text=display_text(note.text),
        count=repeats,
        step=note.step,
        time=note.time,
        source=note.source,
        line=note.line,
        offset=note.offset,
    )


@lru_cache(maxsize=1 << 12)
def display_text(text: str) -> str:
    """A log line made safe to show: no escapes, secrets masked, at most 300 characters."""
    return shortened(masked_text(" ".join(plain(text[:1000]).split())), 300)


def _has_lost_its_opening(note: Note, previous: Note | None) -> bool:
    """Whether frames and an exception are a traceback whose first line was taken for other text.

    Ray quotes a worker's frames in the message of its own exception, and those are no second traceback.
    """
    if not note.frame or (phrases.classify(note.text) or ("",))[0] != "exception":
        return False
    return bool(_UNCAUGHT.search(note.frame)) or previous is None or previous.kind != "exception"


def _is_quoted_by(previous: Note | None, opening: Note) -> bool:
    """PyTorch puts the traceback of a worker or a replica into the message of its own exception."""
    return previous is not None and _near(previous, opening, 1) and bool(_QUOTING.search(previous.text))


def _near(first: Note | None, second: Note, lines: int) -> bool:
    """Whether `second` follows `first` within so many lines of the same file."""
    return (
        first is not None
        and first.source == second.source
        and (second.line or 0) - (first.line or 0) <= lines
    )
