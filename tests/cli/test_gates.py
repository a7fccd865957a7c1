"""`check` and `wait`, as scripts use them."""

import json
import subprocess

import pytest

from tests.cli.calling import started
from tests.cli.sweep import write_sweep
from tests.diagnosis.logs import raised, training, written


@pytest.mark.parametrize(
    ("query", "code"),
    [("finished loss<0.5", 0), ("finished loss<0.1", 1), ("running", 1), ("finished val_loss<9", 1)],
)
def test_require(tuimon, logs, query, code):
    assert tuimon("check", "logs/good.log", "--require", query).code == code


def test_check_as_json_says_what_each_run_lacks(tuimon, logs):
    result = tuimon("check", "logs", "--json", "--require", "finished lr<1")
    document = json.loads(result.out)
    assert set(document) == {"schema", "ok", "exit_code", "problems", "runs"}
    assert (result.code, document["ok"], document["exit_code"]) == (1, False, 1)
    told = [(run["ok"], run["unmet"], [event["kind"] for event in run["events"]]) for run in document["runs"]]
    assert told == [(False, ["finished"], ["fail"]), (True, [], [])]


def test_only_strict_minds_an_empty_folder(tuimon, tmp_path):
    assert [tuimon("check", tmp_path, *flags).code for flags in ([], ["--strict"])] == [0, 3]


def test_only_strict_minds_a_log_that_cannot_be_read(tuimon, logs):
    (logs / "bad.log").unlink()
    assert tuimon("check", "logs", "--strict").code == 0
    (logs / "cut.log.gz").write_bytes(b"\x1f\x8b\x08\x00" + b"\xff" * 99)
    calls = ([], ["--strict"], ["--strict", "--filter", "good"])
    assert [tuimon("check", "logs", *flags).code for flags in calls] == [0, 3, 3]


def test_wait_returns_at_once_for_runs_that_have_ended(tuimon, logs):
    assert tuimon("wait", "logs/good.log", "--timeout", "0").code == 0
    assert tuimon("wait", "logs", "--filter", "lr<0.01").code == 0
    result = tuimon("wait", "logs")
    assert (result.code, "out of memory" in result.out) == (1, True)


def test_wait_gives_up_on_a_live_run_and_on_an_empty_folder(tuimon, tmp_path):
    assert tuimon("wait", tmp_path, "--timeout", "0.1").code == 124
    written(tmp_path / "a.log", training(), age=0)
    assert tuimon("wait", tmp_path, "--timeout", "0.1").code == 124


def test_until_a_failure_does_not_wait_for_the_others(tuimon, logs):
    written(logs / "live.log", training(), age=0)
    assert tuimon("wait", "logs", "--until", "failed", "--timeout", "60").code == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "then", "code"),
    [
        ([], training(first=31, last=100), 0),
        ([], raised("ValueError: no"), 1),
        (["--until", "checkpoint"], "Saved checkpoint to out/b.pt\n", 0),
    ],
    ids=["finish", "fail", "checkpoint"],
)
def test_wait_follows_a_live_run(tmp_path, flags, then, code):
    log = written(tmp_path / "a.log", "Saved checkpoint to out/a.pt\n", training(), age=0)
    with started("wait", log, *flags, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stderr.readline() == b"tuimon: waiting for 1 run\n"
        with log.open("a") as file:
            file.write(then)
        assert process.wait(60) == code


@pytest.mark.slow
def test_a_brief_of_60_runs_is_short_and_leads_with_the_failures(tuimon, tmp_path):
    text = tuimon("show", "--brief", write_sweep(tmp_path)).out
    lines = text.splitlines()
    assert lines[:2] == ["60 runs: 3 failed, 57 finished", "Needs attention"]
    assert [line.split()[0] for line in lines[2:5]] == ["trial-5", "trial-31", "trial-44"]
    assert ("out of memory" in lines[2], "KeyError" in lines[4]) == (True, True)
    assert lines[5:7] == ["Best val_loss, of 60 runs", "  1.188  trial-27 (lr=0.001 width=128): finished"]
    assert "  width: 64, 128, 256, 512" in lines
    assert len(text + tuimon("--help").out + tuimon("show", "--help").out) < 8000


def test_a_rule_that_names_no_series_is_reported_and_fails_a_strict_check(tuimon, logs):
    call = ["check", "logs/good.log", "--on", "rule", "--alert"]
    assert tuimon(*call, "loss>9", "--strict")[::2] == (0, "")
    message = "tuimon: rule 'los>9': no run has logged los so far; try loss\n"
    assert tuimon(*call, "los>9")[::2] == (0, message)
    assert tuimon(*call, "los>9", "--strict")[::2] == (3, message)
    assert tuimon("wait", "logs/good.log", "--alert", "los>9")[::2] == (0, message)


def test_a_configured_rule_may_be_meant_for_other_runs(tuimon, logs):
    (logs / "tuimon.toml").write_text('alerts = ["kl>1"]\n')
    result = tuimon("check", "logs/good.log", "--strict")
    assert (result.code, "no run has logged kl" in result.err) == (0, True)


@pytest.mark.parametrize("command", [["ls"], ["show"], ["show", "--brief"], ["export"]], ids=" ".join)
def test_a_command_that_reads_once_reports_a_rule_that_names_no_series(tuimon, logs, command):
    (logs / "tuimon.toml").write_text('alerts = ["los>9", "loss>9"]\n')
    result = tuimon(*command, "logs/good.log")
    assert result[::2] == (0, "tuimon: rule 'los>9': no run has logged los so far; try loss\n")
    assert "los>9" not in result.out


def test_a_rule_that_only_an_unlisted_run_can_meet_is_not_reported(tuimon, logs):
    lines = (f"step {n} loss {9 / n:.3f} objective/kl 0.{n}\n" for n in range(1, 30))
    (logs / "rl.log").write_text("".join(lines))
    assert "rule" not in tuimon("ls", "logs", "--alert", "kl>1", "--filter", "good").err
    assert " rl " in tuimon("ls", "logs", "--filter", "kl>0.1").out
