"""Separates messages that were printed on one line."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from tuimon.core import limits
from tuimon.core.formats.text.interpret.sample_line import TAKEN, SampleLine, Span
from tuimon.core.formats.text.interpret.values import MEASUREMENT
from tuimon.core.patterns import HintedPattern, lazy_pattern

_BOUNDARY = HintedPattern(
    r"""(?x)
    (?:it/s|s/it|\w/s|s/\w+)(?:,\ [^\]]{0,2000})?\]\ *(?=[^\s,\]])        # after a bar
    | (?<=[\d\ ])(?=/[\w./-]{1,240}\.py:\d+:\ \w*Warning)
    | (?<=\d)(?=Epoch:?\ ?\[?\d|\d{4}-\d\d-\d\d\ \d\d:\d\d)
    | \ is:?\ \d+\.\d+(?:\ ?%)?\ (?=Epoch:?\ ?\[?\d+/\d)                 # after a sentence
    | (?<=\S)\ *(?=Traceback\ \(most)
    """,
    hint=r"/\w+[,\]]|Warning|Epoch(?:(?<=\dEpoch)|(?<=[\d%] Epoch))|-(?<=\d{5}-)|Traceback",
)
# A counter, and the words up to the number that follows it.
_OPENING = lazy_pattern(
    r" *(?P<counter>\W{0,3}(?i:epoch|step|iter(?:ation)?|batch|episode)\W{0,3}\d[\d/]{0,24}"
    r"|\[\d[\d/, ]{0,24}\])"
    r"(?P<words>\W{1,8}[^\W\d]\D{1,40})(?=\d)"
)
_ESCAPED_LINE_END = lazy_pattern(r"""\\[nr](?!['"]$|\\n)""")
_PADDED_NUMBER = lazy_pattern(r"(?:\\ )*\d+")


def message_spans(text: str) -> list[Span]:
    """Where each message of the line stands. Past the limit on their number, the last holds the rest."""
    starts = [each.end() for each in islice(_BOUNDARY.finditer(text), limits.MESSAGES_PER_LINE)]
    openings = _escaped_line_ends(text) if text.startswith(("b'", 'b"')) else _repeated_openings(text)
    if repeats := list(islice(openings, limits.MESSAGES_PER_LINE)):
        starts = sorted({*starts, *repeats})[: limits.MESSAGES_PER_LINE]
    return list(pairwise([0, *starts, len(text)]))


def cut_out(text: str, span: Span, number_positions: Sequence[int] = ()) -> tuple[SampleLine, int]:
    """One message as a line of its own, and the position in `text` at which that line begins.

    A later message keeps one character before it, so that no stage passes over the earlier ones. The first
    has the whole line in view, for the user's patterns.
    """
    start, end = span
    cut = max(0, start - 1)
    own = text[cut:end] if start else text
    first, last = (bisect_left(number_positions, each) for each in (start, cut + len(own)))
    slots = {number_positions[slot] - cut: slot for slot in range(first, last)}
    return SampleLine(own, slots, TAKEN * (start - cut) + text[start:end]), cut


def _escaped_line_ends(text: str) -> Iterator[int]:
    """Where the lines begin in a subprocess's output that was printed as bytes."""
    return (found.end() for found in _ESCAPED_LINE_END.finditer(text))


def _repeated_openings(text: str) -> Iterator[int]:
    """Where a report begins again, as when a script ends its line only after a good epoch."""
    opening = _OPENING.match(text)
    if not opening or text.count(opening["words"].rstrip(" -")) < 2:
        return
    previous = opening.start("counter")
    own = re.escape(text[previous : opening.end()].rstrip(" -"))
    for found in re.compile(_PADDED_NUMBER.sub(r" *\\d+", own)).finditer(text, opening.end()):
        if MEASUREMENT.search(text, previous, found.start()):
            yield found.start()
        previous = found.start()
