"""Which rank a hang or a failure points to, and which checkpoints are left."""

from dataclasses import replace

import numpy as np
import pytest

import tuimon
from tests.diagnosis.curves import LONG_AGO, diagnosed, draft, falling, series
from tests.diagnosis.logs import events, raised, read, stamp, tally, training, written
from tuimon.core.analysis.metrics import main_metric
from tuimon.core.diagnosis import Diagnoser
from tuimon.core.draft import Note
from tuimon.core.vocabulary.details import checkpoint_path

OOM = "torch.OutOfMemoryError: CUDA out of memory."
GLOO = "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 9000ms for recv operation"
RESET = "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.1]:80"


def ranks(*last_steps):
    return "".join(
        f"{stamp(5 * step)}[rank{rank}] step {step}/100 loss {5 / (1 + step / 9) + rank / 100:.4f}\n"
        for step in range(1, max(last_steps) + 1)
        for rank, last in enumerate(last_steps)
        if step <= last
    )


def on(exception, *numbers):
    return "".join(raised(exception, f"[rank{number}]: ") for number in numbers)


@pytest.mark.parametrize(
    ("log", "suspects"),
    [
        (ranks(30, 30, 27, 29), (2,)),
        (ranks(30, 30, 29, 29), ()),
        (ranks(30, 30) + on(GLOO, 0), (1,)),
        (ranks(30, 30, 30, 30) + on(GLOO, 0, 1, 2), (3,)),
        (ranks(30, 30, 30, 30) + on(GLOO, 0), ()),
        (ranks(30, 30, 30, 30) + on(GLOO, 0, 1, 2, 3), ()),
        (ranks(29, 30, 30) + on(GLOO, 0, 2), (1,)),
        (training() + on(GLOO, 0, 1, 3), (2,)),
        (training() + on("RuntimeError: Ranks 2, 5 failed to pass monitoredBarrier in 9 ms", 0), (2, 5)),
        (ranks(30, 30, 30) + on(RESET, 0) + on(OOM, 2) + on(RESET, 1), (2,)),
        (ranks(30, 30) + on(OOM, 0, 1), ()),
        (training() + "srun: error: n4: task 5: Segmentation fault\n", (5,)),
        (ranks(100, 100, 90), ()),
    ],
    ids=range(13),
)
def test_the_evidence_points_to_a_rank_but_never_to_one_that_waited(tmp_path, log, suspects):
    assert read(tmp_path, log).suspect_ranks == suspects


def test_each_rank_has_a_row_and_the_verdict_names_who_fell_silent_first(tmp_path):
    run = read(tmp_path, ranks(30, 27, 30))
    assert [(row.rank, row.step, row.last_write - run.ranks[0].last_write) for row in run.ranks] == [
        (0, 30, 0),
        (1, 27, -15),
        (2, 30, 0),
    ]
    assert "rank 1 fell silent first, at step 27" in run.verdict


def test_a_timeout_is_not_put_on_the_rank_that_reports_it(tmp_path):
    run = read(tmp_path, ranks(30, 30), on(GLOO, 0))
    assert run.verdict == "failed at step 30: collective timeout; rank 0 waited for rank 1"


@pytest.mark.parametrize(
    ("last_line", "activity"),
    [
        ("Saving checkpoint to out/a.pt", "saving a checkpoint"),
        ("***** Running Evaluation *****", "evaluating"),
        ("Saved checkpoint to out/a.pt", None),
        ("Saving checkpoint to out/b.pt\nRemoved old checkpoint out/a.pt", None),
    ],
)
def test_a_stalled_run_says_what_it_was_doing(tmp_path, last_line, activity):
    run = read(tmp_path, training(), last_line + "\n", age=3600)
    assert run.status == "stalled"
    assert run.verdict.endswith(f"last seen {activity}") if activity else "last seen" not in run.verdict


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("Saving model checkpoint to out/checkpoint-500", "out/checkpoint-500"),
        ("Model weights saved in ./out/checkpoint-500/model.safetensors", "./out/checkpoint-500"),
        ("Deleting older checkpoint [out/checkpoint-5] due to args.save_total_limit", "out/checkpoint-5"),
        ("saving model to 'a/epoch=3-step=80.ckpt' as top 1", "a/epoch=3-step=80.ckpt"),
        ("val/loss improved, saving model to best.keras.", "best.keras"),
        ("saved checkpoint path=/data/run7 (took 3 s)", "/data/run7"),
        ("模型已保存至：runs/a.pth", "runs/a.pth"),
        ("Epoch 3/10: saving model, val/loss 0.31", None),
        ("Save G/D models.", None),
        ("Saving optimizer state to out/optimizer.pt", None),
    ],
)
def test_the_path_of_a_checkpoint_is_found(line, path):
    assert checkpoint_path(line) == path


