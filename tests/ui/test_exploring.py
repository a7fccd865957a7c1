"""From a curve to its cause: the cursor, the zoom, the timeline and the log."""

import numpy as np
import pytest

from tests.ui.builders import StillMonitor, loss, oddities, run, series
from tests.ui.driving import opened


def odd(name):
    return StillMonitor(*(each for each in oddities() if each.name == name))


async def test_a_finding_leads_to_its_line():
    async with opened() as user:
        await user.press("j", "j", ".")
        assert "loss at step 25,300" in user.text
        assert "loss 5.1 " in user.text
        await user.press("enter")
        await user.sees("▌step 25300 | loss 5.1 |", "line 253")


async def test_the_evidence_is_one_key_away():
    async with opened() as user:
        assert "failed at step 12,000: CUDA out of memory on rank 3" in user.lines[2]
        await user.press("e")
        await user.sees("▌OutOfMemoryError")


@pytest.mark.slow
async def test_keys_typed_ahead_of_the_log_are_obeyed():
    for keys, line in (("vg", " step 100 |"), ("v/step 9900\r", "▌step 9900 |")):
        async with opened() as user:
            await user.type(keys)
            await user.sees(line)


async def test_moving_through_the_timeline_moves_the_cursor():
    async with opened() as user:
        await user.press("j", "shift+tab", "k")
        assert "loss at step 20,000" in user.text
        await user.press("k")
        assert "loss at step 10,000" in user.text


async def test_zoom_reaches_single_points_among_a_million():
    values = np.linspace(2, 1, 1_000_000)
    values[999_000] = 1.23456789
    async with opened(StillMonitor(run("long", loss(values, np.arange(1e6))))) as user:
        await user.type("hh")
        await user.type("ll" + "+" * 30)
        assert "loss 1.23456789" in user.text
        await user.press("l")
        assert "at step 999,001" in user.text
        await user.press("0")
        assert "zoomed" not in user.text


@pytest.mark.slow
async def test_the_cursor_keeps_its_point_on_every_axis():
    async with opened() as user:
        await user.press("j", "j", ".")
        for place in ("at epoch 2.", "at 2h48m", "at Mar 01 11:48:40", "at step 25,300"):
            await user.press("x")
            assert place in user.text
            assert "loss 5.1 " in user.text


async def test_outliers_are_clipped_until_asked_for_and_a_log_axis_flags_zero():
    values = [9000, *np.linspace(2, 0, 99)]
    async with opened(StillMonitor(run("steep", loss(values)))) as user:
        assert "↑ clipped" in user.text
        await user.press("o")
        assert "clipped" not in user.text
        assert "8k┤" in user.text
        await user.press("y")
        assert "! ≤0" in user.text


async def test_zooming_in_on_a_spike_does_not_clip_it():
    async with opened() as user:
        await user.type("jj.++")
        assert ("zoomed" in user.text, "clipped" in user.text, "5┤" in user.text) == (True, False, True)


async def test_devices_are_a_mean_or_one_by_one():
    async with opened(odd("ranks")) as user:
        assert "loss ×4" in user.text
        await user.press("d")
        assert all(f"device {rank}" in user.text for rank in range(4))


@pytest.mark.slow
async def test_the_grid_filters_and_pins_among_500_metrics():
    many = [series(f"layer{n // 10}/norm{n % 10}", [n, n + 1]) for n in range(500)]
    async with opened(StillMonitor(run("wide", loss([2, 1]), *many))) as user:
        await user.type("m/l42n7")
        await user.press("enter", "p", "escape")
        assert "Metrics 501" in user.text
        assert "★ layer42/norm7 428.0" in user.pane("metrics")[1]
        await user.press("enter")
        assert "layer42/norm7 by step" in user.text


@pytest.mark.slow
async def test_a_file_without_metrics_is_read_as_text_followed_and_searched():
    text = b"".join(b"line %d\n" % n for n in range(50_000)).replace(b"line 777\n", b"ValueError: oh\n")
    monitor = StillMonitor(run("notes", logs=("n.log",)), logs={"n.log": text})
    async with opened(monitor) as user:
        assert "No metrics in this run." in user.text
        await user.press("enter")
        await user.sees("line 49999")
        monitor.logs["n.log"] += b"one more\n"
        monitor.put(run("notes", logs=("n.log",)))
        await user.sees("one more")
        await user.press("e")
        await user.sees("▌ValueError: oh")
        await user.type("/line 3141")
        await user.press("enter")
        await user.sees("▌line 3141 ")
        await user.press("n")
        await user.sees("▌line 31410")
        await user.press("g")
        await user.sees(" line 0 ")


async def test_the_grid_drops_the_prefix_of_a_group_before_it_cuts_a_name():
    names = [f"gradient_provenance/{part}_grad_l2_norm" for part in ("embedding", "projection")]
    async with opened(
        StillMonitor(run("a", loss([2, 1]), *(series(name, [1, 2]) for name in names)))
    ) as user:
        await user.press("m")
        assert user.row("embedding").split()[::2] == ["embedding_grad_l2_norm", "projection_grad_l2_norm"]


async def test_the_log_says_when_its_last_line_is_in_view():
    async with opened() as user:
        await user.press("e")
        await user.sees("OutOfMemoryError")
        assert "· end" in user.row("lr3e-3.log")
