"""One JSON object with a training's history: lists of values, a list of records, or records by epoch."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import chain, count, islice
from pathlib import PurePosixPath
from typing import Any

from tuimon.core import limits
from tuimon.core.draft import Draft
from tuimon.core.formats.base import Format
from tuimon.core.formats.config import DocumentReader, flattened, literal, parse_json, updated
from tuimon.core.formats.series_builder import SeriesBuilder
from tuimon.core.formats.stored_values import stored_number
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary import counters, names

_FRACTION = rb'(?:"?-?\d+[.eE][\d.eE+-]+"?|NaN)'
_LIST_OF_VALUES = lazy_pattern(rb'"([^"\n]{1,80})":\s*\[\s*%s\s*,\s*%s' % (_FRACTION, _FRACTION))
_VALUE = lazy_pattern(rb'"([^"\n]{1,80})": ?%s' % _FRACTION)
_COUNTED_RECORD = lazy_pattern(rb'(?i)"(?:epoch[ _]?)?\d{1,9}": ?\{|"(?:epoch|step|iter)\w{0,8}": ?\d')
_COUNTED_KEY = re.compile(r"(?i)(?:(?P<name>epoch|step|iter)[ _]?)?(?P<count>\d{1,9})")
_SETTINGS_KEYS = names.word_set("config cfg args params hparams hyperparameters settings")
# One record, or one number in a list, is a summary.
_MIN_POINTS = 2

# A record's numbers by name.
_Record = dict[str, float]


class HistoryReader(DocumentReader):
    most_bytes = limits.RECORD_BYTES

    def parse(self, data: bytes) -> list[Draft]:
        document = parse_json(data)
        if not isinstance(document, dict):
            raise ValueError("it is no longer a JSON object")
        series = SeriesBuilder()
        lists: dict[str, list[float | None]] = {}
        for name, value in _histories(document, "", 0):
            if isinstance(value[0], dict):
                _add_records(series, value)
            else:
                lists[_unused(name, lists)] = value
        _add_lists(series, lists)
        self._problems = series.problems
        settings = (flattened(document[key]) for key in document if key in _SETTINGS_KEYS)
        config = updated({}, islice((each for group in settings for each in group), limits.SETTINGS_PER_RUN))
        return [Draft(series=series.series(), config=config)]


def _histories(value: Any, name: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    """Each list of numbers and each sequence of records below `value`, with the keys that lead to it."""
    if isinstance(value, list) and len(value) >= _MIN_POINTS:
        numbers = [_number(each) for each in value]
        if len(numbers) - numbers.count(None) >= _MIN_POINTS:
            yield name, numbers
        elif all(isinstance(each, dict) for each in value):
            yield name, [_record(each, name) for each in value]
    elif isinstance(value, dict) and depth < limits.NESTING:
        keys = [key for each in value if (key := _COUNTED_KEY.fullmatch(each))]
        if len(keys) >= _MIN_POINTS and all(isinstance(value[key[0]], dict) for key in keys):
            counted = ((key["name"] or "epoch", float(key["count"]), value[key[0]]) for key in keys)
            yield name, [{counter: at, **_record(each, name)} for counter, at, each in counted]
            return
        for key, inner in value.items():
            if key not in _SETTINGS_KEYS:
                yield from _histories(inner, _named(name, key), depth + 1)


def _named(outer: str, key: str) -> str:
    """An outer key is kept where it tells the split or the metric, unlike `history`."""
    is_telling = names.is_known(outer) or (names.split_in(outer) and not names.split_in(key))
    return f"{outer}/{key}" if is_telling else key


def _record(fields: dict[str, Any], outer: str) -> _Record:
    numbers = ((key, _number(value)) for key, value in flattened(fields))
    return {
        key if counters.counter(key) else _named(outer, key): number
        for key, number in numbers
        if number is not None
    }


def _counter_among(columns: dict[str, list[float]]) -> str | None:
    """The surest counter that rises throughout."""
    rising = (
        (kind.rank, name)
        for name, values in columns.items()
        if (kind := counters.counter(name)) and all(map(float.__lt__, values, values[1:]))
    )
    return max(rising, default=(0, None))[1]


def _add_records(series: SeriesBuilder, records: list[_Record]) -> None:
    counts = {
        name: [each.get(name, math.nan) for each in records] for name in filter(counters.counter, records[0])
    }
    counter = _counter_among(counts)
    points: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for position, record in enumerate(records, 1):
        for name, value in record.items():
            if not counters.counter(name):
                step = record[counter] if counter else position
                points[name].append((step, math.nan, value, record.get("epoch", math.nan)))
    known = {each.name for each in series.series()}
    for name, each in points.items():
        series.extend(_unused(name, known), *zip(*each, strict=True))


def _add_lists(series: SeriesBuilder, lists: dict[str, list[float | None]]) -> None:
    """A list stands at a counter's list of its own length, or else by position. A blank is no point."""
    counts = {name: [each or 0.0 for each in lists[name]] for name in filter(counters.counter, lists)}
    known = {each.name for each in series.series()}
    for name, values in lists.items():
        if name not in counts:
            counter = _counter_among(
                {other: each for other, each in counts.items() if len(each) == len(values)}
            )
            steps = counts[counter] if counter else range(1, len(values) + 1)
            points = [
                (step, math.nan, value)
                for step, value in zip(steps, values, strict=True)
                if value is not None
            ]
            series.extend(_unused(name, known), *zip(*points, strict=True))


def _unused(name: str, known: Container[str]) -> str:
    """Two histories in one file, such as those of two folds, must not run together."""
    spellings = chain([name], (f"{name} #{number}" for number in count(2)))
    return next(each for each in spellings if each not in known)


def _number(value: object) -> float | None:
    return stored_number(literal(value) if isinstance(value, str) else value)


def _is_history(path: PurePosixPath, head: bytes) -> bool:
    """Whether a JSON object's beginning has a list of losses, or counted records that each have one."""
    first, _, rest = head.strip().partition(b"\n")
    is_one_of_many = bool(rest) and first.rstrip().endswith(b"}")
    if path.suffix.lower() != ".json" or not first.startswith(b"{") or is_one_of_many:
        return False
    repeated = [key for key, uses in Counter(_VALUE.findall(head)).items() if uses >= _MIN_POINTS]
    keys = _LIST_OF_VALUES.findall(head) + (repeated if _COUNTED_RECORD.search(head) else [])
    return any(names.loss_rank(key.decode(errors="replace")) in range(names.FIRST_ALIAS_RANK) for key in keys)


JSON_HISTORY = Format(
    name="JSON history",
    claims=_is_history,
    reader=HistoryReader,
    access="rewrite",
    is_text=True,
    kind="tracker",
)
