import gzip
import json
import os
import resource
import socket
import subprocess
import sys

import pytest

import tuimon
from tests.engine.watching import CRASH, catalog_of, inspection_of, names, steps, until, write
from tests.io.following import append, lines
from tests.trackers import writing
from tuimon.core import limits
from tuimon.core.engine import Monitor, TargetError
from tuimon.core.readers.text import TextReader


def read(*targets):
    return catalog_of(*targets).snapshot


def test_folders_are_searched_and_what_is_no_log_is_passed_over(tmp_path):
    for name in ("a.log", "sweep/deep/b.txt", "sweep/c"):
        write(tmp_path / name, lines(1, 20))
    for name in ("train.py", "model.pt", "logs.zip", "README.md", ".git/x.log", "env/x.log", ".a.log.Xq3"):
        write(tmp_path / name, lines(1, 20))
    for name in ("paper.aux", "paper.out"):
        write(tmp_path / name, lines(1, 20))
    write(tmp_path / "env/pyvenv.cfg", "home = /usr/bin\n")
    write(tmp_path / "requirements.txt", "numpy>=1.26\ntorch==2.4.0\n")
    write(tmp_path / "data/iris.csv", "sepal,petal\n" + "5.1,1.4\n4.9,1.5\n" * 20)
    write(tmp_path / "core.log", bytes(range(256)) * 8)
    snapshot = read(tmp_path)
    assert names(snapshot) == ["a", "sweep/c", "sweep/deep/b"]
    assert snapshot.problems == ()


def test_a_job_that_died_before_its_first_point_is_listed(tmp_path):
    write(tmp_path / "early.txt", CRASH, age=86_400)
    write(tmp_path / "slurm-7.out", "")
    runs = {run.name: run for run in read(tmp_path).runs}
    assert runs.keys() == {"early", "slurm-7"}
    assert (runs["early"].status, runs["early"].cause) == ("failed", "exception")


@pytest.mark.parametrize(
    ("name", "data"),
    [("README.md", b"Hello there\n"), ("a", b""), ("args.json", b'{"lr": 1}'), ("b", b"\0\1\2" * 999)],
)
def test_a_file_that_is_named_is_always_listed(tmp_path, name, data):
    path = write(tmp_path / name, data)
    (run,) = read(tmp_path, path).runs
    assert (run.path, run.series, run.partial) == (str(path), (), False)


def test_links_pipes_and_sockets_do_no_harm(tmp_path, monkeypatch):
    logs = tmp_path / "logs"
    write(logs / "a.log", lines(1, 20))
    write(tmp_path / "scratch/b.log", lines(1, 30))
    links = {
        "loop.log": "loop.log",
        "dangling.log": "gone",
        "latest.log": "a.log",
        "up": "..",
        "far": "../scratch",
    }
    for name, destination in links.items():
        (logs / name).symlink_to(destination)
    (tmp_path / "scratch/back").symlink_to(logs)
    os.mkfifo(logs / "fifo.log")
    monkeypatch.chdir(logs)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket.log")
        snapshot = read(logs)
    assert (names(snapshot), snapshot.problems) == (["a", "far/b"], ())


def test_ids_are_the_same_however_the_path_is_spelled(tmp_path, monkeypatch):
    write(tmp_path / "logs/a.log", lines(1, 20))
    monkeypatch.chdir(tmp_path)
    runs = [read(*targets).runs for targets in (["logs/"], ["."], [tmp_path], ["logs/a.log", "logs", "."])]
    assert len({run.id for (run,) in runs}) == 1
    assert [run.path for (run,) in runs] == [
        "logs/a.log",
        "logs/a.log",
        f"{tmp_path}/logs/a.log",
        "logs/a.log",
    ]


def test_rotated_parts_are_read_as_one_log(tmp_path):
    write(tmp_path / "a.log.2.gz", gzip.compress(lines(1, 20)), age=200)
    write(tmp_path / "a.log.1", lines(21, 40), age=100)
    write(tmp_path / "a.log", lines(41, 60))
    (run,) = read(tmp_path).runs
    assert steps(run) == list(range(1, 61))


@pytest.mark.parametrize("saved", [gzip.compress, lambda data: data.decode().encode("utf-16")])
def test_a_saved_form_gives_the_same_run_and_offsets_into_its_text(tmp_path, saved):
    path = write(tmp_path / "a.log.gz", saved(lines(1, 50)))
    with Monitor([str(tmp_path)]) as monitor:
        (run,) = monitor.read_all().runs
        assert steps(run) == list(range(1, 51))
        assert monitor.log(run.logs[0]).read(int(run.series[0].offset[29]), 8) == b"step 30 "
    assert inspection_of(path, tmp_path).text.read(0, 1 << 20) == lines(1, 50)


@pytest.mark.parametrize("target", ["missing", "a.log/x", "/dev/null", "-oProxyCommand=x:logs", "a;b:logs"])
def test_a_path_that_cannot_be_watched_gets_one_line_that_names_it(tmp_path, monkeypatch, target):
    write(tmp_path / "a.log", "")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(TargetError) as caught:
        Monitor([target])
    assert str(caught.value).startswith(f"{target}: ")
    assert "\n" not in str(caught.value)
    assert "ssh" not in str(caught.value)


