from dataclasses import replace

import numpy as np
import pytest

from tests.ui.builders import START, loss, run, series
from tuimon.core.analysis.axes import axis_mapping
from tuimon.core.analysis.curve import StepCurve, envelopes, extreme
from tuimon.core.analysis.smoothing import Smoother


def values_with_gaps(count):
    values = np.random.default_rng(count).normal(3, 1, count)
    values[[5, count // 2]] = np.nan, np.inf
    return values


def plain_average(values, weight):
    total = carried = 0.0
    for value in values.tolist():
        is_finite = np.isfinite(value)
        total, carried = total * weight + (value if is_finite else 0), carried * weight + is_finite
        yield total / carried if is_finite else np.nan


def test_each_column_keeps_its_extremes_and_its_mean():
    values, edges = values_with_gaps(3000), np.linspace(0, 3000, 31)
    envelope = StepCurve(loss(values, np.arange(3000))).envelope(edges)
    columns = np.where(np.isfinite(values), values, np.nan).reshape(30, 100)
    assert envelope.low.tolist() == np.nanmin(columns, axis=1).tolist()
    assert envelope.high.tolist() == np.nanmax(columns, axis=1).tolist()
    assert envelope.mean == pytest.approx(np.nanmean(columns, axis=1))
    assert np.flatnonzero(envelope.broken).tolist() == [0, 15]


@pytest.mark.parametrize("count", [50_000, 2_000_000])
def test_a_long_curve_loses_no_spike(count):
    values, spikes = np.ones(count), [0, count // 3, count // 2 + 77, count - 1]
    values[spikes] = 9, -9, 8, 7
    envelope = StepCurve(loss(values, np.arange(count))).envelope(np.linspace(0, count, 101))
    assert envelope.high[envelope.high > 1].tolist() == [9, 8, 7]
    assert envelope.x[envelope.low < 1] == pytest.approx([count // 3], abs=count / 100)


def test_a_provisional_point_is_not_remembered():
    values = np.ones(4096 * 20)
    half_written = loss(np.append(values[:-1], 99), settled=len(values) - 1)
    assert extreme(half_written, np.fmax) == 99
    assert extreme(replace(half_written, value=values, settled=len(values)), np.fmax) == 1


def test_an_append_does_not_look_at_the_settled_points_again():
    """They are changed behind its back, which it must not notice."""
    values, edges = np.ones(1_000_000), np.linspace(0, 1e6, 11)
    before = loss(values[:900_000], np.arange(900_000))
    StepCurve(before).envelope(edges)
    values[[450_000, 950_000]] = 5, 3
    after = loss(values, np.arange(1e6), lineage=before.lineage)
    assert StepCurve(after).envelope(edges).high.max() == 3


def test_a_resume_is_one_forward_curve_with_an_abandoned_branch():
    curve = StepCurve(loss(range(9), [1, 2, 3, 4, 5, 3, 4, 5, 6]))
    assert curve.envelope(np.arange(0.5, 7)).mean.tolist() == [0, 1, 5, 6, 7, 8]
    assert curve.abandoned == [range(1, 5)]
    assert curve.nearest(4.2) == 6


def test_one_step_out_of_line_is_no_resume():
    assert StepCurve(loss(range(6), [10, 20, 30, 29, 50, 60])).abandoned == []


@pytest.mark.parametrize("weight", [0.6, 0.99, 0.999])
def test_smoothing_is_the_debiased_average_and_does_not_change_as_the_run_grows(weight):
    values, smoother = values_with_gaps(1500), Smoother(weight)
    expected = list(plain_average(values, weight))
    for count in (1, 70, 1500):
        found = smoother.at(values[:count], count - 1, np.arange(count))
        assert found == pytest.approx(expected[:count], nan_ok=True)


def test_a_curve_without_a_clock_borrows_the_runs():
    train = loss([3, 2, 1], [0, 100, 200], time=START + np.array([0.0, 50, 250]))
    held_out = series("acc", [1], [150], split="val")
    both, curve = run("a", train, held_out), StepCurve(held_out)
    assert axis_mapping(both, curve, "elapsed").x_of(150) == 150
    assert axis_mapping(both, curve, "clock").step_of(START + 25) == 50
    assert axis_mapping(both, curve, "epoch") is None


def test_curves_that_are_reduced_together_look_as_each_does_alone():
    ranks = [loss(values_with_gaps(300) + rank) for rank in range(3)]
    resumed = loss(range(9), [1, 2, 3, 4, 5, 3, 4, 5, 6])
    curves = [StepCurve(each) for each in (*ranks, loss(values_with_gaps(299)), resumed, resumed)]
    edges = np.linspace(3, 2000, 40)
    for together, curve in zip(envelopes(curves, edges), curves, strict=True):
        np.testing.assert_equal(vars(together), vars(curve.envelope(edges)))
