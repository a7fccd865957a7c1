"""The cache's saved form, with any content under a sound checksum."""

from contextlib import suppress

import numpy as np
from google_crc32c import value as crc32c

from tests.fuzz.cutting import BETWEEN
from tuimon.core.settings import Settings
from tuimon.core.store import saved

VALUE = {"a": [1, (2.5, None), {b"x"}], 3: np.arange(3), "same": np.broadcast_to(1.0, 9), "b": Settings()}


def text_and_blocks(data):
    end = saved._HEADER.size + saved._HEADER.unpack_from(data)[-1]
    return data[saved._HEADER.size : end] + BETWEEN + data[end:]


SOUND = text_and_blocks(saved.dumps(VALUE))
# NumPy parses a type with a comma as Python, and raises SyntaxError.
SEEDS = [SOUND, SOUND.replace(b"<i8", b",i8")]


def check(data):
    text, _, blocks = data.partition(BETWEEN)
    entry = saved._HEADER.pack(saved._MAGIC, saved.VERSION, crc32c(text + blocks), len(text)) + text + blocks
    if data == SOUND:
        assert saved.loads(entry)["a"] == VALUE["a"]
    with suppress(saved.SavedFormError):
        saved.loads(entry)
