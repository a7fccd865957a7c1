"""Pixels as the escape sequences of Kitty's graphics protocol, or of Sixel."""

from __future__ import annotations

import base64
import io

import numpy as np
from numpy.typing import NDArray

KITTY_DELETE_ALL = "\x1b_Ga=d,d=A,q=2\x1b\\"
# The protocol's limit for one sequence.
_KITTY_CHUNK = 4096
# One Sixel character holds a column of this many pixels, as bits added to the code of "?".
_BAND_ROWS = 6
# The palette is chosen from a square of this side, since a whole photograph takes seconds.
_PALETTE_SAMPLE = 192
# A repeat count is shorter than the characters only from this many on.
_SHORTEST_REPEAT = 4


def kitty(pixels: NDArray[np.uint8]) -> str:
    """A PNG that is shown at the cursor. The terminal neither answers nor moves the cursor."""
    from PIL import Image

    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG", compress_level=3)
    data = base64.b64encode(png.getvalue()).decode()
    sequences = []
    for start in range(0, len(data), _KITTY_CHUNK):
        command = "a=T,f=100,C=1," if start == 0 else ""
        has_more = int(start + _KITTY_CHUNK < len(data))
        sequences.append(f"\x1b_G{command}q=2,m={has_more};{data[start : start + _KITTY_CHUNK]}\x1b\\")
    return "".join(sequences)


def sixel(pixels: NDArray[np.uint8], colours: int) -> str:
    """The image with a palette of at most that many colours, shown at the cursor."""
    from PIL import Image

    image = Image.fromarray(pixels)
    sample = image.resize((_PALETTE_SAMPLE, _PALETTE_SAMPLE), Image.Resampling.NEAREST).quantize(colours)
    numbers = np.asarray(image.quantize(palette=sample, dither=Image.Dither.NONE))
    percents = np.rint(np.array(sample.getpalette()).reshape(-1, 3) / 2.55).astype(int)
    palette = "".join(f"#{number};2;{r};{g};{b}" for number, (r, g, b) in enumerate(percents.tolist()))
    bands = (_band(numbers[top : top + _BAND_ROWS]) for top in range(0, len(numbers), _BAND_ROWS))
    return f'\x1bP0;1;0q"1;1;{image.width};{image.height}{palette}{"-".join(bands)}\x1b\\'


def _band(numbers: NDArray[np.uint8]) -> str:
    """One pass over the band for each colour in it."""
    used = np.unique(numbers)
    columns = np.arange(numbers.shape[1])
    bits = np.zeros((len(used), len(columns)), np.uint8)
    for row, places in enumerate(np.searchsorted(used, numbers)):
        bits[places, columns] |= 1 << row
    return "$".join(f"#{number}{_repeats(row)}" for number, row in zip(used.tolist(), bits, strict=True))


def _repeats(bits: NDArray[np.uint8]) -> str:
    bits = bits[: np.flatnonzero(bits)[-1] + 1]
    starts = [0, *(np.flatnonzero(bits[1:] != bits[:-1]) + 1).tolist()]
    text = (bits + ord("?")).tobytes().decode()
    return "".join(
        text[start:stop] if stop - start < _SHORTEST_REPEAT else f"!{stop - start}{text[start]}"
        for start, stop in zip(starts, [*starts[1:], len(text)], strict=True)
    )
