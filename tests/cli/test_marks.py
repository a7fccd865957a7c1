import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import tuimon as api
from tests.cli.calling import TUIMON
from tests.diagnosis.logs import raised, training, written
from tuimon.core.engine import Monitor


@pytest.fixture
def store():
    return Path(os.environ["XDG_DATA_HOME"], "tuimon/marks.jsonl")


def notes(*paths):
    return {os.path.relpath(run.path): run.note for run in api.load(*paths) if run.note}


def test_marks_are_set_shown_filtered_and_taken_back(tuimon, logs):
    before = sorted(logs.rglob("*"))
    tuimon(
        "mark", "logs/bad.log", "--tag", "oom", "--tag", "x", "--note", "too wide", "--name", "wide", "--star"
    )
    tuimon("mark", "logs", "--filter", "tag:oom", "--untag", "x")
    (run,) = json.loads(tuimon("ls", "--json", "--filter", "is:starred note:wide").out)["runs"]
    assert [run[key] for key in ("name", "tags", "note", "hidden")] == ["wide", ["oom"], "too wide", False]
    assert "too wide" in tuimon("show", "logs/bad.log").out
    tuimon("mark", "logs/bad.log", "--untag", "oom", "--note", "", "--name", "", "--unstar")
    assert tuimon("mark", "logs").out == "bad   no marks\ngood  no marks\n"
    assert sorted(logs.rglob("*")) == before


def test_a_hidden_run_leaves_the_lists_but_not_the_gates(tuimon, logs):
    tuimon("mark", "logs/bad.log", "--hide")
    result = tuimon("ls")
    assert ("bad" in result.out, "1 run hidden" in result.err) == (False, True)
    assert "bad" in tuimon("ls", "--filter", "is:hidden").out
    assert [run["hidden"] for run in json.loads(tuimon("ls", "--json").out)["runs"]] == [True, False]
    assert tuimon("check").code == 1


def test_an_acknowledgement_holds_for_one_death_only(tuimon, logs):
    tuimon("mark", "logs/bad.log", "--acknowledge")
    assert "Nothing needs attention" in tuimon("show", "--brief").out
    with (logs / "bad.log").open("a") as log:
        log.write(
            "Resuming from checkpoint at step 30\n" + training(first=31, last=60) + raised("KeyError: 1")
        )
    assert "KeyError" in tuimon("show", "--brief").out


def test_marks_stay_as_a_run_grows_and_is_joined(tuimon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = written(tmp_path / "job/train.log", "starting\n", age=0)
    tuimon("mark", log, "--note", "mine")
    written(log, "starting\n", training(), age=0)
    assert notes("job") == {"job/train.log": "mine"}
    rows = (f"{step},{5 / (1 + step / 9):.7f}\n" for step in range(1, 31))
    tuimon("mark", written(tmp_path / "job/metrics.csv", "step,loss\n", *rows, age=0), "--tag", "csv")
    assert [(run.note, run.tags) for run in api.load("job")] == [("mine", ("csv",))]


@pytest.mark.parametrize("is_copied", [False, True], ids=["renamed", "copied and deleted"])
def test_marks_follow_a_moved_folder_among_identical_runs(tuimon, tmp_path, monkeypatch, is_copied):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        written(tmp_path / f"old/{name}/train.log", training())
    tuimon("mark", "old/b", "--note", "mine")
    assert notes("old/a") == {}
    if is_copied:
        shutil.copytree("old", "new")
        assert notes("new") == {}
        shutil.rmtree("old")
    else:
        Path("old").rename("new")
    assert notes("new") == {"new/b/train.log": "mine"}
    assert notes("new/a") == {}


def test_another_run_at_the_same_path_has_no_marks(tuimon, logs):
    tuimon("mark", "logs/bad.log", "--note", "mine")
    written(logs / "bad.log", training(first=5))
    assert notes(logs) == {}


@pytest.mark.slow
def test_many_tuimons_at_once_lose_no_mark(logs):
    marking = [subprocess.Popen([*TUIMON, "mark", logs, "--tag", tag]) for tag in "abc"]
    assert [process.wait() for process in marking] == [0, 0, 0]
    assert [sorted(run.tags) for run in api.load(logs)] == [list("abc")] * 2


def test_a_damaged_store_is_set_aside_and_its_sound_lines_are_kept(tuimon, logs, store):
    tuimon("mark", "logs/bad.log", "--note", "mine")
    damaged = store.read_bytes() + b'{"marks": {"note": "cut sh'
    store.write_bytes(damaged)
    assert "set aside" in tuimon("mark", "logs/good.log", "--star").err
    assert [copy.read_bytes() for copy in store.parent.glob("*.damaged-*")] == [damaged]
    assert "mine" in tuimon("mark", "logs").out


def test_a_store_of_a_later_version_is_left_as_it_is(tuimon, logs, store):
    written(store, '{"version": 2}\n')
    result = tuimon("mark", "logs", "--star")
    assert (result.code, "version 1, not 2" in result.err, store.read_text()) == (2, True, '{"version": 2}\n')


def test_a_store_of_version_1_opens(logs, store):
    marks = {"tags": ["a"], "note": "n", "name": "x", "starred": True, "hidden": True, "acknowledged": None}
    place = [str((logs / "bad.log").resolve()), ""]
    record = {"marks": marks, "places": [place], "inodes": [None], "first_value": 4.5, "first_time": None}
    written(store, '{"version": 1}\n', json.dumps(record))
    run = api.load(logs)[0]
    assert (run.tags, run.note, run.name, run.starred, run.hidden) == (("a",), "n", "x", True, True)


def test_a_live_monitor_sees_the_marks_of_another_tuimon(tuimon, logs):
    with Monitor([str(logs)]) as monitor:
        before = monitor.read_all()
        tuimon("mark", "logs/bad.log", "--note", "mine")
        after = monitor.poll(0)
        assert (after.runs[0].note, after.runs[1] is before.runs[1]) == ("mine", True)
        assert monitor.poll(0).runs[0] is after.runs[0]
