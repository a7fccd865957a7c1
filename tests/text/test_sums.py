"""A number that is the sum of its neighbours is the whole loss, whatever it is called."""

import pytest

from tests.text.reading import curves, loss_of, only
from tests.text.test_properties import assert_cutting_changes_nothing

# The first part falls most, and would be taken for the loss by itself.
PARTS = [(round(2 / n, 4), round(4 + n % 3 / 7, 4), round(0.3 + n % 2 / 9, 4)) for n in range(1, 21)]
TOTALS = [round(sum(each), 4) for each in PARTS]


def log(template, totals=TOTALS):
    rows = enumerate(zip(PARTS, totals, strict=True), 1)
    return "".join(template.format(*parts, n=n, total=total) + "\n" for n, (parts, total) in rows).encode()


@pytest.mark.parametrize(
    "template",
    [
        "{n}, {total}, {0}, {1}, {2}",
        "{n} {0} {1} {2} {total}",
        "iter {n} || B: {0} | C: {1} | M: {2} | T: {total}",
    ],
)
def test_the_sum_is_the_loss(template):
    assert loss_of(only(log(template))).value.tolist() == TOTALS
    assert_cutting_changes_nothing(log(template), seed=1, pieces=20)


def test_a_number_that_does_not_add_up_is_not():
    text = log("iter {n} || B: {0} | C: {1} | M: {2} | T: {total}", [9 + n % 4 / 10 for n in range(20)])
    assert loss_of(only(text)).name == "B"


def test_the_columns_of_yolos_results_have_their_names():
    draft = only(
        log("  {n}/99  2.1G  {0}  {1}  {2}  {total}  44  640  0.7  0.5  0.{n}  0.4  0.03  0.04  0.01")
    )
    assert (loss_of(draft).name, loss_of(draft).value.tolist(), draft.doubts) == ("total", TOTALS, ())
    assert "val mAP50@val" in curves(draft)


def test_a_number_with_the_name_of_a_loss_keeps_its_place():
    assert loss_of(only(log("iter {n} cost {0} gap {1} rest {2} prev {total}"))).name == "cost"
