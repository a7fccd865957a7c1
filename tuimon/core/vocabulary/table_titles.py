"""The titles of rows that a tool prints with no header, apart from it, or under a cryptic one."""

from __future__ import annotations

from tuimon.core.patterns import lazy_pattern

_TIME = r"\d+m \d+s"
# Each pattern has one group for each title.
_TITLES_BY_ROW = {
    # Ultralytics and YOLOv5 put this header in a bar on standard error, and the row on standard output.
    lazy_pattern(r" +(all) +(\d+) +(\d+)" + r" +([\d.e-]+)" * 4 + " *"): (
        "Class", "Images", "Instances", "val P", "val R", "val mAP50", "val mAP50-95"
    ),
    # YOLOv5 and YOLOv7 write `results.txt` with no header.
    lazy_pattern(r" *(\d+/\d+) +([\d.]+G)" + r" +([\d.e+-]+|nan)" * 13 + " *"): (
        "Epoch", "gpu_mem", "box", "obj", "cls", "total", "labels", "img_size",
        "val P", "val R", "val mAP50", "val mAP50-95", "val box", "val obj", "val cls",
    ),
    # The RNN tutorials of PyTorch, which many scripts are copied from, print the elapsed time before
    # `(500 5%) 2.31`, or in the brackets of `500 5% (...) 2.31`.
    lazy_pattern(rf"\D{{0,40}}{_TIME}(?: \(- {_TIME}\))? \((\d+) \d+%\) (\d+\.\d+)\]?"): ("iter", "loss"),
    lazy_pattern(rf" *(\d+) +\d+% \({_TIME}\) (\d+\.\d+)(?: .{{0,80}})?"): ("iter", "loss"),
}  # fmt: skip
# The first two titles of headers that abbreviate their counters. These are spaCy's.
_COUNTERS_BY_TITLES: dict[tuple[str, ...], tuple[str, ...]] = {("E", "#"): ("epoch", "global step")}


def spelled_out(first_titles: tuple[str, ...]) -> tuple[str, ...]:
    """What a header's first two titles stand for. Empty unless they are known abbreviations."""
    return _COUNTERS_BY_TITLES.get(first_titles, ())


def titled_cells(line: str, start: int, end: int) -> list[tuple[str, tuple[int, int]]]:
    """Each title with the place of its cell. Empty unless this part of the line has a known layout."""
    for layout, titles in _TITLES_BY_ROW.items():
        if row := layout.fullmatch(line, start, end):
            return [(title, row.span(group)) for group, title in enumerate(titles, 1)]
    return []
