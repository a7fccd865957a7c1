"""The selected run: its name and progress, the verdict, and what keeps its data from being fresh."""

from __future__ import annotations

import textwrap
import time

from tuimon.core import wording
from tuimon.core.model import Run
from tuimon.ui.chart.scale import local_time
from tuimon.ui.glyphs import STATUS
from tuimon.ui.keys import key
from tuimon.ui.listing import is_live
from tuimon.ui.pane import Pane
from tuimon.ui.text import Line, bar, cell, clean, length, spread

# A live run that has been silent for less than this needs no remark.
_QUIET = 60


class Summary(Pane):
    PLACE = "top"

    def inputs(self) -> object:
        return self.scene.run, self.scene.now

    def rows_wanted(self, width: int) -> int:
        return len(self.drawing(width, 1))

    def draw(self, width: int, height: int) -> list[Line]:
        run = self.scene.run
        if run is None:
            return []
        glyph, style = STATUS[run.status]
        progress = [(_last_write(run, self.scene.now), "muted"), *_progress(run, width)]
        name = cell(run.name, max(width - length(progress) - 5, 8)).rstrip()
        return [
            spread([(f" {glyph} ", style), (name, "bold")], progress, width),
            *_verdict(run, width),
            *_job(run, self.scene.now),
            *_first_problem(run, width),
        ]

    def clicked(self, x: int, y: int, twice: bool) -> None:
        if y == 1:
            self.show_evidence()

    @key("e", "Show the evidence for the verdict", scope="app")
    def show_evidence(self) -> None:
        evidence = self.scene.run and self.scene.run.evidence
        if not evidence:
            self.say("The verdict rests on no single event.")
            return
        self.scene.point_at(evidence)
        self.view.open("timeline" if evidence.offset is None else "log")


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


def _verdict(run: Run, width: int) -> list[Line]:
    """The reason for a failure or a stall may take a second line."""
    style, is_grave = STATUS[run.status][1], run.status in ("failed", "stalled")
    text = clean(run.verdict or run.status)[:1000] + " (so far: still being read)" * run.partial
    hint: Line = [("  e", "accent bold"), (" evidence ", "muted")] if run.evidence else []
    first, *rest = textwrap.wrap(text, max(width - length(hint) - 3, 8), max_lines=2) if is_grave else [text]
    status, gap, remark = first.partition(" ")
    line: Line = [(f"   {status}", f"{style} bold"), (gap + remark, style if is_grave else "")]
    has_room = is_grave or length(line) + length(hint) <= width
    return [spread(line, hint * has_room, width), *([(f"   {row}", style)] for row in rest)]


def _first_problem(run: Run, width: int) -> list[Line]:
    """Its file's folder goes, to leave room for the reason and the age of the data."""
    if not run.problems:
        return []
    source, colon, reason = run.problems[0].partition(": ")
    words = clean(source.rpartition("/")[2] + colon + reason if colon else source)[:1000]
    more = f" (+{len(run.problems) - 1} under i)" if len(run.problems) > 1 else ""
    rows = textwrap.wrap(f"! {words}{more}", max(width - 2, 12), subsequent_indent="  ", max_lines=2)
    return [[(f" {row}", "warn")] for row in rows]


def _last_write(run: Run, now: float) -> str:
    """An age while more is expected. Otherwise a date, since a ticking age would keep an idle link busy."""
    if not run.last_write or run.partial:
        return ""
    if is_live(run):
        age = now - run.last_write
        return f"last write {wording.duration(age)} ago " if age >= _QUIET else ""
    moment = local_time(run.last_write)
    return time.strftime("%b %d %H:%M " if moment.tm_year == local_time(now).tm_year else "%b %d %Y ", moment)


def _progress(run: Run, width: int) -> Line:
    if run.progress is None:
        return []
    gauge = bar(run.progress, width // 6, STATUS[run.status][1])
    return [(" ", ""), *gauge, (f" {int(run.progress * 100):3}% ", "")]
