"""Trackio's SQLite database, which holds one project."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from tuimon.core.draft import Draft
from tuimon.core.formats.base import Origin
from tuimon.core.formats.config import flattened, parse_json, updated
from tuimon.core.formats.logged_axis import LoggedAxis
from tuimon.core.formats.series_builder import SeriesByRun
from tuimon.core.formats.sqlite_store import RowsChanged, SqliteStore, SqlRow
from tuimon.core.formats.stored_values import stored_numbers, stored_time
from tuimon.core.vocabulary.names import bare

if TYPE_CHECKING:
    from sqlite3 import Connection

_BATCH_ROWS = 5_000
# Early versions know a run only by its name.
_METRICS = """
    SELECT rowid, CAST({run} AS TEXT), CAST(run_name AS TEXT), timestamp, step + 0.0, CAST(metrics AS BLOB)
    FROM metrics WHERE rowid >= ? ORDER BY rowid LIMIT ?"""
_CONFIGS = "SELECT CAST({run} AS TEXT), CAST(run_name AS TEXT), created_at, CAST(config AS BLOB) FROM configs"


class TrackioStore(SqliteStore):
    """Gives one draft for each run. Trackio does not record how a run ended."""

    tables = frozenset({"metrics", "configs"})

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        # By run id.
        self._series = SeriesByRun()
        self._axes: dict[str, LoggedAxis] = defaultdict(LoggedAxis)
        self._names: dict[str, str] = {}
        self._configs: dict[str, bytes] = {}
        self._last_writes: dict[str, float] = {}
        self._drafts: dict[str, Draft] = {}
        # The next read begins with this row, to see that it is still there.
        self._last_row: SqlRow | None = None

    def save(self) -> object:
        series = self._series.save()
        return series, dict(self._names), dict(self._configs), dict(self._last_writes), self._last_row

    def restore(self, state: Any) -> None:
        series, names, configs, last_writes, self._last_row = state
        self._names, self._configs, self._last_writes = dict(names), dict(configs), dict(last_writes)
        self._series.restore(series)

    @property
    def problems(self) -> Sequence[str]:
        return self._series.problems

    def drafts(self) -> list[Draft]:
        """A run that did not change keeps its draft."""
        for run in self._names.keys() - self._drafts.keys():
            self._drafts[run] = Draft(
                key=run,
                name=self._names[run],
                experiment=PurePosixPath(self.origin.source).stem,
                series=self._axes[run].apply(self._series[run].series()),
                stepless=self._series[run].stepless(),
                config=updated({}, _settings(self._configs.get(run))),
                last_write=self._last_writes.get(run),
            )
        return [self._drafts[run] for run in self._names]

    def read_batch(self, connection: Connection, is_torn: Callable[[], bool]) -> bool:
        columns = {row[1] for row in connection.execute("PRAGMA table_info(metrics)")}
        run_column = "run_id" if "run_id" in columns else "run_name"
        configs = connection.execute(_CONFIGS.format(run=run_column)).fetchall()
        first = self._last_row[0] if self._last_row else 0
        rows = connection.execute(_METRICS.format(run=run_column), (first, _BATCH_ROWS)).fetchall()
        is_last_row_gone = self._last_row is not None and rows[:1] != [self._last_row]
        is_run_gone = not self._configs.keys() <= {str(row[0]) for row in configs}
        if is_torn() or is_last_row_gone or is_run_gone:
            raise RowsChanged
        for run, name, created, config in configs:
            if (self._configs.get(str(run)), self._names.get(str(run))) != (config, name):
                self._configs[str(run)], self._names[str(run)] = config, name
                self._note_write(str(run), name, stored_time(created))
        self._add_points(rows[1:] if self._last_row else rows)
        self._last_row = rows[-1] if rows else None
        return len(rows) < _BATCH_ROWS

    def _note_write(self, run: str, name: str, time: float) -> None:
        self._names.setdefault(run, name)
        self._drafts.pop(run, None)
        if time > self._last_writes.get(run, 0):
            self._last_writes[run] = time

    def _add_points(self, rows: list[SqlRow]) -> None:
        points: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
        for _, run, run_name, stamp, step, metrics in rows:
            time, numbers = stored_time(stamp), stored_numbers(metrics or b"{}")
            self._note_write(str(run), run_name, time)
            epochs = [numbers.pop(name) for name in list(numbers) if bare(name) == "epoch"]
            for name, value in numbers.items():
                points[str(run), name].append((step or 0, time, value, epochs[0] if epochs else math.nan))
        for (run, name), each in points.items():
            self._series[run].extend(name, *zip(*each, strict=True))


def _settings(document: bytes | None) -> list[tuple[str, object]]:
    """A name that begins with an underscore is Trackio's own."""
    try:
        leaves = flattened(parse_json(document or b"{}"))
    except ValueError:
        return []
    return [(name, value) for name, value in leaves if not name.startswith("_")]
