"""Numbers and times as trackers store them in JSON and in databases."""

from __future__ import annotations

import math
from collections.abc import Iterable
from datetime import datetime, timezone

from tuimon.core.formats.config import flattened, parse_json

# Strict JSON has no such numbers, so they are stored as text.
_NOT_FINITE = frozenset(("nan", "inf", "-inf", "infinity", "-infinity"))


def stored_number(value: object) -> float | None:
    """None for anything but a number: a boolean, text, or an integer too large for a float."""
    if isinstance(value, str):
        return float(value) if value.lower() in _NOT_FINITE else None
    if type(value) is float or (type(value) is int and value.bit_length() < 1000):
        return float(value)
    return None


def media_prefixes(names: Iterable[str]) -> tuple[str, ...]:
    """What the dotted names of W&B's and Trackio's images, tables and histograms begin with.

    Each is a mapping with a `_type`, and its numbers, such as a width, are no curves.
    """
    return tuple(name.removesuffix("_type") for name in names if name.endswith("._type"))


def stored_numbers(document: bytes, name: str = "") -> dict[str, float]:
    """The numbers of a JSON object by their dotted names below `name`, without those of media.

    Empty if the document is not valid JSON.
    """
    try:
        leaves = dict(flattened(parse_json(document), name))
    except ValueError:
        return {}
    media = media_prefixes(leaves)
    numbers = ((key, stored_number(leaf)) for key, leaf in leaves.items() if not key.startswith(media))
    return {key: number for key, number in numbers if number is not None}


def stored_time(value: object, *, is_utc: bool = True) -> float:
    """The Unix time of an ISO 8601 text, or NaN. `is_utc` says how to read one that names no zone."""
    try:
        moment = datetime.fromisoformat(str(value).replace("Z", "+00:00"))
        return (moment.replace(tzinfo=timezone.utc) if is_utc and not moment.tzinfo else moment).timestamp()
    except (ValueError, OverflowError, OSError):
        return math.nan
