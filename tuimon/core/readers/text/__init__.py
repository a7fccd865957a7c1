"""Reads any text log, by the shapes of its lines."""

from tuimon.core.readers.base import Format
from tuimon.core.readers.text.reader import TextReader

TEXT = Format(name="text", claims=lambda path, head: True, reader=TextReader, is_text=True)

__all__ = ["TEXT", "TextReader"]
