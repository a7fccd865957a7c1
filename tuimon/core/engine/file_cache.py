"""What was read of one file, kept between runs of tuimon so that only new bytes are parsed or fetched.

There are two entries. The drafts serve a file that has not changed, with no reader at all. The reader's state
serves one that has grown. Both are keyed by everything besides the bytes that a reading depends on, but for
the user's corrections: a reader's state does not depend on those, and the drafts note the ones that applied.
"""

from __future__ import annotations

from typing import NamedTuple

from google_crc32c import extend as extend_crc32c

from tuimon.core.engine.cache_keys import cache_key, reading_environment
from tuimon.core.engine.feeder import Feeder
from tuimon.core.engine.reports import Contents, FileSpec
from tuimon.core.engine.saved_contents import SavedContents, pack_contents, unpack_contents
from tuimon.core.engine.workers import IoTimer
from tuimon.core.io.content import Content
from tuimon.core.io.files import Stat
from tuimon.core.io.follower import Follower, Part, Position
from tuimon.core.readers import FORMATS
from tuimon.core.settings import Correction
from tuimon.core.store.cache import DiskCache
from tuimon.core.store.saved import saved_type

# A smaller local file is read as quickly as its entry.
_MIN_LOCAL_BYTES = 1 << 10
# The drafts of a larger file take about as long to load as to derive from its reader, and would double its
# entry.
_MAX_DRAFTS_BYTES = 8 << 20
# A smaller local file that has been silent this long is unlikely to grow, and cheap to parse if it does.
_SMALL_BYTES, _SILENT_SECONDS = 1 << 18, 3600
# A file can change again without a new time stamp within this long of a write. SFTP has whole seconds.
_STAMP_RESOLUTION = 2.0
_CHECKSUM_BYTES = 1 << 22


@saved_type
class CachedDrafts(NamedTuple):
    stat: Stat
    # Whether the file's stamp was old enough to prove, by staying the same, that the file has.
    is_stamp_reliable: bool
    contents: SavedContents
    # The keys under which a correction would apply to the file, or None for any; and those that did.
    correction_keys: frozenset[str] | None
    corrections: tuple[Correction, ...]


@saved_type
class CachedReader(NamedTuple):
    is_stamp_reliable: bool
    format: int
    position: Position
    state: object


