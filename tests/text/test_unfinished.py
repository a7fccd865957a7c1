"""The unfinished last line is a preview point, until the file is thought complete."""

import tracemalloc
from dataclasses import replace

import pytest

from tests.text.formats import compose
from tests.text.reading import LOSSES, MODIFIED, curves, everything, lines, new_reader
from tuimon.core.formats.base import StaleReading

TRAINING = lines("step {step} loss {loss}")
LONG = lines("step {n} loss {loss:.5f}", [1 / n for n in range(1, 301)])
FRAME = "\rEpoch 0: {n}0%|██▍| {n}/9 [00:01<00:09, 1.5it/s, loss={loss}]"
TRACEBACK = b'Traceback (most recent call last):\n  File "a.py", line 1, in f\n'


def fed(data):
    reader = new_reader()
    reader.feed(data)
    return reader


def draft(reader, is_final=False):
    (only,) = reader.drafts(MODIFIED, is_final=is_final)
    return only


def up_to_last_loss(written):
    text = written.text + b"\n"
    return text[: text.index(b"\n", text.rindex(written.loss.encode()))]


def test_a_half_written_value_is_shown_and_then_replaced():
    reader = fed(TRAINING + b"step 50 loss 0.4")
    before = draft(reader)
    reader.feed(b"75\n")
    (held,), (loss,) = before.series, draft(reader).series
    assert (held.value.tolist(), held.settled, before.step) == ([*LOSSES, 0.4], 4, 50)
    assert (loss.value.tolist(), loss.settled) == ([*LOSSES, 0.475], 5)


@pytest.mark.parametrize("is_final", [False, True])
def test_a_half_written_step_is_no_resume(is_final):
    reader = fed(lines("loss={loss} step=10{step}") + b"loss=0.24 step=105")
    shown = draft(reader, is_final)
    assert (shown.notes, shown.step, curves(shown)) == ((), 1040, {"loss": LOSSES})
    reader.feed(b"0\n")
    assert (draft(reader).notes, draft(reader).step) == ((), 1050)


@pytest.mark.parametrize(
    "tail", [b"step 10 loss 0.9", b"step 50 acc 0.5", b"Killed", b"Saving checkpoint to a.pt"]
)
def test_an_unfinished_line_adds_no_run_series_or_note(tail):
    shown = draft(fed(TRAINING + tail))
    assert (curves(shown), shown.notes) == ({"loss": LOSSES}, ())


def test_an_unfinished_line_teaches_no_template():
    reader = fed(TRAINING + b"step 50 acc 0.5")
    before = reader.save().parser.templates.shapes
    reader.drafts(MODIFIED)
    assert reader.save().parser.templates.shapes == before


@pytest.mark.parametrize("is_final", [False, True])
@pytest.mark.parametrize(
    "tail", [b"step 50 loss 0", b"step 50 loss 0.", b"step 50 loss 1e-", b"step 50 loss 0.4"]
)
def test_the_beginning_of_a_known_line_is_not_read_as_another(tail, is_final):
    shown = draft(fed(lines("step {step} loss {loss} val_loss 1.{n}") + tail), is_final)
    assert [len(each) for each in shown.series] == [4, 4]


@pytest.mark.parametrize(("is_final", "sizes"), [(False, [4, 4]), (True, [5, 4])])
@pytest.mark.parametrize("rest", [b" ", b" val", b" val_loss "])
def test_a_last_line_that_is_cut_after_its_loss_gives_that_once_the_log_is_over(rest, is_final, sizes):
    text = lines("step {step} loss {loss} val_loss 1.{n}") + b"step 50 loss 0.4" + rest
    assert [len(each) for each in draft(fed(text), is_final).series] == sizes


def test_a_cut_line_is_left_out_if_its_ending_could_name_another_split():
    text = lines("step {step} loss {loss} (train)\nstep {step} loss 1.{n} (val)") + b"step 50 loss 0.4 (v"
    assert [len(each) for each in draft(fed(text), is_final=True).series] == [4, 4]


def test_each_frame_of_a_bar_shows_as_it_is_written():
    reader = fed(FRAME.format(n=1, loss=1.5).encode())
    for n, loss in enumerate(LOSSES, 2):
        reader.feed(FRAME.format(n=n, loss=loss).encode())
        shown = draft(reader)
        assert (curves(shown)["loss"], shown.step) == ([1.5, *LOSSES[: n - 1]], n)


