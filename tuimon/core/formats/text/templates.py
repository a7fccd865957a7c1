"""Holds the template of each shape, so that a line is interpreted only when its shape is new.

A shape is a record with its numbers masked (see `numbers`). A template is a sample line of one shape, with
its interpretation. A shape can have further templates, its variants: one for each heading or table header
that it stands under, one for each spelling of a name with digits in it, and one for a lone fraction where
the sample is a whole number. In a log with very many shapes, those that read the same way share a template.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, repeat
from typing import NamedTuple

import numpy as np

from tuimon.core import limits
from tuimon.core.formats.text.interpret.interpretation import Interpretation
from tuimon.core.formats.text.interpret.interpreter import interpret_line
from tuimon.core.formats.text.interpret.schema import Heading
from tuimon.core.formats.text.interpret.table_rows import TableHeader
from tuimon.core.formats.text.interpret.user_rules import UserRules
from tuimon.core.formats.text.messages import classified
from tuimon.core.formats.text.numbers import MARKER, ScannedRecords
from tuimon.core.patterns import lazy_pattern
from tuimon.core.plain import decode
from tuimon.core.settings import Settings
from tuimon.core.store.column import Floats, Ints
from tuimon.core.store.saved import saved_type

# The id of the template of lines that hold nothing of use.
IGNORED = 0
# The id of the template of lines that a model wrote.
MODEL_TEXT = 1
_MODEL_TEXT_SAMPLE = "prompts, answers and tool output"
# What a look-up gives for a line that has no template yet.
UNKNOWN = -1
_NOT_BRACKETS = bytes(set(range(256)) - set(b"{[]}"))
_DIGITS = re.compile("[0-9]+")
# What is left in a shape of a number that was cut before its fraction or exponent, or after its sign.
_HALF_A_NUMBER = lazy_pattern(rb"(?:(?<=%s)(?:\.|\.?[eE][-+]?)|[-+])\Z" % MARKER)
# A line takes about as long to interpret as one short line for each so many bytes.
_BYTES_PER_SHORT_LINE = 500
# A longer line would hold much memory, and is seldom the same in two files.
_MAX_SHARED_CHARS = 400
# In these, a number can make a death of a warning.
_DECIDED_BY_NUMBER = lazy_pattern(r"(?i)signal|exit|code")


@saved_type
class Template(NamedTuple):
    sample: str
    # Where the first digit of each of the sample's numbers stands.
    number_positions: tuple[int, ...]
    interpretation: Interpretation
    # True if each of its lines is a warning and nothing more.
    is_warning: bool = False


@saved_type
class SavedTemplates(NamedTuple):
    templates: list[Template]
    # Each ended by a line feed, in the order of `ids`.
    shapes: bytes
    ids: Ints
    variants: dict[object, int]
    lines_interpreted: int
    by_reading: dict[str, int]
    with_metrics: int
    namings: set[bytes]
    name_counts: dict[int, int]
    refused_names: dict[int, set[bytes]]
    pattern_problems: list[str]
    is_full: bool
    is_too_deep: bool
    has_too_many_messages: bool
    has_skipped_metrics: bool


class TemplateIndex:
    """A file's templates. A template's id is its index in `templates`."""

    def __init__(self, settings: Settings) -> None:
        model_text = Interpretation(
            keeps_heading=True, marks=[((0, len(_MODEL_TEXT_SAMPLE)), "a model's text")]
        )
        self.templates = [Template("", (), Interpretation()), Template(_MODEL_TEXT_SAMPLE, (), model_text)]
        self.rules = UserRules(settings)
        self.is_full = False
        self.is_too_deep = False
        self.has_too_many_messages = False
        # True once a line with metrics has been passed over because its shape was new.
        self.has_skipped_metrics = False
        self._ids: dict[bytes, int] = {}
        self._variants: dict[object, int] = {}
        self._lines_interpreted = 0
        # The templates that shapes can share, by all that their interpretation says.
        self._by_reading: dict[str, int] = {}
        self._with_metrics = 0
        # The different sets of names that those have.
        self._namings: set[bytes] = set()
        # For each template with digits in a name: how many spellings it has, and those that found no room.
        self._name_counts: Counter[int] = Counter()
        self._refused_names: dict[int, set[bytes]] = {}

    def save(self) -> SavedTemplates:
        return SavedTemplates(
            templates=[_without_marks(template) for template in self.templates],
            shapes=b"".join(shape + b"\n" for shape in self._ids),
            ids=np.fromiter(self._ids.values(), np.int64, len(self._ids)),
            variants=dict(self._variants),
            lines_interpreted=self._lines_interpreted,
            by_reading=dict(self._by_reading),
            with_metrics=self._with_metrics,
            namings=set(self._namings),
            name_counts=dict(self._name_counts),
            refused_names={template: set(each) for template, each in self._refused_names.items()},
            pattern_problems=list(self.rules.problems),
            is_full=self.is_full,
            is_too_deep=self.is_too_deep,
            has_too_many_messages=self.has_too_many_messages,
            has_skipped_metrics=self.has_skipped_metrics,
        )

    def restore(self, saved: SavedTemplates) -> None:
        self.templates = list(saved.templates)
        self._ids = dict(zip(saved.shapes.split(b"\n")[:-1], saved.ids.tolist(), strict=True))
        self._variants = dict(saved.variants)
        self._lines_interpreted = saved.lines_interpreted
        self._by_reading = dict(saved.by_reading)
        self._with_metrics = saved.with_metrics
        self._namings = set(saved.namings)
        self._name_counts = Counter(saved.name_counts)
        self._refused_names = {template: set(each) for template, each in saved.refused_names.items()}
        self.rules.problems = list(saved.pattern_problems)
        self.is_full = saved.is_full
        self.is_too_deep = saved.is_too_deep
        self.has_too_many_messages = saved.has_too_many_messages
        self.has_skipped_metrics = saved.has_skipped_metrics

    def interpretation(self, template: int) -> Interpretation:
        return self.templates[template].interpretation

    @property
    def is_filtered(self) -> bool:
        """Whether so many shapes have been interpreted that a new one must be promising."""
        return self._lines_interpreted >= limits.SHAPES_UNFILTERED and not self.rules.has_patterns

    def template_of(self, shape: bytes) -> int:
        return self._ids.get(shape, UNKNOWN)

    def look_up(self, shapes: list[bytes]) -> Ints:
        return np.fromiter(map(self._ids.get, shapes, repeat(UNKNOWN)), np.int64, len(shapes))

    def read_record(self, text: bytes, scanned: ScannedRecords, record: int) -> Template:
        """The template that a record would make. Nothing is learned."""
        sample, number_positions = _sample(text, scanned, record)
        if self.rules.has_patterns or len(sample) > _MAX_SHARED_CHARS:
            return _template(sample, number_positions, self.rules)
        return _shared_template(sample, number_positions, self.rules.step_name)

    def learn(self, shape: bytes, candidate: Template, recurs: bool) -> int:
        """Give a new shape a template. One that has to recur first is IGNORED, and stays unknown."""
        self._lines_interpreted += 1 + len(shape) // _BYTES_PER_SHORT_LINE
        if len(shape) > limits.NESTING and _bracket_depth(shape) > limits.NESTING:
            self.is_too_deep = True
        templates, found = len(self.templates), candidate.interpretation
        self.has_too_many_messages |= found.has_too_many_messages and found.has_metrics
        reading = _reading(candidate) if self._lines_interpreted > limits.SHAPES_UNFILTERED else None
        if reading in self._by_reading:
            template = self._by_reading[reading]
        elif found.has_metrics and not (recurs or self._has_room_for_metrics(found)):
            self.has_skipped_metrics = True
            return IGNORED
        else:
            template = self._add(candidate)
            if found.has_metrics:
                self._with_metrics += 1
                self._namings.add(_naming(found))
            if reading and template != IGNORED:
                self._by_reading[reading] = template
        if recurs or len(self.templates) > templates or len(self._ids) < 4 * limits.SHAPES_PER_FILE:
            self._ids[shape] = template
        return template

    def with_name_variants(self, ids: Ints, text: bytes, scanned: ScannedRecords) -> Ints:
        """The records' templates, with a variant in place for each spelling of a name with digits."""
        for template in np.flatnonzero(np.bincount(ids)).tolist():
            if self.interpretation(template).depends_on_digits:
                records = np.flatnonzero(ids == template)
                ids[records] = self._name_variants(template, text, scanned, records)
        return ids

    def variant_under(self, template: int, heading: Heading, headers: tuple[TableHeader, ...]) -> int:
        """The template as it reads under a heading or under tables' headers. It is learned if it is new."""
        key = (template, heading, headers)
        if key not in self._variants:
            plain = self.templates[template]
            found = interpret_line(plain.sample, plain.number_positions, self.rules, heading, headers)
            self._variants[key] = self._add(plain._replace(interpretation=found))
        return self._variants[key]

    def known_template(self, scanned: ScannedRecords, record: int) -> int:
        """The template of one record, or UNKNOWN if that would take learning."""
        template = self._ids.get(scanned.shapes[record], UNKNOWN)
        if template == UNKNOWN or not self.interpretation(template).depends_on_digits:
            return template
        (digits,) = self._telling_digits(template, scanned, np.array([record]))
        return self._variants.get((template, digits.tobytes()), UNKNOWN)

    def known_variant_under(self, template: int, heading: Heading, headers: tuple[TableHeader, ...]) -> int:
        """What `variant_under` would give, or UNKNOWN if that would take learning."""
        return self._variants.get((template, heading, headers), UNKNOWN)

    def interpret_once(self, text: bytes, scanned: ScannedRecords, record: int) -> Interpretation:
        """Interpret a record without learning its shape."""
        return self.read_record(text, scanned, record).interpretation

    def completions(self, shape: bytes) -> list[Interpretation]:
        """The known lines with points that begin with this shape, unless it is known itself."""
        start = _HALF_A_NUMBER.sub(b"", shape)
        if not start or shape in self._ids:
            return []
        longer = (self.interpretation(each) for known, each in self._ids.items() if known.startswith(start))
        return [each for each in longer if each.mappings]

    def _has_room_for_metrics(self, found: Interpretation) -> bool:
        """A line with the loss has room that other names cannot use up."""
        if _has_whole_loss(found):
            return self._with_metrics < 2 * limits.SHAPES_WITH_METRICS
        has_room_for_names = (
            len(self._namings) < limits.LINES_WITH_OWN_NAMES or _naming(found) in self._namings
        )
        return has_room_for_names and self._with_metrics < limits.SHAPES_WITH_METRICS

    def _add(self, template: Template) -> int:
        found = template.interpretation
        is_vital = found.is_event or found.is_traceback_frame or _has_whole_loss(found)
        is_worth_keeping = (
            is_vital or found.mappings or found.names_hyperparameter or _affects_other_lines(found)
        )
        if self._lines_interpreted > limits.SHAPES_UNFILTERED and not is_worth_keeping:
            return IGNORED
        if len(self.templates) > limits.SHAPES_PER_FILE and not is_vital:
            self.is_full = True
            return IGNORED
        self.templates.append(template)
        return len(self.templates) - 1

    def _name_variants(self, template: int, text: bytes, scanned: ScannedRecords, records: Ints) -> Ints:
        """`top1` and `top5` have one shape, since digits are masked. Gives each a template of its own."""
        digits = self._telling_digits(template, scanned, records)
        # Irrational weights give different rows of whole numbers different sums.
        weights = np.sqrt(np.arange(2.0, 2 + digits.shape[1]) + np.pi)
        # Part of an id, such as `9e999`, may read as a number that would overflow.
        sums = np.nan_to_num(digits.clip(-1e300, 1e300)) @ weights
        _, firsts, which = np.unique(sums, return_index=True, return_inverse=True)
        keys = [(template, row.tobytes()) for row in digits[firsts]]
        variants = np.array([self._variants.get(key, UNKNOWN) for key in keys])[which]
        for at in np.flatnonzero(variants == UNKNOWN).tolist():
            key = keys[which[at]]
            if key not in self._variants and self._admits_name(*key):
                self._variants[key] = self._add(self.read_record(text, scanned, records[at]))
            variants[at] = self._variants.get(key, IGNORED)
        return variants

    def _admits_name(self, template: int, digits: bytes) -> bool:
        """A template has room for so many names at first sight. Further ones must recur."""
        if self._name_counts[template] < limits.SHAPES_WITH_METRICS:
            self._name_counts[template] += 1
            return True
        self.has_skipped_metrics = True
        refused = self._refused_names.setdefault(template, set())
        if digits in refused:
            return True
        if len(refused) >= limits.SHAPES_PER_FILE:
            refused.clear()
        refused.add(digits)
        return False

    def _telling_digits(self, template: int, scanned: ScannedRecords, records: Ints) -> Floats:
        """For each record, the numbers in its names, or else whether its lone number has a fraction."""
        line = self.interpretation(template)
        if line.whole_slot is not None and not line.name_slots:
            values = scanned.values[scanned.first[records, None] + line.whole_slot]
            return np.asarray(values != np.floor(values), np.float64)
        slots = np.array(line.name_slots)
        digits: Floats = scanned.values[scanned.first[records, None] + slots]
        return digits


