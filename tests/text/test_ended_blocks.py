"""Where an evaluation's block ends, when the training's lines have no counter either."""

import pytest

from tests.text.reading import curves, is_the_same_in_pieces, lines, only

BATCHES = "".join(f"loss: {batch}{{loss}}\n" for batch in (4, 3, 2, 1))


@pytest.mark.parametrize(
    "evaluation",
    ["[Eval] Epoch {n}, accuracy 0.{n}", "Validating...\naccuracy: 0.{n}", "Testing\naccuracy: 0.{n}"],
)
def test_the_first_loss_after_an_evaluation_is_the_trainings(evaluation):
    read = curves(only(lines(BATCHES + evaluation)))
    assert [(name.partition("@")[0], len(values)) for name, values in read.items()] == [
        ("loss", 16),
        ("accuracy", 4),
    ]


@pytest.mark.parametrize(
    ("first", "evaluation"),
    [
        (b"", "Validating...\naccuracy: 0.{n}\nloss: 9{loss}"),
        # The first stretch is longer where step 0 is printed too.
        (b"loss: 50.0\n", "Validating...\nloss: 9{loss}"),
        (b"loss: 50.0\n", "Validating...\naccuracy: 0.{n}\nloss: 9{loss}"),
        (b"loss: 50.0\n", "Validating...\naccuracy: 0.{n}\nloss: 9{loss}\nTraining..."),
    ],
)
def test_a_held_out_loss_that_is_printed_as_the_trainings_stays_held_out(first, evaluation):
    assert curves(only(first + lines(BATCHES + evaluation)))["loss@val"] == [90.9, 90.7, 90.6, 90.55]


def test_it_does_not_depend_on_how_the_lines_arrive():
    text = lines(BATCHES + "Validating...\naccuracy: 0.{n}")
    assert is_the_same_in_pieces(text)
