"""Gathers the curves that could be a text log's main loss, and describes each to the loss model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import cached_property, partial
from math import log10

from tuimon.core.formats.text.interpret.schema import IN_A_SENTENCE, NO_NAME, MetricColumn
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.frozen import frozen
from tuimon.core.inference.behaviour import Behaviour, measure, measured_length
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.rows import first_rows
from tuimon.core.vocabulary import counters, names

# With fewer points, only its name can make a curve the loss.
MIN_POINTS = 3
# With no name, in a place where metrics do not stand, a number needs so many: a short list falls by chance.
_MIN_SPARE_POINTS = 8
# A curve with this share of the longest one's points was printed about as often.
SIMILAR_LENGTH = 0.8
# A number with no counter belongs to a summary if the reports come so many times as often.
_MUCH_RARER = 4
# Bounds the work on a log with thousands of names. The longest are kept.
_MAX_CANDIDATES = 64
# A whole loss is surely the sum of others only on a line with so many.
_MIN_PARTS = 2
_LOSS_RANKS = range(names.FIRST_ALIAS_RANK + len(names.LOSS_ALIASES))
# Longer curves and names tell the model nothing more.
_MAX_DECADES_OF_LENGTH, _MAX_EXTRA_WORDS = 3, 3


@frozen
class LossCandidate:
    curve: TextCurve
    size: int
    # Not called for a sole candidate that is plainly the loss.
    find_behaviour: Callable[[], Behaviour] = field(compare=False)

    @cached_property
    def behaviour(self) -> Behaviour:
        return self.find_behaviour()

    @property
    def has_loss_name(self) -> bool:
        return self.curve.metric.loss_rank is not None

    @property
    def says_loss(self) -> bool:
        rank = self.curve.metric.loss_rank
        return rank is not None and rank < names.FIRST_ALIAS_RANK


class CandidateFinder:
    """Keeps each curve's behaviour until the curve has grown enough to be measured again."""

    def __init__(self, tables: Mapping[int, NumberTable]) -> None:
        self._tables = tables
        self._measured: dict[object, tuple[int, Behaviour]] = {}

    def find(self, sizes: Mapping[TextCurve, int]) -> list[LossCandidate]:
        """`sizes` has every curve of the file. Where any is called a loss, unknown names do not compete."""
        has_training = any(size >= MIN_POINTS and _shows_training(each) for each, size in sizes.items())
        # A closing summary stands alone.
        fit = [each for each, size in sizes.items() if each.is_training and (size > 1 or not has_training)]
        found = self._varying([each for each in fit if each.metric.loss_rank is not None], sizes)
        return found if any(each.says_loss for each in found) else found + self.unknown(sizes)

    def unknown(self, sizes: Mapping[TextCurve, int]) -> list[LossCandidate]:
        """The candidates whose names say nothing."""
        fit = [each for each, size in sizes.items() if each.is_training and size >= _least_points(each)]
        fit = list(filter(_is_open, fit))
        reports = max((size for each, size in sizes.items() if _is_counted_metric(each)), default=0)
        if reports >= MIN_POINTS:
            # Beside a proper report, a number with no counter is part of a dump or, if rare, of a summary.
            fit = [
                each
                for each in fit
                if each.schema.counters or (each.metric.is_named and _MUCH_RARER * sizes[each] > reports)
            ]
        return self._varying(fit, sizes)

    def behaviour(self, curve: TextCurve, size: int) -> Behaviour:
        key, length = (curve.metric.name, *curve.columns), measured_length(size)
        if key not in self._measured or self._measured[key][0] != length:
            self._measured[key] = (length, measure(first_rows(self._tables, curve.columns, length).values[0]))
        return self._measured[key][1]

    def is_curve(self, curve: TextCurve, size: int) -> bool:
        """A setting called `loss` does not vary, and whole numbers under an unusual name are no curve."""
        if (curve.schema.counters or curve.schema.is_bar) and names.is_known(curve.metric.name):
            return True
        behaviour = self.behaviour(curve, size)
        return behaviour.distinct > 0 and (curve.metric.is_known or behaviour.whole < 1)

    def _varying(self, curves: list[TextCurve], sizes: Mapping[TextCurve, int]) -> list[LossCandidate]:
        longest = sorted(curves, key=lambda each: (-sizes[each], each.first_offset))[:_MAX_CANDIDATES]
        return [
            LossCandidate(curve, sizes[curve], partial(self.behaviour, curve, sizes[curve]))
            for curve in longest
            if self.is_curve(curve, sizes[curve])
        ]


def is_derived(candidate: LossCandidate, other: LossCandidate) -> bool:
    """Whether it is a part of another loss that is printed with it, or only follows that."""
    metric, rival = candidate.curve.metric, other.curve.metric
    if _is_fragment(candidate, other):
        return True
    is_beside = set(candidate.curve.tables) <= set(other.curve.tables)
    is_as_frequent = abs(candidate.size - other.size) <= 1
    if is_as_frequent and _says_total(rival) and metric.loss_rank == names.RANK_OF_A_PART:
        return True
    is_alias_of = not candidate.says_loss and other.size >= SIMILAR_LENGTH * candidate.size
    if not (is_beside or is_alias_of) or not other.behaviour.distinct:
        return False
    if is_alias_of and (rival.loss_rank == 0 or names.is_total_of_one_network(rival.name)):
        return True
    is_sum = is_beside and rival.loss_rank in (0, 1) and len(other.curve.schema.metrics) > _MIN_PARTS
    return (is_sum and metric.loss_rank not in (0, 1)) or names.is_derived_from(metric.name, rival.name)


