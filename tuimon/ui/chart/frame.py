"""The axes and their tick labels, drawn by plotext. It never sees data: one NaN would abort the process."""

from __future__ import annotations

import sys
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

CellTicks = tuple[tuple[int, str], ...]

# The release of plotext that is known to work without its manual, which is a private module.
_SPARES_ITS_MANUAL = "6.1.0"


@lru_cache(maxsize=64)
def frame(width: int, height: int, x_ticks: CellTicks, y_ticks: CellTicks, margin: int) -> list[str]:
    """`height` + 2 rows around an empty canvas that starts after `margin` + 1 columns. Ticks are in cells."""
    plotext = _plotext()
    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.plot_size(margin + 1 + width, height + 2)
    figure.axes(False, axis="x", side="upper").axes(False, axis="y", side="right")
    # An axis with no tick would lose its margin.
    y_ticks, x_ticks = y_ticks or ((0, ""),), x_ticks or ((0, " "),)
    figure.ruler("y").lim(0, height - 1).ticks(
        [at for at, _ in y_ticks], [s.rjust(margin) for _, s in y_ticks]
    )
    figure.ruler("x").lim(0, width - 1).ticks([at for at, _ in x_ticks], [s for _, s in x_ticks])
    rows: list[str] = figure.build().string(colorless=True).split("\n")
    return rows[: height + 2]


@cache
def _plotext() -> Any:
    """Without its interactive manual, which takes two thirds of its import and so delays the first chart."""
    found = find_spec("plotext")
    # Asking importlib.metadata for the version would cost much of what is saved.
    record = f"plotext-{_SPARES_ITS_MANUAL}.dist-info"
    if found and found.origin and (Path(found.origin).parent.parent / record).is_dir():
        manual = ModuleType("plotext._doc.doc")
        vars(manual)["docs"] = None
        sys.modules.setdefault(manual.__name__, manual)
    import plotext  # type: ignore[import-untyped]

    return plotext
