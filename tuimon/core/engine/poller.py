"""Keeps watched paths up to date: prepares each job, applies its result, and schedules the next."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from tuimon.core.engine import polling, workers
from tuimon.core.engine.clock import Clock
from tuimon.core.engine.dispatcher import CHECKS, Dispatcher, Task, WorkItem
from tuimon.core.engine.fair_queue import WorkKind
from tuimon.core.engine.finders import FoundTargets, TargetFinder
from tuimon.core.engine.listing import Listing, list_folder
from tuimon.core.engine.memory import MemoryBudget, is_obsolete
from tuimon.core.engine.polling import Appointment, Workload
from tuimon.core.engine.registry import Registry
from tuimon.core.engine.reports import Contents, FileReport, FileState, ReadRequest
from tuimon.core.engine.run_table import RunTable
from tuimon.core.engine.staleness import Staleness
from tuimon.core.engine.watched import WatchedFile, WatchedFolder, WatchedPath
from tuimon.core.io.files import Files, Stat, is_missing
from tuimon.core.io.targets import Target

# For a check: whether each path has changed.
Result = FileReport | Listing | FoundTargets | list[bool]
# It holds only immutable values, and at most one tailer or finder that nothing else is using.
Work = Callable[[], Result]


class Poller:
    """Runs on the coordinator's thread."""

    def __init__(self, registry: Registry, table: RunTable, budget: MemoryBudget, clock: Clock) -> None:
        self.dispatcher = Dispatcher(clock, is_interactive=True)
        # What has yet to be read for the first time, or is being read again.
        self.loading: set[Task] = set()
        # What must take a step before a caller that waits for everything is answered.
        self._owed: set[Task] = set()
        self._registry, self._table, self._budget, self._clock = registry, table, budget, clock
        self._staleness = Staleness(self.dispatcher, clock.monotonic())
        self._workload = Workload()
        self._finders: dict[TargetFinder, str | None] = {}
        # Running tasks that must step again as soon as they are done.
        self._woken: set[Task] = set()
        self._is_catching_up = False

    @property
    def problems(self) -> list[str]:
        return [*self._registry.problems, *filter(None, self._finders.values()), *self._staleness.problems]

    @property
    def has_caught_up(self) -> bool:
        """Whether everything has taken its steps since `begin_catching_up`, except what has been given up."""
        return not self._owed.difference(self.dispatcher.hanging(workers.GIVE_UP_SECONDS))

    def add_target(self, target: Target) -> None:
        self._add(self._registry.add_target(target, self._clock.time()))

    def add_finder(self, finder: TargetFinder) -> None:
        self._finders[finder] = None
        self.loading.add(finder)
        self.wake(finder)

    def wake(self, task: Task) -> None:
        """Have the task take a step as soon as its turn comes."""
        if self._is_catching_up:
            self._owed.add(task)
        if self.dispatcher.is_running(task):
            self._woken.add(task)
        elif isinstance(task, TargetFinder):
            self._schedule(task, Appointment(WorkKind.LISTING))
        elif isinstance(task, WatchedFile) and task.contents.state is FileState.BROKEN:
            self._owed.discard(task)
        else:
            self._schedule(task, polling.step_now(task))

    def keep_in_memory(self, files: Iterable[WatchedFile], is_kept: bool = True) -> None:
        for file in files:
            if file.keep_in_memory != is_kept:
                file.keep_in_memory = is_kept
                self._budget.measure(file)
                self.wake(file)

    def begin_catching_up(self) -> None:
        """Step everything until `has_caught_up`."""
        self._is_catching_up = True
        tasks: list[Task] = [*self._finders, *self._registry.folders.values(), *self._registry.files.values()]
        for task in tasks:
            self.wake(task)

    def end_catching_up(self) -> None:
        self._is_catching_up = False
        self._owed.clear()

    def review(self) -> None:
        """Call this about once a second."""
        for item in self._staleness.review(self._clock.monotonic()):
            if isinstance(item, WatchedFile):
                self._table.file_changed(item)

    def measure_workload(self) -> None:
        self._workload = Workload.of(self._registry, self._clock.time())

    def start_jobs(self, paused: Collection[WorkKind]) -> Iterator[tuple[WorkItem, Work]]:
        for task in self.dispatcher.abandon_slow_checks():
            self.wake(task)
        for job in self.dispatcher.start_jobs(paused):
            self._woken.difference_update(job.tasks)
            yield job, self._work_for(job)

    def apply(self, job: WorkItem, result: Result) -> None:
        self.dispatcher.finish(job)
        # What a job saw was true when it began, at the latest.
        began = self._clock.time() - (self._clock.monotonic() - job.started)
        for index, task in enumerate(job.tasks):
            if isinstance(result, list):
                self._apply_check(task, result[index], began)
                continue
            self.loading.discard(task)
            self._owed.discard(task)
            if isinstance(task, WatchedFile) and isinstance(result, FileReport):
                self._apply_report(task, result, began)
            elif isinstance(task, WatchedFolder) and isinstance(result, Listing):
                self._apply_listing(task, result, began)
            elif isinstance(task, TargetFinder) and isinstance(result, FoundTargets):
                self._apply_found(task, result)

    def _work_for(self, job: WorkItem) -> Work:
        task = job.tasks[0]
        if job.kind in CHECKS:
            known = [polling.known_stats(each) for each in job.tasks if isinstance(each, WatchedPath)]
            return partial(_find_changes, task.files, known)
        if isinstance(task, WatchedFile):
            return partial(task.tailer.step, self._request_for(task), job.timer)
        if isinstance(task, WatchedFolder):
            return partial(list_folder, task.target, task.location, self._registry.names_in(task))
        assert isinstance(task, TargetFinder)
        return task.step

    def _request_for(self, file: WatchedFile) -> ReadRequest:
        now = self._clock.time()
        moves, file.moves = tuple(file.moves), []
        file.was_final = file.can_be_final and (self._is_catching_up or file.seems_complete(now))
        new_settings = file.spec.settings if file.has_new_settings else None
        file.has_new_settings = False
        return ReadRequest(
            now=now,
            new_settings=new_settings,
            named_paths=file.take_named_paths(now),
            is_selected=file.rank == 0,
            wants_preview=file.rank != 0 and not self._is_catching_up,
            keep_in_memory=file.keep_in_memory,
            final_size=file.size if file.was_final else None,
            has_rotated_parts=file.has_rotated_parts,
            moves=moves,
            neighbours=self._registry.neighbours(file),
        )

    def _apply_check(self, task: Task, has_changed: bool, began: float) -> None:
        if has_changed or task in self._woken:
            self.wake(task)
        elif isinstance(task, WatchedFile):
            task.history.record(task.report.stat, began)
            if self._staleness.clear(task):
                self._table.file_changed(task)
            self._schedule_file(task, began, had_news=False)
        elif isinstance(task, WatchedFolder):
            self._staleness.clear(task)
            self._schedule(task, polling.next_for_folder(task, self._workload, began))

    def _apply_report(self, file: WatchedFile, report: FileReport, began: float) -> None:
        before, size = file.report, file.size
        self._registry.apply_report(file, report, began)
        # The request was final only for the size that was known then.
        file.was_final &= size == file.size
        if self._staleness.clear(file) or report != before:
            self._table.file_changed(file, before.contents)
        drafts = report.contents.drafts
        if drafts is not before.contents.drafts:
            if drafts is not None:
                file.update_costs.append(report.cpu_seconds)
                file.rests_until = began + polling.rest_after_news(file)
                self._keep_runs_of(file)
            self._budget.measure(file)
        if report.move and (moved := self._registry.files.get(file.files.prefix + report.move.log)):
            moved.moves.append(report.move)
            self.wake(moved)
        if report.is_partial:
            self.loading.add(file)
        self._schedule_file(file, began, had_news=report.contents is not before.contents)

    def _keep_runs_of(self, file: WatchedFile) -> None:
        """A run is merged from all its files, so news in one needs the others back in memory."""
        file.keep_in_memory = True
        for builder in self._table.builders_of(file):
            self.keep_in_memory(self._table.files_of(builder))

    def _schedule_file(self, file: WatchedFile, now: float, *, had_news: bool) -> None:
        awaits_final = self._is_catching_up and file.awaits_final
        if file in self._woken or file.has_work or awaits_final:
            self.wake(file)
        elif is_obsolete(file, self._table):
            self._registry.remove(file)
            self._budget.forget(file)
            self._table.file_removed(file)
        elif file.contents.state is not FileState.BROKEN:
            self._schedule(file, polling.next_for_file(file, self._workload, now, had_news=had_news))

    def _apply_listing(self, folder: WatchedFolder, listing: Listing, began: float) -> None:
        self._staleness.clear(folder)
        self._add(self._registry.apply_listing(folder, listing, began))
        if listing.is_gone:
            self._woken.discard(folder)
        elif folder in self._woken:
            self.wake(folder)
        else:
            self._schedule(
                folder, polling.next_for_folder(folder, self._workload, began, entries=len(listing.found))
            )

    def _apply_found(self, finder: TargetFinder, found: FoundTargets) -> None:
        self._finders[finder] = found.problem
        for target in found.targets:
            self.add_target(target)
        if found.jobs is not None:
            self._table.set_jobs(found.jobs)
        if finder in self._woken:
            self.wake(finder)
        else:
            self._schedule(finder, Appointment(WorkKind.LISTING, finder.interval))

    def _add(self, items: Sequence[WatchedPath]) -> None:
        for item in items:
            if isinstance(item, WatchedFile):
                self._table.file_changed(item, Contents())
            if not (isinstance(item, WatchedFolder) and item.is_late):
                self.loading.add(item)
            self.wake(item)
        for file in self._registry.take_relinked():
            self._table.file_changed(file)

    def _schedule(self, task: Task, appointment: Appointment) -> None:
        due = appointment.due(self._clock.monotonic())
        self.dispatcher.schedule(task, appointment.kind, due, appointment.order)


def _find_changes(files: Files, known: Sequence[Mapping[str, Stat | None]]) -> list[bool]:
    """For each set of known stats, whether any now differs.

    An error counts as a change, so that a step reports it.
    """
    paths = [path for stats in known for path in stats]
    found = {
        path: None if isinstance(result, OSError) and is_missing(result) else result
        for path, result in zip(paths, files.stat_many(paths), strict=True)
    }
    return [any(found[path] != stat for path, stat in stats.items()) for stats in known]
