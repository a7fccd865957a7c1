"""What was written against a release, or stored by one. `tests/test_settings.py` holds its `tuimon.toml`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tuimon.ui.saved_view import load_view

FIRST = Path(__file__).with_name("first")


@pytest.mark.slow
def test_a_program_of_the_first_release_runs_unchanged(tmp_path):
    subprocess.run([sys.executable, FIRST / "program.py"], cwd=tmp_path, check=True)


def test_a_view_that_the_first_release_saved_opens_whole(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(FIRST / "state"))
    (file,) = FIRST.glob("state/tuimon/*.json")
    saved, view = json.loads(file.read_text()), load_view("/srv/logs")
    del saved["version"]
    assert {name: getattr(view, name) for name in saved} == saved
