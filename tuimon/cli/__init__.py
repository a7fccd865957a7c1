"""The command line. Each command is a module with `add_arguments(parser)` and `run(args) -> int`."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from tuimon.cli.options import UsageError, parse
from tuimon.cli.output import complain, prepare_streams

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    # Before NumPy loads: a thread for each core costs start-up time, and login nodes limit threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Huge pages would make the spare part of each column cost memory.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    # Imports make many objects and no garbage, so early collections only cost time.
    gc.set_threshold(50_000)
    # Once a large block has been freed, glibc keeps such blocks rather than fault in pages for each chunk.
    bytes(6 << 20)
    prepare_streams()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        # Under nohup, SIGHUP stays ignored.
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, _unwind)
    try:
        command, args = parse(sys.argv[1:] if argv is None else list(argv))
        status: int = command.run(args)
        sys.stdout.flush()
    except UsageError as error:
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        # Python would flush what is left at exit, and complain once more.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        unnamed = "the current folder" if isinstance(error, FileNotFoundError) else "output"
        complain(f"{error.filename or unnamed}: {error.strerror or error}")
        return 2
    return status


def _unwind(number: int, _: object) -> NoReturn:
    """Ends by an exception, so that connections close and temporary files go."""
    raise SystemExit(128 + number)
