"""From counters to runs: steps, epochs, launches, resumes, ranks and settings."""

import pytest

from tests.text.reading import MODIFIED, curves, everything, lines, loss_of, new_reader, only, read, steps

FALLING = (2.0, 1.5, 1.2, 1.0, 0.9, 0.85)


def training(counts, losses=FALLING, prefix=""):
    return "".join(f"{prefix}step {count} loss {loss}\n" for count, loss in zip(counts, losses, strict=False))


def counts_of(text):
    return [loss_of(draft).step.tolist() for draft in read(text)]


@pytest.mark.parametrize(
    "template",
    [
        "epoch {epoch} batch {batch}/300 loss {loss}",
        "[{epoch}, {batch}] loss: {loss}",
        "Train: {epoch}/9 ( 11%) [{batch}/300 ( 33%)] loss: {loss}",
        "batch {batch} loss {loss}",
    ],
)
def test_a_count_that_wraps_each_epoch_runs_on(template):
    places = [(epoch, batch) for epoch in (1, 2) for batch in (100, 200, 300)]
    text = "".join(
        template.format(epoch=epoch, batch=batch, loss=loss) + "\n"
        for (epoch, batch), loss in zip(places, FALLING, strict=True)
    )
    assert counts_of(text) == [[100, 200, 300, 400, 500, 600]]


def test_totals_add_up_over_epochs():
    draft = only(lines("epoch 1/5 batch {step}/40 loss {loss}") + b"epoch 2/5 batch 10/40 loss 0.5\n")
    assert (draft.step, draft.total_steps, draft.total_epochs) == (50, 200, 5)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("epoch 1 batch {n} global_step {step} loss {loss}", [10, 20, 30, 40]),
        ("Epoch: 1{n}, Steps: 66, loss {loss}", [11, 12, 13, 14]),
        ("Epoch 1{n}\nloss {loss}", [11, 12, 13, 14]),
        ("{{'loss': {loss}, 'epoch': 0.{n}5}}", [1, 2, 3, 4]),
        ("loss = {loss}", [1, 2, 3, 4]),
        ("episode {step} steps=2{n}.5 loss {loss}", [10, 20, 30, 40]),
    ],
)
def test_what_serves_as_the_step(template, expected):
    assert counts_of(lines(template)) == [expected]


def test_a_number_that_wanders_is_no_step():
    counts = [80, 91, 75, 88, 62, 93, 70, 84, 66, 90]
    text = "".join(f"{count} games - loss: 0.{99 - n}\n" for n, count in enumerate(counts))
    assert counts_of(text) == [list(range(1, 11))]


def test_validation_sits_at_the_latest_training_step():
    text = training([10, 20]) + "val_loss 1.6\n" + training([30, 40], FALLING[2:]) + "val_loss 1.1\n"
    assert steps(only(text))["val_loss@val"] == [20, 40]


def test_an_evaluations_own_count_is_no_training_step():
    draft = only(
        lines("train {step}/40 loss={loss}\nval {step}/55 loss=1.{n}", FALLING[:3]) + b"val 35/55 loss=2\n"
    )
    assert steps(draft)["loss@val"] == [10, 20, 30, 30]


def test_an_evaluations_result_keeps_the_name_that_its_batches_share():
    batches = "".join(f"val batch {batch}/3 loss 1.{{n}}{batch}\n" for batch in (1, 2, 3))
    found = curves(only(lines("step {step} loss {loss}\n" + batches + "val: loss 1.{n}")))
    assert (found["loss@val"], len(found["loss (per batch)@val"])) == ([1.1, 1.2, 1.3, 1.4], 12)


def test_a_summary_that_reuses_the_names_stays_out_of_the_curve():
    text = lines("epoch {n} batch 5 loss {loss}\nepoch {n} batch 10 loss {loss}1\nepoch {n} done, loss 3.{n}")
    assert len(loss_of(only(text))) == 8


def test_starting_again_is_a_new_run():
    assert counts_of(training([10, 20, 30, 40]) + training([10, 20])) == [[10, 20, 30, 40], [10, 20]]


def test_a_restart_after_two_points_is_no_slip():
    assert counts_of(training([10, 20]) * 2) == [[10, 20], [10, 20]]


def test_a_small_slip_is_kept_as_printed():
    draft = only(training([10, 20, 30, 40, 39, 60]))
    assert (loss_of(draft).step.tolist(), draft.notes) == ([10, 20, 30, 40, 39, 60], ())


def test_going_back_midway_is_a_resume():
    draft = only(training(range(100, 700, 100)) + training([300, 400], (0.95, 0.9)))
    assert loss_of(draft).step.tolist() == [100, 200, 300, 400, 500, 600, 300, 400]
    assert [(note.kind, note.step, note.line) for note in draft.notes] == [("resume", 300, 7)]


