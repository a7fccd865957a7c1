"""Every watched file and folder, each once, by its id. It applies the results that workers return."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from tuimon.core.engine.activity import ClockSkew, WriteHistory
from tuimon.core.engine.catalog import FileInfo
from tuimon.core.engine.listing import Listing
from tuimon.core.engine.options import EngineOptions
from tuimon.core.engine.reports import FileReport, FileSpec, FileState
from tuimon.core.engine.tailer import FileTailer
from tuimon.core.engine.watched import WatchedFile, WatchedFolder, WatchedPath
from tuimon.core.io.files import Files, Stat
from tuimon.core.io.follower import Position
from tuimon.core.io.pipe import Pipe
from tuimon.core.io.targets import Location, Target
from tuimon.core.settings import Settings
from tuimon.core.store.cache import user_cache

# The highest share of reading that is shown, since runs are still missing when their last byte is read.
MOST_READ = 0.99


class Registry:
    """An id is a real path, so whatever several targets or links lead to is watched once.

    A source is the path as the user would type it. Series and events name their file by it, so each file
    keeps the one that it was found under, and no two share one.
    """

    def __init__(self, options: EngineOptions) -> None:
        self.cache = user_cache() if options.use_cache else None
        self._overrides = Settings(alerts=options.alerts, objective=options.objective)
        self._settings: dict[Target, Settings] = {}
        self._changes: list[Callable[[Settings], Settings]] = []
        self.files: dict[str, WatchedFile] = {}
        self.folders: dict[str, WatchedFolder] = {}
        # By source. The values are immutable, so a copy can go to other threads.
        self.infos: dict[str, FileInfo] = {}
        self._by_source: dict[str, WatchedPath] = {}
        self._names_by_folder: dict[str, set[str]] = defaultdict(set)
        self._positions: dict[Files, dict[str, Position | None]] = defaultdict(dict)
        self._skews: dict[Target, ClockSkew] = defaultdict(ClockSkew)
        self._target_problems: dict[str, None] = {}
        self._troubled_folders: dict[WatchedFolder, None] = {}
        self._relinked: list[WatchedFile] = []

    @property
    def problems(self) -> list[str]:
        """Mistakes in settings, and folders that cannot be listed."""
        folders = (f"{each.location.source}: {each.problem}" for each in self._troubled_folders)
        return [*self._target_problems, *folders]

    def file_at(self, source: str) -> WatchedFile:
        file = self._by_source[source]
        assert isinstance(file, WatchedFile)
        return file

    def add_target(self, target: Target, now: float) -> list[WatchedPath]:
        """Returns the new record, or none if the path is watched already."""
        self._target_problems |= dict.fromkeys(target.problems)
        if self._is_watched(target.location):
            return []
        settings = target.settings.overlaid(self._overrides)
        for change in self._changes:
            settings = change(settings)
        self._settings[target] = settings
        if target.is_folder:
            return [self._add_folder(target.location, target, is_late=False)]
        return [self._add_file(target.location, target, None, now, is_named=True, is_late=False)]

    def change_settings(self, change: Callable[[Settings], Settings]) -> list[WatchedFile]:
        """Change the settings of every target, present and future.

        Returns the files that must take a step.
        """
        self._changes.append(change)
        self._settings = {target: change(settings) for target, settings in self._settings.items()}
        changed = [file for file in self.files.values() if file.spec.settings != self._settings[file.target]]
        for file in changed:
            file.spec = replace(file.spec, settings=self._settings[file.target])
            file.has_new_settings = True
        return changed

    def mark_named(self, source: str) -> WatchedFile | None:
        """Have a file read from its start, as one that the user named. Returns it if it must take a step."""
        file = self._by_source.get(source)
        if not isinstance(file, WatchedFile) or file.spec.is_named:
            return None
        file.spec = replace(file.spec, is_named=True, is_late=False)
        file.tailer, file.keep_in_memory = FileTailer(file.spec), True
        return file

    def apply_listing(self, folder: WatchedFolder, listing: Listing, now: float) -> list[WatchedPath]:
        """Returns the records of what is new in the folder."""
        if listing.is_gone:
            self.remove(folder)
            return []
        folder.problem = listing.problem
        self._troubled_folders.pop(folder, None)
        if listing.problem:
            self._troubled_folders[folder] = None
        if listing.stat and listing.stat != folder.stat:
            folder.changed = now if folder.listed else min(now, listing.stat.changed)
        folder.stat = listing.stat
        added: list[WatchedPath] = []
        for found in listing.found:
            location, target, is_late = found.location, folder.target, folder.is_late
            if not self._is_watched(location):
                if found.is_folder:
                    added.append(self._add_folder(location, target, is_late=is_late))
                else:
                    added.append(
                        self._add_file(location, target, found.stat, now, is_named=False, is_late=is_late)
                    )
            if found.has_rotated_parts and location.id in self.files:
                self.files[location.id].has_rotated_parts = True
        if listing.stat:
            folder.listed, folder.is_late = now, True
        return added

    def apply_report(self, file: WatchedFile, report: FileReport, now: float) -> None:
        """`now` is when the step began."""
        file.report = report
        file.existing |= report.existing
        file.memory.record(report.writer_pid, report.writer_memory, now)
        if report.error is None and file.history.record(report.stat, now):
            file.keep_in_memory = True
        self._index(file)

    def remove(self, item: WatchedPath) -> None:
        location = item.location
        del self._by_source[location.source]
        if isinstance(item, WatchedFolder):
            del self.folders[location.id]
            self._troubled_folders.pop(item, None)
            return
        del self.files[location.id], self.infos[location.source], self._positions[item.files][location.path]
        folder = posixpath.dirname(location.id)
        self._names_by_folder[folder].discard(location.name)
        if not self._names_by_folder[folder]:
            del self._names_by_folder[folder]

    def take_relinked(self) -> list[WatchedFile]:
        """The files that have lost their link since the last call, and so go by another name."""
        relinked, self._relinked = self._relinked, []
        return relinked

    def names_in(self, folder: WatchedFolder) -> frozenset[str]:
        """The names of the folder's files that are watched."""
        return frozenset(self._names_by_folder.get(folder.location.id, ()))

    def neighbours(self, file: WatchedFile) -> Mapping[str, Position | None]:
        """A copy of the positions of its file system's files, if its next step may need them."""
        state = file.contents.state
        is_open = state in (FileState.PROBING, FileState.FOLLOWING)
        may_need = file.spec.is_late or file.has_rotated_parts or state is FileState.EMPTY
        return dict(self._positions[file.files]) if may_need and not is_open else {}

    def watched_paths(self, file: WatchedFile) -> list[str]:
        """The watched paths that may be rotated parts of this file."""
        if not file.has_rotated_parts:
            return []
        folder = posixpath.dirname(file.location.path)
        names = self._names_by_folder[posixpath.dirname(file.location.id)]
        return [posixpath.join(folder, name) for name in names if name.startswith(file.location.name)]

    def share_read(self) -> float:
        """The share of all known bytes that has been read."""
        total = unread = 0
        for file in self.files.values():
            total += file.size
            if file.report.is_partial:
                position = file.contents.position
                unread += max(0, file.size - (position.bytes_read if position else 0))
        return 1 - unread / total if total else 0.0

    def _is_watched(self, location: Location) -> bool:
        return location.id in self.files or location.id in self.folders

    def _add_folder(self, location: Location, target: Target, *, is_late: bool) -> WatchedFolder:
        folder = WatchedFolder(self._with_unique_source(location), target, is_late=is_late)
        self.folders[location.id] = self._by_source[folder.location.source] = folder
        return folder

    def _add_file(
        self,
        location: Location,
        target: Target,
        stat: Stat | None,
        now: float,
        *,
        is_named: bool,
        is_late: bool,
    ) -> WatchedFile:
        location = self._with_unique_source(location)
        cache = None if isinstance(location.files, Pipe) else self.cache
        spec = FileSpec(
            location=location,
            settings=self._settings[target],
            is_named=is_named,
            is_late=is_late,
            cache=cache,
        )
        file = WatchedFile(spec, target, WriteHistory(self._skews[target], stat, now))
        self.files[location.id] = self._by_source[location.source] = file
        self._names_by_folder[posixpath.dirname(location.id)].add(location.name)
        self._index(file)
        return file

    def _index(self, file: WatchedFile) -> None:
        self.infos[file.location.source] = FileInfo(file.spec, file.contents)
        self._positions[file.files][file.location.path] = file.contents.position

    def _with_unique_source(self, location: Location) -> Location:
        """A source is taken if it names a link that used to lead elsewhere.

        Both ends then show their real paths.
        """
        if location.source not in self._by_source:
            return location
        for source, item in self._by_source.items():
            if source == location.source or source.startswith(f"{location.source}/"):
                item.has_lost_its_link = True
                if isinstance(item, WatchedFile):
                    self._relinked.append(item)
        source = location.id
        while source in self._by_source:  # the link has been replaced by a real file
            source = posixpath.join(posixpath.dirname(source), ".", location.name)
        return replace(location, source=source)
