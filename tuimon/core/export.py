"""Runs as JSON and CSV, written piece by piece so that a long run never has to fit in one string."""

from __future__ import annotations

import csv
import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from tuimon.core.engine.excerpts import LogLine
from tuimon.core.model import Checkpoint, Doubt, Event, Forecast, Run, Series, SkippedFile
from tuimon.core.plain import spreadsheet_text
from tuimon.core.store.column import Floats

SCHEMA = 1
CSV_LABELS = ("run", "run_id", "series", "role", "split", "device")
POINT_COLUMNS = ("step", "epoch", "time", "value")
# By the id of the run.
Evidence = Mapping[str, Sequence[LogLine]]

_AXES = POINT_COLUMNS[:-1]
_PIECE = 1 << 15


def json_pieces(runs: Sequence[Run], skipped: Sequence[SkippedFile], evidence: Evidence) -> Iterator[str]:
    """The runs as one JSON document, with every point and every event."""
    yield f'{{"schema": {SCHEMA}, "runs": ['
    for place, run in enumerate(runs):
        yield _separator(place) + "\n" + _unclosed_object(_run_details(run, evidence)) + '"series": ['
        for position, series in enumerate(run.series):
            yield _separator(position) + "\n" + _unclosed_object(_series_fields(series))
            for axis in _AXES:
                yield from _array(axis, getattr(series, axis), missing="null")
                yield ", "
            yield from _array("value", series.value, missing='"nan"')
            yield "}"
        yield f'],\n"events": {strict_json([event_fields(event) for event in run.events])}}}'
    yield _document_end(skipped)


def summary_pieces(runs: Sequence[Run], skipped: Sequence[SkippedFile], evidence: Evidence) -> Iterator[str]:
    """The runs as JSON with no events, and with a few statistics in place of each series' points."""
    yield f'{{"schema": {SCHEMA}, "runs": ['
    for place, run in enumerate(runs):
        series = [{**_series_fields(each), **_statistics(each.value)} for each in run.series]
        yield _separator(place) + "\n" + strict_json({**_run_details(run, evidence), "series": series})
    yield _document_end(skipped)


def csv_pieces(runs: Sequence[Run]) -> Iterator[str]:
    """One row for each point."""
    yield ",".join((*CSV_LABELS, *POINT_COLUMNS)) + "\n"
    for run in runs:
        for series in run.series:
            labels = _csv_cells(*(label or "" for label in series_labels(run, series)))
            for start in range(0, len(series), _PIECE):
                part = slice(start, start + _PIECE)
                axes = [_numbers(getattr(series, axis)[part], "", "") for axis in _AXES]
                columns = [text.split(",") for text in (*axes, _numbers(series.value[part], "nan", ""))]
                yield labels + ("\n" + labels).join(map(",".join, zip(*columns, strict=True))) + "\n"


def series_labels(run: Run, series: Series) -> tuple[str | None, ...]:
    """In the order of `CSV_LABELS`."""
    return run.name, run.id, series.name, series.role, series.split, series.device


def strict_json(value: object) -> str:
    """Valid JSON in ASCII, so that no control code or broken character of a log gets through."""
    return json.dumps(value, allow_nan=False)


def run_fields(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "name": run.name,
        "path": run.path,
        "status": run.status,
        "cause": run.cause,
        "verdict": run.verdict,
        "first_line": run.first_line,
        "last_line": run.last_line,
        "step": _json_number(run.step),
        "total_steps": _json_number(run.total_steps),
        "progress": _json_number(run.progress),
        "eta_seconds": _json_number(run.eta_seconds),
        "forecast": _forecast_fields(run.forecast) if run.forecast else None,
        "advice": {"action": run.advice.action, "reason": run.advice.reason} if run.advice else None,
        "job": asdict(run.job) if run.job else None,
        "problems": run.problems,
        "pid": run.pid,
        "last_write": _json_number(run.last_write),
        **{name: getattr(run, name) for name in ("tags", "note", "starred", "hidden", "acknowledged")},
        "suspect_ranks": run.suspect_ranks,
        "doubts": [_doubt_fields(doubt) for doubt in run.doubts],
    }


