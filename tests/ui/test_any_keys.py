"""No order of keys, clicks and sizes breaks anything, whatever the curves."""

from random import Random

import pytest

from tests.ui.builders import StillMonitor, oddities, sweep
from tests.ui.driving import opened
from tuimon.ui.messages import SnapshotFetched
from tuimon.ui.screens.shortcuts import shortcut_groups

pytestmark = pytest.mark.slow

SIZES = (1, 1), (12, 4), (40, 10), (59, 19), (80, 24), (110, 32), (200, 60)


@pytest.mark.parametrize("seed", range(2))
async def test_random_use(seed, faults):
    dice, base = Random(seed), sweep()
    runs = [*base.snapshot.runs, *oddities()]
    monitor = StillMonitor(*runs, logs=base.logs | {"text.log": "é\r\n\n中文".encode() * 99})
    async with opened(monitor) as user:
        bindings = [each for group in shortcut_groups(user.app) for each in group.bindings]
        declared = {name.replace("comma", ",") for each in bindings for name in each.key.split(",")}
        keys = [*sorted(declared - {"q", ":", "ctrl+p", "T"}), *["escape", "enter", "J"] * 6]
        for _ in range(12):
            await user.press(*dice.choices(keys, k=6))
            width, height = user.app.size
            assert [len(line) for line in user.lines if line.isascii() and len(line) != width] == []
            if (luck := dice.random()) < 0.25:
                await user.pilot.resize_terminal(*dice.choice(SIZES))
            elif luck < 0.4:
                some = dice.sample(runs, dice.choice([0, 1, 5, len(runs)]))
                user.app.post_message(SnapshotFetched(StillMonitor(*some).snapshot))
            elif luck < 0.6 and height > 4:
                await user.pilot.click(offset=(dice.randrange(width), dice.randrange(height - 1)), times=2)
        assert user.app.is_running
    assert faults == []
