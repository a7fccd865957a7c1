"""Images as terminal graphics, half blocks or ASCII characters by brightness, side by side in a grid."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby, zip_longest
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from textual.geometry import Region

from tuimon.ui import graphics_encoding
from tuimon.ui.graphics_layer import Picture
from tuimon.ui.graphics_support import Graphics
from tuimon.ui.text import Line, fit

PixelStyle = Literal["colour", "ascii on dark", "ascii on light"]
_RAMP = " .:-=+*#%@"
_BRIGHTNESS = np.array([0.299, 0.587, 0.114])
GAP = 1


def picture_lines(pixels: NDArray[np.uint8], style: PixelStyle) -> list[Line]:
    """A cell is one pixel wide and two high. Colours are named as Rich does: `#rrggbb on #rrggbb`."""
    if len(pixels) % 2:
        pixels = np.concatenate([pixels, pixels[-1:]])
    if style != "colour":
        ramp = _RAMP if style == "ascii on dark" else _RAMP[::-1]
        brightness = (pixels[0::2] @ _BRIGHTNESS + pixels[1::2] @ _BRIGHTNESS) / 2
        levels = (brightness * len(ramp) / 256).astype(int).tolist()
        return [[("".join(ramp[level] for level in row), "")] for row in levels]
    colours = (pixels.astype(int) @ np.array([1 << 16, 1 << 8, 1])).tolist()
    return [
        [
            ("▄" * len(list(cells)), f"#{lower:06x} on #{upper:06x}")
            for (upper, lower), cells in groupby(zip(above, below, strict=True))
        ]
        for above, below in zip(colours[0::2], colours[1::2], strict=True)
    ]


def graphic(pixels: NDArray[np.uint8], graphics: Graphics) -> Picture:
    """At the origin, over as many cells as the pixels touch."""
    height, width, _ = pixels.shape
    region = Region(0, 0, math.ceil(width / graphics.cell_width), math.ceil(height / graphics.cell_height))
    if graphics.protocol == "kitty":
        return Picture(region, "kitty", graphics_encoding.kitty(pixels))
    return Picture(region, "sixel", graphics_encoding.sixel(pixels, graphics.colours))


def grid_shape(count: int, width: int, height: int) -> tuple[int, int, int]:
    """The number of columns, and a tile's width and height, that show square images largest."""

    def shape(columns: int) -> tuple[int, int, int]:
        return columns, max((width + GAP) // columns - GAP, 1), max(height // math.ceil(count / columns), 1)

    return max(map(shape, range(1, count + 1)), key=lambda each: min(each[1], 2 * (each[2] - 1)))


def side_by_side(tiles: Sequence[list[Line]], tile_width: int) -> list[Line]:
    blank: Line = []
    return [
        [span for part in parts for span in [*fit(part, tile_width), (" " * GAP, "")]][:-1]
        for parts in zip_longest(*tiles, fillvalue=blank)
    ]
