"""Refitting from features and penalties alone, against the normal equations in float64."""

import numpy as np
import pytest
import torch

from cortiflow.ridge.fitting import refit_tile, solver_at

CPU = torch.device("cpu")


@pytest.mark.parametrize("n_distinct", [1, 12])
@pytest.mark.parametrize("widths", [(5,), (90,), (6, 4), (90, 4), (4, 90), (70, 80), (5, 4, 3), (70, 4, 80)])
def test_any_penalties_are_refitted(widths, n_distinct, monkeypatch):
    """They lie on no grid, so a release's way of choosing candidates does not matter."""
    monkeypatch.setattr("cortiflow.ridge.forms.WIDEST_NARROW_BAND", 10)
    rng = np.random.default_rng(0)
    bands = [rng.normal(3, 1, size=(50, width)) for width in widths]
    y = rng.normal(size=(50, 12)).astype(np.float32)
    penalties = np.tile(10 ** rng.uniform(-1, 4, size=(len(widths), n_distinct)), 12 // n_distinct)
    solver = solver_at(bands, penalties, CPU, 1 << 30)
    coefs = refit_tile(solver, y, penalties)
    found = np.vstack([band.weights(own, x) for band, own, x in zip(solver.bands, coefs, bands, strict=True)])
    x = np.hstack(bands) - np.hstack(bands).mean(0)
    for target, own in enumerate(penalties.T):
        expected = np.linalg.solve(x.T @ x + np.diag(np.repeat(own, widths)), x.T @ y[:, target])
        np.testing.assert_allclose(found[:, target], expected, atol=1e-5)


def test_targets_may_all_lack_data():
    nothing = np.full((2, 3), np.nan)
    solver = solver_at([np.eye(6), np.eye(6)[:, :2]], nothing, CPU, 1 << 30)
    assert all(band.isnan().all() for band in refit_tile(solver, np.full((6, 3), np.nan), nothing))
