"""Bytes to drafts. A new format is one module here, and one entry in `FORMATS`."""

from __future__ import annotations

from pathlib import PurePosixPath

from tuimon.core.readers import text
from tuimon.core.readers.base import Format

FORMATS: tuple[Format, ...] = (*filter(None, [getattr(text, "TEXT", None)]),)


def format_for(path: PurePosixPath, head: bytes) -> Format | None:
    """The format of the file at this absolute path, or None if it is nothing that tuimon reads."""
    return next((format for format in FORMATS if format.claims(path, head)), None)