class FileCache:
    def __init__(self, disk: DiskCache, spec: FileSpec) -> None:
        self.spec = spec
        self._disk = disk
        location = self._location = spec.location
        self._is_local = not location.files.prefix
        names = (location.id, location.source, spec.is_named)
        settings = vars(spec.settings) | {"alerts": (), "objective": None, "corrections": ()}
        self._key = cache_key(reading_environment(), names, settings)

    def has_entry(self) -> bool:
        """Whether the file was cached at some time. It may have changed since."""
        return self._disk.has(self._key) or self._disk.has(self._key + "-reader")

    def digest(self, feeder: Feeder, modified: float, *, is_final: bool) -> str | None:
        """For `Contents.digest`, of a feeder that has reached the end of its file."""
        if feeder.format.access == "database":
            return None
        position = feeder.follower.position()
        parts = [(part.offset, part.checksum) for part in position.parts]
        corrections = (
            self._corrections(feeder.reader.correction_keys) if self.spec.settings.corrections else ()
        )
        return cache_key(self._key, parts, position.spans, modified, is_final, corrections)

    def contents(self, stat: Stat) -> Contents | None:
        """What was read from the file, if it has not changed since."""
        entry = self._disk.get(self._key) if self._is_worth_it(stat) else None
        if not isinstance(entry, CachedDrafts) or entry.stat != stat:
            return None
        if entry.corrections != self._corrections(entry.correction_keys):
            return None
        contents = unpack_contents(entry.contents)
        if entry.is_stamp_reliable or (
            contents.position and self._still_begins_with(contents.position, stat)
        ):
            return contents
        return None

    def feeder_for(self, stat: Stat, timer: IoTimer) -> Feeder | None:
        """A feeder that has read the start of what the file holds now."""
        entry = self._reader() if self._is_worth_it(stat) else None
        if entry is None:
            return None
        is_unchanged = entry.is_stamp_reliable and entry.position.parts[0].stat == stat
        is_valid = is_unchanged or self._still_begins_with(entry.position, stat)
        if not is_valid:
            return None
        feeder = self._restore(entry, entry.position, timer)
        if stat.size <= _MAX_DRAFTS_BYTES:
            feeder.cached_bytes = None  # a small entry is brought up to date at once
        return feeder

    def feeder_at(self, position: Position, timer: IoTimer) -> Feeder | None:
        """The feeder behind cached contents, unless its entry has been replaced or dropped."""
        entry = self._reader()
        if entry is None:
            return None
        cached, wanted = entry.position.parts[0], position.parts[0]
        is_same = (cached.offset, cached.checksum) == (wanted.offset, wanted.checksum)
        return self._restore(entry, position, timer) if is_same else None

    def store(self, contents: Contents, feeder: Feeder, stat: Stat, now: float) -> None:
        """Keep a reading that has reached the end of the file, if a fresh reading would give the same."""
        feeder.cached_bytes = feeder.follower.bytes_read
        if not self._is_worth_it(stat) or not _is_one_whole_file(feeder.follower, stat):
            return
        if stat.size <= _MAX_DRAFTS_BYTES:
            self._store_contents(contents, feeder.reader.correction_keys, stat, now)
        is_settled = self._is_local and stat.size < _SMALL_BYTES and now - stat.modified > _SILENT_SECONDS
        if not is_settled or contents.ends_in_mid_line:
            format, position = FORMATS.index(feeder.format), feeder.follower.position()
            entry = CachedReader(_is_stamp_reliable(stat, now), format, position, feeder.reader.save())
            self._disk.put(self._key + "-reader", entry)

    def store_skipped(self, contents: Contents, stat: Stat, now: float) -> None:
        """Keep the finding that the file holds no training."""
        if self._is_worth_it(stat) and _is_stamp_reliable(stat, now):
            self._store_contents(contents, None, stat, now)

    def _store_contents(
        self, contents: Contents, keys: frozenset[str] | None, stat: Stat, now: float
    ) -> None:
        is_reliable = _is_stamp_reliable(stat, now)
        entry = CachedDrafts(stat, is_reliable, pack_contents(contents), keys, self._corrections(keys))
        self._disk.put(self._key, entry)

    def _corrections(self, keys: frozenset[str] | None) -> tuple[Correction, ...]:
        stored = self.spec.settings.corrections
        return tuple(each for each in stored if keys is None or each.key in keys or each.text_key in keys)

    def _restore(self, entry: CachedReader, position: Position, timer: IoTimer) -> Feeder:
        format = FORMATS[entry.format]
        feeder = Feeder(
            Follower.at(self._location.files, position, is_text=format.is_text), format, self.spec
        )
        with timer.paused():
            feeder.reader.restore(entry.state)
        feeder.cached_bytes = position.bytes_read
        return feeder

    def _reader(self) -> CachedReader | None:
        if not self._disk.has(self._key + "-reader"):
            return None
        _import_readers()
        entry = self._disk.get(self._key + "-reader")
        return entry if isinstance(entry, CachedReader) else None

    def _is_worth_it(self, stat: Stat) -> bool:
        return not self._is_local or stat.size >= _MIN_LOCAL_BYTES

    def _still_begins_with(self, position: Position, stat: Stat) -> bool:
        """A local file is compared in full.

        Of a host's, only the first and the last bytes that were read are.
        """
        known, content = position.parts[0], Content(self._location.files, self._location.path)
        if not self._is_local:
            is_rewritten = stat.size == known.stat.size and stat != known.stat
            return not is_rewritten and Part.at(content.files, known).is_in(content)
        checksum = 0
        with content.open() as read:
            for start in range(0, known.offset, _CHECKSUM_BYTES):
                checksum = extend_crc32c(checksum, read(start, min(_CHECKSUM_BYTES, known.offset - start)))
        return checksum == known.checksum


def _is_stamp_reliable(stat: Stat, now: float) -> bool:
    return now - stat.changed > _STAMP_RESOLUTION


def _is_one_whole_file(follower: Follower, stat: Stat) -> bool:
    position = follower.position()
    part = position.parts[0]
    is_whole = len(position.spans) == 1 and position.bytes_read == part.offset > 0 and not follower.is_waiting
    return is_whole and part.path == position.path and part.stat == stat and not follower.part.content.problem


def _import_readers() -> None:
    """A saved reader can be loaded only once its types are known, and the text reader is imported late."""
    import tuimon.core.readers.text  # noqa: F401
