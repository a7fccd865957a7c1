"""A user who comes back: the news, marks and sharing."""

import numpy as np
import pytest

from tests.cli.sweep import write_sweep
from tests.diagnosis.logs import raised, training, written
from tests.ui.builders import NOW, StillMonitor, loss, run
from tests.ui.driving import opened
from tuimon.core.engine import Monitor
from tuimon.core.model import Event
from tuimon.ui.columns import columns_of
from tuimon.ui.news import news_of, seen_now
from tuimon.ui.saved_view import load_view, save_view
from tuimon.ui.share.figure import figure_bytes
from tuimon.ui.view import ViewState
from tuimon.ui.view_model import ViewModel


def look(folder, seen=None, now=1000.0):
    with Monitor([str(folder)]) as monitor:
        snapshot = monitor.read_all()
    return snapshot, seen_now(snapshot, seen, now)


def overnight(folder):
    """Returns what was seen in the evening."""
    evaluation = "step {}/100 val_loss {}\n".format
    written(folder / "old-crash.log", training(), raised("KeyError: 'last month'"))
    for name in ("dies", "wins"):
        written(folder / f"{name}.log", training(), evaluation(30, 2.0), age=0)
    _, seen = look(folder)
    written(folder / "dies.log", training(), evaluation(30, 2.0), raised("KeyError: 'last night'"), age=0)
    written(
        folder / "wins.log", training(), evaluation(30, 2.0), training(31, 100), evaluation(100, 1.0), age=60
    )
    return seen


def test_what_was_seen_is_saved_and_is_no_news(tmp_path):
    seen = overnight(tmp_path)
    save_view("key", ViewState(seen=seen))
    snapshot, again = look(tmp_path)
    assert sorted(news_of(snapshot, load_view("key").seen).words.values()) == ["failed", "finished"]
    assert not news_of(snapshot, again)
    assert not news_of(snapshot, load_view("another").seen)


@pytest.mark.slow
async def test_the_news_leads_to_the_evidence_and_a_failure_can_be_acknowledged(tmp_path):
    view = ViewState(seen=overnight(tmp_path))
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor, view=view) as user:
            await user.sees("1 failed, 1 finished, 1 new best", "•✖ dies", " ✖ old-crash")
            await user.press("U")
            await user.sees("last month", "★ best")
            assert user.text.index("last night") < user.text.index("last month")
            await user.press("enter")
            await user.sees('File "train.py"', "last night")
            await user.press("!", "escape", "escape")
            await user.sees("acknowledged")
            assert "new best" not in user.text
            await user.press("n", "n")
            assert user.model.run.name == "old-crash"


@pytest.mark.slow
async def test_a_run_is_noted_renamed_starred_and_hidden(tmp_path):
    for name in "ab":
        written(tmp_path / f"{name}.log", training(last=100))
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor) as user:
            await user.until(lambda: not user.model.is_loading)
            await user.press("M", "enter")
            await user.type("[b]too wide")
            await user.press("enter", "*")
            await user.sees("[b]too wide", "starred")
            await user.type("Msee the LR")
            await user.sees("add to the note")
            await user.press("enter")
            await user.sees("[b]too wide; see the LR")
            await user.type("Mren")
            await user.press("enter", "z", "enter")
            await user.until(lambda: [run.name for run in user.model.runs] == ["b", "z"])
            await user.type("Mhide")
            await user.press("enter")
            await user.sees("1 hidden")
            assert [run.name for run in user.model.runs] == ["b"]


@pytest.mark.slow
async def test_the_chart_is_saved_outside_what_is_watched_and_the_table_is_copied(tmp_path, monkeypatch):
    logs = write_sweep(tmp_path / "logs")
    monkeypatch.chdir(logs)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "tuimon-loss.png").write_text("mine")
    with Monitor(["."]) as monitor:
        async with opened(monitor, view=ViewState(query="width=128")) as user:
            await user.until(lambda: not user.model.is_loading)
            user.app.NOTIFICATION_TIMEOUT = 600
            await user.press(">", "tab", "enter")
            heading, _, best, *others = user.app.clipboard.splitlines()
            assert ("best val\\_loss" in heading, "trial-27" in best, len(others)) == (True, True, 14)
            await user.sees("tuimon-table.md")
            assert (tmp_path / "tuimon-table.md").read_text() == user.app.clipboard
            await user.press(">", "enter")
            await user.sees("tuimon-loss-2.png")
    assert (tmp_path / "tuimon-loss.png").read_text() == "mine"
    assert (tmp_path / "tuimon-loss-2.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(logs.iterdir())) == 60


async def test_routine_events_do_not_push_a_finding_out_of_the_overview():
    saves = [Event(kind="checkpoint", text=f"saved {step}.pt", step=step) for step in range(10, 60)]
    events = (Event(kind="spike", text="loss jumped", step=5), *saves)
    async with opened(StillMonitor(run("a", loss(np.linspace(3, 1, 60)), events=events))) as user:
        await user.sees("loss jumped", "saved 59.pt")


def test_the_table_has_start_end_and_duration(tmp_path):
    written(tmp_path / "timed.log", training(last=100, pace=60))
    written(tmp_path / "untimed.log", training(last=100))
    runs = look(tmp_path)[0].runs
    columns = {column.name: column for column in columns_of(runs, ())}
    assert [columns["duration"].text(each) for each in runs] == ["1h39m", "–"]
    assert columns["start"].value(runs[0]) == runs[0].series[0].time[0]
    assert columns["end"].value(runs[1]) == runs[1].last_write


@pytest.mark.slow
def test_a_figure_has_the_baseline_beside_the_run():
    runs = (run("new", loss(np.linspace(3, 1, 60))), run("old", loss(np.linspace(3, 2, 60))))
    snapshot = StillMonitor(*runs).snapshot
    figures = [
        figure_bytes(ViewModel(snapshot, ViewState(run="new", baseline=baseline), NOW), "svg")
        for baseline in ("old", "")
    ]
    assert [b"baseline -->" in figure for figure in figures] == [True, False]
