"""Bytes that the reader could mistake for a number, or for part of a layout."""

import pytest

from tests.text.reading import LOSSES, curves, everything, lines, new_reader, only


def test_a_control_code_in_the_place_of_a_number_takes_no_number_from_another_line():
    text = lines("step {step} loss {loss}") + b"step 50 loss \x01\nsaved 77 files\n"
    assert curves(only(text)) == {"loss": LOSSES}


def test_such_a_code_may_part_the_fields():
    assert curves(only(lines("step={step}\x01loss={loss}"))) == {"loss": LOSSES}


@pytest.mark.filterwarnings("error")
def test_digits_in_a_name_that_read_as_a_huge_number_give_no_warning():
    assert curves(only(lines("step {step} acc_a9e999b={loss}"))) == {"acc_a9e999b": LOSSES}


@pytest.mark.parametrize("cursor_move", [b"\r", b"\b"])
def test_a_redrawn_line_is_not_held_back_as_the_row_of_a_box(cursor_move):
    reader = new_reader()
    reader.feed(b"| old" + cursor_move + b"seed | 42 |\n")
    assert reader.drafts(0)[0].config == {"seed": 42}


def test_a_bar_that_is_glued_to_the_training_line_reads_the_same_in_two_appends():
    frame = "Epoch 1:  {n}0%|█▎  | {n}/10 [00:0{n}<00:09, 1.{n}it/s, loss=0.{n}]\r"
    first, second = "epoch=0 step=1/9 loss=2.11 lr=1e-01 31.5" + frame.format(n=1), frame.format(n=2)
    whole, cut = new_reader(), new_reader()
    whole.feed((first + second).encode())
    cut.feed(first.encode())
    cut.drafts(0)
    cut.feed(second.encode())
    assert everything(cut.drafts(0)) == everything(whole.drafts(0))
