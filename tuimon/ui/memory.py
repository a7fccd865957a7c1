"""Remembers the view of each watched folder. A state file that cannot be read or written stops nothing."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from tuimon.core.analysis.axes import AXES
from tuimon.ui.view import SMOOTHING, THEMES, Choices, View

VERSION = 1
_ALLOWED = {"axis": AXES, "smoothing": SMOOTHING, "theme": THEMES}


def recall(key: str | None) -> View:
    view = View()
    with suppress(OSError, ValueError, RuntimeError):
        saved = json.loads(_path(key).read_bytes()) if key else None
        if isinstance(saved, dict) and saved.get("version") == VERSION:
            for name in (each.name for each in fields(Choices)):
                if _is_sound(name, saved.get(name), getattr(view, name)):
                    setattr(view, name, saved[name])
    return view


def remember(key: str | None, view: View) -> None:
    if not key:
        return
    saved = {"version": VERSION} | {each.name: getattr(view, each.name) for each in fields(Choices)}
    with suppress(OSError, RuntimeError):
        path = _path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        try:
            draft.write_text(json.dumps(saved))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _path(key: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "tuimon", hashlib.sha256(os.fsencode(key)).hexdigest()[:24] + ".json")


def _is_sound(name: str, value: Any, default: object) -> bool:
    if type(value) is not type(default):
        return False
    if isinstance(value, dict):
        return all(type(colour) is int for colour in value.values())
    if isinstance(value, list):
        return all(isinstance(item, str) for item in value)
    return value in _ALLOWED.get(name, (value,))
