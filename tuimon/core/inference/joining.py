"""Joins curves of one name whose lines differ in wording, where their counters show that they are one.

Either the lines take turns along one count, as `step 20 loss` and `[best] step 30 loss` do, or each kind has
a stretch of the file to itself, as the stages of a pipeline have. `best_results` and `ended_blocks` have
two more cases.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, filterfalse, permutations, starmap

import numpy as np

from tuimon.core.formats.text.interpret.schema import Coordinate, TableSchema
from tuimon.core.formats.text.kept_lines import END
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.best_results import curves_with_best, lacks_improvements
from tuimon.core.inference.curves import TextCurve, find_curves, name_spares
from tuimon.core.inference.ended_blocks import curves_with_twin, opens_training
from tuimon.core.inference.rows import TableRows, first_rows, merged
from tuimon.core.store.column import Mask
from tuimon.core.vocabulary import names

# The decision rests on so many first rows of each curve, so that it stops changing as the log grows.
_COMPARED_ROWS = 64
# More curves of one name are a list, such as a score for each class, unless they all take turns.
_MAX_PAIRED, _MAX_NAMESAKES = 8, 32
# A shorter stretch is a closing summary or a trial.
_MIN_STAGE_ROWS = 5
# A new epoch or a resume may put the other rows off the usual distance.
_MIN_SHARE_IN_STEP = 0.9

# The places of curves among all of a file's. Those of one such group are joined.
_Places = tuple[int, ...]


class CurveFinder:
    """Keeps the curves up to date with the tables. Only what these hold matters, not how it arrived."""

    def __init__(self, tables: Mapping[int, NumberTable]) -> None:
        self.curves: list[TextCurve] = []
        self._tables = tables
        self._table_count = 0
        self._apart: list[TextCurve] = []
        self._namesakes: list[_Places] = []
        self._with_best: list[_Places] = []
        self._with_twin: list[_Places] = []
        self._joins: list[_Places] = []
        # By some curves' tables: whether they are one, and how many rows of each that rests on.
        self._verdicts: dict[object, tuple[object, bool]] = {}

    def update(self) -> bool:
        """Returns whether `curves` has changed."""
        if has_new_tables := self._table_count != len(self._tables):
            self._table_count = len(self._tables)
            self._apart = find_curves(self._tables)
            self._namesakes = _namesakes(self._apart)
            self._with_best = list(curves_with_best(self._apart))
            self._with_twin = list(curves_with_twin(self._apart))
        joins = [join for places in self._namesakes for join in self._joins_among(places)]
        joins += [each for each in self._with_twin if self._are_one(*each)]
        taken = set(chain.from_iterable(joins))
        joins += [each for each in self._with_best if taken.isdisjoint(each) and self._are_one(*each)]
        if not has_new_tables and joins == self._joins:
            return False
        self._joins = joins
        self.curves = _joined(self._apart, joins)
        name_spares(self.curves)
        return True

    def _joins_among(self, places: _Places) -> Iterator[_Places]:
        groups = list(self._rotations(places))
        left = [each for each in places if not any(each in group for group in groups)]
        for place in sorted(left, key=self._is_spare) if len(left) <= _MAX_PAIRED else ():
            fitting = (each for each in groups if all(self._are_one(at, place) for at in each))
            if group := next(fitting, None):
                group.append(place)
            elif not self._is_spare(place):
                groups.append([place])
        return (tuple(group) for group in groups if len(group) > 1)

    def _is_spare(self, place: int) -> bool:
        return self._apart[place].is_spare

    def _rotations(self, places: _Places) -> Iterator[list[int]]:
        """Three or more lines that fill one count only together, as with the name of each batch's task."""
        alike: dict[object, list[int]] = {}
        for place in filterfalse(self._is_spare, places):
            alike.setdefault(self._apart[place].schema.counters, []).append(place)
        return (each for each in alike.values() if len(each) > 2 and self._are_one(*each))

    def _are_one(self, *places: int) -> bool:
        curves = [self._apart[each] for each in places]
        if any(starmap(TextCurve.shares_lines, combinations(curves, 2))):
            return False
        tables = [each.tables for each in curves]
        # Values, unlike counters, differ between the curves of one line.
        key = tuple(each.columns[0] for each in curves) if places in self._with_best else (), *tables
        sizes = [min(_COMPARED_ROWS, sum(len(self._tables[number]) for number in each)) for each in tables]
        if key not in self._verdicts or self._verdicts[key][0] != sizes:
            self._verdicts[key] = (sizes, self._judge(places, curves))
        return self._verdicts[key][1]

    def _judge(self, places: _Places, curves: Sequence[TextCurve]) -> bool:
        if places in self._with_twin:
            return opens_training(self._tables, *curves)
        rows = [first_rows(self._tables, each.columns, _COMPARED_ROWS) for each in curves]
        if _take_turns([each.schema for each in curves], rows) or self._are_stages(curves, rows):
            return True
        return places in self._with_best and lacks_improvements(self._tables, curves[0], *rows)

    def _are_stages(self, curves: Sequence[TextCurve], rows: Sequence[TableRows]) -> bool:
        """Whether they are training lines or alike, and each has whole stretches of the file to itself."""
        schemas = [each.schema for each in curves]
        are_alike = all(each.metrics == schemas[0].metrics and _is_surely_counted(each) for each in schemas)
        if not (are_alike or all(map(_is_training_line, schemas))) or not _shared_axis(schemas, rows):
            return False
        if min(map(len, rows)) < _MIN_STAGE_ROWS:
            return False
        pairs = permutations(zip(curves, rows, strict=True), 2)
        return _restart_in_turn(rows) or not any(self._intrudes(one, own) for (one, _), (_, own) in pairs)

    def _intrudes(self, curve: TextCurve, rows: TableRows) -> bool:
        """Whether the curve has a point among these rows of another."""
        spans = (
            self._tables[number].offset.view.searchsorted(rows.offset[[0, -1]]) for number in curve.tables
        )
        return any(start < end for start, end in spans)