def _says_total(metric: MetricColumn) -> bool:
    return metric.loss_rank == 1 and "total" in names.words(metric.name)


def _is_fragment(candidate: LossCandidate, other: LossCandidate) -> bool:
    """Whether it is missing from much of the log, while a loss with as sure a name is printed alike."""
    own, rival = candidate.curve, other.curve
    if not other.says_loss or _rank(other) > _rank(candidate):
        return False
    if candidate.size < MIN_POINTS <= other.size and not candidate.says_loss:
        return True
    is_alike = own.schema.counters == rival.schema.counters and own.metric.name != rival.metric.name
    return is_alike and _rank(candidate) > 1 and candidate.size + 1 < SIMILAR_LENGTH * other.size


def _is_counted_metric(curve: TextCurve) -> bool:
    name = curve.metric.name
    return bool(curve.schema.counters) and names.is_known(name) and not names.is_lr(name)


def _shows_training(curve: TextCurve) -> bool:
    return curve.is_training and (_is_counted_metric(curve) or curve.metric.loss_rank is not None)


def _least_points(curve: TextCurve) -> int:
    return _MIN_SPARE_POINTS if curve.is_spare and not curve.metric.is_named else MIN_POINTS


def _is_open(curve: TextCurve) -> bool:
    """Whether nothing in its name or its line says what it is."""
    metric = curve.metric
    is_told = metric.is_known or metric.is_time or metric.loss_rank is not None
    if is_told or metric.why_spare not in (None, NO_NAME, IN_A_SENTENCE):
        return False
    return names.SELDOM_LOSSES.isdisjoint(names.words(metric.name))


def features(candidates: Sequence[LossCandidate], sizes: Mapping[TextCurve, int]) -> list[dict[str, float]]:
    """For each candidate, the model's inputs by name."""
    held_out = {names.bare(each.metric.name) for each in sizes if not each.is_training}
    word_uses = Counter(
        word for name in {each.curve.metric.name for each in candidates} for word in set(names.words(name))
    )
    longest = max(sizes.values())
    return [
        {
            **_name_features(each.curve, word_uses),
            "has held-out twin": names.bare(each.curve.metric.name) in held_out,
            **_line_features(each.curve),
            **_rival_features(each, candidates),
            "length": min(log10(each.size), _MAX_DECADES_OF_LENGTH) / 2,
            "length among all": max(log10(each.size / longest), -2),
            **each.behaviour._asdict(),
        }
        for each in candidates
    ]


def _name_features(curve: TextCurve, word_uses: Mapping[str, int]) -> dict[str, float]:
    metric = curve.metric
    words = [word for word in names.words(metric.name) if word not in names.SPLITS]
    own_words = [word for word in words if word not in names.TOTAL_WORDS]
    return {
        **{f"loss rank {rank}": metric.loss_rank == rank for rank in _LOSS_RANKS},
        "unnamed": not metric.is_named,
        "spare": metric.why_spare is not None,
        "says train": metric.split == "train",
        "says total": len(own_words) < len(words),
        "extra words": min(_MAX_EXTRA_WORDS, max(0, len(own_words) - 1)) / 2 if metric.is_named else 0,
        "shares a word": metric.is_named and any(word_uses[word] > 1 for word in own_words),
        "shares every word": metric.is_named and all(word_uses[word] > 1 for word in own_words),
    }


def _line_features(curve: TextCurve) -> dict[str, float]:
    schema = curve.schema
    return {
        "has step": "step" in schema.coordinates,
        "has sure step": schema.step_rank >= counters.STEP,
        "has epoch": "epoch" in schema.coordinates,
        "has counter": bool(schema.counters),
        "is bar": schema.is_bar,
        "has leading words": bool(schema.leading_words),
        "line length": log10(1 + len(schema.metrics)),
        "beside lr": any(each.role == "lr" for each in schema.metrics),
        "beside reward": any(names.is_reward(each.name) for each in schema.metrics),
        "beside held-out": any(each.split in ("val", "test") for each in schema.metrics),
    }


def _rival_features(candidate: LossCandidate, candidates: Sequence[LossCandidate]) -> dict[str, float]:
    """How it compares with the other candidates: all, those printed about as often, and those of its line."""
    curve, most = candidate.curve, max(each.size for each in candidates)
    peers = [each for each in candidates if each.size >= SIMILAR_LENGTH * most]
    on_line = [each for each in candidates if each.curve.tables[0] == curve.tables[0]]
    place = sum(each.curve.columns[0] < curve.columns[0] for each in on_line)
    return {
        "length among rivals": max(log10(candidate.size / most), -2),
        "among the longest": candidate.size >= SIMILAR_LENGTH * most,
        "fullest line": len(curve.schema.metrics) >= max(len(each.curve.schema.metrics) for each in peers),
        "surest name": _rank(candidate) == min(map(_rank, candidates)),
        "surest name on line": _rank(candidate) == min(map(_rank, on_line)),
        "first on line": place == 0,
        "last on line": place == len(on_line) - 1,
        "place on line": log10(1 + place),
        "first in file": curve.first_offset <= min(each.curve.first_offset for each in peers),
        "largest on line": candidate.behaviour.magnitude == max(each.behaviour.magnitude for each in on_line),
        "steepest on line": candidate.behaviour.trend == min(each.behaviour.trend for each in on_line),
    }


def _rank(candidate: LossCandidate) -> float:
    rank = candidate.curve.metric.loss_rank
    return float("inf") if rank is None else rank
