"""Remembers which process wrote a file, so that a later tuimon can tell that it has ended."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tuimon.core.engine.cache_keys import cache_key
from tuimon.core.io.files import Stat
from tuimon.core.io.writers import Writer, start_time_of
from tuimon.core.store.cache import DiskCache
from tuimon.core.store.saved import saved_type

# What was written since the note may come from a relaunch on another machine, so it must have ceased.
SILENT_SECONDS = 60
# An older log is taken to have stopped in any case.
_RECENT_SECONDS = 86_400


@saved_type
class WriterNote(NamedTuple):
    pid: int
    started: float
    # The file when the note was made, and whether the process was then known to have ended.
    stat: Stat
    has_ended: bool


class LastWriter:
    """Adds what an earlier tuimon saw to what a `Writer` has found. The notes are kept in the cache."""

    def __init__(self, disk: DiskCache | None, file_id: str) -> None:
        self._disk, self._file_id = disk, file_id
        self._note: WriterNote | None = None
        self._has_looked = False
        # Whether the answer may change by time alone.
        self.is_waiting = False

    def is_alive(self, writer: Writer, stat: Stat | None, now: float) -> bool | None:
        """Call it only after the writer has been searched for, and the file read to its end."""
        self.is_waiting = False
        if self._disk is None or stat is None or now - stat.modified > _RECENT_SECONDS:
            return writer.is_alive
        if writer.is_alive is not None:
            self._has_looked = True
            self._remember(writer, stat)
            return writer.is_alive
        if not self._has_looked:
            self._has_looked, self._note = True, self._note_of_an_ended_process(self._disk, stat)
        return self._by_note(stat, now)

    def _remember(self, writer: Writer, stat: Stat) -> None:
        note = self._note
        if writer.pid is not None and (note is None or note.pid != writer.pid):
            if started := start_time_of(writer.pid):
                self._save(WriterNote(writer.pid, started, stat, has_ended=False))
        elif note and writer.is_alive is False and not (note.has_ended and note.stat == stat):
            self._save(note._replace(stat=stat, has_ended=True))

    def _note_of_an_ended_process(self, disk: DiskCache, stat: Stat) -> WriterNote | None:
        note = disk.get(self._key())
        if not isinstance(note, WriterNote) or start_time_of(note.pid) == note.started:
            return None
        if note.stat == stat:
            return note._replace(has_ended=True)
        has_only_grown = note.stat.inode == stat.inode and note.stat.size < stat.size
        return note._replace(stat=stat) if has_only_grown and not note.has_ended else None

    def _by_note(self, stat: Stat, now: float) -> bool | None:
        note = self._note
        if note is None or note.stat != stat:
            return None
        if not note.has_ended:
            self.is_waiting = now - stat.modified < SILENT_SECONDS
            if self.is_waiting or start_time_of(note.pid) == note.started:
                return None
            self._save(note._replace(has_ended=True))
        return False

    def _save(self, note: WriterNote) -> None:
        self._note = note
        if self._disk:
            self._disk.put(self._key(), note)

    def _key(self) -> str:
        """A process id means something only on one machine and in one container."""
        place = [os.uname().nodename, self._file_id]
        with suppress(OSError):
            place.append(str(Path("/proc/self/ns/pid").readlink()))
        return cache_key(place) + "-writer"
