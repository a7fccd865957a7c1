"""Writes known series in a format that a seed composes."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

STAMPS = (
    "{:%Y-%m-%d %H:%M:%S},123 - INFO - ",
    "[{:%Y-%m-%d %H:%M:%S}][fit][INFO] ",
    "I{:%m%d %H:%M:%S}.000123 4242 fit.py:77] ",
    "{:%Y-%m-%dT%H:%M:%S}Z ",
    "[{:%H:%M:%S}] ",
    "",
    "",
)
TAGS = ("", "", "", "[rank0]: ", "(Worker pid=311) ", "[1,0]<stdout>:")
PAIRS = ("{}={}", "{}: {}", "{} {}", "{} = {}", "{}:{}", "'{}': {}", "{}: {:>9}")
SEPARATORS = (" ", ", ", " | ", "\t", " - ", "; ", "  ")
LOSSES = ("loss", "Loss", "train_loss", "train/loss", "Training Loss", "total loss", "cost")
HELD_OUT = ("val_loss", "Valid Loss", "eval/loss", "dev loss", "test_loss")
STEPS = ("step", "Step", "iter", "iteration", "global_step", "updates")
DIGITS = ("{:.4f}", "{:.6f}", "{:.3e}", "{!r}", "{:.5g}")
NOISE = (
    "loader.py:88: UserWarning: slow read",
    "Saving checkpoint to out/ckpt-{n}.pt",
    "",
    "-" * 30,
    "reading /data/part-{n}.bin",
)


@dataclass
class Written:
    text: bytes
    # By name: the steps and the values, for each run.
    runs: list[dict[str, tuple[list[int], list[float]]]]
    loss: str


def compose(seed):
    rng = random.Random(seed)
    stamp, tag, pair, separator, digits = map(rng.choice, (STAMPS, TAGS, PAIRS, SEPARATORS, DIGITS))
    loss, held_out, counter = map(rng.choice, (LOSSES, HELD_OUT, STEPS))
    others = rng.sample(("lr", "grad_norm", "acc", "tokens/s"), rng.randint(0, 3))
    order = rng.sample([loss, *others], 1 + len(others))
    stride, ending = rng.choice((1, 10, 50)), rng.choice(("\n", "\n", "\r\n"))
    has_total, has_colour, counts_evaluations = (rng.random() < 0.4 for _ in range(3))
    clock, out, runs = datetime(2025, 3, 1, 23, 58), [], []

    def line(fields):
        text = separator.join(pair.format(name, value) for name, value in fields)
        text = f"{{{text}}}" if "'" in pair else text
        out.append(tag + stamp.format(clock) + (f"\x1b[36m{text}\x1b[0m" if has_colour else text))

    for _ in range(rng.choice((1, 1, 2, 3))):
        series = {name: ([], []) for name in (*order, held_out)}
        points = rng.randint(12, 40)
        for n in range(1, points + 1):
            clock += timedelta(seconds=7)
            written = {name: digits.format(rng.uniform(0.1, 0.9)) for name in others}
            written[loss] = digits.format(0.2 + 3 / n**0.5 * rng.uniform(0.95, 1.05))
            step = (counter, f"{n * stride}/{points * stride}" if has_total else n * stride)
            line([step, *((name, written[name]) for name in order)])
            if n % 4 == 0:
                written[held_out] = digits.format(rng.uniform(1, 2))
                line([*[step] * counts_evaluations, (held_out, written[held_out])])
            for name, text in written.items():
                series[name][0].append(n * stride)
                series[name][1].append(float(text))
            if rng.random() < 0.2:
                out.append(rng.choice(NOISE).format(n=n))
        runs.append(series)
    return Written((ending.join(out) + rng.choice((ending, ""))).encode(), runs, loss)
