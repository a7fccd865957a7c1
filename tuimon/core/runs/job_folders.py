"""Joins the files that lie in one job's folder, unless their content says that they are several trainings."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

from tuimon.core.grouping import grouped
from tuimon.core.patterns import lazy_pattern
from tuimon.core.runs import boundaries
from tuimon.core.runs.cluster import Cluster, roots
from tuimon.core.runs.draft_summary import SAME_JOB_SECONDS, DraftSummary
from tuimon.core.vocabulary import folders, names
from tuimon.core.vocabulary.folders import GENERIC_NAME, JOB_LAYOUTS, JobLayout

_MARKS = [(layout, lazy_pattern(layout.mark)) for layout in JOB_LAYOUTS]
_FILES = {layout: [lazy_pattern(pattern) for pattern in layout.files] for layout in JOB_LAYOUTS}
# A job's own files are at most one console and a few stores.
_MAX_RECORDS = 4


class JobFolder(NamedTuple):
    path: str
    layout: JobLayout


@lru_cache(maxsize=1 << 16)
def marked_folder(path: str) -> JobFolder | None:
    """The job's folder that a file at this absolute path proves to exist."""
    for layout, mark in _MARKS:
        if found := mark.search(path):
            return JobFolder(path[: found.end()], layout)
    return None


def join_job_folders(clusters: Sequence[Cluster], summaries: Iterable[DraftSummary]) -> None:
    """Join what lies in each folder that a tool made for one job, and set `job_folder` on the result."""
    jobs = grouped(
        dict.fromkeys(filter(None, (marked_folder(each.location) for each in summaries))),
        lambda job: job.path,
    )
    if not jobs:
        return
    contents: dict[JobFolder, list[tuple[Hashable, Cluster]]] = defaultdict(list)
    for cluster in roots(clusters):
        for summary in cluster.roles:
            for job in _jobs_above(summary.location, jobs):
                if (number := _record(summary.location, job)) is not None:
                    contents[job].append(((number, summary.file.format.name), cluster))
    for job in sorted(contents, key=lambda job: -len(job.path)):
        _join_job(job, contents[job])


def _jobs_above(path: str, jobs: Mapping[str, Sequence[JobFolder]]) -> Iterator[JobFolder]:
    while path := path.rpartition("/")[0]:
        if path in jobs:
            yield from jobs[path]


@lru_cache(maxsize=1 << 16)
def _record(path: str, job: JobFolder) -> int | None:
    """Which of the layout's patterns the file matches."""
    inside = path[len(job.path) + 1 :]
    return next((at for at, pattern in enumerate(_FILES[job.layout]) if pattern.fullmatch(inside)), None)


def _join_job(job: JobFolder, contents: Sequence[tuple[Hashable, Cluster]]) -> None:
    joined = list(dict.fromkeys(cluster.root for _, cluster in contents))
    if len(joined) > 1:
        joined = sorted(set(joined) - _of_other_trainings(job, contents), key=_precedence)
    for other in joined[1:]:
        if not _are_separate_launches(joined[0].root, other.root):
            joined[0].absorb(other, f"in the folder that {job.layout.tool} made for this job")
    if joined:
        joined[0].root.job_folder = job.path
        joined[0].root.is_launch |= job.layout.proves_launch


def _of_other_trainings(job: JobFolder, contents: Sequence[tuple[Hashable, Cluster]]) -> set[Cluster]:
    """The clusters in the folder that are not known to be part of its last training."""
    records: dict[Hashable, set[Cluster]] = defaultdict(set)
    for record, cluster in contents:
        records[record].add(cluster.root)
    left_out: set[Cluster] = set()
    for clusters in records.values():
        if len(clusters) == 1:
            continue
        trained = sorted((cluster for cluster in clusters if cluster.has_series), key=_recency)
        # One record in several places, such as a store for each fold: the job trained several times.
        if not _share_an_origin(trained):
            return set().union(*records.values())
        left_out.update(trained[:-1])
        if not job.layout.proves_launch:
            left_out.update(_rival_logs(clusters))
    return left_out


def _rival_logs(record: Iterable[Cluster]) -> list[Cluster]:
    """Logs with events and no curve, if there are several: each may be a launch that died."""
    silent = [cluster for cluster in record if not cluster.has_series and cluster.leader.has_events]
    return silent if len(silent) > 1 else []


def _origins(cluster: Cluster) -> set[Hashable]:
    """The files and stores that its drafts come from. Runs of one origin have been told apart already."""
    return {
        (each.file.format.name, each.store_folder or each.file.source)
        for each in cluster.roles
        if each.file.format.kind != "config"
    }


def _share_an_origin(clusters: Sequence[Cluster]) -> bool:
    return len(clusters) <= 1 or bool(set.intersection(*map(_origins, clusters)))


def _recency(cluster: Cluster) -> tuple[bool, int, float, int, str]:
    """Keys count a file's runs, so a longer one is a later one."""
    is_current, key = any(not each.superseded for each in cluster.roles), cluster.leader.key
    return is_current, cluster.launch, cluster.modified, len(key), key


