import numpy as np
import pytest
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st

from cortiflow.stats.comparison import paired_p
from cortiflow.stats.dependence import Dependence
from cortiflow.stats.neighbours import Order
from cortiflow.stats.summaries import RunningSpread, laterality_index


def p_values(y, first, second, reach=0):
    rows = np.arange(len(y))
    return paired_p(*map(torch.tensor, (y, first, second)), Dependence(Order(rows, 0 * rows, rows), reach))


def test_it_agrees_with_williams_test_on_normal_data():
    y, a, b = np.random.default_rng(0).normal(size=(3, 2000, 40))
    a, b = a + 0.4 * y, b + 0.5 * a + 0.42 * y
    ya, yb, ab = (scipy.stats.pearsonr(*pair).statistic for pair in ((y, a), (y, b), (a, b)))
    determinant = 1 - ya**2 - yb**2 - ab**2 + 2 * ya * yb * ab
    t = (ya - yb) * np.sqrt(1999 * (1 + ab) / (2 * 1999 / 1997 * determinant + (ya + yb) ** 2 / 4 * (1 - ab) ** 3))
    np.testing.assert_allclose(scipy.stats.norm.isf(p_values(y, a, b) / 2), np.abs(t), rtol=0.08, atol=0.01)


@pytest.mark.parametrize(("count", "reach", "smoothing"), [(50, 0, 1), (1000, 0, 1), (290, 60, 3)])
@pytest.mark.parametrize("signal", [0, 0.7])
def test_equally_good_models_differ_at_the_nominal_rate(count, reach, smoothing, signal):
    white = np.random.default_rng(1).standard_normal((3, count + smoothing - 1, 10_000), np.float32)
    y, a, b = sum(white[:, lag : lag + count] for lag in range(smoothing))
    p = p_values(y, a + signal * y, b + signal * y, reach)
    assert 0.03 < (p < 0.05).mean() < 0.065
    assert (p < 0.001).mean() < 0.0018


def test_missing_rows_equal_models_and_faint_predictions():
    y, a, b = np.random.default_rng(2).normal(size=(3, 60, 4))
    gaps = np.vstack([y, np.full((5, 4), np.nan)])
    np.testing.assert_allclose(
        p_values(gaps, np.vstack([a, b[:5]]), 1e-25 * np.vstack([b, a[:5]])), p_values(y, a, b), rtol=1e-3
    )
    assert p_values(y, a, 3 * a).tolist() == [1] * 4
    assert np.isnan(p_values(y, a, 0 * b)).all()


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_laterality_is_bounded_and_antisymmetric(left, right):
    index = laterality_index(left, right)
    assert np.isnan(index) if max(left, right) <= 0 else (abs(index) <= 1 and index == -laterality_index(right, left))


@given(st.integers(0, 999), st.integers(3, 7))
def test_running_spread(seed, count):
    rng, spread = np.random.default_rng(seed), RunningSpread()
    values, weights = rng.normal(size=(count, 9)), rng.random((count, 9))
    values[0, :4] = np.nan
    for pair in zip(values, weights, strict=True):
        spread.add(*pair)
    np.testing.assert_allclose(spread.variance, np.nanvar(values, axis=0, ddof=1), atol=1e-12)
    np.testing.assert_allclose(spread.mean, np.ma.average(np.ma.masked_invalid(values), 0, weights))
