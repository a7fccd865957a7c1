"""Keeps the spine, the sheets and the notes up with the tables, and makes drafts of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from tuimon.core import limits
from tuimon.core.draft import Draft, Note
from tuimon.core.model import Series, Setting
from tuimon.core.readers.text.assembly import sheets
from tuimon.core.readers.text.assembly.clock import Clock
from tuimon.core.readers.text.assembly.curves import Curve, backbone, find_curves
from tuimon.core.readers.text.assembly.launches import total_steps
from tuimon.core.readers.text.assembly.layout import Layout, find_layout
from tuimon.core.readers.text.assembly.notes import Notebook
from tuimon.core.readers.text.assembly.placement import counts_alike
from tuimon.core.readers.text.assembly.selection import Candidate, Choice, select
from tuimon.core.readers.text.assembly.sheets import Recipe, Sheet
from tuimon.core.readers.text.assembly.spine import Spine
from tuimon.core.readers.text.config import read_config
from tuimon.core.readers.text.passages import Passages
from tuimon.core.readers.text.provisional import CopyOnWrite, Shared
from tuimon.core.readers.text.tables import Table
from tuimon.core.vocabulary import counters

_END = 2**62


@dataclass(frozen=True)
class _Grouping(Shared):
    """The curves of so many tables, gathered by the lines that they share."""

    tables: int
    curves: list[Curve]
    groups: list[list[Curve]]


class Assembler:
    def __init__(self, source: str, chosen_loss: str | None) -> None:
        self._source, self._chosen_loss = source, chosen_loss
        self._grouping = _Grouping(0, [], [])
        self._backbone: Curve | None = None
        self._spine: Spine | None = None
        self._basis: object = None
        self._recipes: CopyOnWrite[int, Recipe] = CopyOnWrite()
        self._sheets: CopyOnWrite[Recipe, Sheet] = CopyOnWrite()
        self._notebook = Notebook(source)
        self._configs: CopyOnWrite[int, tuple[int, dict[str, Setting]]] = CopyOnWrite()
        self.has_too_many_series = False

    def update(self, tables: Mapping[int, Table], passages: Passages, modified: float) -> None:
        if self._grouping.tables != len(tables):
            self._grouping = _group(tables)
        self._backbone = backbone(tables, self._grouping.curves, self._chosen_loss)
        layout = self._backbone and find_layout(tables, self._backbone, modified)
        if not layout or not self._spine or layout != self._spine.layout:
            self._spine = Spine(layout) if layout else None
        if self._spine:
            self._spine.extend(tables, passages)
        spine = self._spine if self._spine and self._spine.launches else None
        clock = spine.layout.clock if spine else Clock.of((), modified)
        shift = clock.shift(float(np.fmax.reduce(spine.time.view[-64:])), modified) if spine else 0
        # A new launch takes over the lines before its first point, so they must be placed again.
        basis = (layout, clock, spine and len(spine.launches), shift)
        if basis != self._basis:
            self._basis, self._sheets, self._notebook = basis, CopyOnWrite(), Notebook(self._source)
        self._notebook.extend(passages.remarks, spine, clock, shift)
        if spine:
            self._extend_sheets(spine, tables, shift)

    def _extend_sheets(self, spine: Spine, tables: Mapping[int, Table], shift: float) -> None:
        self._recipes = CopyOnWrite()
        for index, curves in enumerate(self._grouping.groups):
            members = tuple(
                (each[0][0], tuple(measures[0] for _, measures in each))
                for each in zip(*(curve.members for curve in curves), strict=True)
            )
            known = [recipe for alike in (True, False) if (recipe := Recipe(members, alike)) in self._sheets]
            if known and not self._sheets[known[0]].is_behind(tables):
                self._recipes[index] = known[0]
                continue
            recipe = self._recipes[index] = Recipe(members, counts_alike(spine, tables, members))
            self._sheets.setdefault(recipe, Sheet(recipe))
            self._sheets.edit(recipe).extend(spine, tables, shift)
        for stale in self._sheets.keys() - set(self._recipes.values()):
            del self._sheets[stale]

    def drafts(self, passages: Passages, committed: int, last_line: int) -> list[Draft]:
        """Points from offset `committed` on are provisional."""
        spine, main = self._spine, self._backbone
        if not spine or not spine.launches or not main:
            notes, config = tuple(self._notebook.of(0)), self._config(passages, -1, _END)
            return [Draft(notes=notes, config=config, first_line=1, last_line=last_line)]
        relaunch = _relaunch(spine, passages)
        drafts = []
        for run, (launch, choices) in enumerate(zip(spine.launches, self.choices(committed), strict=True)):
            series = [each for choice in choices for each in choice.series]
            self.has_too_many_series |= len(series) > limits.SERIES_PER_RUN
            notes = tuple(note for note in self._notes(run, series) if (note.offset or 0) < relaunch)
            lines = [int(each.line[end]) for each in series if each.line is not None for end in (0, -1)]
            lines += [note.line for note in (*notes[:1], *notes[-1:]) if note.line]
            is_last = run == spine.current and relaunch == _END
            is_live = launch.is_interleaved and launch.last_row >= len(spine.offset) - 4 and relaunch == _END
            total = total_steps(launch, spine.layout, main.signature.step_rank >= counters.GLOBAL)
            draft = Draft(
                key=str(run + 1) if run else "",
                series=tuple(series[: limits.SERIES_PER_RUN]),
                notes=notes,
                config=self._config(passages, launch.preamble, launch.first.offset),
                step=float(spine.step.view[launch.last_row]),
                total_steps=total if isfinite(total) else None,
                total_epochs=launch.last.epochs if isfinite(launch.last.epochs) else None,
                first_line=min(lines, default=1) if run else 1,
                last_line=last_line if is_last else max(lines, default=1),
                superseded=not (is_last or is_live),
            )
            drafts.append(draft)
        if relaunch != _END:
            late = [note for note in self._notebook.of(spine.current) if (note.offset or 0) >= relaunch]
            draft = Draft(
                key=str(len(drafts) + 1),
                notes=tuple(replace(note, step=None) for note in late),
                config=self._config(passages, relaunch - 1, _END),
                first_line=min(last_line, (drafts[spine.current].last_line or 0) + 1),
                last_line=last_line,
            )
            drafts.append(draft)
        return drafts

    @property
    def layout(self) -> Layout | None:
        return self._spine and self._spine.layout

    def choices(self, committed: int) -> list[list[Choice]]:
        """For each run, what becomes of each of its curves."""
        if not self._spine or not self._spine.launches or not self._backbone:
            return []
        candidates = self._candidates(committed, self._spine.launches[0].first.offset)
        by_epoch = self._spine.layout.axis == "epoch"
        launches = enumerate(self._spine.launches)
        return [select(candidates[run], launch, self._backbone, by_epoch) for run, launch in launches]

    def _candidates(self, committed: int, first_point: int) -> Mapping[int, list[Candidate]]:
        found: dict[int, dict[Curve, list[tuple[Series, bool]]]] = defaultdict(lambda: defaultdict(list))
        for index, recipe in self._recipes.items():
            for (run, device), strip in sorted(self._sheets[recipe].strips.items()):
                columns = strip.columns()
                settled = min(strip.settled, int(np.searchsorted(columns[sheets.OFFSET], committed)))
                for at, curve in enumerate(self._grouping.groups[index]):
                    series = Series(
                        name=curve.measure.name,
                        device=None if device == sheets.NO_DEVICE else str(device),
                        step=columns[sheets.STEP],
                        epoch=columns[sheets.EPOCH],
                        time=columns[sheets.TIME],
                        value=columns[sheets.VALUES + at],
                        source=self._source,
                        line=columns[sheets.LINE],
                        offset=columns[sheets.OFFSET],
                        lineage=strip.lineages[at],
                        settled=settled,
                    )
                    found[run][curve].append((series, strip.varies[at]))
        runs_with = Counter(curve for curves in found.values() for curve in curves)
        by_run: dict[int, list[Candidate]] = defaultdict(list)
        for run, curves in found.items():
            for curve in sorted(curves, key=lambda each: each.members[0]):
                each, varies = zip(*curves[curve], strict=True)
                is_early, is_shared = curve.first_offset < first_point, runs_with[curve] > 1
                by_run[run].append(Candidate(curve, each, any(varies), is_early, is_shared))
        return by_run

    def _notes(self, run: int, series: list[Series]) -> list[Note]:
        """The run's notes, and one for each resume that the log did not announce."""
        assert self._spine is not None
        notes = self._notebook.of(run)
        silent = [offset for offset, is_announced in self._spine.launches[run].resumes if not is_announced]
        for offset in silent:
            step = float(self._spine.step.view[np.searchsorted(self._spine.offset.view, offset)])
            lines = (
                int(each.line[at])
                for each in series
                if each.offset is not None and each.line is not None
                for at in np.searchsorted(each.offset, [offset])
                if at < len(each)
            )
            text = f"back to step {step:,.0f}"
            line = min(lines, default=None)
            notes.append(
                Note(kind="resume", text=text, step=step, source=self._source, line=line, offset=offset)
            )
        return sorted(notes, key=lambda note: note.offset or 0) if silent else notes

    def _config(self, passages: Passages, start: int, end: int) -> dict[str, Setting]:
        lines = passages.settings.items.view[passages.settings.between(start, end - 1)]
        if self._configs.get(start, (-1, {}))[0] != len(lines):
            self._configs[start] = (len(lines), read_config(lines))
        return self._configs[start][1]


