"""Lists the numbers of a text log that a user can show, or make the loss or the step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tuimon.core.formats.text.kept_lines import END
from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.chosen_step import could_count
from tuimon.core.inference.curves import TextCurve
from tuimon.core.inference.layout import Layout
from tuimon.core.inference.selection import SeriesChoice
from tuimon.core.model import SAMPLE_VALUES, OfferedNumber, Split
from tuimon.core.store.column import Floats

NO_TRAINING = "no curve of a training is in the file"
# Whether a number could be the step is told from so many first values.
_COUNTED_VALUES = 16


class OfferBuilder:
    """An offer describes a number's first values, so it is built again only while those are few."""

    def __init__(self, tables: Mapping[int, NumberTable]) -> None:
        self._tables = tables
        self._built: dict[object, OfferedNumber] = {}

    def of_run(
        self,
        choices: Sequence[SeriesChoice],
        curves: Sequence[TextCurve],
        span: tuple[int, int],
        layout: Layout,
    ) -> tuple[OfferedNumber, ...]:
        """The run's series, and then every other number that recurs between the offsets of `span`."""
        offers = []
        for choice in choices:
            candidate = choice.candidate
            if candidate.size > 1 or not choice.why_hidden:
                table, values = (
                    self._tables[candidate.curve.tables[0]],
                    candidate.points.values[candidate.column],
                )
                offers.append(self._offer(table, values, choice.name, choice.split, choice.why_hidden))
        placed = {choice.candidate.curve for choice in choices}
        for curve in curves:
            if curve.is_spare and len(self._tables[curve.tables[0]]) > 1 and curve not in placed:
                offers += self._of_curve(curve, curve.metric.name, span)
        main = self._tables[layout.main_columns[0][0]]
        epochs = main.coordinate("epoch")
        if epochs is not None and layout.axis != "epoch":
            rows = slice(*main.offset.view.searchsorted(span))
            if rows.start < rows.stop:
                offers.append(self._offer(main, epochs[rows], "epoch", "train", "it is the epoch"))
        return tuple(offers)

    def without_run(self, curves: Sequence[TextCurve]) -> tuple[OfferedNumber, ...]:
        offers: dict[str, OfferedNumber] = {}
        for curve in curves:
            name = curve.qualified_name if curve.metric.name in offers else curve.metric.name
            for offer in self._of_curve(curve, name, (0, END)):
                offers.setdefault(name, offer)
        return tuple(offers.values())

    def _of_curve(self, curve: TextCurve, name: str, span: tuple[int, int]) -> list[OfferedNumber]:
        """An offer of a curve that has not been placed, if it recurs between these offsets."""
        number, (metric,) = curve.columns[0]
        table = self._tables[number]
        values = table.metric(metric)[slice(*table.offset.view.searchsorted(span))]
        if len(values) < 2:
            return []
        why_hidden = curve.metric.why_spare or NO_TRAINING
        return [self._offer(table, values, name, curve.metric.split or "train", why_hidden)]

    def _offer(
        self, table: NumberTable, values: Floats, name: str, split: Split, why_hidden: str | None
    ) -> OfferedNumber:
        values = values[:_COUNTED_VALUES]
        key = (table.sample, name, split, why_hidden, values.tobytes())
        if key not in self._built:
            self._built[key] = OfferedNumber(
                name=name,
                split=split,
                why_hidden=why_hidden,
                sample=table.sample,
                values=tuple(values[:SAMPLE_VALUES].tolist()),
                can_be_step=could_count(values),
            )
        return self._built[key]
