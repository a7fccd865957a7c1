"""Decides which columns of a text log's tables are one curve."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count

from tuimon.core.formats.text.interpret.schema import MetricColumn, TableSchema
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.rows import TableColumns
from tuimon.core.vocabulary import names


@dataclass(eq=False)
class TextCurve:
    """One metric through all the lines that print it. `metric` and `schema` are those of its first table."""

    metric: MetricColumn
    schema: TableSchema
    first_offset: int
    # One for each table that feeds it.
    columns: list[TableColumns] = field(default_factory=list)

    @cached_property
    def tables(self) -> tuple[int, ...]:
        return tuple(number for number, _ in self.columns)

    def shares_lines(self, other: TextCurve) -> bool:
        return not set(self.tables).isdisjoint(other.tables)

    @property
    def is_training(self) -> bool:
        return self.metric.split in (None, "train")

    @property
    def is_spare(self) -> bool:
        return self.metric.why_spare is not None

    @property
    def qualified_name(self) -> str:
        """Its name where another curve has the plain one."""
        schema = self.schema
        qualifier = schema.leading_words or ("per epoch" if schema.counters == ("epoch",) else "summary")
        return f"{self.metric.name} ({qualifier})"

    def is_called(self, name: str | None) -> bool:
        """Whether a user's name refers to this curve, and perhaps to others of its name."""
        split = self.metric.split or "train"
        return any(name in names.spellings(own, split) for own in (self.metric.name, self.qualified_name))


def find_curves(tables: Mapping[int, NumberTable]) -> list[TextCurve]:
    """A name is one curve across lines with the same counters and leading words, whatever else they hold."""
    curves: dict[object, TextCurve] = {}
    for number, table in tables.items():
        schema = table.schema
        line = tuple(metric.name for metric in schema.metrics)
        # A line that opens with a usual metric may gain others, as when an evaluation is fuller now and then.
        kind = line[:1] if line and schema.metrics[0].is_known else line
        losses = tuple(metric.name for metric in schema.metrics if _is_training_loss(metric))
        for index, metric in enumerate(schema.metrics + schema.spares):
            is_loss = _is_training_loss(metric)
            # A tracker's tag such as `actor/loss` is one curve, whether or not an epoch stands beside it.
            is_tag = "/" in metric.name and "step" in schema.counters
            counters = ("step",) if is_tag else schema.counters
            counting = "bar" if schema.is_bar else counters or is_loss or losses or kind
            key = (
                metric.name,
                metric.split or "train",
                counting,
                schema.leading_words,
                schema.is_running_average,
                None if metric.why_spare is None else line,
            )
            if key not in curves:
                curves[key] = TextCurve(metric, schema, int(table.offset.view[0]))
            curves[key].columns.append((number, (index,)))
    return list(curves.values())


def _is_training_loss(metric: MetricColumn) -> bool:
    return metric.split in (None, "train") and metric.loss_rank is not None


def name_spares(curves: Sequence[TextCurve]) -> None:
    """Give each spare curve a name that no other curve has, so that a user can refer to it."""
    taken = {name for each in curves if not each.is_spare for name in (each.metric.name, each.qualified_name)}
    for curve in sorted((each for each in curves if each.is_spare), key=lambda each: each.first_offset):
        if curve.metric.name in taken:
            qualified = curve.qualified_name if curve.schema.leading_words else curve.metric.name
            numbered = (f"{qualified} #{number}" for number in count(2))
            name = next(name for name in chain([qualified], numbered) if name not in taken)
            curve.metric = replace(curve.metric, name=name)
        taken.add(curve.metric.name)
