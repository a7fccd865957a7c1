"""Lists a watched folder on a worker, and returns the files and folders in it that are worth reading."""

from __future__ import annotations

import posixpath
from collections.abc import Collection
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from tuimon.core import limits
from tuimon.core.engine.errors import report_bug
from tuimon.core.frozen import frozen
from tuimon.core.io import discovery
from tuimon.core.io.files import FolderEntry, Stat, reason
from tuimon.core.io.rotation import rotated_from
from tuimon.core.io.targets import Location, Target
from tuimon.core.readers import format_for


@frozen
class FoundPath:
    location: Location
    is_folder: bool
    # None for a folder, for a file that was already known, and where stat fails.
    stat: Stat | None = None
    has_rotated_parts: bool = False


@frozen(kw_only=True)
class Listing:
    """The result of listing one folder."""

    stat: Stat | None = None
    found: tuple[FoundPath, ...] = ()
    is_gone: bool = False
    problem: str | None = None


def list_folder(target: Target, folder: Location, known_names: Collection[str]) -> Listing:
    """`known_names` are the files in it that are watched already. Errors are returned, and never raised."""
    is_root = folder.id == target.location.id
    try:
        return _list(target, folder, known_names, is_root)
    except (FileNotFoundError, NotADirectoryError) as error:
        return Listing(problem=reason(error)) if is_root else Listing(is_gone=True)
    except ConnectionError as error:
        # One message for each target is enough.
        return Listing(problem=reason(error) if is_root else None)
    except OSError as error:
        return Listing(problem=reason(error))
    except Exception as error:
        return Listing(problem=report_bug("listing", folder.source, error))


def _list(target: Target, folder: Location, known_names: Collection[str], is_root: bool) -> Listing:
    stat = folder.files.stat(folder.path)
    entries = list(folder.files.entries(folder.path))
    names = {entry.name for entry in entries}
    if discovery.is_environment(names) and not is_root:
        return Listing(stat=stat)
    rotated_logs = set(map(rotated_from, names))
    # In the middle of a rotation a log can be missing, and its parts are still its own.
    names |= {name for name in rotated_logs if name and name in known_names}
    wanted = [entry for entry in entries if _is_wanted(folder, entry, names)]
    wanted.sort(key=lambda entry: (not discovery.is_log_name(entry.name), entry.name))
    problem = folder.files.unlisted(folder.path)
    if len(wanted) > limits.FILES_PER_FOLDER:
        problem = f"past the limit of {limits.FILES_PER_FOLDER:,} files in a folder; the rest are not read"
        del wanted[limits.FILES_PER_FOLDER :]
    located = [(entry, location) for entry in wanted if (location := _locate(target, folder, entry))]
    unknown = [
        location.path
        for entry, location in located
        if not (entry.is_folder or entry.stat or entry.name in known_names)
    ]
    results = zip(unknown, folder.files.stat_many(unknown), strict=True)
    stats = {path: result for path, result in results if isinstance(result, Stat)}
    found = (
        FoundPath(
            location, entry.is_folder, entry.stat or stats.get(location.path), entry.name in rotated_logs
        )
        for entry, location in located
    )
    return Listing(stat=stat, found=tuple(found), problem=problem)


def _is_wanted(folder: Location, entry: FolderEntry, names: Collection[str]) -> bool:
    if entry.is_folder:
        return discovery.is_wanted_folder(entry.name)
    if discovery.is_wanted_file(entry.name, names):
        return True
    if not discovery.has_ambiguous_suffix(entry.name):
        return False
    # A tracker knows its own files by their paths, whatever host or metric name they end in.
    format = format_for(PurePosixPath(folder.id, entry.name), b"")
    return format is not None and format.home is not None


def _locate(target: Target, folder: Location, entry: FolderEntry) -> Location | None:
    """The entry's real location, or None if it is excluded or is found in another way."""
    location = folder.child(entry.name)
    for glob in target.settings.exclude:
        if any(fnmatchcase(name, glob.rstrip("/")) for name in (location.relative, entry.name)):
            return None
    if not entry.is_link:
        return location
    real, root = location.files.resolve(location.path), target.location.path
    # What lies inside is found under its own name, and a link to a folder above would take in everything.
    return None if posixpath.commonpath([real, root]) in (real, root) else replace(location, path=real)
