"""Lines that look like something else: which number is a counter, which header names a row, and so on."""

import pytest

from tests.text.reading import LOSSES, curves, lines, loss_of, only, read, steps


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


MANY = [round(3 / n, 3) for n in range(1, 13)]
HELD_OUT = [1.1, 1.2, 1.3, 1.4]


@pytest.mark.parametrize(
    "template",
    [
        "iteration:1 step:{step}/900, loss:{loss}",
        "iter 1 step {step} loss {loss}",
        "step {step} micro_step 4 loss {loss}",
        "epoch 1 | krok {step} | loss {loss}",
        "krok {step} || loss {loss} || 10iter: 3.{n} sec",
        "seen {step}00 upd {step} loss={loss}",
        "Ep1 It{step} loss {loss}",
        "[E1/9][B{step}] loss {loss}",
        "E1B{step} loss {loss}",
        "epoch 1, step {step}, mean loss so far is {loss}",
        "step {step} best_acc 0.9 loss {loss}",
        "step {step}: best 0.1, current loss {loss}",
        "step, loss: {step}, {loss}",
        "Mean loss from batch {n} to {step} is {loss}",
        "loss[{step}]: {loss}",
        "loss at {step}: {loss}",
        "{step}-th iteration, loss {loss}",
        "t_env: {n} / 900\nStats | t_env: {step} | Episode: {n}\nloss: {loss}",
    ],
)
def test_the_step_is_the_number_that_counts(template):
    loss = loss_of(only(lines(template, MANY)))
    assert (loss.value.tolist(), loss.step.tolist()) == (MANY, list(range(10, 130, 10)))


def test_a_generators_loss_is_no_generation():
    assert curves(only(lines("step {step} loss {loss} gen: 1.{n}")))["gen"] == HELD_OUT


@pytest.mark.parametrize(
    "template",
    [
        "epoch {n} T_loss {loss} V_loss 1.{n}",
        "epoch {n} losstrain {loss} lossval 1.{n}",
        "epoch {n} loss {loss} NDCG@10 1.{n}",
        "epoch {n} loss {loss}\nEvaluating on 500 test samples\nloss 1.{n}",
        "epoch {n} loss {loss}\nValidation of epoch {n} is over\nloss 1.{n}",
        "epoch {n} loss {loss}\nAverage chamfer distance on val 1.{n}",
        "step {step} loss {loss}\nEpoch 1, global step {step}: 'val_acc' reached 1.{n} (best 2.0)",
        "epoch {n} tloss {loss} vloss 1.{n}",
        "epoch {n} loss_t {loss} loss_v 1.{n}",
        "epoch {n} Loss {loss} VAcc 1.{n}",
        "epoch {n} loss (train/val): {loss}/1.{n}",
        "epoch {n} train/val loss = {loss} / 1.{n}",
        "epoch {n} (train_loss, val_loss): ({loss}, 1.{n})",
        "epoch {n} train loss/acc: {loss}/0.{n} val loss/acc: 1.{n}/0.{n}5",
        "epoch {n} loss {loss} on train\nepoch {n} loss 1.{n} on the dev set",
        "epoch {n} loss {loss}\nepoch {n} global test accuracy 0.{n}, loss 1.{n}",
        "step {n}1 loss {loss}\nepoch {n} val loss 0.{n}\nAccuracy: 1.{n}",
        "step {step} loss {loss}\nstep {step} mIoU 1.{n} mDice 0.{n} aAcc 0.{n}5",
    ],
)
def test_the_held_out_value_is_told_from_the_loss(template):
    draft = only(lines(template))
    assert loss_of(draft).value.tolist() == LOSSES
    assert HELD_OUT in [each.value.tolist() for each in draft.series if each.split != "train"]


def test_a_critics_loss_is_not_held_out():
    assert list(curves(only(lines("step {step} loss {loss} v_loss 1.{n}")))) == ["loss", "v_loss"]


def test_the_split_of_a_tag_does_not_reach_the_next():
    assert "critic/score" in curves(
        only(lines("step:{n} - loss:{loss} - val/score:0.{n} - critic/score:1.{n}"))
    )


def test_a_rare_line_with_a_score_that_the_training_lacks_is_held_out():
    batches = "".join(f"step {{n}}{at} loss {{loss}}{at}\n" for at in range(1, 4))
    assert curves(only(lines(batches + "loss: 1.{n}, mean IoU: 0.{n}")))["loss@val"] == HELD_OUT


