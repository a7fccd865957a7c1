"""Tables and JSON records are read by their cells and keys."""

import json
import math
import random
import uuid
from datetime import datetime
from pathlib import PurePosixPath

import pytest

from tests.trackers.reading import draft_of, points, reader_for
from tuimon.core.formats.base import StaleReading
from tuimon.core.readers import format_for
from tuimon.core.settings import Settings

STEPS, LOSSES = [1000, 2000, 3000, 4000], [2.5, 1.25, 0.875, 0.5]
LOSS = {"loss": (STEPS, LOSSES)}


def table(header, row, before="", after=""):
    rows = (row.format(step=step, loss=loss) for step, loss in zip(STEPS, LOSSES, strict=True))
    return (before + "\n".join((header, *rows)) + "\n" + after).encode()


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def records(**extra):
    return [{"step": step, "loss": loss, **extra} for step, loss in zip(STEPS, LOSSES, strict=True)]


TABLES = {
    "tabs": table("step\tloss", "{step}\t{loss}"),
    "bars": table("step|loss", "{step}|{loss}"),
    "quoted cells": table('"step","loss"', '"{step}","{loss}"'),
    "decimal commas": table("step;loss", "{step};{loss}").replace(b".", b","),
    "quoted decimal commas": table("step,loss", '{step},"{loss}"').replace(b".", b","),
    "spaces in thousands": table("step,loss", "{step:_},{loss}").replace(b"_", b" "),
    "points in thousands": table("step;loss", "{step:_};{loss}").replace(b".", b",").replace(b"_", b"."),
    "a closing row of totals": table("date,step,loss", ",{step},{loss}", after="Total,10000,5.125\n"),
    "commas in thousands": table("step,loss", '"{step:,}",{loss}'),
    "counters with a point": table("step,loss", "{step}.0,{loss}"),
    "title rows": table("step,loss", "{step},{loss}", before="Results,\nExported,by hand\n,\n"),
    "a row of units": table("step,loss\ncount,nats", "{step},{loss}"),
    "a closing row of means": table("step,loss", "{step},{loss}", after="mean,1.28\n"),
    "an index with no title": table(",step,loss", "0,{step},{loss}"),
    "a delimiter after each row": table("step,loss", "{step},{loss},"),
    "a column of NA": table("step,loss,acc", "{step},{loss},NA"),
    "numbers in text": table("step,note,loss", '{step},"loss 9.5, acc {loss} at {step}",{loss}'),
    "a cell of two lines": table("step,note,loss", '{step},"one\nloss {loss}, two",{loss}'),
    "carriage returns alone": table("step,loss", "{step},{loss}").replace(b"\n", b"\r"),
    "booleans": b"step,loss,best\n1000,2.5,True\n2000,1.25,False\n3000,0.875,False\n4000,0.5,True\n",
    "a header that comes again": b"step,loss\n1000,2.5\n2000,1.25\nstep,loss\n3000,0.875\n4000,0.5\n",
    "columns that change places": b"step,loss\n1000,2.5\n2000,1.25\nloss,step\n0.875,3000\n0.5,4000\n",
}


@pytest.mark.parametrize("spelling", TABLES)
def test_each_spelling_of_a_table_gives_the_same_points(spelling):
    reader = reader_for("/out/metrics.csv", TABLES[spelling])
    assert [points(draft) for draft in reader.drafts(0)] == [LOSS]
    assert not reader.problems


def test_a_header_may_gain_a_column():
    data = b"step,loss\n1000,2.5\n2000,1.25\nstep,acc,loss\n3000,0.5,0.875\n4000,0.75,0.5\n"
    assert points(draft_of("/out/metrics.csv", data)) == {**LOSS, "acc": ([3000, 4000], [0.5, 0.75])}


def test_rows_that_do_not_fit_the_header_are_counted():
    reader = reader_for("/out/metrics.csv", table("step,loss", "{step},{loss}", after="5000,0.9,0.4\n"))
    assert points(reader.drafts(0)[0]) == LOSS
    assert reader.problems == ["skipped 1 row with more or fewer cells than the header"]


