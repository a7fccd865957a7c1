import os
import random
from itertools import pairwise
from pathlib import Path

import pytest

from tests.text.formats import compose
from tests.text.reading import MODIFIED, everything, lines, loss_of, new_reader, read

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


def read_in_pieces(data, rng, pieces):
    reader = new_reader()
    for start, end in pairwise(sorted([0, len(data), *(rng.randrange(len(data)) for _ in range(pieces))])):
        reader.feed(data[start:end])
        drafts = reader.drafts(MODIFIED)
    return drafts


def assert_cutting_changes_nothing(data, seed, pieces):
    whole = everything(read_in_pieces(data, None, 0))
    assert everything(read_in_pieces(data, random.Random(seed), pieces)) == whole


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
    def test_cutting_a_real_log_changes_nothing(path):
        assert_cutting_changes_nothing(path.read_bytes(), 0, 40)
