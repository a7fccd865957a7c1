"""What all screens share: the monitor, the view state, and the model that is built from them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from tuimon.core.model import Snapshot
from tuimon.ui.view import ViewState
from tuimon.ui.view_model import ViewModel

if TYPE_CHECKING:
    from tuimon.core.engine import Monitor


class Session:
    """Used on the UI's thread only."""

    def __init__(self, monitor: Monitor, view: ViewState, clock: Callable[[], float]) -> None:
        self.monitor = monitor
        self.view = view
        self.model = ViewModel(None, view, clock())
        # The ids of the runs that the user has told to stop, until their end has come.
        self.stopping: set[str] = set()
        self._clock = clock
        self._drawn_ids: list[str] = []

    def rebuild(self) -> None:
        """Make the model again, after the view state or the time has changed."""
        self.show(self.model.snapshot)

    def show(self, snapshot: Snapshot | None) -> None:
        """Make the model from this snapshot, and tell the monitor which runs are in view."""
        model = self.model = ViewModel(snapshot, self.view, self._clock())
        # Until a key is pressed, the saved run or the top one may be among those still to be read.
        is_found = model.run and (model.run.id == self.view.run or model.run.path == self.view.path)
        if model.run and (is_found or not model.is_loading):
            self.view.run, self.view.path = model.run.id, model.run.path
        drawn_ids = [run.id for run in model.drawn]
        if drawn_ids != self._drawn_ids:
            self._drawn_ids = drawn_ids
            self.monitor.focus(drawn_ids)
