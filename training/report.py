"""The figures that `python -m training score` prints beside the counts of each check."""

from __future__ import annotations

import os
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from training.copies import nonsense_word, with_loss_renamed
from training.correcting import is_right_after_corrections
from training.score import judge, neutral_copy, read_runs
from training.truth import RestoredLog
from tuimon import Run

ROWS = (
    "Main loss",
    "Number of runs",
    "Every labelled curve",
    "Checkpoints and settings",
    "Main loss under an unknown name",
    "Wrong readings marked as doubtful",
    "Right readings marked as doubtful",
    "Loss and runs right after at most two corrections",
)
_LOSS, _RUNS, _CURVES, _SETTINGS, _UNKNOWN_NAME, _WRONG_MARKED, _RIGHT_MARKED, _CORRECTED = ROWS
_CHECKS_OF_ROWS = {_LOSS: ("loss",), _RUNS: ("runs",), _CURVES: ("curves",), _SETTINGS: ("events", "config")}


@contextmanager
def own_home() -> Iterator[None]:
    """Keeps the user's settings and corrections out of the figures, and the figures' out of the user's."""
    # A worker may still be writing the cache when its monitor has closed.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        names = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
        with patch.dict(os.environ, dict.fromkeys(names, home)):
            yield


def rows_of_log(log: RestoredLog, runs: Sequence[Run], faults: dict[str, list[str]]) -> dict[str, bool]:
    """Whether each row holds, of those that apply to this log. A reading is its loss and its runs."""
    rows = {
        row: not any(faults.get(check) for check in checks)
        for row, checks in _CHECKS_OF_ROWS.items()
        if any(check in faults for check in checks)
    }
    if any(each["role"] == "loss" and each["label"] for each in log.truth["series"]):
        rows[_UNKNOWN_NAME] = is_found_under_unknown_name(log)
    if _LOSS in rows or _RUNS in rows:
        is_right = rows.get(_LOSS, True) and rows.get(_RUNS, True)
        rows[_RIGHT_MARKED if is_right else _WRONG_MARKED] = any(run.doubts for run in runs)
        with own_home(), neutral_copy(log.path) as copy:
            rows[_CORRECTED] = is_right or is_right_after_corrections(log, copy)
    return rows


def is_found_under_unknown_name(log: RestoredLog) -> bool:
    """Whether the check of the loss holds once its name is a nonsense word throughout the log."""
    word = nonsense_word(random.Random(log.path.name))
    text, truth = with_loss_renamed(log.path.read_bytes().decode(errors="surrogateescape"), log.truth, word)
    with tempfile.TemporaryDirectory() as scratch:
        renamed = Path(scratch, log.path.name)
        renamed.write_bytes(text.encode(errors="surrogateescape"))
        # The true points are still taken from the original.
        return not judge(RestoredLog(log.path, truth), read_runs(renamed))["loss"]


def table(logs: Sequence[dict[str, bool]]) -> Iterator[str]:
    """A line for each row, given `rows_of_log` for each log."""
    for row in ROWS:
        results = [each[row] for each in logs if row in each]
        share = f" ({sum(results) / len(results):.0%})" if results else ""
        yield f"{row:52}{sum(results)} of {len(results)}{share}"
