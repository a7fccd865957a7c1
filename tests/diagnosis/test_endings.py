"""Status and cause, from the text of a log that is no longer written to."""

import json
from datetime import datetime

import pytest

import tuimon
from tests.diagnosis.logs import TRACEBACK, events, raised, read, stamp, tally, training, written

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
NCCL = "torch.distributed.DistBackendError: NCCL error: remote process exited"
WATCHDOG = "[rank0]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9) ran for 600004 ms\n"
LAUNCHER = raised("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: train.py FAILED")
CANCELLED = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-01T10:00:00{} ***\n"
SIGNAL = raised("torch.distributed.elastic.multiprocessing.api.SignalException: Process 9 got signal: 15")
IGNORED = "Exception ignored in: <function Loader.__del__ at 0x7f>\n" + raised("AssertionError: not a child")
THREAD = (
    "Exception in thread Thread-2:\nTraceback (most recent call last):\n"
    '  File "/usr/lib/python3.11/threading.py", line 1045, in _bootstrap_inner\n    self.run()\n'
    "ValueError: bad sample\n"
)
HANDLED = (
    'Traceback (most recent call last):\n  File "data.py", line 9, in load\n    read()\nOSError: bad image\n'
)
AS_MODULE = raised("KeyError: 3").replace("in <module>", "in _run_module_as_main")
BOXED = "╭── Traceback (most recent call last) ──╮\n│ /p/train.py:9 in <module> │\n╰──────╯\n{}\n"
NAN_POLICY = "Expected parameter loc to satisfy the constraint Real(), but found invalid values:"
NANS = "".join(f"step {step}/100 loss nan\n" for step in range(31, 40))


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (raised(OOM, "[rank3]: ") + WATCHDOG + raised(NCCL, "[rank0]: ") + LAUNCHER, "oom"),
        (raised(NCCL, "[rank0]: ") + raised(OOM, "[rank3]: ") + LAUNCHER, "oom"),
        (raised(NCCL, "[rank0]: ") + raised("KeyError: 'x'", "[rank1]: ") + LAUNCHER, "exception"),
        (WATCHDOG + "terminate called after throwing an instance of 'c10::Error'\n" + LAUNCHER, "nccl"),
        (CANCELLED.format(" DUE TO TIME LIMIT") + SIGNAL, "time_limit"),
        (SIGNAL + CANCELLED.format(" DUE TO TIME LIMIT"), "time_limit"),
        (CANCELLED.format(" DUE TO TIME LIMIT") + training(31, 36), "time_limit"),
        (raised(NCCL) + CANCELLED.format(" DUE TO PREEMPTION"), "preempted"),
        (raised(OOM) + CANCELLED.format(" DUE TO TIME LIMIT"), "oom"),
        (
            CANCELLED.format(" DUE TO TIME LIMIT") + raised("RuntimeError: CUDA error: unknown error"),
            "time_limit",
        ),
        (CANCELLED.format(""), "killed"),
        ("Killed\nslurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.\n", "oom"),
        ("run.sh: line 4: 4242 Killed    python train.py\ncleaning up\n", "killed"),
        ("step 31/100 loss 0.91Killed\n", "killed"),
        (CANCELLED.format("") + training(31, 36), "killed"),
        (AS_MODULE + training(31, 36), "exception"),
        (raised(f"ValueError: {NAN_POLICY}"), "nan"),
        (raised(f"XlaRuntimeError: CpuCallback error: {TRACEBACK}KeyboardInterrupt"), "interrupted"),
        (BOXED.format(OOM) + "loading a shard\n" * 250 + BOXED.format("KeyError: 3"), "exception"),
        (training(31, 100) + "Error in sys.excepthook:\n" + TRACEBACK, "exception"),
        ("Error in sys.excepthook:\n" + HANDLED + "Original exception was:\n" + raised(OOM), "oom"),
        ("^C\n", "interrupted"),
        ("^C" + raised("KeyboardInterrupt"), "interrupted"),
        (raised("OSError: [Errno 28] No space left on device"), "disk_full"),
        (raised("RuntimeError: CUDA error: device-side assert triggered") + LAUNCHER, "cuda"),
        (raised("mylib.Oops: no such layer"), "exception"),
        (TRACEBACK, "exception"),
        ("Error during training: shapes do not match\n", "exception"),
        ("Total training time: 0:02:26\n" + raised(OOM), "oom"),
        (NANS, "nan"),
        (NANS + "Training complete\n", "nan"),
        (NANS + raised("KeyboardInterrupt"), "nan"),
        ("Training complete\n" + "Segmentation fault (core dumped)\n" + LAUNCHER, "exception"),
        ("Training complete\nKilled\n", "killed"),
        (raised("KeyError: 3") + training(31, 31), "exception"),
        (raised(OOM) + "loading a shard\n" * 300 + raised("KeyError: 3"), "exception"),
        (raised(OOM) + "NCCL INFO abort\n" * 300 + raised(NCCL), "oom"),
        (HANDLED + "Training finished\n", "exception"),
        ("Training complete\n" + raised("OSError: [Errno 28] No space left on device"), "disk_full"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_the_root_cause_is_named(tmp_path, ending, cause):
    run = read(tmp_path, training(), ending)
    assert (run.status, run.cause) == ("failed", cause)
    assert events(run, "fail") == [run.evidence]


def test_the_verdict_names_step_cause_and_rank_and_points_at_the_line(tmp_path):
    run = read(tmp_path, training(25_301, 25_310, None), raised(OOM, "[rank3]: "), LAUNCHER)
    assert run.verdict == "failed at step 25,310: CUDA out of memory on rank 3"
    assert run.evidence.line == 16
    assert tally(run, "traceback") == 2


def test_a_job_that_dies_before_its_first_point_is_listed(tmp_path):
    run = read(tmp_path, "loading data\n", raised("ModuleNotFoundError: No module named 'timm'"))
    assert run.verdict == "failed: ModuleNotFoundError: No module named 'timm'"


@pytest.mark.parametrize(
    "trouble",
    [
        "WARNING: OOM: Ran out of memory with exception: CUDA out of memory. Tried to allocate 2 GiB\n",
        "CUDA out of memory. Tried to allocate 2 GiB\n",
        "Error during training: shapes do not match\n",
        HANDLED,
        THREAD,
        raised(OOM) + "Resuming from checkpoint out/step30.pt\n",
        "step 31/100 loss nan\nstep 32/100 loss nan\n",
    ],
    ids=range(7),
)
def test_an_error_that_training_outlives_is_only_an_event(tmp_path, trouble):
    run = read(tmp_path, training(), trouble, training(33, 60))
    assert run.status == "stopped"
    assert events(run, "warning", "error", "traceback", "nan")


@pytest.mark.parametrize(
    "last_words",
    [
        IGNORED,
        THREAD,
        "CUDA out of memory, skipping batch\n",
        "step 31/100 loss nan\n",
        "--- Logging error ---\n"
        + HANDLED
        + 'Call stack:\n  File "a.py", line 9, in <module>\n    log()\nMessage: 3\n',
        raised("KeyError: 3") + "loading a shard\n" * 300 + training(31, 32),
    ],
    ids=range(6),
)
def test_a_survivable_error_at_the_very_end_is_no_death(tmp_path, last_words):
    assert read(tmp_path, training(), last_words).status == "stopped"


def test_an_error_that_was_survived_before_is_no_death(tmp_path):
    assert read(tmp_path, training(), HANDLED, training(31, 60), HANDLED).status == "stopped"
    assert read(tmp_path, training(), HANDLED).status == "failed"


@pytest.mark.parametrize(
    "noise",
    [
        IGNORED,
        CANCELLED.format(" DUE TO TIME LIMIT"),
        raised("BrokenPipeError: [Errno 32] Broken pipe"),
        raised("KeyboardInterrupt"),
        WATCHDOG,
    ],
    ids=range(5),
)
def test_noise_at_teardown_leaves_a_run_finished(tmp_path, noise):
    assert read(tmp_path, training(), "Training complete\n", noise).status == "finished"


def test_a_launch_that_died_before_this_one_is_not_its_ending(tmp_path):
    assert read(tmp_path, AS_MODULE, training()).status == "stopped"


@pytest.mark.parametrize("relaunch", [training(36, 40), training(31, 33) + training(31, 40)], ids=range(2))
def test_points_that_skip_or_repeat_after_a_traceback_are_a_relaunch_and_no_buffer(tmp_path, relaunch):
    assert read(tmp_path, training(), AS_MODULE, relaunch).status == "stopped"


def test_a_survived_error_is_known_again_with_other_data_or_cut_off(tmp_path):
    error = HANDLED.replace("bad image", "cannot parse the answer of the model: {}")
    survived = training() + error.format("yes") + training(31, 40)
    assert read(tmp_path, survived, error.format("no")).status == "stopped"
    assert read(tmp_path, survived, HANDLED.rpartition("OSError")[0]).status == "stopped"
    without_frames = "".join(line for line in error.splitlines(keepends=True) if not line.startswith(" "))
    assert read(tmp_path, survived, without_frames).status == "stopped"
    assert read(tmp_path, survived, raised("KeyError: 3")).status == "failed"


def test_names_are_not_news(tmp_path):
    lines = (f"step {step} loss {1 / step:.3f} error: 0.{step} nan_count 0\n" for step in range(1, 30))
    run = read(tmp_path, *lines)
    assert run.status == "stopped"
    assert not events(run, "error", "nan")


def epochs(last, first=1):
    return "".join(f"Epoch {epoch} loss {1 / (epoch + 1):.4f}\n" for epoch in range(first, last + 1))


CONFIG = "Namespace(batch_size=8, epochs=12, lr=0.1)\n"
PEAK = "slurmstepd: error: Exceeded job memory limit at some point.\n"
RESUMED = "".join(
    f"Epoch: [{epoch}] [{batch}/10] loss {1 / (epoch + batch):.4f}\n"
    for epoch in range(36, 40)
    for batch in range(10)
)
VIDEOS = "".join(training(step, step + 4, None) + "Done !\n" for step in range(1, 30, 5))


@pytest.mark.parametrize(
    ("log", "status"),
    [
        (training(last=100), "finished"),
        (training(last=97), "stopped"),
        (training(0, 99), "finished"),
        (CONFIG + epochs(12), "finished"),
        (CONFIG + epochs(11), "stopped"),
        (CONFIG + epochs(11, first=0), "finished"),
        (training() + "Early stopping at step 30\n", "finished"),
        (training(total=None) + "Done.\n", "finished"),
        (training(total=None) + "done, took 70.7 seconds\n", "finished"),
        (training(total=None) + "Model saved: out/net_final.pth\n", "finished"),
        (training(total=None) + "End. The best score was at step 20\n", "finished"),
        (training(total=None) + "Done, weights saved to out/net\n" + PEAK, "finished"),
        (training(total=None) + PEAK, "failed"),
        (
            "Namespace(batch_size=8, epochs=40)\n" + RESUMED + "Training time 0:02:26\n",
            "finished",
        ),
        (training() + "Done.\n", "stopped"),
        (training() + "Total training time: 0:02:26\n", "stopped"),
        ("Done.\n" + training(total=None), "stopped"),
        (VIDEOS, "stopped"),
        (training(total=None) + "Final test accuracy: 0.91\n", "finished"),
        (training(total=None) + "  Exit Status: 0\n", "finished"),
        (training(total=None) + "Total execution time: 3.1 minutes\n", "finished"),
        (training(total=None) + "INFO:tensorflow:Loss for final step: 0.031.\n", "finished"),
        (training(total=None) + "INFO:tensorflow:Loss for final step: nan.\n", "stopped"),
        (training(total=None) + "412.5 seconds used for training.\n", "finished"),
        (training(total=None) + "Environment solved in 30 episodes!\n", "finished"),
        (training(total=30) + "Training complete\nNext: start fine-tuning with sft.py\n", "finished"),
        (training(total=30) + "Pretraining finished.\nStarting fine-tuning\n", "stopped"),
        (training(total=30) + "Starting training\nTraining complete\n", "finished"),
        (training(total=30, prefix="Train step of epoch 0: "), "stopped"),
        (training(total=None) + "Training the final model\n", "stopped"),
        (training(total=30, prefix="epoch 1 "), "stopped"),
        (training(total=30, prefix="epoch 1/1 "), "finished"),
        (training(total=None, prefix="epoch 1 ") + "Done in 16s\n", "stopped"),
        (training(total=None, prefix="epoch 1 ") + "Training complete\n", "finished"),
        (training(total=None, prefix="epoch 1/50 ") + "End of training\n", "stopped"),
        (training(total=None, prefix="epoch 1/50 ") + "Early stopping at step 30\n", "finished"),
        (training() + "Training complete\n" + training(31, 50), "stopped"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_finished_or_cut_off(tmp_path, log, status):
    run = read(tmp_path, log)
    assert run.status == status
    assert tally(run, "finish") == (status == "finished")


def test_a_fresh_log_runs_and_a_silent_one_stalls(tmp_path):
    log = training(pace=20)
    running, stalled = read(tmp_path, log, age=5), read(tmp_path, log, age=3600)
    assert (running.status, running.progress, running.eta_seconds) == ("running", 0.3, 70 * 20)
    assert running.verdict.startswith("running at step 30 of 100, ETA 23m")
    assert stalled.verdict.startswith("stalled at step 30: silent for 1h00m, usually writes every 20s")
    assert stalled.eta_seconds is None


def test_a_copy_of_an_old_log_is_not_running(tmp_path):
    run = read(tmp_path, training(pace=20, start=datetime(2019, 3, 1)), age=0)
    assert (run.status, run.eta_seconds) == ("stopped", None)
    assert "2019-03-01" in run.verdict


def test_the_verdict_gives_the_evidence_that_points_the_other_way(tmp_path):
    done = training(last=100) + "Training complete\n"
    assert read(tmp_path, done, "Segmentation fault\n").verdict == (
        "failed at step 100: Segmentation fault; the training itself had finished"
    )
    assert read(tmp_path, done, "^C\n").verdict.startswith("finished at step 100; then: interrupted")
    assert read(tmp_path, training(), "Early stopping\n").verdict.startswith("finished at step 30 of 100")


def trainer(entries, bar_to=None, total=600):
    """As the Hugging Face Trainer prints: a bar, and an entry every ten steps."""
    steps = range(1, (bar_to or 10 * len(entries)) + 1)
    frames = [f"\r{step // 6:3}%|#   | {step}/{total} [00:{step % 60:02}<01:00,  2.00it/s]" for step in steps]
    for index, entry in enumerate(entries):
        frames[10 * index + 9] += f"\r{' ' * 40}\r{entry | {'epoch': round((index + 1) / 60, 4)}}\n"
    return "".join(frames) + "\n"


def entries(count, **more):
    return [{"loss": round(3 - n / 50, 3), "grad_norm": 1 + n % 3 / 10, **more} for n in range(count)]


def test_a_trainer_that_counts_tokens_has_not_finished_with_each_entry(tmp_path):
    log = trainer(entries(1, train_runtime=4.4, train_tokens_per_second=579.4))
    assert read(tmp_path, log, age=0).status == "running"
    summary = "{'train_runtime': 9.1, 'train_samples_per_second': 8.0, 'train_loss': 0.7, 'epoch': 1.0}\n"
    assert read(tmp_path, log, summary, age=0).status == "finished"


def test_a_nan_that_is_logged_as_zero_fails_the_run(tmp_path):
    run = read(
        tmp_path, trainer(entries(8) + entries(4, loss=0.0, grad_norm=float("nan"))), "Training complete\n"
    )
    assert (run.status, run.cause, run.evidence.step) == ("failed", "nan", 90)
    assert tally(run, "nan") == 1


def test_a_bar_that_stops_just_short_has_not_finished(tmp_path):
    assert read(tmp_path, trainer(entries(9), bar_to=97, total=100)).status == "stopped"


def overflows(scales):
    return "".join(
        f"OVERFLOW! Rank 0 Skipping step. Attempted loss scale: 2, reducing to {s}\n" for s in scales
    )


def test_a_loss_scale_that_has_collapsed_fails_the_run_until_it_trains_again(tmp_path):
    settling = overflows(2**power for power in range(15, 5, -1))
    stuck = "".join(overflows([1]) + training(step, step) for step in range(31, 51))
    assert read(tmp_path, training(), settling).status == "stopped"
    assert read(tmp_path, training(), settling, stuck).cause == "nan"
    assert read(tmp_path, training(), settling, stuck, training(51, 70)).status == "stopped"


def test_a_loss_that_vanishes_from_its_line_fails_the_run_unless_another_takes_over(tmp_path):
    def log(later):
        losses = (
            f" lm loss: {9 - step / 10:.2f} |" if step <= 25 else later.format(step) for step in range(41)
        )
        return [
            f"iteration {n}/1000 | learning rate: 1.{n:02}E-04 |{loss}\n" for n, loss in enumerate(losses)
        ]

    assert read(tmp_path, *log("")).verdict.startswith("failed at step 26: lm loss has been missing")
    assert read(tmp_path, *log(" distill loss: 1.{} |")).status == "stopped"


def test_a_loss_of_several_parts_that_are_all_nan_from_the_start_fails_the_run(tmp_path):
    lines = (f"epoch {epoch}/60 box_loss nan cls_loss nan lr 0.0{epoch}\n" for epoch in range(1, 9))
    assert read(tmp_path, *lines).cause == "nan"


def test_a_traceback_in_a_sample_does_not_fail_a_run_that_trains_on(tmp_path):
    sample = raised("KeyError: 3")
    assert read(tmp_path, training(), sample, training(31, 31), age=0).status == "running"
    assert (
        read(tmp_path, training(), sample, training(31, 60), sample, "(end of sample)\n", age=0).status
        == "running"
    )
    assert (
        read(tmp_path, training(last=99), sample, training(100, 100), "Training complete\n").status
        == "finished"
    )


def test_a_nan_that_stands_unchanged_in_a_progress_bar_fails_the_run(tmp_path):
    losses = [f"{3 - step / 20:.3f}" if step < 20 else "nan" for step in range(40)]
    frames = (
        f"\r {n}%|#  | {n}/100 [00:{n:02}<01:00,  2.{n:02}it/s, loss={loss}]" for n, loss in enumerate(losses)
    )
    assert read(tmp_path, *frames, "\n").verdict.startswith(
        "failed at step 20: loss has been NaN for 19 steps"
    )


def test_the_step_of_a_death_follows_the_bar(tmp_path):
    assert read(tmp_path, trainer(entries(3), bar_to=37), raised(OOM)).verdict.startswith(
        "failed at step 37:"
    )


def trainer_state(folder, step, **more):
    rows = [
        {"step": at, "loss": 3 - at / 100, "train_runtime": at / 9, "num_input_tokens_seen": 64 * at}
        for at in range(10, step + 1, 10)
    ]
    state = {"global_step": step, "max_steps": 600, "log_history": rows, **more}
    written(folder / f"checkpoint-{step}/trainer_state.json", json.dumps(state))
    return tuimon.load(folder)[0]


def test_a_trainers_state_ends_a_run_early_only_if_it_was_told_to_stop(tmp_path):
    counting_tokens = trainer_state(tmp_path, 60)
    assert (counting_tokens.status, len(counting_tokens.series[0])) == ("stopped", 6)
    control = {"TrainerControl": {"args": {"should_training_stop": True}}}
    assert trainer_state(tmp_path, 80, stateful_callbacks=control).status == "finished"
    assert trainer_state(tmp_path, 120).status == "stopped"


@pytest.mark.parametrize("level", ["INFO", "DEBUG", "WARNING"])
def test_a_caught_exception_that_is_logged_as_information_is_only_an_event(tmp_path, level):
    run = read(tmp_path, training(), f"[{level}] {HANDLED}", "using a blank image\n")
    assert (run.status, tally(run, "traceback")) == ("stopped", 1)


@pytest.mark.parametrize(
    "ending",
    [
        f"[INFO] {HANDLED}",
        f"[ERROR] {HANDLED}closing the files\n",
        f"[INFO] {HANDLED}Training finished\n",
        f"[INFO] {HANDLED.replace('OSError: bad image', OOM)}closing the files\n",
        raised("KeyError: 3", prefix="[INFO] ") + "closing the files\n",
    ],
)
def test_the_level_of_a_traceback_alone_excuses_no_death(tmp_path, ending):
    assert read(tmp_path, training(), ending).status == "failed"


def test_a_traceback_whose_first_line_was_taken_for_other_text_is_counted(tmp_path):
    run = read(tmp_path, training(), raised("ValueError: bad shape").partition("\n")[2])
    assert (run.status, tally(run, "traceback")) == ("failed", 1)


def test_a_full_table_of_file_watches_is_no_full_disk(tmp_path):
    complaint = "UCX  ERROR inotify_add_watch(/tmp) failed: No space left on device\n"
    assert read(tmp_path, training(), complaint).status == "stopped"


@pytest.mark.parametrize(("name", "status"), [("logps/chosen", "failed"), ("rewards/format", "stopped")])
def test_a_loss_of_zero_is_a_nan_if_the_models_outputs_are(tmp_path, name, status):
    records = (f"{{'loss': {max(0.0, 3.5 - n)}, '{name}': nan, 'epoch': 0.{n}}}\n" for n in range(1, 9))
    assert read(tmp_path, *records).status == status


def test_saves_between_two_points_that_name_different_epochs_are_counted_apart(tmp_path):
    saves = (f"{stamp(300 + n)}Checkpoint saved to best.pt (epoch {n})\n" for n in range(1, 5))
    assert tally(read(tmp_path, training(pace=10), *saves), "checkpoint") == 4


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("Cache check failed: vocab.model is not in the local cache.", "stopped"),
        ("F0301 10:00:00.000001 7 layer.cc:31] Check failed: axis < rank", "failed"),
        ('XIO:  fatal IO error 11 (Resource temporarily unavailable) on X server ":1"', "failed"),
    ],
)
def test_only_a_failed_check_of_the_program_itself_is_a_death(tmp_path, line, status):
    assert read(tmp_path, training(), line + "\n").status == status


@pytest.mark.parametrize(("pace", "status"), [(5, "failed"), (300, "stopped")])
def test_points_that_come_minutes_after_an_error_are_no_buffered_output(tmp_path, pace, status):
    death = stamp(0) + "ERROR Training failed\n" + raised("ValueError: bad shape")
    assert read(tmp_path, death, training(last=2, pace=pace)).status == status


@pytest.mark.parametrize(("launches", "status"), [(1, "failed"), (2, "stopped"), (3, "failed")])
def test_a_launch_that_has_no_point_yet_is_not_failed_by_the_one_before(tmp_path, launches, status):
    opening = "Binding to the device\nBuilding the model\nReading the corpus\n"
    parts = (opening, SIGNAL, opening, raised(OOM))[: launches + 1]
    assert read(tmp_path, *parts).status == status


def test_a_misjudged_length_of_an_epoch_does_not_finish_a_run_with_many_left(tmp_path):
    def epoch(number):
        batches = "".join(
            f"Step: {step} Loss: {9 / number - step / 1e4:.4f}\n" for step in range(1, 900, 100)
        )
        return f"Epoch {number} / 50\n{batches}"

    text = "".join(epoch(number) + f"Step: 1 Loss: 0.{50 - number}\n" for number in range(1, 6)) + epoch(6)
    assert read(tmp_path, text).status == "stopped"
