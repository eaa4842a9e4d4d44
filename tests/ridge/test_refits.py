"""One band's delay-averaged weights, on all rows and without each fold, against direct solves."""

import numpy as np
import pytest
import torch
from sklearn.model_selection import KFold

from cortiflow.ridge.components import decompose
from cortiflow.ridge.folds import make_folds
from cortiflow.ridge.refits import Refitting


@pytest.mark.parametrize(
    ("form", "widths", "band"),
    [
        ("kernel", [90], 0),
        ("kernel", [90, 6], 0),
        ("kernel", [6, 90], 1),
        ("kernel", [90, 6], 1),
        ("kernel", [20, 6], 0),
        ("primal", [20, 6], 0),
    ],
)
def test_against_direct_solves(form, widths, band, device):
    rng, on = np.random.default_rng(0), torch.device(device)
    bands = [rng.normal(size=(60, width)) for width in widths]
    y = sum(x @ rng.normal(size=(x.shape[1], 9)) for x in bands) + rng.normal(size=(60, 9)) + 5
    grids, splits = [np.array([3.0, 30, 300])] * len(widths), list(KFold(4, shuffle=True, random_state=0).split(y))
    penalties = rng.choice(grids[0], (len(widths), 9))
    refitting = Refitting(form, grids, bands, band, 2)
    refits = refitting.on_components([decompose(x, True, on) for x in bands], make_folds(splits, 60, on))
    for found, rows in zip(refits.weights(y, penalties), [slice(None), *(train for train, _ in splits)], strict=True):
        x, start = np.hstack(bands)[rows] - np.hstack(bands)[rows].mean(0), sum(widths[:band])
        for target in range(9):
            weights = np.linalg.solve(x.T @ x + np.diag(penalties[:, target].repeat(widths)), x.T @ y[rows, target])
            expected = weights[start : start + widths[band]].reshape(2, -1).mean(0)
            np.testing.assert_allclose(found[target], expected, atol=1e-4 * np.abs(expected).max())
