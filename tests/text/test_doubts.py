"""The signs that mark a reading as doubtful, and the like cases that they leave alone."""

import pytest

from tests.text.reading import curves, lines, read
from tests.text.test_weighing import FALLING
from tuimon.core.settings import Settings

BANNER = b"Namespace(lr=0.1, seed=1, batch_size=8)\n"


def doubts(text, settings=Settings()):  # noqa: B008
    return [
        (each.topic, each.choice, each.runner_up) for draft in read(text, settings) for each in draft.doubts
    ]


@pytest.mark.parametrize(("batches", "expected"), [(1, []), (2, [("loss", "train_loss", "value 1")])])
def test_an_unnamed_falling_number_that_comes_twice_as_often_rivals_the_loss(batches, expected):
    text = lines(
        "".join(f"train {n}0 {{loss}}{n}\n" for n in range(1, batches + 1)) + "train_loss {loss}", FALLING
    )
    assert [each for each in doubts(text) if each[0] == "loss"] == expected


def test_a_score_that_comes_as_often_as_the_loss_is_in_doubt_until_the_user_sets_a_split():
    text = lines("epoch {n} loss {loss}\naccuracy: 0.{n}")
    assert doubts(text) == [("split", "accuracy as training", "validation")]
    assert doubts(text, Settings(split={"accuracy": "val"})) == []


@pytest.mark.parametrize("line", ["train accuracy: 0.{n}", "BLEU: 0.{n}"])
def test_a_score_whose_name_tells_its_split_is_in_no_doubt(line):
    assert doubts(lines("epoch {n} loss {loss}\n" + line)) == []


def test_a_score_that_comes_far_more_often_than_the_loss_is_of_the_training():
    text = lines("".join(f"score: {n}.{{n}}\n" for n in range(1, 4)) + "epoch {n} loss {loss}", FALLING)
    assert "score" in curves(read(text)[0])


@pytest.mark.parametrize(
    ("total", "expected"), [("", [("runs", "the next epoch", "a new run")]), ("/200", [])]
)
def test_an_epoch_that_neither_a_number_nor_a_total_shows_is_in_doubt(total, expected):
    template = "batch {step}" + total + " loss {loss}"
    assert doubts(lines(template, FALLING[:20]) + lines(template, FALLING[20:])) == expected


def test_a_new_run_that_no_counter_shows_is_in_doubt():
    launch = BANNER + lines("loss: {loss}", FALLING)
    assert doubts(launch * 2) == [("runs", "a new run", "the same run")]


@pytest.mark.parametrize(("last", "count"), [(0.8, 1), (0.7, 0)])
def test_only_values_that_have_moved_by_a_quarter_speak_against_a_new_run(last, count):
    template = "iter {n}/9 loss {loss}"
    assert len(doubts(lines(template, [1.0, 0.9, last]) + lines(template, [last, 0.6]))) == count


def test_a_launch_of_one_point_is_in_no_doubt():
    launch = lines("epoch {n} loss {loss}")
    assert doubts(launch + b"epoch 1 loss 0.95\n" + launch) == []


def test_a_score_with_no_split_is_in_no_doubt_where_the_log_marks_its_held_out_results():
    assert doubts(lines("epoch {n} loss {loss}\naccuracy: 0.{n}\nepoch {n} val_loss 1.{n}")) == []


def test_an_epoch_that_is_back_at_the_first_outweighs_values_that_carry_on():
    template = "epoch {n} loss {loss}"
    assert doubts(lines(template, FALLING[:20]) + lines(template, FALLING[20:])) == []


def test_a_loss_that_is_printed_otherwise_before_the_main_one_may_be_another_training():
    text = lines("Pretrain epoch {n} loss {loss}", FALLING[:8]) + lines("step {step} loss {loss}", FALLING)
    assert doubts(text) == [("loss", "loss", "loss (Pretrain)"), ("runs", "the same run", "a new run")]
    assert not doubts(text, Settings(loss_also=("loss (Pretrain)",)))


@pytest.mark.parametrize(("second", "count"), [("{loss}", 0), ("{loss}1", 1)])
def test_a_step_stands_still_only_if_the_values_at_it_differ(second, count):
    rows = (
        f"step {n // 2} loss {second.format(loss=loss) if n % 2 else loss} cursor {n}\n"
        for n, loss in enumerate(sorted(FALLING * 2, reverse=True))
    )
    assert len(doubts("".join(rows))) == count


@pytest.mark.parametrize(("name", "count"), [("train", 0), ("total", 0), ("blorp", 1)])
def test_a_falling_number_that_is_called_train_or_total_is_in_no_doubt(name, count):
    assert len(doubts(lines("epoch {n} " + name + "={loss}", FALLING))) == count


def test_two_losses_that_are_counterparts_are_in_no_doubt():
    assert doubts(lines("step {step} actor_loss {loss} critic_loss {loss}1", FALLING)) == []


def test_a_hidden_number_on_a_line_that_speaks_of_a_loss_is_in_doubt_if_there_is_no_other():
    text = lines("step {step} accuracy 0.{n}1\nthe loss got down to a mere {loss} by now", FALLING[:6])
    assert [each[:2] for each in doubts(text)] == [("loss", "none")]


