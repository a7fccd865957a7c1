"""The screen of what matters, group rows, derived metrics and other x axes."""

import pytest

from tests.ui.builders import StillMonitor, loss, run
from tests.ui.driving import opened
from tests.ui.trials import trial, trials
from tuimon.ui.saved_view import load_view, save_view


async def test_it_names_the_setting_that_matters_and_shows_each_against_the_objective():
    async with opened(StillMonitor(*trials())) as user:
        await user.press("W")
        await user.sees("lr matters most", "val_loss at step 4,000, in 16 runs")
        assert "maybe by chance" in user.row("decay") and user.row(" 0.001 ").split()[1] == "4"
        await user.press("h")
        assert user.row("lr=0.001 decay=0.1").split()[2:5:2] == ["2", "±"]


async def test_it_admits_when_there_are_too_few_runs():
    async with opened(StillMonitor(*trials()[::4])) as user:
        await user.press("W")
        await user.sees("Too few runs to rank the settings")


@pytest.mark.slow
async def test_a_grouped_table_has_a_row_for_each_group_the_best_first():
    results = {"a1": (1, 5), "a2": (1, 7), "b1": (2, 1), "b2": (2, 2)}
    runs = [run(name, loss([value]), config={"lr": lr}) for name, (lr, value) in results.items()]
    async with opened(StillMonitor(*runs)) as user:
        await user.type("blr\rtssmoothed\r")
        assert [row.split()[0] for row in user.pane("table")[2:8]] == ["lr=2", "b1", "b2", "lr=1", "a1", "a2"]
        assert "6.000 ± 1.4" in user.row("lr=1")
        await user.press("j", "j")
        assert user.selected == "a1"


@pytest.mark.slow
async def test_a_derived_metric_is_charted_remembered_and_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monitor = StillMonitor(trial(0, 1e-3, 0, 0))
    async with opened(monitor) as user:
        await user.type("Dexp(los)\r")
        await user.sees("no metric or numeric setting is called los")
        await user.press("escape")
        await user.type("Dexp(loss)\rAtokens\r")
        await user.sees("=exp(loss) by tokens", "15M")
        save_view("key", user.app.session.view)
    async with opened(StillMonitor(*monitor.snapshot.runs), view=load_view("key")) as user:
        await user.sees("=exp(loss) by tokens")
        await user.type("D\x15\r")
        await user.sees("─ loss by tokens")
        assert "exp" not in user.text


@pytest.mark.slow
async def test_the_axis_key_reaches_tokens_and_the_cursor_stays_on_its_step():
    async with opened(StillMonitor(trial(0, 1e-3, 0, 0))) as user:
        await user.press("h", "x")
        assert user.model.view.cursor == pytest.approx(4000 * 4096)
        await user.sees("at tokens 16,384,000")
