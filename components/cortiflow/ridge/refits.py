"""One band's weights on its features, averaged over delays, at penalties that were chosen before."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import Matrix
from cortiflow.ridge.components import Components, decompose
from cortiflow.ridge.fitting import build_solver, cv_r2_without_folds, refit_pieces
from cortiflow.ridge.folds import Fold
from cortiflow.ridge.forms import Form
from cortiflow.ridge.grid import Grid
from cortiflow.ridge.kernel_jackknife import KernelJackknife
from cortiflow.ridge.solver import Solver

_MOST_MAP_BYTES = 512 << 20


@dataclass(frozen=True)
class Refitting:
    """What all refits of one model share."""

    form: Form
    grids: list[Grid]
    designs: Sequence[Matrix]
    """Each band's (samples, delays × features) training regressors."""
    band: int
    """Whose weights are wanted."""
    n_delays: int
    memory: int = 4 * _MOST_MAP_BYTES
    """The budget in bytes, of which a jackknife's maps may take a quarter."""

    def on_components(self, bands: list[Components], folds: list[Fold]) -> "Refits":
        """Prepare refits on all rows, and without each of some folds.

        Parameters
        ----------
        bands : list of Components
            Of all training rows.
        folds : list of Fold
            It may be empty.
        """
        return self._refits(bands, folds, self.designs[self.band], slice(None))

    def on_rows(self, rows: Any, device: torch.device) -> "Refits":
        """Prepare a refit on only some rows, which are decomposed anew.

        Parameters
        ----------
        rows : array of int, shape (rows,)
        device : torch.device
        """
        designs = [design[:, :][rows] for design in self.designs]
        return self._refits([decompose(design, True, device) for design in designs], [], designs[self.band], rows)

    def _refits(self, bands: list[Components], folds: list[Fold], design: Matrix, rows: Any) -> "Refits":
        solver = build_solver(self.form, bands, folds, self.grids, exact=True)
        to_features = solver.bands[self.band].mean_axes(design, self.n_delays)
        jackknife = KernelJackknife.of(solver, to_features, min(_MOST_MAP_BYTES, self.memory // 4))
        return Refits(jackknife or solver, self.band, to_features, rows)


@dataclass(frozen=True)
class Refits:
    """Refits one band on one set of rows, for any targets."""

    solver: Solver[Any]
    band: int
    to_features: Tensor
    """(features, components)."""
    rows: Any
    """An index of the training rows that it uses."""

    def refit(self, responses: Any, penalties: Any) -> tuple[list[Any], list[Any]]:
        """What `weights` and `accuracies` give.

        Parameters
        ----------
        responses : array of shape (samples, targets)
            Of all training rows.
        penalties : array of shape (bands, targets)
        """
        return self.weights(responses, penalties), self.accuracies(responses, penalties)

    def weights(self, responses: Any, penalties: Any) -> list[Any]:
        """The band's weights, averaged over delays.

        Parameters
        ----------
        responses : array of shape (samples, targets)
            Of all training rows.
        penalties : array of shape (bands, targets)

        Returns
        -------
        list of array of shape (targets, features)
            From all its rows, and then without each fold. NaN for a target that is constant.
        """
        folds = [None, *range(len(self.solver.folds))]
        found = self.to_features.new_full((len(folds), responses.shape[1], len(self.to_features)), torch.nan)
        rotated = isinstance(self.solver, KernelJackknife)
        for fold, targets, coefs in refit_pieces(self.solver, responses[self.rows], penalties, folds):
            found[folds.index(fold), targets] = (
                coefs[0].T if rotated else matmul(coefs[self.band].T, self.to_features.T)
            )
        return list(np.asarray(found.cpu()))

    def accuracies(self, responses: Any, penalties: Any) -> list[Any]:
        """For each fold, the band's cross-validated split R² on the other folds.

        Parameters
        ----------
        responses : array of shape (samples, targets)
            Of all training rows.
        penalties : array of shape (bands, targets)

        Returns
        -------
        list of array of shape (targets,)
        """
        if not self.solver.folds:
            return []
        return list(np.asarray(cv_r2_without_folds(self.solver, responses[self.rows], penalties)[:, self.band].cpu()))
