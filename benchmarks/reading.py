"""How fast whole files are read: `tuimon ls --json` beside a parser written for one format, or a peer."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import loggen
from benchmarks.bench import TUIMON, Bench, Cost, Row, reap, run
from benchmarks.inputs import METRICS, WANDB_FILE
from benchmarks.terminal import Terminal

DENSE = ("kv", "pipe", "dict", "tqdm", "wide")
BASELINE = (sys.executable, Path(__file__).with_name("baseline.py"))
LEET = (sys.executable, "-m", "wandb", "leet", "run")


def dense(bench: Bench) -> Iterator[Row]:
    speeds = []
    for shape in DENSE:
        row, speed = _text(bench, shape, 1.3)
        speeds.append(speed)
        yield row
    mean = statistics.geometric_mean(speeds)
    yield Row("The five dense formats", f"geometric mean {mean:.2f}x", target="2x", met=mean >= 2)


def one_shape(shape: str, bench: Bench) -> Iterator[Row]:
    yield _text(bench, shape, 0.5 if shape == "chatty" else 1.3)[0]


def _text(bench: Bench, shape: str, target: float) -> tuple[Row, float]:
    log = bench.inputs.log(shape, bench.scaled(100))
    ours, theirs = bench.medians(partial(listing, log), partial(run, *BASELINE, shape, log))
    truth = json.loads(theirs.output)
    losses = [(each["count"], each["last"]) for each in _series(ours) if each["role"] == "loss"]
    count = truth["points"] // loggen.FIELDS[shape]
    # A bar that is redrawn with the same value may count once.
    slack = count // 50 if shape == "tqdm" else 0
    is_whole = len(losses) == 1 and losses[0][1] == truth["last_loss"] and 0 <= count - losses[0][0] <= slack
    speed, memory = theirs.seconds / ours.seconds, bench.cap(250)
    row = Row(
        f"`{shape}`, {bench.scaled(100):,} MB",
        f"{ours}: {speed:.2f}x" + ("" if is_whole else f", but read {losses}, not {count} points"),
        f"`baseline.py` {theirs}",
        f"{target}x, {memory:,} MB",
        is_whole and speed >= target and ours.megabytes <= memory,
    )
    return row, speed


def real(bench: Bench) -> Iterator[Row]:
    """Each log is read once. The slowest, on which the target turns, is read several times."""
    if not bench.real_logs:
        yield Row("Real logs", "not measured: give `--real-logs`")
        return
    size = bench.scaled(20)
    (baseline,) = bench.medians(partial(run, *BASELINE, "kv", bench.inputs.log("kv", size)))
    originals = sorted(
        path for path in bench.real_logs.iterdir() if path.suffix in (".log", ".jsonl", ".txt")
    )
    logs = {path.stem: bench.inputs.grown(path, size) for path in originals}

    def speed(name: str, cost: Cost) -> float:
        return logs[name].stat().st_size / cost.seconds / (size * 1e6 / baseline.seconds)

    speeds = {name: speed(name, listing(log)) for name, log in logs.items()}
    slowest = min(speeds, key=speeds.__getitem__)
    speeds[slowest] = speed(slowest, *bench.medians(partial(listing, logs[slowest])))
    least, middle = min(speeds.values()), statistics.median(speeds.values())
    yield Row(
        f"{len(logs)} real logs, each repeated to {size:,} MB",
        f"median {middle:.2f}x, slowest {least:.2f}x, {sum(x < 0.3 for x in speeds.values())} under 0.3x",
        f"`baseline.py` on `kv`, {size / baseline.seconds:.0f} MB/s",
        "none under 0.3x",
        least >= 0.3,
    )
    ranked = sorted(speeds, key=speeds.__getitem__)
    yield Row("Each real log", ", ".join(f"{name} {speeds[name]:.2f}" for name in ranked))


def tfevents(bench: Bench) -> Iterator[Row]:
    steps = bench.scaled(400_000)
    folder = bench.inputs.tfevents(steps)
    ours, sampling, keeping = bench.medians(
        partial(listing, folder),
        partial(_data_server, folder),
        partial(_data_server, folder, "--checksum", "--samples-per-plugin=scalars=all"),
    )
    speed, memory = sampling.seconds / ours.seconds, bench.cap(200)
    yield Row(
        f"tfevents, {steps:,} steps x 5",
        f"{ours}: {speed:.2f}x{_missing(ours, steps)}",
        f"Rust loader {sampling}; checking and keeping every point, {keeping}",
        f"1.5x, {memory:,} MB",
        speed >= 1.5 and ours.megabytes <= memory and not _missing(ours, steps),
    )


def wandb(bench: Bench) -> Iterator[Row]:
    steps = bench.scaled(200_000)
    folder = bench.inputs.wandb(steps)
    ours, theirs = bench.medians(partial(listing, folder), partial(_leet, folder / WANDB_FILE, steps))
    speed = theirs.seconds / ours.seconds
    yield Row(
        f"`.wandb`, {steps:,} steps x 5",
        f"{ours}: {speed:.2f}x{_missing(ours, steps)}",
        f"`wandb leet` {theirs}",
        "4x",
        speed >= 4 and not _missing(ours, steps),
    )


def listing(path: Path) -> Cost:
    return run(*TUIMON, "ls", path, "--json")


def _series(cost: Cost) -> list[dict]:
    return [series for each in json.loads(cost.output)["runs"] for series in each["series"]]


def _missing(cost: Cost, steps: int) -> str:
    counts = {series["name"]: series["count"] for series in _series(cost)}
    return "" if counts == dict.fromkeys(METRICS, steps) else f", but read {counts}"


def _data_server(folder: Path, *options: str) -> Cost:
    """What TensorBoard's loader spends on its first pass. TensorBoard's own Python process is left out."""
    from tensorboard_data_server import server_binary

    command = [
        server_binary(),
        f"--logdir={folder}",
        "--host=127.0.0.1",
        "--port=0",
        "--reload=once",
        "-v",
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        has_loaded = any(b"Finished load cycle" in line for line in server.stderr)
        server.kill()
        if not has_loaded:
            raise RuntimeError("tensorboard-data-server ended before it had loaded")
        return reap(server)


def _leet(file: Path, steps: int) -> Cost:
    with Terminal(*LEET, file) as terminal:
        terminal.wait_for(lambda output: b"train/loss" in output)
        cost = terminal.settle()
        screen = terminal.screen()
        if str(steps - 1) not in screen:
            raise RuntimeError(f"wandb leet came to rest before its last step:\n{screen}")
        return cost
