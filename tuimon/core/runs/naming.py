"""Short names that tell runs apart."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from tuimon.core.plain import plain

_SUFFIX = re.compile(r"(?<=.)\.(?:log|out|err|txt|csv|tsv|jsonl?|db)(?:\.gz)?$|(?<=.)\.gz$", re.IGNORECASE)
# A file or folder with a name made of these words could belong to any run.
_GENERIC = re.compile(
    r"(?:(?:train(?:ing|er)?|log|out(?:put)?|std(?:out|err)|nohup|console|main|run|metric|result|history|"
    r"progress|state|file|event|summary|summaries|tb|tensorboard|lightning|wandb|mlrun|mlflow)s?(?:[._-]|$))+",
    re.IGNORECASE,
)


class Unnamed(NamedTuple):
    path: str
    # What a tracker calls the run.
    title: str | None = None


Parts = tuple[str, ...]


def short_names(runs: Sequence[Unnamed]) -> list[str]:
    """One name for each run, all different. Runs of one file are numbered in the order given.

    Each run takes the shortest of its forms that no run of another path shares.
    """
    distinct = list(dict.fromkeys(runs))
    paths = [_parts(run.path) for run in distinct]
    levels = zip(*(parts[:-1] for parts in paths), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    forms: tuple[Callable[[Parts, str | None], Parts], ...] = (
        lambda parts, title: _telling(_stemmed(parts, title), shared),
        lambda parts, title: _stemmed(parts, title)[shared:],
        lambda parts, title: (*parts[shared:], *filter(None, [title])),
    )
    names: dict[Unnamed, str] = {}
    for form in forms:
        tried = {run: _joined(form(parts, run.title)) for run, parts in zip(distinct, paths, strict=True)}
        uses = Counter((tried | names).values())
        names |= {run: name for run, name in tried.items() if run not in names and uses[name] == 1}
    return _numbered([names.get(run) or tried[run] for run in runs])


def _parts(path: str) -> Parts:
    """A host counts as the outermost folder."""
    parts = re.sub(r"^([^/]*:)", r"\1/", path).split("/")
    return tuple(part for part in parts if part not in ("", ".", "..")) or (path,)


def _stemmed(parts: Parts, title: str | None) -> Parts:
    return (*parts[:-1], title or _SUFFIX.sub("", parts[-1]))


def _telling(parts: Parts, shared: int) -> Parts:
    """Without generic names. If those are all that is left, the nearest folder that says something."""
    telling = [index for index, part in enumerate(parts) if not _GENERIC.fullmatch(part)]
    kept = [index for index in telling if index >= shared]
    return tuple(parts[index] for index in kept or telling[-1:] or [-1])


def _joined(parts: Parts) -> str:
    return plain("/".join(parts).replace(":/", ":", 1))


def _numbered(names: list[str]) -> list[str]:
    uses = Counter(names)
    seen: dict[str, int] = defaultdict(int)
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} #{seen[name]}" if uses[name] > 1 else name)
    return numbered
