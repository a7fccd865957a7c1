"""However a file is cut into appends, and whatever is damaged in it, a reader gives the same result."""

import json
import random
from itertools import pairwise

import pytest

from tests.trackers import writing
from tests.trackers.mlflow_stores import RUN, Database
from tests.trackers.reading import everything, points, reader_for
from tests.trackers.writing import field
from tuimon.core.store import saved

pytestmark = pytest.mark.slow

NAMES = ("loss", "val/loss", "a rather long name/of a metric", "epoch", "global_step")


def tfevents(rng):
    def value():
        name, number = rng.choice(NAMES), rng.random()
        double = field(1, 2), field(6, number)
        return rng.choice(
            [
                writing.scalar(name, number),
                writing.tensor(name, *double, plugin=rng.choice(["scalars", "text", None])),
                writing.hparams(**{name: number}),
                field(1, "image") + field(4, rng.randbytes(300)),
            ]
        )

    steps = (rng.choice([0, 0, step, 500 * step]) for step in range(40))
    return b"".join(writing.tf_event(step, *(value() for _ in range(rng.randint(0, 3)))) for step in steps)


def wandb(rng):
    def record(step):
        row = {name: rng.choice([rng.random(), step, "x", {"inner": step}]) for name in rng.sample(NAMES, 3)}
        return rng.choice(
            [
                *[writing.history(step, row)] * 6,
                writing.summary({"padding": "x" * rng.randrange(30_000)}),
                writing.output(f"step {step} loss {rng.random():.3f}\nWarning: slow\n"),
                writing.run_record(f"name{step}", **row),
                field(12, field(2, "val/*"), field(4, rng.choice(NAMES))),
                writing.exit_record(step % 2),
            ]
        )

    return writing.wandb_file(*map(record, range(40)))


def metric(rng):
    return "".join(f"{1000 * step} {rng.random()} {step}\n" for step in range(40)).encode()


def trainer(rng):
    return json.dumps({"log_history": [{"step": step, "loss": rng.random()} for step in range(40)]}).encode()


def table(rng):
    rows = (f"{step // 9},{step},{rng.random()},{rng.choice(['', rng.random()])}\r\n" for step in range(40))
    return "".join(("epoch,step,loss,val_loss\r\n", *rows)).encode()


def untidy_table(rng):
    def line(step):
        note = rng.choice(["", "ok", '"two\nlines"', "val", f"2026-01-02 10:{step:02}:00"])
        row = f"{step};{note};{rng.random():.3f};{rng.choice(['NA', '1 200', '0,5', 'nan'])}"
        return rng.choice([*[row] * 9, "step;note;loss;acc", "step;note;acc;loss", "Warning: slow"]) + "\n"

    return "".join(("A title\nstep;note;loss;acc\n", *map(line, range(60)))).encode()


def _records(rng):
    values = ("text 5", "0.5", True, None, {"inner": 2.5}, f"{rng.getrandbits(128):032x}", 7)
    return [
        {"step": step, "loss": rng.random(), rng.choice(NAMES[1:3]): rng.choice(values)} for step in range(40)
    ]


def json_lines(rng):
    lines = (rng.choice([*[json.dumps(each)] * 5, f"step {each['step']} loss 0.5"]) for each in _records(rng))
    return "".join(f"{line}\n" for line in lines).encode()


def config(rng):
    return "".join(f"größe{n}:\n  rate: {rng.random()}\n" for n in range(9)).encode()


FILES = {
    "/logs/events.out.tfevents.1": tfevents,
    "/logs/run-abc.wandb": wandb,
    f"/mlruns/0/{RUN}/metrics/loss": metric,
    f"/mlruns/0/{RUN}/params/text": config,
    "/out/trainer_state.json": trainer,
    "/out/config.yaml": config,
    "/out/metrics.csv": table,
    "/out/untidy.csv": untidy_table,
    "/out/metrics.jsonl": json_lines,
}


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize("damaged_bytes", [0, 3])
def test_any_cutting_gives_the_same_result(path, damaged_bytes):
    for seed in range(12):
        rng = random.Random(seed)
        data = bytearray(FILES[path](rng))
        for _ in range(damaged_bytes):
            data[rng.randrange(len(data))] = rng.randrange(256)
        cuts = sorted(
            min(len(data), cut + near) for cut in rng.choices(range(len(data)), k=8) for near in (0, 1, 9)
        )
        whole, cut = reader_for(path, bytes(data)), reader_for(path)
        for start, end in pairwise([0, *cuts, len(data)]):
            cut.feed(bytes(data[start:end]))
            cut.drafts(0)
        assert everything(cut) == everything(whole), f"seed {seed}"
        assert damaged_bytes or any(draft.series or draft.config for draft in whole.drafts(0))


def carried_on(path, reader, head=b""):
    """A new reader that takes over from this one through the saved form."""
    successor = reader_for(path, head=head)
    successor.restore(saved.loads(saved.dumps(reader.save())))
    return successor


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize("damaged_bytes", [0, 3])
def test_saving_and_carrying_on_at_any_cut_gives_the_same_result(path, damaged_bytes):
    for seed in range(8):
        rng = random.Random(seed)
        data = bytearray(FILES[path](rng))
        for _ in range(damaged_bytes):
            data[rng.randrange(len(data))] = rng.randrange(256)
        reader = reader_for(path)
        for start, end in pairwise([0, *sorted(rng.choices(range(len(data)), k=8)), len(data)]):
            reader.feed(bytes(data[start:end]))
            reader = carried_on(path, reader)
        assert everything(reader) == everything(reader_for(path, bytes(data))), f"seed {seed}"


@pytest.mark.parametrize("path", FILES)
def test_feeding_more_does_not_change_a_saved_state(path):
    data = FILES[path](random.Random(1))
    reader = reader_for(path, data[: len(data) // 2])
    state = reader.save()
    before = saved.dumps(state)
    reader.feed(data[len(data) // 2 :])
    reader.drafts(0)
    assert saved.dumps(state) == before


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_of_records_may_be_cut_and_saved_anywhere(indent):
    data = json.dumps(_records(random.Random(0)), indent=indent).encode()
    reader = reader_for("/out/log", head=data)
    for start in range(0, len(data), 97):
        reader.feed(data[start : start + 97])
        reader = carried_on("/out/log", reader, head=data)
    assert everything(reader) == everything(reader_for("/out/log", data))
    assert len(points(reader.drafts(0)[0])["loss"][0]) == 40


def test_a_database_gives_the_same_whenever_it_is_looked_at(tmp_path):
    rng, database = random.Random(0), Database(tmp_path / "mlflow.db")
    followed = reader_for(database.path, database.path.read_bytes())
    for step in range(200):
        if step % 50 == 0:
            database.start(str(step // 50))
        database.log(str(rng.randint(0, step // 50)), step, rng.random(), key=rng.choice(NAMES))
        if rng.random() < 0.2:
            followed.drafts(0)
        if rng.random() < 0.05:
            followed = carried_on(database.path, followed, head=database.path.read_bytes())
    whole = reader_for(database.path, database.path.read_bytes())
    assert everything(followed) == everything(whole)
    assert sum(len(steps) for draft in whole.drafts(0) for steps, _ in points(draft).values()) == 200
