"""A program on a real pseudo-terminal, with what it wrote and when."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import pyte

from benchmarks.bench import Cost

COLUMNS, LINES = 160, 45
PATIENCE = 1800
# A program that uses less than this share of a core has finished loading.
AT_REST = 0.15
# What a terminal answers when asked for its cursor, its kind and its background.
REPLIES = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62c",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
}
# Sequences that pyte would print or trip over.
_UNKNOWN = re.compile(rb"\x1b[P_].*?\x1b\\|\x1b\[[<=>?][\d;]*\$?[mnpqu]")


class Terminal:
    def __init__(self, *command: str | Path) -> None:
        self.chunks: list[tuple[float, bytes]] = []
        self._home = tempfile.TemporaryDirectory()
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        environment = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
        environment |= {"HOME": self._home.name, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        environment |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
        self.started = time.monotonic()
        self._process = subprocess.Popen(
            command,
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
            env=environment,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._master)
        self._home.cleanup()

    def press(self, keys: str) -> None:
        os.write(self._master, keys.encode())

    def watch(self, seconds: float, until: Callable[[bytes], object] = lambda output: False) -> bytes:
        """Take in output for that long, or until it satisfies `until`."""
        deadline, output = time.monotonic() + seconds, b""
        while not until(output) and (left := deadline - time.monotonic()) > 0:
            if select.select([self._master], [], [], left)[0]:
                try:
                    data = os.read(self._master, 1 << 16)
                except OSError:
                    raise RuntimeError(f"{self._process.args} ended: {output[-2000:]!r}") from None
                self.chunks.append((time.monotonic(), data))
                output += data
                os.write(self._master, b"".join(reply for query, reply in REPLIES.items() if query in data))
        return output

    def wait_for(self, shows: Callable[[bytes], object], seconds: float = 60) -> None:
        if not shows(self.watch(seconds, shows)):
            raise TimeoutError(f"{self._process.args} did not show what was expected:\n{self.screen()}")

    def bytes_read(self) -> int:
        return psutil.Process(self._process.pid).io_counters().read_chars

    def settle(self) -> Cost:
        """Wait until it has finished loading, and give what it had cost by then."""
        while time.monotonic() < self.started + PATIENCE:
            cost = self.cost()
            self.watch(2)
            if self.cost().seconds - cost.seconds < 2 * AT_REST:
                return cost
        raise TimeoutError(f"{self._process.args} never came to rest")

    def cost(self) -> Cost:
        """So far, with its children. Their peaks of memory are added up."""
        seconds = kilobytes = 0.0
        leader = psutil.Process(self._process.pid)
        for process in (leader, *leader.children(recursive=True)):
            with suppress(psutil.Error, OSError):
                seconds += sum(process.cpu_times()[:4])
                kilobytes += sum(
                    map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()))
                )
        return Cost(seconds, kilobytes / 1000)

    def screen(self) -> str:
        return next(self.screens(since=len(self.chunks) - 1))[1]

    def screens(self, since: int = 0, rows: int = LINES) -> Iterator[tuple[float, str]]:
        """The screen after each piece of output from that one on. Replaying it later disturbs no timing."""
        screen = pyte.Screen(COLUMNS, LINES)
        stream = pyte.ByteStream(screen)
        for index, (moment, data) in enumerate(self.chunks):
            stream.feed(_UNKNOWN.sub(b"", data))
            if index >= since:
                shown = (screen.buffer[y] for y in range(rows))
                yield moment, "\n".join("".join(row[x].data for x in range(COLUMNS)) for row in shown)
