"""Images, tables and histograms in W&B's transaction log.

The step in a media file's name is not always the one that it was logged at, so only the log is trusted.
"""

from __future__ import annotations

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tuimon.core.formats.base import Origin
from tuimon.core.formats.config import parse_json
from tuimon.core.formats.protobuf import Spans
from tuimon.core.formats.series_builder import SeriesBuilder
from tuimon.core.formats.wandb import WandbReader
from tuimon.core.formats.wandb_history import VALUE_JSON, WandbHistory, item_names
from tuimon.core.io.targets import Location
from tuimon.core.samples.binary_file import BinaryFileScanner
from tuimon.core.samples.histograms import UNKNOWN_QUANTILES, quantiles
from tuimon.core.samples.sample import TABLE_BYTES, ByteRange, Sample, SampleError, TextTable, check_size
from tuimon.core.settings import Settings
from tuimon.core.store.column import Floats, Ints

_TABLE_TYPES = ("table-file", "incremental-table-file")


class MediaHistory(WandbHistory):
    """Treats each logged medium as a metric whose value is its index in `media`.

    So it gets its step by the same rules as the curves do.
    """

    def __init__(self, series: SeriesBuilder, step_name: str | None, log: Location) -> None:
        super().__init__(series, step_name)
        self._log = log
        # The samples of each medium, whose positions are yet to be set.
        self.media: list[list[Sample]] = []
        self.names: set[str] = set()

    def _numbers(self, items: Spans, row: Ints) -> tuple[list[str], Ints, Ints, Floats]:
        names, which, rows, values = super()._numbers(items, row)
        places = {name: index for index, name in enumerate(names)}
        added = []
        for owner, name, fields in _media(items, row):
            if samples := list(_samples(name, fields, self._log)):
                added.append((places.setdefault(name, len(places)), owner, len(self.media)))
                self.media.append(samples)
                self.names.add(name)
        more = np.array(added, np.int64).reshape(-1, 3).T
        return list(places), np.append(which, more[0]), np.append(rows, more[1]), np.append(values, more[2])


class MediaReader(WandbReader):
    def __init__(self, log: Location, settings: Settings) -> None:
        super().__init__(Origin(source=log.source, settings=settings))
        self._history = self.history = MediaHistory(self._series, settings.step, log)

    def _read_output(self, records: Spans) -> None:
        """The console is scanned as one of the run's logs."""


class WandbScanner(BinaryFileScanner):
    def __init__(self, location: Location, settings: Settings) -> None:
        self._settings = settings
        super().__init__(location)

    def reset(self) -> None:
        self._reader = MediaReader(self.location, self._settings)

    @property
    def problems(self) -> Sequence[str]:
        return self._reader.problems

    def feed(self, data: bytes) -> None:
        self._reader.feed(data)
        history, samples = self._reader.history, []
        (draft,) = self._reader.drafts(0.0)
        for series in draft.series:
            if series.name not in history.names:
                continue
            # A series that never left step 0 is numbered by position, which is right only for a curve.
            is_at_zero = series.name in draft.stepless and len(series) > 1
            steps = np.zeros(len(series)) if is_at_zero else series.step
            for step, index in zip(steps.tolist(), series.value.tolist(), strict=True):
                # A key may have been given plain numbers too.
                medium = history.media[int(index)] if 0 <= index < len(history.media) else []
                if medium and medium[0].name == series.name:
                    if medium[0].position != step:
                        medium[:] = [replace(each, position=step) for each in medium]
                    samples += medium
        self.samples = samples


def _media(items: Spans, row: Ints) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """The row, name and fields of each mapping with a `_type`: stored as one item, or as one a field."""
    texts = items.field(VALUE_JSON)
    # Only rows that hold a string or a mapping can hold a medium, and most rows hold only numbers.
    wanted = np.isin(row, row[np.isin(texts.fixed("u1"), list(b'"{'))])
    if not wanted.any():
        return
    found: dict[tuple[int, str], dict[str, Any]] = defaultdict(dict)
    for owner, name, text in zip(
        row[wanted].tolist(), item_names(items[wanted]), texts[wanted].strings(), strict=True
    ):
        with suppress(ValueError):
            value = parse_json(text)
            if isinstance(value, dict) and "_type" in value:
                found[owner, name] = value
            else:
                parent, _, field = name.rpartition(".")
                found[owner, parent][field] = value
    for (owner, name), fields in found.items():
        if "_type" in fields:
            yield owner, name, {"packedBins": found.get((owner, f"{name}.packedBins")), **fields}


def _samples(name: str, fields: dict[str, Any], log: Location) -> Iterator[Sample]:
    sample, kind = partial(Sample, name=name, position=np.nan), fields["_type"]
    if kind == "histogram":
        yield sample(quantiles=_quantiles(fields))
    elif kind in _TABLE_TYPES and (table := _media_file(log, fields.get("path"))):
        yield sample(read_text=partial(_read_table, table))
    elif kind == "image-file" and (image := _media_file(log, fields.get("path"))):
        yield sample(image=image, caption=str(fields.get("caption") or ""))
    elif kind == "images/separated":
        captions = dict(enumerate(_list(fields.get("captions"))))
        for index, path in enumerate(_list(fields.get("filenames"))):
            if image := _media_file(log, path):
                yield sample(image=image, caption=str(captions.get(index) or ""))


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _media_file(log: Location, path: object) -> ByteRange | None:
    """The file that the log names, provided that the name stays within the run's `files` folder."""
    if not isinstance(path, str) or "\0" in path:
        return None
    folder = posixpath.join(posixpath.dirname(log.path), "files", "")
    whole = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return ByteRange(log.files, whole) if whole.startswith(folder) else None


def _quantiles(fields: dict[str, Any]) -> tuple[float, ...]:
    try:
        counts = np.array(fields["values"], float).ravel()
        if packed := fields["packedBins"]:
            edges = float(packed["min"]) + float(packed["size"]) * np.arange(len(counts) + 1)
        else:
            edges = np.array(fields["bins"], float).ravel()
    except (KeyError, TypeError, ValueError, OverflowError):
        return UNKNOWN_QUANTILES
    return quantiles(edges[:-1], edges[1:], counts)


def _read_table(place: ByteRange) -> TextTable:
    size = place.files.stat(place.path).size
    check_size("table", size, TABLE_BYTES)
    with place.files.open(place.path) as read:
        data = read(0, size)
    try:
        table = json.loads(data)
        return TextTable(list(map(_cell, table["columns"])), [list(map(_cell, row)) for row in table["data"]])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise SampleError("the table is damaged, or is still being written") from None


def _cell(value: object) -> str:
    if isinstance(value, dict) and "_type" in value:
        return f"({value['_type']})"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
