"""Charts, pages of the log, the state file and the frame differ, without the app."""

import json
import shutil
from itertools import pairwise
from pathlib import Path
from random import Random
from threading import Event
from typing import get_args

import numpy as np
import pyte
import pytest

from tests.ui.builders import Text, loss, noise, oddities, series
from tuimon.core.model import EventKind
from tuimon.ui import log_pages
from tuimon.ui.alerts import desktop_notification
from tuimon.ui.chart import frame, static_chart
from tuimon.ui.chart.scale import y_scale
from tuimon.ui.frame_diff import FrameDiffer
from tuimon.ui.glyphs import EVENTS
from tuimon.ui.saved_view import load_view, save_view
from tuimon.ui.view import ViewState


@pytest.mark.parametrize("at", [1, 123_457, 499_998])
def test_a_spike_of_one_step_shows(at):
    values = 2 + noise(500_000, 0) / 10
    values[at] = 50
    top, *_, note = static_chart([loss(values)], 60, 12)
    assert (top.count("↑"), note.strip()) == (1, "↑ clipped")
    assert top.index("↑") == 7 + int(53 * (at + 1) / 500_000)


def test_every_kind_of_event_has_a_glyph():
    assert set(EVENTS) == set(get_args(EventKind))


def test_a_constant_is_drawn_at_its_own_value():
    (row,) = [row for row in static_chart([series("lr", [3e-4] * 9)], 40, 11) if len(row.strip()) > 30][:1]
    assert row.lstrip().startswith("3e-4┤")


@pytest.mark.parametrize("odd", oddities()[:9], ids=lambda odd: odd.name)
def test_any_curve_fits_its_frame_in_ascii(odd):
    rows = static_chart(odd.series, 50, 10, ascii_only=True)
    assert len(rows) >= 10
    assert all(row.isascii() and len(row) <= 50 for row in rows)


@pytest.mark.parametrize("limits", [(0.0313, 6.77), (1e-7, 3.3e-7), (-41, 1234), (655_001, 655_093)])
def test_ticks_are_round_and_evenly_spaced(limits):
    places, labels = zip(*y_scale(limits, 15, log=False).ticks, strict=True)
    assert len(set(labels)) == len(labels) > 1
    assert {f"{b - a:.3e}"[:5] for a, b in pairwise(places)} in ({"1.000"}, {"2.000"}, {"5.000"})


