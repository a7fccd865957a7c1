"""Lines that tell of a best result: as the only print of an evaluation, or as a repeat of one."""

import pytest

from tests.text.reading import curves, lines, loss_of, only

SCORES = [0.95, 0.85, 0.88, 0.75, 0.71, 0.79, 0.78, 0.66]


def log(if_best, otherwise, scores=SCORES):
    text, best = "", 9.0
    for epoch, score in enumerate(scores, 1):
        result = (if_best if score < best else otherwise).format(best=best, score=score, percent=100 * score)
        text += f"Epoch {epoch} train loss: {1 / epoch:.3f}\n{result}\n"
        best = min(best, score)
    return text


@pytest.mark.parametrize(
    "if_best", ["Val loss improved from {best} to {score}, saving model", "New best model! Val loss: {score}"]
)
def test_improvements_that_are_printed_nowhere_else_are_points(if_best):
    assert curves(only(log(if_best, "Val loss: {score}")))["Val loss@val"] == SCORES


@pytest.mark.parametrize(
    "if_best",
    ["Val loss: {score}\nNew best! Val loss: {score}1", "New best! Val loss: {score}1\nVal loss: {score}"],
)
def test_improvements_that_repeat_a_point_are_none(if_best):
    assert curves(only(log(if_best, "Val loss: {score}")))["Val loss@val"] == SCORES


def test_improvements_in_another_unit_stay_out_of_the_curve():
    found = curves(only(log("New best! Val error: {percent:.1f}", "Val error: {score}")))
    assert found["Val error@val"] == [0.88, 0.79, 0.78]


def test_an_epoch_that_is_printed_again_as_the_best_is_no_resume():
    text = lines("Epoch {n} loss {loss}", SCORES) + b"Best result:\nEpoch 5 loss 0.71\n"
    assert loss_of(only(text)).value.tolist() == SCORES
