"""Which events alert, and whether the notification gets through tmux."""

import re
import subprocess
import sys
import time
from dataclasses import replace
from math import nan
from unittest.mock import Mock

import pytest

from tests.ui.builders import loss, run, series
from tests.ui.terminal import Terminal
from tuimon.core.model import Event, Snapshot
from tuimon.ui.alerts import AlertPresenter

LIVE = run("live", loss([3, 2, 1]), status="running", verdict="running", last_write=time.time())
NOTIFIER = """
from tuimon.ui.alerts import desktop_notification
input()
print(desktop_notification("it failed") + "\\a", flush=True)
input()
"""


def toasts(*versions):
    app = Mock()
    presenter = AlertPresenter(app, Mock(stopping=set()))
    for version in versions:
        presenter.present(Snapshot(runs=(version,)))
    return [call.args[0] for call in app.notify.call_args_list]


@pytest.mark.parametrize("kind", ["rule", "no_learning", "collapse", "memory", "bad_resume"])
def test_a_finding_that_needs_the_owner_alerts_once_and_not_on_opening(kind):
    found = replace(LIVE, events=(Event(kind=kind, text="kl>1: 1.2", step=20),))
    revised = replace(LIVE, events=(Event(kind=kind, text="kl>1: 1.4", step=20),))
    assert toasts(LIVE, found, revised) == ["live: kl>1: 1.2"]
    assert toasts(found, revised) == []


def test_many_findings_at_once_are_one_toast_that_counts_the_runs():
    app, found = Mock(), (Event(kind="collapse", text="reward fell", step=20),)
    presenter = AlertPresenter(app, Mock(stopping=set()))
    for events in ((), found):
        runs = (replace(LIVE, id=name, name=name, events=events) for name in "abcde")
        presenter.present(Snapshot(runs=tuple(runs)))
    (call,) = app.notify.call_args_list
    assert call.args[0] == "a: reward fell\nAlso 4 other runs. Press n to go through them."


def test_a_toast_counts_the_runs_of_the_toast_that_it_replaces(monkeypatch):
    app, clock = Mock(), Mock()
    monkeypatch.setattr("tuimon.ui.alerts.time", clock)
    presenter, found = (
        AlertPresenter(app, Mock(stopping=set())),
        (Event(kind="collapse", text="fell", step=20),),
    )
    for broken, clock.monotonic.return_value in (("", 0), ("a", 1), ("ab", 2), ("abc", 60)):
        runs = (replace(LIVE, id=name, name=name, events=found if name in broken else ()) for name in "abc")
        presenter.present(Snapshot(runs=tuple(runs)))
    assert [call.args[0][:24] for call in app.notify.call_args_list] == [
        "a: fell",
        "b: fell\nAlso 1 other run",
        "c: fell",
    ]


def test_a_nan_alerts_once_and_only_when_it_lasts():
    def with_nan(*curves, **fields):
        return replace(LIVE, series=curves, events=(Event(kind="nan", text="NaN", step=30),), **fields)

    never_computed = series("grad_norm", [nan] * 4)
    first = with_nan(loss([3, 2, nan]))
    assert toasts(LIVE, first, with_nan(loss([3, 2, nan, 1]))) == []
    assert toasts(LIVE, with_nan(loss([3, 2, nan, 1]), never_computed)) == []
    ending = (*first.events, Event(kind="fail", text="NaN", step=30))
    failed = replace(first, status="failed", cause="nan", verdict="failed: NaN", events=ending)
    assert toasts(LIVE, first, failed, replace(failed, events=(*ending, Event(kind="epoch", text="2")))) == [
        "live: failed: NaN"
    ]
    assert toasts(LIVE, with_nan(loss([3, 2, 1]), series("acc", [nan], [30], split="val"))) == ["live: NaN"]


def test_a_stall_from_before_opening_does_not_alert():
    silence = (Event(kind="stall", text="silent", step=30),)
    stalled = replace(LIVE, status="stalled", events=silence, last_write=time.time() - 3600)
    unread = replace(stalled, partial=True, events=())
    assert toasts(unread, stalled) == toasts(replace(unread, partial=False, status="stopped"), stalled) == []
    assert len(toasts(replace(stalled, status="running", events=()), stalled)) == 1


def passthrough_settings():
    """Those that the installed tmux has, each with whether it passes on a hidden window's notice."""
    said = subprocess.getoutput("tmux -V")
    version = tuple(map(int, re.findall(r"\d+", said)[:2])) if said.startswith("tmux ") else ()
    settings = {(3, 3): ("on", False), (3, 4): ("all", True)}
    return [setting for since, setting in settings.items() if version >= since]


# With no tmux, or one before 3.3, the list is empty and the test is skipped.
@pytest.mark.parametrize(("setting", "is_passed_on"), passthrough_settings())
def test_tmux_notifies_from_a_hidden_window_only_with_all(tmp_path, monkeypatch, setting, is_passed_on):
    # tmux asks the terminal for its theme, a request that pyte cannot parse.
    monkeypatch.setattr("pyte.Screen.report_device_status", lambda *_, **__: None)
    tmux = ["tmux", "-S", str(tmp_path / "socket"), "-f", "/dev/null"]

    def tell(*words):
        return subprocess.run([*tmux, *words], capture_output=True, check=False).returncode == 0

    assert tell("new", "-d", "-n", "monitor", sys.executable, "-c", NOTIFIER)
    try:
        assert tell("set", "-g", "allow-passthrough", setting)
        tell("new-window", "-n", "editor", "cat")
        with Terminal([*tmux, "attach"]) as terminal:
            terminal.wait_for("editor*")
            terminal.received = b""
            tell("send-keys", "-t", "monitor", "Enter")
            terminal.wait_for("monitor!")
            assert (b"\x1b]9;tuimon: it failed\a" in terminal.received) == is_passed_on
            assert b"\a" in terminal.received
    finally:
        tell("kill-server")