@pytest.mark.parametrize("mark", ["{row} *", "* {row}", "{row}  <- best so far", "{row} (saved)"])
def test_a_row_with_a_remark_is_a_row(mark):
    rows = [f"{n}  {loss}  0.{n}" for n, loss in enumerate(LOSSES, 1)]
    rows[1::2] = [mark.format(row=row) for row in rows[1::2]]
    assert curves(only("epoch  loss  acc\n" + "\n".join(rows) + "\n"))["loss"] == LOSSES


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ("avg loss {loss} loss 0.{n}", "loss"),
        ("loss_epoch={loss} loss_step=0.{n}", "loss_step"),
        ("error {loss} cost 0.{n}", "cost"),
        ("ppl {loss} xent 0.{n}", "xent"),
        ("cls_loss {loss} box_loss 0.{n} combined_loss 1{loss}", "combined_loss"),
    ],
)
def test_the_loss_is_not_what_follows_from_it_or_a_part_of_it(fields, name):
    assert loss_of(only(lines("step {step} " + fields, MANY))).name == name


def test_a_side_loss_gives_way_to_a_falling_number_and_that_is_in_doubt():
    losses = [round(1 + 30 / (n + 9) + n % 3 / 20, 3) for n in range(40)]
    draft = only(lines("step {step} J={loss} aux_loss=0.010{n}", losses))
    assert (loss_of(draft).name, draft.doubts[0].runner_up) == ("J", "aux_loss")


def test_the_results_of_folds_do_not_lead_their_evaluations():
    fold = lines("[{step}]\tvalid-rmse:{loss}", MANY).decode()
    drafts = read("".join(f"{fold}RMSE=0.{n}\n" for n in range(1, 4)))
    assert [steps(draft)["valid-rmse@val"][-1] for draft in drafts] == [120] * 3


def test_a_fraction_is_no_identifier():
    assert list(curves(only(lines("step {step} loss {loss} loss_id 1.{n} task_id {n}")))) == [
        "loss",
        "loss_id",
    ]


def test_a_word_is_shared_by_the_names_of_a_list():
    assert list(curves(only(lines("step {step} Loss D/G: {loss}/1.{n}")))) == ["Loss D", "Loss G"]


def test_a_bar_with_no_room_to_be_drawn_may_follow_a_row():
    row = "  {n}/9   {loss}   1.{n}   640: 100% 50/50 [00:09<00:00,  5.5it/s]"
    assert curves(only(TRAINING_HEADER.encode() + lines(row)))["box_loss"] == LOSSES


def test_ranks_that_print_at_one_moment_stand_at_their_epoch():
    ranks = "\n".join(f"2025-03-01 10:0{{n}}:00,{at}00 epoch {{n}} loss {{loss}}{at}" for at in (1, 2))
    assert steps(only(lines(ranks)))["loss"] == [1, 1, 2, 2, 3, 3, 4, 4]


def test_a_name_may_be_glued_to_the_value_before():
    assert list(curves(only(lines("step {step} loss:{loss}1acc:0.{n}5lr:0.01")))) == ["loss", "acc", "lr"]


def test_the_split_after_the_last_value_is_not_that_of_the_first():
    assert loss_of(only(lines("epoch {n} Loss: {loss} (train) | 1.{n} (val)"))).value.tolist() == LOSSES


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("Epoch {n}: val_loss improved from 1.{n} to {loss}, saving model to w.keras", "best val_loss@val"),
        (
            "Metric val_loss improved by 0.0{n} >= min_delta = 0.0. New best score: {loss}",
            "best val_loss@val",
        ),
        ("Validation loss decreased (1.{n} --> {loss})", "best Validation loss@val"),
        ("Epoch {n}: 'val_loss' reached {loss} (best {loss}), saving model to 'a.ckpt'", "val_loss@val"),
    ],
)
def test_a_log_of_nothing_but_improvements_shows_them(template, name):
    assert curves(only(lines(template))) == {name: LOSSES}


def test_the_results_of_separate_trainings_are_no_curve():
    assert not curves(only(lines("Saving the model at epoch=30, with training loss={loss}")))


@pytest.mark.parametrize(
    "template",
    [
        "Epoch {n}/4\nval_acc did not improve\nloss: {loss}",
        "Epoch {n}/4\nRunning validation\nloss: {loss} - val_loss: 1.{n}",
        "Start epoch {n}\nloss: {loss}",
        "{n} episodes, loss {loss}",
    ],
)
def test_the_words_around_a_loss_leave_it_the_trainings(template):
    loss = loss_of(only(lines(template)))
    assert (loss.epoch.tolist(), loss.value.tolist()) == ([1, 2, 3, 4], LOSSES)


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("Validation loss decreased (2.{n} --> 1.{n})", "best Validation loss@val"),
        ("reached a new best test loss 1.{n}", "best test loss@test"),
        ("Saving checkpoint, validation loss: 1.{n}", "validation loss@val"),
    ],
)
def test_best_results_are_shown_only_where_no_evaluation_is(template, name):
    alone = curves(only(lines("epoch {n} loss {loss}\n" + template)))
    assert alone == {"loss": LOSSES, name: [1.1, 1.2, 1.3, 1.4]}
    beside = curves(only(lines("epoch {n} loss {loss} val_acc 0.{n}\n" + template)))
    assert list(beside) == ["loss", "val_acc@val"]


