"""Lines with a fractional epoch and no step, which reach the file in bursts while a bar counts the steps."""

import pytest

from benchmarks.trainers.recording import KEPT, Recording
from benchmarks.trainers.scenario import STEPS
from tests.text.reading import MODIFIED, is_the_same_in_pieces, loss_of, new_reader, only


def buffered(total=600, epochs=3, interval=5, burst=80, digits=4, description=""):
    text, waiting = "", []
    for step in range(1, total + 1):
        text += f"\r{description}{100 * step // total:3}%|██   | {step}/{total} [00:01<00:02, 5.00it/s]"
        if step % interval == 0:
            waiting.append(
                f"{{'loss': {1 + 9 / step:.4f}, 'epoch': {round(epochs * step / total, digits)}}}\n"
            )
        if len(waiting) == burst or step == total:
            text, waiting = text + "".join(waiting), []
    return text.encode()


@pytest.mark.parametrize("burst", [3, 80, 120])
def test_their_steps_are_worked_out_from_the_epochs(burst):
    draft = only(buffered(burst=burst))
    assert (loss_of(draft).step.tolist(), draft.total_steps) == (list(range(5, 605, 5)), 600)


@pytest.mark.parametrize(
    "text",
    [
        buffered(digits=1),
        buffered(epochs=2.5),
        buffered(description="Map: "),
        buffered() + buffered(total=900),
    ],
    ids=["coarse epochs", "no whole number of epochs", "another bar", "a launch with another total"],
)
def test_no_step_is_made_up_where_the_bar_does_not_bear_it_out(text):
    reader = new_reader()
    reader.feed(text)
    assert reader.drafts(MODIFIED)[0].series[0].step[:3].tolist() == [1, 2, 3]


@pytest.mark.parametrize(("total", "expected"), [(10, [1, 2]), (15, [5, 10, 15])])
def test_two_lines_are_too_few_to_show_an_interval(total, expected):
    assert loss_of(only(buffered(total=total, epochs=1))).step.tolist() == expected


def test_a_cut_into_appends_changes_no_step():
    assert is_the_same_in_pieces(buffered(total=60, burst=5), 211)


@pytest.mark.parametrize("scenario", ["healthy", "resumed"])
@pytest.mark.parametrize(
    ("trainer", "interval"), [("trainer", 2), ("trainer-tokens", 2), ("trl", 2), ("keras", 1)]
)
def test_a_real_trainers_points_stand_at_its_steps(trainer, interval, scenario):
    draft = only(Recording.read(KEPT / trainer / f"{scenario}.jsonl").output)
    assert set(loss_of(draft).step.tolist()) == set(range(interval, STEPS + 1, interval))
    assert (draft.step, draft.total_steps) == (STEPS, STEPS)
