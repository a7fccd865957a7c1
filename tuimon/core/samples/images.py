"""Decodes a sample's image with Pillow, which is optional, and scales it for the screen."""

from __future__ import annotations

import io
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuimon.core.io.content import Content
from tuimon.core.io.files import ReadAt
from tuimon.core.samples.sample import ByteRange, SampleError, check_size

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_BYTES = 64 << 20
# Decoding takes four bytes a pixel, and converting as much again.
IMAGE_PIXELS = 36_000_000
# Pillow knows others, some of which start programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_READ_BYTES = 256 << 10
_BEHIND_TRANSPARENT = (128, 128, 128, 255)


class ScaledImage(NamedTuple):
    # Rows of red, green and blue.
    pixels: NDArray[np.uint8]
    original_size: tuple[int, int]


class RangeStream(io.RawIOBase):
    """Part of a file as a stream, so that Pillow reads no more than it needs."""

    def __init__(self, read: ReadAt, offset: int, length: int) -> None:
        self._read, self._offset, self._length, self._at = read, offset, length, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._at, io.SEEK_END: self._length}[whence]
        self._at = max(origin + offset, 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._length - self._at)
        data = self._read(self._offset + self._at, wanted) if wanted > 0 else b""
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def load_image(place: ByteRange, width: int, height: int) -> ScaledImage:
    """The image, scaled to fit that many pixels. It may block, and raise SampleError or OSError."""
    try:
        from PIL import Image
    except ImportError:
        raise SampleError("images need the extra `images`: pip install pillow") from None
    # The limit here is the stricter one, and a warning would be printed over the screen.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    length = place.files.stat(place.path).size if place.length is None else place.length
    check_size("image", length, IMAGE_BYTES)
    limit = f"the limit is {IMAGE_PIXELS // 10**6} million pixels"
    with Content(place.files, place.path).open() as read:
        stream = io.BufferedReader(RangeStream(read, place.offset, length), _READ_BYTES)
        try:
            with Image.open(stream, formats=_FORMATS) as image:
                size = image.size
                if image.width * image.height > IMAGE_PIXELS:
                    raise SampleError(f"the image is {image.width:,}×{image.height:,}, and {limit}")
                return ScaledImage(_scaled(image, max(width, 1), max(height, 1)), size)
        except SampleError:
            raise
        except Image.DecompressionBombError:
            raise SampleError(f"the image is too large: {limit}") from None
        except Exception as error:
            # Pillow's decoders raise errors of many kinds, among them OSError without a number.
            if isinstance(error, OSError) and error.errno:
                raise
            raise SampleError("the image is damaged, or is still being written") from None


def _scaled(image: Image, width: int, height: int) -> NDArray[np.uint8]:
    from PIL import Image

    factor = min(width / image.width, height / image.height)
    # A small image grows by a whole factor, so that its pixels stay square and sharp.
    factor = factor if factor < 1 else int(factor)
    size = max(round(image.width * factor), 1), max(round(image.height * factor), 1)
    image.draft(None, size)
    if image.mode.startswith("I"):
        # Converting would clip 16 bits to 8, and leave the image white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    method = Image.Resampling.BOX if factor < 1 else Image.Resampling.NEAREST
    small = image.convert("RGBA").resize(size, method)
    ground = Image.new("RGBA", size, _BEHIND_TRANSPARENT)
    return np.asarray(Image.alpha_composite(ground, small).convert("RGB"))
