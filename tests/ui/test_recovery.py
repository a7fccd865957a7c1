"""Ranks, stacks, checkpoints and skipped files."""

from dataclasses import replace
from math import inf, nan

import pytest

from tests.engine.watching import write
from tests.io.launching import distributed_job
from tests.ui.builders import StillMonitor, doubtful, hung, run
from tests.ui.driving import LARGE, opened
from tuimon.core.engine import Monitor
from tuimon.core.model import Checkpoint, Doubt, OfferedNumber, RankProgress, SkippedFile
from tuimon.ui import recovery


@pytest.mark.slow
async def test_the_silent_one_of_1024_ranks_comes_first_and_the_footer_offers_only_what_applies():
    async with opened(StillMonitor(hung(), run("well"))) as user:
        assert "R ranks  Y stacks" in user.lines[-1]
        await user.press("R")
        assert "1,023 of the 1,024 ranks that log reached step 20,000" in user.text
        assert user.pane("ranks")[4].split()[:2] == ["700", "19,900"]
        await user.press("s", "G")
        assert user.pane("ranks")[-1].split()[0] == "1023"
        await user.press("J")
        assert "do not tell two ranks apart" in user.text
        await user.press("Y")
        await user.sees("No stacks: no process of this machine")
        await user.press("escape", "escape")
        assert "ranks" not in user.lines[-1]


def test_a_suspect_that_never_logged_is_listed_and_a_rank_that_only_lags_is_not_blamed():
    ranks = (RankProgress(rank=0, step=9), RankProgress(rank=1, step=8))
    listed = recovery.ranks_by_suspicion(run("a", ranks=ranks, suspect_ranks=(5,)))
    assert [each.rank for each in listed] == [5, 1, 0]
    assert recovery.rank_remark(listed[1], is_suspect=False, furthest=9) == "1 step behind"
    assert recovery.rank_ranges([9, 0, 1, 2, 4, 8]) == "0-2, 4, 8-9"


def test_no_checkpoint_is_offered_when_none_fits():
    def choices(**fields):
        return dict(recovery.checkpoint_choices(run("a", checkpoints=(Checkpoint(path="c", **fields),))))

    assert choices(exists=False) == {"resume from": "none is left", "best": "none is left"}
    assert choices(exists=True)["resume from"] == "none is known to be from before the trouble"
    assert choices(is_resume_point=True)["resume from"] == "c (not seen on disk)"


@pytest.mark.slow
async def test_one_key_shows_the_stacks_of_a_real_hung_job(tmp_path):
    with distributed_job(tmp_path) as launcher:
        async with opened(StillMonitor(replace(hung(), writer_pid=launcher.pid)), LARGE) as user:
            await user.press("Y")
            await user.until(lambda: "Reading the stacks" not in user.text)
            if "No stacks" in user.text:
                pytest.skip(user.row("No stacks").strip("│ "))
            rows = user.pane("stacks")
    assert rows[0].startswith(" rank 1 (pid")
    assert rows[1].split()[0] == "load_batch"
    assert any(row.startswith(" 2 processes: rank 0") for row in rows)


@pytest.mark.slow
async def test_a_skipped_file_is_counted_explained_and_opened(tmp_path):
    write(tmp_path / "train.log", "".join(f"step {n} loss {1 / n:.3f}\n" for n in range(1, 21)))
    write(tmp_path / "prices.csv", "city,price\n" + "".join(f"c{n},{n * 37 % 11}.5\n" for n in range(30)))
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor) as user:
            await user.sees("1 skipped F")
            await user.press("F")
            assert user.model.snapshot.skipped[0].reason in user.row(" prices.csv")
            await user.press("enter")
            await user.until(lambda: "skipped" not in user.panes)
            assert (user.selected, "skipped" in user.lines[0]) == ("prices", False)


@pytest.mark.slow
async def test_these_screens_keep_foreign_text_as_text_at_any_size():
    text, base = "[/b][@click=app.quit]x\x1b]0;owned\x07名", doubtful()
    odd = replace(
        base,
        numbers=(*base.numbers, OfferedNumber(name=text, sample=text, values=(nan, inf, -1e308, 1e308))),
        doubts=(Doubt(topic="step", choice=text, runner_up=text, reasons=(text,) * 30),),
        checkpoints=(Checkpoint(path=text, is_best=True),),
        ranks=(RankProgress(rank=0, last_write=1e18), RankProgress(rank=1, step=0.5)),
    )
    async with opened(StillMonitor(odd, skipped=(SkippedFile(path=text, reason=text),))) as user:
        for key in "CPFR":
            await user.press(key)
            assert user.text.replace("\n", "").isprintable()
            pane = user.app.screen.pane
            assert key == "R" or "[/b][@click" in "".join(user.pane(pane.PAGE))
            for size in ((1, 1), (12, 2), (40, 4), (40, 7), (200, 60)):
                assert len(pane.draw(*size)) <= max(size[1], 4)
