"""What is known about a run from outside its log: file times, its process and its job."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field

from tuimon.core.frozen import frozen
from tuimon.core.model import Job

# A smaller timestamp counts from the start of the run, and is no date.
_EARLIEST_DATE = 1e9
# Longer than any difference between time zones.
_COPY_AGE = 2 * 86400


@frozen(kw_only=True)
class Liveness:
    """All times are Unix seconds on this machine's clock."""

    now: float
    # 0 if no file of the run has been read.
    last_write: float
    # When the run's files were seen to grow, oldest first; only the latest few hundred are kept.
    writes: tuple[float, ...] = ()
    # Whether the process that had the log open still lives. None if none was ever found.
    writer_alive: bool | None = None
    # False while the files cannot be read, so that silence proves nothing.
    reachable: bool = True
    disk_full: bool = False
    job: Job | None = None
    # The memory that the run's processes use, as (time, bytes), oldest first; and the most that they may.
    memory: tuple[tuple[float, float], ...] = ()
    memory_limit: float | None = None
    # Whether a checkpoint's path, as the log spells it, is on disk; None if that cannot be told. It is
    # called at each diagnosis for a bounded number of paths, so it must answer without blocking.
    path_exists: Callable[[str], bool | None] | None = field(default=None, compare=False)


def is_old_copy(last_stamp: float | None, last_write: float) -> bool:
    """Whether the log's own clock ends days before its file was written, as when an old log is copied."""
    return last_stamp is not None and _EARLIEST_DATE < last_stamp < last_write - _COPY_AGE
