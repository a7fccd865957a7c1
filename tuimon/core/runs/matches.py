"""Joins a job's console to its trackers, and its trackers to each other, by what they hold."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from pathlib import PurePosixPath

import numpy as np

from tuimon.core.frozen import frozen
from tuimon.core.grouping import grouped
from tuimon.core.runs.cluster import Cluster, roots
from tuimon.core.runs.draft_summary import SAME_JOB_SECONDS, DraftSummary
from tuimon.core.runs.sample import LOOKUP_POINT
from tuimon.core.store.column import Floats

# How far from a file its trackers are looked for: folders upwards, and stores on each side in time.
FOLDERS_UP = 4
NEIGHBOURS = 16
# A match that is this many seconds further off in time than another loses to it.
CLEAR_LEAD_SECONDS = 60

# Of a cluster with more drafts than this, only so many are compared.
_COMPARED_DRAFTS = 4

# Gives the name of a series that two drafts share.
SharedSeriesFinder = Callable[[DraftSummary, DraftSummary], str | None]


@frozen(eq=False)
class _ValueMatch:
    """A draft of `subject` and a draft of `store` have the same values of a series."""

    subject: Cluster
    store: Cluster
    mine: DraftSummary
    theirs: DraftSummary
    series: str
    # How deep the folder lies that holds both, and how far apart their last writes are.
    depth: int
    lag: float

    def survives(self, other: _ValueMatch) -> bool:
        """Whether it is clearly the nearer, or the two are launches of one run."""
        pairs = (self.mine, other.mine), (self.theirs, other.theirs)
        if self is other or any(a.carries_on(b) or b.carries_on(a) for a, b in pairs):
            return True
        return self.depth > other.depth or (
            self.depth == other.depth and self.lag + CLEAR_LEAD_SECONDS < other.lag
        )


def shared_series(printed: DraftSummary, stored: DraftSummary) -> str | None:
    """The name of a series of `printed` whose values `stored` has too."""
    if printed.modified < min(stored.start, stored.modified - SAME_JOB_SECONDS):
        return None  # An earlier job with the same seed.
    # Of two stores, either may be the rounded one: a table, or a notebook's output.
    is_store = printed.file.format.kind != "console"
    pairs = product(printed.samples, stored.samples)
    return next((a.name for a, b in pairs if a.agrees(b) or (is_store and b.agrees(a))), None)


def join_by_values(
    consoles: Sequence[Cluster], stores: Sequence[Cluster], find_shared: SharedSeriesFinder
) -> None:
    """Runs with one seed share their values, so a match counts only if it is clearly the nearest."""
    compared = {cluster: _compared_drafts(cluster) for cluster in (*consoles, *stores)}
    matches: list[_ValueMatch] = []
    for name, same_format in grouped(stores, _format).items():
        nearby = _StoreIndex([store for store in same_format if compared[store]], compared)
        for subject in (*consoles, *(store for store in stores if _format(store) < name)):
            if compared[subject]:
                matches += nearby.matches(subject, find_shared)
    rivals = (
        *grouped(matches, lambda each: (each.subject, _format(each.store))).values(),
        *grouped(
            matches, lambda each: (each.theirs, _format(each.subject), each.subject.leader.file.path.suffix)
        ).values(),
    )
    losers = {a for each in rivals for a in each if not all(map(a.survives, each))}
    for match in matches:
        if match not in losers:
            match.subject.absorb(
                match.store, f"the same values of {match.series} as {match.subject.leader.file.source}"
            )


def join_by_folder(clusters: Sequence[Cluster]) -> None:
    """A log that prints no curve belongs to a store if the two are alone in their folder and end together."""
    silent = [
        cluster
        for cluster in clusters
        if _is_console(cluster)
        and not cluster.has_series
        and cluster.leader.has_events
        and not cluster.is_launch
    ]
    below = _below([cluster for cluster in clusters if cluster.has_series]) if silent else {}
    for folder, (console, *others) in grouped(silent, lambda cluster: cluster.folder).items():
        runs = below.get(folder, [])
        if others or len(runs) != 1 or _is_console(runs[0]):
            continue
        if abs(console.modified - runs[0].modified) <= SAME_JOB_SECONDS:
            runs[0].absorb(console, f"the only log beside {runs[0].leader.file.source}, and it ends with it")


def attach_configs(configs: Sequence[Cluster], clusters: Sequence[Cluster]) -> None:
    """A config file belongs to the one run in its folder, or else to the one run below it."""
    if not configs:
        return
    runs = roots(clusters)
    below = _below([cluster for cluster in runs if cluster.has_series])
    inside = grouped(
        ((each.folder, cluster) for cluster in runs for each in cluster.roles), lambda pair: pair[0]
    )
    for config in configs:
        if config.is_launch:
            continue
        folder = config.leader.store_folder or config.folder
        near = {cluster for _, cluster in inside.get(folder, ())}
        owners = {cluster for cluster in near if cluster.has_series} or {*near, *below.get(folder, ())}
        if len(owners) == 1:
            owners.pop().absorb(config, "settings in the folder of this run, and of no other")


class _StoreIndex:
    """The stores of one format under each folder, in the order of their last writes."""

    def __init__(self, stores: Sequence[Cluster], compared: dict[Cluster, list[DraftSummary]]) -> None:
        self._below = _below(sorted(stores, key=lambda store: store.modified))
        self._compared = compared
        # By folder and step, each store's values around that step.
        self._tables: dict[PurePosixPath, dict[float, Floats]] = defaultdict(dict)

    def matches(self, subject: Cluster, find_shared: SharedSeriesFinder) -> list[_ValueMatch]:
        """The matches under the nearest folder that has any."""
        for folder in _upwards(subject.folder):
            tried = (
                self._match(subject, each, folder, find_shared) for each in self._nearby(subject, folder)
            )
            if found := [match for match in tried if match]:
                return found
        return []

    def _nearby(self, subject: Cluster, folder: PurePosixPath) -> list[Cluster]:
        """The stores under the folder that are worth comparing."""
        stores = self._below.get(folder, [])
        middle = bisect_left(stores, subject.modified, key=lambda store: store.modified)
        nearest = stores[max(0, middle - NEIGHBOURS) : middle + NEIGHBOURS]
        if len(nearest) == len(stores):
            return nearest
        return list(dict.fromkeys((*nearest, *self._with_same_value(subject, folder))))

    def _match(
        self, subject: Cluster, store: Cluster, folder: PurePosixPath, find_shared: SharedSeriesFinder
    ) -> _ValueMatch | None:
        for mine, theirs in product(self._compared[subject], self._compared[store]):
            if series := find_shared(mine, theirs):
                lag = abs(subject.modified - store.modified)
                if mine.superseded and not theirs.superseded:
                    lag += SAME_JOB_SECONDS  # Its file's time is that of a later run.
                return _ValueMatch(subject, store, mine, theirs, series, len(folder.parts), lag)
        return None

    def _with_same_value(self, subject: Cluster, folder: PurePosixPath) -> list[Cluster]:
        """The jobs of a large sweep all end together, so stores are also looked up by one value."""
        sample, stores = self._compared[subject][0].samples[0], self._below[folder]
        if len(sample.step) <= LOOKUP_POINT:
            return []
        tables, step = self._tables[folder], float(sample.step[LOOKUP_POINT])
        if step not in tables:
            if len(tables) >= NEIGHBOURS:
                return []
            tables[step] = np.array([self._compared[each][0].samples[0].around(step) for each in stores])
        rows = np.flatnonzero(sample.could_print(tables[step]).any(axis=1))
        # Among that many, none would be clearly the nearest.
        return [stores[row] for row in rows] if len(rows) <= NEIGHBOURS else []


def _compared_drafts(cluster: Cluster) -> list[DraftSummary]:
    """The few drafts of a cluster whose values are compared."""
    sampled = sorted(
        (summary for summary in cluster.roles if summary.samples), key=lambda summary: summary.main_rank
    )
    if len(sampled) <= _COMPARED_DRAFTS:
        return sampled
    return [*sampled[: _COMPARED_DRAFTS - 1], sampled[-1]]


def _below(clusters: Sequence[Cluster]) -> dict[PurePosixPath, list[Cluster]]:
    """For each folder, the clusters at most `FOLDERS_UP` levels below it."""
    below: dict[PurePosixPath, list[Cluster]] = {}
    for cluster in clusters:
        for folder in _upwards(cluster.folder):
            below.setdefault(folder, []).append(cluster)
    return below


@lru_cache(maxsize=1 << 15)
def _upwards(folder: PurePosixPath) -> tuple[PurePosixPath, ...]:
    """Cached, since making and hashing paths is most of the cost of joining."""
    return (folder, *folder.parents)[: min(FOLDERS_UP + 1, len(folder.parts))]


def _format(cluster: Cluster) -> str:
    return cluster.leader.file.format.name


def _is_console(cluster: Cluster) -> bool:
    return cluster.leader.file.format.kind == "console"
