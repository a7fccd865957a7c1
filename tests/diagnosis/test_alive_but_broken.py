"""Trainings that run on though they are broken, each beside a healthy look-alike."""

from dataclasses import replace

import numpy as np
import pytest

from tests.diagnosis.curves import LONG_AGO, diagnosed, draft, falling, noise, series
from tests.diagnosis.logs import read, training
from tuimon.core.diagnosis import Diagnoser
from tuimon.core.diagnosis.liveness import Liveness

GIB = 1 << 30
ALONG = np.linspace(0, 1, 200)
RISING = (0.2 + 0.7 * ALONG) * noise(200, 0.03)


def raises(kind, *curves, **more):
    diagnosis = diagnosed(*curves, **more)
    assert diagnosis.problems == ()
    return sum(event.kind == kind for event in diagnosis.events)


def validation(name, values, last_step=4000):
    return series(name, values, step=np.linspace(0, last_step, len(values) + 1)[1:], split="val")


def then(first, second):
    """A curve that turns from one into the other 70% of the way along."""
    return np.where(ALONG < 0.7, first, second)


@pytest.mark.parametrize(
    ("curves", "expected"),
    [
        ([series("loss", np.log(10) * noise(400, 0.004))], 1),
        ([series("loss", np.log(37) * noise(400, 0.002)), validation("acc", 2.7 * noise(9, 0.005))], 1),
        ([series("loss", 0.5 * noise(400, 0.01)), validation("accuracy", [0.8] * 9)], 1),
        ([series("loss", np.log(10) * noise(30, 0.004))], 0),
        ([series("loss", np.log(10) * noise(400, 0.004)), validation("acc", np.linspace(0.1, 0.4, 9))], 0),
        ([series("loss", np.log(2) * (1 + 3 * np.exp(-np.arange(400) / 60)))], 0),
        ([series("loss", 1.25 * noise(400, 0.004))], 0),
        ([series("loss", np.log(6) * (1 + 1.3 * np.exp(-np.arange(400) / 8)) * noise(400, 0.004))], 0),
        ([series("loss", np.r_[9, 4, 3, np.log(10) * noise(400, 0.004)])], 1),
    ],
    ids=[
        "ln 10",
        "odd classes",
        "one class",
        "too early",
        "accuracy rises",
        "fell to ln 2",
        "merely flat",
        "fell quickly to ln 6",
        "poor initial weights",
    ],
)
def test_a_loss_that_never_left_chance_is_not_learning(curves, expected):
    assert raises("no_learning", *curves) == expected


def test_a_learning_rate_of_zero_is_named_unless_it_is_only_rounded():
    rate = series("lr", np.where(np.arange(400) < 150, 1e-3, 0))
    frozen = np.maximum(falling(sigma=0), falling(sigma=0)[150]) * noise(400, 0.01)
    assert "the learning rate is 0 since step 1,510" in diagnosed(series("loss", frozen), rate).verdict
    assert not raises("no_learning", series("loss", falling()), rate)


