"""Whether time and memory grow linearly: each size beside ten times that size."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.bench import Bench, Cost, Row
from benchmarks.reading import DENSE, listing

# Linear, with room for noise.
MOST = 12
# Starting leaves about this much memory free for use, so a smaller rise cannot be measured.
NOISE_MEGABYTES = 10


def growth(bench: Bench) -> Iterator[Row]:
    """Each is read once. Only `kv` is one run at both sizes: the other large logs are ten launches."""
    inputs, size = bench.inputs, bench.scaled(100)
    works: dict[str, Callable[[int], Path]] = {
        f"`kv`, {size:,} MB": lambda times: inputs.log("kv", times * size),
        **{
            f"`{shape}`, {size:,} MB": lambda times, shape=shape: inputs.repeated(
                inputs.log(shape, size), times
            )
            for shape in (*DENSE, "chatty")
            if shape != "kv"
        },
        f"tfevents, {bench.scaled(400_000):,} steps": lambda times: inputs.tfevents(
            bench.scaled(times * 400_000)
        ),
        f"`.wandb`, {bench.scaled(200_000):,} steps": lambda times: inputs.wandb(
            bench.scaled(times * 200_000)
        ),
        f"{bench.scaled(1000):,} runs of 0.1 MB": lambda times: inputs.runs(bench.scaled(times * 1000), 0.1),
    }
    # What starting takes would hide a faster growth, above all at a small `--scale`.
    start = listing(inputs.log("kv", 0.001))
    for work, make in works.items():
        small, large = listing(make(1)), listing(make(10))
        time = large.seconds / small.seconds
        memory = (large.megabytes - start.megabytes) / max(small.megabytes - start.megabytes, NOISE_MEGABYTES)
        points = _points(large) / _points(small)
        yield Row(
            f"Ten times {work}",
            f"{large}: {time:.1f}x the time and {memory:.1f}x the memory, start-up aside, "
            f"for {points:.1f}x the points",
            f"once that size, {small}",
            f"{MOST}x at most",
            max(time, memory) <= MOST and points > 9.5,
        )


def _points(cost: Cost) -> int:
    return sum(series["count"] for run in json.loads(cost.output)["runs"] for series in run["series"])
