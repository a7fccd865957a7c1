"""What the overview says at a glance, and what it leaves out."""

from dataclasses import replace

from tests.ui.builders import NOW, StillMonitor, loss, run, series
from tests.ui.driving import LARGE, opened
from tuimon.core.model import Event, Marks
from tuimon.ui.view import ViewState

DAY = 86_400


def made(name, status="running", age=0, **fields):
    return run(name, loss([4, 3, 2, 1]), status=status, last_write=NOW - age, **fields)


async def test_fresh_trouble_leads_the_list_and_old_trouble_follows_the_live_runs():
    seen = made("seen", "failed")
    runs = [
        made("done", "finished"),
        made("live"),
        made("old", "failed", age=9 * DAY),
        made("broken", events=(Event(kind="diverge", text="", step=20),)),
        made("tonight", "failed", age=DAY / 3),
        replace(seen, marks=Marks(acknowledged=seen.trouble_key)),
    ]
    async with opened(StillMonitor(*runs)) as user:
        assert [each.name for each in user.model.runs] == ["tonight", "broken", "live", "old", "done", "seen"]
        assert (user.selected, "3 need attention" in user.lines[0]) == ("tonight", True)


async def test_sound_runs_raise_no_flag():
    async with opened(StillMonitor(made("a"), made("b", "finished"))) as user:
        assert ("attention" in user.text, "n trouble" in user.text) == (False, False)


async def test_a_long_verdict_is_whole_at_80_columns():
    verdict = (
        "running at step 1,370 of 6,000; not learning: loss has stayed at 4.002, and the accuracy has never "
        "changed; flat since step 10; unlikely to catch lr1e-3"
    )
    async with opened(StillMonitor(made("a", verdict=verdict))) as user:
        assert verdict in " ".join(user.text.split())


async def test_only_the_runs_with_the_selected_runs_total_show_a_standing():
    totals = {"a-short": 1000, "b-long": 9000, "c-long": 9010}
    runs = [
        made(name, total_steps=total, standing=(1 + (total == 9010), 2)) for name, total in totals.items()
    ]
    async with opened(StillMonitor(*runs), LARGE) as user:

        def standings():
            return [word for word in " ".join(user.pane("runs")).split() if word.startswith("#")]

        assert standings() == ["#1"]
        await user.press("j")
        assert standings() == ["#1", "#2"]


async def test_a_constant_learning_rate_gets_a_remark_and_no_card_unless_runs_are_compared():
    curves = loss([3, 2, 1]), series("lr", [0.5] * 3, role="lr"), series("grad_norm", [1] * 3)
    async with opened(StillMonitor(run("a", *curves), run("b", *curves))) as user:
        assert "Metrics 1 · lr stays at 0.5" in user.text
        await user.press("a")
        assert "Metrics 2 ─" in user.text


async def test_of_the_evaluations_only_the_standing_record_marks_the_axis():
    events = [
        Event(kind=kind, text=kind, step=step) for kind, step in (("best", 10), ("best", 20), ("eval", 30))
    ]
    async with opened(StillMonitor(made("a", events=tuple(events)))) as user:
        axis = user.row("└")
        assert (axis.count("★"), axis.count("◇")) == (1, 0)


async def test_the_remembered_run_is_selected_even_if_it_is_listed_late():
    monitor = StillMonitor(made("a"), loading=0.5)
    async with opened(monitor, view=ViewState(run="b", path="b.log")) as user:
        monitor.put(made("a"), made("b"))
        await user.until(lambda: len(user.model.runs) == 2)
        assert user.selected == "b"