@pytest.mark.parametrize(
    ("curves", "expected"),
    [
        ({"reward": then(RISING, 0.02)}, 1),
        ({"rollout/ep_rew_mean": then(1000 * RISING - 1400, -1250)}, 1),
        ({"reward": 0.3 * noise(200, 0.1), "entropy": then(1.2, 0.01)}, 1),
        ({"reward": 0.3 * noise(200, 0.1), "objective/kl": then(0.02, 40)}, 1),
        ({"reward": RISING, "completions/clipped_ratio": then(0.1, 1)}, 1),
        ({"reward": RISING, "response_length/mean": then(700 * noise(200, 0.1), 4096)}, 1),
        ({"Loss_D": then(1, 0.001), "Loss_G": then(1.5, 9)}, 1),
        ({"d_loss": then(1, 100), "g_loss": then(1.5, 0)}, 1),
        ({"loss": then(falling(200), 0)}, 1),
        ({"reward": RISING, "entropy": np.exp(-6 * ALONG), "kl": 20 * ALONG**2}, 0),
        ({"reward": np.where(abs(ALONG - 0.6) < 0.1, 0.1, RISING)}, 0),
        ({"rewards/rejected": then(RISING, -5), "loss": falling(200)}, 0),
        ({"Loss_D": noise(200, 0.4), "Loss_G": 1 + 3 * ALONG}, 0),
        ({"d_loss": 1 - 4 * ALONG, "g_loss": 1 + 9 * ALONG}, 0),
        ({"loss": np.round(np.exp(-15 * ALONG), 4)}, 0),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else value,
)
def test_a_collapse_is_told_from_its_look_alikes(curves, expected):
    assert raises("collapse", *(series(name, values) for name, values in curves.items())) == expected


def resumed(factor, first=51, last=70, word="Resuming from checkpoint out/step50.pt\n"):
    after = (f"step {step}/900 loss {factor * 5 / (1 + step / 9):.4f}\n" for step in range(first, last))
    return training(last=56, total=900), word, *after


@pytest.mark.parametrize(
    ("log", "is_raised", "is_in_verdict"),
    [
        (resumed(2.5), True, True),
        (resumed(2.5, word=""), True, True),
        (resumed(2.5, last=400), True, False),
        (resumed(1), False, False),
        (resumed(1, first=31), False, False),
    ],
    ids=["announced", "silent", "recovered", "sound", "from an older checkpoint"],
)
def test_a_loss_that_jumps_at_a_resume_is_a_bad_resume(tmp_path, log, is_raised, is_in_verdict):
    run = read(tmp_path, *log)
    assert any(event.kind == "bad_resume" for event in run.events) == is_raised
    assert ("bad resume" in run.verdict) == is_in_verdict


@pytest.mark.parametrize(
    ("name", "values", "total", "forecast"),
    [
        ("memory", 40 + 35 * ALONG, None, "will fill 80 GiB at about step 2,280"),
        ("max mem", 1024 * (40 + 35 * ALONG), None, "will fill 80 GiB at about step 2,280"),
        ("gpu_mem_percent", 40 + 30 * ALONG, None, "will be full at about step 3,980"),
        ("memory", 40 + 35 * ALONG, 2100, None),
        ("memory", 75 - 35 * np.exp(-6 * ALONG), None, None),
        ("memory", then(40, 75), None, None),
        ("memory_loss", 40 + 35 * ALONG, None, None),
    ],
    ids=range(7),
)
def test_memory_that_will_run_out_is_forecast(name, values, total, forecast):
    verdict = diagnosed(series("loss", falling(200)), series(name, values), total_steps=total).verdict
    assert verdict.endswith(forecast) if forecast else "memory keeps" not in verdict


def test_the_memory_of_the_process_is_judged_against_its_limit_and_outlives_it():
    def leaking(limit, **more):
        samples = tuple((1.7e9 + 60 * minute, (10 + minute / 10) * GIB) for minute in range(60))
        return Liveness(now=1.7e9 + 3600, last_write=1.7e9 + 3600, memory=samples, memory_limit=limit, **more)

    run, diagnoser = draft(series("loss", falling(), time=10 * np.arange(400))), Diagnoser()
    assert "memory" not in Diagnoser().diagnose(run, leaking(900 * GIB)).verdict
    assert diagnoser.diagnose(run, leaking(20 * GIB)).verdict.endswith("will be full at about step 6,420")
    gone = diagnoser.diagnose(run, replace(leaking(None, writer_alive=False), memory=()))
    assert (gone.status, gone.evidence.kind) == ("stopped", "memory")


def test_validation_that_is_always_nan_is_in_the_verdict_of_a_finished_run():
    diagnosis = diagnosed(series("loss", falling()), validation("val_loss", [np.nan] * 4), total_steps=4000)
    assert diagnosis.verdict == "finished at step 4,000; val_loss is NaN in every evaluation"


def test_a_gradient_that_stays_nan_is_a_finding_unless_it_was_never_computed():
    loss = series("loss", falling(200))
    assert raises("nan", loss, series("grad_norm", then(1, np.nan))) == 1
    assert raises("nan", loss, series("grad_norm", np.full(200, np.nan))) == 0


@pytest.mark.parametrize(("level", "stays"), [(6, True), (1.2, False)])
def test_a_finding_stays_until_the_run_recovers(level, stays):
    diverged = np.r_[falling(), np.full(150, 40)]
    whole = series("loss", np.r_[diverged, np.geomspace(40, level, 400), np.full(40, level)])
    columns = {name: getattr(whole, name)[: len(diverged)] for name in ("step", "epoch", "time", "value")}
    diagnoser = Diagnoser()
    assert "diverging" in diagnoser.diagnose(draft(replace(whole, settled=550, **columns)), LONG_AGO).verdict
    assert "diverging" not in diagnosed(whole).verdict
    assert ("diverging" in diagnoser.diagnose(draft(whole), LONG_AGO).verdict) == stays


def test_no_event_rests_on_a_preview_point():
    loss = series("loss", np.r_[falling(), np.nan])
    assert (raises("nan", loss), raises("nan", replace(loss, settled=400))) == (1, 0)
    assert diagnosed(replace(loss, settled=400)).step == 4010
