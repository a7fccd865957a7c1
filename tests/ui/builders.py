"""Runs built by hand, and a monitor that serves them."""

from dataclasses import replace
from threading import Event as Flag

import numpy as np

from tuimon.core.engine import Gpu, SystemUsage
from tuimon.core.engine.catalog import Catalog
from tuimon.core.model import (
    Checkpoint,
    Doubt,
    Event,
    Job,
    OfferedNumber,
    RankProgress,
    Run,
    Series,
    Snapshot,
)
from tuimon.core.settings import Settings
from tuimon.core.store.column import new_lineage, unknown

START = 1_740_819_600.0
NOW = START + 5 * 3600


def series(name, values, steps=None, **fields):
    values = np.asarray(values, float)
    steps = np.arange(1.0, len(values) + 1) * 10 if steps is None else np.asarray(steps, float)
    columns = {"epoch": unknown(len(values)), "time": unknown(len(values)), "settled": len(values)}
    return Series(name=name, step=steps, value=values, **{"lineage": new_lineage(), **columns, **fields})


def loss(values, steps=None, name="loss", **fields):
    return series(name, values, steps, role="loss", better="lower", **fields)


def run(name, *curves, status="finished", **fields):
    return Run(
        **{"id": name, "name": name, "path": f"{name}.log", "status": status, "series": curves, **fields}
    )


def noise(count, seed):
    """The same on every NumPy."""
    return np.sin(np.arange(count) ** 2 * (0.37 + seed / 7))


