"""The app on a pseudo-terminal of 160x45: opening, keys, following and idling."""

import random
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, cycle, islice
from pathlib import Path

from benchmarks import inputs
from benchmarks.bench import TUIMON, Bench, Command, Cost, Row, percentile
from benchmarks.reading import LEET
from benchmarks.terminal import Terminal
from tests.stores import writing

EMPTY_APP = """
from textual.app import App
from textual.widgets import Label

class Empty(App):
    def compose(self):
        yield Label("ready")

Empty().run()
"""
SMALL_MEGABYTES = 0.1
FOLLOWED_STEPS, EARLIER_STEPS, STEP_SECONDS = 120, 2000, 0.1
# Series whose names share no letter, so that one cannot be drawn over the other without being sent whole.
MARKS = "gnorm", "klxyz"
_BRAILLE = re.compile(rb"\xe2[\xa0-\xa3][\x81-\xbf]")


def _has_chart(output: bytes) -> bool:
    return len(_BRAILLE.findall(output)) >= 20


def _first(shows: Callable[[bytes], object], *command: str | Path) -> Cost:
    with Terminal(*command) as terminal:
        terminal.wait_for(shows)
        return terminal.cost()


def first_chart(bench: Bench) -> Iterator[Row]:
    size, runs = bench.scaled(1000), bench.scaled(1000)
    paths = bench.inputs.log("kv", SMALL_MEGABYTES), bench.inputs.log("kv", size), bench.inputs.runs(runs, 1)
    empty, small, large, many = bench.medians(
        partial(_first, lambda output: b"ready" in output, sys.executable, "-c", EMPTY_APP),
        *(partial(_first, _has_chart, *TUIMON, path) for path in paths),
    )
    for work, ours, name, theirs, target in (
        ("a small log", small, "an empty Textual app", empty, 2.5),
        (f"a log of {size:,} MB", large, "the small log", small, 1.3),
        (f"{runs:,} runs of 1 MB", many, "the small log", small, 1.5),
    ):
        ratio = ours.seconds / theirs.seconds
        beside = f"{name} {theirs.seconds:.2f} s"
        yield Row(
            f"First chart, {work}",
            f"{ours.seconds:.2f} s: {ratio:.2f}x",
            beside,
            f"{target}x at most",
            ratio <= target,
        )


def keys(bench: Bench) -> Iterator[Row]:
    """`j` and `k` switch between a large run and a small one, until the other's series is on screen."""
    points = bench.scaled(10_000_000)
    folder = bench.inputs.marked_runs(points, *MARKS)
    loading: list[float] = []
    for repeat in range(bench.repeats):
        with Terminal(*TUIMON, folder) as terminal:
            terminal.wait_for(
                lambda output: _has_chart(output) and any(each.encode() in output for each in MARKS)
            )
            presses = _switching(terminal)
            while True:
                was_busy = terminal.is_busy()
                terminal.watch(0.1)
                if not was_busy():
                    break
                loading.append(next(presses))
            if repeat == bench.repeats - 1:
                terminal.settle()
                loaded = list(islice(presses, 100))
    for work, delays in ((f"while loading {points:,} points", loading), (f"with {points:,} points", loaded)):
        slowest = percentile(delays, 0.99) * 1000
        figures = (
            f"median {percentile(delays, 0.5) * 1000:.0f} ms, p99 {slowest:.0f} ms of {len(delays)} keys"
        )
        yield Row(f"Key to screen, {work}", figures, target="p99 under 100 ms", met=slowest < 100)


def _switching(terminal: Terminal) -> Iterator[float]:
    shown = b"".join(data for _, data in terminal.chunks)
    top, bottom = sorted(MARKS, key=lambda mark: mark.encode() not in shown)
    for key, mark in cycle((("j", bottom.encode()), ("k", top.encode()))):
        pressed = time.monotonic()
        terminal.press(key)
        terminal.wait_for(lambda output, mark=mark: mark in output, 10)
        delay = terminal.chunks[-1][0] - pressed
        terminal.watch(0.06)
        yield delay


