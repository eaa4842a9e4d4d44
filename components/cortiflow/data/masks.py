"""Which voxels of a volume to keep, or where columns that are already masked belong."""

from contextlib import ExitStack
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cortiflow.array_types import Flags, Floats, Integers
from cortiflow.data.arrays import open_array
from cortiflow.data.brain_images import label_values, open_volume
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.store.location import Location

MaskRule = Literal["nonzero", "cortex", "nsd", "pycortex", "fsaverage"]
"""`cortex` takes FreeSurfer's cortical labels, and `nsd` positive values. The last two place masked columns."""
_WITHIN_A_VOXEL = np.array(list(product((-1 / 3, 0, 1 / 3), repeat=3)))


class Mask(NamedTuple):
    """A mask's file, and the rule that tells which of its values are inside."""

    location: Location
    rule: MaskRule
    right: Location | None = None
    """The right hemisphere's file, if `location` is the left's."""


def read_mask(given: Mask, volume: Targets | None = None) -> Targets:
    """Read which vertices or voxels a mask keeps.

    Parameters
    ----------
    given : Mask
    volume : Targets, optional
        The recorded voxels. A mask on another grid is resampled to theirs.
    """
    location, rule, right = given
    if right:
        vertices = [_marked_vertices(file) for file in (location, right)]
        sides = np.repeat(["L", "R"], list(map(len, vertices))).astype(object)
        return Targets(len(sides), rule, sides, np.concatenate(vertices))
    with location.require_file().reading("a mask"), ExitStack() as stack:
        image = open_volume(location, stack)
        values = label_values(image)
    mask = np.isin(values, (3, 42)) | ((values >= 1000) & (values < 3000)) if rule == "cortex" else values != 0
    if rule == "nsd":  # Its regions mark what is not cortex with −1.
        if volume and volume.grid != values.shape:
            raise InputError(f"the mask {location} has shape {values.shape}, but the data have {volume.grid}.")
        return Targets.of_volume(values > 0, image.affine, x_fastest=True)
    if volume is None or volume.grid is None or volume.affine is None:
        return Targets.of_volume(mask, image.affine, x_fastest=rule == "pycortex")
    if mask.shape != volume.grid or not np.allclose(image.affine, volume.affine, atol=1e-3):
        mask = _resampled(mask, np.linalg.inv(volume.affine) @ image.affine, volume.grid)
    if not mask.any():
        raise InputError(f"the mask {location} covers none of the recorded voxels.")
    return Targets.of_volume(mask, volume.affine)


def nearest_voxels(voxels: Integers, affine: Floats, shape: tuple[int, ...]) -> tuple[Flags, tuple[Integers, ...]]:
    """Find the nearest voxels on another grid.

    Parameters
    ----------
    voxels : array of shape (n_voxels, 3)
    affine : array of shape (4, 4)
        From their indices to those of the other grid.
    shape : tuple of 3 int
        The other grid.

    Returns
    -------
    inside : bool array of shape (n_voxels,)
        Which fall on the other grid.
    index : tuple of 3 int arrays of shape (n_inside,)
        Where those fall.
    """
    found = np.rint(voxels @ affine[:3, :3].T + affine[:3, 3]).astype(int)
    inside = ((found >= 0) & (found < shape)).all(1)
    return np.asarray(inside), tuple(found[inside].T)


def _marked_vertices(location: Location) -> Integers:
    with open_array(location) as file:
        return np.flatnonzero(file.read(slice(None)))


def _resampled(mask: Flags, to_grid: Floats, grid: tuple[int, ...]) -> Flags:
    """The voxels of `grid` that a finer mask covers most, as many as its volume fills; else those centred in it."""
    to_mask = np.linalg.inv(to_grid)
    at_centre = _is_inside(np.argwhere(np.ones(grid, bool)), to_mask, mask).reshape(grid)
    if abs(np.linalg.det(to_grid)) > 0.99:
        return at_centre
    touched = at_centre.copy()
    touched[nearest_voxels(np.argwhere(mask), to_grid, grid)[1]] = True
    voxels = np.argwhere(touched)
    if not len(voxels):
        return touched
    cover = np.zeros(len(voxels), int)
    for shift in _WITHIN_A_VOXEL:
        cover += _is_inside(voxels + shift, to_mask, mask)
    volume = cover.sum() / len(_WITHIN_A_VOXEL)
    # Voxels that are covered alike are kept or dropped together, unless only some have their centre in the mask.
    rank = 2 * cover + at_centre[touched]
    ranks, counts = np.unique(rank, return_counts=True)
    kept_from_rank = counts[::-1].cumsum()[::-1]
    kept = np.zeros(grid, bool)
    kept[touched] = rank >= ranks[np.abs(kept_from_rank - volume).argmin()]
    return kept


def _is_inside(points: NDArray[Any], to_mask: Floats, mask: Flags) -> Flags:
    on_grid, voxels = nearest_voxels(points, to_mask, mask.shape)
    inside = np.zeros(len(points), bool)
    inside[on_grid] = mask[voxels]
    return inside
