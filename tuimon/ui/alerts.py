"""Tells the user of what has newly gone wrong: a toast, the bell and a desktop notification."""

from __future__ import annotations

import os

import numpy as np
from textual.app import App

from tuimon.core.diagnosis.alerts import AlertFilter, Alerts
from tuimon.core.model import Event, Run, Series, Snapshot
from tuimon.core.plain import plain
from tuimon.ui.driver import driver_of
from tuimon.ui.listing import ALARMING_FINDINGS, needs_attention

# More alerts than this at once become one toast that counts them.
_MAX_TOASTS = 3
_TOAST_SECONDS = 12


class AlertPresenter:
    def __init__(self, app: App[None], stopping: set[str]) -> None:
        self._app, self._stopping = app, stopping
        self._alerts, self._alarming = Alerts(), AlertFilter(_is_alarming)

    def present(self, snapshot: Snapshot) -> None:
        """Announce what is alarming in the snapshot and has not been announced before."""
        news = self._alarming(self._alerts.fresh(snapshot))
        # An end that the user asked for is no alarm. A later one, after a relaunch, is.
        asked_for = {run.id for run, event in news if event.kind in ("stop", "fail")} & self._stopping
        self._stopping -= asked_for
        news = [(run, event) for run, event in news if run.id not in asked_for]
        if not news:
            return
        texts = list(dict.fromkeys(_text(run, event) for run, event in news))
        if len(texts) > _MAX_TOASTS:
            texts = _condensed(news)
        for text in texts:
            self._app.notify(text, severity="error", timeout=_TOAST_SECONDS, markup=False)
        self._app.bell()
        if driver := driver_of(self._app):
            driver.write("".join(map(desktop_notification, texts)))


def desktop_notification(text: str) -> str:
    """OSC 9 and OSC 777, since a terminal knows one or the other. tmux passes them on only when wrapped."""
    body = plain(text).replace(";", ",")[:200]
    escapes = [f"\x1b]9;tuimon: {body}\x07", f"\x1b]777;notify;tuimon;{body}\x07"]
    if "TMUX" in os.environ:
        escapes = ["\x1bPtmux;" + each.replace("\x1b", "\x1b\x1b") + "\x1b\\" for each in escapes]
    return "".join(escapes)


def _text(run: Run, event: Event) -> str:
    # A finding's own text says more than the verdict.
    words = event.text if event.kind in (*ALARMING_FINDINGS, "nan") else run.verdict or event.text
    return plain(f"{run.name}: {words}")


def _condensed(news: list[tuple[Run, Event]]) -> list[str]:
    """The latest alert of each run, or if those are still too many, their number."""
    latest = {run.id: _text(run, event) for run, event in news}
    if len(latest) <= _MAX_TOASTS:
        return list(latest.values())
    if all(needs_attention(run) for run, _ in news):
        return [f"{len(latest)} runs need attention. Press n to go through them."]
    return [f"{next(iter(latest.values()))}; and {len(latest) - 1} other runs need attention."]


def _is_alarming(run: Run, event: Event) -> bool:
    if event.kind == "stall":
        # A stall that is already over is only a gap in the clock.
        return run.status == "stalled"
    if event.kind == "nan":
        return _is_nan_beside_a_sound_loss(run, event)
    return event.kind in ("fail", "stop", *ALARMING_FINDINGS)


def _is_nan_beside_a_sound_loss(run: Run, event: Event) -> bool:
    """A NaN in the loss alerts as a failure once it has lasted. One in a score or a gradient never fails."""
    losses = [series for series in run.series if series.role == "loss" and len(series)]
    if not all(np.isfinite(series.value[-1]) for series in losses):
        return False
    return any(_has_stayed_nan(series, event.step or 0) for series in run.series)


def _has_stayed_nan(series: Series, step: float) -> bool:
    if not len(series) or np.isfinite(series.value[-1]):
        return False
    # Some trainers print NaN throughout for a number that they never compute.
    is_computed = series.split != "train" or np.isfinite(series.value[0])
    return bool(is_computed and not np.isfinite(series.value[series.step >= step]).any())
