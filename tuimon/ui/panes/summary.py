"""The selected run in two lines: its status and progress, and the verdict."""

from __future__ import annotations

import textwrap

from tuimon.core import wording
from tuimon.core.model import Run
from tuimon.ui.glyphs import STATUS
from tuimon.ui.keys import key
from tuimon.ui.pane import Pane
from tuimon.ui.text import Line, bar, cell, clean, length, spread


class Summary(Pane):
    PLACE = "top"

    def inputs(self) -> object:
        run = self.scene.run
        return run, run and (run.problems or run.job) and self.scene.now

    def rows_wanted(self, width: int) -> int:
        return len(self.draw(width, 0))

    def draw(self, width: int, height: int) -> list[Line]:
        run = self.scene.run
        if run is None:
            return []
        glyph, style = STATUS[run.status]
        progress = _progress(run, width)
        name = cell(run.name, max(width - length(progress) - 5, 8)).rstrip()
        hint: Line = [("  e", "accent bold"), (" evidence ", "muted")] if run.evidence else []
        verdict = run.verdict or run.status
        if run.partial:
            verdict += " (so far: still being read)"
        return [
            spread([(f" {glyph} ", style), (name, "bold")], progress, width),
            spread([(f"   {verdict}", style)], hint, width),
            *job_lines(run, self.scene.now),
            *problem_lines(run, self.scene.now, width, most=1),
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


def job_lines(run: Run, now: float) -> list[Line]:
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


def problem_lines(run: Run, now: float, width: int, most: int | None = None) -> list[Line]:
    """Each problem, and with the first the age of the data that is shown in spite of it."""
    if not run.problems:
        return []
    # Only a run that should be growing has an age; a ticking one would keep an idle terminal busy.
    is_ended = run.status in ("finished", "failed", "stopped") or run.last_write is None
    age = "" if is_ended else f" data is {wording.duration(now - (run.last_write or now))} old "
    if most is None:
        rows = [row for each in run.problems for row in textwrap.wrap(f"! {clean(each)}", max(width - 2, 8))]
        return [[(f" {row}", "warn")] for row in (*rows, age.strip()) if row]
    more = f" +{len(run.problems) - most} under i " if len(run.problems) > most else ""
    tail: Line = [(age, "warn bold"), (more, "muted")]
    return [spread([(f" ! {problem}", "warn")], tail, width) for problem in run.problems[:most]]


def _progress(run: Run, width: int) -> Line:
    line: Line = []
    if run.step is not None:
        line.append((f" step {wording.count(run.step)}", ""))
        if run.total_steps:
            line.append((f"/{wording.count(run.total_steps)}", "muted"))
    if run.progress is not None:
        line += [(" ", ""), *bar(run.progress, width // 8, STATUS[run.status][1])]
        line.append((f" {int(run.progress * 100)}%", "muted"))
    if run.eta_seconds is not None:
        line += [("  ETA ", "muted"), (wording.duration(run.eta_seconds), "")]
    return [*line, (" ", "")]
