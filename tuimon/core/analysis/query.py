"""The filter language: `sweep lr>=1e-3 status:failed -debug`. A run must meet every term."""

from __future__ import annotations

import math
import operator
import re
import shlex
import time
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import get_args

from tuimon.core.analysis.compare import setting_text
from tuimon.core.analysis.objective import find_metric
from tuimon.core.model import Cause, EventKind, Run, Setting, Status
from tuimon.core.vocabulary import names
from tuimon.core.wording import parse_duration

_TERM = re.compile(r"([^<>=!:]*)(<=|>=|!=|==|[<>=:])(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_WORDS = {
    "status": (*get_args(Status), *get_args(Cause)),
    "cause": get_args(Cause),
    "event": get_args(EventKind),
    "advice": ("stop",),
    "is": ("starred", "hidden", "acknowledged"),
}


class QueryError(ValueError):
    """Says what is wrong with a query."""


class UnknownKeyError(QueryError):
    """No run has the setting or the metric that a term names."""


def query_terms(query: str) -> list[str]:
    try:
        return shlex.split(query)
    except ValueError:
        raise QueryError("a quote is not closed") from None


def select(runs: Sequence[Run], query: str | list[str]) -> list[Run]:
    """The runs that meet the query. Raises QueryError for a term that makes no sense for these runs."""
    chosen = list(runs)
    for term in query_terms(query) if isinstance(query, str) else query:
        negated = term[:1] in "-!" and len(term) > 1
        meets = _predicate(term[1:] if negated else term, runs)
        chosen = [run for run in chosen if meets(run) != negated]
    return chosen


def unhidden(runs: Sequence[Run], query: str) -> list[Run]:
    """The runs that a list shows. One that the user has hidden is left out, unless the query asks for it."""
    return [run for run in runs if not run.hidden or "is:hid" in query]


def _predicate(term: str, runs: Sequence[Run]) -> Callable[[Run], bool]:
    parts = _TERM.fullmatch(term)
    # A name can hold a colon or an equals sign: `box1:logs`, `lr=0.1/seed=1`.
    is_in_a_name = any(term.lower() in run.name.lower() for run in runs)
    if parts is None:
        return lambda run: _contains(run.name, term) or term.lower() in (run.status, run.cause)
    key, sign, wanted = parts.groups()
    found = {run: values for run in runs if (values := _values(run, key))}
    if is_in_a_name and not (found and wanted):
        return lambda run: _contains(run.name, term)
    _check_term(key, sign, wanted)
    if runs and not found:
        raise unknown_key_error(key, runs)
    if sign in _ORDERS:
        bound = _bound(key, sign, wanted)
        return lambda run: any(_ORDERS[sign](_number(value), bound) for value in found.get(run, ()))
    if key in _WORDS and wanted.lower() in _WORDS[key]:
        # A whole word is not taken for part of a longer one.
        return lambda run: (wanted.lower() in found.get(run, ())) != (sign == "!=")
    loosely = (sign == ":" and key != "tag") or key in _WORDS
    return lambda run: any(_equal(value, wanted, loosely) for value in found.get(run, ())) != (sign == "!=")


def _bound(key: str, sign: str, wanted: str) -> float:
    """The number, or for `age` the seconds, that a term such as `lr<1e-3` compares with."""
    bound = parse_duration(wanted) if key == "age" else _number(wanted)
    if bound is None:
        raise QueryError(f"age{sign} needs a length of time such as 30m, 12h or 2d, not {wanted}")
    if math.isnan(bound):
        raise QueryError(f"{sign} needs a number, not {wanted}")
    return bound


def _check_term(key: str, sign: str, wanted: str) -> None:
    if not key:
        raise QueryError(f"{sign}{wanted} needs a name before {sign}")
    if not wanted:
        raise QueryError(f"{key}{sign} needs a value after {sign}")
    if key in _WORDS and not any(word.startswith(wanted.lower()) for word in _WORDS[key]):
        raise QueryError(f"no {key} {wanted}; try {', '.join(_WORDS[key])}")


def unknown_key_error(key: str, runs: Sequence[Run]) -> QueryError:
    known = {name for run in runs for name in (*run.config, *(series.name for series in run.series))}
    close = get_close_matches(key, [*known, *_WORDS, "name", "step", "age"], 1)
    hint = f"; try {close[0]}" if close else ""
    return UnknownKeyError(f"no setting or metric is called {key}{hint}")


def _values(run: Run, key: str) -> list[Setting]:
    """What the key stands for in a run: one of its own fields, else a setting, else a metric's last value."""
    own: dict[str, list[Setting]] = {
        "status": [run.status, run.cause or ""],
        "cause": [run.cause or ""],
        "name": [run.name],
        "step": [run.step],
        "advice": [run.advice.action if run.advice else ""],
    }
    if key in own:
        return own[key]
    if key == "event":
        return ["", *{event.kind for event in run.events}]
    if key == "is":
        return ["", *(word for word in _WORDS["is"] if getattr(run, word))]
    if key in ("tag", "note"):
        # A setting may have the same name.
        return [*(run.tags if key == "tag" else [run.note or ""]), "", *settings_named(run, key)]
    if key == "age":
        return [time.time() - run.last_write if run.last_write else None]
    settings = settings_named(run, key)
    if settings or not names.words(key):
        return settings
    metric = find_metric(run, key)
    return [metric.last] if metric else []


def settings_named(run: Run, key: str) -> list[Setting]:
    """The value of the setting with this name, or else of each nested one that ends in it."""
    if key in run.config:
        return [run.config[key]]
    words = names.words(key)
    return [value for name, value in run.config.items() if names.words(name.rpartition(".")[2]) == words]


def _number(value: Setting) -> float:
    try:
        return math.nan if value is None else float(value)
    except (ValueError, OverflowError):
        return math.nan


def _equal(value: Setting, wanted: str, loosely: bool) -> bool:
    if not math.isnan(_number(wanted)) and not isinstance(value, str):
        return math.isclose(_number(value), _number(wanted), rel_tol=1e-7)
    text = setting_text(value)
    return _contains(text, wanted) if loosely else text.lower() == wanted.lower()


def _contains(text: str, wanted: str) -> bool:
    text, wanted = text.lower(), wanted.lower()
    return wanted in text or ("*" in wanted and fnmatchcase(text, f"*{wanted}*"))
