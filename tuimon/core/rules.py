"""The user's own alert rules, such as `kl>1 for 20 steps`."""

from __future__ import annotations

import math
import re
from typing import Literal

from tuimon.core.frozen import frozen
from tuimon.core.patterns import lazy_pattern

RuleOperator = Literal[">", ">=", "<", "<=", "==", "!="]
RuleUnit = Literal["points", "steps", "epochs", "seconds"]

_EXAMPLE = "kl>1 for 20 steps"
_MAX_LENGTH = 300
_OPERATORS: dict[str, RuleOperator] = {
    ">": ">",
    ">=": ">=",
    "<": "<",
    "<=": "<=",
    "=": "==",
    "==": "==",
    "!=": "!=",
}
# By singular spelling: the unit that the duration is kept in, and how many of it one makes.
_UNITS: dict[str, tuple[RuleUnit, int]] = {
    **dict.fromkeys(("step", "iteration"), ("steps", 1)),
    **dict.fromkeys(("point", "eval", "evaluation"), ("points", 1)),
    "epoch": ("epochs", 1),
    **dict.fromkeys(("s", "sec", "second"), ("seconds", 1)),
    **dict.fromkeys(("m", "min", "minute"), ("seconds", 60)),
    **dict.fromkeys(("h", "hour"), ("seconds", 3600)),
}
_COMPARISON = lazy_pattern(r"([^<>=!]*)([<>=!]+)(.*)", re.DOTALL)
_FOR = lazy_pattern(r"(?:^|\s)for(?:\s|$)", re.IGNORECASE)
_DURATION = lazy_pattern(r"(\d[\d,_]*(?:\.\d+)?)\s*([a-z]*)")


class RuleError(ValueError):
    """A rule cannot be understood. The message quotes the rule and says why."""


@frozen(kw_only=True)
class Rule:
    """Fires once `metric` has compared true with `threshold` at every point for `duration` units."""

    # The rule as the user wrote it.
    text: str
    metric: str
    operator: RuleOperator
    threshold: float
    duration: float = 1
    unit: RuleUnit = "points"


def parse_rule(text: str) -> Rule:
    """Parse `METRIC OPERATOR NUMBER [for N UNIT]`, or raise `RuleError`."""
    text = " ".join(text.split())
    try:
        return _parse(text)
    except RuleError as error:
        raise RuleError(f"rule {text[:80]!r}: {error}") from None


def _parse(text: str) -> Rule:
    if len(text) > _MAX_LENGTH:
        raise RuleError(f"it is longer than {_MAX_LENGTH} characters")
    comparison = _COMPARISON.fullmatch(text)
    if not comparison:
        raise RuleError(f"it has no comparison; write it like {_EXAMPLE!r}, in quotes on a command line")
    metric, operator, rest = (part.strip() for part in comparison.groups())
    if not metric:
        raise RuleError(f"the name of a metric must come before {operator!r}, as in {_EXAMPLE!r}")
    if operator not in _OPERATORS:
        raise RuleError(f"{operator!r} is not a comparison; use >, >=, <, <=, == or !=")
    if _COMPARISON.fullmatch(rest):
        raise RuleError("it has more than one comparison; write a rule for each")
    threshold, *durations = _FOR.split(rest, maxsplit=1)
    duration, unit = _duration(durations[0].strip() if durations else "1 point")
    return Rule(
        text=text,
        metric=metric,
        operator=_OPERATORS[operator],
        threshold=_threshold(threshold.strip(), operator),
        duration=duration,
        unit=unit,
    )


def _threshold(text: str, operator: str) -> float:
    try:
        threshold = float(text)
    except ValueError:
        found = f", not {text!r}" if text else ""
        raise RuleError(f"a number must follow {operator!r}{found}") from None
    if not math.isfinite(threshold):
        raise RuleError(f"{text!r} is not a finite number; the event `nan` reports a loss that is NaN")
    return threshold


def _duration(text: str) -> tuple[float, RuleUnit]:
    found = _DURATION.fullmatch(text.lower())
    if not found:
        raise RuleError("a number and a unit must follow 'for', as in 'for 20 steps'")
    amount, word = float(re.sub("[,_]", "", found[1])), found[2]
    spelling = word.removesuffix("s") if len(word) > len("ms") else word
    if spelling not in _UNITS:
        problem = f"{word!r} is not a unit" if word else f"'for {found[1]}' has no unit"
        raise RuleError(f"{problem}; use steps, points, evals, epochs, seconds, minutes or hours")
    if amount <= 0:
        raise RuleError("the duration must be more than 0")
    unit, size = _UNITS[spelling]
    return amount * size, unit
