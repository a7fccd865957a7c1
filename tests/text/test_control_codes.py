"""Control codes in a log never pass for part of a line's shape."""

from tests.text.reading import LOSSES, curves, lines, only


def test_a_control_code_in_the_place_of_a_number_takes_no_number_from_another_line():
    text = lines("step {step} loss {loss}") + b"step 50 loss \x01\nsaved 77 files\n"
    assert curves(only(text)) == {"loss": LOSSES}


def test_such_a_code_may_part_the_fields():
    assert curves(only(lines("step={step}\x01loss={loss}"))) == {"loss": LOSSES}
