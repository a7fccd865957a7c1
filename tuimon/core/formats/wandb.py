"""W&B's transaction log, `run-<id>.wandb`: history, config, name, exit code and console output."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from tuimon.core.draft import Draft, Ending
from tuimon.core.formats.base import Format, Origin
from tuimon.core.formats.binary_records import BinaryRecordReader
from tuimon.core.formats.config import flattened, parse_json, updated
from tuimon.core.formats.leveldb_log import LevelDbSplitter
from tuimon.core.formats.logged_axis import LoggedAxis
from tuimon.core.formats.protobuf import Spans
from tuimon.core.formats.wandb_history import STEP_METRIC, VALUE_JSON, WandbHistory, item_names
from tuimon.core.model import Setting

MAGIC = b":W&B"
# Field numbers of a record, from `wandb_internal.proto`.
HISTORY, CONFIG, METRIC, RUN, EXIT, PREEMPTING = 2, 5, 12, 17, 18, 23
# Field numbers inside those: of a run, of a config and of an exit.
RUN_CONFIG, DISPLAY_NAME = 4, 8
UPDATE, REMOVE = 1, 2
EXIT_CODE, NOT_COMPLETE = 1, 3
# Each kind of record that holds console output, and its field for the text.
OUTPUTS = {4: 3, 13: 3, 27: 1}
EXIT_CODES: dict[int, Ending] = {
    0: "finished",
    **dict.fromkeys((255, 130, -2), "interrupted"),
    **dict.fromkeys((137, 143, -9, -15), "killed"),
}
_IN_RUN = re.compile(r"(?<![^/])(?:offline-|dry)?run-\d{8}_\d{6}-(?P<id>[^/]+)/(?P<file>.+)")
_BOOKKEEPING = re.compile(
    r"logs/|tmp/|files/(?:wandb-|config\.yaml)|wandb-(?:events|summary|debug)"
    r"|(?:files/)?(?:media/|code/|requirements\.txt|diff.*\.patch)"
)
# Each run links to the log of W&B's service, which lies in the user's cache.
_DEBUG_LOG = re.compile(r"/wandb/(?:debug|logs/core-debug)[^/]*$")


class WandbReader(BinaryRecordReader[LevelDbSplitter]):
    """Gives one draft. The console output is only collected, as `transcript`."""

    splitter_type = LevelDbSplitter

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self._history = WandbHistory(self._series, origin.settings.step)
        self._axis = LoggedAxis()
        self._name: str | None = None
        self._config: dict[str, Setting] = {}
        self._ending: Ending | None = None
        self._output = bytearray()
        # The output as it was last handed out.
        self._transcript = b""

    def drafts(self, modified: float, *, is_final: bool = False) -> list[Draft]:
        series = self._series.series()
        return [
            Draft(
                name=self._name,
                series=series if self._history.has_axis else self._axis.apply(series),
                stepless=self._series.stepless(),
                config=self._config,
                ending=self._ending,
            )
        ]

    @property
    def transcript(self) -> bytes | None:
        if len(self._transcript) != len(self._output):
            self._transcript = bytes(self._output)
        return self._transcript or None

    def save(self) -> object:
        return super().save(), self._history.save(), self._name, self._config, self._ending, self.transcript

    def restore(self, state: Any) -> None:
        common, history, self._name, self._config, self._ending, output = state
        super().restore(common)
        self._history.restore(history)
        self._output = bytearray(output or b"")

    def _read(self, records: Spans) -> None:
        # A declared x axis holds for the rows that follow it.
        history, metrics, start = records.field(HISTORY), records.field(METRIC), 0
        for index in np.flatnonzero(metrics.present & metrics.field(STEP_METRIC).present).tolist():
            self._history.add(history[start:index])
            self._history.declare(metrics[index : index + 1])
            start = index
        self._history.add(history[start:])
        self._read_output(records)
        rare = np.logical_or.reduce(
            [records.field(number).present for number in (CONFIG, RUN, EXIT, PREEMPTING)]
        )
        for index in np.flatnonzero(rare).tolist():
            self._read_state(records[index : index + 1])

    def _read_output(self, records: Spans) -> None:
        lines = [records.repeated(kind)[0].field(text) for kind, text in OUTPUTS.items()]
        start, end = np.concatenate([[each.start, each.end] for each in lines], axis=1)
        self._output += b"".join(Spans(records.data, start, end)[np.argsort(start)].strings())

    def _read_state(self, record: Spans) -> None:
        """Take the name, the config or the ending from one record."""
        run, exit = record.field(RUN), record.field(EXIT)
        self._name = run.field(DISPLAY_NAME).texts()[0] or self._name
        for config in (run.field(RUN_CONFIG), record.field(CONFIG)):
            self._config = updated(self._config, _settings(config.repeated(UPDATE)[0]))
            for name in item_names(config.repeated(REMOVE)[0]):
                self._config.pop(name, None)
        if record.field(PREEMPTING).present[0]:
            self._ending = "preempted"
        elif exit.present[0] and not exit.field(NOT_COMPLETE).integers()[0]:
            ending = EXIT_CODES.get(int(exit.field(EXIT_CODE).integers()[0]), "exception")
            # A preempted job exits with an error, which is not its cause.
            if self._ending != "preempted" or ending == "finished":
                self._ending = ending


def _settings(items: Spans) -> Iterator[tuple[str, object]]:
    for name, text in zip(item_names(items), items.field(VALUE_JSON).strings(), strict=True):
        if not name.startswith("_wandb"):
            with suppress(ValueError):
                yield from flattened(parse_json(text), name)


def inside_run(path: PurePosixPath) -> str:
    """The path below its run's folder. Empty if it is in none."""
    found = _IN_RUN.search(str(path))
    return found["file"] if found else ""


def is_console(path: PurePosixPath, head: bytes) -> bool:
    return bool(re.fullmatch(r"(?:files/(?:logs/)?)?output\w*\.log", inside_run(path)))


def is_bookkeeping(path: PurePosixPath) -> bool:
    """W&B's own logs, and its copies of code, media and what the transaction log holds."""
    return bool(_DEBUG_LOG.search(str(path)) or _BOOKKEEPING.match(inside_run(path)))


def run_home(path: PurePosixPath) -> PurePosixPath:
    """A run that is resumed gets a new folder with the same id."""
    found = _IN_RUN.search(str(path))
    return PurePosixPath(str(path)[: found.start()], f"run-{found['id']}") if found else path


WANDB = Format(
    name="W&B",
    claims=lambda path, head: path.suffix == ".wandb" or head.startswith(MAGIC + b"\xe1\xbe"),
    reader=WandbReader,
    kind="tracker",
    home=run_home,
    has_run_id=True,
)
