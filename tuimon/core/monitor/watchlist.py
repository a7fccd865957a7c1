"""Every file and folder that is watched, and the folders' listings that add to them."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice
from threading import Lock

from tuimon.core import limits
from tuimon.core.monitor import pace
from tuimon.core.monitor.crew import Crew, Task
from tuimon.core.monitor.inbox import Inbox, bug
from tuimon.core.monitor.tracked import TrackedFile
from tuimon.core.settings import Settings, SettingsError, user_settings
from tuimon.core.sources import discovery
from tuimon.core.sources.files import Entry, LocalFiles, Stat, reason
from tuimon.core.sources.rotation import rotated_from
from tuimon.core.sources.targets import Place, Target

# So many reads may hang on one volume before its other files have to wait.
_THREADS = 64
# A folder's stamp can be too coarse to show a change that came this soon after the last.
_STAMP_GRAIN = 2.5


class Watchlist:
    def __init__(self) -> None:
        self.inbox = Inbox()
        # Whether someone is waiting for first results. Otherwise only the final ones are made.
        self.is_live = True
        self.files: dict[str, TrackedFile] = {}
        self._crews: dict[object, Crew] = {}
        self.tasks: dict[str, Task] = {}
        self._lock = Lock()
        self._settings: dict[str, Settings] = {}
        try:
            self._user_settings = user_settings()
        except SettingsError as error:
            self._user_settings = Settings()
            self.inbox.report(self, str(error))

    def watch(self, target: Target) -> None:
        # A host has one connection, which serves one request at a time.
        crew = self._crew(target.volume, _THREADS if isinstance(target.place.files, LocalFiles) else 1)
        scope = Scope(self, target.folder, self._settings_of(target), crew)
        place = target.place
        scope.add(
            place, Folder(scope, place) if target.is_folder else TrackedFile(scope, place, is_named=True)
        )

    def add_errand(self, name: str, task: Task) -> None:
        """A task with a thread of its own."""
        self.tasks[name] = task
        self._crew(task, 1).add(task)

    def tend(self) -> list[str]:
        """Keep the threads at work. Returns the sources of the files that a hang is holding up."""
        held_up = [task for crew in self._crews.values() for task in crew.tend()]
        return [task.place.source for task in held_up if isinstance(task, TrackedFile)]

    def begin_round(self) -> None:
        for crew in self._crews.values():
            crew.round()

    def is_round_over(self) -> bool:
        """One crew's task can start another crew, so all are asked twice."""
        for crew in self._crews.values():
            crew.tend(repeats=False)
        return all(crew.is_idle for _ in range(2) for crew in self._crews.values())

    def share_read(self) -> float:
        """Of the bytes of all known files."""
        sizes = [(file.pulse.stat.size, file) for file in self.files.copy().values() if file.pulse.stat]
        unread = sum(max(0, size - file.follower.given) for size, file in sizes if file.reading.partial)
        return 1 - unread / total if (total := sum(size for size, _ in sizes)) else 0.0

    def stop(self) -> None:
        for crew in self._crews.values():
            crew.stop()
        self.inbox.rang.set()

    def _crew(self, volume: object, threads: int) -> Crew:
        with self._lock:
            crew = self._crews.get(volume) or Crew(threads, self.inbox.rang.set)
            self._crews = self._crews | {volume: crew}
            return crew

    def _settings_of(self, target: Target) -> Settings:
        folder = target.folder.id
        if folder not in self._settings:
            try:
                self._settings[folder] = self._user_settings.overlaid(target.settings())
            except SettingsError as error:
                self._settings[folder] = self._user_settings
                self.inbox.report(("settings", folder), str(error))
        return self._settings[folder]


