import json
import sys
from importlib.util import find_spec

import pytest

from tests.engine.watching import catalog_of, has_steps, loaded, names, steps, until, until_run
from tests.io.following import lines
from tests.trackers import writing
from tuimon.cli import main
from tuimon.core.engine import Monitor, TargetError
from tuimon.core.io.named_paths import find_existing
from tuimon.core.io.targets import Targets

if not all(map(find_spec, ("moto", "flask", "flask_cors"))):
    pytest.skip("moto's S3 server is not installed: pip install '.[test]'", allow_module_level=True)

from tests.io import object_store
from tuimon.core.io import bucket, objects

pytestmark = pytest.mark.servers
RUNS = "s3://bucket/runs"


@pytest.fixture(scope="module")
def server():
    server = object_store.ObjectStore()
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def store(server, monkeypatch, tmp_path):
    server.reset()
    other_hosts = object_store.confine(monkeypatch, server, tmp_path)
    yield server
    assert other_hosts == []


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(objects, "LISTING_SECONDS", 0.1)
    monkeypatch.setattr(bucket, "FIRST_PAUSE_SECONDS", 0.05)


def lengths(*paths):
    snapshot = catalog_of(*paths).snapshot
    assert snapshot.problems == ()
    return {run.path: len(steps(run)) for run in snapshot.runs}


def files_of(path):
    return Targets([path]).opened[path].location.files


def test_a_prefix_is_read_like_a_folder_with_its_settings(store, capsys):
    store.put("runs/")
    store.put("runs/é +%20")
    store.put("runs/é +%20/a.log", lines(1, 20))
    store.put("runs/old/c.log", lines(1, 5))
    store.put("runs/tuimon.toml", b'exclude = ["old"]')
    store.put("runs-2/d.log", lines(1, 5))
    assert lengths(RUNS + "/") == {f"{RUNS}/é +%20/a.log": 20}
    assert store.count("list") == 2
    assert main(["ls", RUNS, "--json"]) == 0
    assert f"{RUNS}/é +%20/a.log" in str(json.loads(capsys.readouterr().out))


@pytest.mark.parametrize("key", ["runs/x/../b.log", "runs/x//b.log", "runs/x/./b.log"])
def test_a_key_that_no_path_can_name_is_reported(store, key):
    store.put("runs/a.log", lines(1, 20))
    store.put(key, lines(1, 5))
    snapshot = catalog_of(RUNS).snapshot
    assert [run.path for run in snapshot.runs] == [f"{RUNS}/a.log"]
    assert [problem.partition(" an empty")[0] for problem in snapshot.problems] == [
        f"{RUNS}/x: it has keys with"
    ]


def test_an_object_a_wildcard_and_a_whole_bucket_can_be_named(store):
    store.put("a.log", lines(1, 10))
    store.put("runs/x/b.log", lines(1, 20))
    a, b = {"s3://bucket/a.log": 10}, {f"{RUNS}/x/b.log": 20}
    assert lengths("s3://bucket/a.log") == a
    assert lengths(f"{RUNS}/*/b.log") == b
    assert lengths("s3://bucket") == a | b


@pytest.mark.parametrize("recursive_pages", [1, 5])
def test_every_page_of_a_listing_is_read(store, monkeypatch, recursive_pages):
    monkeypatch.setattr(objects, "RECURSIVE_PAGES", recursive_pages)
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "10")
    for number in range(25):
        store.put(f"runs/a/{number}.png")
    store.put("runs/a/z.log", lines(1, 10))
    store.put("runs/b/z.log", lines(1, 20))
    assert lengths(RUNS) == {f"{RUNS}/a/z.log": 10, f"{RUNS}/b/z.log": 20}
    assert store.count("list") == {1: 8, 5: 4}[recursive_pages]


def test_replaced_new_and_deleted_objects_are_followed(store, hurried):
    store.put("runs/a.log", lines(1, 9000))
    with Monitor([RUNS]) as monitor:
        until_run(monitor, "a", has_steps(1, 9000))
        store.sent.clear()
        store.put("runs/a.log", lines(1, 9002))
        until_run(monitor, "a", has_steps(1, 9002))
        assert 0 < sum(store.sent) < 5000
        store.put("runs/b.log", lines(1, 30))
        until_run(monitor, "b", has_steps(1, 30))
        store.put("runs/a.log", lines(1, 50).replace(b"loss ", b"loss 1"))
        until(monitor, lambda snapshot: any(map(has_steps(1, 50), snapshot.runs)))
        store.delete("runs/b.log")
        until_run(monitor, "b", lambda run: "deleted" in str(run.problems))


