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
    band: int
    n_delays: int
    memory: int = 4 * _MOST_MAP_BYTES
    """The budget in bytes, of which a jackknife's maps may take a quarter."""

    def on_components(self, bands: list[Components], folds: list[Fold]) -> "Refits":
        """On all rows, and without each of `folds`."""
        return self._refits(bands, folds, self.designs[self.band], slice(None))

    def on_rows(self, rows: Any, device: torch.device) -> "Refits":
        designs = [design[:, :][rows] for design in self.designs]
        return self._refits([decompose(design, True, device) for design in designs], [], designs[self.band], rows)

    def _refits(self, bands: list[Components], folds: list[Fold], design: Matrix, rows: Any) -> "Refits":
        solver = build_solver(self.form, bands, folds, self.grids, exact=True)
        to_features = solver.bands[self.band].mean_axes(design, self.n_delays)
        jackknife = KernelJackknife.of(solver, self.band, to_features, min(_MOST_MAP_BYTES, self.memory // 4))
        return Refits(jackknife or solver, self.band, to_features, rows)


@dataclass(frozen=True)
class Refits:
    solver: Solver[Any]
    band: int
    to_features: Tensor
    """(features, components)."""
    rows: Any

    def weights(self, responses: Any, penalties: Any) -> list[Any]:
        """(targets, features) from all rows, then without each fold; NaN for a target that is constant."""
        folds = [None, *range(len(self.solver.folds))]
        found = self.to_features.new_full((len(folds), responses.shape[1], len(self.to_features)), torch.nan)
        rotated = isinstance(self.solver, KernelJackknife)
        for fold, targets, coefs in refit_pieces(self.solver, responses[self.rows], penalties, folds):
            found[folds.index(fold), targets] = (
                coefs[0].T if rotated else matmul(coefs[self.band].T, self.to_features.T)
            )
        return list(np.asarray(found.cpu()))

    def accuracies(self, responses: Any, penalties: Any) -> list[Any]:
        """(targets,) for each fold: the band's cross-validated split R² on the other folds."""
        if not self.solver.folds:
            return []
        return list(np.asarray(cv_r2_without_folds(self.solver, responses[self.rows], penalties)[:, self.band].cpu()))
