"""What the app's share key makes of the present view."""

from __future__ import annotations

import errno
import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tuimon.core.analysis.ordering import by_objective
from tuimon.core.engine.excerpts import evidence_lines
from tuimon.core.model import Run, Snapshot
from tuimon.core.results_table import TABLE_WRITERS, result_columns
from tuimon.ui.share.figure import figure_bytes
from tuimon.ui.share.report import EVIDENCE_LINES, report_text
from tuimon.ui.view_model import ViewModel

if TYPE_CHECKING:
    from tuimon.core.engine import Monitor

# Each with the ending of its file.
TABLE_STYLES = {"markdown": "md", "latex": "tex", "csv": "csv"}


def save_figure(model: ViewModel, monitor: Monitor, ending: str) -> Path:
    content = figure_bytes(model, ending)
    name = re.sub(r"[^A-Za-z0-9]+", "-", model.metric.label if model.metric else "").strip("-")[:40]
    return _write_new(monitor.roots, f"tuimon-{name or 'chart'}", ending, content)


def save_report(model: ViewModel, monitor: Monitor, title: str) -> Path:
    runs = tuple(model.compared or model.runs)
    evidence = {}
    for run in runs:
        # The run's own problems say that its log cannot be read.
        with suppress(OSError):
            evidence[run.id] = evidence_lines(monitor.catalog, run, *EVIDENCE_LINES)
    snapshot = Snapshot(runs=runs, problems=model.snapshot.problems if model.snapshot else ())
    return _write_new(
        monitor.roots, "tuimon-report", "html", report_text(snapshot, evidence, title, "html").encode()
    )


def table_text(runs: Sequence[Run], style: str) -> str:
    ordering = by_objective(runs)
    return TABLE_WRITERS[style](result_columns(ordering), ordering.runs)


def save_table(text: str, monitor: Monitor, style: str) -> Path:
    return _write_new(monitor.roots, "tuimon-table", TABLE_STYLES[style], text.encode())


def _write_new(watched: Sequence[str], stem: str, ending: str, content: bytes) -> Path:
    """In the current folder or else the home folder, but never in one that is watched, nor over a file."""
    folders = (Path.cwd(), Path.home())
    free = [each for each in folders if not any(each.resolve().is_relative_to(root) for root in watched)]
    if not free:
        raise OSError(errno.EACCES, "it is being watched; use tuimon plot or report with -o", str(folders[0]))
    for number in itertools.count(1):
        path = free[0] / f"{stem}{f'-{number}' if number > 1 else ''}.{ending}"
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(content)
            break
    return path
