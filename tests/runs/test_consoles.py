"""Which console logs are one job's."""

import pytest

from tests.runs.jobs import TRACEBACK, curves, kinds, printed, runs_of

STEPS = range(1, 41)
LOSS = {("loss", "train", None): 40}


@pytest.mark.parametrize(
    ("out", "err"),
    [
        ("slurm-7.out", "slurm-7.err"),
        ("job/stdout", "job/stderr"),
        ("train.log", "train.err"),
        ("train_out.txt", "train_error.txt"),
        ("job.o123", "job.e123"),
        ("out/7.log", "err/7.log"),
    ],
)
def test_the_two_streams_are_one_run(tmp_path, out, err):
    (run,) = runs_of(tmp_path, {out: printed(STEPS), err: TRACEBACK})
    assert (curves(run), run.cause, run.path) == (LOSS, "oom", str(tmp_path / out))
    assert run.logs == (str(tmp_path / out), str(tmp_path / err))


def test_another_jobs_error_stream_is_not_taken(tmp_path):
    runs = runs_of(tmp_path, {"slurm-7.out": printed(STEPS), "slurm-8.err": TRACEBACK})
    assert [run.cause for run in runs] == [None, "oom"]


@pytest.mark.parametrize(
    "name", ["rank{}.log", "log_rank_{}.txt", "workerlog.{}", "r/attempt_0/{}/stdout.log", "55_{}_log.out"]
)
def test_ranks_that_print_the_same_give_one_curve(tmp_path, name):
    files = {name.format(rank): printed(STEPS) + TRACEBACK * (rank == 2) for rank in range(3)}
    (run,) = runs_of(tmp_path, files)
    assert (curves(run), run.cause) == (LOSS, "oom")
    assert "rank 2" in run.verdict


def test_ranks_that_differ_give_a_curve_each(tmp_path):
    saved = "Saving checkpoint to out/ckpt-40.pt\n"
    (run,) = runs_of(tmp_path, {f"rank{rank}.log": printed(STEPS, rank) + saved for rank in range(2)})
    assert curves(run) == {("loss", "train", "0"): 40, ("loss", "train", "1"): 40}
    assert kinds(run).count("checkpoint") == 1


@pytest.mark.parametrize(
    "names",
    [
        ("a.log", "b.log"),
        ("lora_rank4.log", "lora_rank8.log", "lora_rank16.log"),
        ("seed0.log", "seed1.log"),
        ("slurm-7_0.out", "slurm-7_1.out"),
        ("a/rank0.log", "b/rank1.log"),
    ],
)
def test_logs_that_only_share_a_folder_and_a_seed_stay_apart(tmp_path, names):
    assert len(runs_of(tmp_path, dict.fromkeys(names, printed(STEPS)))) == len(names)


def test_numbered_logs_with_other_settings_are_no_ranks(tmp_path):
    files = {f"node{n}.log": f"Namespace(lr=0.{n + 1}, depth=2)\n" + printed(STEPS, n) for n in range(2)}
    assert len(runs_of(tmp_path, files)) == 2


def test_a_log_that_was_also_printed_is_one_run(tmp_path):
    text = "".join(f"2023-11-14 22:13:{step:02},120 INFO {printed([step])}" for step in STEPS)
    (run,) = runs_of(tmp_path, {"slurm-7.out": text + TRACEBACK, "exp/train.log": text})
    assert (curves(run), run.cause) == (LOSS, "oom")


def test_two_logs_of_one_logger_are_one_run(tmp_path):
    log = "".join(f"2023-11-14 22:13:{step:02},120 {printed([step])}" for step in range(1, 30))
    assert len(runs_of(tmp_path, {"a.log": log, "b.log": log})) == 1
