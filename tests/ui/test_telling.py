"""Alerts, troubles, and foreign text."""

import time
from dataclasses import replace
from threading import Event as Flag

import pytest

from tests.ui.builders import NOW, StillMonitor, loss, run, sweep
from tests.ui.driving import LARGE, opened
from tuimon.core.model import Event, Job
from tuimon.ui.screens.chart import ChartPane
from tuimon.ui.view import ViewState

NASTY = "[/bold][@click=app.quit]x\x1b]0;owned\x07\x1b[2J\x9b"
FAILURE = "failed: CUDA out of memory"
SHOWN = "[/bold][@click=app.quit]x"


def failing(before, reason="CUDA out of memory"):
    event = Event(kind="fail", text=reason, step=20)
    changes = {"verdict": f"failed: {reason}", "events": (event,), "last_write": time.time()}
    return replace(before, status="failed", cause="oom", **changes)


def toasts(user):
    return [str(toast.render()) for toast in user.app.screen.query("Toast")]


async def test_only_a_new_failure_alerts():
    live, history = run("live", loss([2, 1]), status="running"), failing(run("history"))
    monitor = StillMonitor(live, history)
    async with opened(monitor) as user:
        monitor.put(failing(live), history)
        await user.until(lambda: toasts(user))
        assert toasts(user) == ["live: failed: CUDA out of memory"]


async def test_many_failures_at_once_are_one_toast():
    runs = [run(f"r{n}", status="running") for n in range(9)]
    monitor = StillMonitor(*runs)
    async with opened(monitor) as user:
        monitor.put(*map(failing, runs))
        await user.until(lambda: toasts(user))
        assert toasts(user) == [f"r0: {FAILURE}\nAlso 8 other runs. Press n to go through them."]


async def test_failures_that_follow_each_other_share_one_toast():
    first, second = (run(name, status="running") for name in "ab")
    monitor = StillMonitor(first, second)
    async with opened(monitor) as user:
        first = failing(first)
        monitor.put(first, second)
        await user.until(lambda: toasts(user))
        monitor.put(first, failing(second))
        await user.until(lambda: len(toasts(user)) == 1 and toasts(user)[0].startswith(f"b: {FAILURE}"))


async def test_a_long_path_hides_neither_the_trouble_nor_the_age_of_the_data():
    problem = f"/scratch/{'deep/' * 30}train.log: Stale file handle; the data is 12m old"
    lost = run("lost", loss([2, 1]), status="unknown", problems=(problem,), last_write=NOW - 720)
    async with opened(StillMonitor(lost)) as user:
        assert "? 1 unknown" in user.lines[0]
        assert "last write 12m ago" in user.lines[1]
        assert "! train.log: Stale file handle; the data is 12m old" in user.text


async def test_a_job_shows_its_nodes_and_that_it_will_run_out_of_time():
    async with opened() as user:
        await user.press("j")
        assert "job 4242 · running · on gpu[01-02] · 30m left, less than the ETA" in user.text


async def test_a_pending_job_is_listed_with_its_reason_and_needs_no_attention():
    queued = run("queued", status="unknown", job=Job(id="7", state="PENDING", reason="Priority"))
    async with opened(StillMonitor(queued, run("done", loss([2, 1])))) as user:
        assert user.pane("runs")[1].split() == ["Priority", "wait"]
        await user.press("n")
        await user.until(lambda: toasts(user) == ["No run needs attention."])


@pytest.mark.slow
async def test_text_stays_text_on_every_screen():
    def nasty(name):
        events = (Event(kind="error", text=NASTY, step=10, source=NASTY, line=1, offset=0),)
        fields = {"config": {NASTY: NASTY + name}, "logs": (NASTY,), "problems": (NASTY,), "verdict": NASTY}
        return run(NASTY + name, loss([2, 1], name=NASTY), status="running", events=events, **fields)

    first, second = nasty("1"), nasty("2")
    monitor = StillMonitor(first, second, logs={NASTY: f"said {NASTY}".encode()}, problems=(NASTY,))
    async with opened(monitor, LARGE, title=NASTY) as user:
        screens = {"a": "chart", "c": "config", "t": "table", "m": "metrics", "i": "system", "v": "log"}
        for key, pane in screens.items():
            await user.press(key)
            await user.until(lambda pane=pane: "bold][@" in "".join(user.pane(pane)))
            assert user.text.replace("\n", "").isprintable()
        assert f"─ {SHOWN}" in user.text
        monitor.put(failing(first, NASTY), second)
        await user.until(lambda: toasts(user))
        assert toasts(user)[0].count(SHOWN) == 2
        assert toasts(user)[0].isprintable()


@pytest.mark.slow
async def test_the_log_masks_secrets_unless_asked():
    logs = {"a.log": b"Namespace(lr=0.1, api_key='0123456789abcdef')\n"}
    for reveals in (False, True):
        view = ViewState(reveals_secrets=reveals)
        async with opened(StillMonitor(run("a", logs=("a.log",)), logs=logs), view=view) as user:
            await user.press("v")
            await user.sees("Namespace(lr=0.1")
            assert ("0123456789abcdef" in user.text) == reveals


async def test_a_read_that_hangs_holds_up_no_key_and_one_that_fails_says_why():
    monitor, released = sweep(), Flag()

    def log(source):
        released.wait()
        raise OSError(116, "Stale file handle")

    monitor.log = log
    async with opened(monitor) as user:
        await user.press("v", "J")
        assert (user.selected, "Reading…" in user.text) == ("sweep/lr3e-4", True)
        released.set()
        await user.sees("Cannot read it: Stale file handle")


async def test_a_bug_in_one_pane_leaves_the_others_working(monkeypatch, faults):
    monkeypatch.setattr(ChartPane, "draw", lambda *_: 1 / 0)
    async with opened(size=LARGE) as user:
        await user.press("j", "j")
        assert "tuimon failed while drawing this (ZeroDivisionError)" in user.text
        assert "▲ spike" in user.text
    assert {type(each) for each in faults} == {ZeroDivisionError}
    faults.clear()


async def test_a_toast_makes_way_for_the_page_that_is_opened():
    live = run("live", loss([2, 1]), status="running")
    monitor = StillMonitor(live)
    async with opened(monitor) as user:
        monitor.put(failing(live))
        await user.until(lambda: toasts(user))
        await user.press("s")
        assert toasts(user)
        await user.press("t")
        assert not toasts(user)


@pytest.mark.slow
async def test_the_palette_is_drawn_in_ascii_too():
    async with opened(ascii_only=True) as user:
        await user.press(":")
        await user.sees("Search for commands")
        assert user.row("Search for commands").isascii()
