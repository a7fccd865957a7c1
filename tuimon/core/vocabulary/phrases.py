"""What the wording of a line says has happened."""

from __future__ import annotations

from tuimon.core.draft import NoteKind
from tuimon.core.model import Cause

# Every line that `classify` recognises holds one of these, in lower case. Each has at least four letters.
STEMS: tuple[str, ...] = ("traceback",)


def classify(message: str, level: str | None = None) -> tuple[NoteKind, Cause | None] | None:
    """What a line tells of, given its text without the logging prefix and the prefix's level."""
    return ("traceback", None) if "Traceback (most recent call last)" in message else None
