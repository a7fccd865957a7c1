"""Lines that tell of a best result: as the only print of an evaluation, or as a repeat of one."""

import pytest

from tests.text.reading import curves, only, read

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


def test_the_best_so_far_stays_out_of_a_rarer_curve():
    text = ""
    for epoch, score in enumerate(SCORES, 1):
        text += f"Epoch {epoch} train loss: {1 / epoch:.3f}\nBest val loss: {min(SCORES[:epoch])}\n"
        text += "" if epoch % 3 else f"Val loss: {score}\n"
    assert curves(only(text))["Val loss@val"] == [0.88, 0.79]


def test_a_heading_of_best_results_between_folds_does_not_join_them():
    fold = log("Val loss: {score}", "Val loss: {score}") + "Best results:\n  accuracy: 0.9\n"
    assert [len(draft.series[0]) for draft in read(fold * 3)] == [8, 8, 8]
