"""What one kind of line holds: pairs, values, prefixes, and what is not data."""

import math
import time

import numpy as np
import pytest

from tests.text.reading import LOSSES, curves, lines, loss_of, only, read, steps

TENS = [10, 20, 30, 40]


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("step={step} loss={loss}", "loss"),
        ("Step: {step}, Loss: {loss}", "Loss"),
        ("iter {step} loss {loss}", "loss"),
        ("step[{step}] loss[{loss}]", "loss"),
        ("{step}: {loss} avg loss, 3.1 seconds", "avg loss"),
        ("step {step} | train/total loss {loss}", "train/total loss"),
        ("{{'step': {step}, 'loss': {loss}}}", "loss"),
        ('{{"event": "tick", "global_step": {step}, "loss": "{loss}"}}', "loss"),
        ('level=info msg="one more" step={step} loss={loss}', "loss"),
        ("After {step} steps, the loss is {loss}.", "loss"),
        ("Average loss at step {step}: {loss}", "Average loss"),
        ("第{step}步，损失：{loss}", "损失"),
        ("[{step}/500] loss: {loss}", "loss"),
        ("step {step} loss: tensor({loss}, device='cuda:0', grad_fn=<MeanBackward0>)", "loss"),
        ("step {step} loss=np.float32({loss})", "loss"),
        ("step {step}\tLoss {loss} (0.812)", "Loss"),
        ("step {step} loss: [{loss}]", "loss"),
        ("STEP {step} LOSS {loss}", "LOSS"),
        ("\x1b[32mstep {step}\x1b[0m loss \x1b[1;36m{loss}\x1b[0m\r", "loss"),
        ("E=0 B={step} xent={loss}", "xent"),
        ("Ep. 1 : Up. {step} : Cost {loss}", "Cost"),
        ("iter: {step} l_pixel: {loss}", "l_pixel"),
        ('{{"key": "train_loss", "value": {loss}, "step": {step}}}', "train_loss"),
        ("{step} {loss}", "value 1"),
        ("{step} tensor({loss})", "value 1"),
        ("('step', {step}, 'loss', {loss})", "loss"),
        ("The loss of step {step} is {loss}", "loss"),
        ('{{"step": {step}, "\\u635f\\u5931": {loss}}}', "损失"),
        ("e:1 s:{step} l:{loss}", "l"),
        ("Itération {step} - perte : {loss}", "perte"),
        ("Шаг {step}, Потери: {loss}", "Потери"),
        ("迭代次数: {step}, 训练损失: {loss}", "训练损失"),
        ("| end of step {step} | loss {loss}", "loss"),
        ("[box:0/2] 2025-03-01 10:00:00 (fit:9) INFO: 1epoch:train:1-{step}batch: loss={loss}", "loss"),
        ("step {step}: train={loss}, val=1.{n}", "train"),
    ],
)
def test_the_loss_is_read_however_it_is_written(template, name):
    loss = loss_of(only(lines(template)))
    assert (loss.name, loss.value.tolist(), loss.step.tolist()) == (name, LOSSES, TENS)


@pytest.mark.parametrize(
    ("field", "name", "value"),
    [
        ("lr 3.5E-04", "lr", 3.5e-4),
        ("tokens/s: 24,595", "tokens/s", 24595),
        ("speed=12.3k", "speed", 12300),
        ("acc: 93.5%", "acc", 93.5),
        ("| 1.2e4 tok/s", "tok/s", 12000),
        ("Acc@5 81.25", "Acc@5", 81.25),
        ("accuracy: 45/60 (75%)", "accuracy", 75),
        ("reward=-.25", "reward", -0.25),
        ("psnr=31.5dB", "psnr", 31.5),
        ("| recall(k=10): 0.25", "recall(k=10)", 0.25),
        ("| 2.0s/it", "it/s", 0.5),
        ("iou:0.125val_iou:0.5", "iou", 0.125),
        ("| hit: 0.1-0.2-0.3 ndcg: 0.4-0.5-0.6", "ndcg@val", 0.4),
        ("grad norm: inf", "grad norm", math.inf),
    ],
)
def test_values_in_every_spelling(field, name, value):
    assert curves(only(lines("step {step} loss {loss} " + field)))[name] == [value] * 4


