"""Finds targets that appear after the start: the output files of SLURM jobs, and where a link now leads."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tuimon.core.engine.clock import Clock
from tuimon.core.engine.errors import report_bug
from tuimon.core.frozen import frozen
from tuimon.core.io import slurm
from tuimon.core.io.files import Files
from tuimon.core.io.slurm_outputs import JobOutput
from tuimon.core.io.targets import Target, Targets, open_target
from tuimon.core.model import Job


@frozen
class FoundTargets:
    # Those that were not found before.
    targets: tuple[Target, ...] = ()
    # By the id of an output file, or as `slurm:ID` if the job has none.
    jobs: Mapping[str, Job] | None = None
    problem: str | None = None


class TargetFinder(ABC):
    """Polls for new targets. One worker at a time may call `step`, which never raises."""

    # Seconds between steps.
    interval: float
    files: Files

    @property
    def volume(self) -> object:
        """Each has a worker to itself, since it may wait long."""
        return self

    @abstractmethod
    def step(self) -> FoundTargets: ...

    def close(self) -> None:  # noqa: B027
        """End a step that is under way. Any thread may call this."""


def finders_for(targets: Targets, clock: Clock, *, slurm: bool) -> list[TargetFinder]:
    finders: list[TargetFinder] = [LinkFinder(target, target.link) for target in targets if target.link]
    return [*finders, JobFinder(targets.local, clock)] if slurm else finders


class LinkFinder(TargetFinder):
    """Follows a link that the user named, such as `latest.log`, when it is pointed elsewhere."""

    interval = 2.0

    def __init__(self, target: Target, link: str) -> None:
        self.files = target.location.files
        self._target = target
        self._link = link

    def step(self) -> FoundTargets:
        # The link is missing for a moment while it is replaced. The present target reports its own errors.
        with suppress(OSError):
            if self.files.resolve(self._link) != self._target.location.path:
                self._target = open_target(self.files, self._link, self._target.location.source)
                return FoundTargets((self._target,))
        return FoundTargets()


class JobFinder(TargetFinder):
    """Lists the user's SLURM jobs, and opens their output files."""

    interval = 5.0

    def __init__(self, files: Files, clock: Clock) -> None:
        self.files = files
        self._clock = clock
        self._slurm = slurm.Slurm()
        self._next_query = 0.0
        self._problem: str | None = None
        self._targets: dict[str, Target] = {}

    def step(self) -> FoundTargets:
        """Query SLURM if that is due, and look for output files, which can appear well after a job starts."""
        if self._clock.monotonic() >= self._next_query:
            self._next_query = self._clock.monotonic() + slurm.INTERVAL
            self._problem = self._query()
        known = len(self._targets)
        jobs: dict[str, Job] = {}
        # Of jobs that share a file, the latest has it.
        for job, outputs in sorted(self._slurm.jobs.values(), key=lambda each: each.job.id.zfill(20)):
            ids = [target.location.id for target in map(self._open, outputs) if target]
            if not ids and job.id in self._slurm.queued:
                ids = [f"slurm:{job.id}"]
            jobs |= dict.fromkeys(ids, job)
        return FoundTargets(tuple(self._targets.values())[known:], jobs, self._problem)

    def close(self) -> None:
        self._slurm.close()

    def _query(self) -> str | None:
        try:
            self._slurm.refresh(self._clock.time())
        except OSError as error:
            return f"SLURM: {error}"
        except Exception as error:
            return f"SLURM: {report_bug('querying', 'SLURM', error)}"
        return None

    def _open(self, output: JobOutput) -> Target | None:
        is_known = output.wildcard is None and output.path in self._targets
        path = output.path if is_known else output.find()
        if path is not None and path not in self._targets:
            with suppress(OSError):
                self._targets[path] = open_target(self.files, path, _as_typed(path))
        return self._targets.get(path) if path else None


def _as_typed(path: str) -> str:
    """Relative to the current folder, if the file lies in it."""
    try:
        short = path.removeprefix(f"{Path.cwd()}/")
    except OSError:  # the folder has been deleted
        return path
    return path if short.startswith(("-", "~")) else short