def record_text(text: bytes, scanned: ScannedRecords, record: int) -> str:
    return decode(text[scanned.starts[record] : scanned.starts[record + 1] - 1]).rstrip(" ")


def _sample(text: bytes, scanned: ScannedRecords, record: int) -> tuple[str, tuple[int, ...]]:
    """The record's text, and the positions of its numbers."""
    sample = record_text(text, scanned, record)
    runs = scanned.opening_digit_runs(record)[: 2 * limits.SERIES_PER_RUN].tolist()
    starts = [digits.start() for digits in _DIGITS.finditer(sample)] if runs else []
    return sample, tuple(starts[run] for run in runs if run < len(starts))


def _template(sample: str, number_positions: tuple[int, ...], rules: UserRules) -> Template:
    found = interpret_line(sample, number_positions, rules)
    return Template(sample, number_positions, found, found.is_event and _is_only_warning(sample))


@lru_cache(maxsize=2 * limits.SHAPES_UNFILTERED)
def _shared_template(sample: str, number_positions: tuple[int, ...], step_name: str | None) -> Template:
    """The logs of one script print many of the same lines, such as their settings and their model.

    Only equal lines share a template. Digits can change how a line reads, so sharing by shape would make a
    file's result depend on which files were read before it.
    """
    return _template(sample, number_positions, UserRules(Settings(step=step_name)))


