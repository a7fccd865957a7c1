"""Identifies a kind of line by its text alone, so that a correction outlasts an upgrade of the reader.

Stored corrections hold these keys. They must never be worked out in another way.
"""

from __future__ import annotations

import hashlib
import re

_WORD = re.compile(r"\b[^\W\d][\w@]*")
_NUMBER = re.compile(r"(?<![\w@])\d[\d.]*(?:e[-+]?\d+)?")
_TOKEN = re.compile(r"[\w@]+|[][():=/,]")
_KEY_DIGITS = 16


def key_of_text(sample: str) -> str:
    tokens = _TOKEN.findall(_NUMBER.sub("0", sample))
    return hashlib.sha256(ascii(tokens).encode()).hexdigest()[:_KEY_DIGITS]


def is_named_in(name: str, sample: str) -> bool:
    """False for a table's row, whose words may be those of any other table's."""
    return not set(_WORD.findall(name)).isdisjoint(_WORD.findall(sample))
