"""Optuna's studies, in a SQLite database or a journal file. Each trial is a run."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

from tuimon.core.draft import Draft, Ending
from tuimon.core.formats.base import Format, Origin
from tuimon.core.formats.config import list_in, mapping_in, parse_json, text_in, updated
from tuimon.core.formats.lines import LineReader
from tuimon.core.formats.series_builder import SeriesBuilder
from tuimon.core.formats.sqlite_store import RowsChanged, SqliteStore, SqlRow
from tuimon.core.formats.stored_values import stored_number, stored_time
from tuimon.core.frozen import frozen
from tuimon.core.model import Series, Setting
from tuimon.core.store.saved import saved_type

if TYPE_CHECKING:
    from sqlite3 import Connection

# In the order of their numbers in a journal.
_STATES = ("RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING")
_ENDINGS: dict[str, Ending] = {"COMPLETE": "finished", "PRUNED": "pruned", "FAIL": "exception"}
# A journal's operations.
_CREATE_STUDY, _DELETE_STUDY, _CREATE_TRIAL, _SET_PARAMETER, _SET_STATE, _REPORT = 0, 1, 4, 5, 6, 7
_MAXIMIZE = 2
_BATCH_TRIALS = 100
_TRIALS = """
    SELECT trial_id, number, CAST(study_name AS TEXT), CAST(state AS TEXT),
           CAST(IFNULL(datetime_complete, datetime_start) AS TEXT),
           (SELECT direction FROM study_directions AS d WHERE d.study_id = s.study_id AND objective = 0)
    FROM trials JOIN studies AS s USING (study_id) WHERE state != 'WAITING' ORDER BY trial_id"""
_PARAMETERS = "SELECT param_name, param_value, distribution_json FROM trial_params WHERE trial_id = ?"
# Before Optuna 3, these two have no last column for the kind of value.
_REPORTS = "SELECT * FROM trial_intermediate_values WHERE trial_id = ? ORDER BY step"
_VALUES = "SELECT * FROM trial_values WHERE trial_id = ? ORDER BY objective"
_NOT_FINITE = {"INF_POS": math.inf, "INF_NEG": -math.inf}
# Earlier versions store local times.
_FIRST_UTC_VERSION = "5"


@saved_type
@frozen(kw_only=True)
class Trial:
    key: str
    number: int
    study: str | None
    is_maximised: bool
    state: str = "RUNNING"
    # When it ended, or else when it began.
    time: float = math.nan
    parameters: dict[str, Setting] = field(default_factory=dict)
    # The step and the value of each report, and what the objective returned.
    reports: tuple[tuple[float, float], ...] = ()
    values: tuple[float, ...] = ()


class _TrialDrafts:
    """A trial that did not change keeps its draft."""

    def __init__(self) -> None:
        self._drafts: dict[str, tuple[Trial, Draft]] = {}

    def of(self, trial: Trial) -> Draft:
        if trial.key not in self._drafts or self._drafts[trial.key][0] is not trial:
            ending = _ENDINGS.get(trial.state)
            draft = Draft(
                key=trial.key,
                name=f"trial {trial.number}",
                experiment=trial.study,
                series=_series(trial),
                config=trial.parameters,
                ending=ending,
                last_write=trial.time if ending and trial.time > 0 else None,
            )
            self._drafts[trial.key] = trial, draft
        return self._drafts[trial.key][1]


def _series(trial: Trial) -> tuple[Series, ...]:
    """The study's direction names the curve, since the name decides which way is better.

    Optuna prunes by what a trial reports, which is therefore a result on held-out data.
    """
    builder, name = SeriesBuilder(), "score" if trial.is_maximised else "objective"
    last_step = trial.reports[-1][0] if trial.reports else 0
    if trial.reports:
        steps, values = zip(*trial.reports, strict=True)
        builder.extend(f"val {name}", steps, [math.nan] * len(steps), values)
    for index, value in enumerate(trial.values if trial.state == "COMPLETE" else ()):
        builder.extend(f"value {index}" if index else f"final {name}", [last_step], [trial.time], [value])
    return builder.series()


def _parameter(stored: object, distribution_json: object) -> object:
    """Each parameter is stored as a float. For a choice, that is its index."""
    value = stored_number(stored)
    if value is None or not value.is_integer():
        return value
    try:
        distribution = parse_json(str(distribution_json).encode(errors="replace"))
    except ValueError:
        return value
    choices = list_in(mapping_in(distribution, "attributes"), "choices")
    if 0 <= value < len(choices):
        return choices[int(value)]
    return int(value) if (text_in(distribution, "name") or "").startswith("Int") else value


class OptunaStore(SqliteStore):
    """Reads a trial again at each call until it has ended."""

    tables = frozenset({"studies", "study_directions", "trials", "trial_params", "trial_intermediate_values"})

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        # By each trial's row.
        self._trials: dict[SqlRow, Trial] = {}
        self._drafts = _TrialDrafts()

    def save(self) -> object:
        return dict(self._trials)

    def restore(self, state: Any) -> None:
        self._trials = dict(state)

    def drafts(self) -> list[Draft]:
        return list(map(self._drafts.of, self._trials.values()))

    def read_batch(self, connection: Connection, is_torn: Callable[[], bool]) -> bool:
        rows = connection.execute(_TRIALS).fetchall()
        (version,) = connection.execute("SELECT MAX(library_version) FROM version_info").fetchone()
        new = [row for row in rows if row not in self._trials]
        running = [row for row in rows if row in self._trials and row[3] == "RUNNING"]
        is_utc = str(version) >= _FIRST_UTC_VERSION
        read = {row: _read_trial(connection, row, is_utc) for row in (*running, *new[:_BATCH_TRIALS])}
        if is_torn():
            raise RowsChanged
        # As text, in which NaN equals NaN.
        changed = {row: trial for row, trial in read.items() if repr(trial) != repr(self._trials.get(row))}
        known = {**self._trials, **changed}
        self._trials = {row: known[row] for row in rows if row in known}
        return len(new) <= _BATCH_TRIALS


def _read_trial(connection: Connection, row: SqlRow, is_utc: bool) -> Trial:
    trial_id, number, study, state, time, direction = row
    parameters, reports, values = (
        connection.execute(query, (trial_id,)).fetchall() for query in (_PARAMETERS, _REPORTS, _VALUES)
    )
    return Trial(
        key=str(trial_id),
        number=number,
        study=study,
        is_maximised=direction == "MAXIMIZE",
        state=state,
        time=stored_time(time, is_utc=is_utc),
        parameters=updated({}, ((str(name), _parameter(*stored)) for name, *stored in parameters)),
        reports=tuple((_float(each[2]), _stored_value(each)) for each in reports),
        values=tuple(map(_stored_value, values)),
    )


def _stored_value(row: SqlRow) -> float:
    return _NOT_FINITE.get(row[-1]) or _float(row[3])


def _float(value: object) -> float:
    number = stored_number(value)
    return math.nan if number is None else number


class JournalReader(LineReader):
    """Replays a journal. Studies and trials get their ids in the order in which it creates them."""

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        # The next trial of each study, or None if the study has been deleted.
        self._studies: list[Trial | None] = []
        # Each trial with the id of its study.
        self._trials: list[tuple[int, Trial]] = []
        self._drafts = _TrialDrafts()

    def save(self) -> object:
        return super().save(), list(self._studies), list(self._trials)

    def restore(self, state: Any) -> None:
        super().restore(state[0])
        self._studies, self._trials = list(state[1]), list(state[2])

    def drafts(self, modified: float, *, is_final: bool = False) -> list[Draft]:
        shown = (trial for study, trial in self._trials if self._studies[study] and trial.state != "WAITING")
        return list(map(self._drafts.of, shown))

    def _read_line(self, line: bytes) -> None:
        entry = parse_json(line)
        operation = entry["op_code"]
        if operation == _CREATE_STUDY:
            self._create_study(entry)
        elif operation == _DELETE_STUDY:
            self._studies[entry["study_id"]] = None
        elif operation == _CREATE_TRIAL:
            self._create_trial(entry)
        elif operation in (_SET_PARAMETER, _SET_STATE, _REPORT):
            study, trial = self._trials[entry["trial_id"]]
            # Optuna refuses any change to a trial that has ended, but only after it has logged the attempt.
            if trial.state not in _ENDINGS:
                self._trials[entry["trial_id"]] = study, _changed(trial, entry)

    def _create_study(self, entry: dict[str, Any]) -> None:
        """Each worker that loads a study logs an attempt to create it."""
        name = str(entry["study_name"])
        if not any(each and each.study == name for each in self._studies):
            is_maximised = list_in(entry, "directions")[:1] == [_MAXIMIZE]
            self._studies.append(Trial(key="", number=0, study=name, is_maximised=is_maximised))

    def _create_trial(self, entry: dict[str, Any]) -> None:
        """A trial that is added or enqueued comes with its state and results."""
        study = entry["study_id"]
        if (blank := self._studies[study]) is None:
            return
        distributions, reports = mapping_in(entry, "distributions"), mapping_in(entry, "intermediate_values")
        stored = mapping_in(entry, "params").items()
        trial = replace(
            _with_state(blank, entry),
            key=str(len(self._trials) + 1),
            parameters=updated(
                {}, ((name, _parameter(value, distributions[name])) for name, value in stored)
            ),
            reports=tuple((float(step), _float(value)) for step, value in reports.items()),
        )
        self._trials.append((study, trial))
        self._studies[study] = replace(blank, number=blank.number + 1)


def _changed(trial: Trial, entry: dict[str, Any]) -> Trial:
    if entry["op_code"] == _SET_PARAMETER:
        value = _parameter(entry["param_value_internal"], entry["distribution"])
        return replace(trial, parameters=updated(trial.parameters, [(str(entry["param_name"]), value)]))
    if entry["op_code"] == _REPORT:
        return replace(
            trial, reports=(*trial.reports, (float(entry["step"]), _float(entry["intermediate_value"])))
        )
    return _with_state(trial, entry)


def _with_state(trial: Trial, entry: dict[str, Any]) -> Trial:
    values = list_in(entry, "values") or [entry.get("value")]
    return replace(
        trial,
        state=_STATES[entry.get("state", 0)],
        time=stored_time(entry.get("datetime_complete") or entry.get("datetime_start"), is_utc=False),
        values=tuple(_float(value) for value in values if value is not None),
    )


OPTUNA_JOURNAL = Format(
    name="Optuna",
    claims=lambda path, head: head.startswith(b'{"op_code":'),
    reader=JournalReader,
    access="rewrite",
    kind="tracker",
    has_run_id=True,
)
