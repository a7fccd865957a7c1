"""Lists a run's checkpoints, and picks the best one and the one to resume from."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tuimon.core.draft import Note
from tuimon.core.frozen import frozen
from tuimon.core.model import Checkpoint, Series
from tuimon.core.plain import plain
from tuimon.core.secrets import masked_text
from tuimon.core.vocabulary import details

# The disk is asked about this many of the latest checkpoints, and about the best.
_PATHS_CHECKED = 32
# A path's number is the step of its save if the last printed step is this close; else it counts epochs.
_STEP_TOLERANCE = 0.2


@frozen
class _LoggedSave:
    step: float | None
    is_deleted: bool = False


class CheckpointLedger:
    """The saves and deletions that the log tells of, by path."""

    def __init__(self) -> None:
        self._saves: dict[str, _LoggedSave] = {}
        # By last component, the latest path.
        self._by_name: dict[str, str] = {}
        self._version = 0
        self._listed: tuple[object, tuple[Checkpoint, ...]] = (None, ())

    def add_save(self, note: Note) -> None:
        path = _path_in(note)
        if path is None:
            return
        known = self._known_spelling(path)
        if known is not None:
            del self._saves[known]
            path = max(path, known, key=len)
        self._saves[path] = _LoggedSave(_step_of(path, note))
        self._by_name[name_of(path)] = path
        self._version += 1

    def add_deletion(self, note: Note) -> None:
        path = _path_in(note)
        known = self._known_spelling(path) if path else None
        if known is not None:
            self._saves[known] = replace(self._saves[known], is_deleted=True)
            self._version += 1

    def listed(self, score: Series | None) -> tuple[Checkpoint, ...]:
        """The checkpoints with their scores. The same object until a save or an evaluation is added."""
        key = (self._version, score and (score.name, score.lineage, len(score)))
        if key != self._listed[0]:
            scores = _scores_at([save.step for save in self._saves.values()], score)
            checkpoints = tuple(
                Checkpoint(path=path, step=save.step, score=value, exists=False if save.is_deleted else None)
                for (path, save), value in zip(self._saves.items(), scores, strict=True)
            )
            self._listed = key, checkpoints
        return self._listed[1]

    def _known_spelling(self, path: str) -> str | None:
        """`checkpoint-500` and `out/checkpoint-500` are one checkpoint."""
        if path in self._saves:
            return path
        known = self._by_name.get(name_of(path))
        if known is None:
            return None
        shorter, longer = sorted((path.removeprefix("./"), known.removeprefix("./")), key=len)
        return known if f"/{longer}".endswith(f"/{shorter}") else None


class CheckpointSelector:
    """Adds what the disk says to the logged checkpoints, and marks the best and the resume point."""

    def __init__(self) -> None:
        self._inputs: tuple[object, ...] = ()
        self._logged: Sequence[Checkpoint] = ()
        self._to_check: list[str] = []
        self._selected: tuple[Checkpoint, ...] = ()

    def select(
        self,
        logged: Sequence[Checkpoint],
        is_lower_better: bool,
        sound_before: float,
        path_exists: Callable[[str], bool | None] | None,
    ) -> tuple[Checkpoint, ...]:
        """Checkpoints from step `sound_before` on may be damaged. Returns the same object while it holds."""
        if not logged:
            return ()
        if logged is not self._logged:
            kept = [checkpoint for checkpoint in logged if checkpoint.exists is not False]
            best = _best(kept, is_lower_better)
            self._to_check = [each.path for each in (*kept[-_PATHS_CHECKED:], best) if each]
            self._logged, self._inputs = logged, ()
        on_disk = {path: path_exists(path) for path in self._to_check} if path_exists else {}
        inputs = (is_lower_better, sound_before, on_disk)
        if inputs != self._inputs:
            self._inputs, self._selected = inputs, _marked(logged, on_disk, is_lower_better, sound_before)
        return self._selected


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def _marked(
    logged: Sequence[Checkpoint],
    on_disk: Mapping[str, bool | None],
    is_lower_better: bool,
    sound_before: float,
) -> tuple[Checkpoint, ...]:
    by_path = {checkpoint.path: checkpoint for checkpoint in logged}
    for path, exists in on_disk.items():
        by_path[path] = replace(by_path[path], exists=exists)
    kept = [checkpoint for checkpoint in by_path.values() if checkpoint.exists is not False]
    if best := _best(kept, is_lower_better):
        by_path[best.path] = replace(best, is_best=True)
    sound = [each for each in kept if math.isinf(sound_before) or _is_before(each, sound_before)]
    if sound:
        by_path[sound[-1].path] = replace(by_path[sound[-1].path], is_resume_point=True)
    return tuple(by_path.values())


def _is_before(checkpoint: Checkpoint, step: float) -> bool:
    return checkpoint.step is not None and checkpoint.step < step


def _best(checkpoints: Sequence[Checkpoint], is_lower_better: bool) -> Checkpoint | None:
    scored = [checkpoint for checkpoint in checkpoints if checkpoint.score is not None]
    choose = min if is_lower_better else max
    return choose(scored, key=lambda checkpoint: checkpoint.score or 0, default=None)


def _scores_at(steps: Sequence[float | None], score: Series | None) -> list[float | None]:
    """For each step, the latest evaluation at that very step."""
    if score is None or not steps:
        return [None] * len(steps)
    wanted = np.array(steps, np.float64)
    order = np.argsort(score.step, kind="stable")
    nearest = order[np.searchsorted(score.step[order], wanted, side="right") - 1]
    values = np.where(score.step[nearest] == wanted, score.value[nearest], np.nan)
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _path_in(note: Note) -> str | None:
    path = details.checkpoint_path(plain(note.text))
    return path and masked_text(path)


def _step_of(path: str, note: Note) -> float | None:
    named = details.step_in_path(path)
    if named is None:
        return note.step
    if note.step is None or abs(named - note.step) <= _STEP_TOLERANCE * named:
        return float(named)
    return note.step
