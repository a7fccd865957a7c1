"""Interprets one sample line, in stages: prefix, bar, non-data, pairs, coordinates, metrics."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tuimon.core import limits
from tuimon.core.draft import NoteKind
from tuimon.core.formats.text.interpret import metrics
from tuimon.core.formats.text.interpret.coordinates import Coordinates, find_coordinates
from tuimon.core.formats.text.interpret.counted_tables import (
    read_counted_header,
    read_tagged_row,
    tagged_cells,
)
from tuimon.core.formats.text.interpret.improvements import name_improvement
from tuimon.core.formats.text.interpret.interpretation import Interpretation
from tuimon.core.formats.text.interpret.lists import take_lists
from tuimon.core.formats.text.interpret.message_spans import cut_out, message_spans
from tuimon.core.formats.text.interpret.non_data import take_bar, take_non_data
from tuimon.core.formats.text.interpret.pairs import find_pairs, take_glued_counters
from tuimon.core.formats.text.interpret.prefixes import take_prefix
from tuimon.core.formats.text.interpret.sample_line import TAKEN, SampleLine, Span
from tuimon.core.formats.text.interpret.schema import BEST_VALUE, NO_HEADING, Heading, RowMapping, TableSchema
from tuimon.core.formats.text.interpret.spares import find_spares, unread_pairs
from tuimon.core.formats.text.interpret.table_rows import (
    TableHeader,
    is_row_of_one_metric,
    read_box_row,
    read_header,
    read_row,
    within_frame,
)
from tuimon.core.formats.text.interpret.user_rules import UserRules
from tuimon.core.formats.text.interpret.values import MEASUREMENT, Pair
from tuimon.core.formats.text.interpret.wrappers import unwrap
from tuimon.core.model import Split
from tuimon.core.patterns import HintedPattern, lazy_pattern
from tuimon.core.store.copying import replace
from tuimon.core.vocabulary import counters, hyperparameters, names, phrases

_LETTER = lazy_pattern(r"[^\W\d_]")
_WORD = lazy_pattern(r"[^\W\d]+")
_WHOLE_NUMBER = re.compile(r" *\d+ *")
_RULE_CHARACTERS = " \t-=*_#+|─━~."
_TRACEBACK_FRAME = re.compile(r' *File "[^"]*", line \d')
_SETTING = HintedPattern(
    r"[^\W\d].{0,120}?(?:[:=：|]|\.{3})|^\W*[}\])],?$|(?:^| )--\w|^ *[a-z]\w+ {2,}\S+$",
    hint=r"[:=：|}\])]|\.\.\.|--|  ",
)
# A bare name and its value, a numbered setting, a row of a box, or a line that opens a bracket.
_PART_OF_CONFIG = lazy_pattern(
    r"\W*[A-Za-z][\w.]*(?: \w+(?=  ))?[\]>,]?(?:\s+(?:-+>? +|is )?[^\s(\[]+|\s+[(\[].*)\s*$(?<![.!])"
    r"|.{0,60}[a-z]  +\S+$|\s*(?:\(\d+\): \w+ =|[│┃║]|[\w ]*[({]$)"
)
_MODEL_LAYER = re.compile(r" +\(\w+\): \w+|\s*[A-Z]\w+\(.*\w=.*\)$")
_SETTINGS_OBJECT = lazy_pattern(r"(?:Namespace|Arguments|Args|Config\w{0,8}|[pP]arams|Options|Settings)\(")
_RESULT_OBJECT = lazy_pattern(r"[A-Z]\w+\(.{0,200}?loss=(?:[\w.]{1,12}\()?\d+\.\d\d\d")
# A word that opens both a header and its rows.
_ROW_TAG = re.compile(r" *[A-Za-z]{1,20}: (?=[^:=,\s]{1,40}(?:,[^:=,\s]{1,40}){2,99} *$)")
_NUMBERED_TITLES = re.compile(r"(?:[A-Za-z][\w/ ]{0,40},){3}[\w/,]*$")
# `Validation done` and `Loading validation data` name a split, but no results of it follow.
_NOT_A_HEADING = lazy_pattern(r"(?i)\b(?:done|finish|complete|end|load|data|sample|size|skip|built|build)")
# Results do follow `Evaluating on 500 test samples`.
_OPENS_RESULTS = lazy_pattern(r"(?i)\W*(?:evaluating|evaluate|validating|testing|results?) (?:\w+ )?on ")
_TELLS_BEST_RESULT = lazy_pattern(r"(?i)\W*(?:new )?best\b[\w !.-]{1,40}[:=] ?-?\d+\.\d")
_OPENS_BEST_RESULTS = lazy_pattern(r"(?i)[^\w\s]{0,8} ?(?:new )?best (?:[\w ()]{1,40}:|epoch:? \d+) *")
# As `pprint` breaks a dict of splits: the first entry stands beside the key, and the others below it.
_OPENS_DICT = lazy_pattern(r" *\{?'(\w{1,30})': \{[^{}]*,$")
# Makes the pair before it the subject of a sentence, as in `val_loss = nan is not finite`.
_PREDICATE = lazy_pattern(r" (?:is|was) ")
_MAX_HEADING_WORDS = 8
# A longer line with a counter and no metric is a sentence that mentions a step.
_MAX_COUNTER_LINE_WORDS, _MAX_BAR_WORDS = 16, 36
_CONTINUATION_INDENT = " " * 8
_HELD_OUT = ("val", "test")
# These bound the work on a long line: a class's name opens it, and so does a setting's.
_OPENING_CHARS, _SETTING_CHARS = 80, 400


def interpret_line(
    text: str,
    number_positions: Sequence[int],
    rules: UserRules,
    heading: Heading = NO_HEADING,
    headers: tuple[TableHeader, ...] = (),
) -> Interpretation:
    """What the line holds, as it reads under this heading and these tables' headers."""
    result = Interpretation()
    text = text.replace(TAKEN, " ")
    spans = message_spans(text)
    result.has_too_many_messages = len(spans) > limits.MESSAGES_PER_LINE
    for start, end in spans:
        line, cut = cut_out(text, (start, end), number_positions)
        _MessageInterpreter(result, line, start - cut, rules, heading).run(headers)
        result.marks += [((left + cut, right + cut), label) for (left, right), label in line.marks]
    if len(result.mappings) > 1:
        result.mappings = list(_with_repeats(result.mappings))
    return result


