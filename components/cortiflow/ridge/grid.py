"""Which penalties are tried."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cortiflow.errors import InputError

Grid = NDArray[np.float64]

# Powers of ten of a band's total variance. A penalty of k times that variance suits a target whose
# noise is k times its signal. All lie on one lattice, so that few ratios cover two bands' grid.
_ONE_BAND = np.arange(-3, 7, 0.5)
_WIDER_OF_TWO = np.array([-3, -2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 7])
_NARROWER_OF_TWO = np.arange(-3, 7.5, 0.5)
_FEWEST_SAMPLED_RAYS = 20
_SWITCHED_OFF = 1e-6
_SAME_RATIO = 1e-9  # as a difference of logarithms


class Ray(NamedTuple):
    """Candidates with one ratio between bands: band j's penalty is `multiplier * direction[j]`."""

    direction: Grid
    """(bands,): the ray's smallest candidate."""
    multipliers: Grid
    """(sizes,), ascending from 1."""


def penalty_grids(alphas: Any, widths: Sequence[int], variances: Sequence[float]) -> list[Grid]:
    """The penalties to try for each band.

    Parameters
    ----------
    alphas : None, array of shape (penalties,), or such an array per band
        None gives multiples of each band's variance.
    widths : sequence of int
        Each band's number of features.
    variances : sequence of float
        Each band's, summed over its features.

    Returns
    -------
    list of array of shape (penalties,)
        Ascending, and without repeats.
    """
    if alphas is None:
        exponents = [_ONE_BAND] * len(widths)
        if len(widths) == 2:
            exponents = [_NARROWER_OF_TWO] * 2
            exponents[int(np.argmax(widths))] = _WIDER_OF_TWO
        return [(scale or 1.0) * 10.0**powers for scale, powers in zip(variances, exponents, strict=True)]
    per_band = np.iterable(alphas) and any(np.ndim(grid) for grid in alphas)
    grids = [np.unique(np.array(np.asarray(grid), float)) for grid in (alphas if per_band else [alphas])]
    if per_band and len(grids) != len(widths):
        raise InputError(f"alphas has {len(grids)} grids for {len(widths)} bands.")
    if not all(len(grid) and grid[0] > 0 and np.isfinite(grid[-1]) for grid in grids):
        raise InputError(f"alphas must be finite numbers above zero, not {alphas!r}.")
    return grids if per_band else grids * len(widths)


def all_combinations(grids: Sequence[Grid]) -> Grid:
    """Every choice of one penalty per band, as (candidates, bands). The last band varies fastest.

    Parameters
    ----------
    grids : sequence of array of shape (penalties,)
    """
    return np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1).reshape(-1, len(grids))


def rays(grids: Sequence[Grid]) -> list[Ray]:
    """The whole grid of one or two bands, grouped by ratio; for more bands, `sampled_rays`.

    Parameters
    ----------
    grids : sequence of array of shape (penalties,)
        One per band.
    """
    return sampled_rays(grids) if len(grids) > 2 else rays_through(all_combinations(grids))


def rays_through(candidates: Grid) -> list[Ray]:
    """Group candidates by the ratios between their bands' penalties.

    Parameters
    ----------
    candidates : array of shape (candidates, bands)
        Distinct, and ascending in the first band.
    """
    ratios = np.log(candidates / candidates[:, :1])
    remaining = np.argsort(ratios[:, -1], kind="stable")
    found = []
    while len(remaining):
        on_ray = np.abs(ratios[remaining] - ratios[remaining[0]]).max(1) <= _SAME_RATIO
        members = candidates[np.sort(remaining[on_ray])]
        found.append(Ray(members[0], members[:, 0] / members[0, 0]))
        remaining = remaining[~on_ray]
    return found


def sampled_rays(grids: Sequence[Grid]) -> list[Ray]:
    """A fixed sample of ratios between bands: all equal, each alone, each left out, and Dirichlet draws.

    Two bands get evenly spaced log ratios instead.

    Parameters
    ----------
    grids : sequence of array of shape (penalties,)
        One per band. Every ray has the sizes of the longest.
    """
    n_bands = len(grids)
    if n_bands == 2:
        ratios = 10.0 ** np.linspace(-4.5, 4.5, _FEWEST_SAMPLED_RAYS - 1)
        weights = np.stack([ratios, np.ones_like(ratios)], axis=1)
    else:
        alone = np.eye(n_bands)
        n_draws = max(_FEWEST_SAMPLED_RAYS - 1 - 2 * n_bands, 2 * n_bands)
        draws = np.random.default_rng(0).dirichlet(np.full(n_bands, 0.5), n_draws)
        weights = np.vstack([np.ones(n_bands), alone, 1 - alone, draws])
    weights = np.maximum(weights / weights.max(axis=1, keepdims=True), _SWITCHED_OFF)
    smallest = np.array([grid[0] for grid in grids])
    longest = max(grids, key=len)
    return [Ray(smallest / weight, longest / longest[0]) for weight in weights]


def candidates_along(some_rays: Sequence[Ray]) -> Grid:
    """The penalties of each ray in turn, as (candidates, bands).

    Parameters
    ----------
    some_rays : sequence of Ray
    """
    return np.vstack([np.outer(ray.multipliers, ray.direction) for ray in some_rays])
