"""What each command prints."""

import csv
import json
import os
import pty
import subprocess

import pytest

from tests.cli.calling import TUIMON, started
from tests.diagnosis.logs import training, written
from tuimon.cli import output
from tuimon.core.diagnosis import diagnoser
from tuimon.demo import Demo


def words(text):
    return [line.split() for line in text.splitlines()]


def test_ls_is_a_table_and_so_is_the_app_without_a_terminal(tuimon, logs):
    table = tuimon("ls", "logs")
    assert (table.code, table.err) == (0, "")
    assert words(table.out) == [
        ["STATUS", "RUN", "STEP", "DONE", "ETA", "WRITTEN", "LATEST"],
        ["failed", "(oom)", "bad", "30", "30%", "-", "30d0h", "ago", "loss", "1.154"],
        ["finished", "good", "100", "100%", "-", "30d0h", "ago", "loss", "0.4128"],
    ]
    assert tuimon("logs") == tuimon() == table


def test_an_empty_folder_says_so_and_is_no_error(tuimon, tmp_path):
    assert tuimon("check", tmp_path) == (0, "", f"tuimon: no runs in {tmp_path}\n")
    assert json.loads(tuimon("export", tmp_path).out) == {"schema": 1, "runs": [], "skipped": []}


def test_csv_has_a_row_for_each_point(tuimon, logs):
    rows = list(csv.DictReader(tuimon("export", "logs", "--format", "csv").out.splitlines()))
    assert len(rows) == 130
    assert list(rows[0]) == [
        "run",
        "run_id",
        "series",
        "role",
        "split",
        "device",
        "step",
        "epoch",
        "time",
        "value",
    ]
    assert [rows[0][name] for name in ("run", "series", "step", "epoch", "value")] == [
        "bad",
        "loss",
        "1",
        "",
        "4.5",
    ]


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        (["logs"], 1),
        (["logs/good.log"], 0),
        (["logs", "--on", "nan,stalled"], 0),
        (["logs", "--on", "oom"], 1),
        (["logs", "--on", "fail"], 1),
        (["logs/good.log", "--on", "Checkpoint"], 1),
    ],
)
def test_check_exits_1_for_what_counts(tuimon, logs, argv, code):
    assert tuimon("check", *argv).code == code


def test_check_gives_each_verdict_and_counts_a_stall(tuimon, logs):
    assert "✖ bad   failed at step 30: CUDA out of memory on rank 3\n✔ good  finished" in tuimon("check").out
    assert tuimon("check", written(logs / "hung.log", training(pace=2), age=3600)).code == 1


def test_show_reports_verdict_chart_events_and_the_lines_around_a_failure(tuimon, logs):
    report = tuimon("show", "logs/bad.log").out
    assert "✖ failed at step 30: CUDA out of memory on rank 3" in report
    assert any("⠀" < char <= "⣿" for char in report)
    assert "≡ traceback" in report
    assert "logs/bad.log:37\n" in report
    assert "  [rank3]:     step()\n> [rank3]: torch.OutOfMemoryError: CUDA out of memory.\n" in report


def test_show_names_the_ranks_of_a_hang_and_the_checkpoint_to_resume_from(tuimon, logs):
    text = ""
    for step in range(1, 31):
        ranks = [rank for rank in range(4) if rank != 2 or step <= 27]
        text += "".join(f"[rank{rank}] step {step}/100 loss {1 / step + rank / 99:.4f}\n" for rank in ranks)
        if step in (10, 20):
            text += f"step {step} val_loss {step / 10}\nSaving model checkpoint to out/checkpoint-{step}\n"
    report = tuimon("show", written(logs / "hung.log", text, age=3600)).out
    rows = [" ".join(row.split()) for row in report.splitlines()]
    assert "2 27 fell silent first, 3 steps behind" in rows
    assert "0-1, 3 30" in rows
    assert "resume from out/checkpoint-20 (step 20, score 2.000" in " ".join(rows)
    assert "best out/checkpoint-10 (step 10, score 1.000" in " ".join(rows)


@pytest.mark.parametrize("command", ["ls", "show", "check", "diff"])
def test_ascii_means_ascii(tuimon, logs, command):
    assert tuimon(command, "logs", "--ascii").out.isascii()


