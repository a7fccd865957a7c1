"""Tells where a log prints its opening again, as a script that starts anew does, whatever its words."""

from __future__ import annotations

import numpy as np

from tuimon.core.formats.text.kept_lines import END
from tuimon.core.formats.text.line_places import LinePlaces
from tuimon.core.formats.text.templates import TemplateIndex
from tuimon.core.store.column import Ints

# Fewer lines than this can as well open each epoch.
_MIN_LINES = 5
# So many lines are enough if the file begins with them.
_FIRST_LINES = 3


class Openings:
    """The opening is the lines before the file's first point, but for those that report on a training."""

    def __init__(self, places: LinePlaces, templates: TemplateIndex) -> None:
        self._places, self._templates = places, templates
        # By the offset of the first point: the templates of the opening, and those of its first lines.
        self._known: dict[int, tuple[set[int], set[int]]] = {}

    def comes_again(self, first_point: int, trained: tuple[int, int], end: int) -> bool:
        """Whether it is printed before `end`, after a training whose first and last points are at `trained`.

        Lines that came among those points too are routine, and do not count.
        """
        in_gap = self._between(trained[1], end)
        if len(in_gap) < _FIRST_LINES:
            return False
        opening, first_lines = self._opening(first_point)
        repeated = opening.intersection(in_gap.tolist())
        if len(repeated) >= _FIRST_LINES:
            repeated.difference_update(np.flatnonzero(np.bincount(self._between(*trained))).tolist())
        if len(repeated) < _FIRST_LINES:
            return False
        # One point does not show which lines are routine.
        return first_lines <= repeated or (len(repeated) >= _MIN_LINES and trained[0] < trained[1])

    def after_deaths(self, first: int, last: int) -> int | None:
        """In a file with no point, the offset at which it begins anew after the errors at these offsets."""
        if not self.comes_again(first, (last, last), END):
            return None
        lines = self._lines_between(last, END)
        is_first_line = np.isin(self._places.template.view[lines], list(self._opening(first)[1]))
        return int(self._places.offset.view[lines][is_first_line.argmax()])

    def _opening(self, first_point: int) -> tuple[set[int], set[int]]:
        if first_point not in self._known:
            opening = list(filter(self._can_open, dict.fromkeys(self._between(-1, first_point).tolist())))
            self._known[first_point] = set(opening), set(opening[:_FIRST_LINES])
        return self._known[first_point]

    def _can_open(self, template: int) -> bool:
        sample, _, line, _ = self._templates.templates[template]
        has_score = any(each.schema.scores or each.schema.has_whole_loss for each in line.mappings)
        return not (line.has_counter or has_score) and any(map(str.isalpha, sample))

    def _between(self, start: int, end: int) -> Ints:
        return self._places.template.view[self._lines_between(start, end)]

    def _lines_between(self, start: int, end: int) -> slice:
        return slice(*self._places.offset.view.searchsorted((start + 1, end)).tolist())
