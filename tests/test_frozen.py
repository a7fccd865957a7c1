import math
from dataclasses import field, replace

from tuimon.core.frozen import frozen


@frozen
class Point:
    step: float
    note: str = field(default="", compare=False, repr=False)


@frozen
class OtherPoint(Point):
    pass


@frozen(eq=False, kw_only=True, slots=True)
class Unique:
    step: float


def test_instances_compare_and_hash_by_their_class_and_fields():
    assert len({Point(1), Point(1, "noted"), Point(2), OtherPoint(1)}) == 3
    assert Point(1) != 1
    assert replace(Point(math.nan), note="the same NaN") == Point(math.nan)


def test_without_eq_each_instance_is_its_own():
    assert len({Unique(step=1), Unique(step=1)}) == 2


def test_an_instance_prints_its_fields():
    assert (repr(Point(1, "noted")), repr(Unique(step=2))) == ("Point(step=1)", "Unique(step=2)")