def following(bench: Bench) -> Iterator[Row]:
    peers = {"`wandb leet`": (LEET, inputs.WANDB_FILE), "`lnav`": (("lnav",), "train.log")}
    beside = [
        f"{name} {_describe(*_follow(*peer))}" if shutil.which(peer[0][0]) else f"{name} is not installed"
        for name, peer in peers.items()
    ]
    cpu, traffic, delay = (
        percentile(each, 0.5)
        for each in zip(*(_follow(TUIMON, "train.log") for _ in range(bench.repeats)), strict=True)
    )
    met = cpu <= 0.06 and traffic <= 3000 and delay <= 0.5
    yield Row(
        "Following 10 steps a second",
        _describe(cpu, traffic, delay),
        "; ".join(beside),
        "6%, 3 kB/s, 0.5 s",
        met,
    )


def _describe(cpu: float, traffic: float, delay: float) -> str:
    return f"{cpu:.1%} of a core, {traffic / 1000:.1f} kB/s, p95 {delay:.2f} s"


def _follow(command: Command, name: str) -> tuple[float, float, float]:
    """Share of a core, bytes a second, and the 95th percentile of the time from a write to the screen."""
    # Each followed loss is unlike any other number on screen, so that seeing it says how far the screen is.
    losses = random.Random(0).sample([n / 1000 for n in range(4200, 4900) if n % 5], FOLLOWED_STEPS)
    rows = (
        (loss, *rest)
        for loss, (_, *rest) in zip(losses, islice(inputs.values(), EARLIER_STEPS, None), strict=False)
    )
    earlier = ((round(loss, 2), *rest) for loss, *rest in islice(inputs.values(), EARLIER_STEPS))
    steps = (_wandb_steps if name.endswith(".wandb") else _log_steps)(chain(earlier, rows))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(islice(steps, EARLIER_STEPS)))
        with Terminal(*command, path) as terminal, path.open("ab", buffering=0) as file:
            terminal.wait_for(lambda output: b"loss" in output)
            terminal.settle()
            began, spent, written, sent = time.monotonic(), terminal.cost().seconds, [], 0
            for data in steps:
                file.write(data)
                written.append(time.monotonic())
                sent += len(terminal.watch(began + len(written) * STEP_SECONDS - time.monotonic()))
            seconds, spent = time.monotonic() - began, terminal.cost().seconds - spent
            terminal.watch(2)
    order = {f"{loss:.3f}": index for index, loss in enumerate(losses)}
    delays: list[float] = []
    for moment, screen in terminal.screens():
        shown = (order.get(text, -1) for text in re.findall(r"(?<![\d.])4\.\d{3}(?![1-9])", screen))
        newest = max((index for index in shown if written[index] < moment), default=-1)
        delays += [moment - each for each in written[len(delays) : newest + 1]]
    delays += [float("inf")] * (len(written) - len(delays))
    return spent / seconds, sent / seconds, percentile(delays, 0.95)


def _clock(step: int) -> float:
    return time.time() - max(0, EARLIER_STEPS - step) * STEP_SECONDS


def _log_steps(rows: Iterator[tuple[float, ...]]) -> Iterator[bytes]:
    for step, (loss, lr, norm, accuracy, rate) in enumerate(rows, 1):
        stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(_clock(step)))
        fields = f"loss={loss:.3f} lr={lr:.2e} grad_norm={norm:.2f} acc={accuracy:.2f} tok/s={rate:.0f}"
        yield f"{stamp} INFO step={step} {fields}\n".encode()


def _wandb_steps(rows: Iterator[tuple[float, ...]]) -> Iterator[bytes]:
    blocks = writing.WandbBlocks()
    opening = writing.WANDB_HEADER + blocks.framed(writing.run_record("bench"))
    for step, row in zip(count(), rows):
        yield opening * (step == 0) + b"".join(map(blocks.framed, inputs.wandb_step(step, row, _clock(step))))


def idle(bench: Bench) -> Iterator[Row]:
    for runs, target in ((5, 0.01), (bench.scaled(1000), 0.05)):
        with Terminal(*TUIMON, bench.inputs.runs(runs, 1)) as terminal:
            terminal.wait_for(_has_chart)
            loaded = terminal.settle()
            terminal.watch(2)
            before = terminal.cost()
            sent = len(terminal.watch(10))
            cpu = (terminal.cost().seconds - before.seconds) / 10
        met = cpu <= target and not sent
        yield Row(
            f"Idle on {runs:,} ended runs",
            f"{cpu:.1%} of a core, {sent} bytes",
            "",
            f"{target:.0%}, no bytes",
            met,
        )
    memory = bench.scaled(400)
    yield Row(
        f"Loading {runs:,} runs of 1 MB in the app",
        str(loaded),
        "",
        f"{memory:,} MB",
        loaded.megabytes <= memory,
    )
