"""TensorBoard's event files: scalars and hyperparameters."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tuimon.core.draft import Draft
from tuimon.core.formats.base import Format, Origin
from tuimon.core.formats.binary_records import BinaryRecordReader
from tuimon.core.formats.config import flattened, literal, parse_json, updated
from tuimon.core.formats.protobuf import Spans
from tuimon.core.formats.tfevents_periodic import read_periodic
from tuimon.core.formats.tfrecords import TFRecordSplitter, begins_record
from tuimon.core.model import Setting
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.column import Floats, Ints, Mask

# Field numbers, from TensorBoard's `event.proto`, `summary.proto` and `tensor.proto`.
WALL_TIME, STEP, SUMMARY = 1, 2, 5
TAG, SIMPLE_VALUE, TENSOR, METADATA = 1, 2, 8, 9
PLUGIN_DATA, DATA_CLASS, SCALAR_CLASS = 1, 4, 1
DTYPE, CONTENT, STRINGS = 1, 4, 8
BFLOAT16, HALF = 14, 19
# For each type of tensor: how its raw content is laid out, and the field that holds it otherwise.
TENSOR_TYPES = {
    1: ("<f4", 5), 2: ("<f8", 6), 3: ("<i4", 7), 4: ("u1", 7), 5: ("<i2", 7), 6: ("i1", 7), 9: ("<i8", 10),
    10: ("u1", 11), 17: ("<u2", 7), 22: ("<u4", 16), 23: ("<u8", 17),
    BFLOAT16: ("<u2", 13), HALF: ("<u2", 13),
}  # fmt: skip
SESSION_START = "_hparams_/session_start_info"
# Texts that scripts add to keep their settings.
_SETTINGS_TAG = lazy_pattern(r"(?:args|arguments|config|cfg|hparams|hyper_?parameters)/text_summary$", re.I)
# More changes than this are no launches' settings, and are not dated.
_MOST_DATED_CONFIGS = 256
_TABLE_ROW = lazy_pattern(r"^\|([^|\n]+)\|([^|\n]*)\|$", re.MULTILINE)


class EventsReader(BinaryRecordReader[TFRecordSplitter]):
    """Gives one draft with every point of the file, in the order of writing."""

    splitter_type = TFRecordSplitter

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self._config: dict[str, Setting] = {}
        # The config after each change, with the time of the change.
        self._dated_configs: list[tuple[float, dict[str, Setting]]] = []
        # Whether a tag's tensors are scalars. Only its first value is sure to say.
        self._is_scalar: dict[str, bool] = {}

    def drafts(self, modified: float, *, is_final: bool = False) -> list[Draft]:
        return [Draft(series=self._series.series(), stepless=self._series.stepless(), config=self._config)]

    def config_at(self, time: float) -> Mapping[str, Setting] | None:
        """Settings that were only written afterwards count too, as scripts may add them last."""
        if not self._dated_configs:
            return None
        earlier = [config for written, config in self._dated_configs if written <= time]
        return earlier[-1] if earlier else self._dated_configs[0][1]

    def save(self) -> object:
        return super().save(), self._config, list(self._dated_configs), dict(self._is_scalar)

    def restore(self, state: Any) -> None:
        common, self._config, dated_configs, is_scalar = state
        super().restore(common)
        self._dated_configs, self._is_scalar = list(dated_configs), dict(is_scalar)

    def _read_pending(self) -> None:
        tags, used = read_periodic(self._splitter.pending)
        for points in tags:
            self._is_scalar.setdefault(points.tag, False)
            self._series.extend(*points)
        if used:
            self._splitter.pass_over(used)
        super()._read_pending()

    def _read(self, records: Spans) -> None:
        values, events = records.field(SUMMARY).repeated(1)
        tag_fields = values.field(TAG)
        first, which = tag_fields.distinct()
        tags = tag_fields[first].texts()
        self._classify_new_tags(tags, values, first)
        simple, tensors = values.field(SIMPLE_VALUE), values.field(TENSOR)
        numbers, is_number = simple.fixed("<f4").astype(np.float64), simple.present
        rows = np.flatnonzero(tensors.present & np.array([self._is_scalar[tag] for tag in tags], bool)[which])
        if len(rows):
            numbers[rows], is_number[rows] = _tensor_values(tensors[rows])
        kept = slice(None) if is_number.all() else is_number
        step, time = records.field(STEP).integers(), records.field(WALL_TIME).doubles()
        owners = events[kept]
        self._series.extend_many(tags, which[kept], step.take(owners), time.take(owners), numbers[kept])
        self._read_settings(values, tags, which, time, events)

    def _read_settings(self, values: Spans, tags: list[str], which: Ints, time: Floats, events: Ints) -> None:
        """`which` gives each value's tag, and `events` its place in `time`."""
        settings_tags = [
            index for index, tag in enumerate(tags) if tag == SESSION_START or _SETTINGS_TAG.match(tag)
        ]
        for row in np.flatnonzero(np.isin(which, settings_tags)) if settings_tags else ():
            read = _hyperparameters if tags[which[row]] == SESSION_START else _written_settings
            self._config = updated(self._config, read(values[row : row + 1]))
            if len(self._dated_configs) < _MOST_DATED_CONFIGS:
                self._dated_configs.append((float(time[events[row]]), self._config))

    def _classify_new_tags(self, tags: list[str], values: Spans, first: Ints) -> None:
        new = [index for index, tag in enumerate(tags) if tag not in self._is_scalar]
        if new:
            metadata = values[first[new]].field(METADATA)
            plugins, classes = (
                metadata.field(PLUGIN_DATA).field(1).strings(),
                metadata.field(DATA_CLASS).integers(),
            )
            for index, plugin, data_class in zip(new, plugins, classes, strict=True):
                self._is_scalar[tags[index]] = plugin == b"scalars" or data_class == SCALAR_CLASS


