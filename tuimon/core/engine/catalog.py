"""What the engine publishes: a snapshot, and the files behind its runs.

It never changes, so any thread may read it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import NamedTuple

from tuimon.core.engine.reports import Contents, FileSpec
from tuimon.core.formats.base import Format
from tuimon.core.frozen import frozen
from tuimon.core.io.follower import Position
from tuimon.core.io.logtext import FollowedText, HeldText, LogText
from tuimon.core.io.targets import Location
from tuimon.core.model import Run, Snapshot
from tuimon.core.runs.join import Group
from tuimon.core.settings import Settings


class FileInfo(NamedTuple):
    spec: FileSpec
    contents: Contents


@frozen(kw_only=True)
class Inspection:
    """What was made of one file or folder, for `tuimon explain`."""

    source: str
    is_folder: bool
    # None for a folder, and for a file of no format that tuimon reads.
    format: Format | None
    settings: Settings
    # Decompressed and in UTF-8, as its reader took it.
    text: LogText
    # The runs that it is part of, each with its files and the reasons for joining them.
    runs: list[tuple[Run, Group]]


@frozen(eq=False)
class Catalog:
    snapshot: Snapshot
    # By source.
    files: Mapping[str, FileInfo] = field(default_factory=dict)
    # By the run's id.
    groups: Mapping[str, Group] = field(default_factory=dict)

    def log(self, source: str) -> LogText:
        """The text of one of a run's `logs`, as far as it had been written."""
        return open_log(source, lambda: self)

    def location_of(self, run: Run) -> Location | None:
        """Where the run's main file lies."""
        group = self.groups.get(run.id)
        sources = sources_of(group) if group else []
        return self.files[sources[0]].spec.location if sources and sources[0] in self.files else None

    def inspect(self, location: Location) -> Inspection:
        """What was made of a target."""
        inside = (location.id.rstrip("/") + "/", location.source + "/")
        sources = set()
        for source, (spec, contents) in self.files.items():
            if spec.location.id == location.id:
                runs, text = self._runs_of({source}), self.log(source)
                return Inspection(
                    source=source,
                    is_folder=False,
                    format=contents.format,
                    settings=spec.settings,
                    text=text,
                    runs=runs,
                )
            if spec.location.id.startswith(inside) or source.startswith(inside):
                sources.add(source)
        runs = self._runs_of(sources)
        return Inspection(
            source=location.source,
            is_folder=True,
            format=None,
            settings=Settings(),
            text=HeldText(bytes),
            runs=runs,
        )

    def _runs_of(self, sources: set[str]) -> list[tuple[Run, Group]]:
        runs = ((run, self.groups[run.id]) for run in self.snapshot.runs)
        return [(run, group) for run, group in runs if not sources.isdisjoint(sources_of(group))]


def sources_of(group: Group) -> list[str]:
    """The files of a run, the main one first."""
    return list(dict.fromkeys(member.source for member in group.members)) or list(group.logs)


def open_log(source: str, latest: Callable[[], Catalog]) -> LogText:
    """A file's text, which grows as `latest` gives newer catalogs. It is empty once the file is forgotten."""

    def contents() -> Contents:
        info = latest().files.get(source)
        return info.contents if info else Contents()

    def position() -> Position | None:
        return contents().position

    info = latest().files.get(source)
    if info is None or info.contents.transcript is not None:
        return HeldText(lambda: contents().transcript or b"")
    return FollowedText(info.spec.location.files, position)
