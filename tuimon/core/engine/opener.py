"""Finds out what a file is, from the cache or from its bytes, and prepares to read it."""

from __future__ import annotations

from math import inf
from pathlib import PurePosixPath
from typing import NamedTuple

from tuimon.core.draft import Draft
from tuimon.core.engine.detection import PROBE_BYTES, Screening, holds_training, may_be_data, screen
from tuimon.core.engine.feeder import Feeder
from tuimon.core.engine.file_cache import FileCache
from tuimon.core.engine.reports import Contents, FileSpec, FileState, ReadRequest
from tuimon.core.engine.workers import IoTimer
from tuimon.core.formats.base import Format
from tuimon.core.io.content import Content, is_binary
from tuimon.core.io.files import Stat
from tuimon.core.io.follower import Follower, Part
from tuimon.core.readers import format_for
from tuimon.core.store.copying import replace

NO_TRAINING = "no training was found in it"
_UNKNOWN_FORMAT = "not a log or a tracker's file that tuimon reads"


class Opened(NamedTuple):
    contents: Contents
    # None if there is nothing to read, or if the contents are complete from the cache.
    feeder: Feeder | None = None
    # For a file that is PROBING.
    screening: Screening = Screening.POSSIBLE


def open_cached(
    cache: FileCache, before: Contents, request: ReadRequest, stat: Stat, timer: IoTimer
) -> Opened | None:
    """None unless the cache has the file, or the start of it."""
    contents = cache.contents(stat)
    # Only a reader can take an unfinished last line as whole.
    if contents and not (contents.ends_in_mid_line and request.final_size is not None):
        return Opened(contents)
    feeder = cache.feeder_for(stat, timer)
    return Opened(_loading(cache.spec, before, feeder.format), feeder) if feeder else None


def open_afresh(spec: FileSpec, before: Contents, first: Part, stat: Stat, *, is_log: bool) -> Opened:
    """`first` is where to begin. `is_log`: its name or an earlier reading shows that it is one."""
    head = _sample(spec, first, is_log)
    format = format_for(PurePosixPath(spec.location.id.removesuffix(".gz")), head)
    if not head:
        return Opened(_empty(spec, before, format, first.content.problem))
    if format is None or (format.is_text and is_binary(head)):
        return Opened(skipped(spec, before, _UNKNOWN_FORMAT if is_binary(head) or spec.is_named else None))
    follower = Follower(spec.location.files, spec.location.path, is_text=format.is_text, first=first)
    if is_log or not may_be_data(format):
        return Opened(_loading(spec, before, format), Feeder(follower, format, spec))
    return _probe(spec, before, follower, format, stat)


def skipped(spec: FileSpec, before: Contents, reason: str | None) -> Contents:
    """`reason` is None for a file that is plainly no log, or that is read under another name."""
    return Contents(
        state=FileState.SKIPPED,
        is_listed=spec.is_named,
        skip_reason=reason,
        problems=(reason,) if reason and spec.is_named else (),
        generation=before.generation,
    )


def _probe(spec: FileSpec, before: Contents, follower: Follower, format: Format, stat: Stat) -> Opened:
    was_data = before.skip_reason == NO_TRAINING
    screening = screen(follower.part.content, stat.size, spec.settings, end_only=was_data)
    if screening is Screening.DATA:
        return Opened(skipped(spec, before, NO_TRAINING))
    feeder, loading = Feeder(follower, format, spec), _loading(spec, before, format)
    if holds_training(feeder.preview(stat), format, spec.settings, screening):
        return Opened(loading, feeder)
    if was_data and stat.size > PROBE_BYTES:
        return Opened(skipped(spec, before, NO_TRAINING))
    return Opened(replace(loading, state=FileState.PROBING), feeder, screening)


def _loading(spec: FileSpec, before: Contents, format: Format) -> Contents:
    """The earlier drafts stand until there are new ones."""
    is_listed = spec.is_log_by_name
    return replace(
        before,
        state=FileState.LOADING,
        format=format,
        is_listed=is_listed,
        has_backlog=True,
        skip_reason=None,
        problems=(),
    )


def _empty(spec: FileSpec, before: Contents, format: Format | None, problem: str | None) -> Contents:
    is_listed = spec.is_named or (spec.is_log_by_name and format is not None)
    return Contents(
        state=FileState.EMPTY,
        format=format,
        is_listed=is_listed,
        drafts=(Draft(),) if is_listed and format else (),
        problems=(problem,) if problem else (),
        generation=before.generation,
    )


def _sample(spec: FileSpec, first: Part, is_log: bool) -> bytes:
    """The first bytes of the log. Its oldest rotated part may be empty."""
    files, path = spec.location.files, spec.location.path
    longest_hole = inf if is_log else PROBE_BYTES
    head = first.content.sample(longest_hole)
    if head or first.content.path == path:
        return head
    try:
        return Content(files, path).sample(longest_hole)
    except FileNotFoundError:
        return b""
