"""What a run's notes tell: its launches, saves and troubles, with repeats folded."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from tuimon.core.diagnosis.saves import Saves
from tuimon.core.draft import Note
from tuimon.core.model import Cause, Event, EventKind
from tuimon.core.plain import plain
from tuimon.core.secrets import masked_text
from tuimon.core.vocabulary import phrases
from tuimon.core.wording import shortened

ROWS_PER_KIND = 128

_VARYING = re.compile(r"\S{0,200}/\S*|0x[0-9a-f]+|\d+")
_UNCAUGHT = re.compile(r"in (?:<module>|_run_module_as_main)\s*$")
_BACKGROUND = re.compile(
    r"threading\.py|multiprocessing.(?:queues|util|resource_|managers)|weakref\.py|__del__"
)


@dataclass(frozen=True, kw_only=True)
class Trouble:
    """Something that would explain a death, if no training followed."""

    note: Note
    cause: Cause
    # False if trainings are known to survive it.
    sure: bool
    launch: int


class Story:
    """Takes notes in the order of writing, each once."""

    def __init__(self) -> None:
        self.notes: Sequence[Note] = ()
        self.troubles: list[Trouble] = []
        # Closing words, each with the number of its launch.
        self.closings: list[tuple[Note, int]] = []
        self.launches: list[Note] = []
        self.saves = Saves()
        # Checkpoints and announced evaluations, during which no point is due.
        self.pauses: list[Note] = []
        self._folded: dict[tuple[EventKind, str], tuple[Note, int]] = {}
        self._asides: dict[str | None, Note] = {}
        # By device, the tracebacks whose last line is still to come.
        self._open: defaultdict[str | None, deque[Note]] = defaultdict(deque)

    def told(self, notes: Sequence[Note]) -> Story:
        """The story of these notes: this one carried on, unless they revise what it has taken."""
        story = self if notes[: len(self.notes)] == self.notes else Story()
        for note in notes[len(story.notes) :]:
            story._take(note)
            vars(story).pop("events", None)
        story.notes = notes
        return story

    @property
    def unfinished(self) -> list[Trouble]:
        """Tracebacks that break off before they name their exception."""
        return [
            Trouble(note=notes[-1], cause="exception", sure=False, launch=len(self.launches))
            for notes in self._open.values()
            if notes and notes[-1].cause
        ]

    @cached_property
    def events(self) -> list[Event]:
        launches = [event_of("resume" if note.kind == "resume" else "start", note) for note in self.launches]
        saved = self.saves.notes
        saves = [event_of("checkpoint", saved[place], repeats) for place, repeats in rows(len(saved))]
        folded = [event_of(kind, note, repeats) for (kind, _), (note, repeats) in self._folded.items()]
        unfinished = [
            event_of("traceback", notes[0], sum(note.count for note in notes))
            for notes in self._open.values()
            if notes
        ]
        return [*launches, *saves, *folded, *unfinished]

    def _take(self, note: Note) -> None:
        match note.kind:
            case "start" | "resume":
                self._launch(note)
            case "checkpoint":
                self.saves.add(note, shape(note.text))
                self.pauses.append(note)
                if phrases.is_closing(note.text) or phrases.is_loose_closing(note.text):
                    self.closings.append((note, len(self.launches)))
            case "pause":
                self.pauses.append(note)
            case "finish" | "recap":
                self.closings.append((note, len(self.launches)))
            case "aside":
                self._asides[note.device] = note
            case "traceback":
                aside = self._asides.pop(note.device, None)
                self._open[note.device].append(replace(note, cause=None) if _near(aside, note, 5) else note)
            case "exception":
                self._raise(note)
            case "fatal":
                self._fold("error", note, note.count)
                self._suspect(note, note.cause or "exception", sure=True)
            case "warning" | "error":
                self._fold(note.kind, note, note.count)
                if note.cause:
                    self._suspect(note, note.cause, sure=False)

    def _launch(self, note: Note) -> None:
        """Ranks repeat the announcement, and a resume says that training starts too."""
        last = self.launches[-1] if self.launches else None
        is_new = any(trouble.launch == len(self.launches) for trouble in self.troubles[-1:])
        if last is None or is_new or (note.step != last.step and not _near(last, note, 3)):
            self.launches.append(note)
        elif note.kind == "resume" and last.kind != "resume":
            self.launches[-1] = note

    def _raise(self, note: Note) -> None:
        waiting = self._open[note.device]
        opening = waiting.pop() if waiting else None
        if opening:
            self._fold("traceback", replace(opening, text=note.text), opening.count)
        else:
            self._fold("error" if note.cause else "warning", note, note.count)
        frame = note.frame or ""
        in_background = (opening and not opening.cause) or _BACKGROUND.search(frame)
        # A helper's error ends no training, but a full disk or memory that it reports does.
        if note.cause and (not in_background or note.cause in ("disk_full", "oom")):
            uncaught = bool(opening) and (not frame or bool(_UNCAUGHT.search(frame)))
            self._suspect(note, note.cause, sure=uncaught and not in_background)

    def _suspect(self, note: Note, cause: Cause, *, sure: bool) -> None:
        self.troubles.append(Trouble(note=note, cause=cause, sure=sure, launch=len(self.launches)))

    def _fold(self, kind: EventKind, note: Note, repeats: int) -> None:
        key = (kind, shape(note.text))
        first, before = self._folded.get(key, (note, 0))
        self._folded[key] = (first, before + repeats)


@lru_cache(maxsize=1 << 12)
def shape(text: str) -> str:
    """The wording without its numbers and paths."""
    return _VARYING.sub("#", text[:200])


def rows(length: int) -> Iterator[tuple[int, int]]:
    """Folds a long sequence into few rows: the last member of each, and how many it stands for."""
    size = 1
    while length > ROWS_PER_KIND * size:
        size *= 2
    return ((min(first + size, length) - 1, min(size, length - first)) for first in range(0, length, size))


def event_of(kind: EventKind, note: Note, repeats: int = 1) -> Event:
    return Event(
        kind=kind,
        text=quoted(note.text),
        count=repeats,
        step=note.step,
        time=note.time,
        source=note.source,
        line=note.line,
        offset=note.offset,
    )


@lru_cache(maxsize=1 << 12)
def quoted(text: str) -> str:
    return shortened(masked_text(" ".join(plain(text[:1000]).split())), 300)


def _near(first: Note | None, second: Note, lines: int) -> bool:
    return (
        first is not None
        and first.source == second.source
        and (second.line or 0) - (first.line or 0) <= lines
    )
