"""Tells the user of what has newly gone wrong: a toast, the bell and a desktop notification."""

from __future__ import annotations

import os

from textual.app import App

from tuimon.core.diagnosis.alerts import AlertFilter, Alerts
from tuimon.core.diagnosis.attention import ALARMING_FINDINGS, is_alarming
from tuimon.core.model import Event, Run, Snapshot
from tuimon.core.plain import plain
from tuimon.ui.driver import driver_of

# More alerts than this at once become one toast that counts them.
_MAX_TOASTS = 3
_TOAST_SECONDS = 12


class AlertPresenter:
    def __init__(self, app: App[None], stopping: set[str]) -> None:
        self._app, self._stopping = app, stopping
        self._alerts, self._alarming = Alerts(), AlertFilter(is_alarming)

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
    return [f"{len(latest)} runs need attention. Press n to go through them."]
