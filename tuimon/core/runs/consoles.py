"""Joins the console logs of one job: its two streams, its ranks, and a log that it also printed."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath

from tuimon.core.runs.sample import CONVINCING_VALUES
from tuimon.core.runs.sketch import Sketch
from tuimon.core.runs.team import Team, alone, grouped, standing
from tuimon.core.vocabulary import names

_PLAIN_SUFFIXES = re.compile(r"(?:\.(?:log|txt|gz)){1,3}$")
# `job.err`, `stderr`, `job_error.log`, and `job.e123` from PBS.
_STREAM = re.compile(
    r"(?:^|[._-])(?:(?:std)?(?:(?P<err>err(?:ors?)?)|out(?:put)?)(?![a-z])|(?<=\.)(?:(?P<e>e)|o)(?=\d+$))",
    re.I,
)
_RANK = re.compile(
    # A word and a number; then torchrun's folder for each rank, and submitit's `<job>_<task>_log`.
    r"[._-]?(?<![a-z])(?:(?:local_?|global_?)?rank|workerlog|worker|node|proc(?:ess)?|replica)[._=-]?(\d{1,5})(?!\d)"
    r"|(?<=/attempt_\d/)(\d{1,5})(?=/)|(?<=\d)_(\d{1,5})(?=_log$)",
    re.I,
)
_PER_PROCESS = frozenset(
    ("rank", "gpu", "gpus", "device", "node", "host", "pid", "worker", "process", "seed")
)


def console_teams(sketches: Sequence[Sketch]) -> list[Team]:
    files = [list(map(alone, each)) for each in grouped(sketches, lambda each: each.file.source).values()]
    files = [each for same in grouped(files, _stem).values() for each in _join_streams(same)]
    for same in grouped(files, lambda teams: _ranked(_stem(teams))[0]).values():
        _join_ranks(same)
    teams = standing(team for launches in files for team in launches)
    _join_echoes(teams)
    return standing(teams)


def _stem(launches: Sequence[Team]) -> str:
    return _streamed(launches[0].lead.file.path)[0]


def _stream(launches: Sequence[Team]) -> str:
    return _streamed(launches[0].lead.file.path)[1]


@lru_cache(maxsize=1 << 15)
def _streamed(path: PurePosixPath) -> tuple[str, str]:
    """The path without the name of a stream, and which stream that is: `out`, `err` or none."""
    folder, name = path.parent, _PLAIN_SUFFIXES.sub("", path.name)
    found = _STREAM.fullmatch(folder.name)
    if found:
        folder = folder.parent / "*"
    if inside := list(_STREAM.finditer(name)):
        found = inside[-1]
        name = name[: found.start()] + name[found.end() :]
    stream = "" if not found else "err" if found["err"] or found["e"] else "out"
    return f"{folder}/{_PLAIN_SUFFIXES.sub('', name)}", stream


@lru_cache(maxsize=1 << 15)
def _ranked(stem: str) -> tuple[str, int | None]:
    """The path without its rank, and the rank."""
    found = next(reversed(list(_RANK.finditer(stem))), None)
    if not found:
        return stem, None
    return _PLAIN_SUFFIXES.sub("", stem[: found.start()] + stem[found.end() :]), int(
        found[found.lastindex or 0]
    )


def _join_streams(files: list[list[Team]]) -> list[list[Team]]:
    streams = grouped(files, _stream)
    outs = streams.get("out") or streams.get("", [])
    if len(outs) != 1 or len(streams.get("err", [])) != 1:
        return files
    (out,), (err,) = outs, streams["err"]
    _join_launches(out, err, f"the error stream of {out[0].lead.file.source}")
    return [standing(each) for each in files if standing(each)]


def _join_ranks(files: list[list[Team]]) -> None:
    by_rank = grouped(files, lambda launches: _ranked(_stem(launches))[1] or 0)
    ranks = sorted(by_rank)
    # Ranks count evenly from 0. Logs named for LoRA ranks 4, 8 and 16 are separate runs.
    if len(files) != len(ranks) or ranks[0] != 0 or len({b - a for a, b in pairwise(ranks)}) != 1:
        return
    first = by_rank[0][0]
    if any(_configs_differ(first[-1].lead, launches[-1].lead) for launches in files):
        return
    for rank in ranks:
        for team in by_rank[rank][0]:
            team.seats = {sketch: replace(seat, device=str(rank)) for sketch, seat in team.seats.items()}
        _join_launches(first, by_rank[rank][0], f"rank {rank} of {first[0].lead.file.source}")


def _join_launches(main: Sequence[Team], other: Sequence[Team], reason: str) -> None:
    """Files that hold different numbers of launches can be trusted only to end with the same one."""
    count = len(main) if len(main) == len(other) else 1
    for mine, theirs in zip(main[-count:], other[-count:], strict=True):
        mine.absorb(theirs, reason)


def _configs_differ(one: Sketch, other: Sketch) -> bool:
    return any(
        not isinstance(value, str) and repr(other.config.get(key, value)) != repr(value)
        for key, value in one.config.items()
        if _PER_PROCESS.isdisjoint(names.words(key))
    )


def _join_echoes(teams: Sequence[Team]) -> None:
    """A logger that writes to a file and to a captured stream leaves the same points at the same times."""
    timed = [
        (team, sketch)
        for team in teams
        for sketch in team.seats
        if sketch.samples and sum(map(math.isfinite, sketch.samples[0].first_times)) == CONVINCING_VALUES
    ]
    for same in grouped(timed, lambda pair: _first_points(pair[1])).values():
        captured = [pair for pair in same if _streamed(pair[1].file.path)[1]]
        logged = [pair for pair in same if pair not in captured]
        if len(captured) == len(logged) == 1:
            reason = f"the same values at the same times as {captured[0][1].file.source}"
            captured[0][0].absorb(logged[0][0], reason)


def _first_points(sketch: Sketch) -> tuple[float, ...]:
    sample = sketch.samples[0]
    return *sample.first_times, *sample.value[:CONVINCING_VALUES].tolist()
