"""One watched file: notices that it changed, reads what is new, and posts a reading."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tuimon.core.draft import Draft
from tuimon.core.monitor import pace
from tuimon.core.monitor.crew import Task
from tuimon.core.monitor.inbox import Reading, bug, logger
from tuimon.core.monitor.intake import Intake, identify, is_training
from tuimon.core.monitor.pulse import Pulse
from tuimon.core.sources.content import FINGERPRINT, Content
from tuimon.core.sources.discovery import is_log_name
from tuimon.core.sources.files import reason
from tuimon.core.sources.follower import Follower, Part
from tuimon.core.sources.rotation import earlier_parts
from tuimon.core.sources.targets import Place

if TYPE_CHECKING:
    from tuimon.core.monitor.watchlist import Scope

# A file that is not named like a log, and shows no training in this many bytes, is data.
_TRIAL_BYTES = 1 << 20
# The selected run draws this much before the others get their first look.
_HEAD_START = 4 << 20
# A file that was written this recently would soon have to be read again.
_RECENT = 600


class TrackedFile(Task):
    """`is_named`: the user asked for this very file. `is_late`: it appeared while its folder was watched."""

    def __init__(self, scope: Scope, place: Place, *, is_named: bool = False, is_late: bool = False) -> None:
        self.scope = scope
        self.place = place
        # The place of the file's run among those in view.
        self.rank: int | None = None
        self.is_parked = False
        self.has_earlier_parts = False
        self.checked = time.time()
        self.reading = Reading(partial=True)
        self.pulse = Pulse(place, scope.clock)
        self.follower = Follower(place.files, place.path, is_text=True)
        self.intake: Intake | None = None
        self._is_named = is_named
        self._is_late = is_late
        self._is_log = is_named or is_log_name(place.name)
        self._is_data = False
        self._is_read = False
        self._next_draft = 0.0

    @property
    def can_park(self) -> bool:
        """Whether the reader may be dropped: reading the file again would give all that it holds."""
        reading = self.reading
        is_quiet = not reading.life.writes or time.time() - reading.life.last_write > _RECENT
        is_whole = self.follower.given > 0 and len(self.follower.spans) == 1 and not self.pulse.is_deleted
        return is_quiet and is_whole and self.rank is None and not (reading.partial or reading.failure)

    def park(self, is_parked: bool) -> None:
        """A parked file keeps no reader. It is read again when it changes or comes into view."""
        if is_parked != self.is_parked:
            self.is_parked = is_parked
            self.scope.crew.rouse(self)

    def set_rank(self, rank: int | None) -> None:
        if rank != self.rank:
            self.rank, self.is_parked = rank, False
            self.scope.crew.rouse(self)

    def urgency(self) -> tuple[float, ...]:
        """Keeping up comes before loading: the selected run's start, a look at each other run, the rest."""
        rank = float("inf") if self.rank is None else self.rank
        if self._is_read or not self.reading.partial or self.pulse.stat is None:
            return 0, rank
        if rank == 0:
            return (1 if self.follower.given < _HEAD_START else 3,)
        return (4 if self.intake else 2), rank, not self._is_log, -self.pulse.stat.modified

    def step(self) -> float | None:
        now, before, is_broken = time.time(), self.reading, False
        try:
            has_more = self._look(now)
            self._note(failure=None)
            self.checked = now
        except OSError as error:
            self._is_read = has_more = False
            self._note(failure=reason(error), partial=False, is_listed=self._is_log)
        except Exception as error:
            is_broken = True
            self._note(failure=bug("reading", self.place.source, error), partial=False, is_listed=True)
        if self._is_data:
            self._note(partial=False)
        if self.reading.failure != before.failure:
            logger.info("%r: %s", self.place.source, self.reading.failure or "readable again")
        if self.reading is not before:
            self.scope.inbox.post(self.place.source, self.reading)
        if is_broken or self._is_data:
            self.intake = None
            return None
        quiet = now - self.pulse.life.last_write
        return 0 if has_more else pace.interval(quiet, self.scope.watched, is_focused=self.rank is not None)

    def _look(self, now: float) -> bool:
        """Returns whether another step should follow at once."""
        was_read, is_first = self._is_read, self.pulse.stat is None
        if was_read and self.reading.drafts != ():
            self.pulse.look_for_writer()
        if self.pulse.feel(self._paths(), now):
            self._is_read = self.is_parked = False
        if self.is_parked:
            self.intake = None
            self._note(drafts=None)
        elif self.reading.drafts is None and not self.intake:
            self._is_read = False
            self._note(partial=True)
        if is_first and self.pulse.stat and self.scope.is_live and not self._is_late:
            self._note(is_listed=self._is_log, life=self.pulse.life)
            return True  # every log gets its row before any is read
        if not self._is_read or (self.intake and self.follower.is_waiting):
            self._is_read = self._read(now)
        if self._is_read:
            # The first chart does not wait for the search for its writer, but the first verdict does.
            self._note(life=self.pulse.life, partial=self.reading.partial and not was_read)
            self._note(is_deleted=self.pulse.is_deleted)
        return not self._is_read or self.reading.partial

    def _paths(self) -> list[str]:
        home, current = self.place.path, self.follower.part.content.path
        if self.intake and self.intake.file.format.access == "database":
            return [home, f"{home}-wal"]
        return [home] if current == home else [home, current]

    def _read(self, now: float) -> bool:
        """Returns whether the end was reached."""
        stat, intake, given = self.pulse.stat, self.intake, self.follower.given
        if not stat or not (intake or (intake := self._begin())):
            return True
        if not self.intake:
            self.intake, self.follower, given = intake, intake.follower, -1
            is_previewed = self.scope.is_live and self.rank != 0 and self.reading.drafts == ()
            if is_previewed and (preview := intake.preview(stat.size, stat.modified)):
                self._note(
                    drafts=preview if self._is_log or is_training(preview, intake.file.settings) else ()
                )
                return False
        is_done = intake.take(now)
        is_on_trial = not self._is_log and intake.file.format.kind == "console"
        is_seen = (
            self.scope.is_live
            and self.reading.drafts is not None
            and (self.rank == 0 or not self.reading.drafts)
        )
        if is_done or is_on_trial or (is_seen and time.monotonic() > self._next_draft):
            has_news = self.follower.given != given or self.reading.partial or not self.follower.given
            if has_news or self.reading.failure:
                self._draft(intake, stat.modified)
        if is_done:
            tail = self.follower.part.tail
            self.pulse.check_disk(ends_in_mid_line=intake.file.format.is_text and tail[-1:] not in b"\n")
            self._note(moved_to=self.place.sibling_source(self.follower.part.content.path))
        return is_done

    def _begin(self) -> Intake | None:
        """Find out what the file is. Returns None if there is nothing to read in it, so far."""
        files, settings = self.place.files, self.scope.settings
        parts = earlier_parts(files, self.place.path) if self.has_earlier_parts else []
        first: Part | None = Part(Content(files, parts[0][1] if parts else self.place.path))
        if self._is_late and not parts and not self.pulse.is_deleted:
            first = self._unread_part()
        if first is None or self.pulse.is_deleted:
            self._note(is_listed=self._is_named)
            return None
        head = first.content.sample() or Content(files, self.place.path).sample()
        file = identify(self.place, head, settings)
        self._note(file=file, is_listed=self._is_named or (self._is_log and bool(file)), problems=())
        if not head:
            self.has_earlier_parts = True  # it may be written and rotated before the next look
            self._note(drafts=(Draft(),) if self.reading.is_listed else ())
        elif not file:
            self._is_data = not self._is_log and len(head) > FINGERPRINT
            self._note(
                drafts=(), problems=("not a log or a tracker's file that tuimon reads",) * self._is_named
            )
        return Intake(self.place, file, first) if head and file else None

    def _unread_part(self) -> Part | None:
        """All of a new file, unless it is a log that was renamed: then what its old self will not read."""
        content = Content(self.place.files, self.place.path)
        with content.open() as read:
            head = read(0, FINGERPRINT)
        for other in self.scope.neighbours(self):
            if part := other.follower.take_over(content, head):
                with content.open() as read:
                    is_left = part is not other.follower.part and part.read_on(read, 1)
                return replace(part, content=content) if is_left else None
        return Part(content)

    def _draft(self, intake: Intake, modified: float) -> None:
        began = time.monotonic()
        drafts = tuple(intake.reader.drafts(modified))
        self._next_draft = time.monotonic() + max(0.2, 4 * (time.monotonic() - began))
        if intake.file.format.kind == "console":
            self._is_log = self._is_log or is_training(drafts, intake.file.settings)
            self._is_data = not self._is_log and self.follower.given >= _TRIAL_BYTES
            drafts = (drafts or (Draft(),)) if self._is_log else ()
        problems = (*intake.reader.problems, *filter(None, [self.follower.part.content.problem]))
        self._note(
            drafts=drafts,
            modified=modified,
            problems=problems if drafts or intake.file.format.kind != "console" else (),
            has_transcript=intake.reader.transcript is not None,
        )

    def _note(self, **changes: Any) -> None:
        if any(getattr(self.reading, key) != value for key, value in changes.items()):
            self.reading = replace(self.reading, **changes)
