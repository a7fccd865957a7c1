"""The bindings that choose, filter, group and compare runs. Every screen has them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from tuimon.core.analysis.groups import SEEDS, varying_settings
from tuimon.core.analysis.metrics import is_derived, metrics
from tuimon.core.analysis.query import select
from tuimon.core.model import Run
from tuimon.ui import selection
from tuimon.ui.dialogs.prompt import PromptScreen
from tuimon.ui.screens.share_keys import ShareKeysScreen

_NO_GROUPS = "nothing"
_DEFAULT_OBJECTIVE = "the default"


class RunKeysScreen(ShareKeysScreen):
    HELP_GROUP = "Runs"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down,J", "next_run(1)", "run", key_display="J/K", tooltip="Next run (J, K in every pane)"),
        Binding("k,up,K", "next_run(-1)", tooltip="Previous run"),
        Binding("n", "next_in_trouble", "trouble", tooltip="Next run that needs attention"),
        Binding("space", "compare", "compare", tooltip="Add the run to the comparison, or take it out"),
        Binding("a", "compare_all", "all", tooltip="Compare all listed runs, or none"),
        Binding("/", "filter_runs", "filter", tooltip="Filter runs, as in lr>=1e-3 status:failed"),
        Binding("b", "group_runs", "group", tooltip="Group runs by a setting, or as seeds"),
        Binding("z", "fold", tooltip="Fold or unfold the run's folder"),
        Binding("Z", "fold_all", tooltip="Fold or unfold every folder"),
        Binding("O", "choose_objective", "objective", tooltip="Choose the objective: the metric that counts"),
        Binding("B", "pin_baseline", "baseline", tooltip="Pin the run as the baseline, or unpin it"),
        Binding("X", "stop_runs", "stop", tooltip="Stop the run, or the compared runs; asks first"),
    ]

    def on_mount(self) -> None:
        """Hand the remembered objective to the monitor, unless a flag or a settings file names one."""
        saved = self.view.objective
        if saved and self is self.app.screen_stack[0]:
            self.session.monitor.change_settings(lambda old: replace(old, objective=old.objective or saved))

    def footer_keys(self) -> list[str]:
        keys = super().footer_keys()
        if any(run.advice for run in self._runs_to_stop()):
            return [*keys[:1], "X", *keys[1:]]
        return keys

    def action_next_run(self, rows: int) -> None:
        selection.select_neighbour(self.model, rows)

    def action_next_in_trouble(self) -> None:
        if not selection.select_next_in_trouble(self.model):
            self.notify("No run needs attention.")

    def action_compare(self) -> None:
        self._toggle_compared(self.runs_under_cursor())

    def action_compare_all(self) -> None:
        if self.model.compared:
            self.view.compared.clear()
        else:
            self._toggle_compared(self.model.runs)

    def action_filter_runs(self) -> None:
        def accept(query: str) -> None:
            # This raises QueryError for a query that makes no sense, and the prompt shows why.
            select(self.model.all_runs, query)
            self.view.query = query.strip()

        self.app.push_screen(PromptScreen("filter runs", accept, self.view.query, is_live=True))

    def action_group_runs(self) -> None:
        def accept(choice: str) -> None:
            self.view.group_by = "" if choice == _NO_GROUPS else choice

        choices = [SEEDS, *varying_settings(self.model.runs)]
        if self.view.group_by:
            choices.insert(0, _NO_GROUPS)
        self.app.push_screen(PromptScreen("group by", accept, choices=choices))

    def action_fold(self) -> None:
        selection.toggle_fold(self.model)

    def action_fold_all(self) -> None:
        selection.toggle_all_folds(self.model)

    def action_choose_objective(self) -> None:
        def accept(choice: str) -> None:
            name = self.view.objective = "" if choice == _DEFAULT_OBJECTIVE else choice
            self.session.monitor.change_settings(lambda old: replace(old, objective=name or None))

        runs = (*self.model.drawn[:1], *self.model.runs)
        known = [metric for run in runs for metric in metrics(run).values() if not is_derived(metric.series)]
        known.sort(key=lambda metric: (metric.series.better is None, metric.series.split == "train"))
        labels: dict[str, str] = {}
        for metric in known:
            labels.setdefault(metric.key, metric.label)
        self.app.push_screen(
            PromptScreen("objective", accept, choices=[*labels.values(), _DEFAULT_OBJECTIVE])
        )

    def action_pin_baseline(self) -> None:
        if run := self.model.run:
            self.view.baseline = "" if run.id == self.view.baseline else run.id

    def action_stop_runs(self) -> None:
        # Imported here, so that the start of the app does not pay for them.
        from tuimon.core.engine.stopping import plan_stop
        from tuimon.ui.dialogs.stop import StopScreen

        if runs := self._runs_to_stop():
            make_plan = partial(plan_stop, self.session.monitor.catalog, runs)
            self.app.push_screen(StopScreen(make_plan, self.session.stopping))

    def _runs_to_stop(self) -> Sequence[Run]:
        """The compared runs that the filter lists; with none, those under the cursor."""
        if not self.view.compared:
            return self.runs_under_cursor()
        return [run for run in self.model.runs if run.id in self.view.compared] or self.runs_under_cursor()

    def runs_under_cursor(self) -> Sequence[Run]:
        """The selected run, or all runs of its section if that is folded."""
        model = self.model
        if model.section and model.is_folded:
            return model.section.runs
        return [model.run] if model.run else []

    def _toggle_compared(self, runs: Sequence[Run]) -> None:
        if not selection.toggle_compared(self.model, runs):
            self.notify(selection.TOO_MANY_COMPARED)