def test_a_global_step_never_wraps():
    first, second = (lines(f"epoch {epoch} global step {{step}} loss {{loss}}") for epoch in (1, 2))
    assert counts_of(first + second) == [[10, 20, 30, 40]] * 2


def test_a_resume_in_mid_count_is_no_new_epoch():
    before = training(range(100, 700, 100), prefix="epoch 1 ")
    after = training([400, 500], (0.95, 0.9), prefix="epoch 2 ")
    assert counts_of(before + "Resuming from ckpt\n" + after)[0][-2:] == [400, 500]


def test_a_run_that_passes_the_end_of_one_long_over_stays_itself():
    losses = [round(2 / count**0.1, 4) for count in range(1, 501)]
    text = (
        training(range(1, 501), losses) + training(range(1, 301), losses) + training([501, 502], losses[300:])
    )
    assert [len(counts) for counts in counts_of(text)] == [500, 302]


def test_a_closing_summary_is_not_the_main_loss():
    assert loss_of(only(lines("step {step} xent {loss}") + b"step 40 final loss 0.6\n")).name == "xent"


def test_a_score_from_before_the_training_is_no_curve():
    assert set(curves(only("val_acc target: 0.9\n" + training([10, 20, 30])))) == {"loss"}


def test_an_evaluation_before_a_launchs_first_point_moves_to_that_launch():
    reader = new_reader()
    reader.feed((training([10, 20, 30]) + "step 30 val_loss 1.3\nstep 0 val_loss 2.5\n").encode())
    reader.drafts(MODIFIED)
    reader.feed(training([10, 20]).encode())
    assert [curves(draft)["val_loss@val"] for draft in reader.drafts(MODIFIED)] == [[1.3], [2.5]]


def test_a_leap_to_another_total_is_another_run():
    assert len(read(lines("step {step}/40 loss {loss}") + lines("step 90{step}/99000 loss {loss}"))) == 2


def test_settings_that_come_again_open_a_launch():
    launch = "model: tiny\ndata: digits\ndevice: cpu\noptimizer: sgd\n"
    assert counts_of(launch + training([10]) + launch + training([10, 20])) == [[10], [10, 20]]


def test_a_reprinted_best_row_is_no_point_and_the_next_fit_is_a_run():
    fit = lines("[{step}]\ttrain-logloss:{loss}") + b"Stopping. Best iteration:\n[20]\ttrain-logloss:0.7\n"
    assert counts_of(fit * 2) == [[10, 20, 30, 40]] * 2


def test_a_shorter_pass_with_no_label_stays_out_of_the_training_curve():
    epoch = lines("{step}/40 [==>..] - loss: {loss}")
    evaluation = lines("{n}/3 [==>..] - loss: 0.5{n}", FALLING[:3])
    assert counts_of(b"Epoch 1/1\n" + epoch + evaluation) == [[10, 20, 30, 40]]


def test_two_processes_that_write_in_turn():
    text = training([10, 20, 30, 40, 50]) + "".join(map(training, ([10], [60], [20], [70], [30])))
    assert counts_of(text) == [[10, 20, 30, 40, 50, 60, 70], [10, 20, 30]]


def test_a_last_launch_with_no_point_is_a_run_with_its_own_settings():
    banner = "Namespace(lr={}, seed=1, batch_size=8)\n"
    first, last = read(banner.format(0.1) + training([10, 20]) + banner.format(0.2))
    assert (first.config["lr"], first.superseded, last.config["lr"], last.series) == (0.1, True, 0.2, ())


def test_ranks_that_agree_are_one_curve_and_ranks_that_differ_are_devices():
    text = lines("[rank0]: step {step} loss {loss} tok/s 1{n}\n[rank1]: step {step} loss {loss} tok/s 2{n}")
    assert set(curves(only(text))) == {"loss", "tok/s#0", "tok/s#1"}


def test_unmarked_ranks_that_repeat_a_line_are_one_point():
    assert counts_of(lines("step {step} loss {loss}\nstep {step} loss {loss}")) == [[10, 20, 30, 40]]


def test_the_settings_of_each_resume_are_no_series():
    parts = (
        f"width: {n}0\nlr: 0.{n}\nResuming from ckpt\n" + training(range(n * 100, n * 100 + 60, 10))
        for n in (1, 2, 3, 4)
    )
    assert set(curves(only("".join(parts)))) <= {"loss", "lr"}


def test_a_list_of_classes_is_no_curve():
    report = "".join(f"f1: 0.{n}\n" for n in range(1, 7))
    assert set(curves(only(training([10, 20, 30]) + report))) == {"loss"}


