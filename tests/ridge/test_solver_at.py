"""Refitting from features and penalties alone, against the normal equations in float64."""

import numpy as np
import pytest
import torch

from cortiflow.ridge.banded.problem import banded_problem
from cortiflow.ridge.banded.refits import refitted_weights
from cortiflow.ridge.fitting import refit_tile, solver_at

CPU = torch.device("cpu")


def weights_at(bands, y, penalties):
    if len(bands) == 1:
        solver = solver_at(bands[0], penalties[0], CPU, 1 << 30)
        return solver.band.weights(refit_tile(solver, y, penalties[0]), bands[0]).numpy()
    problem = banded_problem(bands, [], device=CPU, memory=1 << 30, only_refits=True)
    return np.hstack(refitted_weights(problem, y, np.arange(y.shape[1]), penalties)).T


@pytest.mark.parametrize("n_distinct", [1, 12])
@pytest.mark.parametrize("widths", [(5,), (90,), (6, 4), (90, 4), (4, 90), (70, 80), (5, 4, 3), (70, 4, 80)])
def test_any_penalties_are_refitted(widths, n_distinct):
    """They lie on no grid, so a release's way of choosing candidates does not matter."""
    rng = np.random.default_rng(0)
    bands = [rng.normal(3, 1, size=(50, width)) for width in widths]
    y = rng.normal(size=(50, 12)).astype(np.float32)
    penalties = np.tile(10 ** rng.uniform(-1, 4, size=(len(widths), n_distinct)), 12 // n_distinct)
    found = weights_at(bands, y, penalties)
    x = np.hstack(bands) - np.hstack(bands).mean(0)
    for target, own in enumerate(penalties.T):
        expected = np.linalg.solve(x.T @ x + np.diag(np.repeat(own, widths)), x.T @ y[:, target])
        np.testing.assert_allclose(found[:, target], expected, atol=1e-5)


@pytest.mark.parametrize("n_bands", [1, 2])
def test_targets_may_all_lack_data(n_bands):
    bands = [np.eye(6), np.eye(6)[:, :2]][:n_bands]
    assert np.isnan(weights_at(bands, np.full((6, 3), np.nan), np.full((n_bands, 3), np.nan))).all()
