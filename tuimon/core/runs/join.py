"""Decides which drafts are one run. When unsure, it keeps them apart."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from tuimon.core.draft import Draft
from tuimon.core.grouping import grouped
from tuimon.core.runs import job_folders, matches, sweeps
from tuimon.core.runs.cluster import Cluster, roots, singleton
from tuimon.core.runs.consoles import cluster_consoles
from tuimon.core.runs.curve_files import join_curve_files
from tuimon.core.runs.draft_summary import DraftSummary, File, fingerprint
from tuimon.core.runs.group import Group, Member, MemberRole
from tuimon.core.runs.launch_order import order_launches
from tuimon.core.runs.merge import Merger
from tuimon.core.runs.store_folders import cluster_stores
from tuimon.core.settings import FILE_NAME

__all__ = ["File", "Group", "Joiner", "Member", "Merger"]

_MIXED = "the mixed output of several runs that have files of their own"
_COPY = "a copy of W&B's latest run"


class Joiner:
    """Holds a summary of every draft, and no draft.

    Joining is done again only when a summary is: when a draft appears, gains a series or a setting, doubles
    in length, or has grown for five minutes. Any other `put` costs in proportion to the file's series.
    """

    def __init__(self) -> None:
        self._files: dict[str, dict[Hashable, DraftSummary]] = {}
        # The comparisons of the last joining, so that only new pairs are compared.
        self._shared_series: dict[tuple[DraftSummary, DraftSummary], str | None] = {}
        self._groups: list[Group] | None = None
        # The groups of the last joining by what they were made from, so that only new ones are made.
        self._made: dict[Hashable, Group] = {}
        # By source, why the last joining left out each file that might have been a run.
        self.skipped: dict[str, str] = {}

    def put(self, file: File, drafts: Sequence[Draft], modified: float) -> None:
        """Add a file's drafts, or replace those that were put before."""
        before = self._files.get(file.source, {})
        summaries = {}
        for draft in drafts:
            identity = fingerprint(draft, modified)
            kept = before.get(identity)
            summaries[identity] = kept if kept and kept.file == file else DraftSummary(file, draft, modified)
        if summaries != before:
            self._files[file.source] = summaries
            self._groups = None

    def drop(self, source: str) -> None:
        if self._files.pop(source, None):
            self._groups = None

    def groups(self) -> Sequence[Group]:
        """The runs. A config file or an empty file of a store is no run by itself."""
        if self._groups is None:
            self._groups = self._join(
                [each for source in sorted(self._files) for each in self._files[source].values()]
            )
        return self._groups

    def _join(self, summaries: Sequence[DraftSummary]) -> list[Group]:
        left_out = {each: _COPY for each in job_folders.copied_files(summaries) if not each.file.is_named}
        mixed = sweeps.mixed_consoles([each for each in summaries if each not in left_out])
        left_out |= {each: _MIXED for each in mixed if not each.file.is_named}
        by_method = grouped((each for each in summaries if each not in left_out), _join_method)
        consoles = cluster_consoles(by_method["console"])
        jobs = {console: list(console.roles) for console in consoles}
        # A death in mixed output may be told nowhere else.
        deaths = [singleton(each) for each, why in left_out.items() if why == _MIXED and each.has_died]
        clusters = [*self._clusters(consoles, by_method), *deaths]
        sweeps.move_late_reports(clusters)
        runs = []
        for cluster in filter(_is_run, clusters):
            if cluster in deaths and cluster.roles[cluster.leader].part == "rest":
                continue
            if doubt := _doubt(cluster):
                left_out |= dict.fromkeys(cluster.roles, doubt)
            else:
                runs.append(cluster)
        in_runs = {each.file.source for run in runs for each in run.roles} if left_out else set()
        self.skipped = {
            summary.file.source: reason
            for summary, reason in left_out.items()
            if summary.file.format.kind != "config" and summary.file.source not in in_runs
        }
        parts = grouped(consoles, lambda console: console.root)
        earlier, self._made = self._made, {}
        for run in runs:
            key = (*run.roles.items(), *run.reasons, run.store_folder, run.launch, run.job_folder)
            launches = [jobs[each] for each in parts[run]]
            self._made[key] = earlier.get(key) or _group(run, order_launches(run, launches))
        return list(self._made.values())

    def _clusters(
        self, consoles: Sequence[Cluster], by_method: Mapping[str, list[DraftSummary]]
    ) -> list[Cluster]:
        stores = [*cluster_stores(by_method["store_folder"]), *map(singleton, by_method["tracker"])]
        configs = list(map(singleton, by_method["config"]))
        earlier, self._shared_series = self._shared_series, {}

        def find_shared(*pair: DraftSummary) -> str | None:
            a, b = pair
            self._shared_series[a, b] = earlier[a, b] if (a, b) in earlier else matches.shared_series(a, b)
            return self._shared_series[a, b]

        clusters = [*consoles, *stores]
        if stores:
            sweeps.join_trials(consoles, stores)
            matches.join_by_values(consoles, stores, find_shared)
            job_folders.join_launch_folders(stores)
        summaries = (each for method in by_method.values() for each in method)
        job_folders.join_job_folders((*clusters, *configs), summaries)
        join_curve_files(clusters)
        if stores:
            job_folders.join_by_run_id(clusters)
            job_folders.join_plain_folders(clusters)
            matches.join_by_folder(roots(clusters))
        matches.attach_configs(roots(configs), clusters)
        _join_as_told(roots((*clusters, *configs)))
        return roots((*clusters, *configs, *map(singleton, by_method["apart"])))


