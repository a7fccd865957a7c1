"""`tuimon diff`: what differs between runs."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from os.path import commonprefix
from string import ascii_uppercase

from tuimon.cli.options import UsageError, add_paths, add_selection, number_argument
from tuimon.cli.output import Page
from tuimon.cli.reading import read_runs
from tuimon.core.analysis.compare import (
    ABSENT,
    Comparison,
    at_same_step,
    differences,
    furthest_step,
    speeds,
)
from tuimon.core.model import Run
from tuimon.core.wording import at_step, count, number, plural, shortened

_NAME_WIDTH, _NARROWEST_VALUE = 30, 16
# So much of what two long values share stays in view before their difference.
_CONTEXT_CHARACTERS = 8


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_selection(parser)
    parser.add_argument("--at", type=_step, metavar="STEP", help="compare the metrics at this step")


def run(args: Namespace) -> int:
    runs = [each for each in read_runs(args) if each.series or each.config]
    if len(runs) < 2:
        raise UsageError(f"diff needs two runs or more, and found {plural(len(runs), 'run')}")
    runs.sort(key=lambda each: _target_index(each.path, args.paths))
    page, labels = Page(args.ascii), _labels(len(runs))
    page.table((label, each.name, each.verdict) for label, each in zip(labels, runs, strict=True))
    page.line()
    _print_settings(page, runs, labels)
    page.line()
    _print_metrics(page, runs, labels, args.at)
    return 0


def _labels(runs: int) -> list[str]:
    if runs <= len(ascii_uppercase):
        return list(ascii_uppercase[:runs])
    return [str(place + 1) for place in range(runs)]


def _print_settings(page: Page, runs: Sequence[Run], labels: Sequence[str]) -> None:
    room = max(_NARROWEST_VALUE, (page.width - _NAME_WIDTH) // len(runs))
    rows = [(name, *_trimmed(values, room)) for name, values in differences(runs).items()]
    if rows:
        page.table([("setting", *labels), *rows], styles=["heading"])
    else:
        page.line("The settings are the same." if runs[0].config else "No settings were found.")


def _print_metrics(page: Page, runs: Sequence[Run], labels: Sequence[str], step: float | None) -> None:
    comparisons = (*at_same_step(runs, step), speeds(runs, "speed (steps/s)"))
    rows = [_row(each, labels) for each in comparisons if any(value is not None for value in each.values)]
    if rows:
        heading = ("metric", "at step", *labels, "B vs A" if len(runs) == 2 else "", "best")
        page.table([heading, *rows], right=range(1, len(runs) + 3), styles=["heading"])
    else:
        page.line(f"The runs have no metric in common{at_step(step)}.")
    for label, each in zip(labels, runs, strict=True):
        if step is not None and furthest_step(each) < step:
            page.line(f"{label} has not reached step {count(step)}.")


def _step(text: str) -> float:
    parsed = number_argument(lambda step: 0 <= step < math.inf, "a step such as 5000 or 5e3")
    return parsed(text.replace(",", ""))


def _target_index(path: str, targets: Sequence[str]) -> int:
    """Which of the paths on the command line holds the run, so that runs keep that order."""
    named = [target.removeprefix("./").rstrip("/") + "/" for target in targets]
    inside = path.removeprefix("./") + "/"
    return next((place for place, target in enumerate(named) if inside.startswith(target)), len(named))


def _trimmed(values: Sequence[str], room: int) -> list[str]:
    """Long values lose their common beginning first, so that the difference stays in view."""
    shared = len(commonprefix(values)) - _CONTEXT_CHARACTERS  # noqa: RUF071
    cut = shared > 0 and max(map(len, values)) > room
    return [shortened("…" + value[shared:] if cut else value, room) for value in values]


def _row(comparison: Comparison, labels: Sequence[str]) -> tuple[str, ...]:
    values = comparison.values
    change = comparison.change_text(values[1]) if len(values) == 2 else ""
    best = "" if comparison.best is None else labels[values.index(comparison.best)]
    step = "" if math.isnan(comparison.step) else count(comparison.step)
    return comparison.label, step, *(ABSENT if v is None else number(v) for v in values), change, best
