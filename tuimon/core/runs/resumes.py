"""Tells the launches of a joined run apart, so that an old crash is not taken for its ending."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from tuimon.core.runs.sketch import Sketch
from tuimon.core.runs.team import Seat, Team, grouped

# File times and a tracker's own clock differ by this much on one machine.
CLOCK_SLACK = 2


def in_order(team: Team, jobs: Sequence[Sequence[Sketch]]) -> dict[Sketch, Seat]:
    """The leading console, the stores' files as they began, and the rest. A job is one launch's consoles."""
    if len(team.seats) == 1:
        return team.seats
    ordered = sorted(team.seats, key=lambda each: _turn(each, team))
    trainings = grouped(
        (each for each in ordered if _is_dated_training(each) and team.seats[each].device in (None, "0")),
        lambda each: (each.file.format.name, each.samples[0].name, team.seats[each]),
    )
    # Each of a run's stores shows its resumes, so one of them is enough.
    resumes = max(
        ([each for each in files[1:] if each.start > files[0].start] for files in trainings.values()),
        key=len,
        default=[],
    )
    past = {each for job in jobs if _is_past(job, jobs, resumes) for each in job}
    for files in trainings.values():
        past.update(each for each in files if each.start < files[-1].start)
    # W&B keeps a copy of the console beside each launch's file.
    folders = {each.folder: each in past for each in ordered if each.file.format.kind == "tracker"}
    past.update(
        each
        for each in ordered
        if each.home and each.file.format.kind == "console" and any(map(folders.get, each.file.path.parents))
    )
    return {
        each: replace(team.seats[each], is_past=each in past, resumes=each in resumes) for each in ordered
    }


def _turn(sketch: Sketch, team: Team) -> float:
    if sketch.file.format.kind == "console":
        return -math.inf if sketch is team.lead else math.inf
    return math.inf if math.isnan(sketch.start) else sketch.start


def _is_dated_training(sketch: Sketch) -> bool:
    is_training = bool(sketch.samples) and sketch.samples[0].trains and sketch.span[1] > sketch.span[0]
    return is_training and sketch.file.format.kind == "tracker" and not math.isnan(sketch.start)


def _is_past(job: Sequence[Sketch], jobs: Sequence[Sequence[Sketch]], resumes: Sequence[Sketch]) -> bool:
    if resumes and max(each.modified for each in job) + CLOCK_SLACK < resumes[-1].start:
        return True
    return any(
        later.carries_on(each) for each in job for other in jobs if other is not job for later in other
    )
