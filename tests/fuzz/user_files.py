"""What tuimon stores for the user: marks, corrections and the saved view."""

import json
import os
import tempfile
from dataclasses import asdict
from unittest import mock

from tests.ui.builders import NOW, StillMonitor, loss, run
from tuimon.core import corrections, marks
from tuimon.core.model import Marks
from tuimon.core.settings import Correction
from tuimon.ui import saved_view
from tuimon.ui.news import news_line, news_of

RUN = run("a", loss([2.0, 1.0]), status="failed", last_write=NOW)
PLACES = [marks.RunPlace("host:a.log", "1")]
VIEW = {"version": 1, "smoothing": 0.6, "seen": {"time": 1, "states": {"a": "running"}, "records": {"x": 1}}}
RECORDS = [
    marks.marked_run(Marks(tags=("x",), note="y"), RUN, PLACES),
    Correction("key", "split", "a", "val"),
]
SEEDS = [f'{{"version": 1}}\n{json.dumps(asdict(record))}\n'.encode() for record in RECORDS]
SEEDS.append(json.dumps(VIEW).encode())


def check(data):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, XDG_DATA_HOME=folder, XDG_STATE_HOME=folder),
    ):
        for path in (marks.STORE.path, corrections._STORE.path, saved_view._path("key")):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        stored_marks, _ = marks.STORE.load()
        matched = [marks.combined(each) for each in marks.matched(stored_marks, {RUN: PLACES}).values()]
        described = list(map(str, corrections.load()[0]))
        seen = saved_view.load_view("key").seen
        line = seen and news_line(news_of(StillMonitor(RUN).snapshot, seen), seen, NOW)
        assert data not in SEEDS or [matched, described, line][SEEDS.index(data)]
