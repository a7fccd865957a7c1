"""tuimon's own folders, by the XDG conventions."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal

_UNDER_HOME = {"config": ".config", "data": ".local/share", "state": ".local/state", "cache": ".cache"}


def user_folder(kind: Literal["config", "data", "state", "cache"]) -> Path:
    """Raises RuntimeError if neither its variable nor a home folder is known."""
    return Path(os.environ.get(f"XDG_{kind.upper()}_HOME") or Path.home() / _UNDER_HOME[kind], "tuimon")
