"""Corrections as the app makes them: recorded for a run, stored, and applied by everything that reads."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tuimon
from tests.text.reading import curves, lines, loss_of, steps
from tuimon.core.corrections import CorrectionError, corrections_of, load, record, undo
from tuimon.core.engine.monitor import Monitor

LOG = lines("step {step} seen {n}00 loss {loss} aux 1.{n} width 64\nValidation loss 2.{n}")


def written(path, content=LOG):
    path.write_bytes(content)
    return path


def run_of(path):
    (run,) = tuimon.load(path)
    return run


def store():
    return Path(os.environ["XDG_DATA_HOME"], "tuimon", "corrections.jsonl")


def test_hidden_numbers_are_on_offer_with_a_sample_and_values(tmp_path):
    numbers = {each.name: each for each in run_of(written(tmp_path / "a.log")).numbers}
    assert (numbers["width"].shown_as, numbers["width"].why_hidden) == (None, "it never changes")
    assert numbers["loss"].values == (0.9, 0.7, 0.6, 0.55)
    assert numbers["loss"].sample == "step 10 seen 100 loss 0.9 aux 1.1 width 64"
    assert (numbers["seen"].can_be_step, numbers["loss"].can_be_step) == (True, False)


def test_a_sample_holds_no_secret(tmp_path):
    run = run_of(written(tmp_path / "a.log", lines("step {step} loss {loss} api_key=abcdefghijklmnop")))
    assert "abcdefgh" not in run.numbers[0].sample


def test_corrections_hold_for_other_logs_of_the_format_and_for_no_other_format(tmp_path):
    run = run_of(written(tmp_path / "a.log"))
    record(run, "loss", "aux")
    record(run, "step", "seen")
    record(run, "show", "width")
    record(run, "rename", "aux", to="nll")
    record(run, "split", "loss", to="test")
    record(run, "hide", "Validation loss")
    twin = run_of(written(tmp_path / "b.log", b"another banner 7\n" + LOG.replace(b"0.9", b"0")))
    assert twin.format_key == run.format_key
    assert loss_of(twin).name == "nll"
    assert steps(twin) == {name: [100, 200, 300, 400] for name in ("nll", "loss@test", "width")}
    other = run_of(written(tmp_path / "c.log", lines("step {step} loss {loss} aux 1.{n}")))
    assert loss_of(other).name == "loss"


def test_series_that_share_a_name_are_corrected_apart(tmp_path):
    text = lines("step {step} loss {loss}\nValidation\nloss 2.{n}\nmean of all: loss 3.{n}")
    path = written(tmp_path / "a.log", text)
    assert {each.name for each in run_of(path).numbers} == {"train loss", "val loss", "loss (mean)"}
    record(run_of(path), "hide", "val loss")
    record(run_of(path), "loss", "loss (mean)")
    assert set(curves(run_of(path))) == {"loss", "loss (mean)"}
    assert loss_of(run_of(path)).value[0] == 3.1


def test_a_correction_and_its_undoing_take_effect_without_the_file(tmp_path):
    path = written(tmp_path / "a.log")
    with Monitor([str(path)], slurm=False) as monitor:
        (run,) = monitor.read_all().runs
        monitor.focus([run.id])
        before = path.stat()
        # Reading the file again would find other values.
        with path.open("r+b") as file:
            file.write(LOG.replace(b"seen 2", b"seen 9"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        for change, expected in ((lambda: record(run, "step", "seen"), 200), (lambda: undo(run), 20)):
            monitor.change_settings(change())
            deadline = time.monotonic() + 30
            while steps(monitor.poll(0.05).runs[0])["loss"][1] != expected:
                assert time.monotonic() < deadline


def test_runs_are_split_and_joined_in_one_file_until_it_is_overwritten(tmp_path):
    path = written(tmp_path / "a.log", LOG + LOG)
    first, second = sorted(tuimon.load(path), key=lambda run: run.first_line)
    with pytest.raises(CorrectionError, match="no run comes before"):
        record(first, "join_runs")
    record(second, "join_runs")
    assert steps(run_of(path))["loss"] == list(range(10, 90, 10))
    record(first, "split_runs", offset=loss_of(first).offset[1])
    assert sorted(len(loss_of(run)) for run in tuimon.load(path)) == [1, 7]
    assert len(tuimon.load(written(tmp_path / "b.log", LOG + LOG))) == 2
    written(path, (LOG + LOG).replace(b"0.9", b"0.8"))
    assert [len(loss_of(run)) for run in tuimon.load(path)] == [4, 4]


def test_a_trackers_run_is_corrected_too(tmp_path):
    history = [{"step": n, "loss": 1 / n, "aux": 2 / n, "gap": 3 / n, "noise": n % 2} for n in range(1, 5)]
    path = written(tmp_path / "trainer_state.json", json.dumps({"log_history": history}).encode())
    run = run_of(path)
    record(run, "loss", "aux")
    record(run, "rename", "aux", to="nll")
    record(run, "split", "gap", to="val")
    record(run, "hide", "noise")
    assert (loss_of(run_of(path)).name, set(curves(run_of(path)))) == ("nll", {"nll", "loss", "gap@val"})
    with pytest.raises(CorrectionError, match="text log"):
        record(run, "split_runs", offset=3)


@pytest.mark.slow
def test_the_printed_toml_reads_the_log_as_the_corrections_did(tmp_path):
    path = written(tmp_path / "a.log")
    run = run_of(path)
    for action, name, to in (("loss", "aux", ""), ("show", "width", ""), ("rename", "loss", 'a "b"\x1b')):
        record(run, action, name, to=to)
    corrected = run_of(path)
    command = [sys.executable, "-m", "tuimon", "explain", "--toml", path]
    (tmp_path / "tuimon.toml").write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    store().unlink()
    assert (loss_of(run_of(path)).name, curves(run_of(path))) == ("aux", curves(corrected))


def test_corrections_made_at_once_are_all_kept(tmp_path):
    run = run_of(written(tmp_path / "a.log"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: record(run, "rename", "aux", to=f"name {n}"), range(20)))
    assert len({each.to for each in corrections_of(run)}) == 20


def test_a_damaged_store_is_set_aside_and_its_sound_lines_are_kept(tmp_path):
    path = written(tmp_path / "a.log")
    record(run_of(path), "loss", "aux")
    damaged = store().read_bytes() + b'{"key": 3, "action": "loss"}\n{"key\xff'
    store().write_bytes(damaged)
    with pytest.warns(UserWarning, match="set aside"):
        assert loss_of(run_of(path)).name == "aux"
    assert [copy.read_bytes() for copy in store().parent.glob("*.damaged-*")] == [damaged]


def test_a_newer_store_is_reported_and_left_alone(tmp_path):
    run = run_of(written(tmp_path / "a.log"))
    with pytest.raises(CorrectionError, match="no correction to undo"):
        undo(run)
    store().write_text('{"version": 2}\n')
    with pytest.raises(CorrectionError, match="reads version 1"):
        record(run, "hide", "aux")
    assert (len(load().problems), store().read_text()) == (1, '{"version": 2}\n')
