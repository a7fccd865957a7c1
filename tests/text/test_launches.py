"""Launches that the main curve's count alone does not show."""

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
from tests.text.test_weighing import FALLING

BANNER = b"Namespace(lr=0.1, seed=1, batch_size=8)\n"
EPOCHS = lines("epoch {n} loss {loss}")
MAIN = lines("step {step} loss {loss}", FALLING)
OTHER = lines("step {step} recon_loss {loss} kl_loss 0.{n}", FALLING[:6])


def sizes(text):
    return [len(draft.series[0]) for draft in read(text)]


def with_ranks(count):
    """A long launch, and then one in which four ranks print each of so many steps."""
    long = lines("step {step} loss {loss}", [f"{9 / n:.4f}" for n in range(1, 80)])
    return long + lines("".join(f"step {{step}} loss {{loss}}{rank}\n" for rank in "1234"), [9.5] * count)


def trainer(first, last):
    """The Trainer's bar and records, in a launch that begins after step `first`."""

    def frame(step):
        return f"\r {step // 3}%|##   | {step}/300 [00:01<00:09, 9.00it/s]"

    record = "\n{{'loss': {:.4f}, 'learning_rate': 0.001, 'epoch': {:.2f}}}\n"
    rest = (frame(n) + ("" if n % 5 else record.format(9 / n, n / 50)) for n in range(first + 1, last + 1))
    return (frame(0) + "".join(rest)).encode()


def test_a_first_step_that_alone_comes_twice_is_a_launch_of_one_point():
    assert sizes(EPOCHS + b"epoch 1 loss 0.95\n" + EPOCHS) == [4, 1, 4]


def test_steps_that_all_come_twice_are_of_one_launch():
    assert sizes(lines("step {step} loss {loss}\nstep {step} loss {loss}1")) == [8]


@pytest.mark.parametrize(("steps_of_ranks", "runs"), [(1, 5), (3, 2)])
def test_a_later_launch_that_prints_each_step_for_each_rank_is_one_run(steps_of_ranks, runs):
    assert len(read(with_ranks(steps_of_ranks))) == runs


def test_a_finish_message_parts_launches_of_one_point():
    assert sizes(lines("Epoch 1/1, loss {loss}\nTraining completed.")) == [1] * 4
    assert sizes(lines("Epoch {n}/4, loss {loss}\nTraining completed.")) == [4]


def test_a_script_that_counts_from_one_after_one_that_counts_from_zero_is_a_new_run():
    later = lines("epoch 0 step {step} loss {loss}", FALLING[-4:])
    earlier = b"epoch 0 step 0 loss 9\n" + lines("epoch 0 step {step} loss {loss}", FALLING)
    assert sizes(earlier + later) == [len(FALLING) + 1, 4]


@pytest.mark.parametrize(
    ("killed_at", "text"), [(107, "back to step 105"), (103, "taken up again at step 105")]
)
def test_a_bar_that_opens_again_and_leaps_to_its_checkpoint_is_a_resume(killed_at, text):
    draft = only(trainer(0, killed_at) + trainer(100, 120))
    assert [note.text for note in draft.notes if note.kind == "resume"] == [text]


def test_an_evaluations_bar_is_no_resume():
    evaluation = b"\r  0%|     | 0/8 [00:00<?, ?it/s]\r100%|#####| 8/8 [00:01<00:00, 8.00it/s]\n"
    before, record, after = trainer(0, 120).partition(b"'epoch': 2.00}\n")
    assert not only(before + record + evaluation + after).notes


def test_a_launch_that_calls_its_loss_by_another_name_is_a_run_of_its_own():
    first, second, third = read(BANNER + OTHER + BANNER + MAIN + BANNER + MAIN)
    assert (set(curves(first)), steps(first)["recon_loss"]) == (
        {"recon_loss", "kl_loss"},
        [*range(10, 70, 10)],
    )
    assert [loss_of(each).name for each in (first, second, third)] == ["recon_loss", "loss", "loss"]
    assert not first.doubts


def test_other_lines_with_no_launch_before_them_are_no_run():
    assert len(read(BANNER + MAIN + OTHER)) == 1


@pytest.mark.parametrize(
    "text",
    [
        EPOCHS + b"epoch 1 loss 0.95\n" + EPOCHS,
        with_ranks(4),
        BANNER + MAIN + BANNER + OTHER,
        trainer(0, 33) + trainer(30, 40),
        lines("step {step} loss {loss}\nstep {step} loss {loss}1"),
    ],
    ids=["one point", "ranks", "other name", "new bar", "twice"],
)
def test_they_are_read_alike_line_by_line(text):
    assert is_the_same_in_pieces(text)


def test_a_count_within_the_epoch_may_rise_through_several_epochs():
    places = [divmod(100 * n, 80) for n in range(1, 13)]
    text = "".join(f"epoch {epoch} step {step}/80 loss {9 / epoch:.3f}\n" for epoch, step in places)
    counts = loss_of(only(text)).step.tolist()
    assert counts == sorted(set(counts))


def test_a_part_of_the_loss_that_some_launches_lack_does_not_lead():
    plain = "Epoch {n}/9\nsharpness loss: {loss}\ncolour loss: 0.{n}"
    fuller = lines(plain.replace("0.{n}", "0.{n}\ncycle loss: {loss}1"), FALLING[:8])
    assert [len(loss_of(each)) for each in read(fuller + 2 * lines(plain, FALLING[:5]))] == [8, 5, 5]


def test_a_stray_word_for_a_sum_does_not_outrank_named_losses():
    text = lines("step {step} encoder loss {loss} decoder loss 1{loss}", FALLING)
    text += b"odds: {'all': 0.5, 'cat': 0.2, 'dog': 0.1}\nodds: {'all': 0.4, 'cat': 0.3, 'dog': 0.2}\n"
    assert len(loss_of(only(text))) == len(FALLING)


@pytest.mark.parametrize(("is_first", "runs"), [(True, 2), (False, 1)])
def test_epochs_of_only_a_held_out_loss_are_a_run_unless_they_follow_the_training(is_first, runs):
    held_out = lines("Epoch {n}: val_loss=1{loss}", FALLING[:6])
    full = lines("Epoch {n}  train_loss={loss}  val_loss=2{loss}", FALLING[:8])
    assert len(read(held_out + full if is_first else full + held_out)) == runs


def test_launches_whose_lines_name_their_data_sets_share_one_loss():
    text = b"".join(
        lines(f"[{{n}}/9 | 30/30] train-{name}: loss: {{loss}}", FALLING[:6]) for name in ("cats", "dogs")
    )
    assert [len(loss_of(each)) for each in read(text)] == [6, 6]


def test_a_falling_number_in_the_summary_of_each_experiment_is_no_loss():
    episodes = lines("Episode {n}/90, reward: {loss}", FALLING[:8])
    text = b"".join(
        episodes + f"Average moves: {4 / n**0.5 + n % 3 / 9:.2f}\n".encode() for n in range(1, 16)
    )
    assert sizes(text) == [8] * 15
