"""The real command on a pseudo-terminal."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from tests.ui.terminal import TUIMON, Terminal

TRAINER = """
import sys
for step, line in enumerate(sys.stdin, 1):
    if line == "die\\n":
        raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
    print(f"step {step}/100 loss={line.strip()} lr=0.001", flush=True)
"""


@pytest.fixture
def finished(tmp_path):
    log = tmp_path / "done.log"
    log.write_text("".join(f"step {step}/50 loss={5 / step:.4f}\n" for step in range(1, 51)))
    os.utime(log, (time.time() - 86_400,) * 2)
    return tmp_path


def test_a_training_is_followed_from_an_empty_folder_to_its_failure(tmp_path):
    with Terminal([*TUIMON, tmp_path], env={"TMUX": "set"}) as terminal:
        terminal.wait_for("Waiting for logs")
        with (tmp_path / "resnet.log").open("wb") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "bufsize": 0}
            trainer = subprocess.Popen([sys.executable, "-c", TRAINER], **pipes)
        with trainer:
            trainer.stdin.write(b"".join(b"%.3f\n" % (4 - step / 10) for step in range(20)))
            terminal.wait_for("loss 2.100")
            terminal.wait_for("running at step 20")
            trainer.stdin.write(b"1.987\n")
            terminal.wait_for("loss 1.987")
            assert re.findall(rb"]9;.*?\a", terminal.received) == []
            trainer.stdin.write(b"die\n")
        terminal.wait_for("resnet: failed at step 21")
        terminal.wait_for(lambda: b"\a\x1bPtmux;\x1b\x1b]9;tuimon: resnet: failed" in terminal.received)
        terminal.send("e")
        terminal.wait_for("RuntimeError: CUDA out of memory")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.is_restored


def test_the_view_is_remembered_and_an_idle_screen_sends_nothing(finished):
    with Terminal([*TUIMON, finished]) as terminal:
        terminal.wait_for("loss 0.1000")
        terminal.send("y")
        terminal.wait_for("· log")
        terminal.send("\x03")
        assert terminal.wait_for_exit() == 0
        assert terminal.is_restored
    with Terminal([*TUIMON, finished]) as terminal:
        terminal.wait_for("· log")
        terminal.wait_for(lambda: is_silent(terminal))
        terminal.resize(120, 40)
        terminal.wait_for(lambda: "q quit" in terminal.screen.display[39])
        terminal.process.terminate()
        assert terminal.wait_for_exit() == 128 + signal.SIGTERM
        assert terminal.is_restored


def is_silent(terminal):
    """For longer than the app's clock takes to tick."""
    before = terminal.received
    terminal.read(2.5)
    return terminal.received == before


def test_a_hang_up_ends_it(finished):
    with Terminal([*TUIMON, finished]) as terminal:
        terminal.wait_for("loss 0.1000")
        terminal.hang_up()
        assert terminal.process.wait(60) == 0


def test_ctrl_z_and_fg_with_the_log_on_a_pipe(finished):
    with Terminal(["bash", "--norc", "-i"], env={"PS1": "ready> "}, cwd=finished) as terminal:
        terminal.send(f"cat done.log | {' '.join(TUIMON)} -\n")
        terminal.wait_for("loss 0.1000")
        terminal.send("\x1a")
        terminal.wait_for("Stopped")
        terminal.send("clear; fg\n")
        terminal.wait_for(lambda: "loss 0.1000" in terminal.text and "q quit" in terminal.text)
        terminal.send("v")
        terminal.wait_for("step 50/50 loss=0.1000")
        terminal.send("q")
        terminal.wait_for("ready> ")
        terminal.send("exit\n")
        assert terminal.wait_for_exit() == 0