def _group(tables: Mapping[int, Table]) -> _Grouping:
    curves = find_curves(tables)
    groups: dict[object, list[Curve]] = {}
    for curve in curves:
        # Each curve of a bar keeps only the frames that changed it, so they cannot share rows.
        groups.setdefault(curve if curve.signature.is_bar else curve.tables, []).append(curve)
    return _Grouping(len(tables), curves, list(groups.values()))


def _relaunch(spine: Spine, passages: Passages) -> int:
    """Where a last launch with no point yet begins: at a line that has so far come only before launches."""
    openings, last = passages.openings, int(spine.offset.view[-1])
    late = openings.between(last, _END)
    remarks = passages.remarks.items.view[passages.remarks.between(last, _END)]
    if late.start == late.stop or any(remark.kind == "resume" for remark in remarks):
        return _END
    offsets, shapes = openings.offset.view[: late.start], openings.items.view[: late.start]
    starts = [at for each in spine.launches for at in (each.first.offset, *(at for at, _ in each.resumes))]
    precedes_start = np.isin(spine.offset.view[np.searchsorted(spine.offset.view, offsets)], starts)
    banners = {shape for shape in set(shapes) if precedes_start[shapes == shape].mean() > 0.5}
    found = zip(openings.offset.view[late].tolist(), openings.items.view[late], strict=True)
    return next((offset for offset, shape in found if shape in banners), _END)
