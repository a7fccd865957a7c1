"""What a run's files show besides their content: when they were written, by whom, and their problems."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tuimon.core import wording
from tuimon.core.diagnosis.liveness import Liveness
from tuimon.core.draft import Draft
from tuimon.core.engine.activity import WRITES_KEPT
from tuimon.core.engine.watched import WatchedFile
from tuimon.core.formats.trainer import TRAINER_STATE
from tuimon.core.model import Job


def last_write(draft: Draft, files: Sequence[WatchedFile]) -> float | None:
    if draft.last_write:
        return draft.last_write
    if draft.superseded:
        times = [float(series.time[-1]) for series in draft.series if len(series) and series.time[-1] > 0]
        return max(times, default=None)
    return max((file.history.last_write for file in _without_configs(files)), default=0) or None


def writer_pid(draft: Draft, files: Sequence[WatchedFile]) -> int | None:
    if draft.superseded:
        return None
    return next((file.report.writer_pid for file in files if file.report.writer_pid), None)


def liveness(draft: Draft, files: Sequence[WatchedFile], job: Job | None, now: float) -> Liveness:
    files = _without_configs(files)
    # In a file of many runs, neither its growth nor its writer belongs to each of them.
    own = [] if draft.superseded or draft.last_write else files
    writers = [file.report.writer_alive for file in own if file.report.writer_alive is not None]
    written = last_write(draft, files) or 0.0
    memory = next((file.memory for file in own if file.memory.samples), None)
    return Liveness(
        # Silence is proven only up to the last check, which is long ago after Ctrl-Z.
        now=max(written, min((file.history.checked for file in files), default=now)),
        last_write=written,
        writes=_writes(own),
        writer_alive=any(writers) if writers else None,
        reachable=not any(file.failure for file in files),
        disk_full=any(file.report.is_disk_full for file in own),
        job=job,
        memory=memory.samples if memory else (),
        memory_limit=memory.limit if memory else None,
        path_exists=partial(_path_exists, files) if files else None,
    )


def problems(files: Sequence[WatchedFile], now: float) -> list[str]:
    """What keeps the run from being whole or fresh. A failure that several files share is told once."""
    found = [f"{file.location.source}: {problem}" for file in files for problem in file.contents.problems]
    failures = {file.failure: file for file in reversed(files) if file.failure}
    for failure, file in failures.items():
        has_data = file.contents.drafts != ()
        age = f"; the data is {wording.duration(now - file.history.checked)} old" if has_data else ""
        found.append(f"{file.location.source}: {failure}{age}")
    logs = _without_configs(files)
    if logs and all(file.report.is_deleted for file in logs):
        found.append(f"{logs[0].location.source}: deleted")
    return found


def _path_exists(files: Sequence[WatchedFile], path: str) -> bool | None:
    """The Trainer's state names its checkpoints from its own folder, and a console from another."""
    states = [file for file in files[1:] if file.contents.format is TRAINER_STATE]
    answers = [file.path_exists(path) for file in (files[0], *states[-1:])]
    return any(answers) or answers[0]


def _writes(files: Sequence[WatchedFile]) -> tuple[float, ...]:
    if len(files) == 1:
        return files[0].history.writes
    return tuple(sorted(time for file in files for time in file.history.writes)[-WRITES_KEPT:])


def _without_configs(files: Sequence[WatchedFile]) -> list[WatchedFile]:
    """A config file's age and fate say nothing of the training."""
    return [file for file in files if not file.contents.format or file.contents.format.kind != "config"]
