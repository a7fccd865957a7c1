"""Each rule from both sides: the least that is a finding, and the look-alikes that are none."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import detectors as benchmark
from tests.diagnosis.curves import LONG_AGO, diagnosed, draft, falling, noise, series
from tests.diagnosis.logs import FINDINGS, events, raised, read, stamp, training
from tuimon.core.diagnosis import Diagnoser, diagnoser, search
from tuimon.core.draft import Note


def found(*curves, **more):
    diagnosis = diagnosed(*curves, **more)
    assert diagnosis.problems == ()
    return events(diagnosis, *FINDINGS)


def kinds(*curves, **more):
    return [event.kind for event in found(*curves, **more)]


def scaled(values, first, stop, factor):
    values = values.copy()
    values[first:stop] *= factor
    return values


def test_a_spike_is_one_event_at_its_first_step_and_says_when_it_recovered():
    (spike,) = found(series("loss", scaled(falling(), 200, 203, 2)))
    assert (spike.kind, spike.step) == ("spike", 2010)
    assert spike.text.startswith("loss 1.9")
    assert spike.text.endswith("back in 30 steps")
    (lasting,) = found(series("loss", scaled(falling(), 397, 400, 2)))
    assert lasting.text.endswith("not recovered")


@pytest.mark.parametrize(
    "loss",
    [
        scaled(falling(), 200, 201, 0.3),
        scaled(falling(sigma=0.001), 200, 201, 1.1),
        scaled(falling(sigma=0.2), 200, 201, 2),
        scaled(falling(), 8, 9, 3),
        scaled(falling(), 200, 400, 0.6),
    ],
    ids=["downward", "small", "within the noise", "warm-up", "drop at an LR step"],
)
def test_what_is_no_spike(loss):
    assert kinds(series("loss", loss)) == []


def test_a_spike_is_judged_against_the_noise_from_early_on():
    loss = np.linspace(2, 1.8, 60) * noise(60, 0.05)
    assert kinds(series("loss", scaled(loss, 50, 51, 1.3))) == []
    assert kinds(series("loss", scaled(loss, 50, 51, 2.2))) == ["spike"]


def test_a_hard_batch_that_keeps_coming_is_soon_no_spike():
    loss = falling(1000)
    loss[40::150] *= 1.5
    assert len(kinds(series("loss", loss))) == 3


def test_a_resume_from_a_higher_loss_is_no_spike():
    loss, step = np.concatenate([falling()[:200], falling()[100:]]), np.r_[0:200, 100:400]
    assert kinds(series("loss", loss, step=step)) == []


@pytest.mark.parametrize("delay", [0, 8])
def test_a_running_mean_that_restarts_each_epoch_is_no_spike(delay):
    loss = scaled(falling(sigma=0.0005), 200 + delay, 203 + delay, 1.5)
    assert kinds(series("loss", loss, epoch=np.arange(400) // 100)) == []
    assert kinds(series("loss", loss)) == ["spike"]


def test_a_policy_loss_need_not_fall():
    assert kinds(series("loss", falling()[::-1]), series("episode_reward", falling()[::-1])) == []


def test_outbreaks_of_nan_close_together_are_one_episode():
    loss = falling()
    loss[[100, 103, 300]] = np.nan, np.inf, np.nan
    assert [(event.kind, event.step) for event in found(series("loss", loss))] == [
        ("nan", 1010),
        ("nan", 3010),
    ]


def test_a_validation_loss_can_be_nan_without_failing_the_run():
    diagnosis = diagnosed(series("loss", falling()), validation([2, 1.5, np.nan, np.nan, np.nan]))
    assert (diagnosis.status, events(diagnosis, "nan")[0].step) == ("stopped", 2400)


def test_nan_that_has_come_and_gone_before_fails_a_run_only_when_it_lasts_far_longer():
    def status(lasting):
        return diagnosed(
            series("loss", scaled(scaled(falling(), 100, 104, np.nan), -lasting, 400, np.nan))
        ).status

    assert (status(8), status(20)) == ("stopped", "failed")


def test_divergence_is_placed_where_the_climb_began():
    loss = scaled(falling(), 250, 400, np.linspace(1, 4, 150))
    (event,) = found(series("loss", loss))
    assert event.kind == "diverge"
    assert 2400 < event.step < 2900
    assert diagnosed(series("loss", loss)).verdict.endswith(f"diverging since step {event.step:,.0f}")


def test_a_divergence_must_be_large_and_not_on_its_way_back():
    def diverges(first, *levels):
        course = np.interp(np.arange(512), np.linspace(0, 511, 3 + len(levels)), [first, 1, 1, *levels])
        return "diverge" in kinds(series("loss", course * noise(512, 0.002)))

    assert diverges(1.5, 1.5)
    assert not diverges(1.5, 1.2)
    assert not diverges(15, 1.5)
    assert not diverges(1.5, 1, 4, 1.5)


def test_what_is_no_divergence():
    assert "diverge" not in kinds(series("loss", scaled(falling(), 300, 400, np.linspace(1, 1.4, 100))))
    assert kinds(series("loss", scaled(falling(), 200, 400, 2.4))) == ["spike"]
    restart = np.r_[np.linspace(1, 0.01, 300), np.ones(100)]
    assert kinds(series("loss", scaled(falling(), 300, 400, 2)), series("lr", restart)) == []


def test_a_plateau_needs_half_the_run_and_no_other_sign_of_learning():
    flat = series("loss", np.r_[falling(100), np.full(300, 1.2) * noise(300, 0.003)])
    (event,) = found(flat)
    assert event.kind == "plateau"
    assert 900 <= event.step <= 1100
    assert kinds(series("loss", np.r_[falling(300), np.full(100, 1.2)])) == []
    assert kinds(series("loss", np.linspace(1, 0.96, 400) * noise(400, 0.001))) == []
    assert kinds(flat, series("lr", np.linspace(0.01, 1, 400))) == []
    assert kinds(flat, validation(np.linspace(2, 1, 20))) == []


def test_a_short_or_noisy_curve_proves_no_plateau():
    assert kinds(series("loss", noise(40, 0.001))) == []
    assert kinds(series("loss", noise(400, 0.2))) == []
    assert kinds(series("loss", noise(400, 0.001))) == ["plateau"]


def validation(values, name="val_loss"):
    return series(name, values, step=np.linspace(0, 4000, len(values) + 1)[1:], split="val")


def test_overfitting_names_the_best_step_and_its_checkpoint():
    score = np.r_[np.linspace(2, 1, 10), np.linspace(1.03, 1.3, 10)]
    saves = [Note(kind="checkpoint", text=f"Saved out/{step}.pt", step=step) for step in (1000, 2000, 3000)]
    (event,) = found(series("loss", falling()), validation(score), notes=tuple(saves))
    assert (event.kind, event.step) == ("overfit", 2000)
    assert (
        event.text == "val_loss went from its best 1.000 at step 2,000 to 1.300 while loss fell; "
        "the best checkpoint left is out/2000.pt"
    )
    assert kinds(series("loss", falling()), validation(1 / score, "val_acc")) == ["overfit"]


def test_overfitting_shows_in_a_few_evaluations():
    score = [2.9, 2.1, 1.5, 1.2, 1, 1.03, 1.09, 1.14, 1.19, 1.24]
    assert kinds(series("loss", falling()), validation(score)) == ["overfit"]


@pytest.mark.parametrize(("worst", "is_found"), [(1.4, True), (1.2, False)])
def test_beside_a_flat_loss_only_a_far_worse_score_is_overfitting(worst, is_found):
    flat = series("loss", np.r_[np.linspace(3, 1, 150), noise(250, 0.01)])
    score = validation(np.r_[np.linspace(2, 1, 10), np.linspace(1.03, worst, 10)])
    assert ("overfit" in kinds(flat, score)) == is_found


def test_what_is_no_overfitting():
    loss, down = series("loss", falling()), np.linspace(2, 1, 10)
    assert kinds(loss, validation(np.r_[down, np.linspace(1.002, 1.02, 10)])) == []
    assert kinds(loss, validation(np.r_[down, np.full(30, 1.1) * noise(30, 0.08)])) == []
    assert kinds(loss, validation([*down, 1.3, 1.6])) == []
    stuck = series("loss", np.r_[falling(200), np.linspace(1.2, 1.3, 200)])
    assert "overfit" not in kinds(stuck, validation(np.r_[down, np.linspace(1.03, 1.3, 10)]))


def clocked(pace, gaps):
    seconds = np.full(400, float(pace))
    seconds[list(gaps)] = list(gaps.values())
    return series("loss", falling(), time=np.cumsum(seconds))


def test_a_gap_in_the_clock_is_a_stall():
    (event,) = found(clocked(30, {200: 5100}))
    assert (event.step, event.text) == (2000, "no progress for 1h25m, against 30s between points")
    pause = Note(kind="pause", text="Evaluating", step=2000)
    assert kinds(clocked(30, {200: 5100}), notes=(pause,)) == ["stall"]
    assert kinds(clocked(30, {200: 900}), notes=(pause,)) == []


@pytest.mark.parametrize(
    ("pace", "gaps"),
    [(1, {200: 100}), (30, {200: 250}), (30, {1: 3000}), (30, {100: 600, 200: 620, 300: 590})],
    ids=["short", "near the pace", "slow first step", "regular"],
)
def test_what_is_no_stall(pace, gaps):
    assert kinds(clocked(pace, gaps)) == []


def test_more_steps_between_two_points_may_take_longer():
    step = np.cumsum(np.where(np.arange(400) == 200, 200, 10))
    assert kinds(series("loss", falling(), step=step, time=3 * step)) == []


def test_the_time_between_a_death_and_its_relaunch_is_no_stall(tmp_path):
    later = "".join(f"{stamp(9000 + 20 * step)}step {step}/100 loss 1.1\n" for step in range(31, 40))
    assert events(read(tmp_path, training(pace=20), later), "stall")
    assert not events(read(tmp_path, training(pace=20), raised("KeyError: 3"), later), "stall")
    assert not events(read(tmp_path, training(pace=20), "Resuming from out/30.pt\n", later), "stall")


def test_a_long_gap_and_then_a_far_higher_loss_are_a_relaunch():
    loss, place = np.concatenate([falling()[:300], falling()[:20]]), np.arange(320)
    assert kinds(series("loss", loss, time=20 * place)) == ["spike"]
    assert kinds(series("loss", loss, time=20 * place + 9000 * (place >= 300))) == []
    assert kinds(series("loss", loss, time=20 * place + 900 * (place // 60))) == ["spike"]


def test_the_next_fold_is_no_spike():
    loss, place = np.concatenate([falling()[:300], falling()[:20]]), np.arange(320)
    assert kinds(series("loss", loss, epoch=place % 300)) == []


def test_one_lucky_batch_is_no_recovery():
    loss = scaled(scaled(falling(), 200, 230, 2), 210, 211, 0.4)
    (spike,) = found(series("loss", loss))
    assert spike.text.endswith("back in 300 steps")


def test_a_score_that_jumps_between_two_constants_is_no_overfit():
    score = series("val_loss", [0.2] * 5 + [0.9] * 5, step=400 * np.arange(1, 11), split="val")
    assert kinds(series("loss", falling()), score) == []


def test_one_evaluation_that_prints_each_batch_makes_no_best():
    whole, step = np.linspace(2, 1, 40), 100 * np.arange(1, 41)
    batches = series(
        "val_loss", np.r_[whole, 0.2, 1.4, 1.5, 1.3, 1.6], step=np.r_[step, [4100] * 5], split="val"
    )
    assert events(
        diagnosed(series("loss", falling()), series("val_loss", whole, step=step, split="val")), "best"
    )
    assert not events(diagnosed(series("loss", falling()), batches), "best", "overfit")


def test_a_mean_speed_that_each_evaluation_lowers_is_no_slowdown():
    place = np.arange(1, 61)
    seconds = 30 * place + 120 * ((place - 1) // 12)
    pauses = tuple(Note(kind="pause", text="Evaluating", step=120 * each) for each in range(1, 5))
    assert kinds(series("samples/s", 1000 * place / seconds, time=seconds), notes=pauses) == []


def test_the_speed_of_the_first_seconds_is_no_standard():
    quick_start = scaled(STEADY, 0, 40, 1.3)
    assert (kinds(speed(quick_start, pace=1)), kinds(speed(quick_start, pace=10))) == ([], ["slowdown"])


def speed(values, pace=10, **more):
    return series("samples/s", values, time=pace * np.arange(len(values)), **more)


STEADY = 1000 * noise(400, 0.005)


def test_each_slowdown_is_one_event_with_its_size():
    first, second = found(speed(scaled(scaled(STEADY, 96, 160, 0.9), 304, 400, 0.7)))
    assert (first.step, second.step) == (970, 3050)
    assert first.text.endswith("10% slower for 640 steps")
    assert second.text.endswith("30% slower")


def test_a_slowdown_shows_in_the_clock_alone():
    (event,) = found(clocked(40, dict.fromkeys(range(200, 400), 50)))
    assert event.text == "steps/s 0.250 → 0.200, 20% slower"


def test_announced_pauses_are_no_slowdown():
    slower = clocked(40, {place: 60 for place in range(200, 400) if place % 4})
    pauses = tuple(
        Note(kind="pause", text="Evaluating", step=10 * place) for place in range(200, 400) if place % 4
    )
    assert (kinds(slower), kinds(slower, notes=pauses)) == (["slowdown"], [])


def test_two_slow_epochs_are_a_slowdown_and_one_is_not():
    epoch, steady = np.arange(23), 300 * noise(23, 0.003)
    assert kinds(series("samples/s", scaled(steady, 21, 23, 0.9), step=epoch, epoch=epoch)) == ["slowdown"]
    assert kinds(series("samples/s", scaled(steady, 22, 23, 0.9), step=epoch, epoch=epoch)) == []


@pytest.mark.parametrize(
    "curve",
    [
        speed(scaled(STEADY, 200, 400, 0.96)),
        speed(scaled(1000 * noise(400, 0.4), 200, 400, 0.9)),
        speed(scaled(STEADY, 200, 400, 0.7), pace=0.1),
        speed(scaled(STEADY[:40], 30, 34, 0.7), pace=60),
        speed(scaled(STEADY, 0, 80, np.linspace(1.4, 1, 80)), pace=5),
        speed(scaled(STEADY, 200, 400, np.where(np.arange(200) % 48 < 32, 0.8, 1))),
        speed(np.r_[np.full(200, 5), np.full(200, 4)]),
    ],
    ids=["under 5%", "within the noise", "seconds", "few steps", "settling", "on and off", "rounding"],
)
def test_what_is_no_slowdown(curve):
    assert kinds(curve) == []


@pytest.mark.parametrize(
    ("lag", "expected"),
    [
        (0.9, ["rank 2 is 10% slower than the other 3"]),
        (0.97, []),
        (np.where(np.arange(400) % 100 < 60, 0.8, 1.1), []),
    ],
    ids=["10%", "3%", "now and then"],
)
def test_a_straggler_is_persistently_behind(lag, expected):
    devices = [
        speed(1000 * noise(400, 0.005, rank) * (lag if rank == 2 else 1), device=str(rank))
        for rank in range(4)
    ]
    assert [event.text for event in found(*devices)] == expected


def test_a_lag_within_the_noise_of_a_few_points_is_no_straggler():
    behind = 1000 * np.where(np.arange(14) % 2, 0.99, 0.8)
    assert kinds(speed(np.full(14, 1000), device="0"), speed(behind, device="1")) == []


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, 1e308, 5e-324])
@pytest.mark.parametrize("size", [1, 2, 30, 300])
def test_odd_numbers_break_no_detector(value, size):
    column = np.where(np.arange(size) % 7 < 3, value, 1)
    for axes in ({}, {"step": column, "time": column, "epoch": column}, {"time": np.zeros(size)}):
        names = {"loss": "train", "lr": "train", "tok/s": "train", "val_loss": "val"}
        found(*(series(name, column, split=split, **axes) for name, split in names.items()))
        found(series("loss", column, **axes), total_epochs=3)


def test_a_broken_detector_is_reported_and_the_others_still_run(monkeypatch):
    def broken(case):
        raise ZeroDivisionError

    monkeypatch.setattr(diagnoser, "DETECTORS", (broken, *diagnoser.DETECTORS))
    diagnosis = diagnosed(series("loss", scaled(falling(), 200, 203, 2)))
    assert "ZeroDivisionError" in diagnosis.problems[0]
    assert events(diagnosis, "spike")


def cut(whole, step):
    def head(curve):
        size = int(np.searchsorted(curve.step, step, "right"))
        columns = {name: getattr(curve, name)[:size] for name in ("step", "epoch", "time", "value")}
        return replace(curve, settled=max(0, size - 1), **columns)

    notes = tuple(note for note in whole.notes if note.step <= step)
    return replace(whole, series=tuple(map(head, whole.series)), notes=notes)


@pytest.mark.parametrize("planter", benchmark.PLANTERS)
def test_how_the_points_arrived_changes_nothing(planter):
    rng = np.random.default_rng(3)
    run, _ = planter(rng)
    whole, following = run.draft(), Diagnoser()
    for step in np.sort(rng.choice(run.step, 12)):
        following.diagnose(cut(whole, step), LONG_AGO)
    assert following.diagnose(whole, LONG_AGO) == Diagnoser().diagnose(whole, LONG_AGO)


def test_an_append_searches_only_the_new_points(monkeypatch):
    whole, following, searched = draft(series("loss", falling(100_000))), Diagnoser(), []
    hits = search.SearchCache.hits

    def counted(find, cache={}):  # noqa: B006
        def counting(curve, start, stop, earlier):
            searched.append(stop - start)
            return find(curve, start, stop, earlier)

        return cache.setdefault(find, counting)

    monkeypatch.setattr(
        search.SearchCache, "hits", lambda self, find, curve: hits(self, counted(find), curve)
    )
    following.diagnose(cut(whole, 999_900), LONG_AGO)
    searched.clear()
    following.diagnose(whole, LONG_AGO)
    assert max(searched) == 11


@pytest.mark.slow
def test_planted_troubles_are_found_and_healthy_runs_left_alone():
    """A small draw of the benchmark, which catches a gross fall."""
    results = benchmark.measure(runs=25, seed=1)
    assert {kind: figures for kind, figures in results.items() if figures[0] < 0.85 or figures[1]} == {}
