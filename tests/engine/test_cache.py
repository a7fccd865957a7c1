"""With the cache or without it, the result is the same. Only the work differs."""

import gzip
import os
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.engine.watching import CRASH, catalog_of, eventually, has_steps, steps, write
from tests.io.following import append, lines, rotate
from tests.trackers import writing
from tuimon.core import corrections, limits
from tuimon.core.diagnosis.analysis import DraftAnalyser
from tuimon.core.engine import Monitor, cache_keys
from tuimon.core.engine.clock import Clock
from tuimon.core.engine.workers import WorkerThreads
from tuimon.core.io import writers
from tuimon.core.readers.text import TextReader
from tuimon.core.store.cache import DiskCache
from tuimon.core.user_folders import user_folder


@pytest.fixture
def fed(monkeypatch):
    """The sizes of what text readers are given."""
    sizes, real = [], TextReader.feed
    monkeypatch.setattr(
        TextReader, "feed", lambda reader, data: sizes.append(len(data)) or real(reader, data)
    )
    return sizes


def described(folder, **options):
    catalog = catalog_of(folder, **options)
    return [
        (
            run.id,
            run.status,
            run.verdict,
            run.problems,
            dict(run.config),
            run.events,
            [(each.name, each.step.tobytes(), each.value.tobytes(), each.settled) for each in run.series],
            [catalog.log(source).read(0, 1 << 20) for source in run.logs],
        )
        for run in catalog.snapshot.runs
    ]


def events(first, last):
    return b"".join(
        writing.tf_event(step, writing.scalar("loss", 1 / step)) for step in range(first, last + 1)
    )


def edit_the_middle(log):
    data = log.read_bytes()
    log.write_bytes(data.replace(b"step 50 loss 0.02", b"step 50 loss 0.07"))


@pytest.mark.slow
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(
                [
                    "append",
                    "append",
                    "cut",
                    "crash",
                    "spike",
                    "edit",
                    "rewrite",
                    "rotate",
                    "compress",
                    "touch",
                ]
            ),
            st.integers(1, 90),
        ),
        min_size=1,
        max_size=6,
    )
)
@example([("spike", 1), ("cut", 7), ("append", 30), ("edit", 1), ("crash", 1)])
def test_any_history_of_a_file_reads_the_same_with_and_without_it(operations):
    # Looking through every process for a writer, and waking threads, would take most of the test's time.
    with (
        tempfile.TemporaryDirectory() as name,
        mock.patch.object(writers, "_search", dict),
        mock.patch.object(WorkerThreads, "submit", lambda threads, job: job()),
    ):
        log, store = Path(name, "a.log"), Path(name, "tb/events.out.tfevents.1.host")
        write(log, b"Namespace(lr=0.1, seed=1)\n" + lines(1, 100))
        write(store, events(1, 100))
        last, rest = 100, b""
        catalog_of(name)
        for operation, count in operations:
            new = rest + lines(last + 1, last + count)
            if operation in ("append", "cut"):
                kept = len(new) - count % 20 if operation == "cut" else len(new)
                append(log, new[:kept])
                append(store, events(last + 1, last + count))
                last, rest = last + count, new[kept:]
            elif operation == "crash":
                append(log, CRASH.encode().rstrip())
            elif operation == "spike":
                # The size stays, and only the detectors' results tell the two readings apart.
                log.write_bytes(log.read_bytes().replace(b"step 80 loss 0.0125", b"step 80 loss 9.0125"))
            elif operation == "edit":
                edit_the_middle(log)
            elif operation == "rewrite":
                log.write_bytes(lines(count, last + count))
                store.write_bytes(events(count, last + count))
            elif operation == "touch":
                os.utime(log)
            else:
                rotate(log, compress=operation == "compress")
            assert described(name) == described(name) == described(name, use_cache=False)


@pytest.mark.parametrize("age", [0, 86_400])
def test_an_unchanged_file_is_not_parsed_and_a_grown_one_only_where_it_is_new(tmp_path, fed, age):
    log = write(tmp_path / "a.log", lines(1, 20_000), age=age)
    write(tmp_path / "b.log.gz", gzip.compress(lines(1, 500)), age=age)
    catalog_of(tmp_path)
    fed.clear()
    assert [len(steps(run)) for run in catalog_of(tmp_path).snapshot.runs] == [20_000, 500]
    assert fed == []
    append(log, lines(20_001, 20_002))
    assert has_steps(1, 20_002)(catalog_of(tmp_path).snapshot.runs[0])
    assert fed == [len(lines(20_001, 20_002))]


@pytest.mark.parametrize("is_reader_lost", [False, True])
def test_a_cached_file_is_followed_live_like_any_other(tmp_path, is_reader_lost):
    log = write(tmp_path / "a.log", lines(1, 100))
    catalog_of(tmp_path)
    with Monitor([str(tmp_path)]) as monitor:
        monitor.read_all()
        for entry in user_folder("cache").glob("*-reader.bin") if is_reader_lost else ():
            entry.unlink()
        append(log, lines(101, 110))
        rotate(log)
        append(log, lines(111, 120))
        (run,) = monitor.read_all().runs
    assert has_steps(1, 120)(run)


def test_other_settings_or_other_code_do_not_use_an_entry(tmp_path, fed, monkeypatch):
    write(tmp_path / "a.log", lines(1, 100))
    catalog_of(tmp_path)
    write(tmp_path / "tuimon.toml", 'step = "step"')
    catalog_of(tmp_path)
    monkeypatch.setattr(cache_keys, "_code_version", lambda: "next")
    catalog_of(tmp_path)
    catalog_of(tmp_path)
    assert len(fed) == 3


