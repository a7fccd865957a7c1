"""Lines that were not printed as their writer meant, or were changed by copying."""

import pytest

from tests.text.reading import LOSSES, MODIFIED, curves, lines, loss_of, new_reader, only, steps
from tests.text.test_properties import assert_cutting_changes_nothing, assert_saving_changes_nothing
from tuimon.core import limits


@pytest.mark.parametrize(
    "template",
    [
        "step: {{{step}/900}}, loss : {{{loss}}}",
        "('step', {step}, 'of this run has loss:', {loss})",
        "('step ', {step}, u'\\tloss = ', {loss}, 'acc', '0.{n}1')",
        "[1;34mstep {step}[0m loss: [92m{loss}[0m",
        "#033[32mstep {step}#033[0m loss: #033[1m{loss}#033[0m",
        "Step-{step} Loss-{loss}0",
        "step {step} loss ▼{loss}",
        "step {step}, loss — {loss}",
        "Result(step={step}, train=Scores(loss=np.float64({loss}00)))",
        "step %d, loss: %.4f ({step}, {loss})",
        "step: {{}} loss: {{:.3f}} {step} {loss}",
        "b'step {step}, loss {loss}\\n'",
        "Total loss: step {step}: {loss}",
        "Epoch no. {step}: loss {loss}",
        "[Fold 0] Head E{step}/90: train_loss={loss}",
        "{step}  iteration\n{loss}  loss",
        "[tiny-vit] e1/9 | b{step}/500 | loss {loss}",
    ],
)
def test_the_loss_keeps_its_name_and_step(template):
    loss = loss_of(only(lines(template)))
    assert loss.name.lower().endswith("loss")
    assert (loss.step.tolist(), loss.value.tolist()) == ([10, 20, 30, 40], LOSSES)


def test_minutes_in_brackets_are_no_colour():
    assert curves(only(lines("[0m {n}s] step {step} loss {loss}"))) == {"loss": LOSSES}


def test_a_hyphen_that_may_be_a_minus_sign_gives_no_positive_loss():
    assert curves(only(lines("step{step} loss-{loss}1"))) == {}


def test_a_remark_that_names_a_split_is_not_the_split_of_its_line():
    assert curves(only(lines("step {step} loss {loss} (val improves)"))) == {"loss": LOSSES}


def test_a_minus_sign_after_a_space_is_kept():
    assert curves(only(lines("step {step} loss -{loss}")))["loss"] == [-each for each in LOSSES]


@pytest.mark.parametrize(("exponent", "scale"), [("f0", 1), ("f-5", 1e-5), ("D+02", 100), ("D-03", 1e-3)])
def test_exponents_of_julia_and_fortran(exponent, scale):
    found = curves(only(lines("step {step} loss = {loss}00" + exponent)))
    assert found["loss"] == pytest.approx([each * scale for each in LOSSES])


def run_on(count, opening="[{n:03}]"):
    """Only the first and the last report end their line."""
    report = opening + " train_loss: {loss:.4f} | dev_loss: {val:.4f} "
    first, *others = (report.format(n=n, loss=1 / n, val=2 / n) for n in range(1, count + 1))
    return f"{first}\n{''.join(others)}\n".encode()


@pytest.mark.parametrize("opening", ["[{n:03}]", "Epoch {n:2}", "iter={n},"])
def test_reports_that_lost_their_line_ends_keep_their_own_steps(opening):
    draft = only(run_on(40, opening))
    assert steps(draft) == {"train_loss": list(range(1, 41)), "dev_loss@val": list(range(1, 41))}
    assert curves(draft)["dev_loss@val"] == [round(2 / n, 4) for n in range(1, 41)]


def test_reports_on_one_line_do_not_depend_on_appends_or_the_cache():
    text = run_on(6) + run_on(4)
    assert_cutting_changes_nothing(text, seed=1, pieces=9)
    assert_saving_changes_nothing(text, seed=1, pieces=9)


@pytest.mark.parametrize(("count", "is_named"), [(9, False), (10, True)])
def test_the_limit_on_reports_in_a_line_is_named(monkeypatch, count, is_named):
    monkeypatch.setattr(limits, "MESSAGES_PER_LINE", 8)
    reader = new_reader()
    reader.feed(run_on(count, "batch {n}:"))
    reader.drafts(MODIFIED)
    assert any("8 reports on one line" in each for each in reader.problems) == is_named


def test_a_report_may_follow_a_sentence_that_lacks_its_line_end():
    text = lines("The error of the net on the 20 test clips is: 0.{n}5 Epoch [{n}/9], Loss: {loss}")
    assert curves(only(text)) == {"Loss": LOSSES, "error@test": [0.15, 0.25, 0.35, 0.45]}


def test_a_value_inside_a_word_is_on_offer_and_its_log_in_doubt():
    draft = only(lines("epoch {n} loss_{loss}5_val_loss_1.{n}5"))
    offered = {each.name: each.values for each in draft.numbers}
    assert offered["loss_"][:2] == (0.95, 0.75)
    assert [each.topic for each in draft.doubts] == ["loss"]


def test_the_second_of_two_values_under_one_name_is_on_offer():
    draft = only(lines("epoch {n} loss: {loss}/1.{n}5"))
    assert [each.values[:2] for each in draft.numbers if each.why_hidden] == [(1.15, 1.25)]


def test_output_that_was_printed_as_bytes_has_its_lines():
    assert curves(only(repr(lines("step {step} loss {loss}")) + "\n")) == {"loss": LOSSES}


def test_an_empty_dict_is_no_place_in_a_format_string():
    assert set(curves(only(lines("step {step} loss={loss} acc={{}} time=3.{n}")))) == {"loss", "time"}