@pytest.mark.parametrize(
    "template",
    [
        "epoch {n} loss: train {loss}, val 1.{n} | acc: train 0.{n}, val 0.0{n}",
        "epoch {n} loss: {loss} (train) 1.{n} (val) acc: 0.{n} (train) 0.0{n} (val)",
        "in epoch {n} we got a loss of {loss} on the train set and 1.{n} on the val set",
    ],
)
def test_one_name_serves_the_values_of_several_splits(template):
    found = curves(only(lines(template)))
    assert (found["train loss"], found["val loss@val"]) == (LOSSES, [1.1, 1.2, 1.3, 1.4])


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("Grad. Norm:", "Grad. Norm"),
        ("Valid. Loss:", "Valid. Loss@val"),
        ("All done. Drift:", "Drift"),
        ("D(G(z)):", "D(G(z))"),
        ("evl_acc ⇒", "evl_acc@val"),
    ],
)
def test_a_name_is_read_whole(words, name):
    assert curves(only(lines("step {step} loss {loss} | " + words + " 1.{n}")))[name] == [1.1, 1.2, 1.3, 1.4]


def test_a_bar_over_the_epochs_lends_no_step_to_a_line_that_has_its_epoch():
    frame = "\r 0%|  | {}/4 [00:01<00:09, 2.0s/it]Epoch {}/4 loss: {}\n"
    text = "".join(frame.format(n, n + 1, loss) for n, loss in enumerate(LOSSES))
    assert steps(only(text.encode())) == {"loss": [1, 2, 3, 4]}


def test_a_count_that_is_called_train_is_the_step_if_it_rises_evenly():
    assert steps(only(lines("train: {step} @ epoch:0/2 loss: {loss}", LOSSES * 2)))["loss"][-2:] == [70, 80]


def test_episodes_beside_an_epoch_are_not_the_epoch():
    draft = only(lines("step:{step} ep:{n}00 epch:0.{n} loss:{loss}"))
    assert loss_of(draft).epoch.tolist() == [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("step:{n} - actor/kl_loss:{loss} - actor/pg_loss:0.0{n} - actor/lr:0.1", "actor/pg_loss"),
        ("step:{n} - actor/entropy_loss:{loss} - actor/pg_loss:0.0{n}", "actor/pg_loss"),
        ("{{'objective/scores': {loss}, 'loss/policy_avg': 0.0{n}, 'episode': {n}}}", "loss/policy_avg"),
        ("step {n} kl_loss {loss} aux_loss 0.0{n}", "kl_loss"),
    ],
)
def test_a_regulariser_is_the_main_loss_only_where_nothing_else_is(template, name):
    assert loss_of(only(lines(template))).name == name


def test_a_line_of_scores_is_one_curve_though_it_gains_a_score():
    text = lines("epoch {n} loss {loss}\nval acc 0.{n}") + b"epoch 5 loss 0.5\nval acc 0.5 mrr 0.3\n"
    assert curves(only(text))["val acc@val"] == [0.1, 0.2, 0.3, 0.4, 0.5]


def test_a_split_alone_takes_the_name_before_it():
    found = curves(only(lines("epoch {n} loss train {loss} test 1.{n}; acc train 0.{n} test 0.0{n}")))
    assert list(found) == ["loss train", "loss test@test", "acc train", "acc test@test"]


def test_a_best_value_beside_the_present_one_speaks_only_of_itself():
    found = curves(only(lines("Epoch {n}, Best Val: 0.9, Loss: {loss}, Val: 0.{n}")))
    assert found == {"Loss": LOSSES, "Val@val": [0.1, 0.2, 0.3, 0.4]}


def test_the_news_of_a_better_model_is_no_second_curve():
    text = lines(
        "epoch {n} loss {loss} val_loss 1.{n}\nBetter model found at epoch {n} with val_loss value: 1.{n}"
    )
    assert list(curves(only(text))) == ["loss", "val_loss@val"]


def test_one_closing_best_result_is_no_curve():
    assert list(curves(only(lines("epoch {n} loss {loss}") + b"best val loss: 0.6\n"))) == ["loss"]


