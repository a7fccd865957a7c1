"""Lines of one curve that differ in a word or in a field, and lines that only seem to."""

import pytest

from tests.text.reading import (
    MODIFIED,
    curves,
    is_the_same_in_pieces,
    lines,
    loss_of,
    new_reader,
    only,
    read,
    reopened,
    steps,
)

LOSSES = [round(3 / n, 3) for n in range(1, 13)]


def every_third(usual, other):
    templates = [usual, usual, other] * 4
    rows = zip(range(1, 13), templates, LOSSES, strict=True)
    return "".join(each.format(n=n, step=10 * n, loss=loss) + "\n" for n, each, loss in rows).encode()


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("[frozen] step {step} loss {loss}", "[thawed] step {step} loss {loss}"),
        ("step {step} loss {loss}", "step {step} epoch 1 loss {loss}"),
        ("step {step} loss {loss} val_loss 1.{n}", "[BEST] step {step} loss {loss} val_loss 1.{n}"),
    ],
)
def test_lines_that_take_turns_along_one_count_are_one_curve(usual, other):
    loss = loss_of(only(every_third(usual, other)))
    assert (loss.value.tolist(), loss.step.tolist()) == (LOSSES, list(range(10, 130, 10)))


@pytest.mark.parametrize("remark", ["(patience 2/5)", "no improvement: 2/5", "| ES 2/5"])
def test_the_count_towards_an_early_stop_is_no_step(remark):
    draft = only(every_third("epoch {n} loss {loss} " + remark, "epoch {n} loss {loss} saved"))
    assert steps(draft) == {"loss": list(range(1, 13))}


def test_a_field_that_comes_and_goes_leaves_the_others_whole():
    found = curves(only(every_third("loss {loss} acc 0.{n}", "loss {loss} acc 0.{n} f1 0.{n}5")))
    assert (len(found["acc"]), len(found["f1"])) == (12, 4)


def test_two_lines_at_each_step_stay_two_curves():
    found = curves(only(lines("teacher | step {step} loss {loss}\nstudent | step {step} loss 1.{n}", LOSSES)))
    assert sorted(map(len, found.values())) == [12, 12]


def test_a_summary_between_the_steps_stays_out_of_a_long_epoch():
    def epoch(number):
        batches = (f"epoch {number} step {n}0 loss {2 / (n + 70 * number):.4f}\n" for n in range(1, 71))
        return "".join(batches) + f"wrapped up epoch {number} step 703 loss 0.{9 - number}\n"

    assert len(loss_of(only("".join(map(epoch, range(1, 7)))))) == 6 * 70


STAGES = lines("step {step} | loss: {loss}", LOSSES) + lines(
    "tuning | step {n} | Training loss: {loss}", LOSSES[:8]
)


def test_a_later_stage_that_words_its_loss_differently_is_a_run():
    assert [len(loss_of(draft)) for draft in read(STAGES)] == [12, 8]


@pytest.mark.parametrize(
    "text", [STAGES, every_third("a | step {step} loss {loss}", "b | step {step} loss {loss}")]
)
def test_joining_does_not_depend_on_how_the_lines_arrive(text):
    assert is_the_same_in_pieces(text)


def epochs_with(heading, line):
    def batches(count, base):
        return "".join(
            line.format(batch=at, count=count, loss=f"{base}{at}") + "\n" for at in range(1, count + 1)
        )

    return "".join(
        f"Epoch {n}\n{batches(4, f'0.{9 - n}')}{heading}\n\n{batches(3, f'1.{n}')}" for n in range(1, 5)
    ).encode()


@pytest.mark.parametrize("heading", ["Validation", "Eval begin...", "Testing:"])
@pytest.mark.parametrize("line", ["batch {batch} loss {loss}", "step {batch}/{count} - loss: {loss}"])
def test_batches_that_start_again_under_a_held_out_heading_are_held_out(heading, line):
    text = epochs_with(heading, line)
    draft = only(text)
    assert [(len(each), each.value.min() > 1) for each in draft.series] == [(16, False), (12, True)]
    assert draft.series[1].split != "train"
    growing = new_reader()
    for piece in text.splitlines(keepends=True):
        growing.feed(piece)
        growing = reopened(growing)
    assert curves(growing.drafts(MODIFIED)[0]) == curves(draft)