def _with_repeats(mappings: list[RowMapping]) -> Iterator[RowMapping]:
    earlier: Counter[object] = Counter()
    for mapping in mappings:
        kind = (mapping.schema.counters, mapping.schema.metrics[:1])
        yield mapping._replace(repeat=earlier[kind])
        earlier[kind] += 1


class _MessageInterpreter:
    """Adds what one message says to its line's interpretation. Most lines are one message."""

    def __init__(
        self, result: Interpretation, line: SampleLine, start: int, rules: UserRules, heading: Heading
    ) -> None:
        self.result = result
        self.line = line
        self.rules = rules
        self.heading = heading
        self.prefix = take_prefix(line, start)
        self.message = line.text[self.prefix.end : len(line.rest)]
        self.is_bar = False
        self.bar_start: int | None = None
        self.matches_user_pattern = False

    def run(self, headers: tuple[TableHeader, ...]) -> None:
        result = self.result
        result.timestamp = result.timestamp or self.prefix.timestamp
        result.device = result.device or self.prefix.device
        if _TRACEBACK_FRAME.match(self.message):
            result.is_traceback_frame, result.keeps_heading = True, False
        elif not self.message.strip(_RULE_CHARACTERS):
            result.is_traceback_frame, result.keeps_heading = False, not result.mappings
        elif _is_model_dump(self.message):
            self.line.take((self.prefix.end, len(self.line.rest)), "model dump")
            self._look_for_config(is_point=False)
        else:
            self._read_content(headers)

    def _read_content(self, headers: tuple[TableHeader, ...]) -> None:
        result = self.result
        result.lists_settings = counters.lists_settings(self.message)
        pairs = self._pairs_by_user_pattern()
        if not pairs and not result.lists_settings:
            pairs = self._pairs(headers)
        pairs = name_improvement(self.line, pairs)
        coordinates = self._coordinates(pairs)
        chosen = self._metric_pairs(coordinates)
        is_point = _is_point(coordinates, chosen)

        level = self.prefix.level
        # Some scripts log everything as a warning, which is the lowest level that Python prints unasked.
        if is_point or (level in phrases.TROUBLE_LEVELS and self._is_only_data(coordinates, chosen)):
            level = None
        event = self._read_event(level)
        printed = coordinates
        keeps_metrics = self.matches_user_pattern or (event == "finish" and _is_test_result(chosen))
        if event and not keeps_metrics and not self._point_precedes_event(chosen, is_point, level):
            self.line.marks += [(pair.span, f"in a {event} line") for pair in coordinates.rest]
            chosen = []
            if not self.is_bar:
                coordinates = Coordinates()
        if not is_point and not self.is_bar and _SETTING.search(self.message[:_SETTING_CHARS]):
            result.is_setting = True
        if not (self.is_bar or (is_point and any(_is_result(pair) for pair in chosen))):
            self._look_for_config(is_point=is_point)

        opening = chosen[0].before if chosen else f"{coordinates.words} {self.line.rest[self.prefix.end :]}"
        split = metrics.line_split(self.message, opening) or self.prefix.split
        self._relate_to_heading(coordinates, split, bool(chosen), event)
        if not (event or result.lists_settings or self.matches_user_pattern) and _may_hide_loss(chosen):
            pairs = pairs + unread_pairs(self.line, self.prefix.end, pairs)
        max_words = _MAX_BAR_WORDS if self.is_bar else _MAX_COUNTER_LINE_WORDS
        if chosen or (coordinates.has_counter and len(self.message.split()) <= max_words):
            result.mappings.append(self._mapping(coordinates, chosen, pairs, split, opening))
        elif pairs and not self.is_bar and (not event or any(map(_may_be_measured, printed.rest))):
            mapping = self._mapping(printed, chosen, pairs, split, opening, is_spare=True)
            if mapping.schema.spares:
                result.spare_mappings.append(mapping)

    def _look_for_config(self, *, is_point: bool) -> None:
        result, opening = self.result, self.message[:_SETTING_CHARS]
        lower = opening.lower()
        result.names_hyperparameter |= hyperparameters.is_fixed_named_in(lower)
        result.is_config |= result.is_setting or result.names_hyperparameter
        if not (result.is_config or is_point):
            result.is_config = bool(_PART_OF_CONFIG.match(opening)) or hyperparameters.is_lr_named_in(lower)

    def _pairs_by_user_pattern(self) -> list[Pair]:
        spans = self.rules.match(self.line.text)
        # A pattern applies to the whole line, so only to the first of its messages.
        if spans is None or self.result.mappings:
            return []
        self.matches_user_pattern = True
        return [
            Pair(name, number, span, written=self.line.text[slice(*span)], has_separator=True)
            for name, span in spans.items()
            if (number := self.line.number(span))
        ]

    def _pairs(self, headers: tuple[TableHeader, ...]) -> list[Pair]:
        line, start = self.line, self.prefix.end
        if box_row := read_box_row(line, start):
            name, pair = box_row
            self.result.is_box_row = True
            if pair is None:
                self.result.heading = Heading(names.split_in(name), section=name)
            return [pair] if pair else []
        self.is_bar = take_bar(line)
        bars = (span[0] for span, label in line.marks if label == "progress bar")
        self.bar_start = min(bars, default=None)
        cells = (start, len(line.rest.rstrip(" ")) if self.bar_start is None else self.bar_start)
        unwrap(line, start)
        take_non_data(line)
        if listed := take_lists(line):
            first, *others = sorted(listed + find_pairs(line, start), key=lambda pair: pair.span)
            return [replace(first, before=first.before or line.rest[start : first.name_span[0]]), *others]
        pairs = take_glued_counters(line, start) + find_pairs(line, start)
        if len(pairs) == 1 and _WHOLE_NUMBER.fullmatch(line.rest, start):
            self.result.whole_slot = pairs[0].number.slot
        return self._as_table_line(pairs, cells, headers)

    def _as_table_line(self, pairs: list[Pair], cells: Span, headers: tuple[TableHeader, ...]) -> list[Pair]:
        """If the text in `cells` is a table's header or row, read it so. Pairs after it stay as they are."""
        line, start = self.line, self.prefix.end
        in_cells = [pair for pair in pairs if pair.span[0] < cells[1]]
        after_cells, cells = pairs[len(in_cells) :], within_frame(line, cells)
        if tag := _ROW_TAG.match(line.rest, *cells):
            cells = (tag.end(), cells[1])
            in_cells = [replace(pair, has_separator=False) for pair in in_cells]
        has_numbered_titles = _NUMBERED_TITLES.match(line.rest, start) and not any(
            pair.name for pair in in_cells
        )
        header = read_counted_header(line, cells)
        if not header and (not in_cells or has_numbered_titles):
            header = read_header(line, cells)
        if header:
            self.result.header = header
            return after_cells
        if len(in_cells) > 2 and not in_cells[-1].name and (tagged := tagged_cells(line, cells)):
            self.result.is_row = True
            if titled := read_tagged_row(line, cells[0], tagged, headers):
                return titled + after_cells
        if len(in_cells) == 1 and counters.counter(in_cells[0].name):
            # `Epoch 3/50` has the two cells of many a header, and is a row of none.
            return pairs
        is_named = any(map(_is_surely_named, in_cells))
        if in_cells and (not is_named or is_row_of_one_metric(line, in_cells)):
            self.result.is_row = True
            row = read_row(line, cells, headers)
            if row and (not is_named or all(names.split_in(pair.name) for pair in row)):
                row[0] = replace(row[0], before=f"{line.rest[start : cells[0]]} {row[0].before}")
                return row + after_cells
        return pairs

    def _coordinates(self, pairs: list[Pair]) -> Coordinates:
        coordinates = find_coordinates(self.line, pairs, self.rules.step_name)
        if self.prefix.is_bare_number and self.prefix.device and not coordinates.has_counter:
            coordinates.found["step"] = self.prefix.device
            self.prefix.device = None
        return coordinates

    def _metric_pairs(self, coordinates: Coordinates) -> list[Pair]:
        chosen = coordinates.rest
        if not self.matches_user_pattern:
            chosen = metrics.choose(self.line, chosen, coordinates.has_counter)
        if self._repeats_best_result(chosen):
            self.line.marks += [(pair.span, BEST_VALUE) for pair in chosen]
            return []
        if self.bar_start is not None:
            chosen = [pair for pair in chosen if not _describes_bar(pair, self.bar_start)]
        if self.is_bar and all(_is_speed_of_bar(pair) for pair in chosen):
            return []
        return chosen

    def _repeats_best_result(self, chosen: list[Pair]) -> bool:
        """Whether it is indented under such a heading, and is of a kind that is printed during training."""
        if not (chosen and self.heading.tells_of_best and self.message.startswith((" ", "\t", "- "))):
            return False
        splits = {names.split_in(f"{pair.before} {pair.name}") for pair in chosen}
        is_usual = splits != {None} or names.loss_rank(chosen[0].name) == 0
        return is_usual and "test" not in splits

    def _is_only_data(self, coordinates: Coordinates, chosen: list[Pair]) -> bool:
        """Whether it is a table's line, or has no word but the names of counters and of usual results."""
        titles = self.result.header.names if self.result.header else ()
        if any(map(counters.counter, titles[:1])) or any(pair.is_cell for pair in chosen):
            return True
        text = self.line.rest[self.prefix.end :]
        if not any(names.better(pair.name) and not pair.written.lstrip("-").isdigit() for pair in chosen):
            if not _LETTER.search(text):
                return bool(MEASUREMENT.search(text))
            return coordinates.has_counter and all(map(counters.counter, _WORD.findall(text)))
        for pair in chosen[1:]:
            text = text.replace(pair.name, "") if pair.has_separator else text
        return all(names.is_of_a_report(word) or counters.counter(word) for word in names.words(text))

    def _read_event(self, level: str | None) -> NoteKind | None:
        """The kind of event that the message tells of, unless it only announces an evaluation."""
        if self.result.header and self.result.header.is_surely_one:
            # A title such as `Next save` tells of nothing.
            return None
        event = phrases.classify(self.message, level)
        if event is None:
            return None
        self.result.is_event = True
        if event[0] == "pause":
            return None
        self.result.header = None
        return event[0]

    def _point_precedes_event(self, chosen: list[Pair], is_point: bool, level: str | None) -> bool:
        """`step 5 loss 0.3, saving` holds a point; `saving at step 5, loss 0.3` only quotes one."""
        known = next((pair for pair in chosen if names.is_known(pair.name)), None)
        if not known:
            return False
        if not is_point and _PREDICATE.match(self.line.text, known.span[1]):
            return False
        opening = self.line.text[self.prefix.end : known.span[1]]
        return not phrases.classify(opening, level)

    def _relate_to_heading(
        self, coordinates: Coordinates, split: Split | None, has_metrics: bool, event: NoteKind | None
    ) -> None:
        """Decide whether the line inherits the heading above, leaves it in force, or is a heading itself."""
        result, has_counter = self.result, coordinates.has_counter
        is_within_block = not has_counter and (self.line.text.startswith("  ") or self.message == "{")
        is_filler = (self.is_bar or is_within_block) and not (
            has_metrics or split or "epoch" in coordinates.found
        )
        result.keeps_heading = False
        if result.is_box_row:
            result.inherits_heading = has_metrics or has_counter
        elif has_metrics and (opened := _OPENS_DICT.match(self.message)) and names.split_in(opened[1]):
            result.heading = Heading(names.split_in(opened[1]))
        elif has_metrics and not has_counter and not result.mappings:
            result.inherits_heading = True
            result.ends_heading = self.message.count("}") > self.message.count("{")
        elif _OPENS_BEST_RESULTS.fullmatch(self.message) and not split:
            result.heading = Heading(tells_of_best=True)
        elif event == "warning" or is_filler:
            result.keeps_heading = not (result.mappings or result.is_row or result.header)
        elif not event and not result.header and (has_counter or _may_be_heading(self.message)):
            # `val_acc did not improve` closes an evaluation, and so does `Evaluation after epoch 3: 0.42`.
            has_result = not self.is_bar and any(map(_is_bare_result, coordinates.rest))
            if has_result or "improv" in self.message or _TELLS_BEST_RESULT.match(self.message):
                split = None
            covers_next_line = split in _HELD_OUT and not has_metrics and self.message.rstrip().endswith(":")
            result.heading = Heading(split, covers_next_line=covers_next_line, is_bar=self.is_bar)

    def _mapping(
        self,
        coordinates: Coordinates,
        chosen: list[Pair],
        pairs: list[Pair],
        split: Split | None,
        opening: str,
        *,
        is_spare: bool = False,
    ) -> RowMapping:
        """`chosen` are those of `pairs` that are metrics, and `opening` is the text before the first."""
        result, line, heading = self.result, self.line, self.heading
        is_continuation = line.text.startswith(_CONTINUATION_INDENT) and not self.prefix.timestamp
        if result.inherits_heading or heading.covers_next_line:
            split = split or (None if _has_twins(chosen) else heading.split)
            self.is_bar |= heading.is_bar and is_continuation
        if heading.section and result.is_box_row:
            chosen = [replace(pair, name=heading.section + pair.name) for pair in chosen]
        is_running_average = (
            split in _HELD_OUT and "total_steps" in coordinates.found and any(pair.average for pair in chosen)
        )
        if is_running_average:
            chosen = [replace(pair, number=pair.average or pair.number) for pair in chosen]
        for pair in chosen:
            line.marks += [(pair.span, "value"), (pair.name_span, "name")]
            result.name_slots += line.slots_in(pair.name_span)
        if self.bar_start is not None and all(pair.span[0] >= self.bar_start for pair in chosen):
            opening = line.rest[: self.bar_start]

        found = {"timestamp": self.prefix.timestamp, "device": self.prefix.device, **coordinates.found}
        fields = {coordinate: field for coordinate, field in sorted(found.items()) if field}
        described = list(metrics.describe(chosen, split))
        # A bar's own rate and time come and go from frame to frame, and would split its table.
        spares = find_spares(line, [each for each in pairs if not (self.is_bar and each.unit)], chosen, split)
        schema = TableSchema(
            coordinates=tuple(fields),
            metrics=tuple(metric for metric, _ in described),
            step_rank=coordinates.step_rank,
            has_rounded_step=coordinates.has_rounded_step,
            has_named_epoch=coordinates.has_named_epoch,
            leading_words=metrics.leading_words(opening),
            split=None if split == "train" else split,
            is_bar=self.is_bar,
            is_running_average=is_running_average,
            is_continuation=is_continuation,
            is_box_row=result.is_box_row,
            spares=tuple(column for column, _ in spares),
            is_spare=is_spare,
        )
        return RowMapping(schema, (*fields.values(), *(field for _, field in described + spares)))


