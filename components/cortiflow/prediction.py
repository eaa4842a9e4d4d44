"""Weights and predictions of a finished fit. Neither is stored: both follow from its factors and penalties."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from cortiflow.array_types import Floats, Integers
from cortiflow.compute.device import choose_device, to_tensor
from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import Progress, read_ahead, tiles
from cortiflow.data.model import column
from cortiflow.design.regressors import delayed, scaled
from cortiflow.errors import InputError
from cortiflow.ridge.fitting import refit_tile
from cortiflow.ridge.packing import load_solver
from cortiflow.store.artifact import Artifact
from cortiflow.task import TARGET_CHUNK


class StoredFit:
    def __init__(
        self, factors: Artifact, designs: list[Artifact], responses: Artifact, stats: Artifact, device: str
    ) -> None:
        self._device = choose_device(device)
        self._designs = designs
        self._responses: Any = responses.array("train")
        self._solver = load_solver(factors, self._device)
        self._penalties = column(stats.table("bands"), "alpha").reshape(len(designs), -1)

    def weights(self, targets: Integers) -> list[Floats]:
        """For each band, (targets, regressors)."""
        designs = [design.array("train") for design in self._designs]
        weights = [np.empty((len(targets), design.shape[1]), np.float32) for design in designs]
        for part in tiles(len(targets), 4 * TARGET_CHUNK):
            coefs = refit_tile(
                self._solver, self._responses.oindex[:, targets[part]], self._penalties[:, targets[part]]
            )
            for values, band, coef, design in zip(weights, self._solver.bands, coefs, designs, strict=True):
                values[part] = band.weights(coef, design).T.cpu()
        return list(weights)

    def predict(self, features: Sequence[Any], delays: list[int], progress: Progress) -> Floats:
        """(rows, targets) from each band's unscaled (rows, features). With delays, the rows are one run."""
        projected = [
            band.project(_regressors(values, design, delays), design.array("train"))
            for band, values, design in zip(self._solver.bands, features, self._designs, strict=True)
        ]
        if len({len(rows) for rows in projected}) > 1:
            raise InputError(f"the feature spaces have different numbers of rows: {[len(rows) for rows in projected]}.")
        found = np.empty((len(projected[0]), self._responses.shape[1]), np.float32)
        mixtures: dict[float, torch.Tensor] = {}
        for part, block in read_ahead(
            lambda t: self._responses[:, t], tiles(found.shape[1], 2 * TARGET_CHUNK), progress
        ):
            y = to_tensor(block, self._device)
            penalties = self._penalties[:, part]
            if len(projected) == 1 and len(found) < projected[0].shape[1]:
                signal = self._few_rows(projected[0], y - y.mean(0), penalties[0], mixtures)
            else:
                coefs = refit_tile(self._solver, y, penalties)
                signal = torch.stack([matmul(*pair) for pair in zip(projected, coefs, strict=True)]).sum(0)
            found[:, part] = (signal + y.mean(0)).cpu()
        return found

    def _few_rows(
        self, projected: torch.Tensor, y: torch.Tensor, penalties: Floats, mixtures: dict[float, torch.Tensor]
    ) -> torch.Tensor:
        """With one band, a prediction is a weighted sum of training responses, whose weights need only the penalty."""
        band = self._solver.bands[0]
        signal = y.new_full((len(projected), y.shape[1]), torch.nan)
        for penalty in np.unique(penalties[np.isfinite(penalties)]):
            if penalty not in mixtures:
                shrinkage = (band.spectrum.sqrt() / (band.spectrum + penalty)).to(projected.dtype)
                mixtures[penalty] = matmul(projected * shrinkage, band.vectors.T).to(y.dtype)
            targets = torch.as_tensor(np.flatnonzero(penalties == penalty), device=y.device)
            signal[:, targets] = matmul(mixtures[penalty], y[:, targets])
        return signal


def _regressors(features: Any, design: Artifact, delays: list[int]) -> Floats:
    values = np.asarray(features, np.float32)
    (mean, deviation) = np.asarray(design.array("scaling")[:])
    if values.ndim != 2 or values.shape[1] != len(mean):
        raise InputError(f"the features have shape {values.shape}, but the model was fitted to {len(mean)} columns.")
    return np.hstack(delayed(scaled(values, mean, deviation).astype(np.float32), np.arange(len(values)), delays))
