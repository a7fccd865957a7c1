import dataclasses
from functools import cached_property

import pytest

from tuimon.core.draft import Note
from tuimon.core.model import Event
from tuimon.core.store.copying import replace


@dataclasses.dataclass(frozen=True)
class Square:
    side: int

    @cached_property
    def area(self):
        return self.side**2


@pytest.mark.parametrize("record", [Event(kind="start", text="a"), Note(kind="start", text="a")])
def test_a_copy_equals_that_of_the_standard_library_and_leaves_the_original_alone(record):
    assert replace(record, text="b") == dataclasses.replace(record, text="b")
    assert record.text == "a"


def test_a_cached_property_is_not_copied():
    square = Square(2)
    assert (square.area, replace(square, side=3).area) == (4, 9)


def test_an_unknown_field_is_refused():
    with pytest.raises(TypeError):
        replace(Square(2), width=3)