def _join_method(summary: DraftSummary) -> str:
    """How the draft finds its run: not at all, by its store's folder, or as its kind of file does."""
    file = summary.file
    if file.settings.apart and _is_named(file, file.settings.apart):
        return "apart"
    return "store_folder" if summary.store_folder and file.format.kind != "config" else file.format.kind


def _is_named(file: File, globs: Iterable[str]) -> bool:
    return any(
        fnmatchcase(file.relative, glob) or fnmatchcase(file.relative, f"{glob.rstrip('/')}/*")
        for glob in globs
    )


def _join_as_told(clusters: Sequence[Cluster]) -> None:
    """Apply the `join` lists of the settings."""
    leaders: dict[Hashable, Cluster] = {}
    for cluster in clusters:
        for file in [each.file for each in cluster.roles if each.file.settings.join and not each.superseded]:
            for globs in file.settings.join:
                if _is_named(file, globs):
                    watched = str(file.path).removesuffix(file.relative)
                    leaders.setdefault((watched, globs), cluster).absorb(cluster, f"joined by {FILE_NAME}")


def _is_run(cluster: Cluster) -> bool:
    kinds = {summary.file.format.kind for summary in cluster.roles}
    if len(cluster.roles) == 1 and cluster.roles[cluster.leader].part == "rest" and not cluster.has_series:
        return False  # A launcher's log, whose only report has gone to its trial.
    if cluster.is_launch or "console" in kinds:
        return True
    is_empty_store = cluster.store_folder and not any(
        each.ends or each.has_events or each.name for each in cluster.roles
    )
    is_deleted = any(summary.deleted for summary in cluster.roles)
    return "tracker" in kinds and not is_empty_store and not is_deleted


def _doubt(cluster: Cluster) -> str | None:
    """Why the cluster is no run, if that is said of every file in it."""
    doubts = [each.file.doubt for each in cluster.roles if each.file.format.kind != "config"]
    return doubts[0] if doubts and all(doubts) and not cluster.is_launch else None


def _group(cluster: Cluster, roles: Mapping[DraftSummary, MemberRole]) -> Group:
    members = (Member(each.file.source, each.key, each.file.format, role) for each, role in roles.items())
    consoles = [each for each in cluster.roles if each.file.format.kind == "console"]
    consoles.sort(key=lambda each: roles[each].is_past)
    return Group(
        id=_run_id(cluster),
        path=_shown_path(cluster),
        job_folder=cluster.job_folder and _as_typed(PurePosixPath(cluster.job_folder), cluster),
        members=tuple(members),
        logs=tuple(dict.fromkeys(each.file.source for each in consoles)),
        reasons=tuple(cluster.reasons),
    )


def _run_id(cluster: Cluster) -> str:
    """The first run of a file or a folder has no suffix, so it keeps its id when a second appears."""
    if cluster.store_folder:
        path, key = cluster.store_folder, str(cluster.launch or "")
    else:
        path, key = cluster.leader.file.path, cluster.leader.key
    return _with_scheme(path, cluster.leader.file.source) + (f"#{key}" if key else "")


def _shown_path(cluster: Cluster) -> str:
    """The leading file or the store's folder, as the user would type it."""
    file = cluster.leader.file
    if cluster.store_folder in (None, file.path):
        return file.source
    return _as_typed(cluster.folder, cluster)


def _as_typed(folder: PurePosixPath, cluster: Cluster) -> str:
    """A folder above one of the cluster's files, as the user would type it."""
    prefix = f"{folder}/"
    file = next((each for each in cluster.roles if each.location.startswith(prefix)), cluster.leader).file
    levels_up = len(file.path.parts) - len(folder.parts)
    typed_folders = PurePosixPath(file.source).parents
    typed = typed_folders[levels_up - 1] if 0 < levels_up <= len(typed_folders) else folder
    return _with_scheme(typed, file.source)


def _with_scheme(path: PurePosixPath, source: str) -> str:
    """`PurePosixPath` makes one slash of the two in `s3://`."""
    scheme, separator, _ = source.partition("://")
    return (
        str(path).replace(f"{scheme}:/", f"{scheme}://", 1) if separator and scheme.isalnum() else str(path)
    )