def test_nan_is_a_point_of_the_same_curve():
    loss = loss_of(only(lines("step {step} loss {loss}", (0.5, "nan", "-inf", 0.25))))
    assert repr(loss.value.tolist()) == "[0.5, nan, -inf, 0.25]"


def test_names_that_differ_only_in_digits_stay_apart():
    text = lines("step {step} loss {loss}\ntest top1: 1{n}.5\ntest top5: 5{n}.5")
    assert curves(only(text))["test top1@test"] == [11.5, 12.5, 13.5, 14.5]
    assert curves(only(text))["test top5@test"] == [51.5, 52.5, 53.5, 54.5]


@pytest.mark.parametrize(
    "prefix",
    [
        "2025-03-01 10:00:0{n},250 - trainer.loop - INFO - ",
        "I0301 10:00:0{n}.250000 140213 loop.py:88] ",
        "2025-03-01 10:00:0{n}.250 | INFO     | app.loop:fit:88 - ",
        "[rank0]:[2025-03-01 10:00:0{n},250] [INFO] [loop.py:88:fit] ",
        "[1,0]<stdout>:03/01/2025 10:00:0{n} - INFO - ",
        " 0: [Sat Mar  1 10:00:0{n} 2025] ",
        "(Trainer pid=4242, ip=10.1.2.3) 2025/03/01 10:00:0{n} ",
        "worker-1  | 01.03.2025 10:00:0{n} ",
        "[2025-03-01:10:00:0{n}:INFO:app.loop:fit] ",
        "INFO - 03/01/25 10:00:0{n} - 0:00:0{n} - ",
        "[job 2025-03-01 10:00:0{n}] [2025-03-01 10:00:0{n}] ",
        "Mar 01 2025 10:00:0{n} AM ",
    ],
)
def test_prefixes_give_the_time_and_no_series(prefix):
    draft = only(lines(prefix + "step {step} loss {loss}"))
    assert (curves(draft), steps(draft)) == ({"loss": LOSSES}, {"loss": TENS})
    assert time.localtime(loss_of(draft).time[2])[:6] == (2025, 3, 1, 10, 0, 3)


@pytest.mark.parametrize(
    "prefix",
    ["2025-03-01T10:00:0{n}.000000000Z stdout F ", "2025-03-01T12:00:0{n}+02:00 ", "ts=174082320{n} "],
)
def test_a_stamp_with_a_zone_is_exact(prefix):
    assert loss_of(only(lines(prefix + "step {step} loss {loss}"))).time[0] == 1740823201


@pytest.mark.parametrize(
    "noise",
    [
        "pid=31{n} line 4{n} port: 800{n}",
        "buffer at 0x7f3a{n}0 from 10.0.0.{n}:29500, torch 2.{n}.1",
        "reading /data/shard-0000{n}.tar",
        "  (fc{n}): Linear(in_features=12{n}, out_features=10, bias=True)",
        "Fetching {n} files:  {n}0%|██        | {n}/10 [00:01<00:04,  2.1{n}MB/s]",
        "New best loss: 0.{n}1",
        "Max accuracy so far: 7{n}.5%",
        "ETA: {n}s",
        "node-a:41{n}:52{n} [{n}] COMM INFO Channel 0{n}/08 : {n} -> 0",
        "To see more, set FULL_ERROR={n}",
        "history: " + "{{'step': {n}, 'loss': 0.{n}}}, " * 5,
        'GET /health HTTP/1.1" 20{n}',
        "resized to {n}28 x {n}28",
        "mark 170000000{n}.125",
        "tried once more to reserve a larger workspace = {n}2.5",
    ],
)
def test_what_is_not_data_gives_no_series(noise):
    assert curves(only(lines("step {step} loss {loss}\n" + noise))) == {"loss": LOSSES}


@pytest.mark.parametrize(
    "text",
    [
        "Namespace(lr=0.1, loss_weight=0.5, epochs=3, batch_size=8, seed=1)\n",
        "loss: 1.0\nlr: 0.1\n",
        "Downloading: 50%|█████     | 5/10 [00:01<00:01, 4.0it/s]\n",
        "(1, 0.5),\n(2, 0.4),\n(3, 0.3),\n(4, 0.2),\n",
    ],
)
def test_a_file_without_training_has_no_series(text):
    assert [draft.series for draft in read(text)] == [()]