def test_steps_that_go_on_after_a_held_out_heading_are_the_trainings():
    assert list(curves(only(lines("step {step} loss {loss}\nEvaluating...", LOSSES)))) == ["loss"]


def test_stages_that_share_only_the_epoch_count_by_it():
    text = lines("epoch {n} loss {loss} step {step}", LOSSES) + lines("epoch {n} loss {loss}", LOSSES[:6])
    assert [steps(draft)["loss"] for draft in read(text)] == [list(range(1, 13)), list(range(1, 7))]


def test_the_evaluations_of_two_stages_are_one_curve():
    template = "[{}] epoch {{n}} batch 9/9 loss {{loss}}\n[{}] epoch {{n}} done, val_acc 0.{{n}}"
    text = b"".join(
        lines(template.format(stage, stage), [0.9, 0.8, 0.7, 0.6, 0.5]) for stage in ("warm", "full")
    )
    assert [list(curves(draft)) for draft in read(text)] == [["loss", "val_acc@val"]] * 2


def test_a_word_that_takes_one_of_several_values_leaves_one_curve():
    tasks = ["speech", "music", "noise", "speech", "birds", "noise"] * 2
    rows = zip(range(1, 13), tasks, LOSSES, strict=True)
    text = "".join(f"[{n * 50}/900] {task} | loss {loss} | batch 16\n" for n, task, loss in rows)
    assert steps(only(text))["loss"] == list(range(50, 650, 50))


def test_several_words_that_each_come_at_every_step_stay_apart():
    text = lines("\n".join(f"step {{step}} {task} | loss {{loss}}" for task in ("speech", "music", "noise")))
    assert [len(each) for each in only(text).series] == [4, 4, 4]


def test_stages_that_each_launch_goes_through_are_runs_of_one_curve():
    launch = lines("Warm Epoch {n}/12, Loss: {loss}", LOSSES) + lines(
        "Full Epoch {n}/12, Loss: {loss}", LOSSES
    )
    assert [loss_of(each).value.tolist() for each in read(launch * 2)] == [LOSSES] * 4


def test_models_that_name_themselves_before_a_count_with_a_total_are_runs():
    text = b"".join(lines(name + " [{step}/120] mse {loss}", LOSSES) for name in ("north", "south"))
    assert [loss_of(each).value.tolist() for each in read(text)] == [LOSSES] * 2


def test_a_first_line_that_lost_its_beginning_joins_the_count_that_it_opens():
    text = b"ss 9 | step 0 | loss 1.5\n" + lines("pass 9 | step {step} | loss {loss}")
    assert loss_of(only(text)).step.tolist() == [0, 10, 20, 30, 40]


def test_a_line_about_the_best_evaluation_is_no_heading():
    text = lines("loss {loss}\nloss 1{loss}\nNew best evaluation score: 4{n}.5")
    assert len(loss_of(only(text))) == 8


def test_one_closing_line_does_not_carry_the_count_on():
    assert len(loss_of(only(lines("epoch {n} loss {loss}") + b"Stopped at epoch 5 loss 5.5\n"))) == 4


def test_epochs_with_and_without_an_evaluation_are_one_curve():
    fields = ("" if n % 3 else f" - val_loss: 1.{n}" for n in range(1, 13))
    rows = zip(range(1, 13), LOSSES, fields, strict=True)
    text = "".join(f"Epoch {n}/12\n50/50 - 3s - loss: {loss}{field}\n" for n, loss, field in rows)
    assert loss_of(only(text)).value.tolist() == LOSSES


def test_a_step_that_starts_again_while_the_loss_falls_slowly_carries_the_run_on():
    text = b"".join(
        lines("Step [{step}/47], Loss: {loss}", [first - n / 100 for n in range(4)]) for first in (0.75, 0.71)
    )
    assert len(loss_of(only(text))) == 8
