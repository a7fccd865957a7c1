"""Reads a field that is wholly a number, in the spellings of programs and of spreadsheets."""

from __future__ import annotations

from tuimon.core.patterns import lazy_pattern

_WRAPPED = lazy_pattern(r"(?:tensor|array|np\.\w+|tf\.Tensor)?[(\[]+ *([^,()\[\]]+?) *(?:, *\w+=.*|[)\]]+)")
_WITH_UNIT = lazy_pattern(r"(.*\d) ?(%|m?s|[KMG]i?B|G)")
_GROUPED = lazy_pattern(
    r"[-+]?[1-9]\d{0,2}(?:([ '’\u00a0\u202f\u2009,.])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?"
)
_DECIMAL_COMMA = lazy_pattern(r"[-+]?\d*,\d+(?:[eE][-+]?\d{1,3})?")
_MAX_NUMBER_CHARS = 80
_FIRST_CHARS = frozenset("0123456789+-−.,([tan")


def plain_number(text: str) -> float | None:
    """The number that the text is as a program prints one, including NaN and the infinities."""
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def number(text: str) -> float | None:
    """As `plain_number`, but also `1 000`, `0,5`, `1.234,5`, `12%` and `tensor(0.5)`."""
    if (value := plain_number(text)) is not None:
        return value
    if len(text) > _MAX_NUMBER_CHARS or text[:1] not in _FIRST_CHARS:
        return None
    if inner := _WRAPPED.fullmatch(text) or _WITH_UNIT.fullmatch(text):
        text = inner[1]
    text = text.replace("−", "-")
    if (value := plain_number(text)) is not None:
        return value
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    return float(text.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(text) else None


def unit(text: str) -> str:
    found = _WITH_UNIT.fullmatch(text)
    return found[2] if found else ""


def has_sure_decimal_comma(text: str) -> bool:
    """True for `0,125` and `1,5`. `1,250` may be a count."""
    return bool(_DECIMAL_COMMA.fullmatch(text)) and not _GROUPED.fullmatch(text)


def with_decimal_point(text: str) -> str:
    """A cell of a table that is known to use decimal commas."""
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
