"""The parser a user would write for one known loggen.py format.

One compiled regex, a loop over lines, float() into lists. Prints the same JSON
summary as loggen.py (timestamps are parsed but not counted as points).
"""

import argparse
import json
import re
from datetime import datetime
from pathlib import Path

KV = (
    r"(?P<time>\S+ \S+) INFO train: epoch=(\d+) step=(\d+) loss=(?P<loss>\S+)"
    r" lr=(\S+) grad_norm=(\S+) samples/s=(\S+)"
)
PATTERNS = {
    "kv": KV,
    "chatty": KV,
    "pipe": (
        r" \[(?P<time>[^\]]+)\] iteration +(\d+)/ *\d+ \| consumed samples: +(\d+) \|"
        r" elapsed time per iteration \(ms\): +(\S+) \|"
        r" throughput per GPU \(TFLOP/s/GPU\): +(\S+) \| learning rate: (\S+) \|"
        r" global batch size: +(\d+) \| lm loss: (?P<loss>\S+) \| loss scale: (\S+) \|"
        r" grad norm: +(\S+) \| num zeros: +(\d+) \|"
        r" number of skipped iterations: +(\d+) \| number of nan iterations: +(\d+) \|"
    ),
    "dict": (
        r"\{'loss': (?P<loss>[^,]+), 'grad_norm': ([^,]+),"
        r" 'learning_rate': ([^,]+), 'epoch': ([^}]+)\}"
    ),
    "wide": r'\{"step": (\d+), "loss": (?P<loss>[^,]+)' + r', "probe/\w+": ([^,}]+)' * 11,
    "tqdm": (
        r"Epoch (\d+): +(\d+)%\|[^|]*\| (\d+)/\d+ \[[^,]+, +([\d.]+)it/s,"
        r" loss=(?P<loss>[^\]]+)\]"
    ),
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", choices=PATTERNS)
    parser.add_argument("file", type=Path)
    args = parser.parse_args(argv)
    pattern = re.compile(PATTERNS[args.format])
    timed = int("time" in pattern.groupindex)  # if present, it is the first group
    times: list[datetime] = []
    columns: list[list[float]] = [[] for _ in range(pattern.groups - timed)]
    lines = 0
    with args.file.open(encoding="utf-8") as log:  # text mode also splits at \r
        for line in log:
            lines += 1
            if match := pattern.match(line):
                fields = match.groups()
                if timed:
                    times.append(datetime.fromisoformat(fields[0]))
                for column, field in zip(columns, fields[timed:]):  # noqa: B905 (a keyword would slow it)
                    column.append(float(field))
    losses = columns[pattern.groupindex["loss"] - 1 - timed]
    points = sum(map(len, columns))
    last_loss = losses[-1] if losses else None
    print(json.dumps({"lines": lines, "points": points, "last_loss": last_loss}))


if __name__ == "__main__":
    main()
