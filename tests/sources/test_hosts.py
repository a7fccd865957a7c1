import os
import random
from contextlib import contextmanager

import psutil
import pytest

from tests.monitor.watching import eventually, has_steps, loaded, names, steps, until_run, write
from tests.sources.following import append, lines, rotate
from tests.sources.servers import Sshd, kill
from tuimon.core.monitor import Monitor, SystemUsage, TargetError
from tuimon.core.sources.remote import RemoteFiles

pytestmark = pytest.mark.servers


@pytest.fixture
def sshd(tmp_path_factory, monkeypatch):
    server = Sshd(tmp_path_factory.mktemp("sshd"))
    monkeypatch.setenv("PATH", f"{server.bin}:{os.environ['PATH']}")
    server.start()
    yield server
    server.stop()


def on_each_read(monkeypatch, action):
    real = RemoteFiles.open

    @contextmanager
    def open(files, path):
        with real(files, path) as read:
            yield lambda offset, length: action(read, offset, length)

    monkeypatch.setattr(RemoteFiles, "open", open)


def test_hosts_and_local_folders_make_one_list_over_one_connection_each(sshd, tmp_path):
    odd = tmp_path / "my runs; $(touch pwned) -x"
    write(odd / "sub dir/a b.log", lines(1, 20))
    write(odd / "tuimon.toml", 'rename = { loss = "cost" }')
    (odd / "loop").symlink_to("loop")
    os.mkfifo(odd / "fifo.log")
    write(tmp_path / "other/c.log", lines(1, 30))
    write(tmp_path / "here/d.log", lines(1, 40))
    with Monitor([f"box1:{odd}/", f"box1:{tmp_path}/other/c.log", f"{tmp_path}/here"]) as monitor:
        snapshot = monitor.read_all()
        assert len(sshd.sessions()) == 1
        runs = {len(steps(run)): run for run in snapshot.runs}
        assert (sorted(runs), snapshot.problems) == ([20, 30, 40], ())
        assert (runs[20].path, runs[20].series[0].name) == (f"box1:{odd}/sub dir/a b.log", "cost")
        assert monitor.log(runs[20].logs[0]).read(0, 9999) == lines(1, 20)
        assert monitor.system(runs[20]) == SystemUsage()
    eventually(lambda: not sshd.sessions())
    assert "ssh" not in [child.name() for child in psutil.Process().children() if child.status() != "zombie"]


def test_only_new_bytes_travel_and_rotation_is_followed(sshd, tmp_path, monkeypatch):
    log, sizes = write(tmp_path / "a.log", lines(1, 9000)), []
    with Monitor([f"box1:{tmp_path}"]) as monitor:
        loaded(monitor)
        on_each_read(monkeypatch, lambda read, *where: sizes.append(len(data := read(*where))) or data)
        append(log, lines(9001, 9002))
        until_run(monitor, "a", has_steps(1, 9002))
        assert 0 < sum(sizes) < 5000
        append(log, lines(9003, 9004))
        rotate(log)
        append(log, lines(9005, 9006))
        until_run(monitor, "a", has_steps(1, 9006))
        assert names(loaded(monitor)) == ["a"]


def test_a_connection_cut_in_mid_transfer_loses_and_doubles_nothing(sshd, tmp_path, monkeypatch):
    log = write(tmp_path / "a.log", lines(1, 20))

    def cut_once(read, offset, length):
        if offset > 200_000 and not cuts:
            cuts.append(sshd.stop())
        return read(offset, length)

    cuts = []
    on_each_read(monkeypatch, cut_once)
    with Monitor([f"box1:{tmp_path}"]) as monitor:
        loaded(monitor)
        append(log, lines(21, 90_000))
        run = until_run(monitor, "a", lambda run: "refused" in str(run.problems))
        assert run.status == "unknown"
        assert "lost the connection to box1" in run.problems[0]
        assert run.problems[0].endswith("old")
        sshd.start()
        run = until_run(monitor, "a", lambda run: len(steps(run)) >= 90_000 and not run.problems)
    assert steps(run) == list(range(1, 90_001))
    assert run.status == "running"


def test_a_frozen_host_delays_no_other(sshd, tmp_path):
    slow, quick = write(tmp_path / "x/slow.log", lines(1, 20)), write(tmp_path / "y/quick.log", lines(1, 30))
    with Monitor([f"box1:{slow}", f"box2:{quick}"]) as monitor:
        loaded(monitor)
        frozen = sshd.sessions()[0]
        for process in frozen:
            process.suspend()
        run = until_run(monitor, "box1:x/slow", lambda run: run.problems)
        assert run.status == "unknown"
        append(quick, lines(31, 32))
        until_run(monitor, "box2:y/quick", has_steps(1, 32))
        append(slow, lines(21, 22))
        kill(frozen)
        until_run(monitor, "box1:x/slow", has_steps(1, 22))


def test_a_database_says_that_it_cannot_be_read_remotely(sshd, tmp_path):
    write(tmp_path / "mlflow.db", b"SQLite format 3\0" + random.Random(0).randbytes(4096))
    with Monitor([f"box1:{tmp_path}"]) as monitor:
        (problem,) = monitor.read_all().problems
    assert problem.startswith(f"box1:{tmp_path}/mlflow.db: ")


@pytest.mark.parametrize(
    ("target", "reason"), [("box1:no/such", "No such file"), ("stranger:.", "Host key verification failed")]
)
def test_a_host_or_path_that_fails_is_named_with_the_reason(sshd, target, reason):
    with pytest.raises(TargetError, match=f"{target}: {reason}"):
        Monitor([target])
    eventually(lambda: not sshd.sessions())
