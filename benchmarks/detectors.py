"""Plants each trouble in seeded, simulated runs, and counts what the detectors find and what they invent.

python -m benchmarks.detectors [--runs 1000] [--seed 0]
python -m benchmarks.detectors --real FOLDER...

With --real it replays real runs instead, and lists every finding about a run that is alive but broken. It
does not know which runs are healthy: each line of the list has to be checked against its log.

The simulated runs have 1 to 500 steps between points, noise that is white, heavy-tailed or smoothed, and
warm-ups, learning-rate steps, slow first steps and pauses. A plateau is planted only where a change of 3% can
be told from none. A real run is judged at 25 moments.
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import tuimon
from tuimon.core.diagnosis import Diagnoser
from tuimon.core.diagnosis.liveness import Liveness
from tuimon.core.draft import Draft, Note
from tuimon.core.inference.roles import assign_roles
from tuimon.core.model import Series
from tuimon.core.settings import Settings
from tuimon.core.store.column import new_lineage, unknown

LEAST_FOUND, MOST_FALSE = 0.95, 0.01
LONG_AGO = Liveness(now=2e9, last_write=1e9)


@dataclass
class Simulation:
    """A healthy run, until a planter changes it. Noise is relative: it multiplies the clean curve."""

    step: np.ndarray
    clean: np.ndarray
    noise: np.ndarray
    sigma: float
    lr: np.ndarray
    # The seconds that each point took, without pauses; a row for each device.
    seconds: np.ndarray
    speed_sigma: float
    evaluated: np.ndarray
    validation: np.ndarray
    validation_sigma: float
    pauses: np.ndarray
    prints_throughput: bool
    saved: list[int] = field(default_factory=list)

    def __len__(self):
        return len(self.step)

    def draft(self):
        clock = np.floor(1.7e9 + np.cumsum(self.seconds.max(axis=0) + self.pauses))
        at = self.evaluated
        series = [
            _series("loss", self.step, clock, self.clean * self.noise),
            _series("lr", self.step, clock, self.lr),
            _series("val_loss", self.step[at], clock[at], self.validation, split="val"),
        ]
        if self.prints_throughput:
            for rank, seconds in enumerate(self.seconds):
                device = str(rank) if len(self.seconds) > 1 else None
                series.append(_series("samples/s", self.step, clock, 1000 / seconds, device=device))
        notes = [Note(kind="checkpoint", text="Saved checkpoint", step=self.step[at]) for at in self.saved]
        return assign_roles(Draft(series=tuple(series), notes=tuple(notes)), Settings())


def _series(name, step, clock, value, **more):
    columns = {"step": step, "epoch": unknown(len(step)), "time": clock, "value": value}
    return Series(name=name, lineage=new_lineage(), settled=len(step), **columns, **more)


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def noise_of(rng, size):
    """Unit noise: white, heavy-tailed, or smoothed as a moving average is."""
    kind = rng.choice(["white", "heavy", "smoothed"])
    if kind == "heavy":
        return rng.standard_t(8, size) * np.sqrt(6 / 8)
    window = rng.integers(2, 6) if kind == "smoothed" else 1
    return np.convolve(rng.normal(size=size + window - 1), np.ones(window) / np.sqrt(window), "valid")


def healthy(rng, *, size=None, devices=None):
    size = size or int(log_uniform(rng, 100, 20_000))
    step = np.arange(1.0, size + 1) * rng.choice([1, 10, 50, 500])
    along = np.arange(size) / size
    floor, drop = log_uniform(rng, 0.05, 5), log_uniform(rng, 1, 10)
    decay = rng.choice(
        [(1 + along * rng.uniform(20, 300)) ** -rng.uniform(0.3, 0.6), np.exp(-along * rng.uniform(2, 5))]
    )
    lr = 1e-3 * (0.55 + 0.45 * np.cos(np.pi * along))
    if rng.random() < 0.5:
        warm = int(size * rng.uniform(0.01, 0.1))
        decay = np.concatenate([np.full(warm, decay[0]), decay[: size - warm]])
        lr[:warm] *= np.arange(1, warm + 1) / warm
    clean = floor * (1 + drop * decay)
    if rng.random() < 0.3:
        after = along > rng.uniform(0.3, 0.8)
        clean[after] *= rng.uniform(0.5, 0.9)
        lr[after] /= 10
    sigma, speed_sigma, validation_sigma = (log_uniform(rng, 0.002, high) for high in (0.3, 0.1, 0.03))
    pace, devices = log_uniform(rng, 5, 300), devices or rng.choice([1, 1, 1, 4, 8])
    seconds = pace * np.exp(speed_sigma * np.stack([noise_of(rng, size) for _ in range(devices)]))
    seconds[:, 0] *= rng.choice([1, 5, 50])
    evaluated = np.linspace(0, size - 1, rng.integers(10, 41) + 1).astype(int)[1:]
    saved = list(np.linspace(0, size - 2, rng.integers(1, 10) + 1).astype(int)[1:])
    pauses = np.zeros(size + 1)
    pauses[evaluated + 1] += min(1500, pace * rng.uniform(0, 30))
    pauses[np.array(saved) + 1] += min(1500, pace * rng.uniform(0, 30))
    return Simulation(
        step=step,
        clean=clean,
        noise=np.exp(sigma * noise_of(rng, size)),
        sigma=sigma,
        lr=lr,
        seconds=seconds,
        speed_sigma=speed_sigma,
        evaluated=evaluated,
        validation=1.05 * clean[evaluated] * np.exp(validation_sigma * rng.normal(size=len(evaluated))),
        validation_sigma=validation_sigma,
        pauses=pauses[:-1],
        prints_throughput=devices > 1 or rng.random() < 0.5,
        saved=saved,
    )


def somewhere(rng, run, low=0.3, high=0.7):
    return int(len(run) * rng.uniform(low, high))


# Each planter gives a troubled run and the point at which its trouble begins.


def spike(rng):
    run = healthy(rng)
    at = somewhere(rng, run, 0.3, 0.9)
    height = max(0.25, 12 * run.sigma) * rng.uniform(1, 2)
    run.noise[at:] *= np.exp(height * np.exp(-np.arange(len(run) - at) / log_uniform(rng, 0.3, 8)))
    return run, at


def nan(rng):
    run = healthy(rng)
    at = somewhere(rng, run, 0.05, 0.95)
    run.noise[at : at + rng.choice([1, 5, len(run)])] = rng.choice([np.nan, np.inf])
    return run, at


def diverge(rng):
    """The loss climbs back to between half and three times where it began, and at least doubles."""
    run = healthy(rng)
    at = somewhere(rng, run)
    rise = max(np.log(run.clean[0] * log_uniform(rng, 0.5, 3) / run.clean[at]), np.log(2), 8 * run.sigma)
    run.clean[at:] = run.clean[at] * np.exp(rise * np.linspace(0, 1, len(run) - at) ** rng.uniform(0.3, 2))
    return run, at


def plateau(rng):
    """Only in a run whose length and noise let a change of 3% be told from none."""
    run = healthy(rng)
    while run.sigma / np.sqrt(min(len(run), 2000)) > 0.0004:
        run = healthy(rng)
    at = somewhere(rng, run, 0.1, 0.45)
    run.validation *= np.where(run.evaluated > at, run.clean[at] / run.clean[run.evaluated], 1)
    run.clean[at:] = run.clean[at]
    return run, at


def overfit(rng):
    run = healthy(rng)
    turn = int(len(run.evaluated) * rng.uniform(0.25, 0.55))
    rise = max(0.1, 12 * run.validation_sigma) * rng.uniform(1, 3)
    clean = run.clean[run.evaluated]
    run.validation[turn:] *= clean[turn] / clean[turn:] * np.exp(np.linspace(0, rise, len(clean) - turn))
    # Meanwhile the training loss goes on falling, by 10% or three times its noise.
    at = run.evaluated[turn]
    run.clean[at:] *= np.exp(-np.linspace(0, max(0.1, 3 * run.sigma), len(run) - at))
    return run, at


def stall(rng):
    """Away from any announced pause."""
    run = healthy(rng)
    at = rng.choice([at for at in range(10, len(run) - 3) if not run.pauses[at + 1]])
    run.pauses[at + 1] = max(180, 15 * np.median(run.seconds)) * log_uniform(rng, 1, 20)
    return run, at


def slowdown(rng):
    run = healthy(rng)
    at = somewhere(rng, run, 0.3, 0.6)
    length = max(60, somewhere(rng, run, 0.25, 0.7))
    run.seconds[:, at : at + length] /= 1 - min(0.6, max(0.07, 4 * run.speed_sigma) * rng.uniform(1, 3))
    return run, at


def straggler(rng):
    run = healthy(rng, devices=rng.choice([2, 4, 8]))
    at = somewhere(rng, run, 0, 0.6)
    run.seconds[rng.integers(len(run.seconds)), at:] /= 1 - max(0.07, 3 * run.speed_sigma) * rng.uniform(1, 2)
    return run, at


# With each, how far from the planted point the event may stand, as a share of the run.
PLANTERS = {
    spike: 0,
    nan: 0,
    diverge: 0.35,
    plateau: 0.2,
    overfit: 0.25,
    stall: 0,
    slowdown: 0.1,
    straggler: 0.15,
}
KINDS = [planter.__name__ for planter in PLANTERS]


def findings(run):
    return [event for event in Diagnoser().diagnose(run.draft(), LONG_AGO).events if event.kind in KINDS]


def is_found(planter, rng):
    """As exactly one event, near where it was planted."""
    run, at = planter(rng)
    steps = [event.step for event in findings(run) if event.kind == planter.__name__]
    return len(steps) == 1 and abs(steps[0] - run.step[at]) <= PLANTERS[planter] * run.step[-1]


def measure(runs, seed):
    """By kind, the share found and the false alarms per healthy run."""
    rng = np.random.default_rng(seed)
    false = Counter(event.kind for _ in range(runs) for event in findings(healthy(rng)))
    found = {planter.__name__: sum(is_found(planter, rng) for _ in range(runs)) for planter in PLANTERS}
    return {kind: (found[kind] / runs, false[kind] / runs) for kind in KINDS}


def cost(points):
    """The CPU seconds to diagnose a run of that many points, and then ten more."""
    whole = healthy(np.random.default_rng(1), size=points, devices=1).draft()
    columns = ("step", "epoch", "time", "value")
    shorter = [
        replace(each, settled=len(each) - 10, **{name: getattr(each, name)[:-10] for name in columns})
        if each.split == "train"
        else each
        for each in whole.series
    ]
    diagnoser, seconds = Diagnoser(), []
    for draft in (replace(whole, series=tuple(shorter)), whole):
        began = time.process_time()
        diagnoser.diagnose(draft, LONG_AGO)
        seconds.append(time.process_time() - began)
    return seconds


# The findings about a run that is alive but broken, and the moments at which a real run is judged.
BROKEN = ("no_learning", "bad_resume", "collapse", "memory")
REPLAYS = 25


def replayed(run):
    """The drafts of a loaded run as it grew. Its resumes are the only notes that these findings use."""
    resumes = [
        Note(
            kind="resume",
            text=each.text,
            step=each.step,
            time=each.time,
            source=each.source,
            offset=each.offset,
        )
        for each in run.events
        if each.kind == "resume"
    ]
    main = max(run.series, key=len)
    for end in np.unique(np.ceil(np.linspace(0, len(main), REPLAYS + 1)[1:]).astype(int)):
        series = run.series if end == len(main) else [until(each, main, end - 1) for each in run.series]
        yield Draft(
            series=tuple(series), notes=tuple(resumes), config=run.config, total_steps=run.total_steps
        )


def until(series, main, index):
    """The series as it was when `main` logged that point."""
    if series.offset is not None and main.offset is not None and series.source == main.source:
        end = np.searchsorted(series.offset, main.offset[index], side="right")
    else:
        end = np.searchsorted(
            np.fmax.accumulate(series.step), np.nanmax(main.step[: index + 1]), side="right"
        )
    columns = ("step", "epoch", "time", "value", "line", "offset")
    cut = {name: getattr(series, name)[:end] for name in columns if getattr(series, name) is not None}
    return replace(series, settled=int(end), **cut)


def report_real(folder):
    """Each file is loaded by itself, so that no two are joined into one run."""
    paths = sorted(
        path for path in Path(folder).rglob("*") if path.suffix in (".log", ".csv", ".jsonl", ".tsv")
    )
    runs = [run for path in paths for run in tuimon.load(path) if run.series]
    flagged = 0
    for run in runs:
        diagnoser, found = Diagnoser(), {}
        for draft in replayed(run):
            last = {event.kind: event for event in diagnoser.diagnose(draft, LONG_AGO).events}
            found |= {kind: event for kind, event in last.items() if kind in BROKEN}
        for kind, event in found.items():
            print(f"{run.path}: {kind}{'' if kind in last else ' (later withdrawn)'}: {event.text}")
        flagged += bool(found)
    print(f"{folder}: {flagged} of {len(runs)} runs had such a finding at some point")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000, help="healthy runs, and runs for each trouble")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--real", nargs="+", metavar="FOLDER", help="replay the real logs in these folders")
    args = parser.parse_args()
    if args.real:
        for folder in args.real:
            report_real(folder)
        return 0
    results = measure(args.runs, args.seed)
    print("| Detector | Found | False alarms per healthy run |\n|---|---|---|")
    for kind, (found, false) in results.items():
        print(f"| `{kind}` | {found:.1%} | {false:.3f} |")
    print("\n| Points | First diagnosis | After ten more |\n|---|---|---|")
    for points in (10_000, 1_000_000, 10_000_000):
        first, again = np.median([cost(points) for _ in range(3)], axis=0)
        print(f"| {points:,} | {first * 1000:.1f} ms | {again * 1000:.1f} ms |")
    return int(any(found < LEAST_FOUND or false > MOST_FALSE for found, false in results.values()))


if __name__ == "__main__":
    raise SystemExit(main())
