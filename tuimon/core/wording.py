"""Writes numbers and durations for people, and shortens, measures and sorts texts."""

from __future__ import annotations

import math
import re
import unicodedata

_DURATION_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?)([smhdw]|$)")
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_NUMBER_IN_NAME = re.compile(r"(\d+(?:\.\d+)?(?:e-\d+)?)", re.ASCII)


def number(value: float, digits: int = 4) -> str:
    """A measured value to `digits` significant digits: 2.314, 0.4500, 48,213, 2.1e-4, NaN."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(float(value))
    if value == 0:
        return "0"
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    exponent = int(power)
    if -3 <= exponent < 6:
        return f"{value:,.{max(0, digits - 1 - exponent)}f}"
    return f"{float(mantissa):.{digits}g}e{exponent}"


def count(value: float) -> str:
    """A step or a tally: 41,200. A fractional step keeps two decimals."""
    if not math.isfinite(value) or abs(value) >= 1e15:
        return number(value)
    if value % 1 == 0:
        return f"{int(value):,}"
    return f"{value + 0.0:,.2f}".rstrip("0").rstrip(".")


def at_step(step: float | None) -> str:
    return "" if step is None or math.isnan(step) else f" at step {count(step)}"


def compact(value: float) -> str:
    """Three significant digits in few cells: 950, 48.2k, 1.5M."""
    rounded = float(f"{value:.3g}")
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"), (1, "")):
        if size <= abs(rounded) < 1000 * size:
            return f"{rounded / size:.3g}{suffix}"
    return f"{rounded:g}" if 1e-3 <= abs(rounded) < 1 else number(value, 3)


def duration(seconds: float) -> str:
    """At most two units: 45s, 47m, 6h12m, 3d4h, 120d."""
    if not math.isfinite(seconds):
        return "?"
    minutes, rest = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days >= 100:
        return f"{count(days)}d"
    if days:
        return f"{days}d{hours}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m" if minutes else f"{rest}s"


def parse_duration(text: str) -> float | None:
    """The seconds in what `duration` writes, such as `6h12m`. A bare number is seconds."""
    text = text.strip().lower()
    parts = _DURATION_PART.findall(text)
    if not parts or "".join(amount + unit for amount, unit in parts) != text:
        return None
    return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)


def plural(amount: float, noun: str) -> str:
    """1 step, 1,200 steps."""
    return f"{count(amount)} {noun}{'' if amount == 1 else 's'}"


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def width_of(text: str) -> int:
    """In terminal cells."""
    if text.isascii():
        return len(text)
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def natural_key(text: str) -> list[tuple[str, float]]:
    """A sort key that reads numbers by value: `run2` comes before `run10`, and `lr3e-4` before `lr1e-3`."""
    parts = _NUMBER_IN_NAME.split(text.lower())
    numbers = [*map(float, parts[1::2]), -math.inf]
    return list(zip(parts[::2], numbers, strict=True))