def test_a_quote_that_never_closes_costs_one_row():
    data = table('step,note,loss\n500,"oops,9.0', "{step},,{loss}")
    reader = reader_for("/out/metrics.csv", data)
    assert points(reader.drafts(0)[0]) == LOSS
    assert len(reader.problems) == 1


def test_a_time_is_read_from_any_column():
    rows = "".join(f"warm start,2026-03-04 10:0{n}:00.5,{1 / n},{n}\n" for n in range(1, 5))
    (loss,) = draft_of("/out/metrics.csv", f"note,when,loss,step\n{rows}".encode()).series
    assert loss.time.tolist() == [datetime(2026, 3, 4, 10, n).timestamp() + 0.5 for n in range(1, 5)]


def test_each_point_knows_its_line_and_offset():
    data = table("step,loss", "{step},{loss}", before="Results\n")
    (loss,) = draft_of("/out/metrics.csv", data).series
    assert loss.line.tolist() == [3, 4, 5, 6]
    assert loss.offset.tolist() == [data.index(b"%d," % step) for step in STEPS]


def test_a_column_may_give_the_split_or_the_name():
    rows = "".join(f"{n},train,loss,{1 / n}\n{n},val,loss,{2 / n}\n{n},val,top5,{n}\n" for n in (1, 2, 4))
    draft = draft_of("/out/metrics.csv", f"epoch,phase,metric,value\n{rows}".encode())
    assert [(each.name, each.split, each.value.tolist()) for each in draft.series] == [
        ("loss", "train", [1, 0.5, 0.25]),
        ("loss", "val", [2, 1, 0.5]),
        ("top5", "val", [1, 2, 4]),
    ]


def test_ranks_that_differ_each_get_a_curve():
    data = json_lines(
        *({"rank": rank, "step": n, "loss": rank + 1 / n} for n in range(1, 9) for rank in (0, 1))
    )
    assert [each.device for each in draft_of("/out/log.jsonl", data).series] == ["0", "1"]


def test_steps_that_start_over_are_another_run():
    rows = "".join(f"{step},{3 / step}\n" for step in range(1, 30))
    drafts = reader_for("/out/metrics.csv", f"step,loss\n{rows}step,loss\n{rows}".encode()).drafts(0)
    assert [(draft.key, len(draft.series[0])) for draft in drafts] == [("", 29), ("2", 29)]


def test_the_user_can_choose_the_step():
    draft = draft_of("/out/a.csv", table("tokens,loss", "{step},{loss}"), settings=Settings(step="tokens"))
    assert points(draft) == LOSS


def test_blanks_at_random_places_lose_no_point():
    rng = random.Random(0)
    rows = [[None if rng.random() < 0.1 else rng.random() for _ in range(40)] for _ in range(200)]
    lines = [",".join(["step", *(f"acc_{n}" for n in range(40))])]
    lines += [",".join(map(str, [step, *row])).replace("None", "NA") for step, row in enumerate(rows)]
    found = points(draft_of("/out/wide.csv", "\n".join([*lines, ""]).encode()))
    for column in range(40):
        present = [(step, row[column]) for step, row in enumerate(rows) if row[column] is not None]
        assert list(zip(*found[f"acc_{column}"], strict=True)) == present


def test_a_wide_table_with_no_step_gives_only_its_usual_metrics():
    header = ",".join(["loss", *(f"pixel{n}" for n in range(300))])
    reader = reader_for("/data/set.csv", table(header, "{loss}" + ",{step}" * 300))
    assert [each.name for each in reader.drafts(0)[0].series] == ["loss"]
    assert "only those of usual metrics are read" in reader.problems[0]


def test_a_last_row_counts_only_when_it_is_whole_and_the_file_is_complete():
    reader = reader_for("/out/metrics.csv", table("step,loss,acc", "{step},{loss},", after="5000,0.2"))
    assert points(reader.drafts(0, is_final=True)[0]) == LOSS
    reader.feed(b"5,")
    assert points(reader.drafts(0)[0]) == LOSS
    assert reader.drafts(0, is_final=True)[0].series[0].value[-1] == 0.25
    with pytest.raises(StaleReading):
        reader.feed(b"0.5\n")


