"""Results on lines of their own, which take their meaning from the lines above them."""

import pytest

from tests.text.reading import (
    LOSSES,
    curves,
    is_the_same_in_pieces,
    lines,
    only,
    read,
)

HELD_OUT = [10.9, 10.7, 10.6, 10.55]
EPOCHS = lines("Epoch {n}/4\n  Train Loss: {loss}\n  Val Loss: 1{loss}")


@pytest.mark.parametrize("heading", ["Best epoch: 2", "Best Results:", "🎉 New best model (epoch 2):"])
def test_what_is_indented_under_the_best_results_adds_no_point(heading):
    text = EPOCHS + f"{heading}\n  Train Loss: 0.7\n  Val Loss: 10.7\n  Test Acc: 0.81\n".encode()
    assert curves(only(text)) == {"Train Loss": LOSSES, "Val Loss@val": HELD_OUT, "Test Acc@test": [0.81]}


@pytest.mark.parametrize("heading", ["Best model performance:", "Best model on the holdout set:"])
def test_a_score_that_the_best_model_gets_only_now_is_kept(heading):
    assert [0.91] in curves(only(EPOCHS + f"{heading}\n  F1: 0.91\n".encode())).values()


def test_a_line_that_is_not_indented_is_no_best_result():
    assert curves(only(lines("Train Loss: {loss}\nBest epoch: {n}")))["Train Loss"] == LOSSES


@pytest.mark.parametrize("name", ["Best Model Test Accuracy", "Test accuracy of best model"])
def test_the_test_of_the_best_model_is_a_result(name):
    assert curves(only(EPOCHS + f"{name}: 0.81\n".encode()))[f"{name}@test"] == [0.81]


def test_a_new_best_result_opens_no_evaluation():
    batches = "Batch 1/2, Loss: {loss}2\nBatch 2/2, Loss: {loss}1\n"
    template = batches + "Epoch {n}/4, Val Acc: 0.{n}\nNew best! Val Acc: 0.{n}"
    assert len(curves(only(lines(template)))["Loss"]) == 8


def test_scores_under_a_test_result_are_of_the_test():
    text = lines("Epoch {n}, Loss: {loss}") + b"Test Accuracy: 0.81\nPrecision: 0.82\nF1 Score: 0.80\n"
    assert set(curves(only(text))) == {"Loss", "Test Accuracy@test", "Precision@test", "F1 Score@test"}


def test_a_held_out_line_ends_the_trainings_block():
    template = "Epoch {n}\nTraining...\nTrain Loss: {loss}\nValidation Loss: 1{loss}\nAccuracy: 0.{n}"
    assert "Accuracy@val" in curves(only(lines(template)))


def test_a_heading_covers_the_json_under_it():
    block = '{{\n    "Loss": %s{loss},\n    "Time_Epoch": 0.0{n}\n}}'
    read = curves(only(lines(f"Train Epoch {{n}}\n{block % ''}\nValidation Epoch {{n}}\n{block % '1'}")))
    assert (read["Loss"], read["Loss@val"]) == (LOSSES, HELD_OUT)


@pytest.mark.parametrize(
    ("each_epoch", "at_end"),
    [("", "Loading best model from epoch 1\n"), ("\nTime taken for 1 epoch: 10.{n} secs", "")],
)
def test_a_mention_of_the_first_epoch_begins_no_run(each_epoch, at_end):
    training = lines("Epoch {n}/4, Loss: {loss}" + each_epoch)
    text = b"".join(training + f"{at_end}Test Acc: 0.{fold}\n".encode() for fold in (7, 8, 9))
    assert [curves(each)["Test Acc@test"] for each in read(text)] == [[0.7], [0.8], [0.9]]


def test_a_run_begins_at_a_heading_that_also_opened_the_file():
    text = (b"Epoch 0\nval_loss: 2.5\n" + lines("Epoch {n} train_loss {loss}\nval_loss: 1{loss}")) * 2
    assert [curves(each)["val_loss@val"] for each in read(text)] == [[2.5, *HELD_OUT]] * 2


def bar_with_count_last(total, first_digit):
    frames = (
        f" [==>..]  Loss: {first_digit}.{n}1 | Acc: 6{n}.500% (6{n}/100)" + "\b" * 30 + f" {n}/{total} "
        for n in range(1, total + 1)
    )
    return "\r".join(frames) + "\n"


def test_a_bar_that_goes_back_to_write_its_count():
    text = "".join(
        f"Epoch: {n}\n{bar_with_count_last(8, 5 - n)}{bar_with_count_last(2, n)}" for n in range(3)
    )
    read = curves(only(text.encode()))
    assert (len(read["Loss"]), read["Loss@val"], read["Acc@val"]) == (24, [0.21, 1.21, 2.21], [62.5] * 3)
    assert all(is_the_same_in_pieces(text.encode(), size) for size in (1, 11))
