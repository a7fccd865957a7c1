import gc
import os
import tempfile
from pathlib import Path

import pytest

# Each tuimon that a test starts would compile all its modules again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_configure():
    # Collecting tests and starting apps make many objects. Searching them at the usual rate slows the suite.
    gc.set_threshold(50_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def _homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def _own_home(_homes, monkeypatch):
    """No test reads or writes the user's settings or remembered views, or depends on their terminal."""
    # `tmp_path_factory` would list all earlier folders to number each new one.
    home = Path(tempfile.mkdtemp(dir=_homes))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    for name in ("NO_COLOR", "FORCE_COLOR", "TMUX"):
        monkeypatch.delenv(name, raising=False)
