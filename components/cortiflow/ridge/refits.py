"""The weights of a model of one band, averaged over delays, at penalties that were chosen before."""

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
    grid: Grid
    design: Matrix
    """The (samples, delays × features) training regressors."""
    n_delays: int
    memory: int = 4 * _MOST_MAP_BYTES
    """The budget in bytes, of which a jackknife's maps may take a quarter."""

    def on_components(self, band: Components, folds: list[Fold]) -> "Refits":
        """Prepare refits on all rows, and without each of some folds.

        Parameters
        ----------
        band : Components
            Of all training rows.
        folds : list of Fold
            It may be empty.
        """
        return self._refits(band, folds, self.design, slice(None))

    def on_rows(self, rows: Any, device: torch.device) -> "Refits":
        """Prepare a refit on only some rows, which are decomposed anew.

        Parameters
        ----------
        rows : array of int, shape (rows,)
        device : torch.device
        """
        design = self.design[:, :][rows]
        return self._refits(decompose(design, True, device), [], design, rows)

    def _refits(self, band: Components, folds: list[Fold], design: Matrix, rows: Any) -> "Refits":
        solver = build_solver(self.form, band, folds, self.grid, exact=True)
        to_features = solver.band.mean_axes(design, self.n_delays)
        jackknife = KernelJackknife.of(solver, to_features, min(_MOST_MAP_BYTES, self.memory // 4))
        return Refits(jackknife or solver, to_features, rows)


@dataclass(frozen=True)
class Refits:
    """Refits one band on one set of rows, for any targets."""

    solver: Solver[Any]
    to_features: Tensor
    """(features, components)."""
    rows: Any
    """An index of the training rows that it uses."""

    def refit(self, responses: Any, penalties: Any) -> tuple[list[Any], list[Any]]:
        """Refit some targets.

        Parameters
        ----------
        responses : array of shape (samples, targets)
            Of all training rows.
        penalties : array of shape (bands, targets)

        Returns
        -------
        weights : list of array of shape (targets, features)
            Averaged over delays; from all its rows, and then without each fold. NaN for a target that is constant.
        accuracies : list of array of shape (targets,)
            For each fold, the band's cross-validated split R² on the other folds.
        """
        own = responses[self.rows]
        folds = [None, *range(len(self.solver.folds))]
        found = self.to_features.new_full((len(folds), responses.shape[1], len(self.to_features)), torch.nan)
        rotated = isinstance(self.solver, KernelJackknife)
        for fold, targets, coefs in refit_pieces(self.solver, own, penalties[0], folds):
            found[folds.index(fold), targets] = coefs.T if rotated else matmul(coefs.T, self.to_features.T)
        accuracies = cv_r2_without_folds(self.solver, own, penalties[0]) if self.solver.folds else found[:0]
        return list(np.asarray(found.cpu())), list(np.asarray(accuracies.cpu()))
