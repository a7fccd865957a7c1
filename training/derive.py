"""Labels a console from the tracker's file of the same job, with no help from tuimon's text reader.

A named number of the console gets a label if its values are those of a stored series, as far as they are
printed. The stored series then says which split it is of, and whether it is the loss.
"""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path, PurePosixPath

import numpy as np

import tuimon
from training.corpus import Json
from tuimon import Series
from tuimon.core.vocabulary import names

_NUMBER = r"-?\d+\.\d+(?:[eE][-+]?\d+)?"
_SEPARATOR = r"""['"]?[ :=]+(?:['"]|tensor\(|np\.float\d+\()?"""
_PAIR = re.compile(rf"(?<![\w/@.-])((?:[A-Za-z]+ )?[A-Za-z][\w/@.-]*){_SEPARATOR}{_NUMBER}")
_FIRST_WORD = re.compile("[A-Za-z]+")
_BAR = re.compile(r"%\||━|\[[=>.]{5}")
# Fewer different values agree by chance.
_MIN_DISTINCT = 5
_MIN_SHARE_STORED = 0.95
# Bounds the work on a console that prints hundreds of names.
_MAX_NAMES = 80
# As many as a model-made label has.
_MAX_SERIES = 4


def stored_series(path: str, content: bytes) -> list[Series]:
    """The series in a tracker's own file, without those of any console that it holds."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, PurePosixPath(path).name)
        file.write_bytes(content)
        return [each for run in tuimon.load(file) for each in run.series if each.line is None]


def derive_labels(text: str, stored: Sequence[Series]) -> Json:
    """The `truth` of a console with this plain text. Its `series` is empty if no number is a stored one."""
    printed = _named_numbers(text)
    labels = []
    for (word, name), count in printed.most_common(_MAX_NAMES):
        pattern = rf"^(?=[^A-Za-z\n]*{word}).*?(?<![\w/@.-]){re.escape(name)}{_SEPARATOR}(?P<value>{_NUMBER})"
        matches = list(re.finditer(pattern, text, re.MULTILINE))
        values = sorted({each["value"] for each in matches})
        same = [each for each in stored if len(values) >= _MIN_DISTINCT and _holds(each, values)]
        if not same or len(matches) != count or not _tells_split(same[0]):
            continue
        # A loss that is printed more often, but not stored, could as well be the main one.
        is_commonest = all(other <= count for (_, each), other in printed.items() if "loss" in each.lower())
        is_loss = is_commonest and any(map(_is_whole_loss, same))
        role = "loss" if is_loss else "lr" if same[0].role == "lr" else "metric"
        label = {"role": role, "split": same[0].split, "label": name.split()[-1], "pattern": pattern}
        labels.append(label | {"match": "redrawn"} if _BAR.search(matches[0][0]) else label)
    losses = [each for each in labels if each["role"] == "loss"][:1]
    others = sorted(
        (each for each in labels if each["role"] != "loss"), key=lambda each: each["split"] == "train"
    )
    return {"status": "unsure", "series": (losses + others)[:_MAX_SERIES]}


def _named_numbers(text: str) -> Counter[tuple[str, str]]:
    """How many lines print each name, by their first word and that name."""
    found: Counter[tuple[str, str]] = Counter()
    for line in text.split("\n"):
        if word := _FIRST_WORD.search(line):
            found.update((word[0], name) for name in dict.fromkeys(_PAIR.findall(line)))
    return found


def _holds(series: Series, printed: Sequence[str]) -> bool:
    """Whether nearly each of the printed values is a stored one, rounded, and far more than chance gives."""
    stored = np.sort(series.value[np.isfinite(series.value)])
    values = np.array([float(each) for each in printed])
    # Trackers store single precision.
    margins = np.array([10.0 ** int(Decimal(each).as_tuple().exponent) for each in printed]) / 2
    margins += np.abs(values) * 1e-6

    def share_stored(shift: float) -> float:
        centres = values + shift * margins
        return float(np.mean(stored.searchsorted(centres - margins) < stored.searchsorted(centres + margins)))

    return share_stored(0) >= _MIN_SHARE_STORED > share_stored(len(printed) / 2 + 2)


def _is_whole_loss(series: Series) -> bool:
    """Of several parts of a loss, any could be called the main one."""
    return series.role == "loss" and names.loss_rank(series.name) in (0, 1)


def _tells_split(series: Series) -> bool:
    """A stored score that names no split may be of either."""
    return series.role != "metric" or names.split_in(series.name) is not None
