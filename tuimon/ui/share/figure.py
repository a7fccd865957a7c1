"""The main chart as a PNG, SVG or PDF. matplotlib is an extra, and is imported on use."""

from __future__ import annotations

import io
import time
import warnings
from datetime import datetime
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from tuimon.core.analysis.curve import Envelope
from tuimon.core.model import Snapshot
from tuimon.core.plain import plain
from tuimon.core.store.column import Floats
from tuimon.core.wording import compact, plural, shortened
from tuimon.ui.backdrops import baseline_traces
from tuimon.ui.chart.scale import Limits, y_limits
from tuimon.ui.text import shared_folder
from tuimon.ui.traces import Trace, extent, line_of, smoothing_of, traces
from tuimon.ui.view import ViewState
from tuimon.ui.view_model import ViewModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = ("png", "svg", "pdf")
# Okabe and Ito's, which stay apart under the common kinds of colour blindness. Dashes take over after them.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#857d00", "#555555")
_BASELINE_COLOUR = "#999999"
_DASHES = ("-", "--", ":")
_MOST_NAMED = len(_COLOURS) * 2
_COLUMNS = 800
# A curve with fewer points has a dot on each.
_FEWEST_WITHOUT_DOTS = 20
_STYLE: Any = {
    # A name from a log must never be taken for a formula.
    "text.parse_math": False,
    "text.usetex": False,
    # Journals refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 8,
}
# matplotlib's settings are global.
_drawing = Lock()


class FigureError(Exception):
    """No figure can be made. The message is for the user."""


def model_of(snapshot: Snapshot, view: ViewState | None = None) -> ViewModel:
    """A model that compares all the runs that have curves."""
    view = view or ViewState()
    drawn = [run for run in snapshot.runs if run.series]
    view.run = drawn[0].id if drawn else ""
    view.compared = {run.id: place for place, run in enumerate(drawn)} if len(drawn) > 1 else {}
    return ViewModel(snapshot, view, time.time())


def figure_bytes(model: ViewModel, format: str, dots_per_inch: int = 200) -> bytes:
    """The model's main chart, as filtered, compared, smoothed and zoomed. Raises FigureError."""
    shown = traces(model, model.metric.key) if model.metric else []
    if not shown:
        raise FigureError("there is no curve to draw")
    try:
        import matplotlib as mpl
        from matplotlib.figure import Figure
    except ImportError:
        raise FigureError("figures need matplotlib: pip install matplotlib") from None
    with _drawing, mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(6.4, 3.6), layout="constrained")
        _draw(figure.add_subplot(), model, shown)
        output = io.BytesIO()
        figure.savefig(output, format=format, dpi=dots_per_inch)
    return output.getvalue()


def _draw(axes: Axes, model: ViewModel, shown: list[Trace]) -> None:
    view, window = model.view, model.view.zoom or extent(shown)
    edges = np.linspace(*window, _COLUMNS + 1)
    raws = [trace.envelope(edges) for trace in shown]
    handles = []
    for place, (trace, raw) in enumerate(zip(shown, raws, strict=True)):
        line = line_of(model, trace, edges) if smoothing_of(model, trace) else raw
        handles.append(_draw_trace(axes, model, place, line, line if len(trace.members) > 1 else raw))
    baselines = baseline_traces(model, shown)
    for place, trace in enumerate(baselines):
        line = line_of(model, trace, edges)
        style: dict[str, Any] = {
            "color": _BASELINE_COLOUR,
            "linestyle": _DASHES[(place + 1) % len(_DASHES)],
            "linewidth": 1,
        }
        handles += axes.plot(_x_values(model, line.x), line.mean, **style)
        raws.append(line)
    if view.log:
        axes.set_yscale("log", nonpositive="mask")
    is_clipped = not view.log and _limit_y(axes, raws, window, clip=view.clip)
    if window[0] < window[1]:
        axes.set_xlim(*_x_values(model, np.array(window)))
    notes = [
        f"smoothing {view.smoothing:g}" if any(smoothing_of(model, trace) for trace in shown) else "",
        "outliers cut off" if is_clipped else "",
    ]
    axes.set_title(", ".join(filter(None, notes)), loc="right", fontsize=7, color="#777777")
    _label(axes, model)
    if len(handles) > 1:
        _add_legend(axes, handles, shown + baselines)


def _draw_trace(axes: Axes, model: ViewModel, place: int, line: Envelope, behind: Envelope) -> Any:
    """Behind the line lie the raw values, or a group's spread. A cross marks where values turn NaN."""
    colour, dashes = _COLOURS[place % len(_COLOURS)], _DASHES[place // len(_COLOURS) % len(_DASHES)]
    x = _x_values(model, behind.x)
    axes.fill_between(x, behind.low, behind.high, color=colour, alpha=0.18, linewidth=0)
    if behind is not line:
        axes.plot(x, behind.mean, color=colour, alpha=0.2, linewidth=0.7)
    marker = "o" if len(line.x) < _FEWEST_WITHOUT_DOTS else ""
    style: dict[str, Any] = {"color": colour, "linestyle": dashes, "linewidth": 1.3, "markersize": 3}
    (handle,) = axes.plot(_x_values(model, line.x), line.mean, marker=marker, **style)
    for first in np.flatnonzero(behind.broken)[:1]:
        axes.plot(x[first], 1, "x", color=colour, clip_on=False, transform=axes.get_xaxis_transform())
    return handle


def _limit_y(axes: Axes, raws: list[Envelope], window: Limits, *, clip: bool) -> bool:
    """Returns whether any value is left outside."""
    (low, high), (lowest, highest) = y_limits(raws, window, clip), y_limits(raws, window, clip=False)
    margin = (high - low) / 20
    if 0 < margin < np.inf:
        axes.set_ylim(low - margin, high + margin)
    return lowest < low - margin or highest > high + margin


def _x_values(model: ViewModel, x: Floats) -> Any:
    if model.axis == "clock":
        return np.array([datetime.fromtimestamp(seconds) for seconds in x])
    return x / 3600 if model.axis == "elapsed" else x


def _label(axes: Axes, model: ViewModel) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    axes.set_ylabel(_text(model.metric.label if model.metric else ""))
    axes.set_xlabel(_text({"elapsed": "hours", "clock": "time"}.get(model.axis, model.axis)))
    if model.axis == "clock":
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
        return
    low, high = axes.get_xlim()
    # Three digits tell the ticks apart only on a wide range.
    if high >= 10_000 and high - low > high / 10:
        axes.xaxis.set_major_formatter(lambda value, _: compact(value) if value else "0")


def _add_legend(axes: Axes, handles: list[Any], shown: list[Trace]) -> None:
    folder = shared_folder(trace.label for trace in shown)
    labels = [
        # matplotlib leaves out a label that begins with an underscore.
        " " + _text(trace.label.removeprefix(folder)) + (f" (n={n})" if (n := len(trace.members)) > 1 else "")
        for trace in shown[:_MOST_NAMED]
    ]
    title = f"{len(labels)} of {plural(len(shown), 'curve')}" if len(shown) > len(labels) else None
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(shown) > 5 else {}
    axes.legend(handles[:_MOST_NAMED], labels, title=title, **beside)


def _text(text: str) -> str:
    return shortened(plain(text), 40)
