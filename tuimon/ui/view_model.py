"""What the panes draw from: one snapshot with the view state applied to it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

from tuimon.core.analysis.axes import Axis, AxisMapping, axis_mapping
from tuimon.core.analysis.importance import MIN_RUNS
from tuimon.core.analysis.metrics import Metric, main_metric, metrics
from tuimon.core.model import Event, Run, Snapshot
from tuimon.ui.listing import RunList, RunSection, run_list, sections
from tuimon.ui.names import brief_names
from tuimon.ui.news import News, news_of
from tuimon.ui.shown_runs import with_baseline_verdict, with_derived_metrics
from tuimon.ui.themes import CURVE_COLOURS
from tuimon.ui.view import ViewState

# More curves than this cannot be told apart, and would slow every key.
MAX_DRAWN_RUNS = 100


@dataclass(eq=False)
class ViewModel:
    """Its properties are cached, so it is made again after each change of the snapshot or the view state."""

    # None until the first look at the files is over.
    snapshot: Snapshot | None
    view: ViewState
    now: float

    @cached_property
    def shown(self) -> Snapshot | None:
        """The snapshot with what the view adds to its runs. Every run of the model is one of these."""
        shown, view = self.snapshot, self.view
        if shown and view.derived:
            shown = with_derived_metrics(shown, tuple(view.derived))
        if shown and view.baseline:
            shown = with_baseline_verdict(shown, view.run, view.baseline)
        return shown

    @cached_property
    def sections(self) -> tuple[RunSection, ...]:
        return sections(self.shown, self.view.query, self.view.group_by) if self.shown else ()

    @property
    def run_list(self) -> RunList:
        view = self.view
        return run_list(self.shown, view.query, view.group_by, frozenset(filter(None, view.folded)))

    @property
    def all_runs(self) -> tuple[Run, ...]:
        return self.shown.runs if self.shown else ()

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        """The runs that pass the filter, in the order of the sidebar."""
        return tuple(self.run_list.row_of)

    @cached_property
    def run(self) -> Run | None:
        """The selected run: by its id, else by its path, else the first."""
        by_id = (run for run in self.runs if run.id == self.view.run)
        by_path = (run for run in self.runs if run.path == self.view.path)
        return next(by_id, None) or next(by_path, None) or next(iter(self.runs), None)

    @cached_property
    def section(self) -> RunSection | None:
        """The folder or group of the selected run."""
        return next((section for section in self.sections if self.run in section.runs), None)

    @property
    def is_folded(self) -> bool:
        """Whether the selected run is hidden in a folded section."""
        return self.section is not None and self.section.heading in self.view.folded

    @property
    def is_loading(self) -> bool:
        return self.snapshot is None or self.snapshot.loading is not None

    @cached_property
    def news(self) -> News:
        return news_of(self.snapshot, self.view.seen)

    @cached_property
    def compared(self) -> list[Run]:
        return [run for run in self.all_runs if run.id in self.view.compared] if self.view.compared else []

    @cached_property
    def baseline(self) -> Run | None:
        if not self.view.baseline:
            return None
        return next((run for run in self.all_runs if run.id == self.view.baseline), None)

    @cached_property
    def drawn(self) -> tuple[Run, ...]:
        """The runs on the charts, the selected one first. Grouping with none compared draws all."""
        if self.run is None:
            return ()
        others = self.compared or (self.runs if self.view.group_by else ())
        return (self.run, *(run for run in others if run is not self.run))[:MAX_DRAWN_RUNS]

    @property
    def is_unread(self) -> bool:
        """Whether the selected run's first points are still to come."""
        return self.run is not None and self.run.partial and not self.run.series

    @property
    def is_sweep(self) -> bool:
        """Whether enough listed runs have the selected run's settings for a ranking of them to be offered."""
        names = self.run.config.keys() if self.run else None
        alike = (run for run in self.runs if run.config.keys() == names)
        return bool(names) and len(list(islice(alike, MIN_RUNS))) == MIN_RUNS

    @property
    def is_comparing(self) -> bool:
        return bool(self.compared or self.view.group_by)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The metrics of all drawn runs by key, each from the first run that has it."""
        found: dict[str, Metric] = {}
        for run in self.drawn:
            found |= {key: metric for key, metric in metrics(run).items() if key not in found}
        return found

    @cached_property
    def metric(self) -> Metric | None:
        """The metric on the main chart."""
        return self.metrics.get(self.view.metric) or next(iter(self.metrics.values()), None)

    @cached_property
    def axis(self) -> Axis:
        """The chosen x axis, where a drawn run has it."""
        return self.view.axis if self.has_axis(self.view.axis) else "step"

    @cached_property
    def mapping(self) -> AxisMapping | None:
        """Converts the selected run's steps to the x axis and back."""
        return _main_mapping(self.run, self.axis) if self.run else None

    @property
    def events(self) -> tuple[Event, ...]:
        """The selected run's events, as the timeline lists them."""
        return _listed_events(self.run) if self.run else ()

    def has_axis(self, axis: Axis) -> bool:
        return axis == "step" or any(_main_mapping(run, axis) for run in self.drawn)

    def clips(self, metric: Metric) -> bool:
        """Whether outliers are left out. A learning rate has none, and a lone run's collapse is none."""
        has_collapsed = self.run is not None and not self.is_comparing and _has_collapsed(self.run)
        return self.view.clip and metric.series.role != "lr" and not has_collapsed

    def x_of(self, event: Event) -> float | None:
        return self.mapping.x_of(event.step) if self.mapping and event.step is not None else None

    def brief_name(self, run: Run) -> str:
        return brief_names(self.snapshot).get(run.name, run.name) if self.snapshot else run.name

    def colour(self, run: Run) -> str:
        """The style name of the curve of a run's group, or of a compared run. Else the default style."""
        slot = (self._group_numbers if self.view.group_by else self.view.compared).get(run.id)
        return "" if slot is None else curve_colour(slot)

    @cached_property
    def _group_numbers(self) -> dict[str, int]:
        return {run.id: number for number, section in enumerate(self.sections) for run in section.runs}

    def keep_selection(self) -> None:
        """Hold the selection on the present run. Until then it follows the top of a list that is loading."""
        if self.run and not self.view.path:
            self.select(self.run)

    def select(self, run: Run) -> None:
        """Select the run. The zoom and the cursor carry over only where runs share the chart."""
        view = self.view
        if run is not self.run:
            view.event = None
            if not self.is_comparing:
                view.zoom = view.cursor = None
        view.run, view.path = run.id, run.path

    def show_metric(self, key: str) -> None:
        """Put a metric on the main chart. The first is saved as "", which means each run's main metric."""
        self.view.metric = "" if key == next(iter(self.metrics)) and not self.is_comparing else key

    def point_at(self, event: Event) -> None:
        """Choose the event and put the cursor on it, moving a zoomed view there if need be."""
        view, x = self.view, self.x_of(event)
        view.event, view.cursor = event, x
        if x is not None and view.zoom and not view.zoom[0] <= x <= view.zoom[1]:
            half = (view.zoom[1] - view.zoom[0]) / 2
            view.zoom = (x - half, x + half)


def curve_colour(number: int) -> str:
    return f"curve-{number % CURVE_COLOURS}"


@lru_cache(maxsize=4)
def _listed_events(run: Run) -> tuple[Event, ...]:
    """An evaluation that set a record is listed once, as that record."""
    records = {(event.step, event.text) for event in run.events if event.kind == "best"}
    return tuple(each for each in run.events if each.kind != "eval" or (each.step, each.text) not in records)


@lru_cache(maxsize=1)
def _has_collapsed(run: Run) -> bool:
    return any(event.kind == "collapse" for event in run.events)


def _main_mapping(run: Run, axis: Axis) -> AxisMapping | None:
    metric = main_metric(run)
    return axis_mapping(run, metric.curves[0], axis) if metric else None
