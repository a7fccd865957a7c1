"""Makes every picture in this folder: the real app on a pseudo-terminal, watching the demo's jobs."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from screenshots.picture import picture
from tests.ui.terminal import TUIMON, Terminal
from tuimon.demo import Demo

HERE = Path(__file__).parent
LARGE, MEDIUM, SMALL = (150, 40), (120, 33), (80, 24)
ESCAPE = "\x1b"
# Each picture's size, the keys that lead to it, and words that show it to be drawn.
STILLS = {
    "overview": (LARGE, "jj", "sweep/lr1e-3"),
    "small": (SMALL, "jj.", "at step"),
    "compare": (LARGE, " j j j k", "among 4 runs"),
    "differences": (SMALL, "j j kk jc", "same step"),
    "table": ((120, 16), "tsval\r", "▴best"),
    "metrics": (MEDIUM, "jjsm", "esc back"),
    "log": ((120, 20), "jj.\r", "▌"),
    "light": (MEDIUM, "GT", "overfitting"),
}
# Keys, and the seconds for which what they lead to is shown.
FILM = [
    ("", 1.6),
    ("j", 1.6),
    ("j", 1.6),
    (".", 1.6),
    ("\r", 2.2),
    (ESCAPE, 0.4),
    (ESCAPE, 0.4),
    (" ", 0.5),
    ("k ", 0.9),
    ("k ", 0.9),
    ("jjj ", 1.8),
    ("c", 2.4),
    ("ct", 2.2),
    ("ta", 0.4),
    ("jj", 1.2),
]


@contextmanager
def app(size):
    with tempfile.TemporaryDirectory() as folder, Demo(Path(folder, "logs")).running():
        own = {
            "XDG_STATE_HOME": f"{folder}/.state",
            "XDG_CONFIG_HOME": f"{folder}/.config",
            "XDG_DATA_HOME": f"{folder}/.data",
            "XDG_CACHE_HOME": f"{folder}/.cache",
            "LANG": "C.UTF-8",
        }
        with Terminal([*TUIMON, "logs/"], size, own, cwd=folder) as terminal:
            terminal.wait_for(lambda: "Runs 8" in terminal.text and "reading" not in terminal.text)
            yield terminal


def at_rest(terminal):
    """The screen between two frames."""
    before = None
    while before != terminal.received:
        before = terminal.received
        terminal.read(0.15)
    return picture(terminal.screen)


def make_still(name, size, keys, words):
    with app(size) as terminal:
        terminal.send(keys)
        terminal.wait_for(words)
        at_rest(terminal).save(HERE / f"{name}.png", optimize=True)


def make_film():
    frames = []
    with app(MEDIUM) as terminal:
        for keys, seconds in FILM:
            terminal.send(keys)
            terminal.read(0.7)
            frames.append((at_rest(terminal), seconds))
        # The selected job now runs out of memory.
        terminal.wait_for("2 failed")
        frames.append((at_rest(terminal), 2.8))
        terminal.send("e")
        terminal.wait_for("Traceback")
        frames.append((at_rest(terminal), 3.2))
    # With one palette, a frame holds only what changed.
    width, height = frames[0][0].size
    strip = Image.new("RGB", (width, height * len(frames)))
    for number, (image, _) in enumerate(frames):
        strip.paste(image, (0, height * number))
    palette = strip.quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image, _ in frames)
    durations = [seconds * 1000 for _, seconds in frames]
    first.save(HERE / "demo.gif", save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    for name, still in STILLS.items():
        make_still(name, *still)
    make_film()
