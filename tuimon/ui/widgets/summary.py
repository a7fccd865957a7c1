"""The selected run: its name and progress, the verdict, and what keeps its data from being fresh."""

from __future__ import annotations

import textwrap
import time

from textual.geometry import Size

from tuimon.core import wording
from tuimon.core.diagnosis.attention import needs_attention
from tuimon.core.model import Run
from tuimon.ui.chart.scale import local_time
from tuimon.ui.doubts import doubt_text
from tuimon.ui.glyphs import STATUS
from tuimon.ui.listing import is_live
from tuimon.ui.text import Line, bar, cell, clean, length, spread
from tuimon.ui.widgets.pane import Pane

# A live run that has been silent for fewer seconds than this needs no remark.
_QUIET_SECONDS = 60
_VERDICT_ROW = 1
# A verdict takes three rows at most, and in a terminal lower than this, two.
_LOW_TERMINAL = 20


class SummaryBar(Pane):
    def data_key(self) -> object:
        return self.model.run, self.model.now

    def measure(self) -> Size:
        return Size(0, len(self.draw_or_report(self.app.size.width, 1)))

    def draw(self, width: int, height: int) -> list[Line]:
        run = self.model.run
        if run is None:
            return []
        glyph, style = STATUS[run.status]
        progress = [(_last_write(run, self.model.now), "muted"), *_progress(run, width)]
        name = cell(run.name, max(width - length(progress) - 5, 8)).rstrip()
        return [
            spread([(f" {glyph} ", style), (name, "bold")], progress, width),
            *_verdict(run, width, self.app.size.height),
            *([[(f"   {run.marks_text}", "accent")]] if run.marks_text else []),
            *_job(run, self.model.now),
            *_first_problem(run, width),
            *_doubt(run, width),
        ]

    async def clicked(self, x: int, y: int, is_double: bool) -> None:
        if y == _VERDICT_ROW:
            await self.run_action("screen.show_evidence")
        elif self.model.run and self.model.run.doubts and y == self.size.height - 1:
            await self.run_action("app.open_page('corrections')")


def _job(run: Run, now: float) -> list[Line]:
    job = run.job
    if job is None:
        return []
    facts = [f"job {job.id}", job.state.lower(), job.nodes and f"on {job.nodes}", job.reason]
    line: Line = [("   " + " · ".join(filter(None, facts)), "muted")]
    if job.ends_at is not None and job.ends_at > now and run.status not in ("finished", "failed", "stopped"):
        line.append((f" · {wording.duration(job.ends_at - now)} left", "muted"))
        if run.eta_seconds is not None and now + run.eta_seconds > job.ends_at:
            line.append((", less than the ETA", "warn bold"))
    return [line]


def _verdict(run: Run, width: int, terminal_height: int) -> list[Line]:
    """The verdict, wrapped. Unless it is grave, a long one takes the place of the key for its evidence."""
    style, is_grave = STATUS[run.status][1], run.status in ("failed", "stalled")
    text = clean(run.verdict or run.status)[:1000]
    if run.partial:
        text += " (so far: still being read)"
    hint: Line = [("  e", "accent bold"), (" evidence ", "muted")] if run.evidence else []
    if not is_grave and len(text) + length(hint) + 3 > width:
        hint = []
    most_rows = 2 if terminal_height < _LOW_TERMINAL else 3
    room = max(width - length(hint) - 3, 8)
    first, *rest = textwrap.wrap(text, room, max_lines=most_rows, placeholder="…") or [""]
    status, gap, remark = first.partition(" ")
    remark_style = style if is_grave else "warn" if needs_attention(run) else ""
    line: Line = [(f"   {status}", f"{style} bold"), (gap + remark, remark_style)]
    return [spread(line, hint, width), *([(f"   {row}", remark_style)] for row in rest)]


def _first_problem(run: Run, width: int) -> list[Line]:
    """The first problem, without its file's folder, to leave room for the reason and the age of the data."""
    if not run.problems:
        return []
    source, colon, reason = run.problems[0].partition(": ")
    words = clean(source.rpartition("/")[2] + colon + reason if colon else source)[:1000]
    more = f" (+{len(run.problems) - 1} under i)" if len(run.problems) > 1 else ""
    rows = textwrap.wrap(f"! {words}{more}", max(width - 2, 12), subsequent_indent="  ", max_lines=2)
    return [[(f" {row}", "warn")] for row in rows]


def _doubt(run: Run, width: int) -> list[Line]:
    if not run.doubts or run.partial:
        return []
    more = f" (+{len(run.doubts) - 1} more)" if len(run.doubts) > 1 else ""
    words: Line = [(f" ? {doubt_text(run.doubts[0])}", "warn"), (more, "muted")]
    return [spread(words, [("  C", "accent bold"), (" correct ", "muted")], width)]


def _last_write(run: Run, now: float) -> str:
    """The last write: an age for a live run, else a date, since a ticking age keeps an idle link busy."""
    if not run.last_write or run.partial:
        return ""
    if is_live(run):
        age = now - run.last_write
        return f"last write {wording.duration(age)} ago " if age >= _QUIET_SECONDS else ""
    moment = local_time(run.last_write)
    return time.strftime("%b %d %H:%M " if moment.tm_year == local_time(now).tm_year else "%b %d %Y ", moment)


def _progress(run: Run, width: int) -> Line:
    if run.progress is None:
        return []
    gauge = bar(run.progress, width // 6, STATUS[run.status][1])
    return [(" ", ""), *gauge, (f" {int(run.progress * 100):3}% ", "")]
