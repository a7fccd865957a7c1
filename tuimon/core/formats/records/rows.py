"""Turns a record's fields into a row of numbers, and a key that all records of its kind share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from tuimon.core.formats.records import cells
from tuimon.core.formats.records.json_records import NESTED
from tuimon.core.formats.records.syntax import Fields
from tuimon.core.vocabulary import counters, names

# What a field holds. `ratio` is `5/100`, `name` names the field `value`, and `done` is Ray's last row.
Holds = Literal["number", "ratio", "time", "split", "name", "done"]
# A field's name, what it holds, and the text that matters: a label, or a time with its numbers masked.
KeyPart = tuple[str, Holds, str]

# A fraction belongs to the seconds only: the dots of `24.12.2025` separate numbers.
TIME_NUMBER = re.compile(r"((?<=:)[0-9]{2}\.[0-9]{1,12}|[0-9]{1,14})")
_TIME = re.compile(r"[\w ,./-]{0,24}\d:\d\d(?::\d\d)?[\w .,:+-]{0,20}")
_DATE_AND_TIME_CHARS = 13
_RATIO = re.compile(r"([0-9]{1,15}) ?/ ?([0-9]{1,15})")
_NAME_KEYS = names.word_set("key name metric tag variable metric_name")
_SPLIT_KEYS = names.word_set("split phase mode stage set subset type")
_MAX_LABEL_CHARS = 120
# Ray repeats a trial's settings in every row.
_SETTING = re.compile(rf"(?:config|hparams|args)[/{NESTED}]")
# A forecast may read `51s` in one row and `3m 20s` in the next.
_FORECASTS = names.word_set("remaining_time eta")
_WANDB_RUNTIME = "_runtime"
_RAY_BOOKKEEPING = names.word_set("time_since_restore iterations_since_restore timesteps_since_restore")


class Row(NamedTuple):
    key: tuple[KeyPart, ...]
    values: list[float]
    # For each part of the key: which field it came from, and the place of its first value.
    sources: list[tuple[int, int]]


def read_row(fields: Fields) -> Row:
    """Free text, booleans and blanks leave no trace in the row."""
    key: list[KeyPart] = []
    values: list[float] = []
    sources: list[tuple[int, int]] = []
    for index, (name, text) in enumerate(fields):
        if not text or not _is_read(name):
            continue
        place = len(values)
        if (value := cells.number(text)) is not None:
            key.append((name, "number", ""))
            values.append(value)
        elif len(text) <= _MAX_LABEL_CHARS and (part := _read_text(name, text, fields, values)):
            key.append(part)
        else:
            continue
        sources.append((index, place))
    return Row(tuple(key), values, sources)


def settings_in(fields: Fields) -> Iterator[tuple[str, str]]:
    for name, text in fields:
        if prefix := _SETTING.match(name):
            yield name[prefix.end() :].replace(NESTED, ".").replace("/", "."), text


def divided(fields: Fields, row: Row, step_name: str | None) -> tuple[Fields, Fields, list[float]]:
    """The fields that say where the record stands, those of its metrics, and the values of these."""
    shared, metrics, values = [], [], []
    for (name, holds, _), (index, place) in zip(row.key, row.sources, strict=True):
        if holds != "number" or name == step_name or _is_coordinate(name):
            shared.append(fields[index])
        else:
            metrics.append(fields[index])
            values.append(row.values[place])
    return shared, metrics, values


def _read_text(name: str, text: str, fields: Fields, values: list[float]) -> KeyPart | None:
    """The part of the key for a field that is no number. Any numbers that it holds are added to `values`."""
    if ":" in text and _is_time(name, text):
        pieces = TIME_NUMBER.split(text)
        values += map(float, pieces[1::2])
        return name, "time", "0".join(pieces[::2])
    if "/" in text and (ratio := _RATIO.fullmatch(text)):
        values += map(float, ratio.groups())
        return name, "ratio", ""
    title, word = _leaf(name), text.lower()
    if title in _NAME_KEYS and any(_leaf(other) == "value" for other, _ in fields):
        return name, "name", text
    if split := names.SPLITS.get(word) or (title in _SPLIT_KEYS and names.split_in(text)):
        return name, "split", split
    if name == "done" and word == "true" and any(other == "training_iteration" for other, _ in fields):
        return name, "done", ""
    return None


def _is_time(name: str, text: str) -> bool:
    """A time with no date may be a duration, unless its name says otherwise."""
    may_be_clock = len(text) >= _DATE_AND_TIME_CHARS or (counters.is_clock(_leaf(name)) and text[2:3] == ":")
    return may_be_clock and bool(_TIME.fullmatch(text))


@lru_cache(maxsize=1 << 14)
def _leaf(name: str) -> str:
    return name.rpartition(NESTED)[2].lower()


@lru_cache(maxsize=1 << 14)
def _is_read(name: str) -> bool:
    if _SETTING.match(name) or name in _RAY_BOOKKEEPING or name == _WANDB_RUNTIME:
        return False
    return _leaf(name) not in _FORECASTS and not _leaf(name).endswith(("uuid", "hash"))


@lru_cache(maxsize=1 << 14)
def _is_coordinate(name: str) -> bool:
    leaf = name.rpartition(NESTED)[2]
    return bool(counters.counter(leaf)) or counters.is_clock(leaf) or counters.is_device(leaf)
