"""Everything that the user has chosen. Keys change it, and panes draw what follows from it."""

from __future__ import annotations

from dataclasses import dataclass, field

from tuimon.core.analysis.axes import Axis
from tuimon.core.model import Event
from tuimon.ui.chart.scale import Limits
from tuimon.ui.prompt import Prompt

SMOOTHING = (0.0, 0.6, 0.9, 0.97, 0.99, 0.999)
THEMES = ("dark", "light")


@dataclass
class Choices:
    """The part of the view that is remembered."""

    run: str = ""
    # The id of each compared run, and the number of its colour.
    compared: dict[str, int] = field(default_factory=dict)
    query: str = ""
    group_by: str = ""
    folded: list[str] = field(default_factory=list)
    metric: str = ""
    pinned: list[str] = field(default_factory=list)
    smoothing: float = 0.0
    log: bool = False
    clip: bool = True
    axis: Axis = "step"
    each_device: bool = False
    sort: str = ""
    reverse: bool = False
    wrap: bool = True
    theme: str = "dark"


@dataclass
class View(Choices):
    # A run's id can change as its files are read and joined; its path finds it again.
    path: str = ""
    # In the units of the x axis.
    zoom: Limits | None = None
    cursor: float | None = None
    event: Event | None = None
    # The pane that has the keys in the overview, and the panes opened full screen over it, the last on top.
    focus: str = "runs"
    opened: list[str] = field(default_factory=list)
    # Panes that the overview has no room or use for just now.
    left_out: frozenset[str] = frozenset()
    prompt: Prompt | None = None
    reveals_secrets: bool = False

    @property
    def active(self) -> str:
        if self.opened:
            return self.opened[-1]
        return "chart" if self.focus in self.left_out else self.focus

    def open(self, pane: str) -> None:
        self.opened = [*(each for each in self.opened if each != pane), pane]

    def toggle(self, pane: str) -> None:
        if self.opened[-1:] == [pane]:
            self.opened.pop()
        else:
            self.open(pane)


def toggle_in(items: list[str], item: str) -> None:
    if item in items:
        items.remove(item)
    else:
        items.append(item)
