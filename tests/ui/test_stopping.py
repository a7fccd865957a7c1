"""The stop dialog, on real processes."""

import signal

import psutil
import pytest

from tests.cli.test_stop import training
from tests.ui.driving import opened
from tuimon.core.engine import Monitor
from tuimon.demo import Demo
from tuimon.ui.view import ViewState


async def sees_writers(user, count):
    await user.until(lambda: sum(bool(each.writer_pid) for each in user.model.runs) == count)


@pytest.mark.slow
async def test_only_a_deliberate_yes_stops_the_chosen_run(tmp_path):
    with (
        training(tmp_path, "loser.log") as loser,
        training(tmp_path, "winner.log") as winner,
        Monitor([str(tmp_path)]) as monitor,
    ):
        async with opened(monitor, (160, 20)) as user:
            # On a loaded machine a toast could be gone before it is looked for.
            user.app.NOTIFICATION_TIMEOUT = 600
            await sees_writers(user, 2)
            await user.type("Xyyy")
            await user.sees("Nothing was stopped")
            await user.press("X")
            await user.sees("Stop 1 run?", f"process {loser.pid}: ", "yes, stop")
            await user.press("enter")
            assert "Stop 1 run?" not in user.text and loser.poll() is None
            await user.press("X")
            await user.sees("yes, stop")
            await user.press("y")
            await user.sees("Told 1 run to stop")
            assert (loser.wait(30), winner.poll()) == (-signal.SIGTERM, None)
            await user.until(lambda: user.model.run.status == "stopped" and user.model.run.acknowledged)
            winner.terminate()
            await user.until(lambda: any("winner: " in each.message for each in user.app._notifications))
            assert not any("loser: " in each.message for each in user.app._notifications)


@pytest.mark.slow
async def test_a_refusal_and_a_failure_each_give_their_reason(tmp_path):
    with training(tmp_path, "a.log", "bb.log") as trainer, Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor, (160, 20)) as user:
            await sees_writers(user, 2)
            await user.press("X")
            await user.sees("Nothing can be stopped", "also writes bb, which you did not choose")
            await user.press("y", "a", "X")
            await user.sees("Stop 2 runs?", "yes, stop")
            assert trainer.poll() is None
            trainer.kill()
            trainer.wait()
            await user.press("y")
            await user.sees("Told 0 runs to stop", "a, bb is not stopped: the process has ended")


@pytest.mark.slow
async def test_the_run_that_the_demo_advises_to_stop_can_be_stopped(tmp_path):
    with Demo(tmp_path).running(), Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor, view=ViewState(query="advice:stop")) as user:
            await user.until(lambda: len(user.model.runs) == 1 and user.model.run.writer_pid)
            process = psutil.Process(user.model.run.writer_pid)
            await user.press("X")
            await user.sees("Stop 1 run?", "yes, stop")
            await user.press("y")
            await user.until(lambda: process.status() == psutil.STATUS_ZOMBIE)
            others = [each.writer_pid for each in user.model.snapshot.runs if each.writer_pid]
    assert len(others) >= 2 and not any(map(psutil.pid_exists, others))
