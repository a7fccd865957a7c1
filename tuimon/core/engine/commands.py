"""The messages that other threads put on the coordinator's queue."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future

from tuimon.core.engine.dispatcher import WorkItem
from tuimon.core.engine.poller import Result
from tuimon.core.frozen import frozen
from tuimon.core.settings import Settings


@frozen
class Focus:
    """These runs are in view, the selected one first."""

    run_ids: tuple[str, ...]


@frozen
class RequestSnapshot:
    """The caller is ready to draw.

    The next snapshot that differs is published, and no more until it asks again.
    """


@frozen
class CatchUp:
    """Read everything to its present end, publish it, and then resolve `done`."""

    done: Future[None]


@frozen
class ChangeSettings:
    """Apply a pure function to the settings of every target."""

    change: Callable[[Settings], Settings]


@frozen
class OpenSkipped:
    """Read a file that was passed over as though the user had named it."""

    path: str


@frozen
class JobFinished:
    job: WorkItem
    # An exception here is a fault in tuimon: jobs report the errors of files in their results.
    result: Result | Exception


@frozen
class Stop:
    pass


Command = Focus | RequestSnapshot | CatchUp | ChangeSettings | OpenSkipped | JobFinished | Stop