def test_hyphens_may_join_the_fields():
    assert steps(only(lines("Epoch1-train_step{step}-loss={loss}"))) == {"loss": [10, 20, 30, 40]}


def test_shrinking_room_on_a_disk_is_no_loss():
    falling = [round(90 / n + n % 3, 2) for n in range(1, 30)]
    assert not curves(only(lines("monitor: available space: {loss} GB; capacity: 900.5 GB", falling)))


@pytest.mark.parametrize("counter", ["global step {step}", "epoch {n} step {step}", "step 10"])
def test_an_evaluation_may_count_through_the_run_while_batches_start_again(counter):
    training = "epoch {n} batch 5/10 loss 1.{n}\nepoch {n} batch 10/10 loss {loss}\n"
    assert steps(only(lines(training + counter + " val_loss 2.{n}")))["val_loss@val"] == [10, 20, 30, 40]


def test_a_test_result_that_ends_the_run_is_still_a_point():
    found = curves(only(lines("epoch {n} loss {loss}") + b"Final test accuracy = 81.5%\n"))
    assert found["Final test accuracy@test"] == [81.5]


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("batch {step} of epoch 1, loss {loss}", "loss"),
        ("[{step}/90] mean loss of epoch 0 is : {loss}", "mean loss"),
        ("0-epoch ({step}/90): loss {loss}", "loss"),
        ("step {step}, loss: [heatmap: {loss}], size 4", "loss/heatmap"),
        ("step {step} cost={loss} scores: " + " ".join(f"error=0.{{n}}{each}" for each in range(6)), "cost"),
    ],
)
def test_the_counters_and_the_loss_of_a_crowded_line(template, name):
    draft = only(lines(template))
    loss = loss_of(draft)
    assert (loss.name, loss.step.tolist(), loss.value.tolist()) == (name, [10, 20, 30, 40], LOSSES)
    assert len(set(loss.epoch.tolist())) == 1 or "epoch" not in template
    assert [each for each in curves(draft) if "epoch" in each or "error" in each] == []


def test_a_loss_may_be_glued_to_a_counter_of_one_digit():
    assert curves(only(lines("step:{n}Loss:{loss}"))) == {"Loss": LOSSES}


def test_a_name_of_the_user_may_stand_before_the_counter():
    text = lines("step {step} loss {loss}\nmargin_gap step {step}: 1.{n}")
    assert curves(only(text))["margin_gap"] == [1.1, 1.2, 1.3, 1.4]


def test_values_under_one_word_take_their_numbers_into_their_names():
    found = curves(only(lines("Epoch {n} head 0 = {loss}  head 1 = 2.{n}")))
    assert found == {"head 0": LOSSES, "head 1": [2.1, 2.2, 2.3, 2.4]}


def test_the_validation_row_of_ultralytics_is_read_without_its_header():
    header = "   Epoch   GPU_mem   box_loss   cls_loss   dfl_loss  Instances   Size\n"
    found = curves(only(lines(header + "      all    300    912   0.8{n}   0.7{n}   0.6{n}   0.4{n}")))
    assert found["val mAP50@val"] == [0.61, 0.62, 0.63, 0.64]


def test_a_sentence_that_says_one_usual_word_twice_is_no_header():
    assert (
        curves(only(b"loss after loss\n" + lines("{step} 1.{n} {loss}"))).keys().isdisjoint({"loss", "after"})
    )


def test_a_heading_tells_the_split_of_an_epoch_that_is_printed_twice():
    text = lines("== training ==\nEpoch {n} | loss = {loss}\n== validating ==\nEpoch {n} | loss = 1.{n}")
    assert curves(only(text)) == {"loss": LOSSES, "loss@val": [1.1, 1.2, 1.3, 1.4]}


def test_an_evaluation_that_prints_nothing_does_not_take_the_next_epoch():
    assert curves(only(lines("Epoch {n} | loss = {loss}\n== validating =="))) == {"loss": LOSSES}


def test_a_score_of_keras_that_equals_the_last_epochs_is_a_point():
    text = lines("Epoch {n}/9\n8/8 [========] - 1s 9ms/step - loss: {loss} - val_accuracy: 0.5")
    assert curves(only(text))["val_accuracy@val"] == [0.5] * 4


