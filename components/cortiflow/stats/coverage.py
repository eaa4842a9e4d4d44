"""Which targets a run has recorded."""

from torch import Tensor

_LEAST_OF_BASELINE = 0.5
_LEAST_BASELINE = 20  # Below it, whole numbers near zero are just a dim voxel's noise.


def recorded(series: Tensor) -> Tensor:
    """Tell the targets that have data throughout a run.

    The others are constant, hold a value that is not finite, or drop from their baseline to exactly zero, as a voxel
    does while the head's motion takes it out of the field of view.

    Parameters
    ----------
    series : tensor of shape (n_volumes, n_targets)
        In the scanner's units, or any others.

    Returns
    -------
    boolean tensor of shape (n_targets,)
    """
    lowest = series.amin(0)
    highest = series.amax(0)
    has_data = (highest > lowest) & lowest.isfinite() & highest.isfinite()
    (suspects,) = (has_data & (lowest == 0) & (highest > _LEAST_BASELINE)).nonzero(as_tuple=True)
    if len(suspects):
        values = series[:, suspects]
        others = values.where(values > 0, float("nan"))
        has_data[suspects] = others.nanquantile(0.1, dim=0) < _LEAST_OF_BASELINE * others.nanquantile(0.9, dim=0)
    return has_data