@pytest.mark.parametrize(
    "data",
    [
        b"step,loss\n" + lines("{step},{loss}"),
        b"| step | loss |\n" + lines("| {step} | {loss} |"),
        lines("| step {step} | loss {loss} |"),
        lines("23:59:5{n} [rank0]: step {step} loss {loss}\n23:59:5{n} [rank1]: step {step} loss 1{loss}"),
        lines("step {step} loss {loss}\nValidation\nloss 1.{n} top1 0.{n}"),
        lines("step {step} loss {loss}\nTest: [1/2] loss 1.{n} (1.{n})\nTest: [2/2] loss 2.{n} (1.5{n})"),
        lines("loss {loss}"),
        lines("epoch 1 step {step}/40 loss {loss}") + lines("epoch 2 step {step}/40 loss 0.0{n}"),
        *(up_to_last_loss(compose(seed)) for seed in range(5)),
    ],
    ids=range(13),
)
def test_a_preview_is_the_point_that_the_whole_line_gives(data):
    data = data.rstrip()
    # Offers and doubts rest on whole lines alone.
    previewed, whole = (
        [replace(draft, numbers=(), doubts=()) for draft in fed(each).drafts(MODIFIED)]
        for each in (data, data + b"\n")
    )
    assert everything(previewed) == everything(whole)


@pytest.mark.parametrize(
    "data",
    [
        b"step 1 loss 0.5",
        TRAINING + b"Killed",
        TRAINING + TRACEBACK + b"KeyError: 'a'",
        TRAINING + TRACEBACK + b"Boom",
        TRAINING + b"step 40 val_acc 0.5",
        TRAINING + b"step 10 loss 0.9",
        TRAINING + b"nothing of interest",
        b"Namespace(lr=0.1, seed=1, batch_size=8)",
        lines("-----\n| loss | {loss} |\n| step | {step} |").rstrip(),
        LONG + b"step 301 loss 0.001",
    ],
    ids=range(10),
)
def test_a_complete_file_needs_no_last_newline(data):
    final = fed(data).drafts(MODIFIED, is_final=True)
    assert everything(final) == everything(fed(data + b"\n").drafts(MODIFIED, is_final=True))


def test_a_last_nan_is_settled_so_that_it_can_raise_an_alert():
    (loss,) = draft(fed(LONG + b"loss nan step 301\nloss nan step 302"), is_final=True).series
    assert loss.settled == len(loss) == 302


@pytest.mark.parametrize(
    ("tail", "rest"),
    [
        (b"Killed", b"\n"),
        (b"step 301 val_acc 0.5", b"\r\nstep 302 loss 0.1\n"),
        (b"step 301 loss 0.00", b"25\n"),
        (b"step 301 lo", b"ss 0.0025\n"),
        (b"reading the next sh", b"ard\n"),
    ],
)
def test_reading_goes_on_after_a_file_was_wrongly_thought_complete(tail, rest):
    reader = fed(LONG + tail)
    reader.drafts(MODIFIED, is_final=True)
    reader.feed(rest)
    assert everything(reader.drafts(MODIFIED)) == everything(fed(LONG + tail + rest).drafts(MODIFIED))


@pytest.mark.parametrize(
    ("tail", "rest"), [(b"Killed", b" time\n"), (b"| loss | 0.5 |", b"\n| step | 50 |\n")]
)
def test_a_line_or_box_that_was_read_as_whole_and_goes_on_asks_for_a_new_reading(tail, rest):
    reader = fed(TRAINING + tail)
    reader.drafts(MODIFIED, is_final=True)
    with pytest.raises(StaleReading):
        reader.feed(rest)


@pytest.mark.slow
def test_following_a_long_run_copies_none_of_its_columns():
    points = 100_000
    reader = fed(b"".join(b"step %d loss 1.%d\n" % (n, n) for n in range(points)))

    def follow(steps):
        for step in steps:
            for piece in (b"step %d loss 0.1" % step, b"5\n"):
                reader.feed(piece)
                shown = draft(reader)
        return shown

    held = follow(range(points, points + 3))
    tracemalloc.start()
    latest = follow(range(points + 3, points + 20))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(latest.series[0]) == len(held.series[0]) + 17
    assert peak < held.series[0].value.nbytes / 4