def test_diff_compares_settings_metrics_at_one_step_and_speed(tuimon, logs):
    result = tuimon("diff", "logs/good.log", "logs/bad.log")
    rows = words(result.out)
    assert [row[:2] for row in rows[:2]] == [["A", "good"], ["B", "bad"]]
    assert ["lr", "0.001", "0.1"] in rows
    assert "batch_size" not in result.out
    assert ["loss", "30", "1.154", "1.154"] in rows
    assert ["speed", "(steps/s)", "0.5000", "0.2500", "-50.0%", "A"] in rows


def test_diff_at_a_step_gives_no_value_for_a_run_that_did_not_reach_it(tuimon, tmp_path):
    for name, steps in (("long", 40), ("short", 20)):
        text = "".join(f"step {step} loss {steps / step:.3f}\n" for step in range(1, steps + 1))
        (tmp_path / f"{name}.log").write_text(text)
    paths = str(tmp_path / "long.log"), str(tmp_path / "short.log")
    assert ["loss", "10", "4.000", "2.000", "-50.0%", "B"] in words(tuimon("diff", *paths, "--at", "10").out)
    late = tuimon("diff", *paths, "--at", "32").out
    assert ["loss", "32", "1.250", "–"] in words(late) and "B has not reached step 32." in late
    assert "expected a step" in tuimon("diff", *paths, "--at", "nan").err


@pytest.mark.slow
def test_the_demo_shows_each_fate_and_cleans_up(tuimon, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    rows = words(tuimon("demo").out)[1:]
    assert len(rows) == 8
    assert {row[0] for row in rows} == {"running", "stalled", "failed", "finished"}
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_demo_has_a_forecast_and_a_run_to_stop(tuimon, tmp_path):
    Demo(tmp_path / "demo")
    assert "heading for" in tuimon("show", str(tmp_path / "demo/sweep/lr3e-4.log")).out
    (row,) = words(tuimon("ls", str(tmp_path / "demo"), "--filter", "advice:stop").out)[1:]
    assert "sweep/lr1e-3" in row


def test_a_bug_marks_its_run_and_the_debug_log_has_the_details(tuimon, logs, monkeypatch):
    def broken(case):
        raise ZeroDivisionError

    monkeypatch.setattr(diagnoser, "DETECTORS", (broken,))
    result = tuimon("ls", "logs/good.log", "--debug-log", "debug.txt")
    assert result.code == 0
    assert result.err.startswith("tuimon: logs/good.log: a bug in tuimon's")
    assert len(result.err.splitlines()) == 1
    assert "in broken\n    raise ZeroDivisionError" in (logs.parent / "debug.txt").read_text()
    assert "Traceback" not in tuimon("ls", "logs/good.log").err


@pytest.mark.slow
def test_export_into_a_closed_pipe_ends_quietly(tmp_path):
    log = written(tmp_path / "long.log", training(last=20_000, total=None))
    with started("export", log, "--format", "csv", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"run,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.slow
def test_check_works_with_its_output_closed(logs):
    done = subprocess.run(
        ["sh", "-c", '"$@" >&-', "sh", *TUIMON, "check", "logs/good.log"], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_current_folder_that_is_gone_is_named(tmp_path):
    done = subprocess.run(
        ["sh", "-c", 'mkdir a; cd a; rmdir ../a; "$@"', "sh", *TUIMON], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stderr) == (2, b"tuimon: the current folder: No such file or directory\n")


def test_progress_shows_on_a_terminal_once_work_is_long_and_is_wiped(monkeypatch):
    screen, terminal = pty.openpty()
    clock = [0.0]
    with open(terminal, "w") as stderr, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr("sys.stderr", stderr)
        patch.setattr(output.time, "monotonic", lambda: clock[0])
        with output.ProgressLine() as progress:
            progress(0.1)
            clock[0] = 1
            progress(0.4)
        shown = b""
        while not shown.endswith(b"[K"):
            shown += os.read(screen, 100)
    os.close(screen)
    assert shown == b"\rtuimon: reading  40%\r\x1b[K"


def test_ls_names_a_breakdown_that_the_status_does_not_show(tuimon, tmp_path):
    losses = [
        *(2 + 9 / step + step % 3 / 100 for step in range(1, 201)),
        *(3 + step / 9 for step in range(200)),
    ]
    log = tmp_path / "a.log"
    log.write_text("".join(f"step {step}/900 loss {loss:.4f}\n" for step, loss in enumerate(losses, 1)))
    row = tuimon("ls", str(log)).out.splitlines()[1]
    assert row.startswith("running") and row.endswith("loss 25.11 (diverged)")
