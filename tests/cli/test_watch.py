"""`tuimon watch`, as a real process."""

import json
import shlex
import subprocess
from contextlib import contextmanager

import pytest

from tests.cli.calling import TUIMON, started
from tests.diagnosis.logs import raised, training, written
from tests.engine.watching import eventually

pytestmark = pytest.mark.slow

OOM = raised("RuntimeError: CUDA out of memory.")


@contextmanager
def watching(folder, *flags):
    """Gives the process, and functions for its events and its messages so far."""
    out, err = folder.parent / "out", folder.parent / "err"
    with (
        out.open("w") as stdout,
        err.open("w") as stderr,
        started("watch", folder, *flags, stdout=stdout, stderr=stderr) as process,
    ):
        eventually(lambda: "watching" in err.read_text())
        yield process, lambda: [json.loads(line) for line in out.read_text().split("\n")[:-1]], err.read_text


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_death_is_told_once_with_its_run_and_history_is_not(logs):
    log = written(logs / "live.log", training(), age=0)
    seen = logs.parent / "seen"
    with watching(logs, "--on", "failed", "--exec", f"cat >> {shlex.quote(str(seen))}") as (
        process,
        events,
        _,
    ):
        append(log, training(31, 33) + raised("ValueError: $(touch hacked) `touch hacked`; touch hacked"))
        eventually(lambda: seen.exists() and seen.read_text().endswith("\n"))
        process.terminate()
        assert process.wait() == 143
        (event,) = events()
    assert (event["kind"], event["step"], event["schema"]) == ("fail", 33, 1)
    assert (event["run"]["name"], event["run"]["cause"]) == ("live", "exception")
    assert json.loads(seen.read_text()) == event
    assert not (logs.parent / "hacked").exists()


def test_a_failing_or_hanging_command_is_reported_and_the_watch_goes_on(logs):
    log = written(logs / "live.log", training(), age=0)
    flags = "--on", "checkpoint", "--exec", "grep -q first.pt && exit 3; sleep 60", "--exec-timeout", 2
    with watching(logs, *flags) as (_, events, messages):
        append(log, "Saved model to out/first.pt\n" + training(31, 32) + "Saved model to out/second.pt\n")
        eventually(lambda: "exit code 3" in messages() and "timed out after 2 s" in messages())
        append(log, training(33, 34) + "Saved model to out/third.pt\n")
        assert eventually(lambda: events()[2:])[0]["text"] == "Saved model to out/third.pt"


def test_a_stream_is_all_news_and_its_end_ends_the_watch():
    def told(log):
        argv = [*TUIMON, "watch", "-", "--on", "fail,stop", "--exec", "echo called"]
        done = subprocess.run(argv, input=log, capture_output=True, text=True, timeout=60, check=True)
        return [json.loads(line)["kind"] for line in done.stdout.splitlines()], done.stderr.count("called")

    assert told(training() + OOM) == (["fail"], 1)
    assert told(training()) == (["stop"], 1)


def test_a_rule_that_names_no_series_is_reported(logs):
    with watching(logs, "--alert", "kl>1", "--alert", "loss>9") as (_, _, messages):
        assert [line for line in messages().splitlines() if "rule" in line] == [
            "tuimon: rule 'kl>1': no run has logged kl so far"
        ]