def event_fields(event: Event) -> dict[str, Any]:
    return {
        "kind": event.kind,
        "line": event.line,
        "step": _json_number(event.step),
        "time": _json_number(event.time),
        "count": event.count,
        "text": event.text,
        "source": event.source,
    }


def _document_end(skipped: Sequence[SkippedFile]) -> str:
    return f'],\n"skipped": {strict_json([asdict(file) for file in skipped])}}}\n'


def _doubt_fields(doubt: Doubt) -> dict[str, Any]:
    return {name: getattr(doubt, name) for name in ("topic", "choice", "runner_up", "reasons", "line")}


def _run_details(run: Run, evidence: Evidence) -> dict[str, Any]:
    """The run's fields with those that are too long to repeat in every alert."""
    lines = [{"line": line.number, "text": line.text} for line in evidence.get(run.id, ())]
    return {
        **run_fields(run),
        "findings": [event_fields(event) for event in run.findings],
        "evidence": {**event_fields(run.evidence), "lines": lines} if run.evidence else None,
        "checkpoints": [_checkpoint_fields(checkpoint) for checkpoint in run.checkpoints],
        "config": _config(run),
    }


def _checkpoint_fields(checkpoint: Checkpoint) -> dict[str, Any]:
    return {
        "path": checkpoint.path,
        "step": _json_number(checkpoint.step),
        "score": _json_number(checkpoint.score),
        "exists": checkpoint.exists,
    }


def _forecast_fields(forecast: Forecast) -> dict[str, Any]:
    figures = {name: _json_number(getattr(forecast, name)) for name in ("step", "value", "low", "high")}
    return {"series": forecast.series, **figures}


def _series_fields(series: Series) -> dict[str, Any]:
    return {"name": series.name, "role": series.role, "split": series.split, "device": series.device}


def _config(run: Run) -> dict[str, Any]:
    return {name: _value(value) if isinstance(value, float) else value for name, value in run.config.items()}


def _statistics(values: Floats) -> dict[str, Any]:
    """The count, the last value, and the extremes of the finite values."""
    low, high = values.min(initial=math.inf), values.max(initial=-math.inf)
    if not (math.isfinite(low) and math.isfinite(high)):
        finite = values[np.isfinite(values)]
        low, high = finite.min(initial=math.inf), finite.max(initial=-math.inf)
    return {
        "count": len(values),
        "last": _value(values[-1]) if len(values) else None,
        "min": float(low) if low <= high else None,
        "max": float(high) if low <= high else None,
    }


def _value(value: float) -> float | str:
    """A point's value, as text if it is not finite."""
    return float(value) if math.isfinite(value) else str(float(value))


def _json_number(value: float | None) -> float | None:
    """None if it is not finite, and an integer if it is whole."""
    if value is None or not math.isfinite(value):
        return None
    return int(value) if value == int(value) and abs(value) < 2**53 else float(value)


def _separator(index: int) -> str:
    """The comma before every item of a JSON array but the first."""
    return "," if index else ""


def _unclosed_object(fields: dict[str, Any]) -> str:
    """The JSON object without its closing brace, so that more fields can follow."""
    return strict_json(fields)[:-1] + ", "


def _array(name: str, column: Floats, missing: str) -> Iterator[str]:
    yield f'"{name}": ['
    for start in range(0, len(column), _PIECE):
        yield _separator(start) + _numbers(column[start : start + _PIECE], missing, '"')
    yield "]"


def _numbers(column: Floats, missing: str, quote: str) -> str:
    """The values with commas between, each as short as it can be and still read back the same."""
    finite = np.isfinite(column)
    if np.isnan(column).all():
        return ",".join([missing] * len(column))
    is_whole = finite.all() and np.abs(column).max() < 2**53 and (column == np.floor(column)).all()
    text = json.dumps((column.astype(np.int64) if is_whole else column).tolist(), separators=(",", ":"))[1:-1]
    if finite.all():
        return text
    text = text.replace("-Infinity", f"{quote}-inf{quote}").replace("Infinity", f"{quote}inf{quote}")
    return text.replace("NaN", missing)


def _csv_cells(*texts: str) -> str:
    """The opening cells of a row."""
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow([*map(spreadsheet_text, texts), ""])
    return row.getvalue()
