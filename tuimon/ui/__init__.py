"""The terminal app. It draws snapshots and parses nothing."""

from __future__ import annotations

import gc
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuimon.core.engine import Monitor


def run_app(
    monitor: Monitor,
    *,
    title: str,
    state_key: str | None,
    ascii_only: bool = False,
    theme: str | None = None,
    query: str = "",
    last_look: float | None = None,
    selected_path: str = "",
    reveal_secrets: bool = False,
) -> None:
    """Show the monitor's runs until the user quits. The view is saved under `state_key`, if there is one.

    With `last_look`, every run that was written after that time is news. With `selected_path`, the app
    opens at that run and not at the top of the list.
    """
    # Drawing releases the GIL in NumPy calls, and should not wait 5 ms each time to get it back.
    sys.setswitchinterval(0.0005)
    # Textual's default makes Escape take twice as long.
    os.environ.setdefault("ESCDELAY", "50")
    with _garbage_collection_paused():
        # Imported here, so that `tuimon.ui.chart` can be used without Textual.
        from tuimon.ui.app import TuimonApp
        from tuimon.ui.news import Seen, seen_now
        from tuimon.ui.saved_view import load_view, save_view

    view = load_view(state_key)
    view.theme = theme or view.theme
    saved_query, view.query = view.query, query or view.query
    view.seen = view.seen if last_look is None else Seen(last_look, {}, {})
    view.path = selected_path or view.path
    view.reveals_secrets = reveal_secrets
    app = TuimonApp(monitor, view, title=title, ascii_only=ascii_only)
    try:
        app.run()
    finally:
        if query and view.query == query:
            # A filter from the command line holds for this call alone.
            view.query = saved_query
        if snapshot := app.session.model.snapshot:
            view.seen = seen_now(snapshot, view.seen, time.time())
        save_view(state_key, view)
    if app.return_code:
        raise SystemExit(app.return_code)


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """Keep the objects made in the block out of every collection. For imports, which are never garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        # Each frame leaves garbage. Collected in small lots, it delays no key for long. Textual's cached
        # lines refer to themselves and die old, so full collections stay at the usual rate: about 5 MB a
        # minute would pile up between rarer ones.
        gc.set_threshold(4000, 4, 10)
        gc.enable()
