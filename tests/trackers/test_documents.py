"""trainer_state.json, config files, and which files are read at all."""

import json
from pathlib import PurePosixPath

import pytest

import tuimon
from tests.trackers.reading import draft_of, points, reader_for, runs_in
from tuimon.core.readers import format_for


def save(folder, rows, **state):
    folder.mkdir(parents=True, exist_ok=True)
    state = {"global_step": rows[-1]["step"], "max_steps": 150, "log_history": rows, **state}
    (folder / "trainer_state.json").write_text(json.dumps(state, indent=2))


def rows(first, last, shift=0):
    return [{"step": step, "epoch": step / 50, "loss": step + shift} for step in range(first, last + 1, 25)]


def test_checkpoints_repeat_no_point(tmp_path):
    for step in (50, 100, 150):
        save(tmp_path / f"checkpoint-{step}", rows(25, step))
    save(tmp_path, [*rows(25, 150), {"step": 150, "train_runtime": 9, "train_loss": 87}])
    ((_, draft),) = runs_in(tmp_path)
    assert points(draft) == {"loss": ([25, 50, 75, 100, 125, 150],) * 2}
    assert [(note.kind, note.step) for note in draft.notes] == [
        ("checkpoint", step) for step in (50, 100, 150)
    ]
    assert (draft.ending, draft.total_steps, draft.series[0].epoch[-1]) == ("finished", 150, 3)


def test_a_resume_from_an_earlier_checkpoint_keeps_both_branches(tmp_path):
    save(tmp_path / "checkpoint-100", rows(25, 100))
    save(tmp_path / "checkpoint-125", rows(25, 50) + rows(75, 125, shift=0.5))
    ((_, draft),) = runs_in(tmp_path)
    assert points(draft)["loss"][1] == [25, 50, 75, 100, 75.5, 100.5, 125.5]
    assert draft.ending is None


def test_a_fresh_training_in_the_same_folder_is_another_run(tmp_path):
    save(tmp_path / "checkpoint-50", rows(25, 50, shift=0.5))
    save(tmp_path / "checkpoint-100", rows(25, 100))
    assert [len(draft.series[0]) for _, draft in runs_in(tmp_path)] == [2, 4]


def test_numbers_that_were_saved_as_text_count(tmp_path):
    save(tmp_path, [{"step": "5", "loss": "2.5", "note": "warm-up"}])
    assert points(runs_in(tmp_path)[0][1]) == {"loss": ([5], [2.5])}


def test_a_half_written_state_hides_no_other(tmp_path):
    save(tmp_path / "checkpoint-50", rows(25, 50))
    save(tmp_path / "checkpoint-100", rows(25, 100))
    newest = tmp_path / "checkpoint-100/trainer_state.json"
    data = newest.read_bytes()
    newest.write_bytes(data[:150])
    ((_, draft),) = runs_in(tmp_path)
    assert len(draft.series[0]) == 2
    reader = reader_for(newest, data[:150])
    assert not reader.drafts(0)
    assert reader.problems[0].startswith("cannot be read: ")
    reader.feed(data[150:])
    assert (len(reader.drafts(0)[0].series[0]), reader.problems) == (4, ())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("args.json", '{"lr": 1e-3, "model": {"sizes": [1, 2], "tied": true}, "id": "7", "seed": null}'),
        ("config.yaml", "lr: 1e-3\nmodel:\n  sizes: [1, 2]\n  tied: true\nid: '7'\nseed:\n"),
        ("hparams.yaml", 'lr: 0.001\nmodel: {sizes: !!python/tuple [1, 2], tied: True}\nid: "7"\nseed: null'),
    ],
)
def test_config_files_are_flattened(name, text):
    config = draft_of(f"/job/{name}", text.encode()).config
    assert repr(config) == repr(
        {"lr": 0.001, "model.sizes": "[1, 2]", "model.tied": True, "id": "7", "seed": None}
    )


def test_yaml_runs_nothing(tmp_path):
    text = f"x: !!python/object/apply:os.mkdir ['{tmp_path}/made']"
    assert "made" in draft_of("/job/config.yaml", text.encode()).config["x"]
    assert not (tmp_path / "made").exists()


