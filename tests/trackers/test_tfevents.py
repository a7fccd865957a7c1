import math
import random
import struct

import pytest

from tests.trackers.reading import draft_of, everything, points, reader_for
from tests.trackers.writing import TF_HEADER, checked, field, hparams, scalar, tensor, tf_event, tf_record
from tuimon.core import limits
from tuimon.core.formats import tfevents_periodic

FILE = "/logs/events.out.tfevents.1.host"


def losses(*steps):
    return b"".join(tf_event(step, scalar("loss", step / 4)) for step in steps)


def steps_of(reader):
    return points(reader.drafts(0)[0])["loss"][0]


def test_scalars_keep_their_step_time_and_split():
    draft = draft_of(
        FILE, TF_HEADER, tf_event(300, scalar("Loss/val", 0.25), scalar("lr", math.inf), time=17.5)
    )
    assert points(draft) == {"Loss/val": ([300], [0.25]), "lr": ([300], [math.inf])}
    assert [(each.split, each.time[0]) for each in draft.series] == [("val", 17.5), ("train", 17.5)]


@pytest.mark.parametrize(
    ("fields", "value"),
    [
        ((field(1, 1), field(5, struct.pack("<f", 1.5))), 1.5),
        ((field(1, 1), field(4, struct.pack("<f", 1.5))), 1.5),
        ((field(1, 1),), 0),
        ((field(1, 2), field(6, struct.pack("<d", 0.1))), 0.1),
        ((field(1, 3), field(7, -7)), -7),
        ((field(1, 9), field(4, struct.pack("<q", 1 << 40))), 1 << 40),
        ((field(1, 19), field(13, 0x3E00)), 1.5),
        ((field(1, 14), field(13, 0x3FC0)), 1.5),
    ],
)
def test_tensor_scalars_of_each_type(fields, value):
    assert points(draft_of(FILE, tf_event(1, tensor("x", *fields)))) == {"x": ([1], [value])}


def test_only_the_first_value_of_a_tag_need_say_what_it_is():
    number = field(1, 2), field(6, struct.pack("<d", 2.0))
    first = tf_event(1, tensor("loss", *number), tensor("weights", *number, plugin="histograms"))
    second = tf_event(2, tensor("loss", *number, plugin=None), tensor("weights", *number, plugin=None))
    assert points(draft_of(FILE, first, second)) == {"loss": ([1, 2], [2, 2])}


def test_an_image_that_holds_records_yields_none_of_them():
    image = tf_event(2, field(1, "picture") + field(4, field(4, losses(77, 78))))
    assert steps_of(reader_for(FILE, losses(1) + image + losses(3))) == [1, 3]


def test_hyperparameters_are_the_config():
    draft = draft_of(FILE, tf_event(0, hparams(lr=0.003, layers=12.0, optimizer="adam", amp=True)))
    assert repr(draft.config) == repr({"lr": 0.003, "layers": 12, "optimizer": "adam", "amp": True})
    assert not draft.series


@pytest.mark.parametrize(
    "text", ['{"lr": 0.5, "env": "Pong"}', "|param|value|\n|-|-|\n|lr|0.5|\n| env | Pong |"]
)
def test_settings_that_were_added_as_text_are_the_config(text):
    texts = (
        tensor(f"{tag}/text_summary", field(1, 7), field(8, content), plugin="text")
        for tag, content in (("args", text), ("sample", '{"answer": 42}'))
    )
    assert draft_of(FILE, tf_event(0, *texts)).config == {"lr": 0.5, "env": "Pong"}


def test_both_branches_of_a_restart_are_kept():
    assert steps_of(reader_for(FILE, losses(1, 2, 3, 2, 3, 4))) == [1, 2, 3, 2, 3, 4]


def test_points_written_with_no_step_stand_by_position():
    reader = reader_for(FILE, losses(0, 0, 0))
    before = reader.drafts(0)[0].series[0]
    assert before.step.tolist() == [0, 1, 2]
    reader.feed(losses(9))
    after = reader.drafts(0)[0].series[0]
    assert after.step.tolist() == [0, 0, 0, 9]
    assert after.lineage != before.lineage


def test_a_cut_off_record_is_read_when_it_is_whole():
    data = losses(1, 2)
    reader = reader_for(FILE, data[:-5])
    assert (steps_of(reader), reader.problems) == ([1], ())
    reader.feed(data[-5:])
    assert steps_of(reader) == [1, 2]