def test_stats_come_from_one_listing_until_it_is_due_again(store, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(objects, "monotonic", lambda: now[0])
    store.put("runs/x/a.log", b"1")
    files = files_of(RUNS)
    store.requests.clear()
    before = files.stat("/bucket/runs/x/a.log")
    store.put("runs/x/a.log", b"2")
    assert (files.stat("/bucket/runs/x/a.log"), store.requests) == (before, [])
    found = find_existing(files, "/bucket/runs/x/a.log", ["/scratch/x/last.pt", "/bucket/other/last.pt"])
    assert (set(found.values()), store.requests) == ({None}, [])
    now[0] += objects.LISTING_SECONDS
    assert files.stat("/bucket/runs/x/a.log") != before
    assert store.requests == [("list", "/bucket")]


def test_a_throttled_request_is_tried_again(store):
    store.put("runs/a.log", lines(1, 20))
    store.throttled = 1
    assert lengths(RUNS) == {f"{RUNS}/a.log": 20}
    assert store.throttled == 0


def test_lasting_throttling_pauses_all_requests(store, monkeypatch):
    monkeypatch.setattr(bucket, "ATTEMPTS", 1)
    monkeypatch.setattr(bucket, "FIRST_PAUSE_SECONDS", 60)
    client = bucket.Bucket("s3", "bucket")
    store.throttled = 9
    for _ in range(3):
        with pytest.raises(ConnectionError, match="throttling"):
            client.read("a.log", 0, 10)
    assert len(store.requests) == 1


def test_expired_keys_make_runs_stale_until_the_profile_is_renewed(store, hurried, monkeypatch):
    object_store.write_profile(object_store.KEY)
    monkeypatch.setenv("AWS_PROFILE", "lab")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    store.put("runs/a.log", lines(1, 20))
    with Monitor([RUNS]) as monitor:
        loaded(monitor)
        store.expired.add(object_store.KEY)
        run = until_run(monitor, "a", lambda run: run.problems)
        assert "the credentials have expired (ExpiredToken); the data is " in run.problems[0]
        assert (run.status, len(steps(run))) == ("unknown", 20)
        store.put("runs/a.log", lines(1, 30))
        store.accepted.add("RENEWED")
        object_store.write_profile("RENEWED")
        until_run(monitor, "a", lambda run: has_steps(1, 30)(run) and not run.problems)
        assert names(until(monitor, lambda snapshot: not snapshot.problems)) == ["a"]


def test_a_denied_object_is_reported_and_stops_no_other(store):
    store.put("runs/a.log", lines(1, 20))
    store.put("runs/b.log", lines(1, 30))
    store.denied.add("/bucket/runs/a.log")
    snapshot = catalog_of(RUNS).snapshot
    assert 30 in [len(steps(run)) for run in snapshot.runs]
    assert "a.log: access is denied" in str([snapshot.problems, *(run.problems for run in snapshot.runs)])


@pytest.mark.parametrize(
    ("path", "key", "message"),
    [
        (RUNS, "WRONG", "the credentials were refused (InvalidAccessKeyId)"),
        ("s3://bucket/none", object_store.KEY, "No such file or directory"),
        ("s3://none/runs", object_store.KEY, "no such bucket (NoSuchBucket)"),
        ("s3://", object_store.KEY, "not a bucket's name; write s3://BUCKET/PATH"),
    ],
)
def test_what_cannot_be_opened_gets_one_line_without_the_key(monkeypatch, path, key, message):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
    with pytest.raises(TargetError) as raised:
        Targets([path])
    assert str(raised.value) == f"{path}: {message}"


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    with pytest.raises(TargetError, match="the extra `cloud`: pip install botocore"):
        Targets(["gs://bucket/runs"])


def test_google_storage_is_read_with_a_service_accounts_token(store, monkeypatch):
    object_store.write_service_account(store)
    monkeypatch.setenv("AWS_PROFILE", "unrelated")
    store.accepted = {object_store.TOKEN}
    store.put("runs/a.log", lines(1, 20))
    assert lengths("gs://bucket/runs") == {"gs://bucket/runs/a.log": 20}


def test_a_run_that_is_a_folder_keeps_its_url(store):
    events = (writing.tf_event(step, writing.scalar("loss", 1 / step)) for step in range(1, 9))
    store.put("runs/a/events.out.tfevents.1700000000.box", b"".join(events))
    (run,) = catalog_of(RUNS).snapshot.runs
    assert (run.id, run.path) == (f"{RUNS}/a", f"{RUNS}/a")
