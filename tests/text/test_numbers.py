"""The scanner converts in bulk; `float` on each number, one line at a time, is its oracle."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuimon.core.formats.text.fixed_width import scan_by_layouts
from tuimon.core.formats.text.numbers import scan

FORMATS = ("{!r}", "{:.4f}", "{:.3e}", "{:.6E}", "{:.15g}", "{:.17g}", "{:+.2f}", "{:.0f}", "{:.20f}")
written = st.one_of(
    st.builds(str.format, st.sampled_from(FORMATS), st.floats(allow_nan=False, allow_infinity=False)),
    st.builds(str.format, st.sampled_from(FORMATS), st.floats(-100, 100)),
    st.integers(-(10**25), 10**25).map(str),
    st.from_regex(r"-?\.[0-9]{1,18}", fullmatch=True),
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(written, max_size=6), min_size=1, max_size=6))
def test_bulk_values_equal_float_of_their_text(rows):
    text = "".join(" ".join(f"x={number}" for number in row) + "\n" for row in rows)
    scanned = scan(text.encode())
    for index, row in enumerate(rows):
        values = scanned.values[scanned.first[index] :][: len(scanned.opening_digit_runs(index))]
        assert values.tolist() == [float(number) for number in row]


def by_record(scanned):
    runs = [scanned.opening_digit_runs(record).tolist() for record in range(len(scanned.shapes))]
    values = [
        repr(scanned.values[first:][: len(own)].tolist())
        for first, own in zip(scanned.first, runs, strict=True)
    ]
    return scanned.shapes, scanned.starts.tolist(), runs, values


@pytest.mark.slow
@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.text("0000000..-+eEa: █", max_size=30), min_size=1, max_size=3),
    st.randoms(use_true_random=True),
)
def test_digit_layouts_give_what_the_ordinary_scan_gives(layouts, rng):
    rows = [*layouts * 60, "odd 1.5e-3"]
    rng.shuffle(rows)
    digits = rng.choice(("01", "0123456789"))
    text = re.sub("0", lambda _: rng.choice(digits), "\n".join(rows) + "\n").encode()
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    assert by_record(scan_by_layouts(text, ends) or scan(text, ends)) == by_record(scan(text))


def test_a_glyph_cut_short_does_not_swallow_the_line_end():
    assert len(scan("━".encode()[:2] + b"\n").shapes) == 1


def test_a_shape_keeps_no_digits_signs_padding_or_bar():
    text = "a=1 b= -2.5e-03 |██  |\na=  31.25 b=7 |▏   |\n"
    first, second = scan(text.encode()).shapes
    assert first == second


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("2024-03-01", [2024, 3, 1]),
        ("v1.12.3", [1, 12, 3]),
        ("layer-2 is -2", [2, -2]),
        ("done.5 of .5", [5, 0.5]),
        ("1.e-05", [1e-5]),
    ],
)
def test_a_dash_or_a_dot_belongs_to_a_number_only_where_it_can(text, values):
    assert scan(text.encode() + b"\n").values.tolist() == values
