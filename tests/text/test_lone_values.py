"""Numbers on lines of their own, below their names."""

import pytest

from tests.text.reading import LOSSES, curves, lines, loss_of, only, steps
from tests.text.test_properties import assert_cutting_changes_nothing, assert_saving_changes_nothing
from tests.text.test_weighing import FALLING

MATLAB = lines("epoch =\n\n     {step}\n\nloss =\n\n    {loss}\n\ntest_acc =\n\n    0.{n}\n")


@pytest.mark.parametrize(
    "text",
    [
        b"loss\n" + lines("{loss}"),
        b"Loss:\n" + lines("{loss}"),
        lines("Loss:\ntensor({loss})"),
        lines("Epoch {n} loss: Variable containing:\n {loss}\n[torch.FloatTensor of size 1]"),
        b"samples\n5000\n" + lines("training loss\n{loss}\nsomething else\n7.{n}"),
    ],
)
def test_the_name_above_is_that_of_the_loss(text):
    loss = loss_of(only(text))
    assert (loss.name.lower()[-4:], loss.value.tolist()) == ("loss", LOSSES)


def test_a_whole_number_on_a_line_of_its_own_does_not_make_counters_of_the_fractions():
    losses = [round(3.1 / n + 0.001, 4) for n in range(1, 30)]
    assert loss_of(only(b"50000\n" + lines("{loss}", losses))).value.tolist() == losses
    counted = loss_of(only(lines("{step}\n{loss}", losses)))
    assert (counted.value.tolist(), counted.step[-1]) == (losses, 290)


def test_counters_and_splits_are_named_so_too():
    assert steps(only(MATLAB)) == {"loss": [10, 20, 30, 40], "test_acc@test": [10, 20, 30, 40]}


def test_the_name_of_a_score_does_not_reach_the_bare_losses_after_its_value():
    text = lines("{loss}\n{loss}1\nval accuracy:\n0.{n}5", FALLING)
    assert len(curves(only(text))["val accuracy@val"]) == len(FALLING)


def test_a_sentence_that_ends_in_loss_names_nothing():
    assert "loss" not in curves(only(lines("now we compute the loss\n{loss}")))


def test_appends_and_saving_change_nothing():
    text = MATLAB + b"loss\n" + lines("{loss}") + lines("{loss}\nacc:\n0.{n}\nlr 0.1\n3.5")
    assert_cutting_changes_nothing(text, seed=1, pieces=30)
    assert_saving_changes_nothing(text, seed=1, pieces=30)
