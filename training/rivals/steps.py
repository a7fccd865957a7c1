"""Which count is the step of the main loss: examples from the logs whose steps are labelled."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from training.fit import Example, is_labelled, owner_of
from training.rivals.reading import ParsedLog, assemble
from training.score import rounded
from tuimon.core.formats.text.interpret.schema import Coordinate
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.layout import FIRST_ROWS
from tuimon.core.inference.rows import first_rows, latest_values
from tuimon.core.store.column import Floats
from tuimon.core.vocabulary import counters

_COUNTERS: tuple[Coordinate, ...] = ("step", "epoch", "total_steps")
_SOURCES = ("position", "own line", "line before", "unknown name")

# A count's first values, where it comes from, its coordinate, and how sure its name is.
Count = tuple[Floats, str, Coordinate | None, int]


def examples(log: ParsedLog) -> Iterator[Example]:
    true = next((each for each in log.labels.series() if each.role == "loss" and each.steps), None)
    assembler = assemble(log)
    index, main, tables = assembler.index, assembler.main.curve, assembler.corrections.tables
    if (
        not (true and true.steps and main)
        or index is None
        or not is_labelled(tables, main, rounded(true.values))
    ):
        return
    wanted = set(zip(true.steps, rounded(true.values), strict=True))
    rows = first_rows(tables, main.columns, FIRST_ROWS)
    values = rounded(rows.values[0])

    def is_right(steps: Floats) -> bool:
        return wanted.issuperset(zip(steps.tolist(), values, strict=True))

    counts = [each for each in _counts(tables, main) if np.isfinite(each[0]).all()]
    right, axis = [is_right(each[0]) for each in counts], index.layout.axis
    by_rules = counts[0][0] if axis == "position" else index.layout.with_counters(tables, rows)[axis]
    yield Example(
        "real",
        owner_of(log.labels),
        [_features(*each) for each in counts],
        right,
        has_answer=any(right),
        is_right_by_rules=is_right(by_rules),
    )


def _counts(tables: Mapping[int, NumberTable], main: TextCurve) -> Iterator[Count]:
    """The position first, then every number of the loss's line, and the counters of all other lines."""
    rows, schema = first_rows(tables, main.columns, FIRST_ROWS), main.schema
    yield np.arange(1.0, len(rows) + 1), "position", None, 0
    for coordinate in _COUNTERS:
        yield rows[coordinate], "own line", coordinate, schema.step_rank
    own = tables[main.tables[0]]
    at = np.maximum(0, own.offset.view.searchsorted(rows.offset, "right") - 1)
    for column in range(len(schema.metrics + schema.spares)):
        values = own.metric(column)[at]
        if (values == values.round()).all():
            yield values, "unknown name", None, 0
    for number, table in tables.items():
        if number not in main.tables and len(table) > 1:
            for coordinate, values in latest_values(table, table.schema.counters, rows.offset).items():
                yield values, "line before", coordinate, table.schema.step_rank


def _features(values: Floats, source: str, coordinate: Coordinate | None, rank: int) -> dict[str, float]:
    changes = np.diff(values) if len(values) > 1 else np.zeros(1)
    return {
        **{each: each == source for each in _SOURCES},
        **{each: each == coordinate for each in _COUNTERS},
        "sure name": coordinate == "step" and rank >= counters.STEP,
        "global": coordinate == "step" and rank >= counters.GLOBAL,
        "rises": float(np.mean(changes > 0)),
        "falls": float(np.mean(changes < 0)),
        "even": float(np.mean(changes == np.median(changes))),
        "whole": bool((values % 1 == 0).all()),
    }
