import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from training.__main__ import main
from training.corpus import is_seen_before, label_files, owner_of, read_label_file
from training.score import judge, read_runs
from training.truth import RestoredLog

LOG = (
    "Namespace(batch_size=32, lr=0.001, epochs=3)\n"
    + "".join(f"\x1b[32mstep {10 * n} | loss {3 / n:.4f}\x1b[0m\r\n" for n in range(1, 21))
    + "Traceback (most recent call last):\n"
    + '  File "train.py", line 9, in <module>\n'
    + "torch.OutOfMemoryError: CUDA out of memory.\n"
).encode()
LOSS = {
    "role": "loss",
    "split": "train",
    "label": "loss",
    "pattern": r"^step (?P<step>\d+) \| loss (?P<value>\S+)$",
}
TRUTH = {
    "runs": 1,
    "status": "failed",
    "cause": "oom",
    "series": [LOSS],
    "events": {"traceback": 1},
    "config": {"batch_size": 32},
}
OPEN_OWNER, SEALED_OWNER = "owner-a", "owner-b"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Make clones/OWNER+logs, in which a later commit replaced the log, and return its label file."""
    monkeypatch.chdir(tmp_path)

    def make(owner=OPEN_OWNER, content=LOG, **changes):
        clone = tmp_path / "clones" / f"{owner}+logs"
        clone.mkdir(parents=True)
        git(clone, "init", "-q")
        for version in (content, b"replaced"):
            (clone / "job.out").write_bytes(version)
            git(clone, "add", ".")
            git(clone, "commit", "-qm", "Add a log")
        entry = {
            "commit": git(clone, "rev-parse", "HEAD~"),
            "path": "job.out",
            "sha256": hashlib.sha256(LOG).hexdigest(),
            "tool": "home-made",
            "truth": TRUTH | changes,
        }
        path = tmp_path / f"{owner}+logs.json"
        document = {"repository": f"{owner}/logs", "sealed": owner == SEALED_OWNER, "logs": [entry]}
        path.write_text(json.dumps(document))
        return str(path)

    return make


def restore():
    return main(["restore", "corpus", "--labels", ".", "--clones", "clones"])


def test_logs_are_restored_from_their_commit_into_their_split(publish, tmp_path):
    publish(OPEN_OWNER)
    publish(SEALED_OWNER)
    assert restore() == 0
    for split, owner in (("development", OPEN_OWNER), ("sealed", SEALED_OWNER)):
        [labels] = (tmp_path / "corpus" / split).glob("*.truth.json")
        truth = json.loads(labels.read_text())
        assert truth["source"]["repo"] == f"{owner}/logs"
        assert labels.with_name(truth["file"]).read_bytes() == LOG


@pytest.mark.parametrize("place", [".", ".git", "clone", "clone/.git"])
def test_a_clone_may_be_bare_and_may_lie_one_folder_down(publish, tmp_path, place):
    publish()
    home = Path("moved", f"{OPEN_OWNER}+logs")
    shutil.copytree(Path("clones", home.name, ".git"), home / place)
    assert main(["restore", "corpus", "--labels", ".", "--clones", "moved"]) == 0
    assert [path.read_bytes() for path in tmp_path.glob("corpus/*/*.log")] == [LOG]


def test_without_a_folder_of_clones_the_repository_is_cloned(publish, tmp_path, monkeypatch):
    publish()
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.file://{tmp_path}/clones/{OPEN_OWNER}+.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", f"https://github.com/{OPEN_OWNER}/")
    assert main(["restore", "corpus", "--labels", "."]) == 0
    assert [path.read_bytes() for path in tmp_path.glob("corpus/*/*.log")] == [LOG]


def test_a_changed_log_is_refused_and_the_others_are_restored(publish, tmp_path, capsys):
    publish(OPEN_OWNER, content=LOG + b"more\n")
    publish(SEALED_OWNER)
    assert restore() == 1
    assert "checksum" in capsys.readouterr().err
    assert [path.parent.name for path in tmp_path.glob("corpus/*/*.log")] == ["sealed"]


def test_enough_logs_are_sealed_and_their_owners_have_none_that_shaped_the_reader():
    logs = [log for path in label_files() for log in read_label_file(path)]
    sealed = [log.repository for log in logs if log.is_sealed]
    assert len(sealed) >= 150
    assert not any(map(is_seen_before, sealed))
    assert set(map(owner_of, sealed)).isdisjoint(
        owner_of(log.repository) for log in logs if not log.is_sealed
    )


def test_check_prints_the_points_that_a_pattern_finds(publish, capsys):
    assert main(["check", publish(), "--clones", "clones"]) == 0
    assert "20 points, 3 to 0.15, steps 10 to 200" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"series": [LOSS | {"pattern": r"cost (?P<value>\S+)"}]}, "has no points"),
        ({"series": [LOSS | {"pattern": r"(?P<value>loss)"}]}, "cannot be read"),
        ({"series": [LOSS | {"split": "val"}]}, "main training loss"),
        ({"cause": "gremlins"}, "unknown cause"),
        ({"status": "finished"}, "go together"),
        ({"config": {"momentum": 0.9}}, "not in the log"),
        ({"run_points": [19]}, "do not add up"),
    ],
)
def test_check_names_what_is_wrong_with_a_label(publish, capsys, changes, message):
    assert main(["check", publish(**changes), "--clones", "clones"]) == 1
    assert message in capsys.readouterr().err


def test_a_right_reading_passes_every_check_that_applies(publish, capsys):
    publish()
    restore()
    assert main(["score", "corpus/development", "-v"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[-1] == "loss 1/1, curves 1/1, runs 1/1, failure 1/1, events 1/1, config 1/1"
    assert lines[1].split() == ["Main", "loss", "1", "of", "1", "(100%)"]


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        ({"series": [LOSS | {"pattern": r"step (?P<step>\d+)0 \| loss (?P<value>\S+)"}]}, "loss"),
        ({"series": [LOSS | {"pattern": r"loss (?P<value>0\S+)"}]}, "loss"),
        ({"series": [LOSS | {"role": "metric", "split": "val"}]}, "curves"),
        ({"series": [LOSS | {"role": "metric", "label": "accuracy"}]}, "curves"),
        ({"runs": 2}, "runs"),
        ({"runs": 0}, "empty"),
        ({"cause": "nccl|cuda"}, "failure"),
        ({"status": None, "cause": None}, "calm"),
        ({"status": "finished", "cause": None}, "finished"),
        ({"events": {"checkpoint": 1}}, "events"),
        ({"config": {"batch_size": 64}}, "config"),
    ],
)
def test_a_reading_that_differs_from_the_labels_fails_its_check(publish, capsys, changes, check):
    publish(**changes)
    restore()
    main(["score", "corpus/development"])
    assert f"{check} 0/1" in capsys.readouterr().out


def test_faults_of_sealed_logs_are_counted_but_never_listed(publish, capsys):
    publish(OPEN_OWNER, runs=2)
    publish(SEALED_OWNER, runs=3)
    restore()
    main(["score", "corpus", "-v"])
    output = capsys.readouterr().out
    assert "runs 0/2" in output
    assert "not 2" in output
    assert "not 3" not in output


def test_no_log_is_in_the_corpus_twice():
    checksums = [log.sha256 for path in label_files() for log in read_label_file(path)]
    assert len(checksums) == len(set(checksums))


@pytest.mark.parametrize(
    ("pattern", "verdict"), [(r"^2/2 \[=+\] - ", "loss 1/1"), (r"^1/2 \[=+\] - ", "loss 0/1")]
)
def test_a_label_of_finished_bars_alone_is_compared_with_the_end_of_each_epoch(
    tmp_path, capsys, pattern, verdict
):
    frames = (
        f"Epoch {n}/4\n1/2 [======] - loss: {9 - n}.5\n2/2 [======] - loss: {9 - n}.1\n" for n in (1, 2, 3, 4)
    )
    (tmp_path / "a.log").write_text("".join(frames))
    label = LOSS | {"pattern": pattern + r"loss: (?P<value>\S+)"}
    (tmp_path / "a.truth.json").write_text(json.dumps({"file": "a.log", "series": [label]}))
    main(["score", str(tmp_path)])
    assert verdict in capsys.readouterr().out


@pytest.mark.parametrize(("points", "is_right"), [(3, True), (6, False)])
def test_a_label_of_finished_frames_counts_epochs_wherever_its_pattern_begins(tmp_path, points, is_right):
    frames = "Epoch {0}/3\n1/2 [===...] - loss: {1}.5\n2/2 [======] - 1s 9ms/step - loss: {1}.1\n"
    (tmp_path / "a.log").write_text("".join(frames.format(n, 9 - n) for n in (1, 2, 3)))
    truth = {"run_points": [points], "series": [LOSS | {"pattern": r"/step - loss: (?P<value>\S+)"}]}
    faults = judge(RestoredLog(tmp_path / "a.log", truth), read_runs(tmp_path / "a.log"))
    assert (faults["loss"], faults["runs"] == []) == ([], is_right)
