"""Calls the command line: in this process where that is enough, and else as a real one."""

import gc
import signal
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

from tuimon.cli import main

TUIMON = [sys.executable, "-m", "tuimon"]


class Result(NamedTuple):
    code: int
    out: str
    err: str


def call(capture, *argv):
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    threshold = gc.get_threshold()
    try:
        code = main([str(word) for word in argv])
    except SystemExit as ending:
        code = ending.code
    finally:
        gc.set_threshold(*threshold)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return Result(code, *capture.readouterr())


@contextmanager
def started(*argv, **streams):
    with subprocess.Popen([*TUIMON, *map(str, argv)], **streams) as process:
        try:
            yield process
        finally:
            process.terminate()
