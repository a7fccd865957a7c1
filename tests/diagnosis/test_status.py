"""The status of a run that is being watched, by a clock that the test sets."""

import numpy as np
import pytest

from tests.diagnosis.curves import diagnosed, draft, falling, series
from tuimon.core.diagnosis import Diagnoser
from tuimon.core.diagnosis.liveness import Liveness
from tuimon.core.draft import Note
from tuimon.core.model import Job

LAST = 1.8e9


def watched(silence, every=10, **more):
    writes = tuple(LAST - every * np.arange(20)[::-1])
    return Liveness(now=LAST + silence, last_write=LAST, writes=writes, **more)


def loss(pace=None):
    return series("loss", falling(), time=None if pace is None else pace * np.arange(400))


@pytest.mark.parametrize(
    ("every", "silence", "status"),
    [
        (10, 90, "running"),
        (10, 110, "stalled"),
        (0.1, 50, "running"),
        (600, 3000, "running"),
        (600, 7000, "stalled"),
        (10, 86_400, "stopped"),
    ],
)
def test_silence_is_judged_against_the_rhythm_of_writes(every, silence, status):
    assert diagnosed(loss(), liveness=watched(silence, every)).status == status


def test_a_log_with_an_old_clock_runs_only_if_it_is_seen_to_live():
    signs = ({}, {"writer_alive": True}, {"writes": (LAST - 9, LAST)}, {"job": Job(id="7", state="RUNNING")})
    statuses = [
        diagnosed(loss(pace=10), liveness=Liveness(now=LAST, last_write=LAST, **each)).status
        for each in signs
    ]
    assert statuses == ["stopped", "running", "running", "running"]


def test_a_long_gap_that_has_come_twice_may_come_again():
    writes = tuple(LAST - np.cumsum([0, *[10] * 9, 300, *[10] * 9, 300])[::-1])
    statuses = [
        diagnosed(loss(), liveness=Liveness(now=LAST + gap, last_write=LAST, writes=writes)).status
        for gap in (1400, 1600)
    ]
    assert statuses == ["running", "stalled"]


def test_reaching_a_total_takes_a_curve_and_most_of_the_way():
    assert diagnosed(series("loss", [3, 2, 1], step=[1, 2, 3]), total_steps=3).status == "finished"
    assert diagnosed(series("it/s", [3, 2, 1], step=[1, 2, 3]), total_steps=3).status == "stopped"
    assert diagnosed(series("loss", [3, 2], step=[0, 60]), total_steps=100).status == "stopped"


def test_a_live_process_is_stalled_however_long_its_silence():
    assert diagnosed(loss(), liveness=watched(30 * 86_400, writer_alive=True)).status == "stalled"


def test_lumps_are_not_stalls_and_buffering_is_named():
    assert diagnosed(loss(pace=1), liveness=watched(900, every=300)).status == "running"
    assert "buffered" in diagnosed(loss(pace=1), liveness=watched(4000, every=300)).verdict
    assert "buffered" not in diagnosed(loss(pace=10), liveness=watched(4000)).verdict


def test_an_announced_evaluation_gets_time():
    pause = Note(kind="pause", text="Evaluating", step=4000)
    assert diagnosed(loss(), liveness=watched(900), notes=(pause,)).status == "running"


def test_an_unreadable_run_is_neither_alive_nor_dead():
    assert diagnosed(loss(), liveness=watched(5, reachable=False)).status == "unknown"


def test_a_process_that_ends_short_of_its_total_stops():
    diagnosis = diagnosed(loss(), liveness=watched(1, writer_alive=False), total_steps=9000)
    assert (diagnosis.status, diagnosis.evidence.kind) == ("stopped", "stop")


def test_a_full_disk_explains_a_silence():
    assert diagnosed(loss(), liveness=watched(200, disk_full=True)).cause == "disk_full"


