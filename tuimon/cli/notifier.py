"""`watch --notify`: sends notices through apprise, on threads, so that a slow service holds nothing up."""

from __future__ import annotations

import logging
import socket
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tuimon.cli.options import UsageError
from tuimon.cli.output import print_error
from tuimon.core.model import Run, Snapshot
from tuimon.core.notices import Notice, latest_of_each_run, message
from tuimon.core.wording import duration, plural

# The events of one cause, such as a node's death, come within a few seconds.
GATHER_SECONDS = 3.0
# After a message, the next waits this long, so that a flood of events is one message a minute.
_SECONDS_BETWEEN_MESSAGES = 60.0
# The pauses between tries. The last is repeated for as long as the watch lasts.
RETRY_SECONDS = (2.0, 10.0, 60.0, 300.0)
_TRIES_AT_EXIT = 3
_MOST_PENDING = 5000


class Notifier:
    """Sends each notice to every address. Addresses hold keys, and are never shown.

    Raises UsageError for an address that apprise does not know.
    """

    def __init__(self, urls: Sequence[str]) -> None:
        self._channels = [Channel(url, place) for place, url in enumerate(dict.fromkeys(urls), 1)]

    def __bool__(self) -> bool:
        return bool(self._channels)

    def add(self, notice: Notice) -> None:
        for channel in self._channels:
            channel.add(notice)

    def close(self) -> None:
        """Sends what is waiting, with a few tries."""
        for channel in self._channels:
            channel.closing.set()
        for channel in self._channels:
            channel.join()


class Channel:
    """One address, with its own queue, thread and retries."""

    def __init__(self, url: str, place: int) -> None:
        try:
            import apprise
        except ImportError:
            raise UsageError("notices need apprise: pip install apprise") from None
        # Its warnings can quote an address.
        logging.getLogger("apprise").disabled = True
        self._sender: Any = apprise.Apprise(asset=apprise.AppriseAsset(app_id="tuimon", async_mode=False))
        if not self._sender.add(url):
            raise UsageError(f"notice address {place} is no URL that apprise knows")
        self._name = f"notice address {place} ({self._sender[0].service_name})"
        self._pending: list[Notice] = []
        self._lock = threading.Lock()
        self.closing = threading.Event()
        self._thread = threading.Thread(target=self._send_until_closed, name="notices", daemon=True)
        self._thread.start()

    def add(self, notice: Notice) -> None:
        with self._lock:
            self._pending.append(notice)

    def join(self) -> None:
        self._thread.join()

    def _send_until_closed(self) -> None:
        unsent: list[Notice] = []
        failures = 0
        pause = GATHER_SECONDS
        while not self.closing.wait(pause):
            is_gathered = bool(unsent)
            unsent = self._with_pending(unsent)
            if not is_gathered:
                pause = GATHER_SECONDS if unsent else GATHER_SECONDS / 10
            elif self._deliver(unsent):
                unsent, failures, pause = [], 0, _SECONDS_BETWEEN_MESSAGES
            else:
                pause = RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)]
                failures += 1
                print_error(f"{self._name}: not delivered; trying again in {duration(pause)}")
        self._send_last(self._with_pending(unsent))

    def _send_last(self, unsent: list[Notice]) -> None:
        for _ in range(_TRIES_AT_EXIT):
            if not unsent or self._deliver(unsent):
                return
            time.sleep(RETRY_SECONDS[0])
        print_error(f"{self._name}: {plural(len(unsent), 'notice')} not delivered")

    def _with_pending(self, unsent: list[Notice]) -> list[Notice]:
        with self._lock:
            notices, self._pending = [*unsent, *self._pending], []
        if len(notices) > _MOST_PENDING:
            # A message tells only the latest event of each of several runs.
            return latest_of_each_run(notices)
        return notices

    def _deliver(self, notices: list[Notice]) -> bool:
        title, body = message(notices, socket.gethostname())
        runs = [notice.run for notice in latest_of_each_run(notices)]
        kind = "success" if all(run.status == "finished" for run in runs) else "failure"
        with tempfile.TemporaryDirectory() as folder:
            chart = _chart(runs, Path(folder, "chart.png")) if self._sender[0].attachment_support else None
            options = {"title": title, "body": body, "notify_type": kind, "body_format": "text"}
            # Some accounts may post text but no file.
            return any(self._sender.notify(**options, attach=each) for each in dict.fromkeys((chart, None)))


def _chart(runs: Sequence[Run], path: Path) -> str | None:
    from tuimon.ui.faults import report_fault
    from tuimon.ui.share.figure import FigureError, figure_bytes, model_of

    try:
        path.write_bytes(figure_bytes(model_of(Snapshot(runs=tuple(runs[:8]))), "png", dots_per_inch=130))
    except FigureError:
        return None
    except Exception as error:
        print_error(report_fault("drawing a notice's chart", error))
        return None
    return str(path)
