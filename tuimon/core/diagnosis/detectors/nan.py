"""A loss, a validation score or a gradient that is NaN or infinite.

The gradient norm counts only after 10 such points in a row, and not if it was never finite. A name that holds
the word `nan` is no value.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tuimon.core.diagnosis.finding import Finding, since
from tuimon.core.diagnosis.non_finite import finite_edges, lasting_nan, nan_onset
from tuimon.core.diagnosis.run_data import RunData, event_at, steps_between, timeline_rows
from tuimon.core.model import Event, Series
from tuimon.core.vocabulary import names
from tuimon.core.wording import number, plural

# Outbreaks with fewer finite points between them are one episode.
_CALM = 10
# Mixed precision overflows now and then, but not at this many points in a row.
_BAD_GRADIENTS = 10


def detect(run: RunData) -> Iterator[Event | Finding]:
    lasting = lasting_nan(run)
    if lasting and not lasting.is_printed:
        yield Finding(lasting.event, lasting.event.text)
        return
    scores = [score for score in run.held_out[:1] if score.better]
    affected = [series for series in (*run.losses, *scores) if len(run.hits(finite_edges, series))]
    if not affected:
        yield from _bad_gradients(run)
        return
    yield from _episodes(run, affected[0])
    if affected[0].split == "train" and np.isfinite(affected[0].value[-1]):
        # A training loss that has recovered must not hide a validation that has not.
        for score in scores:
            yield from (each for each in _episodes(run, score) if isinstance(each, Finding))


def _episodes(run: RunData, series: Series) -> Iterator[Event | Finding]:
    edges = run.hits(finite_edges, series)
    if not len(edges):
        return
    onsets, ends = edges[::2], edges[1::2]
    first = np.append(0, np.flatnonzero(onsets[1:] - ends[: len(onsets) - 1] >= _CALM) + 1)
    last = np.append(first[1:], len(onsets)) - 1
    for episode, repeats in timeline_rows(range(len(first))):
        onset = int(onsets[first[episode]])
        was = f"{number(series.value[onset - 1])} → " if onset else "is "
        change = f"{names.label(series)} {was}{number(series.value[onset])}"
        if last[episode] < len(ends):
            steps = plural(steps_between(series, onset, int(ends[last[episode]])), "step")
            yield event_at("nan", series, onset, f"{change}, back in {steps}", repeats)
        else:
            event = event_at("nan", series, onset, f"{change}, not recovered", repeats)
            yield Finding(event, _summary(series, int(onsets[-1])))


def _summary(series: Series, onset: int) -> str:
    state = f"{names.label(series)} is {number(series.value[-1])}"
    if onset == 0 and series.split != "train":
        return f"{state} in every evaluation"
    return state + since(event_at("nan", series, onset, ""))


def _bad_gradients(run: RunData) -> Iterator[Finding]:
    """A gradient scaler skips such steps in silence, so the loss looks sound but the model stands still."""
    for norm in run.measuring("grad_norm")[:1]:
        onset = nan_onset(run, norm)
        # Some trainers print NaN for a norm that they never compute.
        if onset and len(norm) - onset >= _BAD_GRADIENTS:
            summary = _summary(norm, onset)
            yield Finding(event_at("nan", norm, onset, f"{summary}, so its steps may be skipped"), summary)
