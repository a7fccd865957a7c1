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
from tests.text.reading import LOSSES, curves, lines, loss_of, only, read, steps
from tests.text.test_weighing import FALLING
from tuimon.core.corrections import CorrectionError, breaks_in_file, corrections_of, load, record, undo
from tuimon.core.engine.monitor import Monitor
from tuimon.core.inference.format_keys import digest
from tuimon.core.settings import Settings, SettingsError, as_toml, parse_settings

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


FOLDS = b"".join(
    lines("iter {n}/4 loss {loss}", [1 / (4 * fold + n) for n in range(1, 5)]) for fold in range(4)
)


def sizes(path):
    return [len(loss_of(run)) for run in sorted(tuimon.load(path), key=lambda run: run.first_line)]


def offered(path):
    runs = tuimon.load(path)
    return [(each.kind, each.begins_run, each.count, each.line) for each in breaks_in_file(runs[0], runs)]


def test_one_correction_splits_at_every_break_of_a_kind_in_that_file_alone(tmp_path):
    path = written(tmp_path / "a.log", FOLDS)
    assert offered(path) == [("restart", False, 3, 5)]
    record(run_of(path), "split_breaks", "restart")
    assert (sizes(path), offered(path)) == ([4] * 4, [("restart", True, 3, 5)])
    assert sizes(written(tmp_path / "b.log", FOLDS)) == [16]
    record(max(tuimon.load(path), key=lambda run: run.first_line), "join_runs")
    assert sizes(path) == [4, 4, 8]


@pytest.mark.parametrize(("kind", "expected"), [("restart", [12, 4]), ("launch", [4, 4, 8]), ("any", [16])])
def test_one_correction_joins_at_the_breaks_of_one_kind_or_of_any(tmp_path, kind, expected):
    path = written(tmp_path / "a.log", LOG * 3 + b"Start training\n" + LOG)
    assert [each[:3] for each in offered(path)] == [
        ("restart", True, 2),
        ("launch", True, 1),
        ("any", True, 3),
    ]
    record(tuimon.load(path)[0], "join_breaks", kind)
    assert sizes(path) == expected


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("repeat", lines("epoch 2.5 loss {loss}"), [1] * 4),
        (
            "epoch",
            lines("epoch 1 step {step} loss {loss}") + lines("epoch 2 step {step} loss {loss}"),
            [4, 4],
        ),
        ("rewind", lines("step {step} loss {loss}", FALLING[:9]) + b"step 30 loss 0.1\n", [9, 1]),
    ],
)
def test_each_kind_of_break_can_be_split_at_by_the_toml(tmp_path, kind, text, expected):
    path = written(tmp_path / "a.log", text)
    assert offered(path)[0][:3] == (kind, False, len(expected) - 1)
    (tmp_path / "tuimon.toml").write_text(f'[breaks]\n{kind} = "split"\n')
    assert sizes(path) == expected


@pytest.mark.parametrize(("action", "kind"), [("split_breaks", "any"), ("join_breaks", "fold")])
def test_a_kind_of_break_that_cannot_be_read_so_is_refused(tmp_path, action, kind):
    with pytest.raises(CorrectionError, match="no kind of break"):
        record(run_of(written(tmp_path / "a.log")), action, kind)
    with pytest.raises(SettingsError, match=f"breaks: '{kind}'"):
        parse_settings(f'[breaks]\n{kind} = "{action.partition("_")[0]}"'.encode(), "tuimon.toml")


def test_a_number_of_other_lines_is_added_to_the_loss_and_printed_as_toml(tmp_path):
    text = lines("warm step {step} nll {loss}") + lines("step {step} loss {loss} aux 1.{n}", FALLING)
    path = written(tmp_path / "a.log", text)
    with pytest.raises(CorrectionError, match="own line"):
        record(run_of(path), "add_to_loss", "aux")
    record(run_of(path), "add_to_loss", "nll")
    assert sizes(path) == [4, len(FALLING)]
    record(tuimon.load(path)[0], "join_breaks", "launch")
    toml = as_toml(Settings().with_corrections(load().corrections))
    store().unlink()
    (tmp_path / "tuimon.toml").write_text(toml)
    assert loss_of(run_of(path)).value.tolist() == [*LOSSES, *FALLING]


def test_a_stage_that_counts_epochs_keeps_them_when_it_is_added_to_a_loss_that_counts_steps():
    text = lines("epoch {n} nll {loss}", FALLING[:20]) + lines("step {step} loss {loss}")
    drafts = read(text, Settings(loss="loss", loss_also=("nll",)))
    assert [steps(each)["loss"] for each in drafts] == [[*range(1, 21)], [10, 20, 30, 40]]


def test_lines_that_are_added_to_the_loss_stand_at_the_counter_that_all_of_them_print():
    text = "".join(
        f"epoch {n} cost {1 / n:.3f}\n" if n % 3 else f"epoch {n} step 1/5 nll {1 / n:.3f}\n"
        for n in range(1, 13)
    )
    assert steps(only(text, Settings(loss="cost", loss_also=("nll",)))) == {"cost": list(range(1, 13))}


def stored_as(key, **fields):
    """The store with one correction, under a key that is given rather than worked out."""
    header, *_ = store().read_text().splitlines()
    store().write_text(f"{header}\n{json.dumps({'key': key, 'to': '', 'offset': 0, **fields})}\n")


def test_a_correction_outlasts_a_change_in_how_its_line_is_read(tmp_path):
    path = written(tmp_path / "a.log")
    record(run_of(path), "hide", "aux")
    (stored,) = load().corrections
    # This digest is of the line's words, and must be the same in every version.
    assert stored.text_key == "6d7defaa8ca117fb"
    stored_as("0" * 16, action="loss", name="aux", text_key=stored.text_key)
    assert loss_of(run_of(path)).name == "aux"


def test_a_correction_of_one_table_does_not_reach_another_with_like_rows(tmp_path):
    rows = lines("INFO {n} {loss} 1.{n}")
    record(run_of(written(tmp_path / "a.log", b"INFO epoch loss aux\n" + rows)), "hide", "loss")
    assert "loss" in curves(run_of(written(tmp_path / "b.log", b"INFO epoch loss acc\n" + rows)))


def test_a_split_outlasts_a_reader_that_finds_numbers_on_an_earlier_line(tmp_path):
    path = written(tmp_path / "a.log", b"width 64\n" + lines("step {step} loss {loss}"))
    run = run_of(path)
    record(run, "hide", "loss")
    key = digest(os.path.realpath(path), (len(b"width 64\n"), "step 10 loss 0.9"))
    assert key != run.file_key
    stored_as(key, action="split_runs", name="", offset=int(loss_of(run).offset[2]))
    assert len(tuimon.load(path)) == 2


def test_corrections_from_two_logs_of_one_format_add_up(tmp_path):
    paths = written(tmp_path / "a.log"), written(tmp_path / "b.log", LOG.replace(b"step", b"INFO step"))
    first, second = map(run_of, paths)
    record(first, "hide", "aux")
    record(second, "hide", "seen")
    assert all({"aux", "seen"}.isdisjoint(curves(run_of(path))) for path in paths)


@pytest.mark.parametrize(("one", "other"), [("f1", "r2"), ("top1", "top5"), ("P", "R"), ("acc@1", "acc@5")])
def test_lines_that_differ_in_a_short_name_are_other_formats(tmp_path, one, other):
    line = "epoch {n} loss {loss} %s 0.{n}"
    record(run_of(written(tmp_path / "a.log", lines(line % one))), "hide", "loss")
    assert "loss" in curves(run_of(written(tmp_path / "b.log", lines(line % other))))
