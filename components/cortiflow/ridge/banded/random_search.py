"""himalaya's random search (Dupré la Tour et al., 2022), for repeating an analysis that used it.

It tries a fixed sample of ratios between the bands on every target, each at every size. Dividing band j by √d_j turns
its penalty α d_j into α, which is how himalaya takes a ratio.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from cortiflow.array_types import Floats, Integers
from cortiflow.compute.linalg import matmul
from cortiflow.compute.tiles import Matrix, tile_width
from cortiflow.ridge.banded.bands import Band
from cortiflow.ridge.banded.costs import FEWEST_RATIOS
from cortiflow.ridge.banded.system import System
from cortiflow.ridge.grid import Grid

_SWITCHED_OFF = 1e-6


def sampled_candidates(grids: Sequence[Grid]) -> Floats:
    """The candidates, as (ratios, sizes, bands). The sizes ascend as the longest grid does.

    Two bands get evenly spaced log ratios. More get: all equal, each alone, each left out, and Dirichlet draws.

    Parameters
    ----------
    grids : sequence of array of shape (penalties,)
        One per band.
    """
    n_bands = len(grids)
    if n_bands == 2:
        ratios = 10.0 ** np.linspace(-4.5, 4.5, FEWEST_RATIOS - 1)
        weights = np.stack([ratios, np.ones_like(ratios)], axis=1)
    else:
        alone = np.eye(n_bands)
        n_draws = max(FEWEST_RATIOS - 1 - 2 * n_bands, 2 * n_bands)
        draws = np.random.default_rng(0).dirichlet(np.full(n_bands, 0.5), n_draws)
        weights = np.vstack([np.ones(n_bands), alone, 1 - alone, draws])
    weights = np.maximum(weights / weights.max(axis=1, keepdims=True), _SWITCHED_OFF)
    smallest = np.array([grid[0] for grid in grids])
    longest = max(grids, key=len)
    return np.asarray((smallest / weights)[:, None] * (longest / longest[0])[:, None])


def random_search(system: System, features: Sequence[Matrix], candidates: Floats, y: Tensor, memory: float) -> Integers:
    """Each target's best candidate, counted through the ratios in turn.

    Parameters
    ----------
    system : System
    features : sequence of array of shape (samples, features)
        One per band.
    candidates : array of shape (ratios, sizes, bands)
    y : tensor of shape (samples, targets)
    memory : float
        The budget in bytes.
    """
    from himalaya.kernel_ridge import solve_multiple_kernel_ridge_random_search
    from himalaya.ridge import solve_group_ridge_random_search

    n_samples = len(y)
    directions = candidates[:, 0]
    unit = directions.min(0)
    scaled = list(map(_blocks_at_unit_penalty, system.bands, features, unit))
    everything = np.arange(n_samples)
    held = [fold.held.cpu().numpy() for fold in system.folds]
    most_held = max(map(len, held))
    n_alphas = tile_width(memory / 4, 12 * most_held * n_samples, candidates.shape[1])
    options = {
        "n_iter": y.new_tensor(unit / directions),
        "alphas": y.new_tensor(candidates[0, :, 0] / candidates[0, 0, 0]),
        "cv": [(np.delete(everything, rows), rows[: f.n_test]) for rows, f in zip(held, system.folds, strict=True)],
        "fit_intercept": system.centred,
        "n_alphas_batch": n_alphas,
        "n_targets_batch": tile_width(memory / 4, 16 * (n_alphas * most_held + n_samples), 4096),
        "progress_bar": False,
    }
    with _backend("torch_cuda" if y.is_cuda else "torch"):
        if sum(x.shape[1] for x in features) < n_samples - most_held:
            bands = [torch.cat(list(blocks), dim=1) for blocks in scaled]
            found = solve_group_ridge_random_search(bands, y, return_weights=False, **options)
        else:
            kernels = y.new_zeros(len(scaled), n_samples, n_samples)
            for kernel, blocks in zip(kernels, scaled, strict=True):
                for block in blocks:
                    kernel += matmul(block, block.T)
            # It fits an intercept only when asked for the dual weights.
            weights = "dual" if system.centred else None
            found = solve_multiple_kernel_ridge_random_search(kernels, y, return_weights=weights, **options)
    chosen = found[0].cpu().double().T
    return torch.cdist(chosen, chosen.new_tensor(np.log(unit / np.vstack(list(candidates))))).argmin(1).numpy()


def _blocks_at_unit_penalty(band: Band, features: Matrix, penalty: float) -> Iterator[Tensor]:
    for _, block in band.blocks(features):
        yield block.mul_((band.variance / penalty) ** 0.5).float()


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
