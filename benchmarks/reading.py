"""How fast whole files are read: `tuimon ls --json` beside a parser written for one format, or a peer."""

import gc
import io
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import tuimon
from benchmarks import baseline, loggen
from benchmarks.bench import TUIMON, Bench, Cost, Row, empty_cache, reap, run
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
    yield _text(bench, shape, 0.7 if shape == "chatty" else 1.3)[0]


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


def month(bench: Bench) -> Iterator[Row]:
    steps = bench.scaled(500_000)
    log = bench.inputs.month(steps)
    plain = bench.inputs.log("kv", round(log.stat().st_size / 1e6, 1))
    table = bench.inputs.data_set(bench.scaled(700), 766)
    ours, theirs, data_set = bench.medians(*(partial(listing, each) for each in (log, plain, table)))
    is_whole = [each["count"] for each in _series(ours) if each["role"] == "loss"] == [steps]
    ratio = ours.seconds / theirs.seconds
    yield Row(
        f"A month's log: {steps:,} steps, {steps // 5:,} warnings that name files, {steps // 100:,} saves",
        f"{ours}: {ratio:.1f}x the time" + ("" if is_whole else ", but points are missing"),
        f"a plain log of that size, {theirs}",
        "3x at most",
        is_whole and ratio <= 3,
    )
    yield Row(
        f"A data set of {bench.scaled(700):,} x 766 cells with some `NA`",
        f"{data_set}: {data_set.seconds / theirs.seconds:.1f}x the time",
        f"that plain log, {theirs}",
        "1x at most",
        data_set.seconds <= theirs.seconds,
    )


def names(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(200_000)
    (ours,) = bench.medians(partial(listing, bench.inputs.names(count)))
    yield Row(f"A log of {count:,} distinct names", str(ours), target="2 s", met=ours.seconds <= 2)


def real(bench: Bench) -> Iterator[Row]:
    """Each log is read in this process, since most take less time than starting one varies by.

    `baseline.py` runs just before each, so that a busy spell slows both alike.
    """
    if not bench.real_logs:
        yield Row("Real logs", "not measured: give `--real-logs`")
        return
    plain = bench.inputs.log("kv", 2)
    logs = sorted(path for path in bench.real_logs.iterdir() if path.suffix in (".log", ".jsonl", ".txt"))
    # Imports and compiling of patterns are start-up, and each log needs some that the others do not.
    for log in logs:
        _bytes_a_second(log)
    # Collecting the benchmarks' own objects is no part of reading.
    gc.freeze()
    speeds, baselines = [], []
    for log in logs:
        turns = [(_baseline_bytes_a_second(plain), _bytes_a_second(log)) for _ in range(bench.repeats)]
        speeds.append(statistics.median(ours / theirs for theirs, ours in turns))
        baselines += (theirs for theirs, _ in turns)
    middle, size = statistics.median(speeds), statistics.median(log.stat().st_size for log in logs)
    yield Row(
        f"{len(logs)} real logs as they are, of {size / 1000:,.0f} kB at the median, start-up aside",
        f"median {middle:.3f}x, slowest {min(speeds):.3f}x, fastest {max(speeds):.3f}x",
        f"`baseline.py` on `kv`, {statistics.median(baselines) / 1e6:.0f} MB/s",
        "0.5x at the median",
        middle >= 0.5,
    )


def _baseline_bytes_a_second(log: Path) -> float:
    began = time.process_time()
    with redirect_stdout(io.StringIO()):
        baseline.main(["kv", str(log)])
    return log.stat().st_size / (time.process_time() - began)


def _bytes_a_second(log: Path) -> float:
    empty_cache()
    _forget_text()
    began = time.process_time()
    tuimon.load(log)
    return log.stat().st_size / (time.process_time() - began)


def _forget_text() -> None:
    """Clear what tuimon remembers of lines and names. Only those caches are bounded; patterns' are not."""
    for name, module in list(sys.modules.items()):
        if name.startswith("tuimon."):
            for each in vars(module).values():
                if hasattr(each, "cache_parameters") and each.cache_parameters()["maxsize"] is not None:
                    each.cache_clear()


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


def listing(path: Path, is_cold: bool = True) -> Cost:
    return run(*TUIMON, "ls", path, "--json", is_cold=is_cold)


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
