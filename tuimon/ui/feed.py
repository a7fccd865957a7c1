"""The worker that brings snapshots from the monitor to the app, at the pace of the screen."""

from __future__ import annotations

import asyncio
import time
from functools import partial
from typing import TYPE_CHECKING

from textual.message_pump import MessagePump

from tuimon.core.analysis.curve import precompute
from tuimon.core.model import Snapshot
from tuimon.ui.background import in_daemon_thread, wait_at_most
from tuimon.ui.messages import FetchFailed, SnapshotFetched
from tuimon.ui.names import brief_names

if TYPE_CHECKING:
    from tuimon.core.engine import Monitor

# The least seconds between two frames of new data. It bounds both the cost of following and its delay.
FRAME_INTERVAL = 0.37
# The same, while the user is waiting for a run's first curve.
URGENT_INTERVAL = 0.04
# A poll returns as soon as anything changes, so this only sets how often an idle app starts a thread.
_POLL_TIMEOUT = 5.0
_RETRY_DELAY = 5.0
# A screen that closes before its next frame never reports that frame.
_DRAW_TIMEOUT = 5.0


class SnapshotFeed:
    """Posts `SnapshotFetched`, and polls again only once the app has called `drawn`."""

    def __init__(self, receiver: MessagePump, monitor: Monitor) -> None:
        self._receiver = receiver
        self._monitor = monitor
        self._drawn = asyncio.Event()
        self._urgent = asyncio.Event()

    def drawn(self) -> None:
        self._drawn.set()

    def set_urgent(self, is_urgent: bool) -> None:
        """While urgent, snapshots are fetched at the short interval."""
        if is_urgent:
            self._urgent.set()
        else:
            self._urgent.clear()

    async def run(self) -> None:
        """Runs until it is cancelled."""
        shown: Snapshot | None = None
        while True:
            try:
                snapshot = await in_daemon_thread(partial(self._fetch, shown))
            except Exception as error:
                self._receiver.post_message(FetchFailed(error))
                await asyncio.sleep(_RETRY_DELAY)
                continue
            if snapshot is not shown:
                shown = snapshot
                await self._deliver(snapshot)

    def _fetch(self, shown: Snapshot | None) -> Snapshot:
        """Poll, and do here, off the UI's thread, the work that grows with the runs and their series."""
        snapshot = self._monitor.poll(_POLL_TIMEOUT)
        if snapshot is not shown:
            brief_names(snapshot)  # which lists the runs too
            for run in set(snapshot.runs).difference(shown.runs if shown else ()):
                for series in run.series:
                    precompute(series)
        return snapshot

    async def _deliver(self, snapshot: Snapshot) -> None:
        began = time.monotonic()
        self._drawn.clear()
        self._receiver.post_message(SnapshotFetched(snapshot))
        await wait_at_most(self._drawn, _DRAW_TIMEOUT)
        await asyncio.sleep(began + URGENT_INTERVAL - time.monotonic())
        if any(run.series for run in snapshot.runs):
            await wait_at_most(self._urgent, began + FRAME_INTERVAL - time.monotonic())
