"""The runs: groups the registry's files into runs, and rebuilds only those whose files have changed."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from math import inf

from tuimon.core.draft import Draft
from tuimon.core.engine.catalog import Catalog
from tuimon.core.engine.errors import report_bug
from tuimon.core.engine.junk import objection_to, reason_unread
from tuimon.core.engine.registry import Registry
from tuimon.core.engine.reports import Contents, FileState
from tuimon.core.engine.run_builder import RunBuilder
from tuimon.core.engine.run_cache import RunCache
from tuimon.core.engine.watched import WatchedFile
from tuimon.core.forecast.forecaster import NO_OUTLOOK, Forecaster
from tuimon.core.io.targets import Target
from tuimon.core.model import OPEN_STATUSES, Job, SkippedFile, Snapshot
from tuimon.core.plain import plain
from tuimon.core.runs.job_folders import marked_folder
from tuimon.core.runs.join import File, Group, Joiner
from tuimon.core.runs.naming import run_names
from tuimon.core.wording import natural_key

# How long after a job's end its output may still arrive.
_LATE_OUTPUT_SECONDS = 10.0


class RunTable:
    def __init__(self, registry: Registry, targets: Iterable[Target], *, reveal_secrets: bool) -> None:
        # By the run's id, in the order of showing.
        self.builders: dict[str, RunBuilder] = {}
        # Files whose drafts are not those that were last grouped. Their runs wait for the next `regroup`.
        self.ungrouped: set[WatchedFile] = set()
        # Files whose runs name paths that have yet to be looked for. The caller empties it.
        self.with_unchecked_paths: set[WatchedFile] = set()
        self._registry = registry
        self._reveal_secrets = reveal_secrets
        target_ids = [target.location.id for target in targets]
        self._cache = RunCache(registry.cache, target_ids) if registry.cache else None
        self._joiner = Joiner()
        self._forecaster = Forecaster()
        self._forecast_problems: list[str] = []
        self._joined: Sequence[Group] = ()
        self._has_new_drafts = self._has_new_rows = False
        self._builders_by_source: Mapping[str, list[RunBuilder]] = {}
        self._outdated: dict[RunBuilder, None] = {}
        self._troubled: set[WatchedFile] = set()
        # Why each file that might have been a log is part of no run, and the same as snapshots have it.
        self._skip_reasons: dict[WatchedFile, str] = {}
        self._skipped: tuple[SkippedFile, ...] | None = ()
        self._jobs: Mapping[str, Job] = {}
        # When each job was first known to have ended.
        self._job_ends: dict[str, float] = {}
        self._named_from: object = None
        self._names: list[str] = []
        self._sort_keys: dict[str, tuple[list[tuple[str, float]], str]] = {}

    @property
    def needs_regrouping(self) -> bool:
        return self._has_new_drafts or self._has_new_rows

    @property
    def has_pending_rows(self) -> bool:
        """Whether some file is not yet shown in the run that it belongs to."""
        return self._has_new_rows or bool(self.ungrouped)

    def builders_of(self, file: WatchedFile) -> Sequence[RunBuilder]:
        return self._builders_by_source.get(file.location.source, ())

    def files_of(self, builder: RunBuilder) -> list[WatchedFile]:
        return list(map(self._registry.file_at, builder.sources))

    def is_outdated(self, builder: RunBuilder) -> bool:
        return builder in self._outdated

    def file_changed(self, file: WatchedFile, before: Contents | None = None) -> None:
        """Take note of a file's new state. `before` is what it held until now, if that may have changed."""
        contents = file.contents
        self._outdated |= dict.fromkeys(self.builders_of(file))
        if file.failure or contents.problems:
            self._troubled.add(file)
        else:
            self._troubled.discard(file)
        if before is None:
            return
        self._has_new_rows |= contents.is_listed != before.is_listed
        if contents.generation != before.generation:
            self._orphan_runs_of(file)
        if contents.drafts is not None and contents.drafts is not before.drafts:
            self._update_joiner(file, contents.drafts)
            if _keys(contents.drafts) != _keys(before.drafts):
                self.ungrouped.add(file)
        elif contents.state is not before.state and contents.drafts is not None:
            self._update_joiner(file, contents.drafts)

    def file_removed(self, file: WatchedFile) -> None:
        """The runs are regrouped at once, since none may name a file that the registry lacks."""
        self._joiner.drop(file.location.source)
        self._troubled.discard(file)
        self.ungrouped.discard(file)
        self._set_skip_reason(file, None)
        if self.builders_of(file):
            self._has_new_rows = True
            self.regroup()

    def set_jobs(self, jobs: Mapping[str, Job]) -> None:
        if jobs != self._jobs:
            self._jobs, self._has_new_rows = jobs, True
            self._outdated |= dict.fromkeys(self.builders.values())

    def mark_time(self) -> int:
        """Mark the runs that the passing of time can change as outdated. Returns how many there are."""
        aging = [
            builder
            for builder in self.builders.values()
            if (builder.run.problems and not builder.is_orphan)
            or (builder.run.status in OPEN_STATUSES and not builder.run.partial)
        ]
        self._outdated |= dict.fromkeys(aging)
        return len(aging)

    def regroup(self) -> list[RunBuilder]:
        """Decide again which files are one run. Returns the runs that are new or have other files."""
        skipped, joined = self._joiner.skipped, self._joiner.groups()
        if skipped != self._joiner.skipped:
            self._skipped = None
        self.ungrouped.clear()
        is_same = joined is self._joined and not self._has_new_rows
        self._joined, self._has_new_drafts, self._has_new_rows = joined, False, False
        if is_same:
            return []
        builders, changed = {}, []
        by_source: dict[str, list[RunBuilder]] = defaultdict(list)
        for group in self._in_order(self._all_groups(joined)):
            builder = self.builders.get(group.id)
            if builder is None or (builder.group is not group and builder.group != group):
                builder = builder or RunBuilder(group, self._cache, reveal_secrets=self._reveal_secrets)
                builder.set_group(group)
                changed.append(builder)
            builders[group.id] = builder
            for source in builder.sources:
                by_source[source].append(builder)
        self.builders, self._builders_by_source = builders, by_source
        outdated = (*self._outdated, *changed)
        self._outdated = {builder: None for builder in outdated if builders.get(builder.group.id) is builder}
        return changed

    def rebuild(self, now: float, first: Collection[str] = (), seconds: float = inf) -> bool:
        """Rebuild outdated runs, those with the ids in `first` before the rest. Returns whether any was.

        Those that are not reached in `seconds` of processor time stay outdated.
        """
        if not self._outdated:
            return False
        deadline, has_rebuilt = time.thread_time() + seconds, False
        in_view = [self.builders[id] for id in first if self.builders.get(id) in self._outdated]
        for builder in dict.fromkeys((*in_view, *self._outdated)):
            files = self.files_of(builder)
            if self.ungrouped.isdisjoint(files):
                del self._outdated[builder]
                builder.update(files, self._job_of(builder, files, now), now)
                self.with_unchecked_paths.update(file for file in files if file.unchecked_paths)
                has_rebuilt = True
                if time.thread_time() > deadline:
                    break
        return has_rebuilt

    def catalog(self, problems: Sequence[str], loading: float | None) -> Catalog:
        """The present runs, with these problems and those of files that are part of no run."""
        builders = list(self.builders.values())
        inputs = [builder.location for builder in builders], [builder.draft.config for builder in builders]
        if inputs != self._named_from:
            self._named_from, self._names = inputs, run_names(*inputs)
        for builder, name in zip(builders, self._names, strict=True):
            if builder.run.name != name:
                builder.amend(name=name)
        self._add_outlooks(builders)
        without_run = sorted(
            f"{file.location.source}: {problem}"
            for file in self._troubled
            if not self.builders_of(file)
            for problem in (*file.contents.problems, file.failure)
            if problem
        )
        runs = tuple(builder.run for builder in builders)
        snapshot = Snapshot(
            runs=runs,
            skipped=self._skipped_files(),
            problems=tuple(map(plain, (*problems, *without_run, *self._forecast_problems))),
            loading=loading,
        )
        groups = {id: builder.group for id, builder in self.builders.items()}
        return Catalog(snapshot, dict(self._registry.infos), groups)

    def take_cache_write(self) -> Callable[[], None] | None:
        """A job for any thread that caches what is new of the runs, if anything is."""
        return self._cache.take_write(self.builders) if self._cache else None

    def _set_skip_reason(self, file: WatchedFile, reason: str | None) -> None:
        if reason == self._skip_reasons.get(file):
            return
        if reason is None:
            del self._skip_reasons[file]
        else:
            self._skip_reasons[file] = reason
        self._skipped, self._has_new_rows = None, True

    def _is_skipped(self, file: WatchedFile) -> bool:
        return file in self._skip_reasons or file.location.source in self._joiner.skipped

    def _skipped_files(self) -> tuple[SkippedFile, ...]:
        if self._skipped is None:
            reasons = {file.location.source: reason for file, reason in self._skip_reasons.items()}
            reasons |= self._joiner.skipped
            self._skipped = tuple(SkippedFile(path=path, reason=reasons[path]) for path in sorted(reasons))
        return self._skipped

    def _add_outlooks(self, builders: Sequence[RunBuilder]) -> None:
        try:
            outlooks = self._forecaster.outlooks([builder.run for builder in builders])
        except Exception as error:
            outlooks, self._forecast_problems = (
                {},
                [f"forecasts: {report_bug('forecasting', 'the runs', error)}"],
            )
        for id, builder in self.builders.items():
            builder.set_outlook(outlooks.get(id, NO_OUTLOOK))

    def _update_joiner(self, file: WatchedFile, drafts: Sequence[Draft]) -> None:
        location, format = file.location, file.contents.format
        self._has_new_drafts = True
        objection = objection_to(file.spec, file.contents, file.history.checked)
        reason = (
            objection.reason
            if objection and objection.is_certain
            else reason_unread(file.spec, file.contents)
        )
        self._set_skip_reason(file, reason)
        if format is None or reason:
            self._joiner.drop(location.source)
            return
        if not drafts and _marks_launch(file):
            drafts = (Draft(),)
        described = File(
            source=location.source,
            path=file.path,
            relative=location.relative,
            format=format,
            settings=file.spec.settings,
            is_named=file.spec.is_named,
            doubt=objection.reason if objection else None,
        )
        self._joiner.put(described, drafts, file.contents.modified)

    def _orphan_runs_of(self, file: WatchedFile) -> None:
        for builder in self.builders_of(file):
            if builder.sources == [file.location.source]:
                builder.orphan()
        self._has_new_rows = True

    def _all_groups(self, joined: Sequence[Group]) -> list[Group]:
        """The joined runs, the orphans, and a row for each listed file and each job that is in neither."""
        members = {member.source for group in joined for member in group.members}
        files = [
            file.bare_group
            for file in self._registry.files.values()
            if file.contents.is_listed and file.location.source not in members and not self._is_skipped(file)
        ]
        jobs = [
            Group(id=id, path=f"{job.name} {job.id}", members=(), logs=(), reasons=())
            for id, job in self._jobs.items()
            if id not in self._registry.files
        ]
        orphans = {id: builder.group for id, builder in self.builders.items() if builder.is_orphan}
        return [*orphans.values(), *(group for group in (*joined, *files, *jobs) if group.id not in orphans)]

    def _in_order(self, groups: list[Group]) -> list[Group]:
        known = self._sort_keys
        keys = {
            group.path: known.get(group.path) or (natural_key(group.path), group.path) for group in groups
        }
        self._sort_keys = keys
        return sorted(groups, key=lambda group: keys[group.path])

    def _job_of(self, builder: RunBuilder, files: Sequence[WatchedFile], now: float) -> Job | None:
        ids = [file.location.id for file in files] or [builder.group.id]
        job = next((self._jobs[id] for id in ids if id in self._jobs), None)
        if job is None:
            return None
        if job.exit_code is None:
            self._job_ends.pop(job.id, None)  # a requeued job ends anew under the same id
            return job
        # Files that grow after the job's end belong to the next job, which has yet to be listed.
        ended = self._job_ends.setdefault(job.id, now)
        return None if any(file.history.last_write > ended + _LATE_OUTPUT_SECONDS for file in files) else job


def _marks_launch(file: WatchedFile) -> bool:
    """Whether the file shows that a job was launched, though nothing has been written to it."""
    if file.contents.state not in (FileState.EMPTY, FileState.FOLLOWING):
        return False
    job = marked_folder(file.location.id)
    return job is not None and job.layout.proves_launch


def _keys(drafts: Sequence[Draft] | None) -> list[str] | None:
    return None if drafts is None else [draft.key for draft in drafts]
