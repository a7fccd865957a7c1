"""Joins the files of a store that spreads one run over a folder and its subfolders."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from tuimon.core.runs.sketch import Outline, Sketch
from tuimon.core.runs.team import Seat, Team, grouped
from tuimon.core.vocabulary import names

Homes = Mapping[PurePosixPath, Sequence[Sketch]]


def home_teams(sketches: Sequence[Sketch]) -> Iterator[Team]:
    for same_store in grouped(sketches, lambda sketch: sketch.file.format.name).values():
        homes = grouped(same_store, lambda sketch: sketch.home or sketch.folder)
        trainings = {home.parent: home for home in homes if names.SPLITS.get(home.name.lower()) == "train"}
        households: dict[PurePosixPath, dict[Sketch, Seat]] = {}
        annexes = {home: _annex(home, homes, trainings) for home in homes}
        for home, residents in homes.items():
            owner, seat = annexes[home] or (home, Seat())
            # The writer of a split's folder can have subfolders of its own.
            if owner != home and (outer := annexes.get(owner)) and outer[1].split:
                owner, seat = outer[0], replace(seat, split=outer[1].split)
            households.setdefault(owner, {}).update(dict.fromkeys(residents, seat))
        for home, seats in households.items():
            yield from _launches(home, seats)


def _annex(
    home: PurePosixPath, homes: Homes, trainings: Mapping[PurePosixPath, PurePosixPath]
) -> tuple[PurePosixPath, Seat] | None:
    """The folder whose run this one adds to, if it is not a run of its own."""
    outlines = [outline for sketch in homes[home] for outline in sketch.outlines]
    tags = {outline.name for outline in outlines}
    if len(tags) == 1:
        # `add_scalars` writes each line of a chart under the chart's tag, in a folder named after both.
        (tag,) = tags
        for parent in home.parents:
            inside = home.relative_to(parent).as_posix() if parent in homes else ""
            if inside.replace("/", "_").startswith(tag.replace("/", "_") + "_"):
                line = inside[len(tag) + 1 :]
                return parent, Seat(split=names.split_in(line), suffix=f"/{line}")
    if seat := _split_seat(home, homes, trainings.get(home.parent), tags):
        return home.parent, seat
    # `add_hparams` writes settings, and one value for each of its metrics. Several of those are a sweep.
    if home.parent in homes and _is_summary(homes[home]) and not _is_summary(homes[home.parent]):
        return (home.parent, Seat()) if any(sketch.outlines for sketch in homes[home.parent]) else None
    return None


def _split_seat(
    home: PurePosixPath, homes: Homes, training: PurePosixPath | None, tags: set[str]
) -> Seat | None:
    """Keras's `train` and `validation`, an estimator's `eval`, fairseq's `train_inner` and `valid1`."""
    first, *rest = names.words(home.name) or [""]
    split = names.SPLITS.get(first)
    if split is None or any(_names_other_split(tag, split == "train") for tag in tags):
        return None
    if home == training:
        return Seat(split=split)
    base = homes.get(training or home.parent)
    if (
        not base
        or (rest and not _overlap(base, homes[home]))
        or (split == "train" and "".join(rest).isdigit())
    ):
        return None
    return Seat(split=split, suffix=f"/{home.name}" if rest else "")


def _names_other_split(tag: str, trains: bool) -> bool:
    split = names.split_in(tag)
    return split is not None and (split == "train") != trains


def _is_summary(sketches: Sequence[Sketch]) -> bool:
    lengths = [outline.length for sketch in sketches for outline in sketch.outlines]
    return any(sketch.config for sketch in sketches) and max(lengths, default=0) <= 1


def _overlap(some: Sequence[Sketch], others: Sequence[Sketch]) -> bool:
    def began_before_end(late: Sequence[Sketch], early: Sequence[Sketch]) -> bool:
        return any(a.start <= b.last_time for a in late for sketch in early for b in sketch.outlines)

    return began_before_end(some, others) or began_before_end(others, some)


class _Launch:
    """The files of one run, taken in the order in which they began."""

    def __init__(self) -> None:
        self.seats: dict[Sketch, Seat] = {}
        self._written: dict[tuple[object, ...], list[Outline]] = {}

    def add(self, sketch: Sketch, seat: Seat) -> None:
        rivals = max((len(_concurrent(*pair)) for pair in self._earlier(sketch, seat)), default=0)
        self.seats[sketch] = replace(seat, device=str(rivals))
        for outline in sketch.outlines:
            self._written.setdefault((outline.name, seat), []).append(outline)

    def is_repeated_by(self, sketch: Sketch, seat: Seat) -> bool:
        """Whether the file holds this run's history again, as each checkpoint of a Trainer does."""
        pairs = self._earlier(sketch, seat)
        return bool(pairs) and all(_beginning(new) == _beginning(old[0]) for new, old in pairs)

    def is_restarted_by(self, sketch: Sketch, seat: Seat) -> bool:
        pairs = [
            (new, old)
            for new, old in self._earlier(sketch, seat)
            if (seat.split or new.split) == "train" and old[0].last_step > old[0].first_step
        ]
        return bool(pairs) and all(
            new.first_step <= old[0].first_step and not _concurrent(new, old) for new, old in pairs
        )

    def _earlier(self, sketch: Sketch, seat: Seat) -> list[tuple[Outline, list[Outline]]]:
        return [(new, old) for new in sketch.outlines if (old := self._written.get((new.name, seat)))]


def _beginning(outline: Outline) -> str:
    return repr((outline.first_step, outline.first_value, outline.first_time))


def _concurrent(new: Outline, earlier: Sequence[Outline]) -> list[Outline]:
    return [old for old in earlier if new.first_time < old.last_time and new.first_step <= old.last_step]


def _launches(home: PurePosixPath, seats: Mapping[Sketch, Seat]) -> Iterator[Team]:
    """A file that carries on is the same run, one written alongside a device, one that starts over new."""
    launches = [_Launch()]
    curves = [sketch for sketch in seats if sketch.outlines and sketch.file.format.kind == "tracker"]
    for sketch in sorted(curves, key=_order):
        launch = next((each for each in launches if each.is_repeated_by(sketch, seats[sketch])), None)
        if launch is None and launches[-1].is_restarted_by(sketch, seats[sketch]):
            launches.append(_Launch())
        (launch or launches[-1]).add(sketch, seats[sketch])
    for sketch in sorted(
        seats.keys() - curves, key=lambda each: (each.file.format.kind != "tracker", each.file.path)
    ):
        begun = [each for each in launches[1:] if next(iter(each.seats)).start <= sketch.modified]
        (begun or launches[:1])[-1].seats[sketch] = seats[sketch]
    for number, launch in enumerate(launches):
        lead, *others = launch.seats
        reasons = [f"{each.file.source}: part of the same {lead.file.format.name} run" for each in others]
        yield Team(launch.seats, reasons, home, number)


def _order(sketch: Sketch) -> tuple[float, float, PurePosixPath]:
    start = 0 if math.isnan(sketch.start) else sketch.start
    return start, max(outline.last_step for outline in sketch.outlines), sketch.file.path