def traceback(frame):
    return (
        Note(kind="traceback", text="Traceback", cause="exception", step=4000),
        Note(kind="exception", text="KeyError: 3", cause="exception", step=4000, frame=frame),
    )


@pytest.mark.parametrize(
    ("frame", "statuses"),
    [("in <module>", ["running", "failed", "failed"]), ("in load", ["running", "running", "failed"])],
)
def test_an_uncaught_error_is_told_in_seconds_and_a_handled_one_waits_for_the_rhythm(frame, statuses):
    run, diagnoser = draft(loss(), notes=traceback(frame)), Diagnoser()
    assert [diagnoser.diagnose(run, watched(after, every=60)).status for after in (1, 10, 200)] == statuses


@pytest.mark.parametrize(
    ("state", "notes", "expected"),
    [
        ("TIMEOUT", (), ("failed", "time_limit")),
        ("OUT_OF_MEMORY", traceback("in <module>"), ("failed", "oom")),
        ("CANCELLED", traceback("in <module>"), ("failed", "exception")),
        ("COMPLETED", (), ("finished", None)),
        ("COMPLETED", traceback("in <module>"), ("failed", "exception")),
        ("PENDING", (), ("unknown", None)),
    ],
)
def test_the_scheduler_has_a_say(state, notes, expected):
    diagnosis = diagnosed(loss(), liveness=watched(1, job=Job(id="7", state=state)), notes=notes)
    assert (diagnosis.status, diagnosis.cause) == expected


def test_the_eta_follows_the_recent_rate():
    clock = np.cumsum(np.r_[np.full(150, 5), np.full(250, 20)])
    assert (
        diagnosed(series("loss", falling(), time=clock), liveness=watched(1), total_steps=5000).eta_seconds
        == 2000
    )


def test_a_log_with_no_clock_gets_an_eta_while_it_is_watched():
    diagnoser, etas = Diagnoser(), []
    for look in range(4):
        run = draft(series("loss", falling()[: 100 + look]), total_steps=2030)
        etas.append(
            diagnoser.diagnose(run, Liveness(now=LAST + 5 * look, last_write=LAST + 5 * look)).eta_seconds
        )
    assert etas == [None, None, 505, 500]


def test_a_run_that_will_outlast_its_job_says_so():
    job = Job(id="7", state="RUNNING", ends_at=LAST + 400)
    diagnosis = diagnosed(loss(pace=10), liveness=watched(1, job=job), total_steps=5000)
    assert diagnosis.verdict.endswith("it will need 10m more than the job's time limit")


@pytest.mark.parametrize(
    ("config", "total"),
    [
        ({"trainer.max_steps": 9000}, 9000),
        ({"num_train_steps": "8000", "max_iters": 9000}, 8000),
        ({"max_steps": -1}, None),
        ({"max_steps": 100}, None),
        ({"max_steps": 9000, "num_iterations": 4000}, 9000),
        ({"max_steps": -1, "num_iterations": 4000}, None),
        ({"num_iterations": 5000}, 5000),
        ({"warmup_steps": 9000, "scheduler.total_steps": 9000, "num_steps": 9000}, None),
    ],
)
def test_a_total_comes_from_the_config(config, total):
    assert diagnosed(loss(), config=config).total_steps == total


@pytest.mark.parametrize(
    ("offset", "verdict"), [(150, "stopped at step 4,000"), (350, "failed at step 4,000")]
)
def test_beside_a_tracker_the_console_tells_whether_training_went_on(offset, verdict):
    console = series(
        "loss", [4, 3, 2, 1], step=[0, 1000, 2000, 3000], source="a.log", offset=100 * np.arange(4)
    )
    step = offset // 100 * 1000
    note = Note(kind="fatal", text="out of memory", cause="oom", source="a.log", offset=offset, step=step)
    assert diagnosed(loss(), printed=(console,), notes=(note,)).verdict.startswith(verdict)


COMPLETED = Job(id="7", state="COMPLETED")


