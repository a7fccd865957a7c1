"""MLflow's SQLite store."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tuimon.core.draft import Draft
from tuimon.core.formats.base import Origin
from tuimon.core.formats.config import literal, updated
from tuimon.core.formats.mlflow_files import ENDINGS, is_system_metric
from tuimon.core.formats.series_builder import SeriesByRun
from tuimon.core.formats.sqlite_store import RowsChanged, SqliteStore, SqlRow
from tuimon.core.grouping import grouped
from tuimon.core.model import Setting

if TYPE_CHECKING:
    from sqlite3 import Connection

BATCH_ROWS = 20_000
_METRICS = """
    SELECT rowid, CAST(run_uuid AS TEXT), CAST(key AS TEXT), step + 0.0, timestamp / 1000.0,
           CASE WHEN is_nan THEN NULL ELSE value + 0.0 END
    FROM metrics WHERE rowid >= ? ORDER BY rowid LIMIT ?"""
_PARAMS = """
    SELECT rowid, CAST(run_uuid AS TEXT), CAST(key AS TEXT), IFNULL(CAST(value AS TEXT), '')
    FROM params WHERE rowid >= ? ORDER BY rowid LIMIT ?"""
_RUNS = """
    SELECT CAST(run_uuid AS TEXT), CAST(runs.name AS TEXT), status,
           MAX(IFNULL(start_time, 0), IFNULL(end_time, 0)) / 1000.0, CAST(experiments.name AS TEXT)
    FROM runs LEFT JOIN experiments USING (experiment_id)
    WHERE 'deleted' NOT IN (IFNULL(runs.lifecycle_stage, ''), IFNULL(experiments.lifecycle_stage, ''))
    ORDER BY start_time"""
_QUERIES = {"metrics": _METRICS, "params": _PARAMS}


class MlflowStore(SqliteStore):
    """Gives one draft for each run. Each call reads only the rows that were added since the last."""

    tables = frozenset({"runs", "metrics", "params", "experiments"})

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self._runs: list[SqlRow] = []
        # By run id.
        self._series = SeriesByRun()
        self._configs: dict[str, dict[str, Setting]] = defaultdict(dict)
        self._last_writes: dict[str, float] = {}
        self._drafts: dict[str, tuple[SqlRow, Draft]] = {}
        # By table, the last row read. The next read begins with it, to see that it is still there.
        self._last_rows: dict[str, SqlRow] = {}

    def save(self) -> object:
        series = self._series.save()
        return list(self._runs), series, dict(self._configs), dict(self._last_writes), dict(self._last_rows)

    def restore(self, state: Any) -> None:
        runs, series, configs, last_writes, last_rows = state
        self._runs, self._last_writes, self._last_rows = list(runs), dict(last_writes), dict(last_rows)
        self._configs.update(configs)
        self._series.restore(series)

    def drafts(self) -> list[Draft]:
        return [self._draft(run) for run in self._runs]

    @property
    def problems(self) -> Sequence[str]:
        return self._series.problems

    def _draft(self, run: SqlRow) -> Draft:
        """A run that did not change keeps its draft."""
        key, name, status, began_or_ended, experiment = run
        if key not in self._drafts or self._drafts[key][0] != run:
            draft = Draft(
                key=key,
                name=name or None,
                experiment=experiment or None,
                series=self._series[key].series(),
                stepless=self._series[key].stepless(),
                config=self._configs[key],
                ending=ENDINGS.get(status),
                last_write=max(began_or_ended, self._last_writes.get(key, 0)) or None,
            )
            self._drafts[key] = run, draft
        return self._drafts[key][1]

    def read_batch(self, connection: Connection, is_torn: Callable[[], bool]) -> bool:
        """Read up to `BATCH_ROWS` of each table. Returns whether that was all."""
        # Runs come first, so that one that is seen to have ended has all its points.
        runs = connection.execute(_RUNS).fetchall()
        batches = {table: self._new_rows(connection, table) for table in _QUERIES}
        # Committed rows never change, so a read that a commit crossed is right unless it missed some.
        if is_torn() and self._has_missed_rows(runs, batches):
            raise RowsChanged
        self._runs = [run for run in runs if run[0]]
        self._add_points(batches["metrics"])
        for key, rows in grouped(batches["params"], lambda row: row[1]).items():
            self._configs[key] = updated(self._configs[key], ((str(row[2]), literal(row[3])) for row in rows))
        for table, rows in batches.items():
            for key in {row[1] for row in rows}:
                self._drafts.pop(key, None)
            if rows:
                self._last_rows[table] = rows[-1]
        return all(len(rows) < BATCH_ROWS - 1 for rows in batches.values())

    def _has_missed_rows(self, runs: list[SqlRow], batches: dict[str, list[SqlRow]]) -> bool:
        if {run[0] for run in self._runs} - {run[0] for run in runs}:
            return True
        return any(rows[-1][0] != self._last_id(table) + len(rows) for table, rows in batches.items() if rows)

    def _last_id(self, table: str) -> int:
        return int(self._last_rows[table][0]) if table in self._last_rows else 0

    def _new_rows(self, connection: Connection, table: str) -> list[SqlRow]:
        rows = connection.execute(_QUERIES[table], (self._last_id(table), BATCH_ROWS)).fetchall()
        if table not in self._last_rows:
            return rows
        if rows[:1] != [self._last_rows[table]]:
            raise RowsChanged
        return rows[1:]

    def _add_points(self, rows: list[SqlRow]) -> None:
        points: dict[SqlRow, list[SqlRow]] = defaultdict(list)
        for row in rows:
            points[row[1:3]].append(row[3:])
        for (run, name), each in points.items():
            step, seconds, value = np.array(each, np.float64).T
            # Infinities are stored as the largest finite numbers.
            value[np.abs(value) == sys.float_info.max] *= np.inf
            if is_system_metric(str(name)):
                step[:] = np.nan
            self._series[run].extend(str(name), step, seconds, value)
            self._last_writes[run] = float(np.fmax.reduce(seconds, initial=self._last_writes.get(run, 0)))