class Scope:
    """What the files of one target share."""

    def __init__(self, watchlist: Watchlist, root: Place, settings: Settings, crew: Crew) -> None:
        self.root = root
        self.settings = settings
        self.crew = crew
        self.inbox = watchlist.inbox
        self.clock = pace.Clock()
        self._watchlist = watchlist

    @property
    def is_live(self) -> bool:
        return self._watchlist.is_live

    @property
    def watched(self) -> int:
        return len(self._watchlist.tasks)

    def task_at(self, place: Place) -> Task | None:
        return self._watchlist.tasks.get(place.id)

    def add(self, place: Place, task: Task) -> None:
        """Whatever several targets or links lead to is watched once."""
        if self._watchlist.tasks.setdefault(place.id, task) is task:
            if isinstance(task, TrackedFile):
                self._watchlist.files[place.source] = task
            self.crew.add(task)

    def forget(self, place: Place) -> None:
        del self._watchlist.tasks[place.id]

    def neighbours(self, file: TrackedFile) -> Iterator[TrackedFile]:
        """The other files of its file system."""
        for other in self._watchlist.files.copy().values():
            if other is not file and other.place.files is file.place.files:
                yield other


class Folder(Task):
    def __init__(self, scope: Scope, place: Place, *, is_late: bool = False) -> None:
        self._scope = scope
        self._place = place
        self._is_late = is_late
        self._stat: Stat | None = None
        self._changed = self._listed = 0.0
        self._crowding: str | None = None

    def step(self) -> float | None:
        scope, place, now = self._scope, self._place, time.time()
        is_root = place is scope.root
        try:
            self._look(now)
            problem = self._crowding
        except OSError as error:
            if isinstance(error, FileNotFoundError | NotADirectoryError) and not is_root:
                scope.forget(place)
                scope.inbox.report(self, None)
                return None
            problem = reason(error) if is_root or not isinstance(error, ConnectionError) else None
        except Exception as error:
            problem = bug("listing", place.source, error)
        scope.inbox.report(self, problem and f"{place.source}: {problem}")
        # Listing a large folder is too dear to do twice a second.
        cost = min(20 * (time.time() - now), 4) if self._listed == now else 0
        return max(cost, 0.5 if is_root else pace.interval(now - self._changed, scope.watched))

    def _look(self, now: float) -> None:
        stat = self._place.files.stat(self._place.path)
        if stat != self._stat:
            self._changed = now if self._stat else min(now, stat.changed)
        elif self._listed > self._changed + _STAMP_GRAIN:
            return
        self._list()
        self._stat, self._listed, self._is_late = stat, now, True

    def _list(self) -> None:
        found = list(self._place.files.entries(self._place.path))
        names = {entry.name for entry in found}
        if discovery.is_environment(names) and self._place is not self._scope.root:
            return
        rotated = set(map(rotated_from, names))
        wanted = [
            entry
            for entry in found
            if (
                discovery.is_wanted_folder(entry.name)
                if entry.is_folder
                else discovery.is_wanted_file(entry.name, names)
            )
        ]
        if len(wanted) > limits.FILES_PER_FOLDER:
            self._crowding = (
                f"past the limit of {limits.FILES_PER_FOLDER:,} files in a folder; the rest are not read"
            )
        wanted.sort(key=lambda entry: (not discovery.is_log_name(entry.name), entry.name))
        for entry in islice(wanted, limits.FILES_PER_FOLDER):
            if place := self._place_of(entry):
                self._add(place, entry, has_earlier_parts=entry.name in rotated)

    def _place_of(self, entry: Entry) -> Place | None:
        place = self._place.child(entry.name)
        globs = self._scope.settings.exclude
        if any(
            fnmatchcase(name, glob.rstrip("/")) for glob in globs for name in (place.relative, entry.name)
        ):
            return None
        if not entry.is_link:
            return place
        real, root = place.files.resolve(place.path), self._scope.root.path
        # What lies inside is found under its own name, and a link to a folder above would take in everything.
        return None if posixpath.commonpath([real, root]) in (real, root) else replace(place, path=real)

    def _add(self, place: Place, entry: Entry, *, has_earlier_parts: bool) -> None:
        scope = self._scope
        known = scope.task_at(place)
        if entry.is_folder:
            task: Task = known or Folder(scope, place, is_late=self._is_late)
        else:
            task = known or TrackedFile(scope, place, is_late=self._is_late)
        if isinstance(task, TrackedFile) and has_earlier_parts:
            task.has_earlier_parts = True
        if not known:
            scope.add(place, task)