def _without_marks(template: Template) -> Template:
    """Only `tuimon explain` shows the marks, and it always reads a file afresh."""
    return template._replace(interpretation=replace(template.interpretation, marks=[]))


def _bracket_depth(shape: bytes) -> int:
    brackets = shape.translate(None, _NOT_BRACKETS)
    return max(accumulate(1 if char in b"{[" else -1 for char in brackets), default=0)


def _is_only_warning(sample: str) -> bool:
    is_warning = [message.event for message in classified(sample)] == [("warning", None)]
    return is_warning and not _DECIDED_BY_NUMBER.search(sample)


def _reading(template: Template) -> str | None:
    """All that a template says of its lines. None for a table's row, whose sample is needed again."""
    found = template.interpretation
    if found.is_row:
        return None
    events = [message.event for message in classified(template.sample)] if found.is_event else []
    return repr((replace(found, marks=[]), template.is_warning, events))


def _naming(found: Interpretation) -> bytes:
    return "\n".join(each.name for row in found.mappings for each in row.schema.metrics).encode(
        errors="replace"
    )


def _has_whole_loss(found: Interpretation) -> bool:
    return any(mapping.schema.has_whole_loss for mapping in found.mappings)


def _affects_other_lines(found: Interpretation) -> bool:
    opens_block = bool(found.header or found.heading.split)
    return opens_block or found.is_row or found.is_traceback_frame or found.keeps_heading