@pytest.fixture
def detected(monkeypatch):
    """The length of the main curve of each run that the detectors are run on."""
    lengths, real = [], DraftAnalyser._detect
    monkeypatch.setattr(
        DraftAnalyser,
        "_detect",
        lambda analyser, run: lengths.append(len(run.series[0])) or real(analyser, run),
    )
    return lengths


def test_the_detectors_run_again_only_for_a_run_that_has_changed_or_has_other_rules(tmp_path, detected):
    write(tmp_path / "a.log", lines(1, 100) + b"step 101 loss nan\n")
    write(tmp_path / "b.out", lines(1, 200))
    write(tmp_path / "b.err", "")
    first = described(tmp_path)
    assert "nan" in first[0][2].lower()
    assert (described(tmp_path), detected) == (first, [101, 200])
    append(tmp_path / "b.out", lines(201, 202))
    catalog_of(tmp_path)
    assert detected == [101, 200, 202]
    runs = catalog_of(tmp_path, alerts=("loss < 0.007",)).snapshot.runs
    assert [event.kind for event in runs[1].findings] == ["rule"]


def test_the_app_shares_the_detectors_results_and_carries_on_from_them(tmp_path, detected):
    log = write(tmp_path / "a.log", lines(1, 100))
    with Monitor([str(tmp_path)]) as monitor:
        monitor.read_all()
        eventually(lambda: list(user_folder("cache").glob("*-runs.bin")))
    with Monitor([str(tmp_path)]) as monitor:
        monitor.read_all()
        assert detected == [100]
        append(log, b"step 101 loss 9\n" + lines(102, 110))
        (run,) = monitor.read_all().runs
    assert [(event.kind, event.step) for event in run.findings] == [("spike", 101)]


def test_the_status_of_a_cached_run_follows_the_clock(tmp_path, detected, monkeypatch):
    write(tmp_path / "a.log", lines(1, 100))
    now, statuses = time.time(), []
    for hours in (0, 1, 100):
        monkeypatch.setattr(Clock, "time", lambda clock, later=now + 3600 * hours: later)
        statuses.append(catalog_of(tmp_path).snapshot.runs[0].status)
    assert (statuses, detected) == (["running", "stalled", "stopped"], [100])


def test_a_correction_drops_only_the_entries_of_the_logs_that_it_applies_to(tmp_path, fed, detected):
    corrected = write(tmp_path / "a.log", lines(1, 100), age=86_400)
    write(tmp_path / "b.log", "".join(f"epoch {n} val_acc {n / 200}\n" for n in range(150)), age=86_400)
    run = catalog_of(tmp_path).snapshot.runs[0]
    fed.clear()
    detected.clear()
    corrections.record(run, "rename", "loss", to="cost")
    assert catalog_of(tmp_path).snapshot.runs[0].series[0].name == "cost"
    assert (fed, detected) == ([corrected.stat().st_size], [100])
    assert described(tmp_path) == described(tmp_path, use_cache=False)


def test_a_damaged_or_unwritable_cache_costs_time_only(tmp_path, monkeypatch):
    write(tmp_path / "logs/a.log", lines(1, 100))
    expected = described(tmp_path / "logs")
    entries = list(user_folder("cache").glob("*.bin"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9] + b"123456789")
    assert (len(entries), described(tmp_path / "logs")) == (3, expected)
    monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path / "a file", "")))
    assert described(tmp_path / "logs") == expected


@pytest.mark.slow
def test_it_is_private_and_the_flag_leaves_it_alone(tmp_path):
    write(tmp_path / "a.log", lines(1, 100))
    command = [sys.executable, "-m", "tuimon", "ls", tmp_path]
    subprocess.run([*command, "--no-cache"], check=True, capture_output=True)
    assert not user_folder("cache").exists()
    catalog_of(tmp_path)
    paths = [user_folder("cache"), *user_folder("cache").glob("*.bin")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600, 0o600]


def test_past_its_limit_the_entries_used_longest_ago_go_and_so_do_abandoned_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 3500)
    cache = DiskCache(tmp_path)
    abandoned, unfinished = write(tmp_path / "a.tmp", "", age=86_400), write(tmp_path / "b.tmp", "")
    for age, key in ((30, "used"), (20, "oldest"), (10, "newer")):
        cache.put(key, bytes(1000))
        write(tmp_path / f"{key}.bin", (tmp_path / f"{key}.bin").read_bytes(), age=age)
    cache.get("used")
    cache.put("newest", bytes(1000))
    cache.put("outsize", bytes(3000))
    assert sorted(path.stem for path in tmp_path.glob("*.bin")) == ["newer", "newest", "used"]
    assert (abandoned.exists(), unfinished.exists()) == (False, True)


def test_a_writer_that_is_killed_at_any_moment_never_shows_another_a_torn_entry(tmp_path):
    program = """
import pathlib, sys
from tuimon.core.store.cache import DiskCache
cache = DiskCache(pathlib.Path(sys.argv[1]))
for number in range(10**9):
    cache.put("key", bytes([number % 256]) * 100_000)
    print(flush=True)
"""
    cache = DiskCache(tmp_path)
    with subprocess.Popen([sys.executable, "-c", program, tmp_path], stdout=subprocess.PIPE) as writer:
        try:
            for _ in range(50):
                writer.stdout.readline()
                cache.put("key", bytes(100_000))
                assert len(set(cache.get("key"))) == 1
        finally:
            writer.kill()
    assert len(cache.get("key")) == 100_000


def test_a_user_with_no_home_folder_reads_without_it(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 987_654)
    monkeypatch.chdir(tmp_path)
    log = write(tmp_path / "a.log", lines(1, 100))
    assert (len(catalog_of(tmp_path).snapshot.runs), list(tmp_path.iterdir())) == (1, [log])
