"""Tells the user of what has newly gone wrong: a toast, the bell and a desktop notification."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from textual.app import App

from tuimon.core.diagnosis.alerts import AlertFilter, Alerts
from tuimon.core.diagnosis.attention import ALARMING_FINDINGS, is_alarming
from tuimon.core.model import Event, Marks, Run, Snapshot
from tuimon.core.plain import plain
from tuimon.core.store.user_records import StoreError
from tuimon.core.wording import plural
from tuimon.ui.background import in_daemon_thread
from tuimon.ui.driver import driver_of
from tuimon.ui.session import Session

# More alerts than this at once become one desktop notification that counts them.
_MAX_NOTIFICATIONS = 3
_TOAST_SECONDS = 12


class AlertPresenter:
    def __init__(self, app: App[None], session: Session) -> None:
        self._app, self._monitor, self._stopping = app, session.monitor, session.stopping
        self._alerts, self._alarming = Alerts(), AlertFilter(is_alarming)
        # By the run's id: when a toast last told of it, for as long as a toast lasts.
        self._toasted_at: dict[str, float] = {}

    def present(self, snapshot: Snapshot) -> None:
        """Announce what is alarming in the snapshot and has not been announced before."""
        news = self._alarming(self._alerts.fresh(snapshot))
        # An end that the user asked for is no alarm. A later one, after a relaunch, is.
        asked_for = {run.id for run, event in news if event.kind in ("stop", "fail")} & self._stopping
        if asked_for:
            self._stopping -= asked_for
            self._app.run_worker(self._acknowledge([run for run in snapshot.runs if run.id in asked_for]))
        news = [(run, event) for run, event in news if run.id not in asked_for]
        if not news:
            return
        latest = {run.id: _text(run, event) for run, event in news}
        self._show_toast(latest)
        self._app.bell()
        if driver := driver_of(self._app):
            texts = list(latest.values())
            if len(texts) > _MAX_NOTIFICATIONS:
                texts = [f"{len(texts)} runs need attention"]
            driver.write("".join(map(desktop_notification, texts)))

    async def _acknowledge(self, runs: list[Run]) -> None:
        """If marks cannot be stored, the runs just go on needing attention."""
        with suppress(StoreError):
            await in_daemon_thread(partial(self._monitor.change_marks, runs, _acknowledged))

    def _show_toast(self, latest: dict[str, str]) -> None:
        """One toast, which takes the place of any before it and counts the runs of those."""
        now = time.monotonic()
        recent = {run_id: at for run_id, at in self._toasted_at.items() if now - at < _TOAST_SECONDS}
        self._toasted_at = recent | dict.fromkeys(latest, now)
        text = next(iter(latest.values()))
        if others := len(self._toasted_at) - 1:
            text += f"\nAlso {plural(others, 'other run')}. Press n to go through them."
        self._app.clear_notifications()
        self._app.notify(text, severity="error", timeout=_TOAST_SECONDS, markup=False)


def _acknowledged(run: Run, marks: Marks) -> Marks:
    return replace(marks, acknowledged=run.trouble_key)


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