@pytest.mark.parametrize(
    ("dump", "name"),
    [
        ("Namespace(lr=0.003, name='a b', amp=True)", "lr"),
        ("args: {'optim': {'lr': 0.003, 'betas': (0.9, 0.99)}, 'name': 'a'}", "optim.lr"),
        ('{\n  "optim": {\n    "lr": 0.003\n  }\n}', "optim.lr"),
        ('{\n  "lr":\t0.003\n}', "lr"),
        ("optim:\n  kind: adam\n  lr: 3e-3\nseed: 1", "optim.lr"),
        ("node-1:   lr ............................ 0.003", "lr"),
        ("2025-03-01 10:00:00 - INFO - app.setup -     cfg.lr : 0.003", "cfg.lr"),
        ("[config] lr: 0.003", "lr"),
        ("| lr | 0.003 |", "lr"),
        ("lr          0.003", "lr"),
        ("lr: 0.003   gamma: 0.1", "lr"),
        ("python fit.py --lr 0.003 --amp", "lr"),
        ("Starting training: lr=0.003", "lr"),
        ("RunConfig(seed=1, optim=OptimConfig(lr=0.003), out='x')", "optim.lr"),
        ("optim = dict(kind='adam', lr=0.003)", "optim.lr"),
    ],
)
def test_settings(dump, name):
    draft = only(f"{dump}\n{training([10, 20, 30])}")
    assert (draft.config[name], set(curves(draft))) == (0.003, {"loss"})


def test_a_clock_is_no_setting():
    assert only("Epoch 1 begins 21:38:10\n" + training([10, 20])).config == {}


def test_a_count_that_starts_again_elsewhere_than_before_with_fresh_values_is_a_new_run():
    losses = [2.0, 1.6, 1.3, 1.1, 1.0, 0.9, 0.85, 0.8, 0.75, 0.7, 2.1, 1.7]
    counts = [10, 20, 30, *range(10, 80, 10), 10, 20]
    assert [len(each) for each in counts_of(training(counts, losses))] == [10, 2]


def test_a_count_that_starts_again_as_the_values_leap_away_is_a_new_run():
    assert len(read(training([10, 20, 30] * 2, (9.0, 8.5, 8.0, 2.0, 1.8, 1.7)))) == 2


def closed_epochs(epochs):
    """A training that prints each epoch's number only after its batches."""
    return "".join(
        "".join(f"batch {batch}/30 loss {2 / (3 * epoch + batch / 10):.3f}\n" for batch in (10, 20, 30))
        + f"Epoch {epoch + 1} over, val_loss 0.{9 - epoch}\n"
        for epoch in epochs
    )


@pytest.mark.parametrize(
    ("between", "then", "ends"),
    [
        ("", range(2), [120, 60]),
        ("batch 10/30 loss 0.15\nbatch 20/30 loss 0.14\n", range(2), [140, 60]),
        ("", range(2, 5), [150]),
    ],
)
def test_an_epoch_that_is_numbered_at_its_end_may_open_a_launch(between, then, ends):
    data = (closed_epochs(range(4)) + between + closed_epochs(then)).encode()
    reader = new_reader()
    for line in data.splitlines(keepends=True):
        reader.feed(line)
        reader.drafts(MODIFIED)
    assert [draft.step for draft in reader.drafts(MODIFIED)] == [each[-1] for each in counts_of(data)] == ends


def test_a_resume_goes_back_epochs_even_though_the_batch_count_rises():
    places = [(epoch, batch) for epoch in (1, 2, 3, 4) for batch in (10, 20, 30)]
    places[-2:] = [(2, 20), (2, 30)]
    text = "".join(f"epoch {e} batch {b}/30 loss 0.{90 - n}\n" for n, (e, b) in enumerate(places))
    assert counts_of(text)[0][-3:] == [100, 50, 60]


def test_a_shorter_pass_between_epochs_is_no_training_however_level_the_loss():
    epoch = (
        "Epoch {}/2\n" + training(["20/40", "40/40"], (0.51, 0.55)) + training(["3/6", "6/6"], (0.5, 0.52))
    )
    assert counts_of(epoch.format(1) + epoch.format(2)) == [[20, 40, 60, 80]]


@pytest.mark.parametrize(("points", "runs"), [(8, 8), (9, 1)])
def test_what_looks_like_a_launch_before_most_of_many_uncounted_points_is_none(points, runs):
    assert (
        len(read(lines("Namespace(lr=0.1, seed=1, batch_size=8)\nloss: {loss}", range(20, 20 + points))))
        == runs
    )


def test_a_number_that_varies_in_one_run_is_shown_in_a_run_where_it_stands_still():
    text = lines("step {step} loss {loss} frob 0.{n}") + lines("step {step} loss {loss} frob 0.5")
    assert [len(curves(draft)["frob"]) for draft in read(text)] == [4, 4]


