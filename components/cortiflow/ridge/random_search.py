"""Band structures with no fast path: himalaya searches a sample of ratios between the bands.

Dividing band j by √d_j turns its penalty α d_j into α. Along one ray d, banded ridge is therefore plain ridge on the
scaled bands side by side, and dividing its weights by √d_j gives the bands' own. himalaya scores each ray's sizes
(Dupré la Tour et al., 2022), and the kernel form refits the targets of each ray that was chosen.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import no_progress, tile_width
from cortiflow.ridge.components import Components, decompose
from cortiflow.ridge.folds import Fold
from cortiflow.ridge.grid import Ray, candidates_along
from cortiflow.ridge.kernel import kernel_solver
from cortiflow.ridge.solver import Refit, Solver, along_rays


@dataclass(frozen=True)
class HimalayaSolver(Solver[Tensor]):
    """The form `himalaya`. Its only factors are the bands' components, so every tile repeats its eigenproblems."""

    directions: Tensor
    """(rays, bands)."""
    multipliers: list[Tensor]
    """Per ray, (sizes,). A search needs the same ones on every ray."""

    def prepare(self, y: Tensor) -> Tensor:
        """See `Solver.prepare`."""
        return y

    def search(self, tile: Tensor, memory: int) -> tuple[Tensor, Tensor]:
        """See `Solver.search`."""
        from himalaya.kernel_ridge import solve_multiple_kernel_ridge_random_search
        from himalaya.ridge import solve_group_ridge_random_search

        n_samples = len(tile)
        unit = self.directions.amin(0)
        bands = [self._scaled(band, scale) for band, scale in zip(self.bands, unit, strict=True)]
        everything = np.arange(n_samples)
        held = [fold.held.cpu().numpy() for fold in self.folds]
        most_held = max(map(len, held))
        n_alphas = tile_width(memory / 4, 12 * most_held * n_samples, len(self.multipliers[0]))
        options = {
            "n_iter": (unit / self.directions).float(),
            "alphas": self.multipliers[0].float(),
            "cv": [(np.delete(everything, h), h[: f.n_test]) for h, f in zip(held, self.folds, strict=True)],
            "fit_intercept": self.bands[0].centred,
            "n_alphas_batch": n_alphas,
            "n_targets_batch": tile_width(memory / 4, 16 * (n_alphas * most_held + n_samples), 4096),
            "progress_bar": False,
        }
        with _backend("torch_cuda" if tile.is_cuda else "torch"):
            if sum(band.shape[1] for band in bands) < n_samples - most_held:
                found = solve_group_ridge_random_search(bands, tile, return_weights=False, **options)
            else:
                kernels = torch.stack([matmul(band, band.T) for band in bands])
                # It fits an intercept only when asked for the dual weights.
                weights = "dual" if options["fit_intercept"] else None
                found = solve_multiple_kernel_ridge_random_search(kernels, tile, return_weights=weights, **options)
        log_penalties = unit.log() - found[0].to(unit).T
        choice = torch.cdist(log_penalties, self.candidates.log()).argmin(1)
        return -len(self.folds) * found[2].to(unit).amax(0), choice

    def refit(self, tile: Tensor, choice: Tensor, folds: Sequence[int | None]) -> Iterator[Refit]:
        """See `Solver.refit`."""
        numbers = [number for number in folds if number is not None]
        renumbered = [None if number is None else numbers.index(number) for number in folds]
        for ray, targets, along in along_rays(choice, [len(sizes) for sizes in self.multipliers]):
            direction = self.directions[ray]
            parts = [self._scaled(band, scale) for band, scale in zip(self.bands, direction, strict=True)]
            joined = torch.cat(parts, dim=1)
            used, index = along.unique(return_inverse=True)
            solver = kernel_solver(
                [decompose(joined, self.bands[0].centred, joined.device)],
                [self.folds[number] for number in numbers],
                [self.multipliers[ray][used].cpu().numpy()],
                no_progress,
                exact=True,
            )
            y = tile[:, targets].to(solver.wide.vectors.dtype)
            for refit in solver.refit(solver.prepare(y), index, renumbered):
                weights = solver.wide.weights(refit.coefs[0], joined).split([p.shape[1] for p in parts])
                coefs = [
                    (part[: len(band.spectrum)] / scale.sqrt()).to(tile.dtype)
                    for part, band, scale in zip(weights, self.bands, direction, strict=True)
                ]
                yield Refit(None if refit.fold is None else numbers[refit.fold], targets, coefs)

    @staticmethod
    def _scaled(band: Components, penalty: Tensor) -> Tensor:
        """The band with its penalty made 1; a band that is all constant becomes one column of zeros."""
        scores = band.scores() / float(penalty.sqrt())
        return scores if scores.shape[1] else scores.new_zeros(len(scores), 1)


@contextmanager
def _backend(name: str) -> Iterator[None]:
    """Himalaya's backend is process-wide, so leave it as the caller had it."""
    from himalaya.backend import get_backend, set_backend

    before = get_backend().name
    set_backend(name)
    try:
        yield
    finally:
        set_backend(before)


def himalaya_solver(bands: Sequence[Components], folds: list[Fold], searched: Sequence[Ray]) -> HimalayaSolver:
    """A solver of the form `himalaya`.

    Parameters
    ----------
    bands : sequence of Components
    folds : list of Fold
    searched : sequence of Ray
        The candidates.
    """
    like = bands[0].spectrum
    return HimalayaSolver(
        [band.astype(torch.float32) for band in bands],
        folds,
        like.new_tensor(candidates_along(searched)),
        like.new_tensor(np.stack([ray.direction for ray in searched])),
        [like.new_tensor(ray.multipliers) for ray in searched],
    )
