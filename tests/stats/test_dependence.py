"""The allowance for dependent samples, against dense algebra and Student's t."""

import numpy as np
import pytest
import scipy.linalg
import scipy.signal
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st

from cortiflow.stats.dependence import Dependence, dependence_of
from cortiflow.stats.neighbours import Likeness, Order, find_blocks
from cortiflow.stats.significance import accuracy_p


def one_run(count):
    return Order(np.arange(count), np.zeros(count, int), np.arange(count))


def p_values(observed, predicted, dependence):
    return accuracy_p(torch.tensor(observed), torch.tensor(predicted), dependence)


@given(st.integers(0, 999), st.integers(1, 3), st.booleans())
def test_the_variance_is_that_of_the_least_squares_covariance(seed, n_runs, repeated):
    rng, length = np.random.default_rng(seed), 30
    position = np.concatenate([np.sort(rng.choice(40, length, replace=False)) for _ in range(n_runs)])
    run = np.repeat(np.arange(n_runs), length)
    n_rows = len(run) - 8 * repeated
    row = rng.permutation(np.arange(len(run)) % n_rows) if repeated else np.arange(n_rows)
    blocks = np.arange(len(run)) // 5 if repeated else None
    dependence = Dependence(Order(row, run, position), 4, blocks, centred_by_run=not repeated)

    average = np.eye(n_rows)[row].T / np.bincount(row)[:, None]
    lag = np.where(run[:, None] == run, np.abs(position[:, None] - position), 99)
    of_samples = [lag == 0, lag == 1, (lag == 2) + 0.5 * (lag == 3), (lag == 4) + 0.5 * (lag == 3)]
    of_samples += [blocks[:, None] == blocks] if repeated else []
    parts = [n_rows] if repeated else [length] * n_runs
    centre = scipy.linalg.block_diag(*(np.eye(size) - 1 / size for size in parts))
    patterns = [centre, *(centre @ average @ own @ average.T @ centre for own in of_samples)]
    patterns = np.array(patterns).reshape(len(patterns), -1).T
    x, y = (centre @ rng.normal(size=(n_rows, 2)).cumsum(0)).T
    covariance = (patterns @ np.linalg.lstsq(patterns, np.outer(y, y).ravel())[0]).reshape(n_rows, n_rows)

    present = torch.ones(n_rows, 2, dtype=torch.bool)
    profiles = dependence.profile(dependence.unit(torch.tensor(np.c_[x, y]), present))
    expected = x @ covariance @ x / (x @ x * (y @ y)) * (n_rows - len(parts))
    assert profiles.prod(1).sum().item() == pytest.approx(expected, rel=2e-3, abs=1e-3)


def test_many_trials_in_a_random_order_get_students_t():
    rng = np.random.default_rng(0)
    dependence = dependence_of(one_run(3000), None, [rng.normal(size=(3000, 100))])
    observed, predicted = rng.normal(size=(2, 3000, 20))
    observed[:7] = np.nan
    assert dependence.is_absent
    expected = scipy.stats.pearsonr(observed[7:], predicted[7:], alternative="greater").pvalue
    np.testing.assert_allclose(p_values(observed, predicted, dependence), expected, rtol=1e-3)


def test_missing_runs_faint_predictions_and_constants():
    rng = np.random.default_rng(1)
    observed, predicted = scipy.signal.lfilter([1], [1, -0.7], rng.normal(size=(2, 400, 30)), axis=1)
    rows = np.arange(400)
    both = Dependence(Order(rows, rows // 200, rows % 200), 30, centred_by_run=True)
    alone = p_values(observed[:200], predicted[:200], Dependence(one_run(200), 30, centred_by_run=True))
    observed[200:] = np.nan
    np.testing.assert_allclose(p_values(observed, 1e-25 * predicted, both), alone, rtol=0.02)
    assert np.isnan(p_values(observed, 0 * predicted, both)).all()
    assert np.isnan(p_values(observed * np.nan, predicted, both)).all()


def test_a_good_prediction_has_no_floor_on_its_p():
    rng = np.random.default_rng(2)
    noise, predicted = scipy.signal.lfilter([1], [1, -0.7], rng.normal(size=(2, 300, 50)), axis=1)
    assert np.median(p_values(predicted + noise, predicted, dependence_of(one_run(300), 2, []))) < 1e-12


def test_blocks_are_found_from_the_features_and_end_with_their_run():
    kinds = np.repeat([0, 1, 2, 2, 3, 0, 1, 3], 9)
    rows = np.arange(72)
    features = np.eye(4)[kinds] + 0.1 * np.random.default_rng(0).normal(size=(72, 4))
    blocks = find_blocks(Order(rows, rows // 27, rows % 27), Likeness(features))
    assert blocks.tolist() == (rows // 9).tolist()
