"""Feeds one file to its reader."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import PurePosixPath

from tuimon.core.draft import Draft
from tuimon.core.readers import format_for
from tuimon.core.readers.base import Origin
from tuimon.core.runs.join import File
from tuimon.core.settings import Settings
from tuimon.core.sources.content import Content
from tuimon.core.sources.follower import Follower, Part
from tuimon.core.sources.targets import Place
from tuimon.core.vocabulary import names

# The first chunk is small, for a quick first chart. The largest keeps the keys quick.
_FIRST_CHUNK = 1 << 17
_CHUNK = 1 << 20
_PREVIEW = 1 << 14
_DECIMAL = re.compile(rb"\d[.:]\d")
_LINE_END = re.compile(rb"[\r\n]")


def identify(place: Place, head: bytes, settings: Settings) -> File | None:
    format = format_for(PurePosixPath(place.id.removesuffix(".gz")), head)
    path = PurePosixPath(place.id)
    if format is None:
        return None
    return File(source=place.source, path=path, relative=place.relative, format=format, settings=settings)


def is_training(drafts: tuple[Draft, ...], settings: Settings) -> bool:
    """Whether a file that is not named like a log holds one all the same, and not data or prose."""
    return any(
        any(note.kind in ("fatal", "exception") for note in draft.notes)
        or any(_is_measure(series.name, settings) and len(series) for series in draft.series)
        for draft in drafts
    )


def _is_measure(name: str, settings: Settings) -> bool:
    is_taught = name == settings.loss or any(name in line.groupindex for line in settings.lines)
    return is_taught or name in settings.better or names.is_known(name)


class Intake:
    def __init__(self, place: Place, file: File, first: Part) -> None:
        self.file = file
        self.follower = Follower(place.files, place.path, is_text=file.format.is_text, first=first)
        self._origin = Origin(
            source=place.source, local_path=place.files.local_path(place.path), settings=file.settings
        )
        self.reader = file.format.reader(self._origin)
        self._chunk = _FIRST_CHUNK

    def take(self, now: float) -> bool:
        """Feed the reader a chunk's worth. Returns whether the end of the file was reached."""
        if self.file.format.access == "database":
            return True
        room, self._chunk = self._chunk, min(2 * self._chunk, _CHUNK)
        while room > 0:
            piece = self.follower.read(now, max(room, _FIRST_CHUNK))
            if piece is None:
                return True
            if piece.restarts and self.file.format.access == "rewrite":
                self.reader = self.file.format.reader(self._origin)
            elif piece.restarts:
                self.reader.restart()
            self.reader.feed(piece.data)
            room -= len(piece.data)
        return False

    def preview(self, size: int, modified: float) -> tuple[Draft, ...]:
        """The run as the end of a large console log tells it; nothing for other files."""
        content = Content(self.follower.files, self.follower.path)
        if self.file.format.kind != "console" or size <= _FIRST_CHUNK:
            return ()
        with content.open() as read:
            if not content.is_plain:
                return ()
            first, newline, _ = read(0, _PREVIEW // 8).partition(b"\n")
            end = read(size - _PREVIEW, _PREVIEW).replace(b"\0", b"")
        reader = self.file.format.reader(self._origin)
        # A table needs its header, and the end begins in mid-line.
        if newline and not _DECIMAL.search(first):
            reader.feed(first + newline)
        reader.feed(_LINE_END.split(end, maxsplit=1)[-1])
        return tuple(
            replace(draft, key="", first_line=None, last_line=None) for draft in reader.drafts(modified)[-1:]
        )
