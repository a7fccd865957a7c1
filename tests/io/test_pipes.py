"""Streams, through the real command in a real shell on a pseudo-terminal."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.engine.watching import eventually, has_steps, until, until_run
from tests.io.following import lines
from tests.io.servers import family, kill
from tests.ui.terminal import TUIMON, Terminal
from tuimon.core.engine import Monitor, TargetError

pytestmark = pytest.mark.slow

COMMAND = shlex.join(TUIMON)


@contextmanager
def shell(tmp_path, command):
    """Runs the command beside a FIFO named `feed`, and gives the terminal and the FIFO's open end."""
    os.mkfifo(tmp_path / "feed")
    environment = {"PS1": "ready> ", "HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path)}
    with Terminal(["bash", "--norc", "-i"], (120, 30), environment, tmp_path) as terminal:
        try:
            terminal.wait_for("ready>")
            terminal.send(f"{command}\n")
            with (tmp_path / "feed").open("wb", buffering=0) as feed:
                feed.write(lines(1, 20))
                terminal.wait_for("0.05")
                yield terminal, feed
        finally:
            kill(family(terminal.process))


def app_of(terminal):
    return next(each for each in family(terminal.process) if each.cmdline()[:3] == TUIMON)


def test_the_keys_work_and_quitting_passes_the_stream_on(tmp_path):
    with shell(tmp_path, f"cat feed | {COMMAND} - --tee copy; echo ended ${{PIPESTATUS[*]}}") as (
        terminal,
        feed,
    ):
        terminal.send("v")
        terminal.wait_for("step 19 loss 0.052632")
        terminal.send("\x1a")
        terminal.wait_for("Stopped")
        terminal.send("fg; echo back $?\n")
        feed.write(lines(21, 25))
        terminal.wait_for("step 25 loss")
        terminal.send("q")
        terminal.wait_for("Ctrl-C")
        feed.write(b"still training\n")
        terminal.wait_for("still training")
        feed.close()
        terminal.wait_for("back 0")
    assert (tmp_path / "copy").read_bytes() == lines(1, 25) + b"still training\n"


def test_a_substituted_command_that_has_ended_stays_on_screen(tmp_path):
    with shell(tmp_path, f"{COMMAND} <(cat feed); echo status $?") as (terminal, feed):
        feed.write(b"step 21 loss 7.125")
        feed.close()
        terminal.wait_for(lambda: "stopped" in terminal.text and "7.125" in terminal.text)
        terminal.send("q")
        terminal.wait_for("status 0")


def test_sigterm_ends_it_though_the_stream_goes_on(tmp_path):
    with shell(tmp_path, f"{COMMAND} - < feed") as (terminal, _):
        app = app_of(terminal)
        app.send_signal(signal.SIGTERM)
        terminal.wait_for(lambda: not app.is_running())


def test_a_command_reads_a_stream_to_its_end(tmp_path):
    command = [*TUIMON, "ls", "--json", "-", "--tee", tmp_path / "copy"]
    (run,) = json.loads(subprocess.check_output(command, input=lines(1, 500)))["runs"]
    assert (run["name"], run["status"], run["series"][0]["count"]) == ("stdin", "stopped", 500)
    assert (tmp_path / "copy").read_bytes() == lines(1, 500)


def test_a_producer_never_waits_for_the_reading(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with Monitor([str(fifo)], tee=tmp_path / "copy"):
        flood = "import sys; open(sys.argv[1], 'wb').write(b'.\\n' * 5_000_000)"
        subprocess.run([sys.executable, "-c", flood, fifo], check=True, timeout=60)
        eventually(lambda: (tmp_path / "copy").stat().st_size == 10_000_000)


@pytest.mark.skipif(not psutil.LINUX, reason="needs /dev/full")
def test_a_copy_that_cannot_be_written_is_told_and_stops_nothing(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with Monitor([str(fifo)], tee="/dev/full") as monitor, fifo.open("wb", buffering=0) as feed:
        feed.write(lines(1, 20))
        assert "No space left" in until(monitor, lambda snapshot: snapshot.problems).problems[0]
        feed.write(lines(21, 22))
        assert until_run(monitor, "fifo", has_steps(1, 22)).status == "running"


def test_a_copy_needs_one_stream(tmp_path):
    with pytest.raises(TargetError, match="--tee keeps a copy of one stream"):
        Monitor([str(tmp_path)], tee=tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


# Prints slowly until `go` exists, then far more than a pipe holds, and then leaves `done`.
TRAINER = """
import os, pathlib, time
print("step 1 loss 2.5", flush=True)
while not os.path.exists("go"):
    print("Saving checkpoint to out/a.pt\\nstep 2 loss 2.4", flush=True)
    time.sleep(0.05)
for step in range(3, 30_000):
    print(f"step {step} loss 1.5")
pathlib.Path("done").touch()
"""


@contextmanager
def piped_training(folder, *arguments, **options):
    """Gives tuimon with a training piped into it. Afterwards, the training must run to its end."""
    with subprocess.Popen([sys.executable, "-c", TRAINER], cwd=folder, stdout=subprocess.PIPE) as trainer:
        command = [*TUIMON, *arguments]
        with subprocess.Popen(
            command, cwd=folder, stdin=trainer.stdout, stderr=subprocess.PIPE, **options
        ) as app:
            trainer.stdout.close()
            try:
                yield app
            finally:
                (folder / "go").touch()
            assert trainer.wait(60) == 0
    assert (folder / "done").exists()


@pytest.mark.parametrize(
    "arguments",
    [["watch", "-", "--on", "typo"], ["-", "--te", "x"], ["ls", "missing", "-"], ["ls", "-", "missing"]],
)
def test_a_wrong_call_does_not_kill_the_training(tmp_path, arguments):
    with piped_training(tmp_path, *arguments) as app:
        assert app.wait(60) == 2


def test_a_mistyped_copy_is_told_and_the_stream_is_still_read(tmp_path):
    with piped_training(tmp_path, "ls", "-", "--tee", "no/such/copy", stdout=subprocess.PIPE) as app:
        (tmp_path / "go").touch()
        out, errors = app.communicate(timeout=60)
        assert (app.returncode, b"29,999" in out, b"no/such/copy: No such file" in errors) == (2, True, True)


@pytest.mark.parametrize("fault", ["closed reader", "killed"])
def test_the_training_and_its_copy_outlive_tuimon(tmp_path, fault):
    with piped_training(tmp_path, "watch", "-", "--tee", "copy", stdout=subprocess.PIPE) as app:
        app.stdout.readline()
        if fault == "killed":
            app.kill()
        app.stdout.close()
        (tmp_path / "go").touch()
    eventually(lambda: (tmp_path / "copy").read_text().endswith("step 29999 loss 1.5\n"))


def test_a_stream_that_is_piped_in_without_its_dash_is_read(tmp_path):
    with shell(tmp_path, f"mkdir empty; cat feed | (cd empty; {COMMAND})") as (terminal, _):
        terminal.wait_for("stdin")