def test_the_folders_settings_lie_over_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    write(tmp_path / "config/tuimon/tuimon.toml", 'exclude = ["old/"]\nrename = { loss = "mine" }')
    write(tmp_path / "logs/tuimon.toml", 'exclude = ["*/debug*"]\nrename = { loss = "ours" }')
    for name in ("a.log", "old/b.log", "new/debug1.log"):
        write(tmp_path / "logs" / name, lines(1, 20))
    for target in ("logs", "logs/a.log"):
        (run,) = read(tmp_path / target).runs
        assert (run.name, run.series[0].name) == ("a", "ours")


def test_a_mistake_in_the_settings_is_told_and_stops_nothing(tmp_path):
    write(tmp_path / "tuimon.toml", "exclude = 3")
    write(tmp_path / "a.log", lines(1, 20))
    with pytest.warns(UserWarning, match=f"{tmp_path}/tuimon.toml: exclude: expected a list"):
        (run,) = tuimon.load(tmp_path)
    assert isinstance(run, tuimon.Run)
    assert len(steps(run)) == 20


def test_past_the_limit_of_files_in_a_folder_logs_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILES_PER_FOLDER", 3)
    for name in ("1.txt", "2.txt", "3.txt", "4.txt", "z.log"):
        write(tmp_path / name, lines(1, 20))
    snapshot = read(tmp_path)
    assert names(snapshot) == ["1", "2", "z"]
    assert "limit of 3 files" in snapshot.problems[0]


def test_a_folder_that_is_back_within_the_limit_says_no_more_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILES_PER_FOLDER", 2)
    logs = [write(tmp_path / f"{name}.log", lines(1, 20)) for name in "abc"]
    with Monitor([str(tmp_path)]) as monitor:
        assert monitor.read_all().problems
        logs[-1].unlink()
        assert monitor.read_all().problems == ()


@pytest.mark.slow
def test_more_runs_than_open_files_are_allowed(tmp_path):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = max(map(int, os.listdir("/dev/fd"))) + 10  # noqa: PTH208
    for number in range(allowed + 10):
        write(tmp_path / f"run{number}/train.log", lines(1, 3 + number))
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    try:
        runs = read(tmp_path).runs
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert [len(steps(run)) for run in runs] == list(range(3, allowed + 13))


def test_secrets_are_masked_unless_asked_for(tmp_path):
    write(tmp_path / "a.log", b"Namespace(lr=0.1, api_key='hunter2', seed=1)\n" + lines(1, 20))
    assert tuimon.load(tmp_path)[0].config["api_key"] != "hunter2"
    assert tuimon.load(tmp_path, reveal_secrets=True)[0].config["api_key"] == "hunter2"


@pytest.mark.slow
def test_importing_the_package_imports_nothing_heavy():
    program = "import sys, tuimon; print('numpy' in sys.modules, tuimon.Series.__name__)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False Series\n"


def test_a_large_file_with_no_logs_name_is_judged_by_its_start_and_its_end(tmp_path):
    prose = b"It was a dark and stormy night, and the rain fell in torrents.\n" * 20_000
    write(tmp_path / "late.txt", prose + lines(1, 30))
    book = write(tmp_path / "book.txt", prose)
    write(tmp_path / "pairs.jsonl", b'{"id": 7, "text": "ValueError: no"}\n' * 40_000)
    with Monitor([str(tmp_path)]) as monitor:
        assert names(monitor.read_all()) == ["late"]
        append(book, lines(1, 40))
        assert [len(steps(run)) for run in monitor.read_all().runs] == [40, 30]


def test_a_table_is_a_run_by_its_name_or_by_what_it_measures(tmp_path):
    rows = "".join(f"{step},{1 / step:.4f}\n" for step in range(1, 20))
    write(tmp_path / "a/metrics.csv", "step,wobble\n" + rows)
    write(tmp_path / "b/table.csv", "step,loss\n" + rows)
    write(tmp_path / "c/table.csv", "house,price\n" + rows)
    assert [run.series[0].name for run in read(tmp_path).runs] == ["wobble", "loss"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("latin-1"),
        lambda text: text.replace("Début", "开始训练").encode("gbk"),
        lambda text: gzip.compress(text.encode("utf-16")),
    ],
)
def test_a_file_gives_the_same_points_however_it_was_saved(tmp_path, saved):
    write(tmp_path / "a.txt", saved("Début\n" + lines(1, 30).decode()))
    (run,) = read(tmp_path).runs
    assert list(run.series[0].value) == [round(1 / step, 6) for step in range(1, 31)]
    assert (list(run.series[0].line), run.problems) == (list(range(2, 32)), ())