def _precedence(cluster: Cluster) -> tuple[bool, int, bool, str, str]:
    """The leader gives the run its id: of those with curves a console, or else a store with a folder."""
    leader = cluster.leader
    kind = ("console", "tracker", "config").index(leader.file.format.kind)
    return not cluster.has_series, kind, cluster.store_folder is None, leader.location, leader.key


def _are_separate_launches(one: Cluster, other: Cluster) -> bool:
    """Whether a reader has told the two apart, or one's files were complete before the other began."""
    theirs = _origins(other)
    if not theirs:
        return False
    return not theirs.isdisjoint(_origins(one)) or _ended_before(one, other) or _ended_before(other, one)


def _ended_before(earlier: Cluster, later: Cluster) -> bool:
    """Only a store's own clock is trusted, since a console's may be in any time zone."""
    # A file cannot have begun after its last write, whatever a copy has done to its date.
    starts = [min(each.start, each.modified) for each in later.roles if each.store_folder and each.start > 0]
    if not starts or not any(each.ends or each.has_events for each in earlier.roles):
        return False
    return boundaries.ended_before(earlier.modified + SAME_JOB_SECONDS, min(starts))


def join_plain_folders(clusters: Sequence[Cluster]) -> None:
    """Join `train.log`, `metrics.csv` and `tb/` in a folder of their own, if no curve of theirs disagrees."""
    trained = [cluster for cluster in clusters if not cluster.parent and cluster.has_series]
    for same in grouped(trained, lambda cluster: _job_name(cluster.leader.location)).values():
        if 1 < len(same) <= _MAX_RECORDS and all(_are_compatible(*pair) for pair in combinations(same, 2)):
            leader, *others = sorted(same, key=_precedence)
            for other in others:
                leader.absorb(other, f"beside {leader.leader.file.source}, and no curve of theirs disagrees")


@lru_cache(maxsize=1 << 16)
def _job_name(path: str) -> str:
    """The path without its suffix and without one generic file name and one generic folder at its end."""
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0].removesuffix(".log")
    if "tfevents" not in name and not GENERIC_NAME.fullmatch(stem):
        return f"{folder}/{stem}"
    parent, last = posixpath.split(folder)
    return parent if GENERIC_NAME.fullmatch(last) else folder


def _are_compatible(one: Cluster, other: Cluster) -> bool:
    formats = [{each.file.format.name for each in cluster.roles if each.ends} for cluster in (one, other)]
    if formats[0] & formats[1] or abs(one.modified - other.modified) > SAME_JOB_SECONDS:
        return False
    mine, theirs = ([sample for each in cluster.roles for sample in each.samples] for cluster in (one, other))
    return not any(a.contradicts(b) for a in mine for b in theirs if names.bare(a.name) == names.bare(b.name))


def join_launch_folders(stores: Sequence[Cluster]) -> None:
    """A Trainer's new event file carries on the one before, if it does not begin with its first steps."""
    launches = [
        store
        for store in stores
        if store.leader.samples
        and store.store_folder
        and folders.LAUNCH_FOLDER.search(str(store.store_folder))
    ]
    for siblings in grouped(launches, lambda store: store.folder.parent).values():
        for earlier, later in pairwise(sorted(siblings, key=lambda store: store.leader.start)):
            if _resumes(earlier.leader, later.leader):
                earlier.absorb(later, f"carries on the steps of {earlier.leader.file.source}")


def _resumes(earlier: DraftSummary, later: DraftSummary) -> bool:
    steps, (first, last) = later.samples[0].step, earlier.span
    if later.main_rank != earlier.main_rank or not first < steps[0]:
        return False
    if len(steps) == 1:
        return later.carries_on(earlier) and first < last
    stride = steps[1] - steps[0]
    return bool(stride < steps[0] <= last + 2 * stride)


def join_by_run_id(clusters: Sequence[Cluster]) -> None:
    """A script that also writes TensorBoard's files often names their folder after its W&B run's id."""
    runs = roots(clusters)
    found = ((folders.WANDB_RUN_ID.search(run.job_folder), run) for run in runs if run.job_folder)
    by_id = {match["id"]: run for match, run in found if match}
    if not by_id:
        return
    named = ((part, run) for run in runs for part in run.leader.file.path.parts if part in by_id)
    for id, ((_, run), *others) in grouped(named, lambda pair: pair[0]).items():
        if not others:
            by_id[id].absorb(run, f"in a folder that is named for the W&B run {id}")


def copied_files(summaries: Sequence[DraftSummary]) -> set[DraftSummary]:
    """Those in a `latest-run` folder that stands beside the run that it is a copy of."""
    latest = (each for each in summaries if folders.LATEST_RUN in each.location)
    by_parent = grouped(latest, lambda each: each.location.partition(folders.LATEST_RUN)[0])
    if not by_parent:
        return set()
    jobs = {job.path for each in summaries if (job := marked_folder(each.location))}
    copies = set()
    for parent, copied in by_parent.items():
        beside = [job for job in jobs if posixpath.dirname(job) == parent]
        ids = [each.file.path.stem.removeprefix("run") for each in copied if each.location.endswith(".wandb")]
        if any(job.endswith(id) for job in beside for id in ids or [""]):
            copies.update(copied)
    return copies
