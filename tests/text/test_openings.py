"""Launches that nothing announces: the opening lines come again, or other lines take the training over."""

import pytest

from tests.text.reading import is_the_same_in_pieces, lines, loss_of, read

HEAD = b"Reading the corpus\nTokens are ready\nPicked a device\n"
BLOCK = b"Next variant\nShuffling the rows\nBuilding a network\nMoved it over\nOff we go\n"
FALL, LOW = [0.9, 0.5, 0.3, 0.2], [0.21, 0.15, 0.12, 0.11]
STEP = "step {step}/40 loss {loss}"


def sizes(text):
    assert is_the_same_in_pieces(text)
    return [len(loss_of(each)) for each in read(text)]


@pytest.mark.parametrize(
    ("between", "expected"), [(HEAD, [4, 4]), (BLOCK, [4, 4]), (BLOCK[13:], [8]), (b"", [8])]
)
def test_the_first_lines_or_five_of_the_opening_tell_a_new_run_from_an_epoch(between, expected):
    assert sizes(HEAD + BLOCK + lines(STEP, FALL) + between + lines(STEP, LOW)) == expected


def test_lines_that_also_come_among_the_points_are_no_opening():
    template = BLOCK.decode() + STEP
    assert sizes(lines(template, FALL) + lines(template, LOW)) == [8]


@pytest.mark.parametrize(("head", "expected"), [(HEAD, [1, 4]), (b"Hello\n", [1, 4]), (b"", [4])])
def test_a_launch_that_ended_after_the_same_first_point_is_a_run(head, expected):
    assert sizes(head + lines(STEP, FALL[:1]) + head + lines(STEP, FALL)) == expected


def test_a_count_that_has_ended_a_run_before_ends_the_next_too():
    assert sizes(BLOCK + lines(STEP, FALL) + BLOCK + lines(STEP, FALL) + lines(STEP, LOW)) == [4, 4, 4]


@pytest.mark.parametrize(("losses", "expected"), [([0.5, 0.49, 0.5, 0.48], [8]), (FALL, [4, 4])])
def test_a_log_that_begins_at_a_checkpoint_resumes_there_unless_it_learns_anew(losses, expected):
    assert sizes(lines("epoch 7{n} loss {loss}", losses) * 2) == expected


def test_a_stage_with_longer_epochs_begins_a_run_at_its_first():
    def stage(length):
        batches = [(epoch, part * length // 4) for epoch in (1, 2, 3) for part in (1, 2, 3, 4)]
        return "".join(f"epoch {e}/3 batch {b}/{length} loss {1 / e + 1 / b:.3f}\n" for e, b in batches)

    assert sizes((stage(40) + stage(120)).encode()) == [12, 12]


@pytest.mark.parametrize("first", ["Epoch {n}: Train MSE Loss: {loss}", "Epoch {n} begins\nmean loss {loss}"])
def test_a_loss_of_another_name_that_goes_through_its_own_epochs_is_a_run(first):
    text = lines(first, FALL + LOW + LOW) + lines("Epoch {n}: Train MAE Loss: {loss}", FALL + LOW)
    assert sizes(text) == [12, 8]


@pytest.mark.parametrize(("heading", "expected"), [(b"Epoch 1/5\n", [4, 4]), (b"Epoch 1/1\n", [8])])
def test_the_first_of_several_epochs_that_is_announced_again_begins_a_run(heading, expected):
    bar = "{step}/40 [=====>....] - ETA: 1s - loss: {loss}"
    assert sizes(heading + lines(bar, FALL) + heading + lines(bar, LOW)) == expected


@pytest.mark.parametrize(("loss", "expected"), [(0.88, [12, 4]), (0.15, [16])])
def test_a_launch_may_log_its_first_fraction_of_an_epoch_later_if_all_is_unlearnt(loss, expected):
    def entries(stride, losses):
        return "".join(f"{{'loss': {each}, 'epoch': {stride * n:.2f}}}\n" for n, each in enumerate(losses, 1))

    assert sizes((entries(0.04, FALL + LOW + LOW) + entries(0.1, [loss, 0.5, 0.4, 0.3])).encode()) == expected