def overfitting(kept):
    """Validation is best at step 40. Each save deletes the one that is `kept` saves older."""
    for step in range(10, 130, 10):
        yield training(step - 9, step, None)
        yield f"step {step} val_loss {1 + ((step - 40) / 90) ** 2:.4f}\n"
        yield f"Saved model checkpoint to out/checkpoint-{step}\n"
        if step > 10 * kept:
            yield f"Deleting older checkpoint [out/checkpoint-{step - 10 * kept}] due to the limit\n"


def test_checkpoints_are_listed_and_overfit_never_names_a_deleted_one(tmp_path):
    run = read(tmp_path, *overfitting(kept=2))
    assert [(each.step, each.exists) for each in run.checkpoints[-3:]] == [
        (100, False),
        (110, None),
        (120, None),
    ]
    assert (run.checkpoints[3].path, run.checkpoints[3].score) == ("out/checkpoint-40", 1)
    assert [each.step for each in run.checkpoints if each.is_best or each.is_resume_point] == [110, 120]
    assert events(run, "overfit")[0].text.endswith("best checkpoint left is out/checkpoint-110, at step 110")
    assert tally(run, "checkpoint") == 12


def saves(*steps):
    return tuple(Note(kind="checkpoint", text=f"Saved out/step_{step}.pt", step=step) for step in steps)


def test_the_disk_has_the_last_word_on_what_exists():
    run, diagnoser = draft(series("loss", falling()), notes=saves(1000, 2000)), Diagnoser()
    on_disk = {"out/step_1000.pt": True, "out/step_2000.pt": True}
    liveness = replace(LONG_AGO, path_exists=on_disk.get)
    assert [each.is_resume_point for each in diagnoser.diagnose(run, liveness).checkpoints] == [False, True]
    on_disk["out/step_2000.pt"] = False
    after = diagnoser.diagnose(run, liveness).checkpoints
    assert [(each.exists, each.is_resume_point) for each in after] == [(True, True), (False, False)]


def test_a_run_is_not_resumed_from_after_its_nan():
    loss = series("loss", np.r_[falling(250), np.full(150, np.nan)])
    assert diagnosed(loss, notes=saves(1000, 2000, 3000)).verdict.endswith("resume from step_2000.pt")


def test_a_run_is_not_resumed_from_the_save_that_it_died_in(tmp_path):
    first, second = (f"Saving checkpoint to out/{name}.pt\n" for name in "ab")
    run = read(tmp_path, training(), first, training(31, 60), second, "Killed\n")
    assert run.verdict == "failed at step 60: killed by a signal; resume from a.pt"


@pytest.mark.parametrize(
    ("last", "between", "is_found"),
    [(300, "", True), (200, "", False), (300, "Resuming from step 50\n", False)],
)
def test_a_rank_that_falls_silent_while_the_others_go_on_is_named(tmp_path, last, between, is_found):
    def lines(steps, ranks):
        return "".join(f"[rank{r}]: step {n}/900 loss {9 / n + r / 9:.4f}\n" for n in steps for r in ranks)

    run = read(tmp_path, lines(range(1, 51), range(4)), between, lines(range(51, last), (0, 1, 3)), age=0)
    assert (run.status, "rank 2 fell silent first, at step 50" in run.verdict) == ("running", is_found)
    assert main_metric(run).last == pytest.approx(9 / (last - 1) + 4 / 27, abs=1e-3)


@pytest.mark.parametrize(
    ("seconds_a_step", "is_found"), [(2, True), (12, False)], ids=["silent since", "only slower"]
)
def test_a_silent_rank_with_its_own_file_is_named_and_left_out_of_results(tmp_path, seconds_a_step, is_found):
    for rank in range(4):
        last, pace = (50, seconds_a_step) if rank == 2 else (300, 2)
        text = training(1, last, 900, pace=pace).replace("\n", f"{rank}\n")
        written(tmp_path / f"rank{rank}.log", text, age=0)
    (run,) = tuimon.load(tmp_path)
    assert ("rank 2 fell silent first, at step 50" in [each.text[:36] for each in run.findings]) == is_found
    assert main_metric(run).best == pytest.approx(5 / (1 + 300 / 9), abs=1e-3)


@pytest.mark.parametrize(("age", "is_said"), [(100, False), (700, True)])
def test_a_running_job_of_unknown_pace_says_how_long_it_has_been_silent(tmp_path, age, is_said):
    run = read(tmp_path, training(), age=age)
    assert (run.status, "nothing written for 11m" in run.verdict) == ("running", is_said)