def test_a_bare_number_before_a_counter_of_unknown_name_counts_the_passes():
    text = "".join(
        f"[{epoch}] [seen:{50 * n}] loss: {9 - n / 9:.3f}\n" for epoch in (1, 2, 3) for n in range(1, 7)
    )
    assert steps(only(text))["loss"] == list(range(50, 901, 50))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("Epoch {n} | Train Acc: 0.{n}1 | Test Acc: 0.{n}2 | Loss: {loss}", "Loss"),
        ("Epoch {n} loss 1.{n} | Train Acc: 0.{n}1 | Test Acc: 0.{n}2 | Loss: {loss}", "Loss@test"),
        ("Epoch {n} Train 1.{n}1 Val 1.{n}2 Acc {loss}", "Acc@val"),
        ("[{n}] loss={loss} (on 600 held-out examples)", "loss@val"),
        ("step {step} loss 1.{n}\n[validation] accuracy/loss: 0.{n}1/{loss}", "loss@val"),
        ("Epoch {n} Validation Time: 4 minutes 2{n} seconds\nMean Loss: {loss}", "Mean Loss@val"),
        ("loss is {loss}\nEvaluation after epoch {n}: 42.{n}9", "loss"),
        ("Validation Dice Coeff: {loss}", "Validation Dice Coeff@val"),
    ],
)
def test_the_split_of_a_value(template, expected):
    assert curves(only(lines(template)))[expected] == LOSSES


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("epoch  loss | time", "{n}  {loss} | 0 hr 0{n} min"),
        ("Epoch | Loss | Next Save", "{n} | {loss} | 5{n}s"),
        ("\tEpoch     Loss      Acc", "\t{n}         {loss}     0.{n}1"),
        ("   epoch    loss   acc", "0      {n}  {loss}  0.{n}1"),
    ],
)
def test_rows_are_read_under_their_header(header, row):
    loss = loss_of(only(f"{header}\n".encode() + lines(row)))
    assert (loss.name.lower(), loss.step.tolist(), loss.value.tolist()) == ("loss", [1, 2, 3, 4], LOSSES)


def test_rows_that_name_a_metric_under_a_header_of_splits():
    text = lines("Epoch {n}/9\n        Training |  Validation\nloss  |  {loss}  |  1.{n}5")
    assert list(curves(only(text)).values()) == [LOSSES, [1.15, 1.25, 1.35, 1.45]]


def test_an_error_rate_with_no_twin_in_a_table_is_of_the_evaluation():
    text = b"epoch  train_loss  valid_loss  error_rate\n" + lines("{n}  1.{n}  2.{n}  {loss}")
    assert curves(only(text))["error_rate@val"] == LOSSES


def test_a_total_on_a_line_of_its_own_is_the_loss():
    text = lines("Iteration {step}\n  style loss: {loss}\n  Total loss: 5{n}.25\n  content loss: 1{loss}")
    assert loss_of(only(text)).name == "Total loss"


@pytest.mark.parametrize("name", ["J(w,b)", "Mất mát", "costo"])
def test_other_words_for_the_loss(name):
    draft = only(lines(f"step {{step}} {name}: {{loss}}"))
    assert (loss_of(draft).name, draft.doubts) == (name, ())


def test_a_pass_within_a_step_is_no_epoch():
    text = lines("Step {n}/90 | Pass 0 | loss: {loss}\nStep {n}/90 | Pass 1 | loss: {loss}1")
    assert steps(only(text))["loss"] == [1, 1, 2, 2, 3, 3, 4, 4]


def test_a_number_of_epochs_does_not_say_which_epoch_it_is():
    text = b"".join(
        f"Running {count} epochs\n".encode() + lines(f"Epoch {{n}}/{count}\nLoss: {{loss}}", LOSSES[:count])
        for count in (3, 4, 2)
    )
    assert [steps(each)["Loss"] for each in read(text)] == [[1, 2, 3], [1, 2, 3, 4], [1, 2]]


def test_a_learning_rate_among_the_settings_does_not_lead_the_log():
    text = b"Setting: lr=5e-05, total_steps=900\n" + lines("Step {step}:\neval_loss: {loss}")
    assert steps(only(text))["eval_loss@val"] == [10, 20, 30, 40]


def test_launches_in_an_earlier_layout_that_had_no_loss_are_runs():
    opening = b"Tiny trainer\nReading the clips\nBuilding the network\n"
    scores = [0.4, 0.5, 0.6, 0.65, 0.7]
    old = opening + b"Epoch | Train Acc\n" + lines("{n} | {loss}", scores)
    new = opening + lines("Epoch {n} | Train Acc: {loss} | Loss: 0.{n}5", scores)
    assert [curves(each)["Train Acc"] for each in read(old + old + new)] == [scores] * 3


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("dice {loss}", "dice@val"),
        ("dice {loss} loss 1.{n}", "dice"),
        ("dice {loss} val_dice 0.{n}1", "dice"),
        ("accuracy {loss}", "accuracy"),
        ("score {loss}", "score"),
    ],
)
def test_a_log_of_nothing_but_scores_that_trainings_seldom_keep_is_of_evaluations(fields, expected):
    assert curves(only(lines("epoch {n} " + fields)))[expected] == LOSSES


