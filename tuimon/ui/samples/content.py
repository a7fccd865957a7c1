"""Reads the images or texts of one step and lays them out. It blocks, so it runs off the UI's thread."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from rich.cells import chop_cells

from tuimon.core.frozen import frozen
from tuimon.core.io.files import reason
from tuimon.core.samples.images import load_image
from tuimon.core.samples.sample import Sample, SampleError, TextTable
from tuimon.core.secrets import masked_text
from tuimon.ui.graphics_layer import PLACEHOLDER, Picture
from tuimon.ui.graphics_support import Graphics
from tuimon.ui.samples.pictures import GAP, PixelStyle, graphic, grid_shape, picture_lines, side_by_side
from tuimon.ui.text import Line, clean, flow

MOST_TEXT_LINES = 10_000
# A cell no longer than this, such as a reward, shares a line with its like.
_SHORT_CELL = 24
# Wrapping is slow, and more of one cell than this is not read on a screen.
_MOST_CELL_CHARACTERS = 100_000
# xterm cuts a longer side off, and a larger picture takes seconds over ssh.
_MOST_PIXELS_A_SIDE = 1000


@frozen
class ContentRequest:
    """Everything that the lines depend on."""

    samples: tuple[Sample, ...]
    width: int
    height: int
    pixel_style: PixelStyle | Graphics
    reveals_secrets: bool

    def shown(self, text: str) -> str:
        return text if self.reveals_secrets else masked_text(text)


class SampleContent(NamedTuple):
    lines: list[Line]
    # A file that is still being written may be readable a moment later.
    has_failure: bool = False
    # Placed from the start of the first line.
    pictures: tuple[Picture, ...] = ()


def load_content(request: ContentRequest) -> SampleContent:
    return _images(request) if request.samples[0].image else _texts(request)


def _images(request: ContentRequest) -> SampleContent:
    columns, width, height = grid_shape(len(request.samples), request.width, request.height)
    tiles = [_tile(sample, width, height, request) for sample in request.samples]
    lines: list[Line] = []
    pictures: list[Picture] = []
    for start in range(0, len(tiles), columns):
        row = tiles[start : start + columns]
        for place, tile in enumerate(row):
            pictures += [each.moved(place * (width + GAP), len(lines)) for each in tile.pictures]
        lines += side_by_side([tile.lines for tile in row], width)
    return SampleContent(lines, any(tile.has_failure for tile in tiles), tuple(pictures))


def _tile(sample: Sample, width: int, height: int, request: ContentRequest) -> SampleContent:
    """A line with the caption and the size, and the image below it."""
    if sample.image is None:
        return SampleContent([])
    caption, style = request.shown(sample.caption), request.pixel_style
    try:
        image = load_image(sample.image, *_pixels_in(width, height - 1, style))
    except (SampleError, OSError) as error:
        return SampleContent([[(caption, "muted")], *_failure(error, width)][:height], has_failure=True)
    title: Line = [(f"{caption} " if caption else "", ""), ("×".join(map(str, image.original_size)), "muted")]
    if not isinstance(style, Graphics):
        return SampleContent([title, *picture_lines(image.pixels, style)])
    picture = graphic(image.pixels, style).moved(0, 1)
    blank: Line = [(PLACEHOLDER * picture.region.width, "")]
    return SampleContent([title, *[blank] * picture.region.height], pictures=(picture,))


def _pixels_in(columns: int, rows: int, style: PixelStyle | Graphics) -> tuple[int, int]:
    if not isinstance(style, Graphics):
        return columns, 2 * rows
    width, height = columns * style.cell_width, rows * style.cell_height
    return min(width, _MOST_PIXELS_A_SIDE), min(height, _MOST_PIXELS_A_SIDE)


def _texts(request: ContentRequest) -> SampleContent:
    lines: list[Line] = []
    has_failure = False
    for sample in request.samples:
        try:
            table = sample.read_text() if sample.read_text else TextTable([], [])
            lines += islice(_table_lines(table, request), MOST_TEXT_LINES)
        except (SampleError, OSError) as error:
            lines += _failure(error, request.width)
            has_failure = True
        if len(lines) >= MOST_TEXT_LINES:
            lines.append([(f"Only the first {len(lines):,} lines are shown.", "warn")])
            break
    return SampleContent(lines, has_failure)


def _table_lines(table: TextTable, request: ContentRequest) -> Iterator[Line]:
    """Each row as a block: its short cells on one line, then each long one under its column's name."""
    if not table.rows:
        yield [("The table is empty.", "muted")]
    names = [request.shown(name) for name in table.columns]
    text_columns = {index for row in table.rows for index, text in enumerate(row) if _is_long(text)}
    for number, row in enumerate(table.rows, 1):
        short: list[Line] = []
        long: list[Line] = []
        for index, (name, text) in enumerate(zip_longest(names, map(request.shown, row), fillvalue="")):
            if name and index not in text_columns:
                short.append([(f"{name} ", "muted"), (text, "bold")])
                continue
            if name:
                long.append([(name, "accent")])
            long += ([("  " + line, "")] for line in _wrapped(text, request.width - 2))
        if len(table.rows) > 1:
            short.insert(0, [(f"── {number} of {len(table.rows):,} ──", "muted")])
        if short:
            yield from flow(short, request.width, len(short) + 1)
        yield from long
        yield []


def _is_long(text: str) -> bool:
    return len(text) > _SHORT_CELL or "\n" in text


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Line breaks and indentation are kept, and wide characters count double."""
    width = max(width, 2)
    for paragraph in text[:_MOST_CELL_CHARACTERS].expandtabs(4).split("\n"):
        for line in textwrap.wrap(clean(paragraph), width, break_on_hyphens=False) or [""]:
            yield from [line] if line.isascii() else chop_cells(line, width)
    if len(text) > _MOST_CELL_CHARACTERS:
        yield f"… and {len(text) - _MOST_CELL_CHARACTERS:,} more characters"


def _failure(error: SampleError | OSError, width: int) -> list[Line]:
    cause = reason(error) if isinstance(error, OSError) else str(error)
    return [[(line, "warn")] for line in _wrapped(f"Not shown: {cause}.", width)]