def test_a_last_record_that_ends_in_a_zero_counts_though_zeros_are_held_back():
    step = next(step for step in range(1, 9999) if losses(step).endswith(b"\0"))
    reader = reader_for(FILE, losses(step).rstrip(b"\0"))
    assert steps_of(reader) == [step]
    reader.feed(losses(step)[len(losses(step).rstrip(b"\0")) :] + losses(10_000))
    assert (steps_of(reader), reader.problems) == ([step, 10_000], ())


@pytest.mark.parametrize("place", range(len(losses(2))))
def test_a_damaged_byte_costs_its_record_and_is_counted(place):
    damaged = bytearray(losses(2))
    damaged[place] ^= 0x55
    reader = reader_for(FILE, losses(1) + damaged + losses(3, 4))
    assert (steps_of(reader), reader.problems) == ([1, 3, 4], ("skipped 1 damaged record",))


@pytest.mark.parametrize("seed", range(40))
def test_the_short_cut_for_cycles_gives_what_the_general_way_gives(seed, monkeypatch):
    rng = random.Random(seed)
    tags = rng.sample(["loss", "lr", "gn", "a/long/name"], rng.randint(1, 4))
    first, odd = (
        rng.choice([1, 100, 16_300, 1 << 40]),
        [scalar("zz", 1), scalar("lr", 2), tensor("x", field(1, 1))],
    )
    records = [tf_event(first + n, scalar(tag, rng.random()), time=n) for n in range(200) for tag in tags]
    records.insert(rng.randrange(len(records)), tf_event(first, rng.choice(odd)))
    data = bytearray(b"".join(records))
    data[rng.randrange(len(data))] ^= seed % 2 << seed % 8
    cut = rng.randrange(len(data))
    pieces = bytes(data[:cut]), bytes(data[cut:])
    monkeypatch.setattr(tfevents_periodic, "FEWEST_PERIODS", 2)
    quick = everything(reader_for(FILE, *pieces))
    monkeypatch.setattr(tfevents_periodic, "FEWEST_PERIODS", 1 << 30)
    assert quick == everything(reader_for(FILE, *pieces))


def test_a_cycle_is_read_up_to_its_last_whole_record():
    data = b"".join(tf_event(n, scalar(tag, n)) for n in range(200, 300) for tag in "ab")
    (a, b), used = tfevents_periodic.read_periodic(bytearray(data[:-1]))
    assert (a.step.tolist(), b.value.tolist()) == (list(range(200, 300)), list(range(200, 299)))
    assert used == len(data) - len(data) // 200


def test_a_hole_of_zeros_is_passed_over():
    assert steps_of(reader_for(FILE, losses(1) + bytes(5000) + losses(3))) == [1, 3]


def test_an_absurd_length_is_not_waited_for():
    reader = reader_for(FILE, losses(1) + checked(struct.pack("<Q", 1 << 60)) + losses(2))
    assert (steps_of(reader), reader.problems) == ([1, 2], ("skipped 1 damaged record",))


def test_a_record_over_the_limit_is_passed_over_and_named(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1 << 20)
    data = losses(1) + tf_record(bytes(2 << 20)) + losses(2)
    reader = reader_for(FILE, data[:1000], data[1000:])
    assert (steps_of(reader), reader.problems) == ([1, 2], ("skipped 1 record over 1 MB",))


def test_too_many_tags_are_named(monkeypatch):
    monkeypatch.setattr(limits, "SERIES_PER_RUN", 3)
    reader = reader_for(FILE, tf_event(1, *(scalar(f"m{n}", n) for n in range(9))))
    assert list(points(reader.drafts(0)[0])) == ["m0", "m1", "m2"]
    assert "more than 3 series" in reader.problems[0]


def test_history_stays_when_the_file_is_replaced():
    reader = reader_for(FILE, losses(1, 2)[:-3])
    reader.restart()
    reader.feed(losses(5))
    assert (steps_of(reader), reader.problems) == ([1, 5], ())


def test_tags_are_told_apart_whose_lengths_and_first_bytes_differ_alike():
    draft = draft_of(FILE, tf_event(1, scalar("a", 1.0), scalar("b\0", 2.0)))
    assert [list(each.value) for each in draft.series] == [[1], [2]]
