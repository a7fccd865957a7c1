import math
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import tuimon
from tests.engine.watching import eventually
from tests.trackers.mlflow_stores import RUN, Database, write_run
from tests.trackers.reading import points, reader_for, runs_in
from tuimon.core.formats import mlflow_db
from tuimon.core.formats.base import Origin
from tuimon.core.formats.sqlite_store import DatabaseReader


@pytest.fixture(params=["DELETE", "WAL"])
def database(request, tmp_path):
    made = Database(tmp_path / "mlflow.db", request.param)
    made.start("a")
    yield made
    made.connection.close()


def follow(database):
    return reader_for(database.path, database.path.read_bytes())


def test_runs_points_and_parameters(database):
    database.start("b", "FAILED")
    database.start("c", stage="deleted")
    database.log("a", 1, 0, is_nan=True)
    database.log("b", 1, 0.5)
    database.log("a", 2, -sys.float_info.max)
    database.add("params", "lr", "1e-3", "b")
    a, b = follow(database).drafts(0)
    assert repr(points(a)) == repr({"loss": ([1.0, 2.0], [math.nan, -math.inf])})
    assert (a.ending, a.last_write) == (None, 102)
    assert (b.name, b.config, b.ending, points(b)) == (
        "b-name",
        {"lr": 0.001},
        "exception",
        {"loss": ([1], [0.5])},
    )


def test_only_new_rows_are_read_and_other_runs_stay_the_same(database, monkeypatch):
    monkeypatch.setattr(mlflow_db, "BATCH_ROWS", 4)
    database.start("b")
    database.log("a", 1, 1)
    reader = follow(database)
    before = reader.drafts(0)
    for step in range(2, 12):
        database.log("a", step, step)
    after = reader.drafts(0)
    assert points(after[0])["loss"][1] == list(range(1, 12))
    assert after[0].series[0].lineage == before[0].series[0].lineage
    assert after[1] is before[1]


def test_rows_that_were_removed_are_forgotten(database):
    database.log("a", 1, 1)
    reader = follow(database)
    reader.drafts(0)
    database.connection.execute("DELETE FROM metrics")
    database.log("a", 5, 5)
    assert points(reader.drafts(0)[0]) == {"loss": ([5], [5])}


def test_a_locked_database_shows_what_was_committed(database):
    database.log("a", 1, 1)
    database.connection.execute("BEGIN EXCLUSIVE")
    database.log("a", 2, 2)
    assert points(follow(database).drafts(0)[0]) == {"loss": ([1], [1])}


def test_reading_leaves_no_file_and_changes_none(database):
    database.log("a", 1, 1)
    database.connection.close()
    before = {path: path.read_bytes() for path in database.path.parent.iterdir()}
    assert points(follow(database).drafts(0)[0]) == {"loss": ([1], [1])}
    assert {path: path.read_bytes() for path in database.path.parent.iterdir()} == before


def test_a_writer_that_waits_for_no_lock_is_never_refused(database):
    reader = follow(database)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [database.log("a", step, step) for step in range(1, 1501)])
        while not writing.done():
            reader.drafts(0)
        writing.result()
    assert points(reader.drafts(0)[0])["loss"][1] == list(range(1, 1501))
    assert not reader.problems


RECONNECTING_WRITER = """
import sqlite3, sys
for step in range(1, 301):
    connection = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
    connection.execute("PRAGMA synchronous=OFF")
    connection.execute("INSERT INTO metrics VALUES ('loss', ?, 1000, 'a', ?, 0)", (step, step))
    connection.close()
"""


def test_a_writer_that_connects_anew_for_each_point_is_never_refused(database):
    database.connection.close()
    reader = follow(database)
    with subprocess.Popen([sys.executable, "-c", RECONNECTING_WRITER, database.path]) as writer:
        while writer.poll() is None:
            reader.drafts(0)
    assert writer.returncode == 0
    assert points(reader.drafts(0)[0])["loss"][1] == list(range(1, 301))


