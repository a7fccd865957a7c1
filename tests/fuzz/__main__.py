"""Fuzzes one harness: `python -m tests.fuzz NAME [libFuzzer options]`, such as `-max_total_time=600`.

A harness is a module with `SEEDS` and `check(data)`. An input that fails is written to the current folder.
"""

import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import atheris
from atheris.import_hook import HookManager

from tests.fuzz import HARNESSES

if len(sys.argv) < 2 or sys.argv[1] not in HARNESSES:
    sys.exit(f"usage: python -m tests.fuzz {{{','.join(HARNESSES)}}} [libFuzzer options]")
# As `instrument_imports`, but without the tracing of comparisons, which leaks every array that one gives.
with HookManager({"tuimon"}, set(), enable_loader_override=True, trace_dataflow=False):
    harness = import_module(f"tests.fuzz.{sys.argv[1]}")
    # Some readers are imported only when they are first used.
    for seed in harness.SEEDS:
        harness.check(seed)
# A warning of NumPy's would be printed over the screen.
warnings.simplefilter("error", RuntimeWarning)
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(harness.SEEDS):
        Path(corpus, str(number)).write_bytes(seed)
    options = ["-max_len=4096", "-timeout=120", "-print_final_stats=1", *sys.argv[2:], corpus]
    atheris.Setup([sys.argv[0], *options], harness.check)
    atheris.Fuzz()
