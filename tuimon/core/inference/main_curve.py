"""Chooses the curve whose counter tells runs apart and places the others: the main loss, if there is one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tuimon.core.formats.text.interpret.schema import MetricColumn
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.frozen import frozen
from tuimon.core.inference.behaviour import CLEAR_TREND
from tuimon.core.inference.chosen_step import could_count
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.first_result import first_results
from tuimon.core.inference.loss_candidates import (
    MIN_POINTS,
    SIMILAR_LENGTH,
    CandidateFinder,
    LossCandidate,
    features,
    is_derived,
)
from tuimon.core.inference.loss_model import shipped_model
from tuimon.core.inference.sums import is_part_of_sum
from tuimon.core.settings import Settings
from tuimon.core.vocabulary import counters, names

# A candidate with this chance of being the loss is worth telling of when it loses.
_RIVAL_CHANCE = 0.25
# With no counter beside it, an unnamed number needs so many points to be a curve.
_MIN_UNCOUNTED_POINTS = 20
# A line with so many times the points of the loss's reports batches where that reports epochs.
_MUCH_MORE_OFTEN = 2
# A line with so many scores and no counter sums up an evaluation.
_SCORES_OF_A_SUMMARY = 3


@frozen
class MainCurve:
    curve: TextCurve | None
    # None if the main curve is no loss, or is the one that the user chose.
    loss: LossCandidate | None = None
    # The best candidate that lost, and whether it came close.
    runner_up: LossCandidate | None = None
    is_close: bool = False
    # A curve that was no candidate, but is printed much more often than the loss and could be one.
    overlooked: TextCurve | None = None


class MainCurveFinder:
    def __init__(self, tables: Mapping[int, NumberTable]) -> None:
        self._tables = tables
        self._candidates = CandidateFinder(tables)

    def find(self, curves: Sequence[TextCurve], settings: Settings) -> MainCurve:
        sizes = curve_sizes(self._tables, curves)
        if settings.loss and (chosen := [curve for curve in curves if curve.is_called(settings.loss)]):
            longest, *others = sorted(chosen, key=lambda each: (not each.is_training, -sizes[each]))
            # Of two curves with one qualified name, the longer is shown under the plain one.
            is_qualified = settings.loss == longest.qualified_name
            return MainCurve(others[0] if is_qualified and others and others[0].is_training else longest)
        main = self._weigh(sizes, settings)
        least = max(MIN_POINTS, _MUCH_MORE_OFTEN * main.loss.size if main.loss else 0)
        for curve, size in sizes.items():
            if size >= least and curve is not main.curve and self._is_unnamed_loss(curve, size):
                return replace(main, overlooked=curve)
        return main

    def _is_unnamed_loss(self, curve: TextCurve, size: int) -> bool:
        """Whether it is a falling number with no name, beside a counter or the word `loss`."""
        schema = curve.schema
        if curve.metric.is_named or not curve.is_training or any(map(_has_loss_name, schema.metrics)):
            return False
        says_loss = "loss" in self._tables[curve.tables[0]].sample.lower()
        if not (says_loss or (schema.counters and not curve.is_spare)):
            return False
        behaviour = self._candidates.behaviour(curve, size)
        return behaviour.trend < -CLEAR_TREND and behaviour.whole < 1

    def _weigh(self, sizes: Mapping[TextCurve, int], settings: Settings) -> MainCurve:
        candidates = self._candidates.find(sizes)
        if candidates and all(names.is_side_loss(each.curve.metric.name) for each in candidates):
            rival = self._choose(self._candidates.unknown(sizes), sizes, settings)
            if rival.loss:
                return replace(rival, runner_up=candidates[0], is_close=True)
        main = self._choose(candidates, sizes, settings)
        if main.loss and (evaluation := self._evaluation_before(main.loss, sizes)):
            return MainCurve(evaluation)
        if main.loss and _sums_up_evaluations(main.loss, sizes):
            counted = {curve: size for curve, size in sizes.items() if curve.schema.counters}
            return MainCurve(self._stand_in(counted, settings), None, main.loss)
        return main

    def _evaluation_before(self, loss: LossCandidate, sizes: Mapping[TextCurve, int]) -> TextCurve | None:
        """The held-out loss of a log whose training loss is printed once, as the average of all steps."""
        schema = loss.curve.schema
        is_mean_of_all = schema.step_rank == counters.GLOBAL and "average" in names.words(
            loss.curve.metric.name
        )
        if loss.size > 1 or schema.has_named_epoch or not is_mean_of_all:
            return None
        earlier = (
            curve
            for curve, size in sizes.items()
            if size >= MIN_POINTS
            and not (curve.is_training or curve.is_spare or curve.schema.is_bar)
            and curve.metric.loss_rank == 0
            and (curve.schema.names_epoch_or_step or not curve.schema.counters)
            and curve.first_offset < loss.curve.first_offset
        )
        return min(earlier, key=_preference, default=None)

    def _choose(
        self, candidates: Sequence[LossCandidate], sizes: Mapping[TextCurve, int], settings: Settings
    ) -> MainCurve:
        has_loss = any(each.has_loss_name for each in candidates)
        if has_loss and len(candidates) == 1:
            return MainCurve(candidates[0].curve, candidates[0])
        if not candidates:
            return MainCurve(self._stand_in(sizes, settings))
        # A part of the loss cannot win, but it tells the model about the line that it stands on.
        named = [each for each in candidates if each.has_loss_name]
        derived = {each.curve for each in named if any(is_derived(each, other) for other in named)}
        rows = dict(zip((each.curve for each in candidates), features(candidates, sizes), strict=True))
        rivals = [each for each in candidates if each.curve not in derived] or candidates
        chances = (
            shipped_model().chances([rows[each.curve] for each in rivals], may_be_none=not has_loss).tolist()
        )
        (chance, best), *others = sorted(zip(chances, rivals, strict=True), key=lambda pair: -pair[0])
        if sum(chances) < 1 / 2:
            return MainCurve(self._stand_in(sizes, settings), None, best, chance >= _RIVAL_CHANCE)
        if total := next((each for _, each in others if self._is_sum_with(each, best)), None):
            return MainCurve(total.curve, total, best)
        rival_chance, rival = others[0] if others else (0, None)
        return MainCurve(best.curve, best, rival, rival_chance >= _RIVAL_CHANCE)

    def _is_sum_with(self, total: LossCandidate, part: LossCandidate) -> bool:
        (number, (column,)), (other, (own,)) = total.curve.columns[0], part.curve.columns[0]
        if number != other or total.curve.is_spare or part.curve.is_spare or part.has_loss_name:
            return False
        return is_part_of_sum(self._tables[number], own, column)

    def _stand_in(self, sizes: Mapping[TextCurve, int], settings: Settings) -> TextCurve | None:
        """The main curve of a log with no loss: of the fittest that were printed most often, the fullest."""
        tiers: dict[int, list[TextCurve]] = {}
        for curve, size in sizes.items():
            tier = None if curve.is_spare else _tier(curve, size)
            if tier is not None and self._candidates.is_curve(curve, size):
                tiers.setdefault(tier, []).append(curve)
        has_training = any(sizes[curve] >= MIN_POINTS and curve.metric.is_known for curve in tiers.get(0, ()))
        for _, curves in sorted(tiers.items()):
            if eligible := [curve for curve in curves if sizes[curve] > 1 or not has_training]:
                most = max(sizes[curve] for curve in eligible)
                return min(
                    (curve for curve in eligible if sizes[curve] >= SIMILAR_LENGTH * most), key=_preference
                )
        named = (curve for curve in sizes if any(map(curve.is_called, settings.named)))
        return next(named, None) or self._last_resort(sizes) or self._first_result(sizes)

    def _first_result(self, sizes: Mapping[TextCurve, int]) -> TextCurve | None:
        few = (curve for curve, size in sizes.items() if size < MIN_POINTS)
        return min(first_results(self._tables, few), key=_preference, default=None)

    def _last_resort(self, sizes: Mapping[TextCurve, int]) -> TextCurve | None:
        """The longest curve that shows a training at all, in a log with no usual report of one."""
        tables = (each for each in self._tables.values() if not each.schema.is_spare)
        counts = [len(table) for table in tables if counts_upwards(table)]
        fit = [
            curve
            for curve, size in sizes.items()
            if size >= MIN_POINTS
            and _may_show_training(curve, is_counted=any(abs(size - each) <= 1 for each in counts))
            and (not curve.schema.counters or counts_upwards(self._tables[curve.tables[0]]))
            and self._candidates.behaviour(curve, size).distinct
        ]
        return max(fit, key=lambda curve: (names.is_known(curve.metric.name), sizes[curve]), default=None)


def curve_sizes(tables: Mapping[int, NumberTable], curves: Sequence[TextCurve]) -> dict[TextCurve, int]:
    lengths = {number: len(table) for number, table in tables.items()}
    return {curve: sum(map(lengths.__getitem__, curve.tables)) for curve in curves}


def _sums_up_evaluations(loss: LossCandidate, sizes: Mapping[TextCurve, int]) -> bool:
    """Whether it is a result such as a fold's `RMSE`, which a counted held-out curve shows far more often."""
    if loss.says_loss or not loss.has_loss_name or loss.curve.schema.counters or loss.curve.metric.split:
        return False
    return any(
        not curve.is_training
        and curve.schema.counters
        and curve.metric.loss_rank == loss.curve.metric.loss_rank
        for curve, size in sizes.items()
        if size > _MUCH_MORE_OFTEN * loss.size
    )


