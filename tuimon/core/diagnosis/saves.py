"""Counts checkpoint saves. One save often prints several lines, and each rank may print them again."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from tuimon.core.draft import Note
from tuimon.core.patterns import lazy_pattern
from tuimon.core.vocabulary import details

_PATH = lazy_pattern(r"/[\w.=-]{1,200}(?![\w./=-])|\.(?:pth?|ckpt|tar|safetensors|h5|keras)\b")
_PART = lazy_pattern(r"(?i)optimi[sz]er|scheduler|scaler|\brng\b|random state")
_COUNTER = lazy_pattern(r"(?i)(?:epoch|step|iter(?:ation)?)[ :=_-]{0,3}(\d{1,12})")
# Ranks print their lines for one save within this long of each other.
_RANKS_APART = 60


class SaveCounter:
    """Groups checkpoint notes into saves."""

    def __init__(self) -> None:
        # For each save, the line that tells of it best.
        self.notes: list[Note] = []
        # By wording: its latest line in this save, how often it came, and the most in any save before.
        self._latest: dict[str, Note] = {}
        self._times: Counter[str] = Counter()
        self._most: Counter[str] = Counter()

    def add(self, note: Note, wording: str) -> None:
        if self._is_another(note, wording):
            self.notes.append(note)
            for each, times in self._times.items():
                self._most[each] = max(self._most[each], times)
            self._latest.clear()
            self._times.clear()
        elif "/" in note.text and "/" not in self.notes[-1].text:
            self.notes[-1] = replace(self.notes[-1], text=note.text)
        self._latest[wording] = note
        self._times[wording] += 1

    def _is_another(self, note: Note, wording: str) -> bool:
        """Whether the note begins a new save, rather than continuing the latest."""
        if not self.notes or note.step != self.notes[-1].step:
            return True
        if _PART.search(note.text):
            return False
        earlier = self._latest.get(wording)
        if earlier is None:
            return all(_is_special_beside_routine(each.text, note.text) for each in self._latest.values())
        if earlier.device != note.device or "rank" in note.text.lower():
            return False
        if self._times[wording] == self._most[wording] or _differ_in_counter(earlier.text, note.text):
            return True
        if earlier.time is not None and note.time is not None:
            return note.time - earlier.time > _RANKS_APART
        return re.findall(r"\d+", earlier.text) != re.findall(r"\d+", note.text)


def _differ_in_counter(first: str, second: str) -> bool:
    """Whether the lines name different epochs or steps, as the ranks of one save do not."""
    return _COUNTER.findall(first) != _COUNTER.findall(second)


def _is_special_beside_routine(first: str, second: str) -> bool:
    """Whether the lines report two completed saves, and exactly one is of the best or final model."""
    path = details.checkpoint_path(first)
    if path and path == details.checkpoint_path(second):
        return False
    texts = first.lower(), second.lower()
    is_whole = all("saved" in text for text in texts) or all(map(_PATH.search, texts))
    return is_whole and any((word in texts[0]) != (word in texts[1]) for word in ("best", "final"))