@pytest.mark.parametrize(
    "template",
    [
        "{n}m 35s (- 91m 2s) ({step} {n}%) {loss}",
        "[0m {n}s ({step} {n}%) {loss}]",
        "{step} {n}% (0m {n}s) {loss} Abe / Japanese",
    ],
)
def test_the_unnamed_numbers_of_pytorchs_tutorials(template):
    draft = only(lines(template))
    assert (curves(draft), steps(draft)) == ({"loss": LOSSES}, {"loss": [10, 20, 30, 40]})


def test_a_row_may_end_before_its_header_does():
    text = b"epoch,loss,acc,val_loss\n" + lines("{n},{loss},0.{n}") + b"5,0.5,0.5,0.7\n"
    assert curves(only(text)) == {
        "loss": [*LOSSES, 0.5],
        "acc": [0.1, 0.2, 0.3, 0.4, 0.5],
        "val_loss@val": [0.7],
    }


@pytest.mark.parametrize("row", ["50,3,1", "11,173", "5,0", "100,0.45"])
def test_other_numbers_are_no_short_row(row):
    text = b"epoch,loss,acc,val_loss\n" + lines("{n},{loss},0.{n},1.{n}") + f"{row}\n".encode()
    assert loss_of(only(text)).value.tolist() == LOSSES


def test_a_box_whose_columns_only_spaces_part():
    text = lines("│ Trial name    status     iter     loss │\n│ run_2e7d0     RUNNING    {step}     {loss} │")
    assert steps(only(text)) == {"loss": [10, 20, 30, 40]}


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ("Ave_Loss: 1{loss} Step_Loss: {loss}", "Step_Loss"),
        ("avg_r: 0.{n}, avg_l: {loss}, avg_q: 6.{n}", "avg_l"),
        ("Function value: {loss}, Opt cond: 1{loss}", "Function value"),
    ],
)
def test_less_usual_names_of_the_loss(fields, name):
    draft = only(lines("iter {n} " + fields))
    assert (loss_of(draft).name, draft.doubts) == (name, ())


def test_a_split_before_an_equals_sign_covers_the_pairs_after_it():
    text = lines("epoch {n} train_loss={loss} | val=acc=0.{n}, loss=1{loss}")
    assert set(curves(only(text))) == {"train_loss", "acc@val", "loss@val"}


def test_a_rate_that_is_glued_to_its_name_and_a_speed_with_a_hyphen():
    draft = only(lines("step {step} lr0.00{n} loss {loss} tok-sec: 3{n}.5"))
    assert {each.name: each.role for each in draft.series} == {
        "loss": "loss",
        "lr": "lr",
        "tok-sec": "throughput",
    }


def test_steps_that_come_to_be_counted_in_thousands():
    text = "[500/2k] loss 0.9\n[1k/2k] loss 0.7\n[1.5k/2k] loss 0.6\n[2k/2k] loss 0.5\n"
    assert steps(only(text)) == {"loss": [500, 1000, 1500, 2000]}


def test_a_first_tuple_of_zeros_is_a_list_of_values_too():
    text = b"Iter 0 Cost, Step: (0, 0)\n" + lines("Iter {n} Cost, Step: ({loss}, 0.{n})")
    assert loss_of(only(text)).value.tolist() == [0, *LOSSES]


def test_a_detection_score_on_the_training_line_is_held_out_but_a_plain_map_is_not():
    assert set(curves(only(lines("epoch {n} loss {loss} mAP50 0.{n}")))) == {"loss", "mAP50@val"}
    assert set(curves(only(lines("epoch {n} loss {loss} mAP 0.{n}")))) == {"loss", "mAP"}


def test_evaluations_lead_where_the_training_loss_is_only_a_closing_summary():
    text = lines("eval_loss = {loss}\nbleu = 0.{n}") + b"global_step = 400, average loss = 1.27\n"
    assert steps(only(text))["eval_loss@val"] == [1, 2, 3, 4]


def test_the_number_of_an_error_is_no_loss():
    text = lines("epoch {n} reward {loss}") + b"XIO:  fatal IO error 11 (Resource unavailable)\n"
    assert set(curves(only(text))) == {"reward"}


def test_a_setting_of_one_epoch_opens_no_epoch():
    assert curves(only("Config param num_epoch: 1\nConfig param reward_exact: 5.25\n")) == {}