RECORDS = {
    "numbers in text": records(completion="step 7: the loss is 0.5, error 3"),
    "numbers as text": [{key: str(value) for key, value in each.items()} for each in records()],
    "ids": [
        {"run": str(uuid.UUID(int=random.Random(each["step"]).getrandbits(128))), **each}
        for each in records()
    ],
    "nesting": [{"step": each["step"], "metrics": {"loss": each["loss"]}} for each in records()],
    "lists, nulls and booleans": records(shape=[1, 2], acc=None, a=True, b=False, seed=None),
    "a histogram": records(weights={"_type": "histogram", "size": 4, "values": [1, 2]}),
}


@pytest.mark.parametrize("holding", RECORDS)
def test_only_values_that_are_numbers_become_series(holding):
    assert points(draft_of("/out/log.jsonl", json_lines(*RECORDS[holding]))) == LOSS


def test_keys_that_differ_only_in_a_digit_are_two_series():
    data = json_lines(*({"step": n, f"top{1 + 4 * (n % 2)}": n / 8} for n in range(1, 7)))
    assert points(draft_of("/out/log.jsonl", data)) == {
        "top5": ([1, 3, 5], [0.125, 0.375, 0.625]),
        "top1": ([2, 4, 6], [0.25, 0.5, 0.75]),
    }


def test_nan_is_a_point():
    data = json_lines(*records(), *({"step": step, "loss": math.nan} for step in (5000, 6000)))
    assert list(map(math.isnan, draft_of("/out/log.jsonl", data).series[0].value)) == [False] * 4 + [True] * 2


def test_settings_messages_and_tracebacks_among_records_are_kept():
    data = json_lines({"lr": 0.5, "batch_size": 8, "seed": 1, "optimizer": "adam"}, *records())
    data += json_lines({"level": "info", "message": "Saving checkpoint to out/ckpt-5"})
    data += b'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    f()\nValueError: bad\n'
    draft = draft_of("/out/log.jsonl", data)
    assert points(draft) == LOSS
    assert draft.config["batch_size"] == 8
    assert [(note.kind, note.line) for note in draft.notes] == [
        ("checkpoint", 6),
        ("traceback", 7),
        ("exception", 10),
    ]


def test_the_summary_that_closes_a_training_is_no_point():
    draft = draft_of(
        "/out/log.jsonl", json_lines(*records(), {"train_runtime": 9.5, "train_loss": 1.3, "step": 4000})
    )
    assert (points(draft), [note.kind for note in draft.notes]) == (LOSS, ["finish"])


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_records(indent):
    data = json.dumps(records(note="} {"), indent=indent).encode()
    draft = draft_of("/out/history", data)
    assert points(draft) == LOSS
    assert all(data[offset:].startswith(b"{") for offset in draft.series[0].offset)


def test_a_ray_trial_ends_with_its_done_row():
    rows = [
        {"loss": 1 / n, "done": n == 4, "training_iteration": n, "config": {"lr": 0.5}} for n in range(1, 5)
    ]
    assert draft_of("/trial/result.json", json_lines(*rows[:3])).ending is None
    draft = draft_of("/trial/result.json", json_lines(*rows))
    assert (draft.ending, draft.config, list(points(draft))) == ("finished", {"lr": 0.5}, ["loss"])


def test_an_episode_that_is_done_ends_no_run():
    assert draft_of("/out/log.jsonl", json_lines(*records(done=True))).ending is None


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (TABLES["booleans"], "table"),
        (TABLES["decimal commas"], "table"),
        (json_lines(*records()), "JSON Lines"),
        (json.dumps(records(), indent=1).encode(), "JSON array"),
        (json_lines(*records()) + b"Saving the model\n", "text"),
        (json_lines(*records(message="a step")), "text"),
        (b"Loading data, please wait\nstep 1, loss 0.5\nstep 2, loss 0.4\n", "text"),
        (b"".join(b"Loss at epoch %d, step %d0, 0.%d\n" % (n, n, 9 - n) for n in range(1, 7)), "text"),
    ],
)
def test_a_format_is_known_by_its_content(head, name):
    assert format_for(PurePosixPath("/out/train.log"), head).name == name
