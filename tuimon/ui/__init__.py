"""The terminal app. It draws snapshots and parses nothing."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuimon.core.monitor import Monitor


def run_app(
    monitor: Monitor,
    *,
    title: str,
    state_key: str | None,
    ascii_only: bool = False,
    theme: str | None = None,
    reveal_secrets: bool = False,
) -> None:
    """Show the monitor's runs until the user quits. The view is remembered under `state_key`."""
    # Textual's default makes Escape take twice as long.
    os.environ.setdefault("ESCDELAY", "50")
    # Imported here, so that `tuimon.ui.chart` can be used without Textual.
    from tuimon.ui.app import TuimonApp
    from tuimon.ui.memory import recall, remember

    view = recall(state_key)
    view.theme, view.reveals_secrets = theme or view.theme, reveal_secrets
    app = TuimonApp(monitor, view, title=title, ascii_only=ascii_only)
    try:
        app.run()
    finally:
        remember(state_key, view)
    if app.return_code:
        raise SystemExit(app.return_code)