def _has_loss_name(metric: MetricColumn) -> bool:
    return metric.loss_rank is not None


def _tier(curve: TextCurve, size: int) -> int | None:
    """How fit the curve is to stand in for a loss, 0 being the fittest. None if it is unfit."""
    name, schema = curve.metric.name, curve.schema
    counts = bool(schema.counters)
    has_total = not {"total_steps", "total_epochs"}.isdisjoint(schema.coordinates)
    surely_counts = schema.step_rank or schema.has_named_epoch or has_total
    if curve.is_training and not curve.metric.is_named:
        if size < (MIN_POINTS if counts else _MIN_UNCOUNTED_POINTS):
            return None
        return 0 if curve.metric.split or surely_counts else 2
    if names.is_lr(name):
        # It is also among the settings that each launch prints, beside a number of steps.
        return 3 if counts and size >= MIN_POINTS else None
    is_known = names.is_known(name)
    if curve.is_training and counts and (is_known or size >= MIN_POINTS):
        if not is_known and not surely_counts:
            return 2
        return 1 if curve.metric.is_time else 0
    if names.is_reward(name) or curve.metric.loss_rank is not None or (counts and is_known):
        return 1
    is_summary = len(schema.metrics) >= _SCORES_OF_A_SUMMARY and curve.is_training
    return 2 if is_known and names.better(name) and size >= MIN_POINTS and not is_summary else None


def counts_upwards(table: NumberTable) -> bool:
    """Whether its first rows have a named counter that rises."""
    schema = table.schema
    if len(table) < MIN_POINTS or not (schema.step_rank or schema.has_named_epoch):
        return False
    counted = (table.coordinate(each) for each in schema.counters)
    return any(values is not None and could_count(values[:MIN_POINTS]) for values in counted)


def _may_show_training(curve: TextCurve, *, is_counted: bool) -> bool:
    """Whether it is a new best result, or a named number that a counter comes with, on whatever line."""
    metric = curve.metric
    if not metric.is_named or metric.is_time:
        return False
    return metric.is_best_result or (is_counted and not curve.is_spare and metric.role != "throughput")


def _preference(curve: TextCurve) -> tuple[bool, int, float, bool]:
    """A sort key. Of lines printed equally often, the fullest wins; on that line, the surest name."""
    rank = curve.metric.loss_rank
    return (
        not curve.schema.counters,
        -len(curve.schema.metrics),
        float("inf") if rank is None else rank,
        not names.is_known(curve.metric.name),
    )
