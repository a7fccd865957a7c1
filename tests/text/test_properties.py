import os
import random
import re
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import pytest

from tests.text.formats import compose
from tests.text.reading import (
    MODIFIED,
    everything,
    feed_or_read_again,
    lines,
    loss_of,
    new_reader,
    read,
    reopened,
)
from tuimon.core.store import saved

pytestmark = pytest.mark.slow

# A folder of real logs, to hold the same property on them.
REAL_LOGS = os.environ.get("TUIMON_REAL_LOGS")
MIXED = (
    b"Namespace(lr=0.1, seed=1, batch_size=8)\n"
    + lines(
        "\r\x1b[1mEpoch 0\x1b[0m: {n}0%|██▍| {n}/4 [00:01<00:09, 1.5it/s, loss={loss}]"
        "\nValidation\n准确率：0.{n}"
    ),
    b"epoch;loss\n1;0,5\n2;0,25\nstep   loss   val_loss\n" + lines("{step}  {loss}  1.{n}"),
    lines("-----\n| loss | {loss} |\n| step | {step} |\n-----") * 2,
    lines(
        "12:59:5{n} [rank{n}]: step {step} loss {loss}\n"
        'Traceback (most recent call last):\n  File "a", line 1\nKeyError'
    ),
    b" ".join(b"INFO:10:00:%02d step=%d loss=0.%d" % (n % 60, n, 999 - n) for n in range(150)),
)


def result(reader):
    return everything(reader.drafts(MODIFIED, is_final=True)), reader.problems


def read_whole(data):
    reader = new_reader()
    reader.feed(data)
    return result(reader)


def pieces_of(data, seed, pieces):
    rng = random.Random(seed)
    return pairwise(sorted([0, len(data), *(rng.randrange(len(data)) for _ in range(pieces))]))


def assert_cutting_changes_nothing(data, seed, pieces):
    reader = new_reader()
    for start, end in pieces_of(data, seed, pieces):
        reader.feed(data[start:end])
        reader.drafts(MODIFIED)
    assert result(reader) == read_whole(data)


def assert_saving_changes_nothing(data, seed, pieces):
    reader = new_reader()
    for start, end in pieces_of(data, seed, pieces):
        reader.feed(data[start:end])
        reader = reopened(reader)
    assert result(reader) == read_whole(data)


@pytest.mark.parametrize("first_seed", range(0, 120, 30))
def test_known_series_come_back_from_any_composed_format(first_seed):
    for written in map(compose, range(first_seed, first_seed + 30)):
        drafts = read(written.text)
        found = [
            {each.name: (each.step.tolist(), each.value.tolist()) for each in draft.series}
            for draft in drafts
        ]
        assert found == written.runs, written.text[:400]
        assert {loss_of(draft).name for draft in drafts} == {written.loss}


@pytest.mark.parametrize("seed", range(10))
def test_cutting_a_composed_log_changes_nothing(seed):
    assert_cutting_changes_nothing(compose(seed).text, seed, 25)


@pytest.mark.parametrize("index", range(len(MIXED)))
def test_cutting_any_layout_changes_nothing(index):
    assert_cutting_changes_nothing(MIXED[index], index, 60)


@pytest.mark.parametrize("data", [*MIXED, *(compose(seed).text for seed in range(10))], ids=count())
def test_saving_and_restoring_at_any_cut_changes_nothing(data):
    assert_saving_changes_nothing(data, 0, 60)


@pytest.mark.parametrize("data", MIXED, ids=count())
def test_a_restored_reader_shows_what_the_saved_one_does(data):
    reader = new_reader()
    for start, end in pieces_of(data, 1, 15):
        reader.feed(data[start:end])
        assert everything(reopened(reader).drafts(MODIFIED)) == everything(reader.drafts(MODIFIED))


def test_a_saved_state_is_not_changed_by_its_reader_or_by_one_restored_from_it():
    data, reader, other = b"".join(MIXED[:4]), new_reader(), new_reader()
    reader.feed(data[:150])
    state = reader.save()
    encoded = saved.dumps(state)
    other.restore(state)
    reader.feed(data[150:])
    other.feed(data[150:])
    assert saved.dumps(state) == encoded


@pytest.mark.parametrize("data", [*MIXED, *(compose(seed).text[:1500] for seed in range(3))], ids=count())
def test_taking_a_file_for_complete_too_early_changes_nothing(data):
    line_ends = [found.start() for found in re.finditer(rb"[\r\n]", data)][:20]
    cuts = sorted({*line_ends, *(end for _, end in pieces_of(data, 2, 15))})
    reader = new_reader()
    for start, end in pairwise([0, *cuts]):
        reader = feed_or_read_again(reopened(reader), data, start, end)
        assert result(reader) == read_whole(data[:end])


def test_no_draft_changes_once_it_is_handed_out():
    data = lines("step {n} loss {loss:.4f}", [1 / n for n in range(1, 6000)])
    reader, held = new_reader(), []
    reader.feed(data[:-100])
    for at in range(len(data) - 100, len(data)):
        reader.feed(data[at : at + 1])
        (series,) = reader.drafts(MODIFIED)[0].series
        columns = (series.step, series.value, series.offset)
        held.append((columns, [column.copy() for column in columns]))
    assert all(np.array_equal(now, then) for pair in held for now, then in zip(*pair, strict=True))
    assert len({columns[1][-1] for columns, _ in held}) > 1


def test_settled_points_never_change_within_a_lineage():
    data, reader, seen = compose(3).text, new_reader(), {}
    for start in range(0, len(data), 97):
        reader.feed(data[start : start + 97])
        for series in (each for draft in reader.drafts(MODIFIED) for each in draft.series):
            points = list(zip(series.step.tolist(), series.value.tolist(), strict=True))
            before = seen.get(series.lineage, [])
            assert points[: len(before)] == before
            seen[series.lineage] = points[: series.settled]
    assert max(map(len, seen.values())) > 10


if REAL_LOGS:

    @pytest.mark.parametrize(
        "path",
        [each for each in sorted(Path(REAL_LOGS).glob("*/*")) if each.suffix in (".log", ".jsonl", ".csv")],
        ids=lambda path: path.name,
    )
    def test_cutting_or_saving_a_real_log_changes_nothing(path):
        assert_cutting_changes_nothing(path.read_bytes(), 0, 40)
        assert_saving_changes_nothing(path.read_bytes(), 1, 8)
