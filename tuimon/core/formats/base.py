"""The one interface behind which every file format sits."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from tuimon.core.draft import Draft
from tuimon.core.frozen import frozen
from tuimon.core.model import Setting
from tuimon.core.settings import Settings


@frozen(kw_only=True)
class Origin:
    """What a reader may know of its file besides the bytes."""

    # The path as the user would type it, host included. It is the `source` of series and notes.
    source: str
    # Where the file lies on this machine, if it does.
    local_path: Path | None = None
    settings: Settings = field(default_factory=Settings)


class StaleReading(Exception):
    """Raised by `Reader.feed` when it cannot carry on. A new reader must read the file from its start."""


class Reader(ABC):
    """Turns a file's bytes into drafts. How the bytes were cut into pieces never changes the result."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin

    @abstractmethod
    def feed(self, data: bytes) -> None:
        """Take the next bytes, and keep an unfinished record for the next call. May raise StaleReading."""

    @abstractmethod
    def drafts(self, modified: float, *, is_final: bool = False) -> list[Draft]:
        """The runs so far.

        `modified` is the time of the last write, which dates a clock with no date. `is_final` says that the
        file is thought complete, so that an unfinished last line counts as whole. If that line then goes on,
        `feed` may raise StaleReading. Without `is_final`, a call changes nothing that later calls return.
        """

    @abstractmethod
    def save(self) -> object:
        """The reader's state, as a value for `store.saved.dumps`. Feeding more does not change it."""

    @abstractmethod
    def restore(self, state: Any) -> None:
        """Make a new reader carry on from what `save` gave. Feed it the bytes that follow those read."""

    def restart(self) -> None:  # noqa: B027
        """The file was rotated or overwritten: the next bytes begin a new one, and the history stays."""

    def config_at(self, time: float) -> Mapping[str, Setting] | None:
        """The settings as they stood at this time, if the format dates them."""
        return None

    @property
    def correction_keys(self) -> frozenset[str]:
        """The keys under which a correction of the user's could change the drafts last made."""
        return frozenset()

    @property
    def problems(self) -> Sequence[str]:
        """Damage found and limits reached, each as a sentence for the user."""
        return ()

    @property
    def transcript(self) -> bytes | None:
        """Console output that the file holds inside its own format, for the log view."""
        return None


@frozen(kw_only=True, eq=False)
class Format:
    """How to recognise one kind of file, and how its writer changes it.

    `append`: it grows, and one reader is fed each new byte.
    `rewrite`: it grows too, but may be written afresh with the same data; then a new reader takes it all.
    `database`: the reader opens `Origin.local_path` itself, in `drafts`, and is fed nothing.
    """

    name: str
    # Given the path and the file's first bytes, of which there may be none yet.
    claims: Callable[[PurePosixPath, bytes], bool]
    reader: Callable[[Origin], Reader]
    access: Literal["append", "rewrite", "database"] = "append"
    # Text is decompressed and turned into UTF-8 before it is fed, and can be shown in the log view.
    is_text: bool = False
    # A tracker's values win over a console's. A config is no run by itself.
    kind: Literal["console", "tracker", "config"] = "console"
    # For a store that spreads a run over several files: from the path of one, what they all share.
    home: Callable[[PurePosixPath], PurePosixPath] | None = None
    # The tracker gives each run an id, so whatever shares a draft or a `home` is one run.
    has_run_id: bool = False