def _namesakes(curves: Sequence[TextCurve]) -> list[_Places]:
    by_name: dict[object, list[int]] = {}
    for place, curve in enumerate(curves):
        metric, schema = curve.metric, curve.schema
        if metric.is_named and schema.counters and not (schema.is_bar or schema.is_running_average):
            by_name.setdefault((names.bare(metric.name), metric.split or "train"), []).append(place)
    return [tuple(places) for places in by_name.values() if 1 < len(places) <= _MAX_NAMESAKES]


def _joined(curves: Sequence[TextCurve], joins: Sequence[_Places]) -> list[TextCurve]:
    """Copies of the curves, with the first of each join in place of all its members."""
    result = {place: replace(curve) for place, curve in enumerate(curves)}
    for first, *others in joins:
        members = [result[first], *map(result.pop, others)]
        result[first] = replace(
            members[0],
            first_offset=min(each.first_offset for each in members),
            columns=sorted(column for each in members for column in each.columns),
        )
    return list(result.values())


def _in_order(rows: Sequence[TableRows]) -> tuple[TableRows, Mask]:
    """All the rows, and after which of them another line follows."""
    offsets = np.concatenate([each.offset for each in rows])
    kinds = np.arange(len(rows)).repeat(list(map(len, rows)))[offsets.argsort(kind="stable")]
    return merged(rows), kinds[1:] != kinds[:-1]


def _restart_in_turn(rows: Sequence[TableRows]) -> bool:
    """Whether the lines change several times, and only where the epochs start again."""
    together, changes = _in_order(rows)
    before, after = together["epoch"][:-1][changes], together["epoch"][1:][changes]
    return len(after) >= len(rows) and bool(((after <= 1) & (before > after + 1)).all())


def _take_turns(schemas: Sequence[TableSchema], rows: Sequence[TableRows]) -> bool:
    """Whether the rarer lines fill gaps in the count of the others, or carry it on."""
    named = sorted(({each.name for each in schema.metrics + schema.spares} for schema in schemas), key=len)
    axis = _shared_axis(schemas, rows)
    if not axis or not all(named[0] <= each for each in named):
        return False
    known_until = min((each.offset[-1] for each in rows if len(each) == _COMPARED_ROWS), default=END)
    together, changes = _in_order([each.where(each.offset <= known_until) for each in rows])
    rises = np.diff(together[axis])
    # One line that follows all the others may be a closing summary.
    is_carried_on = np.count_nonzero(changes) == len(rows) - 1 and len(changes) > 1 and not changes[-1]
    if np.count_nonzero(changes) < len(rows) and not is_carried_on:
        return False
    stride = np.sort(rises)[len(rises) // 2]
    return bool(stride > 0 and np.mean(rises[changes] == stride) >= _MIN_SHARE_IN_STEP)


def _is_surely_counted(schema: TableSchema) -> bool:
    """By what an evaluation does not count: epochs, steps, or a total on a line that is not held out."""
    is_of_training = "total_steps" in schema.coordinates and not schema.split
    return schema.names_epoch_or_step or is_of_training


def _is_training_line(schema: TableSchema) -> bool:
    is_counted = schema.names_epoch_or_step or len(schema.counters) > 1
    return is_counted and schema.has_whole_loss and not schema.split


def _shared_axis(schemas: Sequence[TableSchema], rows: Sequence[TableRows]) -> Coordinate | None:
    """The counter by which all the lines count their points. Epochs serve if no line has several in one."""
    counted_by = {each.counters for each in schemas}
    # What is called a batch may be its size, which never moves.
    is_size = len(counted_by) == 1 and not np.diff(np.concatenate([each["step"] for each in rows])).any()
    if all("step" in each for each in counted_by) and not is_size:
        return "step"
    if len(counted_by) == 1:
        return "epoch"
    has_epochs = all("epoch" in each for each in counted_by)
    return "epoch" if has_epochs and all(np.diff(each["epoch"]).all() for each in rows) else None
