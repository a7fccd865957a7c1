"""Scripts that log their results as warnings or errors."""

import pytest

from tests.text.reading import LOSSES, curves, lines, loss_of, only


@pytest.mark.parametrize("prefix", ["WARNING:root:", "CRITICAL:__main__:", "10:00:01 - train - ERROR - "])
@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("", "Epoch: {n}\nLoss: {loss}"),
        ("", "training set : loss {loss}, acc 0.{n}, Margin: 0.{n}"),
        ("epoch,loss\n", "{n},{loss}"),
    ],
)
def test_a_line_of_nothing_but_results_is_data_at_any_level(prefix, header, template):
    text = header + lines(template).decode()
    draft = only("".join(f"{prefix}{line}\n" for line in text.splitlines()))
    assert (loss_of(draft).value.tolist(), draft.notes) == (LOSSES, ())


@pytest.mark.parametrize("message", ["High loss: {loss}", "loss {loss} is too high", "grad_norm: {loss}"])
def test_a_warning_about_a_value_stays_a_warning(message):
    draft = only(lines("WARNING:root:" + message))
    assert (curves(draft), {note.kind for note in draft.notes}) == ({}, {"warning"})


@pytest.mark.parametrize("message", ["Error 404", "Error: 28", "error -11", "0", "Epoch 3 error"])
def test_an_error_with_a_number_stays_an_error(message):
    draft = only(lines("step {step} loss {loss}") + f"ERROR:root:{message}\n".encode())
    assert (list(curves(draft)), len(draft.notes)) == (["loss"], 1)
