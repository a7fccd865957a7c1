"""A training shows from its first report on, and nothing else passes for one."""

import pytest

from tests.text.reading import curves, lines, loss_of, only, read, steps


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Epoch 1/10\nloss: 0.512\n", {"loss": [0.512]}),
        ("Epoch 0\nTrain Loss: 0.512\nVal Loss: 0.61\n", {"Train Loss": [0.512], "Val Loss@val": [0.61]}),
        ("Train loss: 0.512\n", {"Train loss": [0.512]}),
        ("Episode 1/300\n  Reward: 17.00\n", {"Reward": [17]}),
        ("Epoch 1 train 0.312 val 0.412\n", {"train": [0.312], "val@val": [0.412]}),
    ],
)
def test_a_first_report_with_no_counter_on_its_line_or_no_usual_name(text, expected):
    assert curves(only(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "epoch: 50\nloss: 0.125\n",
        "Epoch 1/10\nloss_weight: 0.125\n",
        "Test loss: 0.512\n",
        "train loss: [0.912, 0.712, 0.612]\n",
        "+ torchrun --nproc=8 -m fit --training.steps=10 --loss.chunks=4 --log.every=2\n",
        "".join(f"Class weights: {{0: 0.{9 - n}1, 1: 5.{n}2, 2: 0.{8 - n}3}}\n" for n in range(5)),
    ],
)
def test_settings_and_summaries_are_no_report(text):
    assert curves(only(text)) == {}


def test_a_closing_summary_does_not_lead_a_log_that_has_a_curve():
    draft = only(lines("[{n}]\tvalidation-logloss:{loss}") + b"train loss: 0.221\n")
    assert [each.role for each in draft.series] == ["metric"]


@pytest.mark.parametrize("setting", ["Fitting: batch=32, lr=0.003", "Train: 700 samples, 55 batches"])
def test_a_first_epoch_takes_no_step_from_the_settings(setting):
    assert loss_of(only(f"{setting}\nEpoch 1/20 | loss: 0.306\n")).step.tolist() == [1]


def test_a_launch_of_one_epoch_keeps_its_score():
    launch = "Starting training\n" + "Epoch {n} loss = {loss}\nTrain Acc = 0.{n}5"
    text = lines(launch, [0.9]) + b"Starting training\n" + lines(launch.partition("\n")[2])
    assert [steps(each)["Train Acc"] for each in read(text)] == [[1], [1, 2, 3, 4]]