def test_source_in_a_traceback_is_no_point():
    crash = (
        'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    loss_sum = 0.{n}\nKeyError: 1'
    )
    assert curves(only(lines("step {step} loss {loss}\n" + crash))) == {"loss": LOSSES}


@pytest.mark.parametrize(
    ("fields", "main"),
    [
        ("loss_scale 102{n} cls_loss 0.{n} loss {loss}", "loss"),
        ("box_loss 0.{n} total_loss {loss}", "total_loss"),
        ("policy/pg_loss 0.{n} policy/loss {loss}", "policy/loss"),
        ("box 0.{n} obj 0.{n}1 total {loss}", "total"),
        ("batch_cost 0.{n} ppl 2{n}.5 xent {loss}", "xent"),
        ("content 0.{n} style 0.{n}1 total {loss}", "total"),
        ("PSNR=2{n}.5 L={loss}", "L"),
        ("best epoch: 1, loss: {loss}", "loss"),
    ],
)
def test_the_main_loss_among_parts_and_decoys(fields, main):
    loss = loss_of(only(lines("step {step}, " + fields)))
    assert (loss.name, loss.value.tolist()) == (main, LOSSES)


def test_a_rising_number_called_train_is_no_loss():
    assert {each.role for each in only(lines("step {step}: train=0.{n}, val=0.{n}1")).series} == {"metric"}


def test_a_count_is_no_speed_and_a_norm_is_no_loss():
    draft = only(lines("step {step} throughput/total_tokens={n}00 grad_l2_norm={loss} acc=0.{n}"))
    assert {(each.role, each.better) for each in draft.series if each.name != "acc"} == {("metric", None)}


def test_a_reward_leads_and_the_loss_keeps_its_role():
    draft = only(lines("step {step} loss {loss} mean reward {n}.5"))
    assert [(each.name, each.role) for each in draft.series] == [("mean reward", "metric"), ("loss", "loss")]


def test_a_learning_rate_that_is_set_in_a_sentence():
    draft = only(lines("epoch {n} loss {loss}\nLowering learning rate of group 0 to 1e-0{n}."))
    assert [each.value.tolist() for each in draft.series if each.role == "lr"] == [[0.1, 0.01, 0.001, 0.0001]]


@pytest.mark.parametrize(
    ("template", "held_out"),
    [
        ("epoch {n} loss {loss} val_loss 1.{n}", "val_loss@val"),
        ("epoch {n} loss {loss}\n[valid] epoch {n} loss 1.{n}", "loss@val"),
        ("epoch {n} | train: loss {loss} | test: loss 1.{n}", "test loss@test"),
        ("epoch {n} loss {loss}\nValidation\nloss: 1.{n}", "loss@val"),
        ("epoch {n} loss {loss}\nEvaluating\n100%|██| 2/2 [00:01<00:00, 2.0it/s]\nzeta: 1.{n}", "zeta@val"),
        ("epoch {n} loss {loss}\nEvaluating\na.py:3: UserWarning: slow\n  warn(x)\nzeta: 1.{n}", "zeta@val"),
        ('{{"mode": "train", "loss": {loss}}}\n{{"mode": "val", "loss": 1.{n}}}', "loss@val"),
        ("epoch {n} loss {loss}\nAccuracy of the model on the 500 test images: 1.{n} %", "Accuracy@test"),
        ("step {n}, loss {loss}\n\nEvaluation:\nstep {n}, loss 1.{n}", "loss@val"),
        ("epoch {n}: train/val loss = {loss}/1.{n}", "val loss@val"),
        ("{{'epoch': {n}, 'train': {{'loss': {loss}}}, 'val': {{'loss': 1.{n}}}}}", "val/loss@val"),
        ("epoch {n} loss {loss}\nBLEU = 1.{n}", "BLEU@val"),
        ("epoch {n} v_loss 1.{n} loss {loss} v_kl 2.{n} kl 3.{n}", "v_loss@val"),
        ("Epoch {n} trained with loss: {loss}\nEpoch {n} tested with loss: 1.{n}", "tested with loss@test"),
    ],
)
def test_splits(template, held_out):
    draft = only(lines(template))
    assert curves(draft)[held_out] == [1.1, 1.2, 1.3, 1.4]
    assert loss_of(draft).value.tolist() == LOSSES


