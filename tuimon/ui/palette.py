"""The themes, and what each style name in a line of text looks like under them."""

from __future__ import annotations

from functools import lru_cache

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness, tuned to each ground.
_CURVES = {
    "dark": ("#56b4e9", "#e69f00", "#1fbf92", "#d98cb8", "#f0e442", "#f0682f", "#6f8cff", "#b0b0b0"),
    "light": ("#0072b2", "#c47f00", "#008a63", "#b8558c", "#857d00", "#d54e00", "#4aa3d9", "#555555"),
}
CURVE_COLOURS = len(_CURVES["dark"])
_NAMES = ("ground", "panel", "chosen", "faint", "muted", "text", "accent", "good", "warn", "bad", "done")
_COLOURS = {
    "dark": "#121417 #21252c #2f3a4d #454b57 #8b93a1 #dde1e7 #7ab8ff #5fd38d #f2b84b #ff6b6b #7fa8d9",
    "light": "#fcfcfa #e9ebee #cfe0f7 #b8bec7 #666e7a #1f2329 #0b62c4 #1a7f44 #a36500 #c92a2a #3d6ba3",
}
_BACKGROUNDS = ("chosen", "panel")
# Without colour, weight and inversion have to do.
_COLOURLESS = {"chosen": "reverse", "panel": "underline", "faint": "dim", "dim": "dim", "bad": "bold"}


def themes() -> list[Theme]:
    return [_theme(name, _colours(name)) for name in _COLOURS]


@lru_cache(maxsize=2048)
def style_of(names: str, theme: str, colourless: bool, ground: str) -> Style:
    """`names` such as `c2 dim` or `bad bold chosen`; `c0` and up are the colours of curves."""
    words = names.split()
    if colourless:
        return Style.parse(
            " ".join(_COLOURLESS.get(word, word * (word == "bold")) for word in words) or "none"
        )
    colours = _colours(theme)
    background = next((colours[word] for word in words if word in _BACKGROUNDS), colours[ground])
    colour = next((colours[w] for w in words if w in colours and w not in _BACKGROUNDS), colours["text"])
    if "dim" in words:
        colour = Color.parse(colour).blend(Color.parse(background), 0.6).hex
    return Style(color=colour, bgcolor=background, bold="bold" in words)


def _colours(theme: str) -> dict[str, str]:
    curves = {f"c{index}": colour for index, colour in enumerate(_CURVES[theme])}
    return dict(zip(_NAMES, _COLOURS[theme].split(), strict=True)) | curves


def _theme(name: str, colours: dict[str, str]) -> Theme:
    return Theme(
        name=name,
        dark=name == "dark",
        primary=colours["accent"],
        accent=colours["accent"],
        success=colours["good"],
        warning=colours["warn"],
        error=colours["bad"],
        foreground=colours["text"],
        background=colours["ground"],
        surface=colours["panel"],
        panel=colours["panel"],
        variables={"faint": colours["faint"], "muted": colours["muted"]},
    )
