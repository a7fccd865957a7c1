"""Bytes to drafts: each format's parser, composed with what splits its file into runs.

A new format is one module in `formats`, and one entry in `FORMATS`.

The entry goes before any format that would also claim its files, wrapped in `_split_into_runs` if its steps
can go back. In `formats`, `lines.py`, `config.py`, `binary_records.py` and `sqlite_store.py` have base
classes for lines, whole documents, binary records and databases.

Add a generator to `tests/trackers/test_cutting.py`, which checks that neither cutting a file into appends nor
saving and restoring its reader changes the result. If its steps can go back, add a writer to
`tests/runs/test_histories.py` too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath

from tuimon.core.formats import clearml, dvclive, mlflow_files, optuna, sacred, swanlab, wandb, wandb_files
from tuimon.core.formats.base import Format, Origin, Reader
from tuimon.core.formats.config import CONFIG
from tuimon.core.formats.json_history import JSON_HISTORY
from tuimon.core.formats.mlflow_db import MlflowStore
from tuimon.core.formats.sqlite_store import database_format
from tuimon.core.formats.tfevents import TFEVENTS
from tuimon.core.formats.trackio import TrackioStore
from tuimon.core.formats.trainer import TRAINER_STATE
from tuimon.core.readers.held_console import HeldConsoleReader
from tuimon.core.readers.notebook import NOTEBOOK
from tuimon.core.readers.record_formats import JSON_ARRAY, JSON_LINES, TABLE, TABLE_IN_LOG
from tuimon.core.readers.splitting import SplittingReader
from tuimon.core.readers.text_format import TEXT


def _split_into_runs(format: Format, *, needs_loss: bool = False) -> Format:
    """The format, with a reader that finds new runs and resumes where the steps go back."""

    def reader(origin: Origin) -> Reader:
        return SplittingReader(format.reader(origin), has_run_id=format.has_run_id, needs_loss=needs_loss)

    return replace(format, reader=reader)


def _with_console(format: Format) -> Format:
    """The format, with a reader that also reads the console output inside its files."""
    return replace(format, reader=lambda origin: HeldConsoleReader(format.reader(origin)))


def _part_of(tracker: Format, format: Format, claims: Callable[[PurePosixPath, bytes], bool]) -> Format:
    """An ordinary log or table that a tracker keeps in a run's folder."""
    return replace(
        format, name=tracker.name, claims=claims, home=tracker.home, has_run_id=format.kind == "tracker"
    )


# The first that claims a file reads it.
FORMATS: tuple[Format, ...] = (
    _split_into_runs(mlflow_files.MLFLOW_METRIC, needs_loss=True),
    mlflow_files.MLFLOW_RUN_FIELD,
    _split_into_runs(database_format(MlflowStore, optuna.OptunaStore, TrackioStore)),
    optuna.OPTUNA_JOURNAL,
    _split_into_runs(TFEVENTS),
    _with_console(_split_into_runs(wandb.WANDB)),
    _part_of(wandb.WANDB, TEXT, wandb.is_console),
    _part_of(wandb.WANDB, JSON_LINES, wandb_files.is_history),
    wandb_files.WANDB_METADATA,
    wandb_files.WANDB_CONFIG,
    _with_console(_split_into_runs(swanlab.SWANLAB)),
    swanlab.SWANLAB_CONFIG,
    _split_into_runs(clearml.CLEARML_METRICS),
    _with_console(clearml.CLEARML_LOG),
    clearml.CLEARML_TASK,
    sacred.SACRED_RUN,
    sacred.SACRED_METRICS,
    _part_of(sacred.SACRED_RUN, TEXT, sacred.is_console),
    _split_into_runs(dvclive.DVCLIVE, needs_loss=True),
    # The Trainer rewinds its history when it resumes, so the steps never go back.
    TRAINER_STATE,
    CONFIG,
    NOTEBOOK,
    JSON_HISTORY,
    JSON_ARRAY,
    JSON_LINES,
    TABLE,
    TABLE_IN_LOG,
    TEXT,
)


def is_bookkeeping(path: PurePosixPath, head: bytes) -> bool:
    """Whether the file is a tracker's own, and holds nothing that its other files do not."""
    is_claimed = any(each.is_bookkeeping(path) for each in (mlflow_files, wandb, swanlab, dvclive))
    return is_claimed and not swanlab.is_config(path, head)


def format_for(path: PurePosixPath, head: bytes) -> Format | None:
    """The format of the file at this absolute path, or None if it is nothing that tuimon reads."""
    if is_bookkeeping(path, head):
        return None
    found = next((each for each in FORMATS if each.claims(path, head)), None)
    return None if found is TEXT and _is_document(path, head) else found


def _is_document(path: PurePosixPath, head: bytes) -> bool:
    """YAML or an indented JSON object that is not a job's config: a model's, a tokenizer's, a summary."""
    suffix = path.suffix.lower()
    return suffix in (".yaml", ".yml") or (suffix == ".json" and head.startswith((b"{\n", b"{\r\n")))
