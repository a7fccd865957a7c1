"""Forecasts, advice, the objective and the baseline on screen, and what must not mislead."""

from dataclasses import replace

import numpy as np
import pytest

from tests.ui.builders import StillMonitor, loss, noise, run, series
from tests.ui.driving import LARGE, opened
from tests.ui.trials import trial, trials, with_outlooks
from tuimon.core.analysis.curve import StepCurve
from tuimon.core.analysis.health import breakdown
from tuimon.core.analysis.levels import baseline_gap, objective_value
from tuimon.core.analysis.metrics import main_metric
from tuimon.core.model import Event, Snapshot
from tuimon.ui.backdrops import forecast_path, whole_window
from tuimon.ui.chart.scale import y_limits
from tuimon.ui.columns import columns_of
from tuimon.ui.outlook import gap_text
from tuimon.ui.saved_view import load_view, save_view
from tuimon.ui.traces import strokes, traces
from tuimon.ui.view import ViewState
from tuimon.ui.view_model import ViewModel


def model_of(*runs, **view):
    return ViewModel(Snapshot(runs=runs), ViewState(**view), 0.0)


@pytest.mark.parametrize(("points", "end"), [(50, 2000), (400, 10_000)])
def test_a_forecast_reaches_the_total_unless_that_would_squeeze_the_curve(points, end):
    shown = traces(model_of(*with_outlooks([trial(0, 1e-3, 0, 0, points)])), "loss")
    assert whole_window(shown) == (0, end)


def test_a_forecast_runs_straight_in_log_log_from_the_curve_to_its_band():
    forecast = trials()[0].forecast
    steps = np.geomspace(forecast.start_step, forecast.step, 3)
    low, mean, high = forecast_path(forecast, steps)
    assert mean == pytest.approx(np.geomspace(forecast.start_value, forecast.value, 3))
    assert (low[-1], high[-1]) == pytest.approx((forecast.low, forecast.high))


@pytest.mark.slow
async def test_a_loser_is_marked_with_its_reason_and_only_then_is_the_stop_key_offered():
    async with opened(StillMonitor(*trials())) as user:
        assert "X stop" not in user.text
        rows = {row.split()[1]: row for row in user.pane("runs") if "trial" in row}
        assert "stop" in rows["trial8"] and "stop" not in rows["trial0"] and "trial1?" in rows
        assert "diverged" in rows["trial15"] and "▁" not in rows["trial15"]
        await user.type("/advice:stop\r")
        await user.sees("X stop", "Stopping saves 2h00m")
        await user.press("t")
        await user.sees("unlikely to pass", "2h00m")


def test_a_training_objective_is_smoothed_and_a_held_out_one_is_its_best():
    training = loss([*np.full(399, 2.0), 4.0])
    assert objective_value(run("a", training)) == pytest.approx(2.1)
    evaluated = run("a", training, loss([3, 2.2, 9], name="val_loss", split="val"))
    assert objective_value(evaluated) == 2.2
    assert objective_value(replace(evaluated, events=(Event(kind="diverge", text=""),))) == 9
    assert objective_value(replace(evaluated, objective="bleu")) is None


@pytest.mark.parametrize(("last", "found"), [(np.nan, "nan"), (1.0, None)])
def test_a_nan_is_a_breakdown_until_the_loss_comes_back(last, found):
    assert breakdown(run("a", loss([2, np.nan, last]), events=(Event(kind="nan", text=""),))) == found


@pytest.mark.parametrize(
    ("better", "words"), [("lower", "25.0% behind"), ("higher", "25.0% ahead of"), (None, "25.0% above")]
)
def test_a_run_is_held_against_the_baseline_at_its_own_step(better, words):
    young = run("young", series("score", [4, 2.5], [10, 20], better=better), step=20)
    baseline = run("old", series("score", [3, 1, 0.1], [10, 30, 90], better=better))
    assert gap_text(baseline_gap(young, baseline), young) == f"{words} the baseline in score"


@pytest.mark.slow
async def test_the_objective_and_the_baseline_show_and_are_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    runs = trial(0, 1e-3, 0, 0), trial(1, 1e-4, 0, 0)
    async with opened(StillMonitor(*runs)) as user:
        await user.sees("best val_loss")
        await user.type("Oloss\rBj")
        await user.sees("Runs 2 · loss", "behind the baseline in loss", "─ baseline")
        save_view("key", user.app.session.view)
    async with opened(StillMonitor(*runs), view=load_view("key")) as user:
        await user.sees("Runs 2 · loss", "behind the baseline in loss", "trial0 ≡")


def test_a_run_that_did_not_change_keeps_its_identity_beside_a_baseline():
    first, second = trial(0, 1e-3, 0, 0), trial(1, 1e-4, 0, 0)
    models = [model_of(first, second, run=second.id, baseline=first.id) for _ in range(2)]
    assert "baseline" in models[0].run.verdict and models[0].run is models[1].run


def test_among_many_compared_runs_only_the_selected_one_is_lit():
    runs = trials()
    model = model_of(*runs, run=runs[3].id, compared={each.id: n for n, each in enumerate(runs)})
    drawn = strokes(model, traces(model, "loss"), np.linspace(0, 10_000, 200))
    assert [stroke.style for stroke in drawn if "dim" not in stroke.style] == ["curve-3"]


def test_a_grouped_run_has_the_colour_of_its_group_on_the_chart():
    runs = trials()
    model = model_of(*runs, group_by="lr", compared={each.id: n for n, each in enumerate(runs)})
    styles = {trace.label: trace.style for trace in traces(model, "loss")}
    assert [model.colour(each) for each in runs] == [styles[f"lr={each.config['lr']}"] for each in runs]


@pytest.mark.parametrize(
    ("where", "value", "is_shown"),
    [
        (slice(0, 1), 4, True),
        (slice(-4, None), 4, True),
        (slice(50, 51), 4, False),
        (slice(0, 1), 1e4, False),
    ],
    ids=["start", "collapse", "spike", "absurd start"],
)
def test_clipping_keeps_where_a_curve_starts_and_settles(where, value, is_shown):
    values = 1 + 0.2 * noise(200, 1)
    values[where] = value
    envelope = StepCurve(loss(values)).envelope(np.linspace(0, 2000, 401))
    assert (y_limits([envelope], (0, 2000), clip=True)[1] >= value) == is_shown


def test_the_loaders_seconds_are_not_the_main_curve():
    made = run("gan", *(series(name, [1, 2]) for name in ("data", "time", "D_A", "G_A")))
    assert main_metric(made).label == "D_A"


async def test_the_overview_leads_with_kl_and_gives_no_card_to_a_single_point():
    others = [series(name, [1, 2, 3]) for name in (*"abcdefghijklm", "objective/kl")]
    made = run("grpo", loss([3, 2, 1]), series("total_flos", [5]), *others)
    async with opened(StillMonitor(made), LARGE) as user:
        assert user.pane("metrics")[0].split()[0] == "objective/kl"
        assert "total_flos" not in user.text and "1 more with one point" in user.text


def test_settings_that_unrelated_runs_do_not_share_get_no_columns_until_asked_for():
    runs = tuple(
        run(name, loss([2, 1]), config={"lr": n, f"only_{name}": 1}) for n, name in enumerate("abcd")
    )
    shown = [column.name for column in columns_of(runs, ()) if not column.is_sparse]
    assert "lr" in shown and not any(name.startswith("only") for name in shown)
