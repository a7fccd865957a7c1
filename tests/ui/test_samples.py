"""The samples screen, over real files."""

import pytest

from tests.samples.making import BLUE, GREEN, RED, events_run, loss_lines, png, printed_table, save
from tests.ui.driving import LARGE, SMALL, opened
from tuimon.core.engine import Monitor
from tuimon.ui.view import ViewState


def pixel_colours(user):
    """Of the half blocks that reach the terminal."""
    segments = (segment for strip in user.app.screen._compositor.render_strips() for segment in strip)
    return {tuple(segment.style.color.triplet) for segment in segments if "▄" in segment.text}


async def shows(user, *colours):
    await user.until(lambda: pixel_colours(user) == set(colours))


async def open_samples(user):
    await user.until(lambda: user.model.metric and not user.model.is_loading)
    await user.press("I")


@pytest.mark.writers
@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_samples_follow_the_cursor_and_move_it(tmp_path, size):
    events_run(tmp_path)
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor, size) as user:
            await open_samples(user)
            await shows(user, BLUE)
            await user.press("I")
            user.model.view.cursor = 27.0
            await user.press("I")
            await shows(user, GREEN)
            assert "at step 20 · 2 of 3 · cursor at 27" in user.text
            await user.press("h")
            await shows(user, RED)
            assert user.model.view.cursor == 10
            await user.press("]")
            await user.sees("[bold]said[/] at 10 with api_key=********")
            await user.press("]", "l")
            await user.sees("median 10.0", "max 20.0")
            await user.press("/", *"pict", "enter", "L")
            await shows(user, BLUE)
            for tiny in ((12, 6), (1, 1), (30, 9)):
                await user.pilot.resize_terminal(*tiny)
                await user.press("]", "]", "]")


@pytest.mark.writers
async def test_secrets_show_when_they_are_revealed(tmp_path):
    events_run(tmp_path)
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor, view=ViewState(reveals_secrets=True)) as user:
            await open_samples(user)
            await user.sees("answer")
            await user.press("]")
            await user.sees("api_key=abcdef123456")


@pytest.mark.slow
async def test_new_images_show_as_they_come_and_a_half_written_one_mends(tmp_path):
    save(tmp_path / "train.log", loss_lines(range(1, 30)).encode())
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor) as user:
            await open_samples(user)
            await user.sees("No images, texts or histograms")
            save(tmp_path / "samples/step_10_0.png", png(RED))
            save(tmp_path / "samples/step_10_1.png", png(GREEN)[:40])
            await user.sees("the image is damaged")
            save(tmp_path / "samples/step_10_1.png", png(GREEN))
            await shows(user, RED, GREEN)
            await user.press("j", "j")
            await shows(user, GREEN)
            assert "image 2 of 2" in user.text


@pytest.mark.slow
async def test_images_by_epoch_follow_the_cursor_and_numbered_ones_leave_it_alone(tmp_path):
    lines = (f"epoch {step // 10} step {step} loss {9 / step:.4f}\n" for step in range(1, 40))
    save(tmp_path / "train.log", "".join(lines).encode())
    for number, colour in enumerate((RED, GREEN, BLUE), 1):
        save(tmp_path / f"images/epoch_{number}.png", png(colour))
        save(tmp_path / f"samples/{number:04}.png", png(colour))
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor) as user:
            await open_samples(user)
            await user.sees("at epoch 3")
            await user.press("h")
            await shows(user, GREEN)
            cursor = user.model.view.cursor
            assert 20 <= cursor <= 30
            await user.press("]", "H")
            await shows(user, RED)
            assert "at number 1" in user.text
            assert user.model.view.cursor == cursor


async def test_under_ascii_an_image_is_characters_by_brightness(tmp_path):
    save(tmp_path / "train.log", loss_lines(range(1, 30)).encode())
    save(tmp_path / "samples/step_10.png", png((255, 255, 255)))
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor, ascii_only=True) as user:
            await open_samples(user)
            await user.sees("@" * 16)
            assert user.text.isascii()


async def test_a_printed_table_is_laid_out_by_row_and_scrolls(tmp_path):
    rows = [
        [f"Question {n}: what comes after the number {n}?", f"It is\n{n + 1}", f"0.{n}5"] for n in range(9)
    ]
    save(tmp_path / "train.log", (loss_lines(range(1, 30)) + printed_table(29, rows)).encode())
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor) as user:
            await open_samples(user)
            await user.sees("Question 0: what comes after the number 0?", "Reward 0.05")
            assert "Question 8" not in user.text
            await user.press("G")
            await user.sees("Question 8", "9 of 9")


@pytest.mark.slow
async def test_the_footer_offers_the_key_only_for_a_run_with_samples(tmp_path):
    save(tmp_path / "painter/train.log", loss_lines(range(1, 30)).encode())
    save(tmp_path / "painter/samples/step_10.png", png(RED))
    save(tmp_path / "other/train.log", loss_lines(range(5, 90, 5)).encode())
    with Monitor([str(tmp_path)]) as monitor:
        async with opened(monitor) as user:
            await user.until(lambda: len(user.model.runs) == 2 and not user.model.is_loading)
            await user.press("/", *"painter", "enter")
            await user.sees("I samples")
            await user.press("escape", "/", *"other", "enter")
            await user.until(lambda: "other" in user.selected and "I samples" not in user.text)
