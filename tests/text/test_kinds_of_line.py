"""Lines that look like something else: which number is a counter, which header names a row, and so on."""

import pytest

from tests.text.reading import LOSSES, curves, lines, loss_of, only, steps


@pytest.mark.parametrize(
    "template",
    [
        "step {step} loss=~{loss}",
        "fit | step| {step} | lr| 0.01 | loss| {loss} |",
        "step {step} 損失: {loss}",
    ],
)
def test_a_name_reaches_its_value_across_a_sign(template):
    loss = loss_of(only(lines(template)))
    assert (loss.step.tolist(), loss.value.tolist()) == ([10, 20, 30, 40], LOSSES)


def test_a_number_before_its_own_average_takes_that_name():
    assert curves(only(lines("{step}: {loss}, 1.{n} avg loss, 64 images")))["loss"] == LOSSES


@pytest.mark.parametrize(
    "template",
    [
        "{{'epoch': {n}, 'loss': {loss}, 'time_iter': 0.1{n}}}",
        "epoch {n} - batch: {n}1.0000 - loss: {loss}",
        "fold[2/5] epoch[{n}/9] loss: {loss}",
        "Epoch {n}:  88%|████▊| 7/8 [00:01<00:00, 5.0it/s, loss={loss}]",
    ],
)
def test_a_number_that_counts_no_steps_leaves_the_epoch_as_the_step(template):
    assert steps(only(lines(template)))["loss"] == [1, 2, 3, 4]


def test_a_sure_counter_may_be_written_with_a_point():
    assert steps(only(lines("step: {step}.0 loss: {loss}")))["loss"] == [10, 20, 30, 40]


def test_a_batch_size_beside_a_learning_rate_is_a_setting():
    draft = only(b"Fitting: batch=48, lr=0.003, optimizer=sgd\n" + lines("epoch {n} loss {loss}"))
    assert (draft.config["batch"], draft.config["lr"]) == (48, 0.003)


def test_a_split_before_the_counter_holds_for_a_value_with_its_own_name():
    text = lines(
        "iteration {step} | lm loss: {loss}\nvalidation loss at iteration {step} | lm loss value: 1.{n}"
    )
    assert curves(only(text))["lm loss value@val"] == [1.1, 1.2, 1.3, 1.4]


def test_a_count_after_the_name_of_a_set_leaves_the_line_its_split():
    assert list(curves(only(lines("Test set: [ {n}] Average loss: {loss}")))) == ["Average loss@test"]


def test_a_tag_is_one_curve_with_or_without_an_epoch_beside_it():
    text = b"step:0 - val/reward:0.1\n" + lines("step:{n} - actor/loss:{loss} - val/reward:0.{n}5 - epoch:0")
    assert steps(only(text))["val/reward@val"] == [0, 1, 2, 3, 4]


TRAINING_HEADER = "  Epoch   box_loss   cls_loss   Size\n"
SCORES_HEADER = "  Class     Images     Recall  mAP50\n"


def test_a_row_that_opens_with_a_count_goes_under_the_header_that_names_a_counter():
    row = "    {n}/9   {loss}   1.{n}   640\n" + SCORES_HEADER + "    all   50   0.{n}1   0.{n}2"
    found = curves(only(TRAINING_HEADER.encode() + lines(row)))
    assert (found["box_loss"], len(found["mAP50@val"])) == (LOSSES, 4)


def test_a_counter_on_a_line_of_its_own_is_no_row():
    assert steps(only(b"conv1      (BatchNorm)\n" + lines("Epoch 1{n}/50\nloss: {loss}")))["loss"] == [
        11,
        12,
        13,
        14,
    ]


def test_the_row_of_a_class_stays_out_of_the_curve_of_all():
    row = (
        TRAINING_HEADER
        + "    {n}/9   {loss}   1.{n}   640\n"
        + SCORES_HEADER
        + "    all   50   0.{n}1   0.{n}2"
    )
    text = lines(row) + b"    tow_truck   20   0.7   0.8\n    hi-vis   30   0.6   0.5\n"
    assert curves(only(text))["mAP50@val"] == [0.12, 0.22, 0.32, 0.42]


def test_an_array_dumped_beside_a_proper_report_is_not_the_loss():
    dump = "".join(f"{9 - at / 10:.2f}{{n}}\n" for at in range(30))
    draft = only(lines(dump + "episode {n} reward {n}.5"))
    assert "loss" not in {each.role for each in draft.series}


def test_a_timing_is_not_the_loss():
    draft = only(lines("step {step} step_timing {loss}", [round(2 / n, 3) for n in range(1, 40)]))
    assert "loss" not in {each.role for each in draft.series}
