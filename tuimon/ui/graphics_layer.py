"""Keeps the terminal's pictures in step with its cells.

A pane fills a picture's place with `PLACEHOLDER`. The picture is on the terminal exactly while all those
cells are, so a dialog, a toast or another screen hides it without knowing of it.
"""

from __future__ import annotations

from typing import NamedTuple

from textual.geometry import Region

from tuimon.ui.frame_diff import Cell, FrameDiffer
from tuimon.ui.graphics_encoding import KITTY_DELETE_ALL
from tuimon.ui.graphics_support import Protocol

PLACEHOLDER = "\N{NO-BREAK SPACE}"


class Picture(NamedTuple):
    region: Region
    protocol: Protocol
    # The escape sequences that draw it at the cursor.
    data: str

    def moved(self, x: int, y: int) -> Picture:
        return self._replace(region=self.region.translate((x, y)))


class GraphicsLayer:
    def __init__(self, differ: FrameDiffer) -> None:
        self.wanted: tuple[Picture, ...] = ()
        self._differ = differ
        # Each with the cells beneath it: writing those anew, as in another theme, wipes a Sixel image.
        self._shown: dict[Picture, list[list[Cell]]] = {}

    def changes(self) -> str:
        """Output that brings the pictures up to date with the frames sent so far. The caller must send it."""
        beneath = {picture: self._differ.cells_in(picture.region) for picture in self.wanted}
        visible = {picture: rows for picture, rows in beneath.items() if _is_uncovered(rows)}
        if visible == self._shown:
            return ""
        output = [self._erasure(picture) for picture in self._shown]
        output += [f"\x1b[{each.region.y + 1};{each.region.x + 1}H{each.data}" for each in visible]
        self._shown = visible
        return "".join(output)

    def _erasure(self, picture: Picture) -> str:
        return KITTY_DELETE_ALL if picture.protocol == "kitty" else self._differ.redrawn(picture.region)


def _is_uncovered(rows: list[list[Cell]]) -> bool:
    return all(text == PLACEHOLDER for row in rows for text, _ in row)