@pytest.mark.parametrize(
    ("more", "verdict"),
    [
        ({"ending": "finished", "total_steps": 4100}, "finished at step 4,000;"),
        (
            {"ending": "finished", "total_steps": 9000},
            "stopped at step 4,000 of 9,000: the tracker says finished, but",
        ),
        (
            {"ending": "finished", "config": {"max_steps": 9000, "patience": 3}},
            "finished at step 4,000 of 9,000",
        ),
        (
            {"ending": "finished", "notes": traceback("in load")},
            "failed at step 4,000: KeyError: 3; the tracker says",
        ),
        (
            {"liveness": watched(1, job=COMPLETED), "total_steps": 9000},
            "stopped at step 4,000 of 9,000: SLURM says",
        ),
        ({"liveness": watched(1, writer_alive=True), "ending": "finished", "total_steps": 9000}, "running"),
    ],
    ids=range(6),
)
def test_a_report_of_success_outweighs_nothing(more, verdict):
    assert diagnosed(loss(), **more).verdict.startswith(verdict)


@pytest.mark.parametrize(
    ("more", "verdict"),
    [
        (
            {"job": Job(id="7", state="RUNNING")},
            "unknown: SLURM says RUNNING, but its log has not been found",
        ),
        ({"reachable": False}, "unknown: cannot be read"),
    ],
)
def test_a_run_that_was_never_read_has_no_silence(more, verdict):
    assert diagnosed(liveness=Liveness(now=LAST, last_write=0, **more)).verdict == verdict


def test_a_traceback_that_a_live_job_prints_waits_for_its_next_step():
    run, diagnoser = draft(loss(), notes=traceback("in <module>")), Diagnoser()
    early, late = (
        diagnoser.diagnose(run, watched(after, every=60, writer_alive=True)) for after in (30, 200)
    )
    assert (early.status, late.status) == ("running", "failed")
    assert "it may be failing: KeyError: 3" in early.verdict


def test_a_live_process_that_hangs_in_its_last_save_has_not_finished():
    saving = (Note(kind="checkpoint", text="Saving model to out/last.pt", step=4000, line=9),)
    early, late = (
        diagnosed(loss(), total_steps=4000, notes=saving, liveness=watched(silence, writer_alive=True))
        for silence in (600, 3600)
    )
    assert (early.status, late.status) == ("running", "stalled")
    assert late.verdict.endswith("last seen saving a checkpoint")


@pytest.mark.parametrize(("epochs", "status"), [(10, "finished"), (20, "stopped")])
def test_the_last_epoch_of_a_config_ends_a_trackers_run(epochs, status):
    steps, config = np.arange(10), {"epochs": epochs}
    by_epoch = (
        series("loss", falling(10), step=steps),
        series("val_loss", falling(10), step=steps, split="val"),
    )
    by_batch = series("loss", falling(100)), series("epoch", np.arange(100) // 10)
    assert [diagnosed(*curves, config=config).status for curves in (by_epoch, by_batch)] == [status] * 2
    assert diagnosed(by_epoch[0], config=config).status == "stopped"


def test_a_crash_after_the_finish_message_is_never_shown_as_finished():
    notes = (
        Note(kind="finish", text="Training complete", step=4000),
        Note(kind="fatal", text="Segmentation fault", cause="exception", step=4000),
    )
    run, diagnoser = draft(loss(), notes=notes), Diagnoser()
    assert [diagnoser.diagnose(run, watched(after)).status for after in (1, 10)] == ["running", "failed"]


@pytest.mark.parametrize(("points", "status"), [(60, "running"), (150, "failed")])
def test_a_long_nan_has_failed_at_the_first_look_though_the_process_writes_on(points, status):
    live = Liveness(now=2e9, last_write=2e9, writer_alive=True)
    assert diagnosed(series("loss", np.r_[falling(), [np.nan] * points]), liveness=live).status == status