def training(name, lr, points=400, seed=0, spike_at=None, status="finished", cause=None, **fields):
    """A run with a log to match, and that log's bytes."""
    steps, source = np.arange(1.0, points + 1) * 100, f"{name}.log"
    floor = 2.2 + 0.25 * abs(np.log10(lr / 1e-3))
    values = np.round(floor + 4.5 * np.exp(-steps / 5000) + 0.07 * noise(points, seed), 4)
    if spike_at:
        values[spike_at] = 5.1
    lines = [f"step {step:.0f} | loss {value} | lr {lr}\n" for step, value in zip(steps, values, strict=True)]
    lines += ["Traceback (most recent call last):\n", "OutOfMemoryError: CUDA out of memory\n"] * (
        cause == "oom"
    )
    offsets = np.cumsum([0, *map(len, lines)])
    where = {"source": source, "line": np.arange(1, points + 1), "offset": offsets[:points]}
    when = {"time": START + steps * 0.4, "epoch": steps // 10_000}

    def event(kind, text, index):
        step = steps[min(index, points - 1)]
        place = {"source": source, "line": index + 1, "offset": int(offsets[index])}
        return Event(kind=kind, text=text, step=step, time=START + step * 0.4, **place)

    events = [event("start", "started", 0)]
    events += [event("checkpoint", f"out/ckpt-{steps[n]:.0f}", n) for n in range(99, points, 100)]
    events += [event("spike", "loss 2.4 → 5.1, back in 100 steps", spike_at)] if spike_at else []
    events += [event("fail", "CUDA out of memory on rank 3", points + 1)] * 1 if cause == "oom" else []
    remark = {
        "running": " of 40,000, ETA 1h00m; loss falling",
        "stalled": ": silent for 47m",
        "failed": ": CUDA out of memory on rank 3",
    }
    verdict = f"{status} at step {steps[-1]:,.0f}{remark.get(status, '')}"
    evaluated = steps[49::50]
    made = run(
        name,
        loss(values, steps, **where, **when),
        series(
            "val_loss",
            np.round(floor + 0.25 + 4.5 * np.exp(-evaluated / 5000), 4),
            evaluated,
            split="val",
            better="lower",
        ),
        series(
            "val_acc", 1.3 - floor / 4 - np.exp(-evaluated / 5000), evaluated, split="val", better="higher"
        ),
        series("lr", lr * np.minimum(steps / 3000, 1.05 - steps / 40_000), steps, role="lr", **when),
        series(
            "tokens/s", np.round(48_000 + 600 * noise(points, seed + 1)), steps, role="throughput", **when
        ),
        series("grad_norm", 0.8 + values / 4 + 0.1 * noise(points, seed + 2), steps, **when),
        status=status,
        cause=cause,
        verdict=verdict,
        evidence=events[-1] if cause else None,
        events=tuple(sorted(events, key=lambda each: each.step)),
        config={"lr": lr, "seed": seed, "model.layers": 12, "optimizer": "adamw", "out_dir": f"out/{name}"},
        step=steps[-1],
        total_steps=40_000,
        progress=steps[-1] / 40_000,
        logs=(source,),
        last_write=NOW - (5 if status == "running" else 47 * 60),
    )
    return replace(made, **fields), "".join(lines).encode()


def sweep():
    job = Job(id="4242", state="RUNNING", nodes="gpu[01-02]", ends_at=NOW + 1800)
    made = [
        training("sweep/lr1e-3", 1e-3, 310, 1, spike_at=252, status="running", eta_seconds=3600.0),
        training("sweep/lr3e-4", 3e-4, 280, 2, status="running", eta_seconds=4800.0, job=job),
        training("sweep/lr3e-3", 3e-3, 120, 3, status="failed", cause="oom"),
        training("big", 1e-4, 200, 4, status="stalled"),
        training("baseline", 3e-4, 400, 5),
    ]
    return StillMonitor(*(each for each, _ in made), logs={each.logs[0]: text for each, text in made})


def doubtful():
    made, _ = training("unsure", 1e-3, format_key="format", file_key="file")
    sample = "step 100 | loss 6.611 | 5.92 | lr 3.3e-05 | 3200 | 48000 tokens/s"
    numbers = [
        OfferedNumber(
            name=each.name, split=each.split, shown_as=each.name, sample=sample, values=(*each.value[:5],)
        )
        for each in made.series
    ]
    for name, values in {"value 1": (3200.0, 6400.0, 9600.0), "value 2": (5.92, 5.5, 5.61, 4.9, 4.7)}.items():
        numbers.append(OfferedNumber(name=name, why_hidden="it has no name", sample=sample, values=values))
    reasons = ("both fall and are noisy", "only one of them is named as a loss")
    doubt = Doubt(topic="loss", choice="loss", runner_up="value 2", reasons=reasons)
    return replace(made, numbers=tuple(numbers), doubts=(doubt,))


def hung():
    """Rank 700 of 1,024 fell silent first."""
    ranks = [RankProgress(rank=rank, step=20_000, last_write=START + 8000) for rank in range(1024)]
    ranks[700] = RankProgress(rank=700, step=19_900, last_write=START + 7960)
    checkpoints = (
        Checkpoint(path="out/ckpt-5000", step=5000, score=4.355, exists=False),
        Checkpoint(path="out/ckpt-10000", step=10_000, score=3.309, exists=True, is_best=True),
        Checkpoint(path="out/ckpt-15000", step=15_000, score=3.412, exists=True, is_resume_point=True),
    )
    facts = {"ranks": tuple(ranks), "suspect_ranks": (700,), "checkpoints": checkpoints, "writer_pid": 1234}
    return training("hung", 1e-4, 200, status="stalled", **facts)[0]


class Text:
    def __init__(self, data):
        self.data, self.size = data, len(data)

    def read(self, offset, length):
        return self.data[offset : offset + length]


class StillMonitor:
    """Serves one snapshot, until `put` gives it another."""

    def __init__(self, *runs, logs=(), **fields):
        self.logs, self.focused, self._changed = dict(logs), [], Flag()
        self.put(*runs, **fields)

    def put(self, *runs, **fields):
        self.snapshot = Snapshot(runs=runs, **fields)
        self._changed.set()

    def poll(self, timeout):
        if self._changed.wait(timeout):
            self._changed.clear()
        return self.snapshot

    def focus(self, run_ids):
        self.focused = list(run_ids)

    @property
    def catalog(self):
        return Catalog(self.snapshot)

    def change_settings(self, change):
        runs = self.snapshot.runs
        self.put(
            *(replace(each, objective=change(Settings(objective=each.objective)).objective) for each in runs)
        )

    def change_marks(self, runs, change):
        ids = {each.id for each in runs}
        marked = (
            replace(each, marks=change(each, each.marks)) if each.id in ids else each
            for each in self.snapshot.runs
        )
        self.put(*marked)

    def log(self, source):
        return Text(self.logs[source])

    def system(self, run):
        gpu = Gpu(index=0, name="H100", percent=97, memory_used=61 << 30, memory_total=80 << 30)
        sizes = {"memory": 9 << 30, "disk_free": 300 << 30, "disk_total": 1 << 40}
        return SystemUsage(pid=1234, cpu_percent=380, gpus=(gpu,), **sizes)


def oddities():
    """Curves that break charts."""
    nan, inf, falling = np.nan, np.inf, np.linspace(3, 1, 50)
    ranks = [
        loss(falling + rank / 10 + noise(50, rank) / 20, device=str(rank), name="loss") for rank in range(4)
    ]
    resumed = np.concatenate([np.arange(30), np.arange(20, 40)])
    return [
        run("one point", loss([2.5])),
        run("all nan", loss([nan] * 20)),
        run("infinite", loss([3, 2, inf, -inf, 1.5, nan, 1])),
        run("huge", loss([1e308, -1e308, 1e-308, 0, 5e-324]), series("far", [1, 2], [-1e300, 1e300])),
        run("constant", series("lr", [3e-4] * 30, role="lr"), series("zero", [0] * 30)),
        run("no steps", loss([3, 2, 1], [nan] * 3), series("acc", [1, 2, 3], [5, 5, 5], split="val")),
        run("ranks", *ranks),
        run("resumed", loss(falling, resumed, time=START + np.arange(50.0), epoch=resumed // 10)),
        run("odd clock", loss(falling, time=np.tile([1e18, -5, nan, 0, 7], 10))),
        run("empty series", loss([])),
        run("名前/text only", status="running", logs=("text.log",)),
    ]
