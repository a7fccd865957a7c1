"""The base of the readers whose files are sequences of checksummed binary records."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from tuimon.core import limits
from tuimon.core.formats.base import Origin, Reader
from tuimon.core.formats.protobuf import Spans
from tuimon.core.formats.series_builder import SeriesBuilder
from tuimon.core.store.saved import saved_type
from tuimon.core.wording import plural

# Zeros at a file's end are held back, since they may be data that has yet to arrive. A record that lacks
# no more than these is whole if zeros make its checksum right.
CLOSING_ZEROS = 8


@saved_type
@dataclass
class SkippedRecords:
    """How many records could not be read, by reason."""

    damaged: int = 0
    oversized: int = 0

    @property
    def problems(self) -> list[str]:
        problems = []
        if self.damaged:
            problems.append(f"skipped {plural(self.damaged, 'damaged record')}")
        if self.oversized:
            problems.append(f"skipped {plural(self.oversized, 'record')} over {limits.RECORD_BYTES >> 20} MB")
        return problems


class RecordSplitter(ABC):
    """Splits one file into records, and keeps the bytes of an unfinished one."""

    def __init__(self, skipped: SkippedRecords) -> None:
        self.skipped = skipped
        self.pending = bytearray()
        # Where in the file the pending bytes begin.
        self.position = 0
        # The size of the record that they begin, if it is known.
        self._needed = 0
        # How many of the coming bytes belong to a record that has been dealt with.
        self._to_skip = 0

    def add(self, data: bytes) -> None:
        self.pending += memoryview(data)[self._to_skip :]
        self._to_skip = max(0, self._to_skip - len(data))

    def records(self) -> Spans | None:
        """Take the payloads of the whole records out of the pending bytes."""
        if len(self.pending) + CLOSING_ZEROS < self._needed:
            return None
        records, used, needed = self.split(bytes(self.pending))
        self.advance(used, needed)
        return records

    def advance(self, used: int, needed: int = 0) -> None:
        self._to_skip += max(0, used - len(self.pending))
        del self.pending[:used]
        self.position += used
        self._needed = needed

    @abstractmethod
    def split(self, data: bytes) -> tuple[Spans, int, int]:
        """The sound records, the bytes to pass over (maybe more than `data`), and the next record's size."""

    def save(self) -> object:
        return bytes(self.pending), self.position, self._needed, self._to_skip

    def restore(self, state: Any) -> None:
        pending, self.position, self._needed, self._to_skip = state
        self.pending = bytearray(pending)


Splitter = TypeVar("Splitter", bound=RecordSplitter)


class BinaryRecordReader(Reader, Generic[Splitter]):
    """Splits the bytes with a `splitter_type`, and hands the records to `_read` in batches."""

    splitter_type: type[Splitter]

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self._splitter = self.splitter_type(SkippedRecords())
        self._series = SeriesBuilder()

    def feed(self, data: bytes) -> None:
        self._splitter.add(data)
        # Any bits at all may be stored as a number.
        with np.errstate(all="ignore"):
            self._read_pending()

    def _read_pending(self) -> None:
        if records := self._splitter.records():
            self._read(records)

    @abstractmethod
    def _read(self, records: Spans) -> None: ...

    def restart(self) -> None:
        self._splitter = self.splitter_type(self._splitter.skipped)

    def save(self) -> object:
        return self._splitter.save(), replace(self._splitter.skipped), self._series.save()

    def restore(self, state: Any) -> None:
        splitter, skipped, series = state
        self._splitter = self.splitter_type(replace(skipped))
        self._splitter.restore(splitter)
        self._series.restore(series)

    @property
    def problems(self) -> Sequence[str]:
        return (*self._splitter.skipped.problems, *self._series.problems)