def _is_model_dump(message: str) -> bool:
    if not _MODEL_LAYER.match(message) or _SETTINGS_OBJECT.search(message[:_OPENING_CHARS]):
        return False
    return not _RESULT_OBJECT.match(message)


def _is_surely_named(pair: Pair) -> bool:
    is_usual = names.is_known(pair.name) or names.is_worded_result(pair.name, is_bracketed=pair.is_bracketed)
    return pair.has_separator or is_usual


def _is_point(coordinates: Coordinates, chosen: list[Pair]) -> bool:
    """Whether a counter stands beside a usual metric. `epoch=50, batch=32, lr=0.01` are settings."""
    known = [pair.name for pair in chosen if names.is_known(pair.name)]
    may_be_batch_size = coordinates.step_rank == counters.BATCH and "total_steps" not in coordinates.found
    if "step" in coordinates.found and not may_be_batch_size:
        return bool(known)
    return coordinates.has_counter and not all(map(names.is_lr, known))


def _may_hide_loss(chosen: list[Pair]) -> bool:
    """Whether no loss was read, or only the first of two, as in `loss 0.31/0.42`."""
    losses = [pair for pair in chosen if names.loss_rank(pair.name) is not None]
    return not losses or any(pair.total for pair in losses)


def _is_test_result(pairs: list[Pair]) -> bool:
    """Unlike a closing summary of the training or the validation, it repeats no earlier point."""
    return bool(pairs) and all(
        names.split_in(each.name) == "test" and names.is_known(each.name) for each in pairs
    )