def test_a_size_is_no_objective():
    assert all(each.role != "loss" for each in only(lines("step {n} obj_list_size {n} acc 0.{n}")).series)


def test_a_whole_number_on_a_line_of_its_own_does_not_make_counters_of_the_fractions():
    losses = [round(3.1 / n + 0.001, 4) for n in range(1, 30)]
    assert loss_of(only(b"50000\n" + lines("{loss}", losses))).value.tolist() == losses
    counted = loss_of(only(lines("{step}\n{loss}", losses)))
    assert (counted.value.tolist(), counted.step[-1]) == (losses, 290)


def test_memory_in_use_of_a_total_is_no_step():
    assert steps(only(lines("epoch {n} loss {loss} | 450{n}M/16000M")))["loss"] == [1, 2, 3, 4]


def test_two_spaces_part_one_pair_from_the_next():
    assert curves(only(lines("Episode {n}  reward 4{n}  eps 0.{n}")))["reward"] == [41, 42, 43, 44]


def test_a_first_point_after_the_batches_of_an_evaluation_is_the_loss():
    assert loss_of(only(lines("Eval iter {n}/4 loss {loss}") + b"iter 0 loss 2.2\n")).value.tolist() == [2.2]


@pytest.mark.parametrize(
    "heading", ["Test results (best model):", "Evaluating the best model on the test set"]
)
def test_a_heading_that_speaks_of_the_best_model_keeps_its_split(heading):
    text = lines("loss: {loss}") + f"{heading}\nloss: 1.91\n".encode()
    assert curves(only(text)) == {"loss": LOSSES, "loss@test": [1.91]}


def test_the_line_number_of_a_kaggle_log_is_no_counter():
    text = lines("{n}3.5s\t{n}7\tEpoch {n}/20\n{n}4.5s\t{n}8\t100/100 - 3s - loss: {loss}")
    assert steps(only(text)) == {"loss": [100, 200, 300, 400]}


def test_a_perplexity_follows_from_the_whole_loss_beside_it():
    draft = only(lines("epoch {n} | avg_token_loss: {loss} | ppl: 1{loss}"))
    assert (loss_of(draft).name, draft.doubts) == ("avg_token_loss", ())


def test_a_standard_deviation_is_not_of_the_development_set():
    assert "std dev" in curves(only(lines("step {step} loss {loss} std dev 0.{n}")))


def test_the_loss_of_an_untrained_model_is_not_the_trainings():
    text = b"Untrained loss: 3.1\nUntrained loss: 3.2\nUntrained loss: 3.3\n"
    assert loss_of(only(text + lines("Epoch {n} train {loss} test 1{loss}"))).name == "train"


def test_a_long_name_may_hold_capitals():
    text = lines("step {step} loss {loss}\nAccuracy of the Student network on the 500 test images: 7{n} %")
    assert curves(only(text))["Accuracy@test"] == [71, 72, 73, 74]


def test_the_row_of_a_numbered_class_stays_out_of_the_curve_of_all():
    text = b"Class  Images  mAP50\n" + lines("all  816  0.{n}\nD00  816  0.0{n}")
    assert [0.1, 0.2, 0.3, 0.4] in curves(only(text)).values()


def test_a_pretty_printed_dict_of_splits():
    template = "{{'epoch': {n},\n 'test': {{'acc': 0.{n},\n   'loss': 1{loss}}},\n"
    template += " 'train': {{'acc': 0.{n}5,\n   'loss': {loss}}}}}"
    draft = only(lines(template))
    assert (loss_of(draft).value.tolist(), len(curves(draft)["loss@test"])) == (LOSSES, 4)


def test_the_split_of_a_pretty_printed_dict_ends_with_its_brace():
    text = lines("{{'epoch': {n},\n 'eval': {{'acc': 0.{n},\n   'f1': 0.{n}5}},\n 'loss': {loss}}}")
    assert loss_of(only(text)).value.tolist() == LOSSES


def test_seconds_and_a_count_before_the_loss_are_no_prefix():
    assert steps(only(lines("3{n}.2s {step} loss {loss}")))["loss"] == [10, 20, 30, 40]


def test_the_ranks_of_a_matching_curve_are_scores_of_an_evaluation():
    found = curves(only(lines("Epoch {n} loss {loss}\nmAP: 4{n}.5%\nRank-1  : 7{n}.5%")))
    assert found["Rank-1@val"] == [71.5, 72.5, 73.5, 74.5]


