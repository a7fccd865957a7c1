"""A bug in one pane or key is shown and logged. It does not end a session that has been open for weeks."""

from __future__ import annotations

import logging

from tuimon.core.plain import plain


def fault(doing: str, error: Exception) -> str:
    """Record the details for `--debug-log`, and word it for the user."""
    logging.getLogger("tuimon").error("while %s", doing, exc_info=error)
    return plain(f"tuimon failed while {doing} ({type(error).__name__}); --debug-log records the details.")
