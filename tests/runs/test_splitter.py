"""Where one event file is cut into runs, and where it must not be."""

import random

import pytest

from tests.runs.jobs import START, loss, runs_of
from tests.trackers.reading import everything, points, reader_for
from tests.trackers.writing import hparams, scalar, tf_event

FILE = "/logs/events.out.tfevents.1"
STEPS = range(1, 41)


def records(*logged):
    """Each is a step and a summary value. One is written each second."""
    return [tf_event(step, value, time=START + n) for n, (step, value) in enumerate(logged)]


def losses(steps, seed=0):
    return [(step, scalar("loss", loss(step, seed))) for step in steps]


def read(*logged):
    return reader_for(FILE, b"".join(records(*logged))).drafts(0)


def steps_of(drafts, name):
    return [points(draft).get(name, ([],))[0] for draft in drafts]


def test_evaluations_on_either_side_of_a_restart_stay_with_their_run():
    def run(seed):
        return [(0, scalar("val/acc", 0.1)), *losses(STEPS, seed), (40, scalar("val/acc", 0.9))]

    drafts = read(*run(0), *run(1))
    assert steps_of(drafts, "val/acc") == [[0, 40], [0, 40]]
    assert [(draft.key, draft.superseded) for draft in drafts] == [("", True), ("2", False)]


def test_a_series_that_only_one_run_logs_is_only_in_that_run():
    drafts = read(*losses(STEPS), (40, scalar("a", 1)), *losses(STEPS, 1), (40, scalar("b", 1)))
    assert [list(points(draft)) for draft in drafts] == [["loss", "a"], ["loss", "b"]]


def test_each_run_keeps_its_own_settings():
    drafts = read((0, hparams(lr=0.5)), *losses(STEPS), (0, hparams(lr=0.25)), *losses(STEPS, 1))
    assert [draft.config for draft in drafts] == [{"lr": 0.5}, {"lr": 0.25}]


def test_a_value_logged_with_no_step_does_not_hold_two_runs_together():
    size = (0, scalar("parameters", 1e6))
    assert len(read(size, *losses(STEPS), size, *losses(STEPS, 1))) == 2


def test_the_first_run_keeps_its_id(tmp_path):
    name = "events.out.tfevents.1"
    (before,) = runs_of(tmp_path, {name: b"".join(records(*losses(STEPS)))})
    runs = runs_of(tmp_path, {name: b"".join(records(*losses(STEPS), *losses(STEPS[:9], 1)))})
    assert {run.id: len(run.series[0]) for run in runs} == {before.id: 40, f"{before.id}#1": 9}


def own_counter():
    return [
        each for step in STEPS for each in (*losses([step]), (step % 7, scalar("val/loss", 9 - step % 7)))
    ]


def batch_counter_beside_epochs():
    """The loss looks fresh in each epoch, so only the other series tells."""
    return [each for epoch in range(3) for each in (*losses(STEPS, epoch), (epoch, scalar("val/acc", 0.5)))]


ONE_RUN = {
    "another series on its own counter": own_counter(),
    "a batch counter beside a series by epoch": batch_counter_beside_epochs(),
    "a late point": losses([*range(2, 30), 1, *range(30, 41)]),
    "a late point at the end": losses([*range(2, 41), 1]),
    "a late batch of points": losses([*range(5, 30), 1, 2, 3, 4, *range(30, 41)]),
    "an early point": losses([*range(1, 20), 900, *range(20, 41)]),
    "two workers, one behind": losses(each for step in STEPS for each in (step + 30, step)),
    "ranks that repeat each step": losses(sorted([*STEPS] * 4)),
    "newest first": losses(reversed(STEPS)),
    "an inner loop": losses([*range(1, 11)] * 100),
}


@pytest.mark.parametrize("case", ONE_RUN)
def test_what_is_neither_a_new_run_nor_a_resume(case):
    (draft,) = read(*ONE_RUN[case])
    assert (draft.notes, sum(map(len, draft.series))) == ((), len(ONE_RUN[case]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_following_gives_what_reading_at_once_gives_and_settled_points_never_change(seed):
    rng, logged = random.Random(seed), []
    for launch in range(4):
        first = rng.choice([1, 1, 15, 50])
        for step in range(first, first + rng.choice([1, 3, 30, 70])):
            logged += losses([step], launch)
            if rng.random() < 0.2:
                logged.append((rng.choice([step, step, 0]), scalar(rng.choice(["val/acc", "lr"]), step)))
    reader, seen = reader_for(FILE), {}
    for record in records(*logged):
        reader.feed(record)
        for series in (each for draft in reader.drafts(0) for each in draft.series):
            earlier, now = seen.get(series.lineage, []), series.time[: series.settled].tolist()
            assert now[: len(earlier)] == earlier
            seen[series.lineage] = now
    assert everything(reader) == everything(reader_for(FILE, b"".join(records(*logged))))
    assert sum(len(series) for draft in reader.drafts(0) for series in draft.series) == len(logged)


def test_an_append_leaves_closed_runs_and_the_lineage_of_the_last_as_they_were():
    *earlier, last = records(*losses(STEPS), *losses(STEPS, 1))
    reader = reader_for(FILE, *earlier)
    before = reader.drafts(0)
    reader.feed(last)
    after = reader.drafts(0)
    assert after[0].series[0] is before[0].series[0]
    assert after[1].series[0].lineage == before[1].series[0].lineage
