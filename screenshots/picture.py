"""Paints a terminal's screen as an image. Braille, blocks and boxes are drawn, so that they meet exactly."""

import string
import subprocess
import unicodedata
from functools import cache

from PIL import Image, ImageDraw, ImageFont

CELL = WIDTH, HEIGHT = 12, 24
PADDING = 12
# Cells are painted this much larger and scaled down, for smooth dots and corners.
_FINE = 4
_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
_ARMS = {"─": "lr", "│": "ud", "┤": "udl", "┬": "lrd", "┴": "lru", "└": "ur", "━": "lr", "┃": "ud"}
_CORNERS = {"╭": (1, 1, 180), "╮": (-1, 1, 270), "╯": (-1, -1, 0), "╰": (1, -1, 90)}


def picture(screen):
    """`screen` is pyte's."""
    ground = _colour(screen.buffer[2][0].bg, "#000000")
    image = Image.new(
        "RGB", (screen.columns * WIDTH + 2 * PADDING, screen.lines * HEIGHT + 2 * PADDING), ground
    )
    for y in range(screen.lines):
        for x in range(screen.columns):
            char = screen.buffer[y][x]
            ink, paper = _colour(char.fg, "#dddddd"), _colour(char.bg, "#000000")
            ink, paper = (paper, ink) if char.reverse else (ink, paper)
            image.paste(
                _cell(char.data[:1] or " ", ink, paper, char.bold),
                (PADDING + x * WIDTH, PADDING + y * HEIGHT),
            )
    return image


def _colour(name, default):
    return f"#{name}" if set(name) <= set(string.hexdigits) else default


@cache
def _font(char, bold):
    """Fira Code if it has the character, else whatever fontconfig finds."""
    pattern = f"Fira Code,DejaVu Sans Mono:charset={ord(char):x}:weight={200 if bold else 80}"
    file = subprocess.run(["fc-match", "-f", "%{file}", pattern], capture_output=True, text=True, check=True)
    return ImageFont.truetype(file.stdout, 19 * _FINE)


@cache
def _cell(char, ink, paper, bold):
    width, height = WIDTH * _FINE, HEIGHT * _FINE
    image = Image.new("RGB", (width, height), paper)
    pen, x, y = ImageDraw.Draw(image), width // 2 + 2, height // 2 + 2
    if "\u2800" <= char <= "\u28ff":
        for bit, (column, row) in enumerate(_DOTS):
            if ord(char) >> bit & 1:
                pen.circle(((column + 0.5) * width / 2, (row + 0.5) * height / 4), width / 5, ink)
    elif "▁" <= char <= "█":
        pen.rectangle((0, height - (ord(char) - ord("▁") + 1) * height / 8, width, height), ink)
    elif "▉" <= char <= "▏":
        pen.rectangle((0, 0, (ord("▏") - ord(char) + 1) * width / 8, height), ink)
    elif char in _ARMS:
        half = 6 if "HEAVY" in unicodedata.name(char) else 2
        for arm in _ARMS[char]:
            near = (0 if arm == "l" else x - half, 0 if arm == "u" else y - half)
            pen.rectangle(
                (*near, width if arm == "r" else x + half - 1, height if arm == "d" else y + half - 1), ink
            )
    elif char in _CORNERS:
        across, down, angle = _CORNERS[char]
        radius = width // 2 + 2
        cx, cy = x + across * radius, y + down * radius
        pen.arc(
            (cx - radius - 2, cy - radius - 2, cx + radius + 1, cy + radius + 1), angle, angle + 90, ink, 4
        )
        pen.rectangle((x - 2, cy if down > 0 else 0, x + 1, height if down > 0 else cy), ink)
    elif char != " ":
        pen.text((width / 2, height * 0.77), char, ink, _font(char, bold), "ms")
    return image.resize(CELL, Image.Resampling.BOX)
