"""Which events are news."""

from dataclasses import replace
from itertools import accumulate

import pytest

from tests.diagnosis.logs import raised, read, training, written
from tests.engine.watching import eventually, loaded
from tuimon.core.diagnosis.alerts import AlertFilter, Alerts
from tuimon.core.engine import Monitor
from tuimon.core.model import Event, Run, Snapshot

NOW = 1.8e9
OLD = Event(kind="traceback", text="KeyError: 3", source="a.log", offset=10)
FAIL = Event(kind="fail", text="KeyError: 3", source="a.log", offset=90)


def run(*events, id="a", status="running", age=0, **more):
    return Run(id=id, name=id, path=id, status=status, events=events, last_write=NOW - age, **more)


def news(alerts, *runs, loading=None):
    return [event for _, event in alerts.fresh(Snapshot(runs=runs, loading=loading))]


def opened(*runs):
    alerts = Alerts(clock=lambda: NOW)
    assert news(alerts, *runs) == []
    return alerts


def test_history_is_no_news_and_a_new_event_is_news_once():
    alerts = opened(run(OLD))
    assert news(alerts, run(OLD, FAIL, status="failed")) == [FAIL]
    assert news(alerts, run(replace(OLD, count=2), replace(FAIL, offset=70), status="failed")) == []


def test_history_that_is_still_loading_is_no_news():
    alerts = Alerts(clock=lambda: NOW)
    assert news(alerts, run(partial=True), loading=0.1) == []
    assert news(alerts, run(OLD, FAIL, status="failed", age=5)) == []


def test_a_failure_during_the_first_reading_is_news():
    alerts = Alerts(clock=lambda: NOW)
    assert news(alerts, run(partial=True), loading=0.1) == []
    assert news(alerts, run(OLD, FAIL, status="failed", age=-5)) == [FAIL]


def test_a_file_that_turns_up_is_news_only_if_it_is_fresh():
    assert news(opened(), run(FAIL, id="new"), run(OLD, id="old", age=3600)) == [FAIL]


def test_a_finding_that_is_revised_is_told_once():
    alerts, first = opened(run()), Event(kind="diverge", text="to 3", step=100)
    assert news(alerts, run(first)) == [first]
    assert news(alerts, run(replace(first, text="to 9", step=80))) == []


def test_a_finding_that_returns_after_a_recovery_is_news_again():
    first, second = (Event(kind="diverge", text="to 3", step=step) for step in (100, 500))
    alerts = opened(run(first, step=200))
    assert news(alerts, run(step=300)) == []
    assert news(alerts, run(second, step=600)) == [second]


def test_only_a_stall_that_begins_while_watching_is_news():
    gap, silence = (Event(kind="stall", text="silent", step=step) for step in (20, 90))
    assert news(opened(run(status="stopped")), run(gap, silence, status="stalled")) == []
    assert news(opened(run()), run(gap, silence, status="stalled")) == [silence]
    assert news(opened(run()), run(gap, age=-60)) == [gap]


def told(folder, *versions, wanted=None):
    """The kinds of the alerts as a log goes through these versions, each written a minute after the last."""
    alerts, kinds = Alerts(), []
    chosen = AlertFilter(wanted) if wanted else list
    for index, text in enumerate(versions):
        version = read(folder, text, age=600 - 60 * index)
        kinds += [event.kind for _, event in chosen(alerts.fresh(Snapshot(runs=(version,))))]
    return kinds


def appended(*parts):
    return list(accumulate(parts))


def test_a_resume_whose_steps_and_crash_come_in_one_flush_is_news(tmp_path):
    crash = raised("KeyError: 3")
    assert told(tmp_path, *appended(training() + crash, training(31, 60) + crash)) == ["fail"]


@pytest.mark.parametrize(
    "before", [training() + raised("KeyError: 3"), raised("OSError: no data")], ids=range(2)
)
def test_a_relaunch_that_overwrites_its_log_and_dies_while_loading_is_news(tmp_path, before):
    log = written(tmp_path / "train.log", before, age=600)
    alerts, failures = Alerts(), []
    with Monitor([str(log)]) as monitor:
        alerts.fresh(loaded(monitor))
        written(log, "loading\n", raised("OSError: no data"), age=60)

        def has_alerted():
            failures.extend(
                event.text for _, event in alerts.fresh(monitor.poll(0.1)) if event.kind == "fail"
            )
            return failures

        assert eventually(has_alerted) == ["OSError: no data"]


def test_ranks_that_die_one_by_one_are_one_failure(tmp_path):
    last_words = raised("KeyError: 3", "[rank0]: ").splitlines(keepends=True)
    parts = training(), raised("KeyError: 3", "[rank1]: "), training(31, 31), *last_words
    assert told(tmp_path, *appended(*parts)) == ["traceback", "fail"]


@pytest.mark.slow
@pytest.mark.parametrize(("kinds", "expected"), [(("nan", "fail"), ["nan"]), (("fail",), ["fail"])])
def test_a_lasting_nan_is_told_once(tmp_path, kinds, expected):
    versions = appended(training(), *(f"step {step}/100 loss nan\n" for step in range(31, 39)))
    assert told(tmp_path, *versions) == ["nan", "fail"]
    assert told(tmp_path, *versions, wanted=lambda _, event: event.kind in kinds) == expected
