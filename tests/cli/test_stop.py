"""`tuimon stop`, on real processes and a real SLURM."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from tests.engine.watching import catalog_of, eventually, write
from tests.io.following import lines
from tests.io.launching import distributed_job
from tests.io.servers import family, kill, slurm_cluster
from tests.ui.terminal import TUIMON, Terminal
from tuimon.core.engine.stopping import carry_out, plan_stop

pytestmark = pytest.mark.slow

TRAIN = """
import sys, time

def train(*paths):
    files = [open(path, "w") if path != "-" else sys.stdout for path in paths]
    for number, file in enumerate(files):
        file.write("".join(f"step {n}/100 loss {number + len(file.name) / n:.4f}\\n" for n in range(1, 21)))
        file.flush()
    time.sleep(600)

if __name__ == "__main__" and sys.argv[1] == "--pool":
    from concurrent.futures import ProcessPoolExecutor
    list(ProcessPoolExecutor(2).map(train, sys.argv[2:]))
elif __name__ == "__main__":
    train(*sys.argv[1:])
"""


@contextmanager
def training(folder, *arguments, logs=None, **options):
    script = write(folder / "train.py", TRAIN)
    process = subprocess.Popen([sys.executable, script, *arguments], cwd=folder, **options)
    try:
        for name in arguments if logs is None else logs:
            eventually(
                lambda name=name: (folder / name).exists() and "step 20" in (folder / name).read_text()
            )
        yield process
    finally:
        kill(family(process))
        process.wait()


def stop(*arguments):
    command = [*TUIMON, "stop", *map(str, arguments)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_only_the_chosen_run_is_signalled_and_never_without_a_yes(tmp_path):
    with training(tmp_path, "loser.log") as loser, training(tmp_path, "winner.log") as winner:
        unconfirmed = stop(tmp_path, "--filter", "loser")
        assert (unconfirmed.returncode, "--yes" in unconfirmed.stderr, loser.poll()) == (2, True, None)
        done = stop(tmp_path, "--filter", "loser", "--yes", "--signal", "usr1")
        assert (done.returncode, f"process {loser.pid}: " in done.stdout) == (0, True)
        assert (loser.wait(30), winner.poll()) == (-signal.SIGUSR1, None)


@pytest.mark.parametrize(("answer", "code"), [("y", 0), ("", 1)])
def test_on_a_terminal_it_names_the_process_and_asks(tmp_path, answer, code):
    with (
        training(tmp_path, "a.log") as trainer,
        Terminal([*TUIMON, "stop", str(tmp_path)], (200, 24)) as terminal,
    ):
        terminal.wait_for(lambda: "Stop 1 run?" in terminal.text and str(trainer.pid) in terminal.text)
        terminal.send(f"{answer}\n")
        assert terminal.wait_for_exit() == code
        assert (trainer.wait(30) if answer else trainer.poll()) == (-signal.SIGTERM if answer else None)


@pytest.mark.parametrize("mode", [[], ["--pool"]], ids=["one process", "a pool"])
def test_a_process_that_also_writes_another_run_is_refused_even_if_that_is_not_watched(tmp_path, mode):
    with training(tmp_path, *mode, "a.log", "bb.log", logs=["a.log", "bb.log"]) as trainer:
        for chosen in ([tmp_path, "--filter", "name=a"], [tmp_path / "a.log"]):
            done = stop(*chosen, "--yes")
            assert (done.returncode, "also writes" in done.stderr, "bb" in done.stderr) == (1, True, True)
        assert all(process.is_running() for process in family(trainer)) and trainer.poll() is None
        workers = family(trainer)
        assert (stop(tmp_path, "--yes").returncode, trainer.wait(30)) == (0, -signal.SIGTERM)
        kill(workers)


def test_a_distributed_job_is_stopped_through_its_launcher(tmp_path):
    with distributed_job(tmp_path) as launcher:
        done = stop(tmp_path, "--yes")
        assert (done.returncode, f"process {launcher.pid}: " in done.stdout, launcher.wait(30)) == (
            0,
            True,
            0,
        )


def test_behind_tee_the_trainer_is_signalled_and_a_tee_alone_never(tmp_path):
    with ExitStack() as stack:
        trainer = stack.enter_context(training(tmp_path, "-", logs=[], stdout=subprocess.PIPE))
        pipes = {"stdout": subprocess.DEVNULL}
        stack.enter_context(subprocess.Popen(["tee", tmp_path / "a.log"], stdin=trainer.stdout, **pipes))
        stack.callback(trainer.kill)
        lone = stack.enter_context(
            subprocess.Popen(["tee", tmp_path / "b.log"], stdin=subprocess.PIPE, **pipes)
        )
        lone.stdin.write(lines(1, 30))
        lone.stdin.flush()
        eventually(
            lambda: all(
                (tmp_path / name).exists() and (tmp_path / name).stat().st_size for name in ("a.log", "b.log")
            )
        )
        done = stop(tmp_path, "--yes")
        assert (done.returncode, "only tee" in done.stderr) == (1, True)
        assert (trainer.wait(30), lone.poll()) == (-signal.SIGTERM, None)


def test_a_process_is_checked_again_just_before_the_signal(tmp_path, monkeypatch):
    with training(tmp_path, "a.log") as trainer:
        catalog = catalog_of(tmp_path)
        (action,) = plan_stop(catalog, catalog.snapshot.runs).actions
        with monkeypatch.context() as patch:
            patch.setattr(os, "getuid", lambda: psutil.Process().uids().real + 1)
            assert ("another user" in carry_out(action), trainer.poll()) == (True, None)
    assert carry_out(action) == "the process has ended"
    assert "has ended" in plan_stop(catalog, catalog.snapshot.runs).refusals[0][1]


def test_it_says_why_a_run_with_no_process_cannot_be_stopped_and_leaves_ended_ones_alone(tmp_path):
    live, old = (
        write(tmp_path / "live.log", lines(1, 20)),
        write(tmp_path / "old.log", lines(1, 30), age=86_400),
    )
    assert [(done.returncode, done.stderr.split(": ")[1]) for done in (stop(live), stop(old))] == [
        (1, "live is not stopped"),
        (0, "nothing to stop"),
    ]


@pytest.mark.servers
def test_a_slurm_job_is_cancelled_and_its_array_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "runs/x", "").parent)
    (tmp_path / "cluster").mkdir()
    with slurm_cluster(tmp_path / "cluster") as configuration:
        monkeypatch.setenv("SLURM_CONF", str(configuration))
        script = "echo step 1 loss 2.5; sleep 600"
        array = subprocess.check_output(
            ["sbatch", "--parsable", "--array=0-1", "--wrap", script], text=True
        ).strip()

        def running():
            return subprocess.check_output(["squeue", "-h", "-t", "RUNNING", "-o", "%i"], text=True).split()

        eventually(lambda: len(running()) == 2 and (tmp_path / f"runs/slurm-{array}_1.out").exists())
        done = stop("--slurm", "--filter", f"{array}_1", "--yes")
        assert (done.returncode, f"cancel SLURM job {array}_1" in done.stdout) == (0, True)
        eventually(lambda: running() == [f"{array}_0"])
