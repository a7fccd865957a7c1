import os
import socket
import subprocess
import time

import pytest

from tests.engine.watching import catalog_of, loaded, steps, until, write
from tests.io.following import append, lines
from tests.io.servers import slurm_cluster
from tests.ui.terminal import TUIMON, Terminal
from tuimon.core.engine import Monitor, run_table
from tuimon.core.io import slurm

# Ten steps of a million, at one a second by its own clock.
TRAIN = 'for i in $(seq 10 19); do echo "$(date "+%F %H:%M"):$i step $i/1000000 loss 0.$((99 - i))"; done'


def submit(*options, script):
    return subprocess.check_output(["sbatch", "--parsable", *options, "--wrap", script], text=True).strip()


def job_runs(monitor, states):
    """The runs by their job's id, once the jobs are in these states."""

    def by_job(snapshot):
        return {run.job.id: run for run in snapshot.runs if run.job and not run.partial}

    def is_ready(snapshot):
        runs = by_job(snapshot)
        return all(id in runs and (runs[id].job.state, len(steps(runs[id]))) == states[id] for id in states)

    return by_job(until(monitor, is_ready))


@pytest.mark.servers
def test_jobs_of_a_real_cluster_from_pending_to_their_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(slurm, "INTERVAL", 0.5)
    monkeypatch.chdir(write(tmp_path / "my runs/x", "").parent)
    (tmp_path / "cluster").mkdir()
    with slurm_cluster(tmp_path / "cluster") as configuration:
        monkeypatch.setenv("SLURM_CONF", str(configuration))
        # SLURM's own last words go elsewhere, so that only the scheduler can tell how these end.
        late = submit(
            "--time=10", "--output=%x-%5j.log", "--error=/dev/null", "-J", "a b", script=f"{TRAIN}; sleep 600"
        )
        doomed = submit(
            "--error=/dev/null", "--partition=secret", "--output=%N.%j.log", script=f"{TRAIN}; sleep 600"
        )
        array = submit("--array=0-1", script=f"{TRAIN}; exit $((3 * SLURM_ARRAY_TASK_ID))")
        held = submit("--hold", "--job-name=later", script=TRAIN)
        with Monitor([], slurm=True) as monitor:
            runs = job_runs(
                monitor,
                {
                    late: ("RUNNING", 10),
                    doomed: ("RUNNING", 10),
                    f"{array}_0": ("COMPLETED", 10),
                    f"{array}_1": ("FAILED", 10),
                    held: ("PENDING", 0),
                },
            )
            assert len(runs) == 5
            assert runs[doomed].path == f"{socket.gethostname().partition('.')[0]}.{doomed}.log"
            assert (runs[late].path, runs[late].job.nodes) == (f"a b-{late:0>5}.log", "node1")
            assert time.time() < runs[late].job.ends_at < time.time() + 601
            assert "time limit" in runs[late].verdict
            # SLURM's word alone does not finish a run that is far from its total.
            assert runs[f"{array}_0"].status == "stopped"
            assert (runs[f"{array}_1"].status, runs[f"{array}_1"].job.exit_code) == ("failed", 3)
            assert "JobHeld" in runs[held].verdict

            with Terminal([*TUIMON, "--slurm"], (160, 45), {"XDG_STATE_HOME": str(tmp_path)}) as app:
                app.wait_for(lambda: "later" in app.text and "1 failed" in app.text)
                # The failed task leads the list.
                app.send("/running\r")
                app.wait_for(lambda: f"job {late}" in app.text and "node1" in app.text)
            checked = subprocess.run([*TUIMON, "check", "--slurm"], capture_output=True, text=True)
            assert (checked.returncode, "JobHeld" in checked.stdout) == (1, True)

            subprocess.run(["scancel", doomed], check=True)
            subprocess.run(["scontrol", "release", held], check=True)
            subprocess.run(["scontrol", "update", f"JobId={late}", "EndTime=now+2seconds"], check=True)
            runs = job_runs(
                monitor, {late: ("TIMEOUT", 10), doomed: ("CANCELLED", 10), held: ("COMPLETED", 10)}
            )
            assert (runs[late].status, runs[late].cause) == ("failed", "time_limit")
            assert (runs[doomed].status, runs[doomed].cause) == ("failed", "killed")
            snapshot = loaded(monitor)
            assert (len(snapshot.runs), snapshot.problems) == (5, ())


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """Puts shell scripts in place of SLURM's programs, and of every other."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return lambda name, script: write(tmp_path / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_with_no_slurm_the_rest_works(tmp_path, commands):
    write(tmp_path / "a.log", lines(1, 20))
    with Monitor([str(tmp_path)], slurm=True) as monitor:
        snapshot = monitor.read_all()
    assert (len(snapshot.runs), snapshot.problems) == (1, ("SLURM: squeue is not installed",))


def test_a_query_that_hangs_is_given_up(commands, monkeypatch):
    monkeypatch.setattr(slurm, "_TIMEOUT", 0.1)
    commands("squeue", "exec /bin/sleep 600")
    with Monitor([], slurm=True) as monitor:
        assert monitor.read_all().problems == ("SLURM: squeue did not answer in 0.1 s",)


def test_the_accounts_settle_jobs_that_left_the_queue_and_are_not_asked_again(tmp_path, commands):
    write(tmp_path / "slurm-7_2.out", lines(1, 20), age=3600)
    commands("squeue", f"echo squeue >> {tmp_path}/asked")
    commands(
        "sacct",
        f"echo sacct >> {tmp_path}/asked; echo '7_2|9|OUT_OF_MEMORY|gpu[01-04]|0:9|{tmp_path}|a|b'\n"
        f"echo '8|8|CANCELLED by {os.getuid()}|None assigned|0:0|{tmp_path}|never started'",
    )
    with Monitor([], slurm=True) as monitor:
        monitor.read_all()
        (run,) = monitor.read_all().runs
    assert (run.status, run.cause, run.job.id, run.job.name, run.job.exit_code) == (
        "failed",
        "oom",
        "7_2",
        "a|b",
        137,
    )
    assert (tmp_path / "asked").read_text() == "squeue\nsacct\nsacct\n"  # once for its version


def test_a_job_that_has_ended_says_nothing_of_what_is_written_to_its_file_later(
    tmp_path, commands, monkeypatch
):
    monkeypatch.setattr(run_table, "_LATE_OUTPUT_SECONDS", -1)
    log = write(tmp_path / "slurm-7.out", lines(1, 20), age=3600)
    commands("squeue", "")
    commands("sacct", f"echo '7|7|FAILED|node1|1:0|{tmp_path}|train'")
    with Monitor([], slurm=True) as monitor:
        assert [run.status for run in monitor.read_all().runs] == ["failed"]
        log.write_bytes(b"second try\n" + lines(1, 30))
        assert [(run.status, run.job) for run in monitor.read_all().runs][-1] == ("running", None)


def test_a_requeued_job_is_settled_by_its_last_end(tmp_path, commands, monkeypatch):
    monkeypatch.setattr(run_table, "_LATE_OUTPUT_SECONDS", 0)
    monkeypatch.setattr(slurm, "INTERVAL", 0)
    log = write(tmp_path / "slurm-7.out", lines(1, 20), age=3600)
    commands("squeue", f"/bin/cat {tmp_path}/queue")
    commands("sacct", "")

    def run_when(state):
        cells = ["7", "7", state, "1:00", "node1", "None", "0", str(tmp_path), str(log), "", "train", "\n"]
        write(tmp_path / "queue", "\x1f".join(cells))
        return monitor.read_all().runs[-1]

    with Monitor([], slurm=True) as monitor:
        assert run_when("PREEMPTED").cause == "preempted"
        append(log, lines(21, 30))
        assert run_when("RUNNING").status == "running"
        assert run_when("TIMEOUT").cause == "time_limit"


def test_jobs_are_found_though_the_current_folder_is_gone(tmp_path, commands, monkeypatch):
    write(tmp_path / "slurm-7.out", lines(1, 20), age=3600)
    commands("squeue", "")
    commands("sacct", f"echo '7|7|FAILED|node1|1:0|{tmp_path}|train'")
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    with Monitor([], slurm=True) as monitor:
        assert [run.status for run in monitor.read_all().runs] == ["failed"]


@pytest.mark.parametrize(
    ("id", "pattern", "files", "expected"),
    [
        ("7_23", "%A/%b/%3a.out", ["7/3/023.out"], "7/3/023.out"),
        ("8+1", "%A.out", ["8+1.out", "9.out"], "9.out"),
        ("9", "%j.%r.log", ["9.0.log", "9.1.log", "90.2.log"], "9.1.log"),
        ("9", "[%x] %N-%j", ["[train] host5-9", "[train] host6-19"], "[train] host5-9"),
        ("9", "%N.log", ["other.log", "gpu01.log", "later.log"], "gpu01.log"),
        ("9", r"\%j.log", ["9.log", "%j.log"], "%j.log"),
    ],
)
def test_placeholders_lead_to_the_jobs_own_file(tmp_path, commands, id, pattern, files, expected):
    for age, name in enumerate(reversed(files)):
        write(tmp_path / name, lines(1, 20), age=3600 + age)
    row = f"{id}|9|FAILED|gpu[01-04]|1:0|{tmp_path}|{pattern}||train"
    write(tmp_path / "accounts", row + "\n")
    commands("squeue", "")
    commands(
        "sacct", f'case "$*" in --version) echo slurm 24.05.1;; *StdOut*) /bin/cat {tmp_path}/accounts;; esac'
    )
    (run,) = catalog_of(slurm=True).snapshot.runs
    assert (run.path, run.job.id) == (str(tmp_path / expected), id)
