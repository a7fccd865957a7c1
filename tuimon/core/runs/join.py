"""Decides which drafts are one run. When unsure, it keeps them apart."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from tuimon.core.draft import Draft
from tuimon.core.runs import matches
from tuimon.core.runs.consoles import console_teams
from tuimon.core.runs.homes import home_teams
from tuimon.core.runs.merge import Merger
from tuimon.core.runs.resumes import in_order
from tuimon.core.runs.sketch import File, Sketch, fingerprint
from tuimon.core.runs.team import Member, Seat, Team, alone, grouped, standing
from tuimon.core.settings import FILE_NAME

__all__ = ["File", "Group", "Joiner", "Member", "Merger"]


@dataclass(frozen=True, kw_only=True)
class Group:
    """The drafts of one run: the leading console, the stores' files as they began, and the rest."""

    id: str
    # The leading file, or the folder of a store.
    path: str
    members: tuple[Member, ...]
    # The sources of the members that are console logs, those of the last launch first.
    logs: tuple[str, ...]
    # Why each member but the first was joined.
    reasons: tuple[str, ...]


class Joiner:
    """Holds a sketch of every draft, and no draft.

    Joining is done again only when a sketch is: when a draft appears, gains a series or a setting, doubles
    in length, or has grown for five minutes. Any other `put` costs in proportion to the file's series.
    """

    def __init__(self) -> None:
        self._files: dict[str, dict[Hashable, Sketch]] = {}
        self._verdicts: dict[tuple[Sketch, Sketch], str | None] = {}
        self._groups: list[Group] | None = None

    def put(self, file: File, drafts: Sequence[Draft], modified: float) -> None:
        before = self._files.get(file.source, {})
        sketches = {}
        for draft in drafts:
            mark = fingerprint(draft, modified)
            kept = before.get(mark)
            sketches[mark] = kept if kept and kept.file == file else Sketch(file, draft, modified)
        if sketches != before:
            self._files[file.source] = sketches
            self._groups = None

    def drop(self, source: str) -> None:
        if self._files.pop(source, None):
            self._groups = None

    def groups(self) -> Sequence[Group]:
        """The runs. Config files, and scraps of a store, that belong to none are left out."""
        if self._groups is None:
            sketches = [each for source in sorted(self._files) for each in self._files[source].values()]
            places = grouped(sketches, _place)
            consoles = console_teams(places["console"])
            jobs = {console: list(console.seats) for console in consoles}
            teams = filter(_is_run, self._teams(consoles, places))
            parts = grouped(consoles, lambda console: console.whole)
            self._groups = [
                _group(team, in_order(team, [jobs[each] for each in parts[team]])) for team in teams
            ]
        return self._groups

    def _teams(self, consoles: Sequence[Team], places: Mapping[str, list[Sketch]]) -> list[Team]:
        stores = [*home_teams(places["home"]), *map(alone, places["tracker"])]
        configs = list(map(alone, places["config"]))
        earlier, self._verdicts = self._verdicts, {}

        def judge(*pair: Sketch) -> str | None:
            a, b = pair
            self._verdicts[a, b] = earlier[a, b] if (a, b) in earlier else matches.shared_series(a, b)
            return self._verdicts[a, b]

        teams = [*consoles, *stores]
        if stores:
            matches.join_by_values(consoles, stores, judge)
            matches.join_by_folder(standing(teams))
        matches.attach_configs(configs, teams)
        _join_as_told(standing((*teams, *configs)))
        return standing((*teams, *configs, *map(alone, places["apart"])))


def _place(sketch: Sketch) -> str:
    file = sketch.file
    if _is_named(file, file.settings.apart):
        return "apart"
    return "home" if sketch.home and file.format.kind != "config" else file.format.kind


def _is_named(file: File, globs: Iterable[str]) -> bool:
    return any(
        fnmatchcase(file.relative, glob) or fnmatchcase(file.relative, f"{glob.rstrip('/')}/*")
        for glob in globs
    )


def _join_as_told(teams: Sequence[Team]) -> None:
    leaders: dict[Hashable, Team] = {}
    for team in teams:
        for file in [sketch.file for sketch in team.seats if not sketch.superseded]:
            for globs in file.settings.join:
                if _is_named(file, globs):
                    watched = str(file.path).removesuffix(file.relative)
                    leaders.setdefault((watched, globs), team).absorb(team, f"joined by {FILE_NAME}")


def _is_run(team: Team) -> bool:
    kinds = {sketch.file.format.kind for sketch in team.seats}
    is_scrap = team.home and not any(each.outlines or each.tells or each.name for each in team.seats)
    is_deleted = any(sketch.deleted for sketch in team.seats)
    return "console" in kinds or ("tracker" in kinds and not is_scrap and not is_deleted)


def _group(team: Team, seats: Mapping[Sketch, Seat]) -> Group:
    lead = team.lead
    path = lead.file.source
    if team.home and team.home != lead.file.path:
        up = len(lead.file.path.parts) - len(team.folder.parts)
        folders = PurePosixPath(path).parents
        path = str(folders[up - 1]) if 0 < up <= len(folders) else str(team.folder)
    key = str(team.launch or "") if team.home else lead.key
    consoles = [each for each in team.seats if each.file.format.kind == "console"]
    return Group(
        id=f"{team.home or lead.file.path}{'#' * bool(key)}{key}",
        path=path,
        members=tuple(
            Member(each.file.source, each.key, each.file.format, seat) for each, seat in seats.items()
        ),
        logs=tuple({each.file.source: 0 for each in sorted(consoles, key=lambda each: seats[each].is_past)}),
        reasons=tuple(team.reasons),
    )
