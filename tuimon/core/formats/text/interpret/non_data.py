"""Takes out what holds digits but is not data, and separates messages that were printed on one line."""

from __future__ import annotations

import re
from itertools import islice, pairwise

from tuimon.core.formats.text.interpret.sample_line import SampleLine, Span
from tuimon.core.patterns import HintedPattern

_MESSAGE_BOUNDARY = HintedPattern(
    r"""(?x)
    (?:it/s|s/it|\w/s|s/\w+)(?:,\ [^\]]{0,2000})?\]\ *(?=[^\s,\]])        # after a bar
    | (?<=[\d\ ])(?=/[\w./-]{1,240}\.py:\d+:\ \w*Warning)
    | (?<=\d)(?=Epoch:?\ ?\[?\d|\d{4}-\d\d-\d\d\ \d\d:\d\d)
    | (?<=\S)\ *(?=Traceback\ \(most)
    """,
    hint=r"/\w+[,\]]|Warning|Epoch(?<=\dEpoch)|-(?<=\d{5}-)|Traceback",
)
_BAR = HintedPattern(
    r"(?:\d{1,3}% ?)?(?:(?<=%)\|[^|]{0,400}\||\|[█-▏#= ]{5,}\||\[[=>.#\- ]{5,}\]"
    r"|[━╸╺█-▏░][━╸╺█-▏░─]{2,}|(?<=% )─{5,})"
    # A tqdm bar with no room to be drawn.
    r"|(?<![\d.])\d{1,3}%(?= \d{1,12}/\d{1,12} \[\d+:\d\d)"
    # All that the `datasets` library draws of a bar with no total.
    r"|(?<![\d/])\d{1,12} examples(?= \[\d+:\d\d, )",
    hint=r"[|━╸╺█-▏░─]|\[[=>.#\- ]{5}| examples|% \d",
)
_COUNTS = re.compile(r"\d ?/ ?\d|\d(?:it|batch|step| example)s? \[|\d/Unknown")
_BAR_CLOCK = re.compile(r"\[\d+:\d\d(?::\d\d)?(?:<[\d:?]+)?, +[\d.?]+ ?(?:\w+/s|s/\w+)")
_FILE_EXTENSION = r"\.(?:py|pt|pth|ckpt|bin|h5|hdf5|keras|pkl|npz|npy|json|txt|png|jpg|wav|tar)\b"
_SOURCE_LINE = r"\.(?:scala|java|cc|cpp|cu|lua|go|rs):\d+"
_NON_DATA = {
    "address": HintedPattern(
        r"\b\w{2,8}://\S+|(?<![\w.-])[\w.-]{1,80}:\d+:\d+ \[\d+\]"
        r"|HTTP/[\d.]+\"? \d{3}|\b0x[0-9a-fA-F]+|(?<![\d.])\d+(?:\.\d+){2,}(?::\d+)?",
        hint=r"://|:\d+ \[|HTTP/|0x|\.\d+\.\d",
    ),
    "path": HintedPattern(
        r"(?<![^\s'\"=(:])(?:(?:~|\.{1,2})?/[\w.@+=-]+/|[A-Za-z]:\\)[^\s'\",;)]*"
        rf"|(?<![\w./=-])[\w./=-]{{1,200}}{_FILE_EXTENSION}(?::\d+)?"
        rf"|(?<![\w./-])[\w./-]{{1,200}}{_SOURCE_LINE}",
        hint=rf"/[\w.@+=-]+/|:\\|{_FILE_EXTENSION}|{_SOURCE_LINE}",
    ),
    "duration": HintedPattern(
        r"(?<![\d.])[\d.:]{1,9}s?<[\d.:?]{1,9}s?"
        r"|(?<![\d.])(?:\d+ days?, )?\d{1,5}:\d\d(?::\d\d(?:\.\d+)?|(?![\d.]))"
        r"|(?<![\w.])\d{1,5} ?(?:d|h|m|min):? ?(?:\d\d? ?(?:h|m|min):? ?)*\d\d?(?:\.\d+)? ?(?:s|sec|m|h)\b",
        hint=r"[\d.:](?:s?<|:\d\d| ?[dhm])",
    ),
    "overrides of a Hydra job": HintedPattern(r"(?<!\S)#\d{1,6} : [+~]{0,2}[\w./@]{1,80}=.*", hint="#"),
    "start of a range": HintedPattern(
        r"(?<![\w.-])\d{1,9}-(?=\d+ ?(?:batch|step|iter))", hint=r"-\d+ ?[a-z]"
    ),
    "tensor details": HintedPattern(
        r",\s*(?:device='[^']{0,20}'|grad_fn=<\w+>|dtype=[\w.]+|requires_grad=\w+)", hint=r",\s*\w+="
    ),
    "shape": HintedPattern(
        r"(?:Size\(|shape ?[=:]? ?)[(\[][\d, ]{0,80}[)\]]|(?<![\w.])\d+(?: x +\d+)+\b", hint="Size|shape|x "
    ),
}
# Bounds the work on a line to which a whole log is glued.
_MAX_MESSAGES = 16


def message_spans(text: str) -> list[Span]:
    """Where each message of the line stands. A warning or a traceback often lands in the middle of a bar."""
    boundaries = [boundary.end() for boundary in islice(_MESSAGE_BOUNDARY.finditer(text), _MAX_MESSAGES)]
    return list(pairwise([0, *boundaries, len(text)]))


def take_bar(line: SampleLine) -> bool:
    """Whether the line is a frame of a progress bar. Its counter and rate are left to be read as pairs."""
    if not _COUNTS.search(line.rest):
        return False
    before = line.rest
    line.take_all(_BAR, "progress bar")
    return line.rest != before or bool(_BAR_CLOCK.search(before))


def take_non_data(line: SampleLine) -> None:
    """Take addresses, paths, durations and the like."""
    for label, pattern in _NON_DATA.items():
        line.take_all(pattern, label)