def test_trainings_that_count_only_epochs_write_in_turn_and_keep_their_evaluations():
    def report(epoch, loss, total):
        return f"epoch {epoch}/{total} loss {loss}\n", f"epoch {epoch}/{total} val_acc {1 / loss:.3f}\n"

    early = [report(epoch, 3 - epoch / 10, 50) for epoch in range(1, 11)]
    late = [report(epoch, 9 - epoch / 10, 50) for epoch in range(1, 6)]
    text = "".join(map("".join, early[:5] + late[:1])) + "".join(early[5])
    for one, other in zip(early[6:], late[1:], strict=True):
        text += one[0] + other[0] + one[1] + other[1]
    first, second = read(text)
    assert steps(first) == {name: list(range(1, 11)) for name in ("loss", "val_acc@val")}
    assert steps(second) == {name: list(range(1, 6)) for name in ("loss", "val_acc@val")}
    assert "write in turn" in first.doubts[0].reasons[0]


def epochs(counts, level):
    return "".join(f"epoch {count} loss {level + 1 / count:.3f}\n" for count in counts)


def test_a_point_that_fits_two_processes_goes_to_the_nearer_in_value():
    turns = "".join(epochs([n], 1) + epochs([n + 4], 7) for n in range(1, 5))
    text = epochs(range(1, 5), 7) + turns + epochs(range(5, 9), 1) + epochs([9], 7) + epochs([9], 1)
    first, second = (loss_of(draft).value for draft in read(text))
    assert (len(first), len(second), first.min() > 7, second.max() < 3) == (9, 9, True, True)


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        (epochs(range(1, 30), 1) + epochs([1, *range(5, 45, 5)], 1), [29, 9]),
        (epochs(range(1, 8), 1) + epochs([1, 2, 3, 4, 5, 8, 9, 10], 1), [7, 8]),
        (
            training(range(10, 40, 10)) + training(range(10, 70, 10)) + "Resuming\n" + training([40, 50]),
            [3, 8],
        ),
    ],
)
def test_launches_that_follow_each_other_do_not_return_to_an_earlier_one(text, sizes):
    assert [len(loss_of(draft)) for draft in read(text)] == sizes


def test_a_run_that_a_whole_training_has_followed_is_not_taken_up_again():
    text = training([10, 20, 30, 40, 50]) + training([10, 20, 30]) + training([10, 20, 60, 70])
    assert counts_of(text) == [[10, 20, 30, 40, 50], [10, 20, 30], [10, 20, 60, 70]]


def test_the_heading_of_pix2pixs_loss_log_announces_a_launch():
    heading = "=" * 16 + " Training Loss (Tue Oct  3 12:14:56 2023) " + "=" * 16 + "\n"
    assert [note.kind for note in only(heading + training([10, 20])).notes] == ["start"]


@pytest.mark.parametrize(("minute", "runs"), [(0, 1), (9, 2)])
def test_a_first_point_that_comes_again_minutes_later_is_a_new_launch(minute, runs):
    text = (
        "10:00:00 epoch 1 loss 2.0\n"
        + lines(f"10:{minute:02}:0{{n}} epoch {{n}} loss {{loss}}", FALLING[:3]).decode()
    )
    assert len(read(text)) == runs


@pytest.mark.parametrize(
    ("cut_off", "batches", "sizes"), [("", 2, [8, 6]), ("Loss: 0.65\n", 2, [9, 6]), ("", 4, [8, 12])]
)
def test_launches_with_no_count_are_told_apart_by_the_epochs_that_they_close(cut_off, batches, sizes):
    def launch(length, batches):
        losses = "".join(f"Loss: {{loss}}{n}\n" for n in range(batches))
        return lines(losses + "Epoch {n}, accuracy 0.{n}", FALLING[:length]).decode()

    text = launch(4, 2) + cut_off + launch(3, batches)
    assert [len(loss_of(draft)) for draft in read(text)] == sizes


def test_the_numbers_on_offer_in_a_run_that_wrote_in_turn_do_not_depend_on_the_appends():
    def point(step, loss):
        return f"step {step} loss {loss}\nNew best loss: {loss}\n"

    first = [point(step, round(9 / step, 3)) for step in range(10, 170, 10)]
    in_turn = "".join([*first[:5], point(10, 2.5), first[5], point(20, 2.4), *first[6:]])
    pieces = (in_turn.encode(), ("Start training\n" + "".join(first[:3])).encode())
    reader = new_reader()
    for piece in pieces:
        reader.feed(piece)
        reader.drafts(MODIFIED)
    whole = new_reader()
    whole.feed(b"".join(pieces))
    assert everything(reader.drafts(MODIFIED)) == everything(whole.drafts(MODIFIED))
