"""Each screen, small and large. After `--snapshot-update`, look at every picture that changed."""

from dataclasses import replace

import pytest

from tests.samples.test_index import catalog_of
from tests.samples.test_recordings import RECORDINGS
from tests.ui.builders import NOW, StillMonitor, doubtful, hung, oddities, run, sweep, training
from tests.ui.driving import LARGE, SMALL, User, make_app
from tests.ui.trials import trials
from tuimon.core.model import Job, SkippedFile
from tuimon.ui.news import seen_now
from tuimon.ui.view import ViewState

SIZES = {"small": SMALL, "large": LARGE}
# The keys that lead to each, and words that show it to be complete.
SCREENS = {
    "overview": ("j j", "sweep/lr1e-3"),
    "failed": ("", "out of memory"),
    "chart": ("j j enter . + + s s", "smooth 0.9"),
    "comparison": ("j space j space j j space", "baseline"),
    "differences": ("j space j space c", "Differences"),
    "config": ("j c", "the other 4"),
    "metrics": ("j m", "grad_norm"),
    "timeline": ("j j . tab tab tab f", "line 253"),
    "table": ("j t l l l l l", "All runs"),
    "log": ("e", "OutOfMemoryError"),
    "system": ("j i", "H100"),
    "help": ("?", "Screens"),
}


def compare(snap_compare, app, size, keys, words):
    async def prepare(pilot):
        user = User(pilot)
        await user.until(lambda: user.model.snapshot)
        await user.press(*keys.split())
        await user.sees(words)

    return snap_compare(app, terminal_size=size, run_before=prepare)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("screen", SCREENS)
def test_screen(snap_compare, screen, size):
    assert compare(snap_compare, make_app(), SIZES[size], *SCREENS[screen])


@pytest.mark.parametrize(
    ("keys", "words", "size"),
    [
        pytest.param("J", "not sure", SMALL, id="doubt"),
        pytest.param("J C", "runner-up", SMALL, id="corrections-small"),
        pytest.param("J C", "runner-up", LARGE, id="corrections-large"),
        pytest.param("R", "Suspect", SMALL, id="ranks"),
        pytest.param("P", "resume from", SMALL, id="checkpoints"),
        pytest.param("F", "reason", SMALL, id="skipped"),
    ],
)
def test_screen_of_a_trouble(snap_compare, keys, words, size):
    names = ("data/prices.csv", "notes.txt")
    skipped = tuple(SkippedFile(path=f"logs/{name}", reason="no training was found in it") for name in names)
    app = make_app(StillMonitor(hung(), doubtful(), skipped=skipped))
    assert compare(snap_compare, app, size, keys, words)


def test_largest(snap_compare):
    assert compare(snap_compare, make_app(), (200, 60), "j", "97%")


def test_light_theme(snap_compare):
    assert compare(snap_compare, make_app(), SMALL, "j j T", "sweep/lr1e-3")


def test_a_closed_screen_takes_a_new_theme(snap_compare):
    assert compare(snap_compare, make_app(), SMALL, "t t T t", "All runs")


@pytest.mark.parametrize(
    ("keys", "words"), [("b tab", "group by"), ("/ x > 1", "no setting")], ids=["choices", "error"]
)
def test_prompt(snap_compare, keys, words):
    assert compare(snap_compare, make_app(), SMALL, keys, words)


def test_ascii_without_colour(snap_compare, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert compare(snap_compare, make_app(ascii_only=True), SMALL, "j space k space", "out of memory")


def test_groups(snap_compare):
    runs = [training(f"run{n}", (1e-5, 1e-3)[n // 3], 400, n)[0] for n in range(6)]
    assert compare(snap_compare, make_app(StillMonitor(*runs)), SMALL, "b enter", "lr=0.001")


@pytest.mark.parametrize("name", ["infinite", "ranks", "resumed", "constant"])
def test_odd_curve(snap_compare, name):
    monitor = StillMonitor(*(each for each in oddities() if each.name == name))
    assert compare(snap_compare, make_app(monitor), SMALL, "", name)


@pytest.mark.parametrize(
    ("size", "keys", "words"),
    [
        ("small", "j", "#1"),
        ("large", "j B j j j j", "Consider stopping"),
        ("large", "j a", "trial"),
        ("large", "j t", "standing"),
        ("small", "j W", "matters most"),
        ("small", "j b enter t", "±"),
    ],
    ids=["list", "advice", "compared", "table", "importance", "groups"],
)
def test_trials(snap_compare, size, keys, words):
    assert compare(snap_compare, make_app(StillMonitor(*trials())), SIZES[size], keys, words)


@pytest.mark.parametrize(
    ("keys", "words"), [("", "1 failed"), ("U", "What happened")], ids=["line", "timeline"]
)
def test_news(snap_compare, keys, words):
    monitor = sweep()
    evening = tuple(replace(each, status="running", events=each.events[:1]) for each in monitor.snapshot.runs)
    seen = seen_now(replace(monitor.snapshot, runs=evening), None, NOW - 2 * 3600)
    assert compare(snap_compare, make_app(monitor, ViewState(seen=seen)), SMALL, keys, words)


@pytest.mark.parametrize(
    ("recording", "keys", "words"),
    [("torch", "", "8×8"), ("torch", "] ]", "median"), ("grpo.log", "h", "Advantage")],
    ids=["image", "histogram", "completions"],
)
def test_samples(snap_compare, monkeypatch, recording, keys, words):
    catalog = catalog_of(RECORDINGS / recording)
    monitor = StillMonitor(
        *(
            replace(each, name="tiny", last_write=NOW, status="finished", verdict="finished", evidence=None)
            for each in catalog.snapshot.runs
        )
    )
    monkeypatch.setattr(StillMonitor, "catalog", catalog)

    async def prepare(pilot):
        user = User(pilot)
        await user.until(lambda: user.model.snapshot)
        await user.press("I")
        await user.sees("Samples at step")
        await user.until(lambda: "still looking" not in user.text)
        await user.press(*keys.split())
        await user.sees(words)

    assert snap_compare(make_app(monitor), terminal_size=SMALL, run_before=prepare)


def test_waiting(snap_compare):
    assert compare(snap_compare, make_app(StillMonitor()), SMALL, "", "Waiting for logs")


def test_loading_and_troubles(snap_compare):
    first, *others = sweep().snapshot.runs
    lost = replace(
        first,
        name="box1:lr1e-3",
        status="unknown",
        verdict="unknown: cannot be read",
        problems=("box1:/scratch/runs/lr1e-3.log: connection lost; the data is 47m old",),
    )
    pending = run(
        "queued", status="unknown", job=Job(id="7", state="PENDING", reason="Priority"), last_write=NOW
    )
    monitor = StillMonitor(
        lost,
        pending,
        *(replace(each, partial=True) for each in others[1:]),
        loading=0.4,
        problems=("tuimon.toml: hide must be a list",),
    )
    assert compare(snap_compare, make_app(monitor), SMALL, "n n", "connection lost")
