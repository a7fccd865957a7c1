"""The Python API, which `tuimon` exports."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from contextlib import closing
from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np

from tuimon.core import model
from tuimon.core.analysis.objective import find_metric
from tuimon.core.engine.batch import load_catalog
from tuimon.core.engine.options import EngineOptions
from tuimon.core.export import CSV_LABELS, POINT_COLUMNS, series_labels
from tuimon.core.io.targets import TargetError, Targets
from tuimon.core.model import Event, Series

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Event", "Run", "Series", "TargetError", "load", "to_pandas"]

_LISTED_SERIES = 8


class Run(model.Run):
    """One training. Its attributes are the fields of `tuimon export`'s JSON."""

    def __getitem__(self, name: str) -> Series:
        """A series by its name, in any spelling: `val_loss` finds `eval/loss`.

        With no split in the name, training comes first. Of several devices, it is the first.
        """
        metric = find_metric(self, name)
        if metric is None:
            raise KeyError(f"{self.name} has no series {name!r}; it has {self._series_names()}")
        return metric.series

    def __contains__(self, name: str) -> bool:
        return find_metric(self, name) is not None

    # Python would otherwise iterate by asking for run[0].
    __iter__ = None

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {self.verdict or self.status}; series {self._series_names()}>"

    def to_pandas(self) -> pd.DataFrame:
        """One row for each point, with the columns of the CSV export."""
        return to_pandas([self])

    def _series_names(self) -> str:
        names = list(dict.fromkeys(each.name for each in self.series))
        more = f" and {len(names) - _LISTED_SERIES} more" if len(names) > _LISTED_SERIES else ""
        return f"{names[:_LISTED_SERIES]}{more}"


def load(*paths: str | os.PathLike[str], reveal_secrets: bool = False) -> list[Run]:
    """Read the runs in these folders and files, which may be `host:path`; with none, the current folder.

    Raises `TargetError` if a path is missing or unreadable. A problem that belongs to no run, such as a
    mistake in `tuimon.toml`, is a warning.
    """
    with closing(Targets([os.fspath(path) for path in paths] or ["."])) as targets:
        snapshot = load_catalog(targets, EngineOptions(reveal_secrets=reveal_secrets)).snapshot
    for problem in snapshot.problems:
        warnings.warn(problem, stacklevel=2)
    return [Run(**{field.name: getattr(run, field.name) for field in fields(run)}) for run in snapshot.runs]


def to_pandas(runs: Iterable[Run]) -> pd.DataFrame:
    """The points of all these runs in one frame, with the columns of the CSV export."""
    try:
        import pandas as pd
    except ImportError:
        raise ImportError("to_pandas needs pandas: pip install pandas") from None
    pairs = [(run, series) for run in runs for series in run.series]
    labels = [series_labels(run, series) for run, series in pairs]
    lengths = np.array([len(series) for _, series in pairs], np.int64)
    # As categories, the labels cost a byte or two a point.
    categories = {
        name: pd.Categorical([each[index] for each in labels]).repeat(lengths)
        for index, name in enumerate(CSV_LABELS)
    }
    numbers = {
        name: np.concatenate([np.empty(0), *(getattr(series, name) for _, series in pairs)])
        for name in POINT_COLUMNS
    }
    return pd.DataFrame({**categories, **numbers})
