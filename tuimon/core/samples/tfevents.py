"""Images, texts and histograms in TensorBoard's event files, as legacy summaries or as plugins' tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from tuimon.core.formats.binary_records import SkippedRecords
from tuimon.core.formats.protobuf import PADDING, Spans
from tuimon.core.formats.tfevents import (
    CONTENT,
    DTYPE,
    METADATA,
    PLUGIN_DATA,
    SIMPLE_VALUE,
    STEP,
    STRINGS,
    SUMMARY,
    TAG,
    TENSOR,
    TENSOR_TYPES,
    WALL_TIME,
)
from tuimon.core.formats.tfrecords import TFRecordSplitter
from tuimon.core.io.content import Content
from tuimon.core.samples.binary_file import BinaryFileScanner
from tuimon.core.samples.histograms import UNKNOWN_QUANTILES, quantiles
from tuimon.core.samples.sample import ByteRange, Sample, SampleError, TextTable
from tuimon.core.store.column import Floats

# Field numbers, from TensorBoard's `summary.proto` and `tensor.proto`.
IMAGE, HISTOGRAM = 4, 5
ENCODED_IMAGE = 4
MINIMUM, MAXIMUM, BUCKET_LIMITS, BUCKET_COUNTS = 1, 2, 6, 7
SHAPE, DIMENSION, DIMENSION_SIZE = 2, 2, 1
FLOAT, DOUBLE = 1, 2
# A tensor of images begins with their width and height.
_SIZE_STRINGS = 2
# For each sample in some messages: the index of its message, and its content as fields of `Sample`.
Found = Iterator[tuple[int, dict[str, Any]]]


class EventsScanner(BinaryFileScanner):
    def reset(self) -> None:
        self._splitter = TFRecordSplitter(SkippedRecords())
        # The plugin of each tag. Only its first value is sure to name it.
        self._plugins: dict[str, str] = {}

    @property
    def problems(self) -> Sequence[str]:
        return self._splitter.skipped.problems

    def feed(self, data: bytes) -> None:
        self._splitter.add(data)
        base = self._splitter.position
        records = self._splitter.records()
        if not records:
            return
        values, events = records.field(SUMMARY).repeated(1)
        wanted = ~values.field(SIMPLE_VALUE).present
        values, events = values[wanted], events[wanted]
        steps, times = records.field(STEP).integers()[events], records.field(WALL_TIME).doubles()[events]
        tags = values.field(TAG).texts()
        named = values.field(METADATA).field(PLUGIN_DATA).field(1).texts()
        plugins = np.array(
            [self._plugins.setdefault(*pair) for pair in zip(tags, named, strict=True)], object
        )
        for rows, field, read in (
            (values.field(IMAGE).present, IMAGE, partial(self._images, base)),
            (values.field(HISTOGRAM).present, HISTOGRAM, _histograms),
            (plugins == "images", TENSOR, partial(self._image_tensors, base)),
            (plugins == "text", TENSOR, partial(self._texts, base)),
            (plugins == "histograms", TENSOR, _histogram_tensors),
        ):
            chosen = np.flatnonzero(rows & values.field(field).present)
            for index, content in read(values.field(field)[chosen]):
                row = chosen[index]
                name, step = tags[row].removesuffix("/text_summary"), float(steps[row])
                self.samples.append(Sample(name=name, position=step, time=float(times[row]), **content))

    def _ranges(self, base: int, spans: Spans) -> list[ByteRange]:
        files, path = self.location.files, self.location.path
        bounds = zip(spans.start.tolist(), spans.end.tolist(), strict=True)
        return [ByteRange(files, path, base + max(start, 0), end - start) for start, end in bounds]

    def _images(self, base: int, images: Spans) -> Found:
        for index, place in enumerate(self._ranges(base, images.field(ENCODED_IMAGE))):
            yield index, {"image": place}

    def _image_tensors(self, base: int, tensors: Spans) -> Found:
        strings, owners = tensors.repeated(STRINGS)
        is_image = np.arange(len(owners)) - np.searchsorted(owners, owners) >= _SIZE_STRINGS
        for owner, place in zip(
            owners[is_image].tolist(), self._ranges(base, strings[is_image]), strict=True
        ):
            yield owner, {"image": place}

    def _texts(self, base: int, tensors: Spans) -> Found:
        for index, (place, data) in enumerate(
            zip(self._ranges(base, tensors), tensors.strings(), strict=True)
        ):
            yield index, {"read_text": partial(_read_text, place, crc32(data))}


def _histograms(histograms: Spans) -> Found:
    lowest, highest = (histograms.field(number).doubles() for number in (MINIMUM, MAXIMUM))
    limits, counts = (histograms.field(number).strings() for number in (BUCKET_LIMITS, BUCKET_COUNTS))
    for index in range(len(histograms)):
        # Only right edges are stored, and the outer buckets may reach far past the values.
        edges = np.clip(np.append(-np.inf, _floats(limits[index], "<f8")), lowest[index], highest[index])
        yield index, {"quantiles": quantiles(edges[:-1], edges[1:], _floats(counts[index], "<f8"))}


def _histogram_tensors(tensors: Spans) -> Found:
    """Each row of such a tensor is a bucket's left edge, right edge and count."""
    types, contents = tensors.field(DTYPE).integers().tolist(), tensors.field(CONTENT).strings()
    listed = {code: tensors.field(TENSOR_TYPES[code][1]).strings() for code in (FLOAT, DOUBLE)}
    for index, code in enumerate(types):
        found: tuple[float, ...] = UNKNOWN_QUANTILES
        if code in listed:
            numbers = _floats(contents[index] or listed[code][index], TENSOR_TYPES[code][0])
            found = quantiles(numbers[0::3], numbers[1::3], numbers[2::3])
        yield index, {"quantiles": found}


def _floats(data: bytes, layout: str) -> Floats:
    return np.frombuffer(data, layout, len(data) // np.dtype(layout).itemsize).astype(np.float64)


def _read_text(place: ByteRange, checksum: int) -> TextTable:
    """A tensor of two dimensions is a table. In any other, each string is a row."""
    with Content(place.files, place.path).open() as read:
        data = read(place.offset, place.length or 0)
    if crc32(data) != checksum:
        raise SampleError("the file has changed since it was scanned")
    tensor = Spans(data + PADDING, np.array([0]), np.array([len(data)]))
    texts = tensor.repeated(STRINGS)[0].texts()
    shape = tensor.field(SHAPE).repeated(DIMENSION)[0].field(DIMENSION_SIZE).integers().tolist()
    width = shape[1] if len(shape) == 2 and 0 < shape[1] <= len(texts) else 1
    return TextTable([""] * width, [texts[at : at + width] for at in range(0, len(texts), width)])
