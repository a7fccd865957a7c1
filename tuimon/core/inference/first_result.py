"""Finds the result of a training that has hardly begun, on a line with no counter or no usual name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from tuimon.core.formats.text.tables import NumberTable
from tuimon.core.inference.curves import TextCurve
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary import counters, names

_FRACTION = lazy_pattern(r"\d\.\d\d")
# Such as the whole history of the loss, of which only the first value would be read.
_LIST_OF_VALUES = lazy_pattern(r"\[\d+\.\d+,? ")


def first_results(tables: Mapping[int, NumberTable], curves: Iterable[TextCurve]) -> Iterator[TextCurve]:
    """Those of these short curves that are measurements, rather than settings."""
    headings = (each.offset.view[0] for each in tables.values() if _opens_epoch(each))
    trains_from = min(headings, default=None)
    for curve in curves:
        metric, sample = curve.metric, tables[curve.tables[0]].sample
        if curve.is_spare or not curve.is_training:
            continue
        is_in_epoch = trains_from is not None and trains_from <= curve.first_offset
        is_loss = metric.loss_rank in (0, 1)
        if is_in_epoch:
            is_result = is_loss or names.is_reward(metric.name) or names.split_in(metric.name) == "train"
        else:
            is_result = is_loss and metric.split == "train"
        is_one_value = _FRACTION.search(sample) and not _LIST_OF_VALUES.search(sample)
        if is_result and is_one_value and not metric.is_time:
            yield curve


def _opens_epoch(table: NumberTable) -> bool:
    """Whether its first line is such as `Epoch 1/50` or `Epoch 0`, rather than the setting `epoch: 50`."""
    epochs = table.coordinate("epoch")
    if epochs is None or not table.schema.has_named_epoch:
        return False
    if counters.tells_number_of_epochs(table.sample):
        return False
    return bool("total_epochs" in table.schema.coordinates or epochs[0] <= 1)
