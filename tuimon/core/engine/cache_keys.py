"""The keys of the cache's entries."""

from __future__ import annotations

import hashlib
import os
import time
from functools import cache
from pathlib import Path

_KEY_DIGITS = 40


def cache_key(*parts: object) -> str:
    """Each part must have a `repr` that is the same in every process."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:_KEY_DIGITS]


def reading_environment() -> object:
    """What every reading depends on: the code, and the time zone in which stamps without one are read."""
    return _code_version(), os.environ.get("TZ"), time.tzname, time.timezone


@cache
def _code_version() -> str:
    """Changes with any module of the core, so that no entry outlives the code that made it."""
    stamps = []
    for folder, subfolders, names in os.walk(Path(__file__).parent.parent):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            found = Path(folder, name).stat()
            stamps.append((name, found.st_size, found.st_mtime_ns))
    return cache_key(sorted(stamps))