def _has_twins(pairs: list[Pair]) -> bool:
    """Whether one name comes with and without a held-out split, so that the line tells its own splits."""
    plain = {names.bare(pair.name) for pair in pairs if not names.split_in(pair.name)}
    return any(names.split_in(pair.name) in _HELD_OUT and names.bare(pair.name) in plain for pair in pairs)


def _may_be_measured(pair: Pair) -> bool:
    """The whole numbers of an event are ids, counts and codes, and its wordings are many."""
    return not pair.is_integer and pair.unit not in names.TIME_UNITS


def _is_bare_result(pair: Pair) -> bool:
    return _may_be_measured(pair) and (not pair.name or pair.name.lower() in names.SPLITS)


def _is_result(pair: Pair) -> bool:
    return names.is_known(pair.name) and not names.is_lr(pair.name)


def _is_speed_of_bar(pair: Pair) -> bool:
    return pair.name == pair.unit


def _describes_bar(pair: Pair, bar_start: int) -> bool:
    """As in `Fetching 9 files` and `Map (num_proc=8)`."""
    if pair.span[0] >= bar_start or not pair.is_surely_integer or names.is_known(pair.name):
        return False
    return not pair.has_separator or pair.before.endswith("(")


def _may_be_heading(message: str) -> bool:
    is_short = len(message.split()) <= _MAX_HEADING_WORDS
    if not (is_short and _LETTER.search(message)):
        return False
    return not _NOT_A_HEADING.search(message) or bool(_OPENS_RESULTS.match(message))
