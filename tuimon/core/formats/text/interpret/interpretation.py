"""The result of interpreting one sample line."""

from __future__ import annotations

from dataclasses import dataclass, field

from tuimon.core.formats.text.interpret.sample_line import NumberField, Span
from tuimon.core.formats.text.interpret.schema import NO_HEADING, Heading, RowMapping
from tuimon.core.formats.text.interpret.table_rows import TableHeader
from tuimon.core.formats.text.interpret.timestamps import TimestampField
from tuimon.core.store.saved import saved_type


@saved_type
@dataclass
class Interpretation:
    """What lines of one template hold, and how they affect their neighbours. Never changed once returned."""

    # One for each of the line's messages that holds metrics or counters.
    mappings: list[RowMapping] = field(default_factory=list)
    # One for each of its other messages that holds a number.
    spare_mappings: list[RowMapping] = field(default_factory=list)
    # Numbers inside names, as in `top5`: lines that differ in them need different templates.
    name_slots: list[int] = field(default_factory=list)
    # A lone whole number. Lines with a fraction there have its shape too, and need a template of their own.
    whole_slot: int | None = None
    timestamp: TimestampField | None = None
    device: NumberField | None = None
    # Set if the line is a table's header, or a heading.
    header: TableHeader | None = None
    heading: Heading = NO_HEADING
    # Its numbers may be named by a table's header.
    is_row: bool = False
    # It takes its split or section from the heading above, which stays in force.
    inherits_heading: bool = False
    # It takes nothing from the heading above, which stays in force. Such are blank lines and warnings.
    keeps_heading: bool = False
    # It closes a dict that an earlier line opened, and with that the heading.
    ends_heading: bool = False
    # A `| name | value |` row.
    is_box_row: bool = False
    is_event: bool = False
    # A traceback's `File "...", line 3`, which the line of source follows.
    is_traceback_frame: bool = False
    # It is shaped like a setting: a name, a separator and a value.
    is_setting: bool = False
    # Its text is kept for the config, as a setting's is, and that of a sentence or a bracket may be.
    is_config: bool = False
    # It names a setting that no training changes, such as the batch size.
    names_hyperparameter: bool = False
    # It is a dump of many settings, such as a launch prints.
    lists_settings: bool = False
    has_too_many_messages: bool = False
    # What each part of the sample was taken for, which `tuimon explain` shows.
    marks: list[tuple[Span, str]] = field(default_factory=list)

    @property
    def all_mappings(self) -> list[RowMapping]:
        return self.mappings + self.spare_mappings

    @property
    def depends_on_digits(self) -> bool:
        return bool(self.name_slots) or self.whole_slot is not None

    @property
    def has_metrics(self) -> bool:
        return any(mapping.schema.metrics for mapping in self.mappings)

    @property
    def has_counter(self) -> bool:
        return any(mapping.schema.counters for mapping in self.mappings)

    @property
    def opens_with_held_out(self) -> bool:
        return any(
            each.split in ("val", "test") for row in self.mappings[:1] for each in row.schema.metrics[:1]
        )
