"""Changes which runs are selected, compared and folded. The keys and the mouse both come here."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from tuimon.core.diagnosis.attention import needs_attention
from tuimon.core.model import Run
from tuimon.ui.view import toggle_in
from tuimon.ui.view_model import MAX_DRAWN_RUNS, ViewModel

TOO_MANY_COMPARED = f"At most {MAX_DRAWN_RUNS} runs are compared. Press / to narrow the list."


def clamped(index: int, length: int) -> int:
    """The nearest valid index into a sequence of that length."""
    return min(max(index, 0), length - 1)


def select_neighbour(model: ViewModel, rows: int) -> None:
    """Move the selection through the list of runs, in which a folded section is one row."""
    listed = model.run_list
    if model.run:
        here = listed.stops.index(listed.row_of[model.run])
        item = listed.items[listed.stops[clamped(here + rows, len(listed.stops))]]
        model.select(item.run or item.section.runs[0])


def select_next_in_trouble(model: ViewModel) -> bool:
    """Select and unfold the next run that needs attention, going round the end. False if there is none."""
    after = model.runs.index(model.run) + 1 if model.run else 0
    found = next(filter(needs_attention, model.runs[after:] + model.runs[:after]), None)
    if found is None:
        return False
    model.select(found)
    hiding = [section.heading for section in model.sections if found in section.runs]
    model.view.folded = [heading for heading in model.view.folded if heading not in hiding]
    return True


def toggle_compared(model: ViewModel, runs: Sequence[Run]) -> bool:
    """Add the runs to the comparison, or take them out if all are in it. False if some found no room."""
    # Runs that are gone give up their colours.
    compared = {run.id: model.view.compared[run.id] for run in model.compared}
    model.view.compared = compared
    added = [run for run in runs if run.id not in compared]
    if not added:
        for run in runs:
            del compared[run.id]
        return True
    room = max(MAX_DRAWN_RUNS - len(compared), 0)
    for run in added[:room]:
        compared[run.id] = next(colour for colour in count() if colour not in compared.values())
    return len(added) <= room


def toggle_fold(model: ViewModel) -> None:
    if model.section and model.section.heading:
        toggle_in(model.view.folded, model.section.heading)


def toggle_all_folds(model: ViewModel) -> None:
    headings = [section.heading for section in model.sections if section.heading]
    are_all_folded = set(headings) <= set(model.view.folded)
    model.view.folded = [] if are_all_folded else headings
