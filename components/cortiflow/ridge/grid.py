"""Which penalties are tried."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.errors import InputError

Grid = NDArray[np.float64]

# Powers of ten of a band's total variance. A penalty of k times that variance suits a target whose
# noise is k times its signal.
_POWERS = np.arange(-3, 7, 0.5)


def penalty_grids(alphas: Any, variances: Sequence[float]) -> list[Grid]:
    """The penalties that each band may get.

    Parameters
    ----------
    alphas : None, array of shape (penalties,), or such an array per band
        None gives multiples of each band's variance.
    variances : sequence of float
        Each band's, summed over its features.

    Returns
    -------
    list of array of shape (penalties,)
        Ascending, and without repeats.
    """
    if alphas is None:
        return [(variance or 1.0) * 10.0**_POWERS for variance in variances]
    per_band = np.iterable(alphas) and any(np.ndim(grid) for grid in alphas)
    grids = [np.unique(np.array(np.asarray(grid), float)) for grid in (alphas if per_band else [alphas])]
    if per_band and len(grids) != len(variances):
        raise InputError(f"alphas has {len(grids)} grids for {len(variances)} bands.")
    if not all(len(grid) and grid[0] > 0 and np.isfinite(grid[-1]) for grid in grids):
        raise InputError(f"alphas must be finite numbers above zero, not {alphas!r}.")
    return grids if per_band else grids * len(variances)
