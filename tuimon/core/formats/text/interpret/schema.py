"""Describes a table's columns, and which numbers of a line go into them."""

from __future__ import annotations

from functools import cached_property
from typing import Literal, NamedTuple

from tuimon.core.formats.text.interpret.sample_line import NumberField
from tuimon.core.formats.text.interpret.timestamps import TimestampField
from tuimon.core.frozen import frozen
from tuimon.core.model import Role, Split
from tuimon.core.store.saved import saved_type
from tuimon.core.vocabulary import names
from tuimon.core.vocabulary.counters import STEP

# A number that says where a point stands. The totals are those of `step 5/100` and `epoch 1/10`.
Coordinate = Literal["step", "total_steps", "epoch", "total_epochs", "device", "timestamp"]
# The two reasons for leaving a number out that its values can overturn.
NO_NAME, IN_A_SENTENCE = "no name", "in a sentence"
BEST_VALUE = "a best value"
IN_OTHER_TEXT = "part of other text"
_SCORES_OF_A_REPORT = 3


@saved_type
@frozen
class MetricColumn:
    """A measured number of a line, such as a loss or a speed."""

    name: str
    # None if nothing in or around the line says.
    split: Split | None = None
    # What the unit or the position suggests, where the name does not.
    role: Role = "metric"
    # False if the line gives it no name, so that it is called `value 1`.
    is_named: bool = True
    # How surely it is the main objective, as `names.loss_rank` counts.
    loss_rank: int | None = None
    is_time: bool = False
    # Set for a spare column: why the sample line made it no metric.
    why_spare: str | None = None

    @cached_property
    def is_known(self) -> bool:
        """Whether it is something that trainings commonly measure."""
        return self.role != "metric" or names.is_known(self.name) or names.is_throughput(self.name)

    @property
    def is_best_result(self) -> bool:
        """Whether it is a loss or a score that is spare because it is printed only for a good model."""
        if self.why_spare not in (BEST_VALUE, "in a checkpoint line"):
            return False
        return names.is_known(self.name) and not names.is_lr(self.name)


@saved_type
@frozen
class TableSchema:
    """The columns of a table. Templates that differ only in spelling, such as `0.1` and `nan`, share one."""

    coordinates: tuple[Coordinate, ...]
    metrics: tuple[MetricColumn, ...]
    # How surely the step is the global one, as `vocabulary.counters` ranks it.
    step_rank: int = 0
    # It is printed in thousands, as `2K`.
    has_rounded_step: bool = False
    # False where the epoch is only a guess from the order of bare numbers.
    has_named_epoch: bool = False
    # The words before the first metric, which tell a summary from a training line with the same names.
    leading_words: str = ""
    # Set only for held-out data.
    split: Split | None = None
    # The line is a frame of a progress bar.
    is_bar: bool = False
    # Its metrics are running averages over the batches of one evaluation: only the last counts.
    is_running_average: bool = False
    # It is indented under the line before, whose time it shares.
    is_continuation: bool = False
    # It is one row of a box, whose rows together are one point.
    is_box_row: bool = False
    # Its other numbers, whose columns follow the metrics'. Their values or the user may make them series.
    spares: tuple[MetricColumn, ...] = ()
    # It is kept for its spares alone, and says nothing about other lines.
    is_spare: bool = False

    @cached_property
    def counters(self) -> tuple[Coordinate, ...]:
        return tuple(each for each in self.coordinates if each in ("step", "epoch"))

    @property
    def names_epoch_or_step(self) -> bool:
        """Unlike a batch or a bare number, which an evaluation counts too."""
        return self.has_named_epoch or self.step_rank >= STEP

    @property
    def has_whole_loss(self) -> bool:
        return any(metric.loss_rank in (0, 1) for metric in self.metrics)

    @cached_property
    def names_split(self) -> bool:
        return any(each.split and each.role != "lr" for each in self.metrics)

    @cached_property
    def scores(self) -> tuple[str, ...]:
        """The names of its metrics of quality, unless it also holds a loss or a learning rate."""
        if self.is_box_row or any(each.loss_rank in (0, 1, 2) or each.role == "lr" for each in self.metrics):
            return ()
        named = (each.name for each in self.metrics)
        return tuple(name for name in named if names.better(name) and not names.is_reward(name))

    @cached_property
    def special_scores(self) -> frozenset[str]:
        """The names of scores that trainings seldom keep, such as mIoU, unless the line names a split."""
        if self.names_split:
            return frozenset()
        named = (each.name for each in self.metrics if each.loss_rank is None and names.better(each.name))
        return frozenset(
            name for name in named if not (names.is_measured_in_training(name) or names.is_reward(name))
        )

    @cached_property
    def has_costly_score(self) -> bool:
        return any(map(names.is_measured_held_out, self.special_scores))

    @cached_property
    def is_report(self) -> bool:
        """Whether it has the several scores of an evaluation, and none of the rewards of a training."""
        has_reward = any(names.is_reward(each.name) for each in self.metrics)
        return len(self.scores) >= _SCORES_OF_A_REPORT and not has_reward


@saved_type
class RowMapping(NamedTuple):
    """How to make a table's row from a line."""

    schema: TableSchema
    # One for each of the schema's coordinates, then one for each of its metrics and spares.
    fields: tuple[NumberField | TimestampField, ...]
    # How many like reports precede it on its line. It is added to the offset, which orders the rows.
    repeat: int = 0


@saved_type
class Heading(NamedTuple):
    """What a line says about the lines under it that have no counter of their own."""

    split: Split | None = None
    # In a box, the prefix of the names under it, such as `rollout/`.
    section: str = ""
    # It ends in a colon, so it holds for the very next line even if that has a counter.
    covers_next_line: bool = False
    is_bar: bool = False
    # As `Best results:`, so that what is indented under it has been printed before.
    tells_of_best: bool = False


NO_HEADING = Heading()
