"""One snapshot seen through the view: what every pane draws from. It is made anew after each change."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

from tuimon.core.analysis.axes import Axis, Ruler, ruler
from tuimon.core.analysis.metrics import Metric, lead, metrics
from tuimon.core.model import Event, Run, Snapshot
from tuimon.ui.listing import Section, sections
from tuimon.ui.names import brief_names
from tuimon.ui.palette import CURVE_COLOURS
from tuimon.ui.view import View

# More curves than this cannot be told apart, and would slow every key.
MOST_DRAWN = 100


@dataclass(eq=False)
class Scene:
    # None until the first look at the files is over.
    snapshot: Snapshot | None
    view: View
    now: float

    @cached_property
    def sections(self) -> tuple[Section, ...]:
        return sections(self.snapshot, self.view.query, self.view.group_by) if self.snapshot else ()

    @property
    def all_runs(self) -> tuple[Run, ...]:
        return self.snapshot.runs if self.snapshot else ()

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        """Those that pass the filter, in the order of the sidebar."""
        return tuple(run for section in self.sections for run in section.runs)

    @cached_property
    def run(self) -> Run | None:
        """The selected one."""
        by_id = (run for run in self.runs if run.id == self.view.run)
        by_path = (run for run in self.runs if run.path == self.view.path)
        return next(by_id, None) or next(by_path, None) or next(iter(self.runs), None)

    @cached_property
    def compared(self) -> list[Run]:
        return [run for run in self.all_runs if run.id in self.view.compared] if self.view.compared else []

    @cached_property
    def drawn(self) -> tuple[Run, ...]:
        """The runs on the charts, the selected one first. Grouping with none compared draws all."""
        if self.run is None:
            return ()
        others = self.compared or (self.runs if self.view.group_by else ())
        return (self.run, *(run for run in others if run is not self.run))[:MOST_DRAWN]

    @property
    def is_unread(self) -> bool:
        """Whether the selected run's first points are still to come."""
        return self.run is not None and self.run.partial and not self.run.series

    @property
    def is_comparing(self) -> bool:
        return bool(self.compared or self.view.group_by)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """Of all drawn runs, each from the first run that has it."""
        found: dict[str, Metric] = {}
        for run in self.drawn:
            found |= {key: metric for key, metric in metrics(run).items() if key not in found}
        return found

    @cached_property
    def metric(self) -> Metric | None:
        """The one on the main chart."""
        return self.metrics.get(self.view.metric) or next(iter(self.metrics.values()), None)

    @cached_property
    def axis(self) -> Axis:
        """The chosen x axis, where a drawn run has it."""
        return self.view.axis if self.offers(self.view.axis) else "step"

    @cached_property
    def ruler(self) -> Ruler | None:
        """Places the selected run's steps on the x axis."""
        return _ruler(self.run, self.axis) if self.run else None

    @property
    def events(self) -> tuple[Event, ...]:
        """The selected run's."""
        return _worth_listing(self.run) if self.run else ()

    def offers(self, axis: Axis) -> bool:
        return axis == "step" or any(_ruler(run, axis) for run in self.drawn)

    def x_of(self, event: Event) -> float | None:
        return self.ruler.x_of(event.step) if self.ruler and event.step is not None else None

    def brief_name(self, run: Run) -> str:
        return brief_names(self.snapshot).get(run.name, run.name) if self.snapshot else run.name

    def colour(self, run: Run) -> str:
        slot = self.view.compared.get(run.id)
        return "text" if slot is None else curve_colour(slot)

    def select(self, run: Run) -> None:
        """A zoom and a cursor carry over only where runs share the chart."""
        view = self.view
        if run is not self.run:
            view.event = None
            if not self.is_comparing:
                view.zoom = view.cursor = None
        view.run, view.path = run.id, run.path

    def show(self, key: str) -> None:
        """Put a metric on the main chart. The leading one stands for whatever leads in each run."""
        self.view.metric = "" if key == next(iter(self.metrics)) and not self.is_comparing else key

    def point_at(self, event: Event) -> None:
        """Choose the event and put the cursor on it, moving a zoomed view there if need be."""
        view, x = self.view, self.x_of(event)
        view.event, view.cursor = event, x
        if x is not None and view.zoom and not view.zoom[0] <= x <= view.zoom[1]:
            half = (view.zoom[1] - view.zoom[0]) / 2
            view.zoom = (x - half, x + half)


def curve_colour(number: int) -> str:
    return f"c{number % CURVE_COLOURS}"


@lru_cache(maxsize=4)
def _worth_listing(run: Run) -> tuple[Event, ...]:
    """An evaluation that set a record is listed once, as that record."""
    records = {(event.step, event.text) for event in run.events if event.kind == "best"}
    return tuple(each for each in run.events if each.kind != "eval" or (each.step, each.text) not in records)


def _ruler(run: Run, axis: Axis) -> Ruler | None:
    metric = lead(run)
    return ruler(run, metric.curves[0], axis) if metric else None
