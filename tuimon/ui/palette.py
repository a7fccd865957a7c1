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
# Dark, then light. Dark backgrounds are near to grey, or with 256 colours they would turn teal.
_COLOURS = {
    "ground": ("#121417", "#fcfcfa"),
    "panel": ("#21252c", "#e9ebee"),
    "chosen": ("#333a44", "#cfe0f7"),
    "faint": ("#454b57", "#b8bec7"),
    "muted": ("#8b93a1", "#666e7a"),
    "text": ("#dde1e7", "#1f2329"),
    "accent": ("#7ab8ff", "#0b62c4"),
    "good": ("#5fd38d", "#1a7f44"),
    "warn": ("#f2b84b", "#a36500"),
    "bad": ("#ff6b6b", "#c92a2a"),
    "done": ("#7fa8d9", "#3d6ba3"),
    "spark": ("#3f7ca3", "#7fb2d6"),
}
_BACKGROUNDS = ("chosen", "panel")
# Without colour, weight and inversion have to do.
_COLOURLESS = {
    "chosen": "reverse",
    "panel": "underline",
    "faint": "dim",
    "spark": "dim",
    "dim": "dim",
    "bad": "bold",
}


def themes() -> list[Theme]:
    return [_theme(name, _colours(name)) for name in _CURVES]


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
    return {name: pair[theme == "light"] for name, pair in _COLOURS.items()} | curves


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
