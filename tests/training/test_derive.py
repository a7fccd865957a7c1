"""Labels that a console gets from its own tracker's file, and the fitted rivals of the rules."""

import json
import subprocess

import pytest

from training.__main__ import main
from training.rivals import breaks, splits, steps
from training.rivals.comparison import compare
from training.rivals.reading import ParsedLog
from training.truth import RestoredLog

LOSSES = [3 / (n + 0.37) for n in range(1, 21)]
CONSOLE = "".join(
    f"it {n} fit {loss:.4f} other {loss + 0.01:.4f}\nheld {1.1 * loss:.3f}\n" for n, loss in enumerate(LOSSES)
)


@pytest.fixture
def derive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clone = tmp_path / "clones" / "owner-a+logs"
    clone.mkdir(parents=True)
    (clone / "job.out").write_text(CONSOLE)
    (clone / "idle.out").write_text("waiting 1.5\n")
    state = [{"step": n, "loss": loss, "eval_loss": 1.1 * loss} for n, loss in enumerate(LOSSES)]
    (clone / "trainer_state.json").write_text(json.dumps({"global_step": 19, "log_history": state}, indent=2))
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add a job"]):
        subprocess.run([*git, *command], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    options = ["--labels", ".", "--clones", "clones"]
    return lambda console: main(["derive", "owner-a/logs", commit, console, "trainer_state.json", *options])


def test_the_printed_numbers_that_the_tracker_stores_are_labelled_and_scored(derive, tmp_path, capsys):
    assert derive("job.out") == 0
    (entry,) = json.loads((tmp_path / "owner-a+logs.json").read_text())["logs"]
    labels = [(each["label"], each["role"], each["split"]) for each in entry["truth"]["series"]]
    assert (labels, entry["tracker"]) == (
        [("fit", "loss", "train"), ("held", "metric", "val")],
        "trainer_state.json",
    )
    assert main(["restore", "corpus", "--labels", ".", "--clones", "clones"]) == 0
    assert main(["score", "corpus/development", "-v"]) == 0
    assert "loss 1/1" in capsys.readouterr().out


def test_a_console_is_not_labelled_twice_nor_without_a_stored_series(derive, capsys):
    assert [derive("job.out"), derive("job.out"), derive("idle.out")] == [0, 1, 1]
    errors = capsys.readouterr().err
    assert "labelled already" in errors
    assert "prints no series" in errors


def parsed_log(folder, owner):
    text = "".join(
        f"step {10 * n + 10} loss {loss:.4f}\n" + (f"f1: 0.{n + 10}\n" if n % 4 == 3 else "")
        for n, loss in enumerate(LOSSES)
    )
    path = folder / f"{owner}+logs.log"
    path.write_text(text)
    series = [
        {
            "role": "loss",
            "split": "train",
            "label": "loss",
            "pattern": r"step (?P<step>\d+) loss (?P<value>\S+)",
        },
        {"role": "metric", "split": "val", "label": "f1", "pattern": r"f1: (?P<value>\S+)"},
    ]
    return ParsedLog.of(RestoredLog(path, {"runs": 1, "series": series}), text.encode())


def test_the_rivals_examples_have_the_labelled_or_the_spliced_answers(tmp_path):
    log = parsed_log(tmp_path, "a")
    assert [each.right for each in splits.examples(log)] == [[True]]
    (step,) = steps.examples(log)
    assert [row["own line"] for row, is_right in zip(step.rows, step.right, strict=True) if is_right] == [
        True
    ]
    assert [each.right.index(True) for each in breaks.examples(log)] == [2, 3]


@pytest.mark.slow
def test_rules_and_rivals_are_compared_on_owners_that_a_fit_left_out(tmp_path):
    results = list(compare([parsed_log(tmp_path, owner) for owner in "abcd"]))
    assert results[:2] == ["splits, real: rules 4, model 4, of 4", "steps, real: rules 4, model 4, of 4"]
    assert results[-1] == "breaks, real: rules 4, model 4, of 4"
