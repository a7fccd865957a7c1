"""Runs the installed `tuimon` on a terminal until it has drawn a log's last loss, and quits it."""

import os
import pty
import select
import subprocess
import sys
import time
from pathlib import Path

log = Path("logs/train.log")
log.parent.mkdir()
log.write_text("step 1 loss 0.9\nstep 2 loss 0.4321\n")
ours, theirs = pty.openpty()
app = subprocess.Popen(
    [Path(sys.executable).with_name("tuimon"), "logs"],
    stdin=theirs,
    stdout=theirs,
    stderr=theirs,
    env={**os.environ, "TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30", "XDG_STATE_HOME": "state"},
)
screen, deadline, has_quit = b"", time.monotonic() + 60, False
while app.poll() is None and time.monotonic() < deadline:
    if select.select([ours], [], [], 0.1)[0]:
        screen += os.read(ours, 1 << 16)
    if b"0.4321" in screen and not has_quit:
        has_quit = bool(os.write(ours, b"q"))
app.kill()
if not has_quit or app.wait():
    sys.exit(f"The installed app did not draw the run and quit:\n{screen[-2000:]!r}")
print("It drew the run and quit.")