def test_a_write_ahead_log_is_followed_through_checkpoints_and_rollbacks(tmp_path):
    database = Database(tmp_path / "mlflow.db", "WAL")
    database.start("a")
    # A small cache makes SQLite write pages to the log before they are committed.
    database.connection.executescript("PRAGMA wal_autocheckpoint=7; PRAGMA cache_size=1")
    reader = follow(database)
    for step in range(1, 41):
        database.log("a", step, step)
        database.connection.execute("BEGIN")
        for _ in range(step % 3 * 20):
            database.log("a", 0, 0, key="x" * 2000)
        assert points(reader.drafts(0)[0]) == {"loss": (list(range(1, step + 1)),) * 2}
        database.connection.execute("ROLLBACK")


def test_a_commit_with_a_damaged_page_is_not_read(tmp_path):
    database = Database(tmp_path / "mlflow.db", "WAL")
    database.start("a")
    database.log("a", 1, 1)
    database.log("a", 2, 2)
    with (tmp_path / "mlflow.db-wal").open("r+b") as log:
        log.seek(-2000, 2)
        log.write(b"x")
    assert points(follow(database).drafts(0)[0]) == {"loss": ([1], [1])}


def test_the_private_copy_goes_with_the_log_and_a_lack_of_room_is_named(tmp_path, monkeypatch):
    database, private = Database(tmp_path / "mlflow.db", "WAL"), tmp_path / "private"
    monkeypatch.setattr(tempfile, "tempdir", str(private))
    database.start("a")
    reader = follow(database)
    reader.drafts(0)
    assert reader.problems == ["cannot be copied to read its write-ahead log: No such file or directory"]
    private.mkdir()
    assert (len(reader.drafts(0)), reader.problems, len(list(private.iterdir()))) == (1, [], 1)
    database.connection.close()
    assert (len(reader.drafts(0)), list(private.iterdir())) == (1, [])


def test_a_damaged_database_says_so(tmp_path):
    path = tmp_path / "mlflow.db"
    path.write_bytes(b"SQLite format 3\0" + b"x" * 4000)
    reader = reader_for(path, path.read_bytes())
    assert (reader.drafts(0), reader.problems) == ([], ["cannot be read: file is not a database"])


def test_a_schema_with_bytes_that_are_no_text_says_so(database):
    database.connection.close()
    database.path.write_bytes(
        database.path.read_bytes().replace(b"CREATE TABLE runs", b"CREATE \xffABLE runs")
    )
    reader = follow(database)
    assert (reader.drafts(0), reader.problems) == ([], ["cannot be read: it is malformed"])


def test_another_programs_database_is_passed_over(database):
    database.connection.execute("DROP TABLE runs")
    reader = follow(database)
    assert (reader.drafts(0), reader.problems) == ([], [])


def test_a_remote_database_says_that_it_cannot_be_read():
    reader = DatabaseReader(Origin(source="box:mlflow.db"), [mlflow_db.MlflowStore])
    assert reader.drafts(0) == []
    assert "over SSH" in reader.problems[0]


def test_the_files_of_a_run_are_one_run(tmp_path):
    files = {
        "meta.yaml": "lifecycle_stage: active\nstatus: 3\n",
        "tags/mlflow.runName": "baseline",
        "tags/mlflow.user": "loss=1",
        "params/model/depth": "12",
        "params/id": "007",
        "metrics/train/loss": "1000 nan 1\n2000 -inf 2 wiki d1g3st\n3000 0.5",
        "metrics/val.acc": "1000 0.25\n",
        "artifacts/copy.log": "step=1 loss=2\n",
    }
    write_run(tmp_path, files)
    ((group, draft),) = runs_in(tmp_path)
    assert (group.path, draft.name, draft.ending) == (
        str(tmp_path / "mlruns/0" / RUN),
        "baseline",
        "finished",
    )
    assert draft.config == {"id": "007", "model/depth": 12}
    expected = {"train/loss": ([1.0, 2.0], [math.nan, -math.inf]), "val.acc": ([0.0], [0.25])}
    assert repr(sorted(points(draft).items())) == repr(sorted(expected.items()))