@pytest.mark.parametrize(
    ("result", "name"),
    [
        ("Checking accuracy on validation set\nGot 4{n}0 / 1000 correct (4{n}.50)", "correct@val"),
        ("Checking accuracy on the test set\nGot 4{n}0 / 1000 with accuracy 4{n}.50", "accuracy@test"),
        ("Evaluation over 10 episodes: 4{n}.5", "Evaluation over 10 episodes@val"),
        (
            "Average Precision (AP) @[ IoU=0.50 | maxDets=100 ] = 4{n}.5",
            "Average Precision (AP) @[ IoU=0.50 | maxDets=100 ]@val",
        ),
    ],
)
def test_a_result_in_a_sentence_is_a_held_out_curve(result, name):
    assert curves(only(lines("Epoch {n} loss {loss}\n" + result)))[name] == [41.5, 42.5, 43.5, 44.5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines("fps step: 20{n}764 fps total: 15{n}852 epoch: {n}/100 loss: {loss}"), [1, 2, 3, 4]),
        (
            b"E    #       LOSS NER  SCORE\n" + lines("  0     {step}0      {loss}    0.{n}"),
            [100, 200, 300, 400],
        ),
    ],
)
def test_a_speed_is_no_step_and_the_number_sign_of_spacy_is_one(text, expected):
    assert loss_of(only(text)).step.tolist() == expected


def test_a_total_loss_leads_an_error_beside_it():
    text = lines("Steps : {step}, Gen Loss Total : 10{loss}, Mel-Spec. Error : {loss}, s/b : 0.5{n}")
    assert loss_of(only(text)).name == "Gen Loss Total"


def test_a_speed_for_each_gpu_is_no_part_of_the_next_name():
    assert "LR" in curves(only(lines("step {step} 52{n}.9/s/gpu LR: 0.00{n} Loss: {loss}")))


def test_a_setting_of_maxtext_has_its_own_name():
    assert (
        only(
            b"Config param steps: 40\nConfig param opt_type: adamw\n" + lines("step {step} loss {loss}")
        ).config["steps"]
        == 40
    )


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("loss in epoch 1 iteration {step}: {loss}", ["loss"]),
        ("Loss at epoch 1, batch {step}: {loss}", ["Loss"]),
        ("step {step}| Acc: 5{n}.1%| Loss: {loss}| Val Acc: 4{n}.1%", ["Acc", "Loss", "Val Acc@val"]),
        ("step {step} loss {loss}\n[val @ 1000{step}] loss: 1{loss}", ["loss", "loss@val"]),
        (
            "step {step} loss {loss}\nValid HITS@1 at step {step}: 0.{n}"
            "\nValid HITS@3 at step {step}: 0.{n}5",
            ["loss", "Valid HITS@1@val", "Valid HITS@3@val"],
        ),
        (
            "step {step} loss {loss}\nCompleted eval after train step {step}, loss=1{loss}",
            ["loss", "loss@val"],
        ),
        (
            "step {step} | Loss: {loss} (val: 1{loss}) | Acc: 0.{n} (val: 0.{n}5)",
            ["Loss", "val/Loss@val", "Acc", "val/Acc@val"],
        ),
        ("step {step} loss {loss}\nEpochs without improvement: {n}", ["loss"]),
        ("[epoch: 1/9, batch: {n}00/900, ite: {step}] loss: {loss}", ["loss"]),
    ],
)
def test_the_series_and_steps_of_a_report(template, expected):
    draft = only(lines(template))
    assert set(curves(draft)) == set(expected)
    assert (loss_of(draft).value.tolist(), loss_of(draft).step.tolist()) == (LOSSES, [10, 20, 30, 40])


def test_a_cost_in_seconds_is_no_loss():
    draft = only(lines("Epoch: {n}, reward {n}.5, cost 5{loss} s"))
    assert {each.name: each.role for each in draft.series} == {"reward": "metric", "cost time": "metric"}


def test_a_fold_with_a_total_is_no_device():
    text = b"".join(
        lines(f"[Fold {fold}/3] Epoch [1/1], Step [{{step}}/40], Loss: {{loss}}") for fold in (1, 2, 3)
    )
    assert [curves(each) for each in read(text)] == [{"Loss": LOSSES}] * 3


def test_cocos_titles_are_no_values():
    text = lines("step {step} loss {loss}\n| Arch | AP | Ap .5 | AP .75 |\n| net | 0.{n} | 0.{n}1 | 0.{n}2 |")
    read = {name.removesuffix("@val"): values for name, values in curves(only(text)).items()}
    assert (read["AP"], read["AP .75"]) == ([0.1, 0.2, 0.3, 0.4], [0.12, 0.22, 0.32, 0.42])