class Endless:
    """Ten gigabytes of numbered lines, counting what is read."""

    size, taken = 10**10, 0

    def read(self, offset, length):
        self.taken += length
        lines = b"".join(b"%019d\n" % n for n in range(offset // 20, (offset + length) // 20 + 1))
        return lines[offset % 20 :][:length]


def texts(page):
    return [row.text for row in page.rows]


def test_a_page_of_a_huge_log_reads_little():
    log = Endless()
    page = log_pages.page(log, 5 * 10**9, None, None, False)
    assert int(page.rows[page.index_of(5 * 10**9)].text) == 5 * 10**9 // 20
    assert log.taken < 100_000


def test_a_progress_bar_folds_to_its_last_frame_unless_one_is_marked():
    log = Text(b"start\n\r10%\r50%\r90%\r100%\nend\n")
    page = log_pages.page(log, None, None, None, False)
    assert [(row.text, row.frames) for row in page.rows] == [("start", 1), ("100%", 4), ("end", 1)]
    assert "50%" in texts(log_pages.page(log, None, log.data.index(b"50%"), None, False))


def test_long_lines_wrap_between_words_and_lose_nothing():
    log = Text(("step 12 | loss 2.5 | grad_norm 0.41 | " + "損" * 20).encode())
    rows = texts(log_pages.page(log, None, None, 24, False))
    assert rows[:2] == ["step 12 | loss 2.5 | ", "  grad_norm 0.41 | "]
    assert rows[2:] == ["  " + "損" * 11, "  " + "損" * 9]


@pytest.mark.parametrize("forward", [True, False])
def test_a_match_is_found_across_the_edge_of_a_chunk(forward):
    before = b"x\n" * (2**17 - 1)
    log = Text(before + b"Needle\n" + before[:-1])
    origin = 0 if forward else log.size
    assert log_pages.search(log, log_pages.pattern_for("needle"), origin, forward, Event()) == len(before)
    assert log_pages.search(log, log_pages.pattern_for("NEEDLE"), origin, forward, Event()) is None


def test_each_folder_has_its_own_view():
    save_view("a", ViewState(smoothing=0.9, compared={"run": 3}, cursor=5.0))
    assert load_view("a") == ViewState(smoothing=0.9, compared={"run": 3})
    assert load_view("b") == ViewState()


@pytest.mark.parametrize(
    "damage",
    [
        b'{"version": 1, "lo',
        b"\xff\x00",
        b"[" * 100_000,
        json.dumps({"version": 99, "log": True}).encode(),
        json.dumps(
            {"version": 1, "smoothing": 0.5, "axis": 3, "compared": {"a": "b"}, "pinned": [1]}
        ).encode(),
    ],
    ids=["cut", "binary", "deep", "later version", "wrong values"],
)
def test_a_damaged_state_file_is_ignored(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    save_view("a", ViewState(log=True))
    (path,) = (tmp_path / "tuimon").iterdir()
    path.write_bytes(damage)
    assert load_view("a") == ViewState()


def test_a_state_folder_that_cannot_be_written_stops_nothing(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    save_view("a", ViewState(log=True))
    assert load_view("a") == ViewState()


def test_the_frame_differ_leaves_the_same_screen_with_fewer_bytes():
    dice, differ, screens = Random(0), FrameDiffer(), (pyte.Screen(60, 3), pyte.Screen(60, 3))
    rows, sizes = [["a"] * 25 for _ in range(3)], np.zeros(2)
    for _ in range(100):
        dice.choice(rows)[dice.randrange(25)] = dice.choice(
            ["b", "⣿", "損", "\x1b[31mc\x1b[0m", "\x1b[1;44m失\x1b[0m"]
        )
        output = "".join(f"\x1b[{y};1H{''.join(row)}{' ' * 9}" for y, row in enumerate(rows, 1))
        sent = output, differ.changes(output)
        for screen, text in zip(screens, sent, strict=True):
            pyte.Stream(screen).feed(text)
        sizes += list(map(len, sent))
        whole, cut = ([[each.buffer[y][x] for x in range(34)] for y in range(3)] for each in screens)
        assert whole == cut
        assert differ.changes(output) == ""
    assert sizes[1] < sizes[0] / 3


def test_a_notification_cannot_be_broken_out_of():
    sent = desktop_notification("a;b\x07\x1b]0;title\x07\x9c")
    assert sent == "\x1b]9;tuimon: a,b  \x07\x1b]777;notify;tuimon;a,b  \x07"


@pytest.mark.parametrize(("value", "count"), [(1e-3, 1000), (0.1, 800)])
def test_a_long_constant_is_one_thin_line(value, count):
    rows = static_chart([series("lr", [value] * count)], 60, 9)
    (dots,) = {char for row in rows for char in row[8:-1] if "⠁" <= char <= "⣿"}
    assert (ord(dots) - 0x2800).bit_count() == 2


@pytest.mark.parametrize("few", [[2.1], [2.2, 2.1, 2.05]])
def test_a_few_points_beside_a_curve_do_not_clip_it(few):
    curves = [loss(np.linspace(9, 2, 100)), series("val_loss", few, [800, 900, 1000][: len(few)])]
    assert "↑" not in "".join(static_chart(curves, 60, 12))


@pytest.mark.parametrize("width", [20, 47, 80, 160])
def test_a_chart_looks_the_same_before_and_after_plotext_is_imported(width, monkeypatch):
    curves = [[loss(np.linspace(3, 1, count))] for count in (1, 7, 400, 123_456)]
    monkeypatch.setattr(frame, "_plotext_imported", Event())
    before = [static_chart(each, width, 12) for each in curves]
    frame.import_plotext()
    assert [static_chart(each, width, 12) for each in curves] == before


def test_a_view_that_the_first_release_saved_opens_whole(tmp_path, monkeypatch):
    """tuimon 0.1.0 wrote this file, with every field changed from its default by a key."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (saved,) = (Path(__file__).parent / "views").iterdir()
    shutil.copytree(saved.parent, tmp_path / "tuimon")
    written = json.loads(saved.read_text())
    assert written.pop("version") == 1
    assert [name for name, value in written.items() if value == getattr(ViewState(), name)] == []
    assert load_view("/tmp/logs") == ViewState(**written)
