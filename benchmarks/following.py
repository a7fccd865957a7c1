"""The app on a pseudo-terminal of 160x45, while a file grows."""

import os
import random
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks import inputs
from benchmarks.bench import TUIMON, Bench, Command, Cost, Row, percentile
from benchmarks.reading import LEET
from benchmarks.screen import MARKS, has_chart
from benchmarks.terminal import Terminal
from tests.trackers import writing

FOLLOWED_STEPS, EARLIER_STEPS, STEP_SECONDS = 120, 2000, 0.1
# A costly run is read less often. This keeps that from meeting the target by showing nothing.
WIDE_DELAY_SECONDS = 5


class Followed(NamedTuple):
    """Share of a core, bytes a second, the 95th percentile of the time from a write to the screen, memory."""

    cpu: float
    traffic: float
    delay: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.1%} of a core, {self.traffic / 1000:.1f} kB/s, p95 {self.delay:.2f} s"


def following(bench: Bench) -> Iterator[Row]:
    peers = {"`wandb leet`": (LEET, inputs.WANDB_FILE), "`lnav`": (("lnav",), "train.log")}
    beside = [
        f"{name} {follow(*peer)}" if shutil.which(peer[0][0]) else f"{name} is not installed"
        for name, peer in peers.items()
    ]
    repeats = [follow(TUIMON, "train.log") for _ in range(bench.repeats)]
    ours = Followed(*(percentile(each, 0.5) for each in zip(*repeats, strict=True)))
    met = ours.cpu <= 0.06 and ours.traffic <= 3000 and ours.delay <= 0.5
    yield Row(
        "Following 10 steps a second",
        str(ours),
        "; ".join(beside),
        "6%, 3 kB/s, 0.5 s",
        met,
    )


def wide_steps(bench: Bench) -> Iterator[Row]:
    rng = random.Random(0)

    def many_metrics(step: int) -> str:
        pairs = (f"layer_{layer}/norm={rng.uniform(1, 9):.3f}" for layer in range(bench.scaled(2000)))
        return f"step={step} loss={9 / step**0.3:.4f} {' '.join(pairs)}\n"

    def many_ranks(step: int) -> str:
        losses = (9 / step**0.3 + rng.random() / 9 for _ in range(bench.scaled(1024)))
        return "".join(f"[rank{rank}]: step={step} loss={loss:.4f}\n" for rank, loss in enumerate(losses))

    for work, text_of in (("2,000 metrics", many_metrics), ("1,024 ranks", many_ranks)):
        with tempfile.TemporaryDirectory() as folder, Path(folder, "train.log").open("w", buffering=1) as log:
            log.writelines(map(text_of, range(1, 101)))
            with Terminal(*TUIMON, log.name) as terminal:
                terminal.wait_for(has_chart)
                terminal.settle()
                before, written = terminal.cost().seconds, {}
                for step in range(101, 121):
                    log.write(text_of(step))
                    written[step] = time.monotonic()
                    terminal.watch(1)
                cpu = (terminal.cost().seconds - before) / (time.monotonic() - written[101])
                terminal.watch(WIDE_DELAY_SECONDS)
        delays = _step_delays(terminal, written)
        yield Row(
            f"{work} at one step a second",
            f"{cpu:.0%} of a core, shown after {percentile(delays, 0.5):.1f} s, at most {max(delays):.1f} s",
            target=f"20%, within {WIDE_DELAY_SECONDS} s",
            met=cpu <= 0.2 and max(delays) <= WIDE_DELAY_SECONDS,
        )


def _step_delays(terminal: Terminal, written: dict[int, float]) -> list[float]:
    """The seconds until the verdict named each step or a later one."""
    shown = [
        (moment, int(found[1]))
        for moment, screen in terminal.screens()
        if (found := re.search(r"running at step (\d+)", screen))
    ]
    return [
        next((moment for moment, latest in shown if latest >= step), float("inf")) - began
        for step, began in written.items()
    ]


def follow(command: Command, name: str) -> Followed:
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
            # Long enough to load so few steps. On a slow machine, a peer that follows a run never rests.
            terminal.watch(5)
            began, spent, written, sent = time.monotonic(), terminal.cost().seconds, [], 0
            for data in steps:
                file.write(data)
                written.append(time.monotonic())
                sent += len(terminal.watch(began + len(written) * STEP_SECONDS - time.monotonic()))
            seconds, cost = time.monotonic() - began, terminal.cost()
            terminal.watch(2)
    order = {f"{loss:.3f}": index for index, loss in enumerate(losses)}
    delays: list[float] = []
    for moment, screen in terminal.screens():
        shown = (order.get(text, -1) for text in re.findall(r"(?<![\d.])4\.\d{3}(?![1-9])", screen))
        newest = max((index for index in shown if written[index] < moment), default=-1)
        delays += [moment - each for each in written[len(delays) : newest + 1]]
    delays += [float("inf")] * (len(written) - len(delays))
    return Followed(
        (cost.seconds - spent) / seconds, sent / seconds, percentile(delays, 0.95), cost.megabytes
    )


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


def appending(bench: Bench) -> Iterator[Row]:
    """Every stage takes part: reading, diagnosis, smoothing and drawing."""
    sizes = bench.scaled(10_000_000), 100_000
    large, small = bench.medians(*(partial(_append, bench, points) for points in sizes))
    ratio = large.seconds / small.seconds
    yield Row(
        f"Appending to a smoothed run of {sizes[0]:,} points",
        f"{large.seconds * 1000:.1f} ms a line: {ratio:.2f}x",
        f"{sizes[1]:,} points, {small.seconds * 1000:.1f} ms a line",
        "1.5x at most",
        ratio <= 1.5,
    )


def _append(bench: Bench, points: int) -> Cost:
    """The cost of one line, when ten come each second."""
    last, lines = points // 5, FOLLOWED_STEPS // 2
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(bench.inputs.marked_runs(points, *MARKS) / "run0.log", folder))
        # The last line again and again, so that the curve carries on where it was.
        with path.open("rb") as file:
            file.seek(-200, os.SEEK_END)
            rest = file.readlines()[-1].partition(b" ")[2]
        with Terminal(*TUIMON, path) as terminal, path.open("ab", buffering=0) as file:
            terminal.wait_for(has_chart)
            terminal.settle()
            terminal.press("ss")
            terminal.wait_for(lambda output: b"smooth 0.9" in output)
            file.write(b"step=%d %s" % (last + 1, rest))
            terminal.settle()
            before = terminal.cost().seconds
            for step in range(last + 2, last + 2 + lines):
                file.write(b"step=%d %s" % (step, rest))
                terminal.watch(STEP_SECONDS)
            cost = terminal.cost()
            terminal.watch(1.5)
    if f"{step:,}" not in terminal.screen():
        raise RuntimeError(f"the last step, {step:,}, is not shown:\n{terminal.screen()}")
    return Cost((cost.seconds - before) / lines, cost.megabytes)
