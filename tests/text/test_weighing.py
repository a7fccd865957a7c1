"""Choices that rest on values as well as names, and the doubts that come with close calls."""

import subprocess
import sys
from math import exp

import numpy as np
import pytest

from tests.text.reading import (
    curves,
    is_the_same_in_pieces,
    lines,
    loss_of,
    only,
    read,
    steps,
)
from tuimon.core.inference.behaviour import measure, measured_length
from tuimon.core.inference.chosen_step import could_count
from tuimon.core.settings import Settings

FALLING = [round((0.3 + 2 * exp(-n / 8)) * (1 + (n * 7 % 5 - 2) / 40), 4) for n in range(40)]
RISING = [round(3 - value, 4) for value in FALLING]


def topics(drafts):
    return [doubt.topic for draft in drafts for doubt in draft.doubts]


def roles(draft):
    return {each.role for each in draft.series}


@pytest.mark.parametrize(
    "template",
    [
        "step {step} blick {loss} acc 0.{step}",
        "epoch {n} | frob: 1.{step}1 | blick: {loss} | lr: 0.001",
        "{{'blick': {loss}, 'grad_norm': 1.{n}, 'epoch': {n}.5}}",
    ],
)
def test_a_loss_under_an_unknown_name_is_found_by_its_values_and_is_in_doubt(template):
    draft = only(lines(template, FALLING))
    assert (loss_of(draft).name, loss_of(draft).value.tolist()) == ("blick", FALLING)
    (doubt,) = draft.doubts
    assert (doubt.topic, doubt.choice) == ("loss", "blick")
    assert doubt.reasons[0].startswith("blick has an unknown name, falls")


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("episode {n} blick {loss}", RISING),
        ("episode {n} reward {n}.5 epsilon {loss}", FALLING),
        ("step {step} acc 0.{step} time {loss}", FALLING),
    ],
)
def test_a_log_with_no_loss_is_given_none(template, values):
    assert "loss" not in roles(only(lines(template, values)))


def test_choosing_the_loss_ends_the_doubt():
    assert topics(read(lines("step {step} blick {loss}", FALLING), Settings(loss="blick"))) == []


def test_a_plain_log_is_in_no_doubt():
    run = lines("step {step} loss {loss} acc 0.{step}\nval_loss 1.{step}", FALLING)
    assert topics(read(run + run)) == []


def test_figures_of_other_models_are_not_the_loss():
    text = lines(
        "epoch {n}\ntrain_loss {loss}\nnet1 [loss = 0.2, top1 = 9{n}.1]\nnet2 [loss = 1.4, top1 = 6{n}.1]"
    )
    assert loss_of(only(text)).name == "train_loss"


@pytest.mark.parametrize(
    "template", ["{step} {loss}", "step {step} box_loss 0.0{n} total {loss}", "step {step} loss[{loss}]"]
)
def test_a_first_value_printed_as_0_changes_nothing(template):
    values = [0, *FALLING]
    assert loss_of(only(lines(template, values))).value.tolist() == values


def test_an_unnamed_number_is_on_offer_and_can_be_shown_or_made_the_loss():
    text = lines("step {step} loss 9.{step}1 [{loss}]\nThe run has so far used up about 1.{n} of its budget")
    offered = {each.name: each for each in only(text).numbers if not each.shown_as}
    assert [each.values for each in offered.values()] == [(0.9, 0.7, 0.6, 0.55), (1.1, 1.2, 1.3, 1.4)]
    first, second = offered
    draft = only(text, Settings(loss=first, rename={second: "used"}))
    assert (loss_of(draft).value[0], steps(draft)["used"]) == (0.9, [10, 20, 30, 40])


def test_a_log_with_no_series_is_in_doubt_if_a_measured_number_recurs():
    draft = only(lines("The probe has come back with a reading of about {loss} for now", RISING))
    assert (draft.series, topics([draft])) == ((), ["loss"])


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([1, 10, 20, 30, 40], [1, 10, 20, 30, 40]),
        ([10, 20, 30, 40], [1, 2, 3, 4]),
        ([10, 20, 30, 45, 50], [1, 2, 3, 4, 5]),
    ],
)
def test_five_values_at_even_distances_make_a_step_of_an_unknown_name(counts, expected):
    text = "".join(f"chunk {count} loss {loss}\n" for count, loss in zip(counts, FALLING, strict=False))
    assert steps(only(text))["loss"] == expected


@pytest.mark.parametrize(("points", "expected"), [(7, []), (8, ["tokens"])])
def test_a_number_that_counts_unevenly_is_the_runner_up_for_the_step(points, expected):
    draft = only(lines("loss {loss} tokens {n}{n}{step}", FALLING[:points]))
    assert [each.runner_up for each in draft.doubts if each.topic == "step"] == expected


def test_a_step_must_rise_at_three_changes_in_four():
    assert could_count(np.array([1.0, 2, 3, 1, 2]))
    assert not could_count(np.array([1.0, 2, 1, 2]))


