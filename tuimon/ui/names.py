"""Run names for narrow places. A sweep's names are long, and differ only after the words that they share."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from functools import lru_cache

from tuimon.core.model import Snapshot
from tuimon.ui.listing import sections

# A hyphen before a digit may be part of a date or of 1e-3.
_WORD = re.compile(r"[^/]*?(?:[_,]|-(?=[A-Za-z]))")
# Names of at most this length are left whole.
_LONG = 20
_WORTH_DROPPING = 6


# For the snapshot on screen, and the one on its way there.
@lru_cache(maxsize=2)
def brief_names(snapshot: Snapshot) -> dict[str, str]:
    """Maps each run name that can be shortened to its short form, which keeps its folder."""
    folders: dict[str, list[str]] = defaultdict(list)
    for section in sections(snapshot, "", ""):
        folders[section.heading] += [run.name.removeprefix(section.heading) for run in section.runs]
    return {
        folder + name: folder + brief
        for folder, names in folders.items()
        for name, brief in _without_shared_words(tuple(sorted(names))).items()
    }


@lru_cache(maxsize=256)
def _without_shared_words(names: tuple[str, ...]) -> dict[str, str]:
    """Drop the words that most names begin with. Most, so that a stray file among them changes nothing."""
    first_words = Counter(word[0] if (word := _WORD.match(name)) else "" for name in names)
    ((first, count),) = first_words.most_common(1)
    family = [name for name in names if name.startswith(first)]
    if count < 2 or 2 * count <= len(names) or max(map(len, family)) <= _LONG:
        return {}
    stem = 0
    while (word := _WORD.match(family[0], stem)) and all(
        name[:-1].startswith(word[0], stem) for name in family
    ):
        stem = word.end()
    return {name: "…" + name[stem:] for name in family} if stem >= _WORTH_DROPPING else {}