@pytest.mark.parametrize("data", [bytes(1 << 23), lines(1, 20) + b"." * (1 << 23)], ids=["zeros", "text"])
def test_the_limit_on_decompressed_size_is_named_and_the_rest_is_read(tmp_path, monkeypatch, data):
    monkeypatch.setattr(limits, "DECOMPRESSED_BYTES", 1 << 20)
    write(tmp_path / "a.log.gz", gzip.compress(data))
    write(tmp_path / "b.log", lines(1, 30))
    bomb, other = read(tmp_path).runs
    assert "decompressed; the rest is not read" in str(bomb.problems)
    assert len(steps(other)) == 30


def test_prose_and_labels_are_not_even_parsed(tmp_path, monkeypatch):
    fed, real = set(), TextReader.feed
    monkeypatch.setattr(
        TextReader, "feed", lambda reader, data: fed.add(reader.origin.source) or real(reader, data)
    )
    write(tmp_path / "CHANGES", "".join(f"Version 1.{n}\n  Fix an error in {'x' * n} 2\n" for n in range(60)))
    write(tmp_path / "boxes.txt", "".join(f"{n} 0.{n}1 0.5 0.25\n" for n in range(60)))
    table = write(tmp_path / "table.txt", "epoch  acc\n" + "".join(f"{n}  0.{n}1\n" for n in range(1, 60)))
    assert (names(read(tmp_path)), fed) == (["table"], {str(table)})


def test_counted_lines_are_a_run_whatever_their_names(tmp_path):
    write(tmp_path / "a.txt", "".join(f"epoch: 1, iters: {n}00, D_A: 0.{n}1\n" for n in range(1, 50)))
    assert names(read(tmp_path)) == ["a"]


def test_a_folder_is_inspected_as_the_runs_in_it(tmp_path):
    for name in ("a/x.log", "a/y/z.log", "ab/w.log"):
        write(tmp_path / name, lines(1, 10 + len(name)))
    inspection = inspection_of(tmp_path / "a", tmp_path / "ab")
    assert (inspection.is_folder, [run.name for run, _ in inspection.runs]) == (True, ["a/x", "a/y/z"])


SHORT_LOGS = {
    "a few counted lines": "".join(
        f"device xla:{device}, step {step}, Rate={20 + step * device * 1.37:.2f}\n"
        for step in range(1, 5)
        for device in (1, 2)
    ),
    "numbers named for their split": "".join(
        f"{n}:\tlearn: {0.7 - n / 90:.7f}\ttotal: {50 + 3 * n}ms\tremaining: {9 - n / 9:.2f}s\n"
        for n in range(40)
    ),
}


@pytest.mark.parametrize("text", SHORT_LOGS.values(), ids=SHORT_LOGS)
def test_a_log_that_names_no_usual_metric_is_found_whatever_its_file_is_called(tmp_path, text):
    write(tmp_path / "a/train.log", text)
    write(tmp_path / "b/007_3f9a0c.txt", text)
    named, hashed = read(tmp_path).runs
    assert [len(each) for each in hashed.series] == [len(each) for each in named.series] != []


@pytest.mark.parametrize("host", ["gpu1.example.rs", "node.cc", "box.sh", "lab.md"])
def test_a_trackers_file_is_read_whatever_its_host_name_ends_in(tmp_path, host):
    events = b"".join(writing.tf_event(step, writing.scalar("loss", 1 / step)) for step in range(1, 21))
    write(tmp_path / f"tb/events.out.tfevents.1700000000.{host}", events)
    write(tmp_path / "tb/tfevents_tool.py", lines(1, 20))
    (run,) = read(tmp_path).runs
    assert len(steps(run)) == 20


def test_a_metric_file_is_read_whatever_its_name_ends_in(tmp_path):
    write(tmp_path / f"mlruns/0/{'a' * 32}/metrics/pearson.r", "1700000000000 0.5 1\n1700000001000 0.6 2\n")
    assert [each.name for each in read(tmp_path).runs[0].series] == ["pearson.r"]


def test_a_file_that_was_passed_over_is_listed_with_its_reason_and_can_be_opened(tmp_path):
    write(tmp_path / "a.log", lines(1, 20))
    table = write(tmp_path / "houses.csv", "house,price\n" + "".join(f"{n},{n * 3}.5\n" for n in range(30)))
    with Monitor([str(tmp_path)]) as monitor:
        (skipped,) = monitor.read_all().skipped
        assert (skipped.path, skipped.reason) == (str(table), "no training was found in it")
        monitor.open_skipped("no/such/file")
        monitor.open_skipped(skipped.path)
        snapshot = until(monitor, lambda snapshot: len(snapshot.runs) == 2)
        assert (names(snapshot), snapshot.skipped) == (["a", "houses"], ())


def test_a_notebook_is_a_run_only_if_it_printed_a_training(tmp_path):
    for name, text in (("fit", lines(1, 20).decode()), ("plots", "3 rows\n")):
        cell = {"cell_type": "code", "source": "go()", "outputs": [{"output_type": "stream", "text": text}]}
        write(tmp_path / f"{name}.ipynb", json.dumps({"cells": [cell], "nbformat": 4}))
    assert names(read(tmp_path)) == ["fit"]
