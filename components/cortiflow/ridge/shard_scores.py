"""Scoring fits on the test rows, and writing a shard's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from cortiflow.array_types import Integers
from cortiflow.compute.device import to_tensor
from cortiflow.compute.linalg import matmul
from cortiflow.ridge.artifacts import BandScores, FitShard, ShardScores
from cortiflow.ridge.grid import Grid
from cortiflow.ridge.standardised import TileFit
from cortiflow.stats.scores import correlation, finite, n_present, split_r2


class ShardTables:
    """The scores of some consecutive targets, filled in any order. Those that are never fitted have no data.

    Parameters
    ----------
    targets : slice
    test_samples : list of tensor of shape (test rows, coefficients)
        One per band.
    """

    def __init__(self, targets: slice, test_samples: list[Tensor]) -> None:
        self._targets = np.arange(targets.start, targets.stop)
        self._test_samples = test_samples
        self._r = np.full(len(self._targets), np.nan)
        self._n_test = np.zeros(len(self._targets), np.int64)
        self._r2, self._cv_r2, self._alpha = np.full((3, len(test_samples), len(self._targets)), np.nan)

    def add(self, targets: Integers, fit: TileFit, responses: Any) -> Any:
        """Score some targets.

        Parameters
        ----------
        targets : array of int
        fit : TileFit
        responses : array of shape (test rows, targets)

        Returns
        -------
        array of shape (test rows, targets)
            Their predictions, without the intercept, which would round them away.
        """
        observed = to_tensor(responses, fit.mean.device)
        parts = [matmul(x, coefs) for x, coefs in zip(self._test_samples, fit.coefs, strict=True)]
        signal = torch.stack(parts).sum(0)
        places = targets - self._targets[0]
        self._r[places] = correlation(observed, signal).cpu()
        self._n_test[places] = n_present(finite(observed)).cpu()
        self._r2[:, places] = split_r2(observed, parts, fit.mean).cpu()
        self._cv_r2[:, places] = fit.cv_r2.cpu()
        self._alpha[:, places] = fit.penalties.cpu()
        return signal.cpu().numpy()

    def write(self, grids: Sequence[Grid], output: FitShard) -> None:
        """Store the tables.

        Parameters
        ----------
        grids : sequence of array of shape (penalties,)
            What each band searched.
        output : FitShard
        """
        output.n_targets.write(len(self._targets))
        output.scores.write(ShardScores(self._targets, self._r, self._n_test, self._r2.sum(0), self._cv_r2.sum(0)))
        bands = []
        for band, (grid, r2, cv_r2, alpha) in enumerate(zip(grids, self._r2, self._cv_r2, self._alpha, strict=True)):
            at_edge = pa.array((alpha < grid[0] * 1.001) | (alpha > grid[-1] * 0.999), mask=np.isnan(alpha))
            bands.append(BandScores(np.full(len(alpha), band), self._targets, r2, cv_r2, alpha, at_edge).to_table())
        output.bands.write_arrow(pa.concat_tables(bands))
