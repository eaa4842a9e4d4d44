"""Which voxels of a volume to keep."""

from contextlib import ExitStack
from typing import Literal

import numpy as np

from cortiflow.data.arrays import open_volume
from cortiflow.data.model import Flags, Floats
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.store.location import Location

MaskRule = Literal["pycortex", "nonzero", "cortex"]
"""`pycortex` says where columns that are already masked belong; `cortex` takes FreeSurfer's cortical labels."""


def read_mask(location: Location, rule: MaskRule, volume: Targets | None = None) -> Targets:
    """The mask's voxels, on the grid of `volume` if there is one."""
    with location.require_file().reading("a mask"), ExitStack() as stack:
        image = open_volume(location, stack)
        values = np.nan_to_num(np.asarray(image.dataobj)).reshape(image.shape[:3])
    mask = np.isin(values, (3, 42)) | ((values >= 1000) & (values < 3000)) if rule == "cortex" else values != 0
    if volume is None or volume.grid is None or volume.affine is None:
        return Targets.of_volume(mask, image.affine, x_fastest=rule == "pycortex")
    if mask.shape != volume.grid or not np.allclose(image.affine, volume.affine, atol=1e-3):
        mask = _resampled(mask, np.linalg.inv(volume.affine) @ image.affine, volume.grid)
    if not mask.any():
        raise InputError(f"the mask {location} covers none of the recorded voxels.")
    return Targets.of_volume(mask, volume.affine)


def _resampled(mask: Flags, to_grid: Floats, grid: tuple[int, ...]) -> Flags:
    """The voxels that hold the centre of one of the mask's, or whose own centre is in the mask."""

    def nearest(voxels: np.ndarray, affine: Floats, shape: tuple[int, ...]) -> tuple[Flags, tuple[np.ndarray, ...]]:
        found = np.rint(voxels @ affine[:3, :3].T + affine[:3, 3]).astype(int)
        inside = ((found >= 0) & (found < shape)).all(1)
        return np.asarray(inside), tuple(found[inside].T)

    resampled = np.zeros(grid, bool)
    inside, sources = nearest(np.argwhere(~resampled), np.linalg.inv(to_grid), mask.shape)
    resampled.ravel()[inside] = mask[sources]
    resampled[nearest(np.argwhere(mask), to_grid, grid)[1]] = True
    return resampled
