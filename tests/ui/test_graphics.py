"""Images through Kitty's protocol and Sixel, with the test playing the terminal."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from textual.geometry import Region

from tests.samples.making import BLUE, RED, loss_lines, png, save
from tests.ui.terminal import TUIMON, Terminal
from tuimon.ui import graphics_encoding
from tuimon.ui.frame_diff import FrameDiffer
from tuimon.ui.graphics_layer import PLACEHOLDER, GraphicsLayer, Picture
from tuimon.ui.graphics_support import Graphics, GraphicsSupport


def sixel_images(output):
    return [sixel_pixels(*found) for found in re.findall(r'\x1bP0;1;0q"1;1;(\d+);(\d+)(.*?)\x1b\\', output)]


def sixel_pixels(width, height, data):
    pixels = np.full((int(height), int(width), 3), -1)
    palette, colour, x, top = {}, None, 0, 0
    for number, definition, repeat, char in re.findall(r"#(\d+)(?:;2;(\d+;\d+;\d+))?|(?:!(\d+))?(.)", data):
        if definition:
            palette[number] = [round(int(each) * 255 / 100) for each in definition.split(";")]
        elif number:
            colour = palette[number]
        elif char in "$-":
            x, top = 0, top + 6 if char == "-" else top
        else:
            rows = [top + bit for bit in range(6) if (ord(char) - 63) >> bit & 1]
            pixels[rows, x : x + int(repeat or 1)] = colour
            x += int(repeat or 1)
    return pixels


def kitty_images(output):
    images, data = [], ""
    for has_more, chunk in re.findall(r"\x1b_G[^;\x1b]*m=([01]);(.{1,4096}?)\x1b\\", output):
        data += chunk
        if has_more == "0":
            images.append(np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))))
            data = ""
    return images


def test_both_encodings_give_the_pixels_back():
    random = np.random.default_rng(0)
    noise = random.integers(0, 256, (50, 70, 3), np.uint8)
    (decoded,) = kitty_images(graphics_encoding.kitty(noise))
    assert (decoded == noise).all()
    colours = np.array([RED, BLUE, (0, 0, 0), (102, 204, 51)], np.uint8)
    stripes = colours[random.integers(0, 4, (17, 30)).repeat(random.integers(1, 9, 30), axis=1)]
    (decoded,) = sixel_images(graphics_encoding.sixel(stripes, 16))
    assert (decoded == stripes).all()


def test_sixel_keeps_to_the_colours_that_the_terminal_has():
    noise = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    assert max(map(int, re.findall(r"#(\d+)", graphics_encoding.sixel(noise, 16)))) == 15


def asked(monkeypatch, **environment):
    for name in ("TMUX", "TUIMON_GRAPHICS"):
        monkeypatch.delenv(name, raising=False)
    for name, value in ({"TERM": "xterm-256color"} | environment).items():
        monkeypatch.setenv(name, value)
    questions = []
    support = GraphicsSupport(-1, questions.append)
    assert support.graphics() is None
    return support, questions


def keys_left(support, *pieces):
    left = ""
    for piece in pieces:
        keys, answers = support.split_input(piece)
        support.take_answers(answers)
        left += keys
    return left


def test_answers_are_no_keys_even_when_they_come_in_pieces(monkeypatch):
    support, _ = asked(monkeypatch)
    pieces = ["j\x1b[?63;1;2;", "4;6c\x1b[6~", "\x1b[?1;0;1024S\x1b[6;2", "0;10tk", "\x1b"]
    assert keys_left(support, *pieces) == "j\x1b[6~k\x1b"
    assert support.graphics() == Graphics("sixel", 10, 20, 256)


@pytest.mark.parametrize(
    "answer",
    [
        "\x1b[?62;22c\x1b[6;20;10t",
        "\x1b[?4;6c\x1b[6;20;10t",
        "\x1b[?62;4c\x1b[6;0;0t",
        "\x1b[?62;4c\x1b[6;20;10t\x1b[?1;0;4S",
    ],
    ids=["no sixel", "a VT132", "no cell size", "four colours"],
)
def test_a_terminal_that_lacks_something_gets_half_blocks(monkeypatch, answer):
    support, _ = asked(monkeypatch)
    assert keys_left(support, answer) == ""
    assert support.graphics() is None


@pytest.mark.parametrize("environment", [{"TMUX": "set"}, {"TERM": "screen"}, {"TUIMON_GRAPHICS": "off"}])
def test_a_multiplexer_is_not_asked_nor_anyone_when_graphics_are_off(monkeypatch, environment):
    assert asked(monkeypatch, **environment)[1] == []


def test_a_picture_shows_only_while_nothing_covers_its_cells():
    differ = FrameDiffer()
    layer = GraphicsLayer(differ)
    layer.wanted = (Picture(Region(2, 0, 3, 1), "sixel", "PIXELS"),)
    assert layer.changes() == ""
    differ.changes(f"\x1b[1;1H损{PLACEHOLDER * 3}b")
    assert layer.changes() == "\x1b[1;3HPIXELS"
    differ.changes("\x1b[1;6Hc")
    assert layer.changes() == ""
    differ.changes("\x1b[1;4Hx")
    assert layer.changes() == f"\x1b[1;1H损{PLACEHOLDER}x{PLACEHOLDER}c\x1b[0m"
    differ.changes(f"\x1b[1;4H{PLACEHOLDER}")
    assert layer.changes().endswith("PIXELS")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "images_in"), [("xterm-256color", sixel_images), ("xterm-kitty", kitty_images)]
)
def test_the_app_shows_pixels_on_a_terminal_that_has_them(tmp_path, term, images_in):
    save(tmp_path / "train.log", loss_lines(range(1, 30)).encode())
    save(tmp_path / "samples/step_10.png", png(RED))
    save(tmp_path / "samples/step_20.png", png(BLUE))
    with Terminal([*TUIMON, tmp_path], env={"TERM": term}) as terminal:

        def shows(colour):
            images = images_in(terminal.received.decode(errors="replace"))
            return images and (images[-1] == colour).all() and images[-1].shape[0] > 200

        terminal.wait_for("I samples")
        assert b"\x1b[c" not in terminal.received
        terminal.send("I")
        if term != "xterm-kitty":
            terminal.wait_for(lambda: b"\x1b[c" in terminal.received)
            terminal.send("\x1b[?63;1;2;4;6;9;15;16;17;18;21;22;28c")
        terminal.wait_for(lambda: b"\x1b[16t" in terminal.received)
        terminal.send("\x1b[6;20;10t")
        terminal.wait_for(lambda: shows(BLUE))
        terminal.send("h")
        terminal.wait_for(lambda: shows(RED))
        terminal.received = b""
        terminal.send("I")
        terminal.wait_for(lambda: b"Timeline" in terminal.received)
        if term == "xterm-kitty":
            terminal.wait_for(lambda: graphics_encoding.KITTY_DELETE_ALL.encode() in terminal.received)
