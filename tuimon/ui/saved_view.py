"""Saves the view of each set of watched paths as JSON. A file that cannot be read or written is ignored."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from tuimon.core.analysis.axes import AXES, METRIC_AXIS
from tuimon.core.user_folders import user_folder
from tuimon.ui.news import Seen
from tuimon.ui.view import SMOOTHING, THEMES, SavedView, ViewState

VERSION = 1
_ALLOWED = {"axis": AXES, "smoothing": SMOOTHING, "theme": THEMES}


def load_view(key: str | None) -> ViewState:
    """The view saved under `key`, with the default for each field that is missing or invalid."""
    view = ViewState()
    with suppress(OSError, ValueError, RuntimeError):
        saved = json.loads(_path(key).read_bytes()) if key else None
        if isinstance(saved, dict) and saved.get("version") == VERSION:
            for name in (each.name for each in fields(SavedView)):
                if _is_valid(name, saved.get(name), getattr(view, name)):
                    setattr(view, name, saved[name])
            view.seen = _seen_in(saved.get("seen"))
    return view


def save_view(key: str | None, view: ViewState) -> None:
    """Replace the file atomically, so that two apps that quit together leave a whole one."""
    if not key:
        return
    saved = {"version": VERSION} | {each.name: getattr(view, each.name) for each in fields(SavedView)}
    saved["seen"] = view.seen and asdict(view.seen)
    with suppress(OSError, RuntimeError):
        path = _path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_suffix(f".{os.getpid()}")
        try:
            temporary.write_text(json.dumps(saved))
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def _seen_in(saved: Any) -> Seen | None:
    try:
        states = {id: str(state) for id, state in saved["states"].items()}
        return Seen(
            float(saved["time"]), states, {key: float(best) for key, best in saved["records"].items()}
        )
    except (TypeError, KeyError, ValueError, AttributeError):
        return None


def _path(key: str) -> Path:
    return user_folder("state") / (hashlib.sha256(os.fsencode(key)).hexdigest()[:24] + ".json")


def _is_valid(name: str, value: Any, default: object) -> bool:
    if type(value) is not type(default):
        return False
    if isinstance(value, dict):
        return all(type(colour) is int for colour in value.values())
    if isinstance(value, list):
        return all(isinstance(item, str) for item in value)
    if name == "axis" and str(value).startswith(METRIC_AXIS):
        return True
    return value in _ALLOWED.get(name, (value,))