def _tensor_values(tensors: Spans) -> tuple[Floats, Mask]:
    """The first number of each tensor, and whether its type is a number's."""
    types, content = tensors.field(DTYPE).integers(), tensors.field(CONTENT)
    values = np.zeros(len(tensors))
    known = TENSOR_TYPES.keys() & set(np.unique(types).tolist())
    for code in known:
        layout, field = TENSOR_TYPES[code]
        listed = tensors.field(field)
        numbers = listed.fixed(layout) if "f" in layout else listed.integers().astype(layout)
        numbers = np.where(content.end > content.start, content.fixed(layout), numbers).astype(layout)
        if code in (BFLOAT16, HALF):
            numbers = numbers.view("<f2") if code == HALF else (numbers.astype("<u4") << 16).view("<f4")
        values = np.where(types == code, numbers, values)
    return values, np.isin(types, list(known))


def _hyperparameters(values: Spans) -> Iterator[tuple[str, Setting]]:
    """The plugin's content holds a session, which holds a map of `google.protobuf.Value`."""
    entries, _ = values.field(METADATA).field(PLUGIN_DATA).field(2).field(3).repeated(1)
    values = entries.field(2)
    numbers = [int(each) if each.is_integer() else each for each in values.field(2).doubles().tolist()]
    flags = (values.field(4).integers() != 0).tolist()
    settings: list[Setting] = [None] * len(entries)
    for field, column in ((2, numbers), (3, values.field(3).texts()), (4, flags)):
        for index in np.flatnonzero(values.field(field).present):
            settings[index] = column[index]
    return zip(entries.field(1).texts(), settings, strict=True)


def _written_settings(value: Spans) -> Iterable[tuple[str, object]]:
    """From a JSON object, or from a Markdown table of two columns below its header."""
    (text,) = value.field(TENSOR).field(STRINGS).texts()
    try:
        return flattened(parse_json(text.encode()))
    except ValueError:
        return [(key.strip(), literal(cell.strip())) for key, cell in _TABLE_ROW.findall(text)[2:]]


TFEVENTS = Format(
    name="TensorBoard",
    claims=lambda path, head: ".tfevents." in path.name or begins_record(head),
    reader=EventsReader,
    kind="tracker",
    home=lambda path: path.parent,
)
