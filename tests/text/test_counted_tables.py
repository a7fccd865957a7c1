"""Tables behind a tag that is no known prefix, and headers with a number in a title."""

import pytest

from tests.text.reading import LOSSES, curves, lines, only, steps

LAYOUTS = [
    ("Epoch | Train loss | Val loss", "{n}   / 9 |   {loss} |   1{loss}"),
    ("Epoch   Train loss   Val loss", "    {n}   {loss}   1{loss}"),
    ("epoch\tTrain loss\tVal loss", "{n}\t{loss}\t1{loss}"),
]


@pytest.mark.parametrize(("header", "row"), LAYOUTS)
@pytest.mark.parametrize(
    ("header_tag", "row_tag"),
    [
        ("trainer: ", "trainer: "),
        ("INFO - main: ", "INFO - train: "),
        ("[seed 42] ", "[seed 42] "),
        ("INFO - fit - 88 - ", "INFO - fit - 104 - "),
        ("==> ", "==> "),
    ],
)
def test_a_table_behind_a_tag(header, row, header_tag, row_tag):
    draft = only(f"{header_tag}{header}\n".encode() + lines(row_tag + row))
    assert curves(draft) == {"Train loss": LOSSES, "Val loss@val": [10.9, 10.7, 10.6, 10.55]}
    assert steps(draft)["Train loss"] == [1, 2, 3, 4]


@pytest.mark.parametrize("time", ["20250301_1000{step}", "2025-03-01T10:00:{step}"])
def test_a_first_column_of_times(time):
    draft = only(b"time epoch loss acc\n" + lines(time + " {n} {loss} 0.{n}"))
    assert curves(draft) == {"loss": LOSSES, "acc": [0.1, 0.2, 0.3, 0.4]}


def test_two_counts_of_six_digits_are_no_time():
    assert curves(only(b"step tokens loss\n" + lines("12010{n} 1015{step} {loss}")))["loss"] == LOSSES


def test_a_tag_may_be_the_rows_split():
    draft = only(
        b"Mode:   Epoch  Loss  Acc\n" + lines("Train:  {n}  {loss}  0.{n}\nVal:  {n}  1{loss}  0.{n}5")
    )
    assert (curves(draft)["Loss"], curves(draft)["Loss@val"]) == (LOSSES, [10.9, 10.7, 10.6, 10.55])


def test_a_list_of_scores_is_no_row_and_leaves_its_heading_in_force():
    template = (
        "epoch {n} loss {loss}\nValidation\nIoU per class: 0  0.{n}  0.8\ncounts: 12 30 0.5\nloss: 1{loss}"
    )
    assert "loss@val" in curves(only(lines(template)))


def test_only_the_header_has_a_tag():
    draft = only(b"Progress: Epoch | loss | acc\n" + lines("{n} | {loss} | 0.{n}"))
    assert curves(draft) == {"loss": LOSSES, "acc": [0.1, 0.2, 0.3, 0.4]}


def test_a_tagged_line_is_no_row_of_a_table_with_no_tag():
    draft = only(b"Epoch   loss   acc\n" + lines("{n}   {loss}   0.{n}\nsizes: 7  1.5  2.5"))
    assert curves(draft)["loss"] == LOSSES


@pytest.mark.parametrize("title", ["3D IoU", "Train 3D(m)", "LR (1e-3)", "AP 75"])
@pytest.mark.parametrize("gap", [" | ", "   "])
def test_a_title_may_hold_a_number(title, gap):
    header, row = (gap.join(cells) for cells in (("Epoch", "Loss", title), ("{n}", "{loss}", "0.{n}")))
    read = curves(only(f"{header}\n".encode() + lines(row)))
    assert {name.removesuffix("@val"): values for name, values in read.items()} == {
        "Loss": LOSSES,
        title: [0.1, 0.2, 0.3, 0.4],
    }


@pytest.mark.parametrize("template", ["step | {n} | loss | {loss}", "Epoch   {n}   loss   {loss}"])
def test_names_and_values_in_turn_are_no_header(template):
    assert list(curves(only(lines(template))).values()) == [LOSSES]
