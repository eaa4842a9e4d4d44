"""The short cuts that one band takes at sizes above those of the brute-force tests."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold

import brute_force
from cortiflow.compute.device import to_tensor
from cortiflow.compute.linalg import add_lower_gram, eigh
from cortiflow.ridge import RidgeCV
from cortiflow.ridge.components import decompose_kernel
from cortiflow.ridge.filters import choose_anchors
from cortiflow.ridge.fitting import factorize, refit_tile
from cortiflow.ridge.folds import make_folds

CPU = torch.device("cpu")


def steep_features(n, floor):
    """The kernel's eigenvalues fall as 1/rank, down to about `floor` of their mean."""
    rng = np.random.default_rng(0)
    variances = 1 / np.arange(1, 301)
    steep = rng.normal(size=(n, 300)) * (variances / variances.sum()) ** 0.5
    return np.hstack([steep, np.diag(rng.uniform(floor, 2 * floor, n) ** 0.5)])


def test_float32_eigenvalues_are_accurate_at_both_ends():
    x = steep_features(1500, 0.1)
    kernel = torch.from_numpy(x @ x.T)
    values, vectors = (found.double() for found in eigh(kernel.float().tril()))
    np.testing.assert_allclose(values, np.linalg.eigvalsh(kernel), rtol=4e-5)
    probes = torch.from_numpy(np.random.default_rng(1).normal(size=(1500, 4)))
    solved = vectors @ (vectors.T @ probes / values[:, None])
    assert (kernel @ solved - probes).norm() < 1e-4 * probes.norm()


def test_float32_eigenvectors_of_a_matrix_that_needs_no_reflection():
    values, vectors = eigh(torch.arange(1500.0).diag())
    assert values.tolist() == list(range(1500))
    assert torch.equal(vectors.abs(), torch.eye(1500))


@pytest.mark.parametrize(("floor", "dtype"), [(0.1, torch.float32), (0.02, torch.float64)])
def test_only_a_well_conditioned_kernel_is_decomposed_in_float32(floor, dtype):
    x = steep_features(2000, floor)
    assert decompose_kernel(x @ x.T, True, CPU).vectors.dtype == dtype


@pytest.mark.parametrize(("intercept", "quick"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_kernel_at_the_limit_of_float32_keeps_the_accuracy(intercept, quick, monkeypatch):
    for module in ("kernel", "filters"):
        monkeypatch.setattr(f"cortiflow.ridge.{module}.quick_dtype", lambda device: quick)
    n, rng = 2000, np.random.default_rng(2)
    x = steep_features(n + 50, 0.1)
    y = x[:n, :300] @ rng.normal(size=(300, 24)) + x[:n, 300:] @ rng.normal(size=(n + 50, 24)) * rng.uniform(0, 1, 24)
    y += np.logspace(-3, 1.3, 24) * rng.normal(size=y.shape)
    kernel, alphas, splits = x @ x[:n].T, np.array([1e-4, 0.1, 1, 10, 1e3, 1e4, 1e5]), list(KFold(2).split(y))
    model = RidgeCV(alphas, cv=splits, kernel="precomputed", fit_intercept=intercept, device="cpu").fit(kernel[:n], y)

    def predicted(train, new, alpha, y):
        """A direct solve, with the intercept as a border of the kernel."""
        system = np.pad(
            kernel[np.ix_(train, train)] + alpha * np.eye(len(train)), (0, intercept * 1), constant_values=1
        )
        system[-1, -1] *= not intercept
        dual = np.linalg.solve(system, np.pad(y[train], [(0, intercept * 1), (0, 0)]))
        return kernel[np.ix_(new, train)] @ dual[: len(train)] + intercept * dual[-1]

    losses = np.array([sum(((y[b] - predicted(a, b, alpha, y)) ** 2).sum(0) for a, b in splits) for alpha in alphas])
    reached = losses[np.searchsorted(alphas, 0.999 * model.best_alphas_), np.arange(24)]
    np.testing.assert_array_less(reached, losses.min(0) * (1 + 1e-4))
    np.testing.assert_allclose(1 - model.cv_r2_, reached / (n * y.var(0)), rtol=1e-4)
    found = model.predict(kernel[n:])
    for alpha in np.unique(model.best_alphas_):
        own = model.best_alphas_ == alpha
        expected = predicted(np.arange(n), np.arange(n, n + 50), alpha, y[:, own])
        assert (np.linalg.norm(found[:, own] - expected, axis=0) < 1e-4 * y[:, own].std(0) * 50**0.5).all()


@settings(max_examples=30)
@given(lowest=st.sampled_from([0, 1e-6, 0.01, 1]), highest=st.floats(1, 1e4), count=st.integers(1, 120))
def test_anchors_combine_to_every_filter(lowest, highest, count):
    penalties = torch.logspace(-3, 7, count, dtype=torch.float64)
    anchors = choose_anchors(penalties, lowest, highest, 1.0)
    spectrum = torch.from_numpy(np.geomspace(lowest or 1e-12, highest, 1000))
    filters = penalties[:, None] / (spectrum + penalties[:, None])
    np.testing.assert_allclose(anchors.weights @ filters[anchors.places], filters, rtol=1.2e-4)
    np.testing.assert_allclose(anchors.weights.sum(1), 1)
    assert len(anchors.places) <= 35


def test_a_fold_s_refit_at_penalties_between_the_anchors():
    rng = np.random.default_rng(3)
    x, y, alphas = rng.normal(size=(60, 90)), rng.normal(size=(60, 40)), np.logspace(0, 5, 40)
    splits = list(KFold(3).split(y))
    solver = factorize(x, make_folds(splits, 60, CPU), alphas, fit_intercept=True, device=CPU, memory=1 << 30)[0]
    assert len(solver.anchors) < 20
    found = solver.band.weights(refit_tile(solver, y, alphas, 1), x).numpy()
    expected = brute_force.solve_each([x[splits[1][0]]], y[splits[1][0]], alphas[None])[0]
    assert (np.linalg.norm(found - expected, axis=0) < 1e-4 * np.linalg.norm(expected, axis=0)).all()


def test_a_mean_near_zero_keeps_its_digits():
    rng = np.random.default_rng(4)
    y = rng.normal(size=(3000, 20))
    y = (y - y.mean(0) + 1e-5).astype(np.float32)
    model = RidgeCV([1e30], cv=2).fit(rng.normal(size=(3000, 2)), y)
    np.testing.assert_allclose(model.intercept_, y.mean(0, dtype=float), rtol=1e-6)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_lower_gram(dtype):
    rows = np.random.default_rng(0).normal(size=(90, 700)).T
    found = add_lower_gram(torch.ones(700, 700, dtype=dtype), torch.from_numpy(rows).to(dtype))
    np.testing.assert_allclose(found.tril(), np.tril(1 + rows @ rows.T), atol=1e-4)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_slice_reaches_the_device_whole(order, device):
    values = np.arange(3001 * 9000, dtype=np.int32).view(np.float32).reshape(3001, 9000, order=order)[:, 7:-3]
    assert np.array_equal(to_tensor(values, torch.device(device)).cpu().numpy().view(np.int32), values.view(np.int32))
