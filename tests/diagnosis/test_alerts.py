"""Which events are news."""

import time
from dataclasses import replace

import numpy as np

from tests.diagnosis.curves import series
from tuimon.core.diagnosis.alerts import Alerts
from tuimon.core.model import Event, Run, Snapshot

OLD = Event(kind="traceback", text="KeyError: 3", source="a.log", offset=10)
FAIL = Event(kind="fail", text="KeyError: 3", source="a.log", offset=90)


def run(*events, id="a", status="running", age=0, **more):
    return Run(id=id, name=id, path=id, status=status, events=events, last_write=time.time() - age, **more)


def news(alerts, *runs, loading=None):
    return [event for _, event in alerts.fresh(Snapshot(runs=runs, loading=loading))]


def opened(*runs):
    alerts = Alerts()
    assert news(alerts, *runs) == []
    return alerts


def test_history_is_no_news_and_a_new_event_is_news_once():
    alerts = opened(run(OLD))
    assert news(alerts, run(OLD, FAIL, status="failed")) == [FAIL]
    assert news(alerts, run(replace(OLD, count=2), replace(FAIL, offset=70), status="failed")) == []


def test_history_that_is_still_loading_is_no_news():
    alerts = Alerts()
    assert news(alerts, run(partial=True), loading=0.1) == []
    assert news(alerts, run(OLD, FAIL)) == []


def test_a_file_that_turns_up_is_news_only_if_it_is_fresh():
    assert news(opened(), run(FAIL, id="new"), run(OLD, id="old", age=3600)) == [FAIL]


def test_a_second_death_after_a_resume_is_news():
    alerts = opened(run(FAIL, status="failed"))
    assert news(alerts, run()) == []
    assert news(alerts, run(FAIL, status="failed")) == [FAIL]


def test_a_finding_that_is_revised_is_told_once():
    alerts, first = opened(run()), Event(kind="diverge", text="to 3", step=100)
    assert news(alerts, run(first)) == [first]
    assert news(alerts, run(replace(first, text="to 9", step=80))) == []


def test_an_unfinished_line_raises_nothing_until_it_ends():
    loss = series("loss", [1, 1, 9], source="a.log", offset=np.array([0, 20, 40]))
    spiked = run(Event(kind="spike", text="loss 1 → 9", source="a.log", offset=40), series=(loss,))
    alerts = opened(run())
    assert news(alerts, replace(spiked, series=(replace(loss, settled=2),))) == []
    assert news(alerts, spiked) == list(spiked.events)


def test_a_fresh_copy_of_an_old_log_does_not_alert_when_it_stays_silent():
    stall = Event(kind="stall", text="silent", step=20)
    for stamp, expected in ((0, []), (time.time() - 1.7e9, [stall])):
        copy = run(series=(series("loss", [2, 1], time=[stamp, stamp]),), age=5)
        assert news(opened(copy), replace(copy, status="stalled", events=(stall,))) == expected
