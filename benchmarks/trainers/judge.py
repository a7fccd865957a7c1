"""Replays a recording through the reader and the diagnosis, and compares each verdict with the truth.

The output is replayed 100 times slower, without the marks that say where each step and the fault begin. Each
prefix is diagnosed in three ways: watched with its process alive, in one look with nothing known of the
process, and as if it had been killed there a month ago.
"""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import tuimon
from benchmarks.trainers.recording import Recording
from tuimon.core.diagnosis import Diagnoser, Diagnosis
from tuimon.core.diagnosis.liveness import Liveness
from tuimon.core.formats.base import Origin
from tuimon.core.inference.roles import assign_roles
from tuimon.core.readers.text import TextReader
from tuimon.core.settings import Settings

# The replay is this much slower than the recording, so that waiting a few seconds hides no wrong verdict.
_SLOWER = 100
_LONG_AGO = 30 * 86400
# A relaunch has shown that it trains by its first write after this many steps.
_STEPS_TO_SHOW = 3
# The pieces in which one write is fed. Each redraw of a bar counts as a line.
PIECES = {
    "byte": re.compile(rb"(?s)."),
    "line": re.compile(rb"[\r\x08]*[^\r\x08\n]*\n?"),
    "write": re.compile(rb"(?s).+"),
}

_CAUSES = {"raising": "exception", "nan": "nan", "hung": "nccl"}
# These end well, but print neither a total nor a closing word: a kill would leave the same text.
_WORDLESS_ENDINGS = {
    ("stable-baselines3", "healthy"),
    ("stable-baselines3", "resumed"),
    ("lightning", "early"),
    ("keras", "early"),
}


class Prefix(NamedTuple):
    """The next piece of output, and what is true once it has been written."""

    data: bytes
    size: int
    written: float
    # When the next piece comes.
    until: float
    may_be_finished: bool
    may_be_failed: bool


@dataclass(frozen=True)
class Judgement:
    prefixes: int
    # One for each prefix at fault, with the first way of looking that gave the verdict.
    false_finished: list[str]
    false_failed: list[str]


def expected_ending(recording: Recording) -> tuple[str, str | None]:
    """The status and the cause."""
    if recording.scenario == "killed":
        # SIGKILL leaves no words, unless a launcher outlives it.
        return ("failed", "killed") if recording.trainer == "torchrun" else ("stopped", None)
    if (recording.trainer, recording.scenario) in _WORDLESS_ENDINGS:
        return "stopped", None
    cause = _CAUSES.get(recording.scenario)
    return ("failed", cause) if cause else ("finished", None)


def judge_prefixes(recording: Recording, cut: str, *, from_fault: bool = False) -> Judgement:
    """With `from_fault`, what precedes a fault is skipped: it is the same as in the healthy run."""
    prefixes = list(_prefixes(recording, cut))
    first = next((each.size for each in prefixes if each.may_be_failed), 0) if from_fault else 0
    false_finished, false_failed = {}, {}
    for prefix, view, diagnosis in _diagnoses(prefixes, first):
        fault = f"at byte {prefix.size}, {view}: {diagnosis.verdict}"
        if diagnosis.status == "finished" and not prefix.may_be_finished:
            false_finished.setdefault(prefix.size, fault)
        if diagnosis.status == "failed" and not prefix.may_be_failed:
            false_failed.setdefault(prefix.size, fault)
    count = sum(each.size >= first for each in prefixes)
    return Judgement(count, list(false_finished.values()), list(false_failed.values()))


def judge_ending(recording: Recording) -> tuple[str, list[str]]:
    """The verdict of `tuimon.load` on the whole output, and what is wrong with it."""
    runs = _load(recording)
    return runs[-1].verdict if runs else "", _ending_faults(recording, runs)


def _prefixes(recording: Recording, cut: str) -> Iterator[Prefix]:
    entries = recording.entries
    last_step = max(index for index, entry in enumerate(entries) if entry.kind == "step")
    finishes = recording.scenario in ("healthy", "early", "resumed")
    writes = [index for index, entry in enumerate(entries) if entry.kind == "out"]
    times = [recording.started + _SLOWER * entries[index].seconds for index in writes]
    failed, size = _failed_span(recording), 0
    for index, written, following in zip(writes, times, [*times[1:], times[-1] + _SLOWER], strict=True):
        pieces = list(filter(None, PIECES[cut].findall(entries[index].text.encode())))
        for number, piece in enumerate(pieces, 1):
            size += len(piece)
            until = following if number == len(pieces) else written
            yield Prefix(piece, size, written, until, finishes and index > last_step, index in failed)


def _failed_span(recording: Recording) -> range:
    """The entries from the fault to the end, or until a relaunch has shown that it trains."""
    kinds = [entry.kind for entry in recording.entries]
    if "fault" not in kinds:
        return range(0)
    if "relaunch" not in kinds:
        return range(kinds.index("fault"), len(kinds))
    steps = [index for index in range(kinds.index("relaunch"), len(kinds)) if kinds[index] == "step"]
    return range(kinds.index("fault"), kinds.index("out", steps[_STEPS_TO_SHOW - 1]) + 1)


def _diagnoses(prefixes: list[Prefix], first: int) -> Iterator[tuple[Prefix, str, Diagnosis]]:
    """The diagnoses of the log's last run at each prefix from the size `first` on."""
    settings = Settings()
    reader = TextReader(Origin(source="train.log", settings=settings))
    diagnoser, writes = Diagnoser(), {}
    for prefix in prefixes:
        reader.feed(prefix.data)
        writes[prefix.written] = None
        drafts = reader.drafts(prefix.written) if prefix.size >= first else []
        if drafts:
            draft = assign_roles(drafts[-1], settings)
            for view, liveness in _views(prefix, tuple(writes)).items():
                yield prefix, view, diagnoser.diagnose(draft, liveness)


def _views(prefix: Prefix, writes: tuple[float, ...]) -> dict[str, Liveness]:
    written, until = prefix.written, prefix.until
    return {
        "watched": Liveness(now=until, last_write=written, writes=writes, writer_alive=True),
        "one look": Liveness(now=until, last_write=written),
        "killed here": Liveness(now=written + _LONG_AGO, last_write=written),
    }


def _load(recording: Recording) -> list[tuimon.Run]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.log")
        path.write_bytes(recording.output)
        written = min(recording.started, path.stat().st_mtime - _LONG_AGO)
        os.utime(path, (written, written))
        return tuimon.load(path)


def _ending_faults(recording: Recording, runs: list[tuimon.Run]) -> list[str]:
    if len(runs) != 1:
        return [f"{len(runs)} runs"]
    (run,), faults = runs, []
    if (run.status, run.cause) != expected_ending(recording):
        faults.append(f"ends {run.status} ({run.cause}), not {expected_ending(recording)}")
    # Faults strike rank 1, but NaN reaches both in one step.
    is_one_rank = recording.trainer == "torchrun" and recording.scenario in ("killed", "raising", "hung")
    if is_one_rank and run.suspect_ranks != (1,):
        faults.append(f"suspects the ranks {run.suspect_ranks}, not rank 1")
    return faults