def test_yaml_aliases_cannot_blow_up():
    lines = [
        f"l{n}: &l{n} [{f'*l{n - 1}, ' * 9}]\nm{n}: &m{n} {{a: *m{n - 1}, b: *m{n - 1}}}"
        for n in range(1, 40)
    ]
    config = draft_of("/job/config.yaml", "\n".join(["l0: &l0 x\nm0: &m0 x", *lines]).encode()).config
    assert len(config) <= 5000
    assert max(map(len, config.values())) <= 1000


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("config.json", "[" * 100_000, "nested too deeply"),
        ("config.yaml", "a: " + "[" * 100_000, "nested too deeply"),
        ("config.yaml", "- " * 100_000, "nested too deeply"),
        ("config.yaml", "a: " + ("{" * 31 + "\n") * 99, "nested too deeply"),
        ("config.yaml", "a: 'b", "unexpected end"),
        ("config.yaml", "a: b\n" * 100_000, "larger than 256 kB"),
        ("trainer_state.json", "[]", "no log_history"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_document_names_its_fault(name, text, reason):
    reader = reader_for(f"/job/{name}", text.encode())
    assert reader.drafts(0) == []
    assert reason in reader.problems[0]


@pytest.mark.parametrize(
    ("path", "head"),
    [
        ("wandb/debug-internal.log", b"loss=1\n"),
        ("wandb/run-20250301_090000-abc/logs/debug.log", b"loss=1\n"),
        ("wandb/run-20250301_090000-abc/files/wandb-summary.json", b'{"loss": 1}'),
        ("mlruns/0/meta.yaml", b"name: Default\n"),
        ("out/eval_results.json", b'{\n  "eval_loss": 1\n}'),
        ("configs/model/large.yaml", b"lr: 1\n"),
    ],
)
def test_files_that_are_no_logs_are_not_read(path, head):
    assert format_for(PurePosixPath("/project", path), head) is None


def test_renamed_trainer_states_in_one_folder_are_each_a_run(tmp_path):
    for name, first_step in (("small.json", 1), ("large.txt", 3)):
        history = [{"step": step, "loss": 1 / step} for step in (first_step, first_step + 1)]
        state = {"epoch": 1, "global_step": first_step + 1, "log_history": history, "max_steps": 4}
        (tmp_path / name).write_text(json.dumps(state, indent=2))
    assert sorted(points(run)["loss"][0] for run in tuimon.load(tmp_path)) == [[1, 2], [3, 4]]


EPOCHS = [{"loss": 0.9, "val_loss": 1.1}, {"loss": 0.7, "val_loss": 0.8}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("history", "steps"),
    [
        ({"loss": [0.9, 0.7], "val_loss": [1.1, 0.8]}, [1, 2]),
        ({"history": {"step": [50, 100], "loss": [0.9, 0.7], "val_loss": [1.1, 0.8]}}, [50, 100]),
        ({"epochs": dict(enumerate(EPOCHS))}, [0, 1]),
        ({"epoch_9": EPOCHS[0], "epoch_10": EPOCHS[1]}, [9, 10]),
        ({"log": [{"epoch": 3 + at, **each} for at, each in enumerate(EPOCHS)]}, [3, 4]),
    ],
)
def test_an_object_with_a_history(history, steps, indent):
    document = {"config": {"betas": [0.9, 0.99], "seed": 3}, **history}
    draft = draft_of("/out/result.json", json.dumps(document, indent=indent).encode())
    assert points(draft) == {"loss": (steps, [0.9, 0.7]), "val_loss": (steps, [1.1, 0.8])}
    assert ([each.split for each in draft.series], draft.config["seed"]) == (["train", "val"], 3)


def test_the_histories_of_splits_and_of_folds_stay_apart():
    fold = {"train": {"loss": [0.9, 0.7]}, "val": {"loss": [1.1, 0.8]}}
    draft = draft_of("/out/cv.json", json.dumps({"first": fold, "second": fold}, indent=2).encode())
    assert list(points(draft)) == ["train/loss", "val/loss", "train/loss #2", "val/loss #2"]


@pytest.mark.parametrize(
    "document",
    [
        {"loss_weights": [0.5, 0.25]},
        {"small": {"loss": 0.4}, "large": {"loss": 0.3}},
        {"epoch": 3, "loss": 0.4},
    ],
)
def test_a_summary_is_no_history(document):
    assert format_for(PurePosixPath("/out/result.json"), json.dumps(document, indent=2).encode()) is None


def test_a_blank_in_a_list_is_no_point():
    document = {"loss": ["0.9", "0.7", "0.6", "0.5"], "val_loss": [None, 0.8, "n/a", 0.7]}
    found = points(draft_of("/out/history.json", json.dumps(document).encode()))
    assert found == {"loss": ([1, 2, 3, 4], [0.9, 0.7, 0.6, 0.5]), "val_loss": ([2, 4], [0.8, 0.7])}


def test_a_history_that_is_overwritten_by_something_else_says_so():
    reader = reader_for("/job/history.json", b"2", head=b'{"loss": [0.9, 0.5]}')
    assert (reader.drafts(0), reader.problems) == ([], ("cannot be read: it is no longer a JSON object",))
