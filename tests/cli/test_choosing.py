"""Filters, sorting, tables of results and thinned exports."""

import csv
import json
import math

import pytest

import tuimon as api
from tests.diagnosis.logs import training, written


def names(tuimon, *argv):
    return [run["name"] for run in json.loads(tuimon(*argv).out)["runs"]]


@pytest.mark.parametrize("command", [["ls", "--json"], ["check", "--json"], ["export"]], ids=" ".join)
def test_filter_and_since(tuimon, logs, command):
    written(logs / "new.log", training(), age=3600)
    assert names(tuimon, *command, "--filter", "lr>0.01") == ["bad"]
    assert names(tuimon, *command, "--since", "2h") == ["new"]
    assert names(tuimon, *command, "--since", "2h", "--filter", "failed") == []


@pytest.mark.parametrize(
    ("key", "order"),
    [
        ("loss", ["good", "bad", "early"]),
        ("objective", ["good", "bad", "early"]),
        ("lr", ["good", "bad", "early"]),
        ("status", ["bad", "early", "good"]),
        ("age", ["early"]),
    ],
)
def test_sort(tuimon, logs, key, order):
    written(logs / "early.log", training(last=9), age=0)
    assert names(tuimon, "ls", "--json", "--sort", key)[: len(order)] == order


def test_a_sorted_table_shows_what_it_is_sorted_by(tuimon, logs):
    heading, best, _ = tuimon("ls", "--sort", "loss").out.splitlines()
    assert (heading.endswith("BEST LOSS"), best.split()[-1]) == (True, "0.4128")


def test_tables_of_results_keep_text_as_text(tuimon, logs):
    (logs / "bad.log").rename(logs / "=a|b_$c.log")
    rows = list(csv.reader(tuimon("ls", "--format", "csv").out.splitlines()))
    assert rows[:2] == [
        ["run", "status", "step", "best loss", "lr"],
        ["'=a|b_$c", "failed", "30", "1.1538", "0.1"],
    ]
    assert r"| =a\|b\_\$c | failed | 30 | 1.154 | 0.1 |" in tuimon("ls", "--format", "markdown").out
    assert r"=a\textbar{}b\_\$c & failed & 30 & 1.154 & 0.1 \\" in tuimon("ls", "--format", "latex").out


def test_json_holds_the_lines_of_evidence(tuimon, logs):
    evidence = json.loads(tuimon("ls", "--json").out)["runs"][0]["evidence"]
    log = (logs / "bad.log").read_text().splitlines()
    assert any("out of memory" in each["text"] for each in evidence["lines"])
    assert all(log[each["line"] - 1] == each["text"] for each in evidence["lines"])


@pytest.fixture
def spiky(tmp_path):
    odd = {1234: 9.5, 3000: math.nan}
    losses = {step: odd.get(step, 2 + 1 / step + step % 7 / 100) for step in range(1, 5001)}
    lines = (f"step {step} loss {loss:.5f} grad_norm 0.{step} lr 0.1\n" for step, loss in losses.items())
    return written(tmp_path / "a.log", *lines, "step 5000 eval_loss 2.5\n")


@pytest.mark.parametrize("most", [5, 6, 50])
def test_a_thinned_export_keeps_the_ends_the_spike_and_the_nan(tuimon, spiky, most):
    (run,) = json.loads(tuimon("export", spiky, "--series", "loss", "--max-points", most).out)["runs"]
    (series,) = run["series"]
    points = dict(zip(series["step"], series["value"], strict=True))
    assert most - 3 <= len(points) <= most
    assert (min(points), max(points), points[1234], points[3000]) == (1, 5000, 9.5, "nan")
    assert "spike" in [event["kind"] for event in run["findings"]]


def test_series_are_chosen_by_meaning_or_by_pattern(tuimon, spiky):
    (run,) = json.loads(tuimon("export", spiky, "--series", "val_loss,grad*").out)["runs"]
    assert {series["name"] for series in run["series"]} == {"eval_loss", "grad_norm"}


def test_a_run_gives_its_series_in_any_spelling(spiky):
    (run,) = api.load(spiky)
    found = [run[name].name for name in ("loss", "train/loss", "val_loss", "eval_loss", "grad norm")]
    assert found == ["loss", "loss", "eval_loss", "eval_loss", "grad_norm"]
    assert ("lr" in run, "bleu" in run) == (True, False)
    with pytest.raises(KeyError, match="grad_norm"):
        run["bleu"]
    assert repr(run["val_loss"]) == "<Series 'eval_loss' (val): 1 point, last 2.500>"
    assert (run.verdict in repr(run), len(repr(run)) < 300) == (True, True)


@pytest.mark.slow
def test_frames_hold_what_the_csv_holds(tuimon, logs):
    runs = api.load(logs)
    rows = list(csv.DictReader(tuimon("export", logs, "--format", "csv").out.splitlines()))
    frame = api.to_pandas(runs)
    assert list(frame.columns) == list(rows[0]) == list(api.to_pandas([]).columns)
    assert list(frame["value"]) == [float(row["value"]) for row in rows]
    assert list(frame["run"]) == [row["run"] for row in rows]
    assert list(runs[0].to_pandas()["step"]) == list(range(1, 31))
