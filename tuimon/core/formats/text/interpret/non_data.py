"""Takes out what holds digits but is not data."""

from __future__ import annotations

import re

from tuimon.core.formats.text.interpret.sample_line import SampleLine
from tuimon.core.patterns import HintedPattern

_BAR = HintedPattern(
    r"(?:\d{1,3}% ?)?(?:(?<=%)\|[^|]{0,400}\||\|[█-▏#= ]{5,}\||\[[=>.#\- ]{5,}\]"
    r"|[━╸╺█-▏░][━╸╺█-▏░─]{2,}|(?<=% )─{5,})"
    # A tqdm bar with no room to be drawn.
    r"|(?<![\d.])\d{1,3}%(?= \d{1,12}/\d{1,12} \[\d+:\d\d)"
    # All that the `datasets` library draws of a bar with no total.
    r"|(?<![\d/])\d{1,12} examples(?= \[\d+:\d\d, )",
    hint=r"[|━╸╺█-▏░─]|\[[=>.#\- ]{5}| examples|% \d",
)
_COUNTS = re.compile(r"\d ?/ ?\d|\d(?:it|batch|step| example)s? \[|\d/Unknown|\d%\|[█-▏# ]{1,400}\|")
_BAR_CLOCK = re.compile(r"\[\d+:\d\d(?::\d\d)?(?:<[\d:?]+)?, +[\d.?]+ ?(?:\w+/s|s/\w+)")
_FILE_EXTENSION = r"\.(?:py|pt|pth|ckpt|bin|h5|hdf5|keras|pkl|npz|npy|json|txt|png|jpg|wav|tar)\b"
_SOURCE_LINE = r"\.(?:scala|java|cc|cpp|cu|lua|go|rs):\d+"
_HOURS_OR_MINUTES = "h|hrs?|hours?|m|mins?|minutes?"
_NON_DATA = {
    "a report of FFmpeg": HintedPattern(
        r"(?:\bframe= *\d+ fps= *[\d.]+ q=\S+ L?size=|\[[\w#/:]{1,40} @ (?:0x[0-9a-f]{6,16}|[0-9a-f]{16})\]"
        r"|\bvideo:\d+[kK]i?B audio:).*",
        hint=r" q=| @ | audio:",
    ),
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
        rf"|(?<![\w.])\d{{1,5}} ?(?:d|days?|{_HOURS_OR_MINUTES})[:,]? ?"
        rf"(?:\d\d? ?(?:{_HOURS_OR_MINUTES})[:,]? ?)*"
        rf"\d\d?(?:\.\d+)? ?(?:s|secs?|seconds?|{_HOURS_OR_MINUTES})\b",
        hint=r"[\d.:](?:s?<|:\d\d| ?[dhm])",
    ),
    "overrides of a Hydra job": HintedPattern(r"(?<!\S)#\d{1,6} : [+~]{0,2}[\w./@]{1,80}=.*", hint="#"),
    "start of a range": HintedPattern(
        r"(?<![\w.-])\d{1,9}-(?=\d+ ?(?:batch|step|iter))", hint=r"-\d+ ?[a-z]"
    ),
    "a value for each class": HintedPattern(r"\{\d+: [\d.e-]+, \d+: [^{}]{1,4000}\}", hint=r"\{\d+: "),
    "format of a value in source code": HintedPattern(
        r"(?<=[\w)\]]):[<>^+]?\d*,?\.\d{1,2}[efg%]\}", hint=r"[efg%]\}"
    ),
    "progress of a copy": HintedPattern(r"\[[\d.]+k?/[\d.]+k? files\]\[.{1,200}", hint=r" files\]"),
    "state of a GPU, as gpustat prints it": HintedPattern(
        r"\[\d\d?\] [\w -]{1,60}\| +\d{1,3}['°]C, +\d{1,3} % \| +\d+ / +\d+ MB \|.{0,400}", hint=r"['°]C,"
    ),
    "count of a bar with no result, as tqdm_loggable prints it": HintedPattern(
        r"(?<=: )[\d.]{1,6}[kM]?it/[\d.]{1,6}[kM]?it(?= .{0,80} postfix:-)", hint=r"it/[\d.]"
    ),
    "tensor details": HintedPattern(
        r",\s*(?:device='[^']{0,20}'|grad_fn=<\w+>|dtype=[\w.]+|requires_grad=\w+)", hint=r",\s*\w+="
    ),
    "shape": HintedPattern(
        r"(?:Size\(|shape ?[=:]? ?)[(\[][\d, ]{0,80}[)\]]|(?<![\w.])\d+(?: x +\d+)+\b", hint="Size|shape|x "
    ),
}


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
