"""Builds a draft of each run that the assembler has laid out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from math import isfinite

from tuimon.core import limits
from tuimon.core.draft import Draft, Note
from tuimon.core.formats.text.kept_lines import END
from tuimon.core.inference.doubts import (
    doubts_without_points,
    loss_doubts,
    missed_loss_doubts,
    split_doubts,
    step_doubts,
)
from tuimon.core.inference.main_curve import MainCurve
from tuimon.core.inference.points import NO_DEVICE, CurvePoints
from tuimon.core.inference.selection import SeriesChoice
from tuimon.core.model import Doubt, Series
from tuimon.core.runs.boundaries import begins_run_without_points, total_steps
from tuimon.core.runs.text.assembler import GroupInRun, LinePreview, RunAssembler
from tuimon.core.runs.text.configs import ConfigBuilder
from tuimon.core.runs.text.cross_checks import (
    false_start_doubts,
    leap_doubts,
    other_epochs_doubts,
    repeat_doubts,
)
from tuimon.core.runs.text.launch_signs import events_between, find_launch_after_last_point
from tuimon.core.runs.text.offers import OfferBuilder
from tuimon.core.runs.text.run_index import RunIndex
from tuimon.core.runs.text.trials import TrialAssigner

# Of processes that write in turn, one is still going if it wrote one of so many last points.
_LIVE_ROWS = 4


class DraftBuilder:
    """Caches what is slow to build again: each config, and the draft of each run that is over."""

    def __init__(self, source: str, assembler: RunAssembler) -> None:
        self.has_too_many_series = False
        self.configs = ConfigBuilder(assembler.kept)
        self._source = source
        self._assembler = assembler
        self._offers = OfferBuilder(assembler.corrections.tables)
        self._trials = TrialAssigner(self.configs.between)
        # Each with the version of what it was built from.
        self._past_drafts: dict[int, tuple[object, Draft]] = {}

    def drafts(self, preview: LinePreview, last_line: int) -> list[Draft]:
        """`last_line` is the number of the file's last line."""
        index = self._assembler.index
        if index is None:
            notes = tuple(self._with_relaunch(self._assembler.notes.of(0)))
            numbers = self._offers.without_run(self._assembler.curves)
            draft = Draft(
                notes=notes,
                config=self.configs.between(-1, END),
                first_line=1,
                last_line=last_line,
                numbers=numbers,
                doubts=tuple(
                    doubts_without_points(
                        numbers, self._assembler.curves, self._assembler.corrections.tables.values()
                    )
                ),
                format_key=self._assembler.corrections.format_key(None),
            )
            return [draft]
        end = self._start_of_run_without_points(index)
        drafts = []
        for run, groups in enumerate(self._assembler.groups_by_run()):
            launch = index.launches[run]
            is_live = launch.is_interleaved and launch.last_row >= len(index) - _LIVE_ROWS and end == END
            if run == index.current:
                draft = self._draft(index, run, groups, end, preview)
                drafts.append(replace(draft, last_line=last_line, superseded=False) if end == END else draft)
            elif is_live:
                drafts.append(replace(self._draft(index, run, groups, end, LinePreview()), superseded=False))
            else:
                drafts.append(self._past_draft(index, run, groups, end))
        if end != END:
            first_line = min(last_line, (drafts[index.current].last_line or 0) + 1)
            draft = self._draft_without_points(index, end)
            drafts.append(replace(draft, first_line=first_line, last_line=last_line))
        return self._trials.assign(drafts, index.launches, self._assembler.kept.settings)

    def _with_relaunch(self, notes: list[Note]) -> list[Note]:
        """The notes of a file with no point, and one for a launch that has followed its errors."""
        errors = [_offset(note) for note in notes if note.cause]
        start = self._assembler.openings.after_deaths(errors[0], errors[-1]) if errors else None
        if start is None:
            return notes
        text = "its first lines are printed again"
        relaunch = Note(kind="start", text=text, source=self._source, offset=start)
        return sorted([*notes, relaunch], key=_offset)

    def _start_of_run_without_points(self, index: RunIndex) -> int:
        """The offset at which a new launch begins after the last point, or END if none does."""
        kept, points = self._assembler.kept, index.offset.view
        start = find_launch_after_last_point(kept, points, index.launches)
        if start is not None and begins_run_without_points(events_between(kept, int(points[-1]))):
            return start
        return END

    def _past_draft(self, index: RunIndex, run: int, groups: Sequence[GroupInRun], end: int) -> Draft:
        points = [
            (store.version(run), is_in_other_runs)
            for group, _, is_in_other_runs in groups
            for store in group.by_device.values()
        ]
        main = self._assembler.main
        version = (
            main.curve,
            main.loss is None,
            tuple(loss_doubts(main, ())),
            self._assembler.notes.version(run),
            index.breaks.offers_of(run),
            _span(index, run),
            points,
        )
        if run not in self._past_drafts or self._past_drafts[run][0] != version:
            self._past_drafts[run] = (version, self._draft(index, run, groups, end, LinePreview()))
        return self._past_drafts[run][1]

    def _draft(
        self, index: RunIndex, run: int, groups: Sequence[GroupInRun], end: int, preview: LinePreview
    ) -> Draft:
        """The run as if it were over, with its notes before offset `end`."""
        launch = index.launches[run]
        main, choices = self._assembler.main_of(groups), self._assembler.choose_series(run, groups)
        series = self._all_series(choices, preview)
        notes = [note for note in self._assembler.notes.of(run) if _offset(note) < end]
        if unannounced := self._unannounced_resumes(index, run):
            notes = sorted(notes + unannounced, key=_offset)
        lines = [int(each.line[at]) for each in series if each.line is not None for at in (0, -1)]
        lines += [note.line for note in (*notes[:1], *notes[-1:]) if note.line]
        numbers = self._offers.of_run(choices, self._assembler.curves, _span(index, run), index.layout)
        total = total_steps(launch, index.layout)
        return Draft(
            key=str(run + 1) if run else "",
            series=tuple(series),
            notes=tuple(notes),
            config=self.configs.of_run(index, run),
            step=float(index.step.view[launch.last_row]) if preview.step is None else preview.step,
            total_steps=total if isfinite(total) else None,
            total_epochs=launch.last.epochs if isfinite(launch.last.epochs) else None,
            first_line=min(lines, default=1) if run else 1,
            last_line=max(lines, default=1),
            superseded=True,
            has_only_best_results=bool(main.curve and main.curve.metric.is_best_result),
            numbers=numbers,
            doubts=(
                *islice(chain(loss_doubts(main, choices), missed_loss_doubts(main, choices, numbers)), 1),
                *step_doubts(main, choices, numbers, index.layout),
                *(index.breaks.doubts_of(run) or islice(self._cross_checks(index, run, main, choices), 1)),
                *split_doubts(choices),
            ),
            breaks=index.breaks.offers_of(run),
            format_key=self._assembler.corrections.format_key(self._assembler.main.curve),
            file_key=self._assembler.corrections.file_key,
        )

    def _cross_checks(
        self, index: RunIndex, run: int, main: MainCurve, choices: Sequence[SeriesChoice]
    ) -> Iterator[Doubt]:
        assembler = self._assembler
        corrections = assembler.corrections
        # What the user has joined is in no doubt.
        if corrections.breaks or any(each.action == "join_runs" for each in corrections.run_edits):
            return
        yield from other_epochs_doubts(index, run, corrections.tables)
        if own := next((each.candidate for each in choices if each.candidate.curve is main.curve), None):
            yield from false_start_doubts(index, run, own.points, assembler.openings, assembler.kept)
            if not own.curve.schema.is_bar:
                yield from repeat_doubts(own.points, own.column)
            if index.layout.axis == "position" and not index.layout.has_point_per_epoch:
                yield from leap_doubts(own.points, own.column)

    def _draft_without_points(self, index: RunIndex, start: int) -> Draft:
        notes = [note for note in self._assembler.notes.of(index.current) if _offset(note) >= start]
        return Draft(
            key=str(len(index.launches) + 1),
            notes=tuple(replace(note, step=None) for note in notes),
            config=self.configs.between(start - 1, END),
        )

    def _all_series(self, choices: Sequence[SeriesChoice], preview: LinePreview) -> list[Series]:
        shown = [(choice, device, points) for choice in choices for device, points in choice.by_device]
        if len(shown) > limits.SERIES_PER_RUN:
            self.has_too_many_series = True
            # Whatever is left out, it is not the loss.
            shown.sort(key=lambda each: each[0].role != "loss")
        return [
            self._series(choice, device, preview.points.get(points.lineage, points))
            for choice, device, points in shown[: limits.SERIES_PER_RUN]
        ]

    def _series(self, choice: SeriesChoice, device: int, points: CurvePoints) -> Series:
        return Series(
            name=choice.name,
            role=choice.role,
            split=choice.split,
            device=None if device == NO_DEVICE else str(device),
            step=points.step,
            epoch=points.epoch,
            time=points.time,
            value=points.values[choice.candidate.column],
            source=self._source,
            line=points.line,
            offset=points.offset,
            lineage=points.lineage + choice.candidate.column,
            settled=points.settled,
        )

    def _unannounced_resumes(self, index: RunIndex, run: int) -> list[Note]:
        """A note for each resume that has no line of its own."""
        resumes = [resume for resume in index.launches[run].resumes if not resume.is_announced]
        notes = []
        for resume in resumes[: limits.EVENTS_PER_RUN]:
            step, point = float(index.step.view[resume.row]), resume.point
            is_back = step <= index.step.view[resume.row - 1]
            text = f"{'back to' if is_back else 'taken up again at'} step {step:,.0f}"
            notes.append(
                Note(
                    kind="resume",
                    text=text,
                    step=step,
                    source=self._source,
                    line=point.line,
                    offset=point.offset,
                )
            )
        return notes


def _span(index: RunIndex, run: int) -> tuple[int, int]:
    """From the run's first point to the next run's, or to the file's end while it is the current run."""
    launch, *later = index.launches[run : run + 2]
    end = max([launch.last.offset + 1, *(each.first.offset for each in later)])
    return launch.first.offset, END if run == index.current else end


def _offset(note: Note) -> int:
    return note.offset or 0