def test_a_count_that_starts_again_with_no_other_sign_is_in_doubt():
    halves = (FALLING[:20], FALLING[20:])
    (draft,) = read(b"".join(lines("iter {n} loss {loss}", half) for half in halves))
    (doubt,) = draft.doubts
    assert (doubt.choice, doubt.line) == ("the next epoch", 21)
    assert "the values carry on" in doubt.reasons


def test_values_are_measured_on_prefixes_that_seldom_change():
    assert [measured_length(size) for size in (15, 17, 47, 255, 10**6)] == [15, 16, 44, 240, 256]
    assert np.isfinite(measure(np.array([1e308, -1e308, np.nan, 0, 1, 0, np.inf]))).all()


def test_a_cut_into_appends_changes_no_weighed_choice():
    data = lines("chunk {n} blick {loss} frob 1.{step}1 [{n}.5]", FALLING) * 2
    assert is_the_same_in_pieces(data, 97)


@pytest.mark.slow
def test_ls_marks_a_doubt_and_explain_gives_its_reasons(tmp_path):
    log = tmp_path / "train.log"
    log.write_bytes(lines("step {step} blick {loss} frob 1.{step}1", FALLING))

    def said(command):
        return subprocess.run(
            [sys.executable, "-m", "tuimon", command, log], capture_output=True, text=True
        ).stdout

    assert said("ls").rstrip().endswith("?")
    assert "in doubt: the loss is blick, or else frob\n    blick has an unknown name" in said("explain")


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("step {step}, train_loss, {loss}", "train_loss"),
        ("step,{step},loss,{loss}", "loss"),
        ("Train Loss (batch: {step}): {loss}", "Train Loss"),
        ("loss [epoch 1, iter {step}] = {loss}", "loss"),
    ],
)
def test_a_name_may_stand_apart_from_its_value(template, name):
    draft = only(lines(template))
    assert (curves(draft), steps(draft)) == ({name: [0.9, 0.7, 0.6, 0.55]}, {name: [10, 20, 30, 40]})


@pytest.mark.parametrize("name", ["lr(1e-4)", "lr (*1e3)", "acc(x100)"])
def test_a_scale_in_a_name_is_not_its_value(name):
    assert curves(only(lines(f"step:{{n}} - loss:{{loss}} - {name}:0.{{n}}")))[name] == [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize("count", [2, 7])
def test_titles_that_fill_their_columns_may_be_one_space_apart(count):
    titles = ["Sum-Loss", *(f"MAE-{letter}-Train" for letter in "ABCDEFG"[:count])]
    text = f"Step    {' '.join(titles)}\n".encode() + lines("{step}    {loss}" + "    0.{n}" * count)
    assert list(curves(only(text))) == titles


def bar(losses, total=None):
    total = total or len(losses)
    first = total - len(losses) + 1
    return "".join(f"{n}/{total} [======] - loss: {loss}\n" for n, loss in enumerate(losses, first))


@pytest.mark.parametrize("batches", [2, 3, 5])
def test_a_bar_after_the_last_epoch_is_no_training(batches):
    text = f"Epoch 1/2\n{bar(FALLING[:3])}Epoch 2/2\n{bar(FALLING[3:6])}{bar(FALLING[20 : 20 + batches])}"
    assert loss_of(only(text)).value.tolist() == FALLING[:6]


def test_a_launch_with_longer_epochs_is_a_new_run():
    launches = ("".join(f"Epoch {n}/3 " + bar([FALLING[n]], total) for n in (1, 2, 3)) for total in (60, 65))
    assert [len(loss_of(draft)) for draft in read("".join(launches))] == [3, 3]


def test_bars_left_at_any_frame_split_no_run_while_the_epochs_count_up():
    frames = zip((94, 95, 96, 93, 94, 92), FALLING, strict=False)
    text = "".join(f"Epoch {n}\n{at}/100 [======] - loss: {loss}\n" for n, (at, loss) in enumerate(frames, 1))
    assert steps(only(text)) == {"loss": [1, 2, 3, 4, 5, 6]}


def test_scores_after_each_epochs_only_frame_are_of_validation():
    assert "mAP50@val" in curves(only(lines("Epoch {n}/4 88/88 [======] - loss: {loss}\nmAP50: 0.{n}")))


@pytest.mark.slow
def test_explain_describes_a_table_as_its_own_reader_took_it(tmp_path):
    table = tmp_path / "metrics.csv"
    table.write_bytes(b'step,"loss, total",note\n' + lines('{step},{loss},"loss 7, at step 3"'))
    said = subprocess.run([sys.executable, "-m", "tuimon", "explain", table], capture_output=True, text=True)
    assert "line 2, 4 times" in said.stdout
    assert "at:      step 10\n      read:    loss, total (train)\n" in said.stdout