def test_a_lone_v_loss_is_a_value_functions():
    assert "v_loss" in curves(only(lines("step {step} loss {loss} v_loss 1.{n}")))


def test_two_held_out_sets_stay_apart():
    found = curves(only(lines("epoch {n} loss {loss}\nValid set: acc=0.{n}\nDev set: acc=0.{n}5")))
    assert sorted(values for name, values in found.items() if name.endswith("@val")) == [
        [0.1, 0.2, 0.3, 0.4],
        [0.15, 0.25, 0.35, 0.45],
    ]


def test_a_heading_covers_one_block():
    draft = only(lines("Validation\nscore: 0.{n}\nscore: 0.{n}5\nepoch {n} loss {loss}"))
    assert curves(draft)["score@val"] == [0.1, 0.2, 0.3, 0.4]


def test_scores_with_a_held_out_twin_are_the_trainings():
    assert {"f1", "val f1@val"} <= set(
        curves(only(lines("epoch {n} loss {loss}\nf1: 0.{n}\nval f1: 0.{n}5")))
    )


def test_each_class_of_a_list_is_named():
    classes = "".join(f"\n[{name}] iou: 0.{{n}}{index}" for index, name in enumerate(("sky", "road", "car")))
    assert set(curves(only(lines("epoch {n} loss {loss}" + classes)))) == {
        "loss",
        "iou (sky)@val",
        "iou (road)@val",
        "iou (car)@val",
    }


def test_a_line_that_only_quotes_a_point_gives_none():
    draft = only(lines("step {step} loss {loss}\nSaving checkpoint at step {step}, score 0.{n}"))
    assert (set(curves(draft)), len(draft.notes)) == ({"loss"}, 4)


@pytest.mark.parametrize(
    "prefix",
    [
        "20250301_1000{step} ",
        "250301-1000{step} ",
        "202503011000{step} ",
        "[2025-03-01 10-00-{step}] ",
        "2025_03_01_10_00_{step}: ",
        "2025年03月01日 10时00分{step}秒 ",
    ],
)
def test_a_time_with_no_colon_is_a_prefix_but_no_clock(prefix):
    draft = only(lines(prefix + "loss: {loss}"))
    assert (curves(draft), steps(draft)) == ({"loss": LOSSES}, {"loss": [1, 2, 3, 4]})
    assert np.isnan(loss_of(draft).time).all()


@pytest.mark.parametrize("prefix", ["[INFO] logging.py:  96: ", "INFO train.py line 88 31245] "])
def test_a_heading_behind_the_line_of_its_source(prefix):
    template = "".join(
        f"\n{prefix}{each}" for each in ("epoch {n} loss {loss}", "Validation", "loss 1{loss}")
    )
    assert list(curves(only(lines(template)))) == ["loss", "loss@val"]


def test_a_bar_with_no_count_is_a_bar():
    template = "Epoch {n} Train: 100%|█████| [loss={loss}]\nEpoch {n} Valid: 100%|█████| [loss=1{loss}]"
    assert curves(only(lines(template))) == {"loss": LOSSES, "loss@val": [10.9, 10.7, 10.6, 10.55]}


def test_an_exceptions_name_is_no_prefix():
    (note,) = only("[rank0]: RuntimeError: [/src/pair.cc:553] Connection closed\n").notes
    assert note.text.startswith("RuntimeError")


@pytest.mark.parametrize(
    "template",
    [
        "Map (num_proc=16):  {step}%|██        | {step}/100 [00:0{n}<00:09, 3{loss} examples/s]",
        "Packing (workers=2):  {step}%|██        | {step}/100 [00:0{n}<00:09, 3{loss} examples/s]",
        "Generating train split: {step} examples [00:0{n}, 3{loss} examples/s]",
    ],
)
def test_a_bar_that_prepares_data_gives_no_series(template):
    assert [each.name for draft in read(lines(template)) for each in draft.series] == []


@pytest.mark.parametrize("setting", ["Objective: MSE", "Loss:   MSE", "Metric: accuracy"])
def test_a_setting_whose_value_names_a_metric_is_no_header(setting):
    text = f"{setting}\n".encode() + lines("Epoch {n}/9\nEpoch {n}/9: loss {loss}")
    assert curves(only(text)) == {"loss": LOSSES}
