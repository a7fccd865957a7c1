"""What the detectors found in each run, kept between runs of tuimon.

Their results depend on a run's files and settings alone. Its status also depends on the time and on its
process, so that is never cached.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from tuimon.core.diagnosis.analysis import Detections
from tuimon.core.engine.cache_keys import cache_key, reading_environment
from tuimon.core.engine.reports import FileState
from tuimon.core.engine.watched import WatchedFile
from tuimon.core.runs.group import Group
from tuimon.core.settings import Settings
from tuimon.core.store import saved
from tuimon.core.store.cache import DiskCache


class RunCache:
    """The runs of one list of targets share an entry, so that only making this object waits for the disk."""

    def __init__(self, disk: DiskCache, target_ids: Iterable[str]) -> None:
        self._disk = disk
        self._key = cache_key(reading_environment(), sorted(target_ids)) + "-runs"
        # By the run's id: its digest, and its detections in the saved form.
        self._runs: dict[str, tuple[str, bytes]] = disk.get(self._key) or {}
        self._has_changed = False

    def detections(self, run_id: str, digest: str, detect: Callable[[], Detections]) -> Detections:
        """Those that were kept under this digest, or else what `detect` gives."""
        known_digest, data = self._runs.get(run_id, ("", b""))
        if known_digest == digest:
            known: Detections = saved.loads(data)
            return known
        found = detect()
        # Detecting again puts a fault's traceback into the debug log.
        if not found.problems:
            self._runs[run_id], self._has_changed = (digest, saved.dumps(found)), True
        return found

    def take_write(self, run_ids: Collection[str]) -> Callable[[], None] | None:
        """A job for any thread that stores the results of these runs, or None if there is nothing new."""
        if not self._has_changed:
            return None
        self._runs = {id: entry for id, entry in self._runs.items() if id in run_ids}
        self._has_changed = False
        return partial(self._disk.put, self._key, dict(self._runs))


def run_digest(group: Group, files: Sequence[WatchedFile], settings: Settings) -> str | None:
    """Stands for all that the run's draft is made from. None unless every file has a digest."""
    digests = ["empty" if file.contents.state is FileState.EMPTY else file.contents.digest for file in files]
    if not digests or not all(digests):
        return None
    members = [(member.source, member.key, vars(member.role)) for member in group.members]
    return cache_key(digests, members, vars(settings) | {"corrections": ()})
