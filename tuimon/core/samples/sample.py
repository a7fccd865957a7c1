"""What the scanners find. A sample says where its image or text lies, and does not hold it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from tuimon.core.frozen import frozen
from tuimon.core.io.files import Files

SampleKind = Literal["image", "text", "histogram"]
# What a sample's position counts. A bare `number` in a file's name may be a step, an epoch or neither.
PositionUnit = Literal["step", "epoch", "number"]
# How much one call of `Scanner.scan` reads.
SCAN_BYTES = 2 << 20
# Parsing a table holds the interpreter lock, so a larger one would freeze the screen.
TABLE_BYTES = 16 << 20


class SampleError(Exception):
    """A sample cannot be shown. The message is for the user."""


def check_size(noun: str, size: int, limit: int) -> None:
    """Raises SampleError if the image or table has more bytes than the limit."""
    if size > limit:
        raise SampleError(f"the {noun} has {size >> 20:,} MB, and the limit is {limit >> 20} MB")


class ByteRange(NamedTuple):
    files: Files
    path: str
    offset: int = 0
    # None stands for the whole file.
    length: int | None = None


class TextTable(NamedTuple):
    """A text on its own is one row of one column without a name."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@frozen(slots=True, eq=False, kw_only=True)
class Sample:
    """One image, text or histogram. Exactly one of `image`, `read_text` and `quantiles` is set."""

    name: str
    position: float
    unit: PositionUnit = "step"
    caption: str = ""
    # When an event was written, and on which line a printed table begins. They tell whose sample it is.
    time: float = 0.0
    line: int = 0
    image: ByteRange | None = None
    # It may block, and raise SampleError or OSError.
    read_text: Callable[[], TextTable] | None = None
    # The values at `histograms.QUANTILES`.
    quantiles: tuple[float, ...] | None = None

    @property
    def kind(self) -> SampleKind:
        if self.image:
            return "image"
        return "text" if self.read_text else "histogram"


class Scanner(ABC):
    """Finds the samples of one file or folder, a piece at a time."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []

    @abstractmethod
    def scan(self) -> bool:
        """Bring `samples` further up to date, and say whether more is waiting. May raise OSError."""

    @property
    def problems(self) -> Sequence[str]:
        return ()
