"""The binding that saves the chart or a report, or copies the table. Every screen has it."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from tuimon.core.io.files import reason
from tuimon.core.wording import plural
from tuimon.ui.background import in_daemon_thread
from tuimon.ui.dialogs.prompt import PromptScreen
from tuimon.ui.faults import report_fault
from tuimon.ui.screens.mark_keys import MarkKeysScreen
from tuimon.ui.view_model import ViewModel

_TOAST_SECONDS = 10
_PATIENCE_SECONDS = 0.4


class ShareKeysScreen(MarkKeysScreen):
    HELP_GROUP = "Marks and sharing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(">", "share", "share", tooltip="Save the chart or a report, or copy the table")
    ]

    def action_share(self) -> None:
        # These are imported on use, since most sessions share nothing.
        from tuimon.ui.share import saving

        if self.model.run is None:
            return
        # The work is done on a thread, while keys go on changing the view.
        model = ViewModel(self.model.snapshot, copy(self.view), self.model.now)
        monitor = self.session.monitor
        figures = {
            f"figure {ending}": partial(self._save_file, partial(saving.save_figure, model, monitor, ending))
            for ending in ("png", "pdf", "svg")
        }
        tables = {f"table {style}": partial(self._copy_table, style) for style in saving.TABLE_STYLES}
        report = partial(self._save_file, partial(saving.save_report, model, monitor, self.app.title))
        choices: dict[str, Callable[[], object]] = {**figures, **tables, "report": report}
        order = sorted(choices, key=lambda choice: choice not in ("figure png", "table markdown", "report"))
        self.app.push_screen(PromptScreen("share", lambda choice: choices[choice](), choices=order))

    def _copy_table(self, style: str) -> None:
        from tuimon.ui.share.saving import save_table, table_text

        runs = self.model.compared or self.model.runs
        text = table_text(runs, style)
        self.app.copy_to_clipboard(text)
        self.notify(f"A table of {plural(len(runs), 'run')} was sent to your terminal's clipboard.")
        # Nothing tells whether the terminal took it, and tmux does not by default.
        self._save_file(partial(save_table, text, self.session.monitor, style))

    @work(group="sharing")
    async def _save_file(self, save: Callable[[], Path]) -> None:
        from tuimon.ui.share.figure import FigureError

        waiting = self.set_timer(_PATIENCE_SECONDS, partial(self.notify, "Saving…"))
        try:
            path = await in_daemon_thread(save)
        except FigureError as error:
            self.notify(f"Not saved: {error}.", severity="warning", markup=False)
        except OSError as error:
            self.notify(f"Not saved: {error.filename}: {reason(error)}", severity="warning", markup=False)
        except Exception as error:
            self.notify(report_fault("saving a file", error), severity="error", markup=False)
        else:
            self.notify(f"Saved {path}", timeout=_TOAST_SECONDS, markup=False)
        waiting.stop()
