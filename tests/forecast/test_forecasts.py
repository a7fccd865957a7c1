"""Forecasts and advice, from logs of curves whose ends are known."""

import math
from random import Random

import numpy as np
import pytest

from tests.engine.watching import catalog_of, until_run, write
from tests.io.following import append
from tuimon.core.engine import Monitor
from tuimon.core.export import run_fields
from tuimon.core.forecast import run_curves
from tuimon.core.forecast.history import configured_schedule, loss_history

TOTAL = 2000


def power_law(floor):
    return lambda step: floor + 6 * step**-0.35


def log(curve, last, *, first=20, total=TOTAL, header="", extra=lambda step: "", noise=0.003):
    random = Random(curve(100))
    counter = f"/{total}" if total else ""
    return header + "".join(
        f"step {step}{counter} | loss {curve(step) * random.lognormvariate(0, noise):.5f}{extra(step)}\n"
        for step in range(first, last + 1, 20)
    )


def runs_in(folder, logs, **options):
    for name, text in logs.items():
        write(folder / f"{name}.log", text)
    return {
        run.path.removeprefix(f"{folder}/")[:-4]: run for run in catalog_of(folder, **options).snapshot.runs
    }


def test_a_lone_run_is_continued_to_its_total_with_a_band_that_holds_its_end(tmp_path):
    run = runs_in(tmp_path, {"a": log(power_law(2), 600)})["a"]
    forecast, end = run_fields(run)["forecast"], power_law(2)(TOTAL)
    assert (forecast["series"], forecast["step"]) == ("loss", TOTAL)
    assert forecast["low"] < end < forecast["high"] < power_law(2)(600)
    assert "loss heading for 2." in run.verdict


@pytest.mark.parametrize(
    "text",
    [
        log(power_law(2), 600, total=None),
        log(power_law(2), 60),
        log(power_law(2), TOTAL),
        log(lambda step: -power_law(2)(step), 600),
        log(power_law(2), 600) + "step 620/2000 | loss nan\n",
        log(power_law(2), 600, noise=1.5),
    ],
    ids=["no total", "too early", "at the end", "negative", "nan", "too noisy"],
)
def test_nothing_is_said_of_a_curve_that_cannot_carry_a_forecast(tmp_path, text):
    run = runs_in(tmp_path, {"a": text})["a"]
    assert (run.forecast, "heading" in run.verdict) == (None, False)


def test_finished_siblings_foretell_a_drop_that_the_curve_does_not_show(tmp_path):
    def dropping(floor):
        return lambda step: power_law(floor)(step) * (0.6 if step > 1500 else 1)

    logs = {f"done{n}": log(dropping(2 + n / 50), TOTAL) for n in range(3)} | {
        "live": log(dropping(2.01), 800)
    }
    forecast = runs_in(tmp_path, logs)["live"].forecast
    assert forecast.value == pytest.approx(dropping(2.01)(TOTAL), rel=0.03)


def test_a_schedule_in_the_config_changes_what_is_expected(tmp_path):
    logs = {
        f"{name}/a": log(power_law(2), 600, header=f"Namespace(lr_scheduler_type='{name}', seed=1)\n")
        for name in ("constant", "wsd")
    }
    runs = runs_in(tmp_path, logs)
    assert runs["wsd/a"].forecast.value < 0.98 * runs["constant/a"].forecast.value
    assert configured_schedule({"lr_decay_style": "cosine", "scheduler_steps": 4}) == "decaying"


def test_a_resume_replaces_what_it_went_back_over_and_a_long_curve_is_reduced():
    steps = np.concatenate([np.arange(1.0, 60_001), np.arange(30_001.0, 50_001)])
    values = np.concatenate([np.full(30_000, 3.0), np.full(30_000, 99.0), np.full(20_000, 2.0)])
    history = loss_history(steps, values, 100_000)
    assert (history.values.max(), history.best, len(history) <= 160) == (3, 2, True)
    assert history.progress == pytest.approx(0.5, abs=0.01)


def test_only_a_run_that_cannot_catch_the_leader_is_advised_to_stop(tmp_path):
    runs = runs_in(
        tmp_path, {name: log(power_law(floor), 1000) for name, floor in (("a", 2), ("b", 2.05), ("c", 3))}
    )
    assert [run.standing for run in runs.values()] == [(1, 3), (2, 3), (3, 3)]
    assert [run.advice and run.advice.action for run in runs.values()] == [None, None, "stop"]
    assert "while a has reached 2.5" in run_fields(runs["c"])["advice"]["reason"]
    assert "unlikely to catch a" in runs["c"].verdict


@pytest.mark.parametrize(
    "logs",
    [
        {"x/a": log(power_law(2), 1000), "x/b": log(power_law(2.01), 1000),
         "y/c": log(power_law(3), 1000), "y/d": log(power_law(3.01), 1000)},
        {"a": log(power_law(2), 1000, total=8000), "c": log(power_law(3), 1000)},
        {
            "a": log(power_law(2), 1000, header="Namespace(dataset_name='sst', seed=1)\n"),
            "c": log(power_law(3), 1000, header="Namespace(dataset_name='snli', seed=1)\n"),
        },
        {"a": log(power_law(2), 1000), "c": log(power_law(3), 100)},
    ],
    ids=["other folders", "other budgets", "other data", "too early"],
)  # fmt: skip
def test_runs_that_cannot_be_compared_get_no_advice(tmp_path, logs):
    assert [run.advice for run in runs_in(tmp_path, logs).values()] == [None] * len(logs)


def test_the_objective_decides_who_leads(tmp_path):
    def accuracy(final):
        return lambda step: (
            f"\nstep {step}/{TOTAL} | val_acc {final - 0.5 * math.exp(-step / 100):.4f}" * (step % 100 == 0)
        )

    logs = {
        "fits": log(power_law(2), 1400, extra=accuracy(0.6)),
        "scores": log(power_law(3), 1400, extra=accuracy(0.9)),
    }
    runs = runs_in(tmp_path, logs)
    assert (runs["fits"].advice.leader, runs["scores"].advice) == ("scores", None)
    assert 0.89 < runs["scores"].objective_forecast.value < 0.93
    runs = runs_in(tmp_path, logs, objective="loss")
    assert (runs["fits"].advice, runs["scores"].advice.leader) == (None, "fits")


def test_only_runs_that_have_grown_are_forecast_again(tmp_path, monkeypatch):
    write(tmp_path / "a.log", log(power_law(2), 600))
    growing = write(tmp_path / "b.log", log(power_law(2.1), 600))
    with Monitor([str(tmp_path)]) as monitor:
        before = monitor.read_all().runs[0].forecast
        made, real = [], run_curves.loss_history
        monkeypatch.setattr(
            run_curves, "loss_history", lambda *given: made.append(len(given[0])) or real(*given)
        )
        append(growing, log(power_law(2.1), 700, first=620).encode())
        until_run(monitor, "b", lambda run: run.forecast.start_step == 700)
        assert (made, monitor.poll(0).runs[0].forecast) == ([35], before)


def test_a_slow_run_whose_fall_is_still_steepening_is_not_given_up(tmp_path):
    def decay(rate):
        return lambda step: 1.1 + 3 * math.exp(-step * rate)

    logs = {
        name: log(decay(rate), 1100, total=6000)
        for name, rate in (("fast", 6e-3), ("slow", 6e-4), ("stuck", 2e-6))
    }
    assert [name for name, run in runs_in(tmp_path, logs).items() if run.advice] == ["stuck"]
