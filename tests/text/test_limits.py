"""Past a limit, the reader names it and reads the rest."""

import random
from itertools import product
from string import ascii_lowercase

import pytest

from tests.text.reading import MODIFIED, lines, new_reader
from tuimon.core import limits

TRAINING = lines("step {step} loss {loss}")


def read_with_problems(data):
    reader = new_reader()
    reader.feed(data)
    (draft,) = reader.drafts(MODIFIED)
    return draft, " ".join(reader.problems)


def loss_count(draft):
    return next(len(each) for each in draft.series if each.name == "loss")


def test_a_line_past_the_limit_is_skipped():
    draft, problems = read_with_problems(b"x" * 3 * limits.LINE_BYTES + b"\n" + TRAINING)
    assert (loss_count(draft), draft.series[0].line[0]) == (4, 2)
    assert f"{limits.LINE_BYTES:,} bytes a line" in problems


def test_deep_nesting_is_not_followed():
    draft, problems = read_with_problems(b'{"a": ' * 100_000 + b"\n" + TRAINING)
    assert (loss_count(draft), f"{limits.NESTING} nested brackets" in problems) == (4, True)


def test_names_that_never_recur_are_given_up():
    names = map("".join, product("bdgjkqwxz", repeat=4))
    draft, problems = read_with_problems("".join(f"{name}=0.5\n" for name in names).encode() + TRAINING)
    assert (loss_count(draft), "only if they name a usual metric" in problems) == (4, True)


@pytest.mark.parametrize(
    ("limit", "named"), [("SERIES_PER_RUN", "series"), ("SHAPES_PER_FILE", "line shapes")]
)
def test_too_many_names(monkeypatch, limit, named):
    monkeypatch.setattr(limits, limit, 20)
    names = map("".join, product(ascii_lowercase, repeat=2))
    draft, problems = read_with_problems(
        TRAINING + "".join(f"step 40 q_{x}_acc=0.5\n" for x in names).encode()
    )
    assert f"limit of 20 {named}" in problems
    assert (loss_count(draft), len(draft.series) <= 20) == (4, True)


def test_too_many_warnings_do_not_hide_the_crash(monkeypatch):
    monkeypatch.setattr(limits, "EVENTS_PER_RUN", 20)
    crash = b'Traceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: 1\n'
    draft, problems = read_with_problems(TRAINING + b"a.py:1: UserWarning: slow\n" * 50 + crash)
    assert ("limit of 20 events" in problems, draft.notes[-1].kind) == (True, "exception")


def test_chatter_hides_no_late_point_table_or_death():
    rng = random.Random(0)
    words = ["".join(rng.choices("bdgjkqwxz", k=5)) for _ in range(50)]
    chatter = "".join(" ".join(rng.choices(words, k=4)) + " error\n" for _ in range(1500)).encode()
    table = b"epoch,val_acc\n" + lines("{n},0.{n}")
    draft, problems = read_with_problems(chatter + TRAINING + table + chatter + b"Killed\n")
    assert ([len(each) for each in draft.series], draft.notes[-1].kind, problems) == ([4, 4], "fatal", "")