def test_a_log_whose_counted_numbers_give_no_series_is_in_doubt():
    text = lines("Iter {n}: best_m={loss}", [31, 27, 27, 25, 23, 23])
    assert doubts(text) == [("loss", "none", "best_m")]


def reasons(text, settings=Settings()):  # noqa: B008
    return [(each.line, *each.reasons) for draft in read(text, settings) for each in draft.doubts]


def test_values_that_leap_back_to_their_start_with_no_counter_are_in_doubt_until_the_user_joins():
    falling = [round(2 * 0.9**n, 3) for n in range(20)]
    text = lines("loss: {loss}", falling * 2)
    assert reasons(text) == [(21, "the values leap from 0.2700 back to 2.000, near where they began")]
    assert reasons(text, Settings(breaks={"any": "join"})) == []
    assert reasons(lines("step {step} loss: {loss}", falling * 2)) == []


@pytest.mark.parametrize(
    ("other", "expected"),
    [("epoch {n} val_acc 0.{n}", [(15, "other lines count the epochs from the start again")]),
     ("no gain for {n} epochs", [])],
)  # fmt: skip
def test_epochs_that_start_again_on_other_lines_are_in_doubt(other, expected):
    text = b"".join(
        lines(f"epoch {n} step {10 * n} loss {1 / n:.3f}", [0])
        + lines(other, [0] * 6).splitlines(True)[(n - 1) % 6]
        for n in range(1, 13)
    )
    assert reasons(b"\n" + text) == expected


def test_epochs_that_are_reported_with_no_point_of_the_loss_are_in_doubt():
    text = lines("step {step} loss {loss}", FALLING) + lines("epoch {n} val_acc 0.{n}")
    assert [line for line, _ in reasons(text)] == [len(FALLING) + 1]


@pytest.mark.parametrize(("between", "count"), [(b"", 1), (b"Resuming from last.pt\n", 0)])
def test_first_lines_that_come_again_after_one_point_are_in_doubt(between, count):
    head = b"Reading the corpus\nTokens are ready\nPicked a device\n"
    first, *others = lines("step {step} loss {loss}", FALLING).splitlines(keepends=True)
    assert len(doubts(head + first + head + between + b"".join(others))) == count


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [("edge", "colour", 1), ("generator", "discriminator", 0), ("edge", "total", 0)],
)
def test_parts_of_a_loss_with_no_total_are_in_doubt_unless_each_trains_its_own_network(first, second, count):
    assert (
        len(doubts(lines(f"step {{step}} {first}_loss {{loss}} {second}_loss {{loss}}1", FALLING))) == count
    )


@pytest.mark.parametrize(("suffix", "count"), [("7", 1), ("", 0)])
def test_a_second_loss_that_comes_as_often_with_other_values_is_in_doubt(suffix, count):
    assert len(doubts(lines("step {step} loss {loss}\nnet output: loss = {loss}" + suffix, FALLING))) == count


def test_a_first_step_that_two_ranks_may_have_printed_is_in_doubt():
    text = b"step 10 loss 9.5\n" + lines("step {step} loss {loss}", FALLING)
    assert doubts(text) == [("runs", "a new run", "the same run")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines("==== EPOCH {n} ====\nall is well"), [("loss", "none", None)]),
        (b"Train: 200/9000, loss by level: a:0.61, b:0.72\n", [("loss", "none", None)]),
        (b"==== EPOCH 1 ====\nall is well\n", []),
    ],
)
def test_a_log_that_counts_but_gives_no_curve_is_in_doubt(text, expected):
    assert doubts(text) == expected


def test_a_launch_that_ends_after_one_point_is_in_doubt_though_the_next_is_announced():
    text = 2 * (BANNER + b"epoch 1 loss 0.9\n")
    assert doubts(text) == [("runs", "a new run", "the same run")]


@pytest.mark.filterwarnings("error")
def test_an_infinite_number_beside_the_loss_is_no_rival_of_the_step():
    assert doubts(lines("loss {loss} grad_norm inf", FALLING)) == []


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (lines("epoch 1 batch {n} loss 0.0") * 2, "the epoch stays the same"),
        (lines("epoch {n} loss {loss}", [2.0, 1.0, 0.5]) + lines("epoch {n} loss 0.49{n}"), "hardly change"),
        (lines("step {step} loss {loss}", FALLING) + b"step 200 loss 1.5\n", "nothing tells of a resume"),
        (b"step 1 loss 0.9\nagain\nstep 1 loss 0.8\nstep 2 loss 0.7\n", "the first step comes twice"),
        (lines("step {step} 0.{n}1\nstep {step}5 0.{n}2", FALLING[:9]), "does not fall as a loss does"),
        (lines("saving out/ep00{n}-loss{loss}01.pth"), "the word loss before a number"),
        (lines("step {step} total_loss {loss} lm_loss 1{loss}", FALLING), "neither is called a part"),
    ],
)
def test_further_signs_of_doubt(text, reason):
    assert any(reason in each for _, *own in reasons(text) for each in own)


def test_a_resume_that_is_announced_is_in_no_doubt():
    assert (
        reasons(lines("step {step} loss {loss}", FALLING) + b"Resuming from ckpt\nstep 30 loss 0.1\n") == []
    )
