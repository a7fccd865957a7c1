"""Names a number that stands on a line of its own, below its name."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tuimon.core.formats.text.interpret.sample_line import SampleLine
from tuimon.core.formats.text.interpret.values import Pair
from tuimon.core.patterns import lazy_pattern
from tuimon.core.store.copying import replace
from tuimon.core.vocabulary import counters, names

# Early versions of PyTorch print `Variable containing:` before a value.
_NAME_AT_END = lazy_pattern(
    r"(?:^|(?<=[\d,|])) *(?P<name>[A-Za-z][\w/-]{0,30}(?: [A-Za-z][\w/-]{0,30}){0,2}?)(?: is)?"
    r"(?: ?[:=])?(?: Variable containing:)? *$"
)
_BEFORE_VALUE = re.compile(r" *(?:tensor\()?")
# A longer line that ends in a name is a sentence.
_MAX_CHARS = 64


def name_for_next_line(line: SampleLine, start: int) -> str:
    """The name of a result or a counter that ends the message, as in `loss =`. Empty if there is none."""
    text = line.rest[start:]
    found = _NAME_AT_END.search(text) if len(text) <= _MAX_CHARS else None
    if not found or (text[: found.start()].endswith(tuple("0123456789")) and text.rstrip()[-1] not in ":="):
        return ""
    name = found["name"]
    is_result = names.is_known(name) and all(map(names.is_of_a_report, names.words(name)))
    return name if is_result or (" " not in name and not found.start() and counters.counter(name)) else ""


def names_one_value(message: str, name: str) -> bool:
    """A title with no sign may head a column, and so may that of the training's loss."""
    is_training_loss = names.loss_rank(name) is not None and names.split_in(name) in (None, "train")
    return not (message.rstrip().endswith(name) or is_training_loss)


def is_lone_value(line: SampleLine, start: int, pairs: Sequence[Pair]) -> bool:
    if len(pairs) != 1 or pairs[0].total or pairs[0].unit not in ("", "%"):
        return False
    left, right = pairs[0].span
    is_first = _BEFORE_VALUE.fullmatch(line.rest, start, left)
    return bool(is_first) and not any(map(str.isalnum, line.rest[right:]))


def name_from_above(pair: Pair, name: str) -> Pair:
    """One sample stands for all of a log's lone numbers, so it is made one that may be whole or not."""
    return replace(pair, name=name, written="0", has_separator=True, before="")
