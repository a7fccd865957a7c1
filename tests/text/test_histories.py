"""Logs that print their curves only as whole lists."""

import pytest

import tuimon
from tests.text.reading import curves, lines, loss_of, only
from tests.text.test_properties import assert_cutting_changes_nothing, assert_saving_changes_nothing
from tuimon.core.settings import Settings

LOSSES = [2.3012, 1.8044, 1.5101, 1.3378, 1.2155, 1.1409, 1.0873, 1.0512]
SCORES = [0.2012, 0.3544, 0.4101, 0.4678, 0.5055, 0.5209, 0.5373, 0.5466]
GROWING = "".join(f"train losses: {LOSSES[:count]}\n" for count in range(1, len(LOSSES) + 1)).encode()


@pytest.mark.parametrize(
    "text",
    [
        f"history: { ({'loss': LOSSES, 'val_acc': SCORES}) }\n",
        f"loss = {LOSSES}\nval_acc = {SCORES}\n",
        f"loss [{' '.join(map(str, LOSSES))}]\nval_acc [{', '.join(f'np.float64({x})' for x in SCORES)}]\n",
    ],
)
def test_each_list_is_a_curve(text, tmp_path):
    (tmp_path / "train.log").write_text(text)
    (run,) = tuimon.load(tmp_path / "train.log")
    assert curves(run) == {"loss": LOSSES, "val_acc@val": SCORES}
    assert loss_of(run).step.tolist() == [1, 2, 3, 4, 5, 6, 7, 8]


def test_a_list_that_is_printed_as_it_grows_is_one_curve():
    assert curves(only(GROWING)) == {"train losses": LOSSES}
    assert_cutting_changes_nothing(GROWING, seed=1, pieces=30)
    assert_saving_changes_nothing(GROWING, seed=1, pieces=30)


def test_a_closing_list_adds_nothing_to_a_log_with_points():
    text = lines("epoch {n} loss {loss}", LOSSES) + f"loss: {LOSSES}\n".encode()
    assert curves(only(text)) == {"loss": LOSSES}


@pytest.mark.parametrize(
    "line",
    [
        "losses: [1.0, 0.5, 0.25, 0.1, 0.05, 0.5, 0.5, 1.0]",
        f"loss_weights: {LOSSES}",
        f"class accuracy: {SCORES}",
        f"Fold losses: {LOSSES}",
        str({"train": {"loss": LOSSES}, "val": {"loss": SCORES}}),
    ],
)
def test_a_list_of_settings_or_of_classes_is_no_curve(line):
    assert curves(only(line + "\n")) == {}


def test_a_list_that_the_user_renames_stays_whole():
    text = str({"loss": LOSSES, "acc": SCORES}) + "\n"
    assert curves(only(text, Settings(rename={"acc": "top"}))) == {"loss": LOSSES, "top": SCORES}
    assert curves(only(GROWING, Settings(rename={"train losses": "nll"}))) == {"nll": LOSSES}