def test_an_empty_meta_file_and_a_malformed_line_hide_nothing(tmp_path):
    text = "1000 3 1\noops\n1000 x 2\n3000 1 3\n"
    write_run(tmp_path, {"meta.yaml": "", "metrics/loss": text})
    ((group, draft),) = runs_in(tmp_path)
    assert points(draft) == {"loss": ([1, 3], [3, 1])}
    assert reader_for(group.members[0].source, text.encode()).problems == ("skipped 2 malformed lines",)


@pytest.mark.parametrize(("tail", "steps"), [(b"2000 2 2", [1, 2]), (b"2000 2", [1])])
def test_the_last_line_of_a_complete_file_counts_if_it_has_its_step(tail, steps):
    reader = reader_for(f"/mlruns/0/{RUN}/metrics/loss", b"1000 3 1\n" + tail)
    assert points(reader.drafts(0, is_final=True)[0])["loss"][0] == steps
    assert points(reader.drafts(0)[0])["loss"][0] == [1]


def test_deleted_runs_are_left_out(tmp_path):
    write_run(tmp_path, {"meta.yaml": "lifecycle_stage: deleted\n", "metrics/loss": "1000 3 1\n"})
    write_run(tmp_path, {"metrics/loss": "1000 3 1\n"}, run=f"../.trash/7/{RUN}")
    assert runs_in(tmp_path) == []


def test_system_metrics_do_not_set_the_step(tmp_path):
    samples = "".join(f"{1000 * n} 12.5 {n}\n" for n in range(50))
    write_run(tmp_path, {"metrics/loss": "1000 2 1\n2000 1 2\n", "metrics/system/cpu_percentage": samples})
    (run,) = tuimon.load(tmp_path)
    assert (run.step, sorted(map(len, run.series))) == (2, [2, 50])


@pytest.mark.parametrize(
    "steps", [[1, 2, 4, 3, 5], [*range(20, 40), *range(10, 20), *range(5, 10), *range(5)]]
)
def test_points_that_were_logged_out_of_order_are_sorted(database, steps):
    reader = follow(database)
    for step in steps:
        database.log("a", step, -step)
        (draft,) = reader.drafts(0)
    assert (points(draft), draft.notes) == ({"loss": (sorted(steps), [-step for step in sorted(steps)])}, ())


def test_a_run_has_the_name_of_its_experiment(database, tmp_path):
    write_run(tmp_path, {"meta.yaml": "status: 3\n", "../meta.yaml": "experiment_id: '0'\nname: 'tiny: a'\n"})
    meta = tmp_path / "mlruns/0" / RUN / "meta.yaml"
    drafts = [*follow(database).drafts(0), *reader_for(meta, meta.read_bytes()).drafts(0)]
    assert [draft.experiment for draft in drafts] == ["Default", "tiny: a"]


def test_the_private_copy_goes_when_its_process_is_killed(tmp_path):
    database, private = Database(tmp_path / "mlflow.db", "WAL"), tmp_path / "private"
    database.start("a")
    private.mkdir()
    program = """
import pathlib, sys
from tuimon.core.formats.sqlite_wal import WalCopy
copy = WalCopy(pathlib.Path(sys.argv[1]))
print(copy.refresh(), flush=True)
input()
"""
    pipes, environment = (
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
        os.environ | {"TMPDIR": str(private)},
    )
    with subprocess.Popen([sys.executable, "-c", program, database.path], env=environment, **pipes) as reader:
        reader.stdout.readline()
        assert any(private.iterdir())
        reader.kill()
    eventually(lambda: not any(private.iterdir()))
