"""A subject's raw files as (samples, targets) matrices, with hemispheres joined and any mask applied."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.array_types import Floats, Integers
from cortiflow.compute.tiles import tiles
from cortiflow.data.array_file import ArrayFile
from cortiflow.data.arrays import open_array
from cortiflow.data.masks import Mask, MaskRule, read_mask
from cortiflow.data.parcel_means import ToParcels
from cortiflow.data.settings import Settings
from cortiflow.data.targets import Targets
from cortiflow.store.location import Location

BLOCK_VALUES = 1 << 25
"""How many values of a response file are read at once."""
_GAP_WORTH_SKIPPING = 2048
Read = Callable[[slice], NDArray[Any]]


class RawFiles(Settings):
    """How to read a subject's response files."""

    variables: list[str | None]
    rows: list[tuple[int, int]]
    """For each file, how many leading rows to leave out and how many to use."""
    mask: MaskRule | None
    centred: bool = False
    """Whether a constant may be taken from each column of each file, so that a large offset costs no precision."""
    atlas: str | None = None
    """For parcels, the name of the atlas's file, which tells its format and may tell its space."""

    def open(
        self,
        files: Sequence[Location],
        right_files: Sequence[Location],
        mask: Mask | None,
        atlas: Mapping[str, Location],
        stack: ExitStack,
    ) -> Iterator[ArrayFile]:
        """Each file in turn, as a (samples, targets) matrix with its `targets`.

        Parameters
        ----------
        files, right_files : list of Location
            The second are the right hemispheres if the first are the left ones, and otherwise empty.
        mask : Mask or None
        atlas : dict
            As `parcel_files` gives them, if the targets are parcels.
        stack : ExitStack
            Keeps the files open.
        """
        masked = None
        to_parcels = None
        for number, variable in enumerate(self.variables):
            file = stack.enter_context(open_array(files[number], variable))
            if len(file.shape) == 4:
                file = _flattened(file)
            if right_files:
                file = side_by_side(file, stack.enter_context(open_array(right_files[number])))
            if mask:
                masked = masked or read_mask(mask, file.targets)
                file = _within(file, masked) if file.targets and file.targets.grid else replace(file, targets=masked)
            if atlas:
                to_parcels = to_parcels or ToParcels.find(atlas, file.targets or Targets(file.shape[-1]))
                file = to_parcels.apply(file, BLOCK_VALUES)
            if self.centred:
                file = _centred(file)
            yield replace(file, targets=file.targets or Targets(file.shape[-1]))


def take_columns(read: Read, index: Integers) -> NDArray[Any]:
    """Read scattered columns, skipping the long gaps between them.

    Parameters
    ----------
    read : callable
        Reads a slice of the columns.
    index : int array of shape (n_chosen,)
        Ascending.

    Returns
    -------
    array of shape (n_samples, n_chosen)
    """
    parts = []
    for stretch in np.split(index, np.flatnonzero(np.diff(index) > _GAP_WORTH_SKIPPING) + 1):
        values = read(slice(int(stretch[0]), int(stretch[-1]) + 1))
        parts.append(values if len(stretch) == values.shape[1] else values[:, stretch - stretch[0]])
    return np.hstack(parts) if len(parts) > 1 else parts[0]


def _centred(file: ArrayFile) -> ArrayFile:
    """Values that float32 cannot hold, less their column's first finite one. Rows must be read in order."""
    offsets = np.full(file.shape[-1], np.nan)

    def less(values: NDArray[Any], own: Floats) -> NDArray[Any]:
        if np.can_cast(values.dtype, np.float32):
            return values
        matrix = values.reshape(-1, len(own))
        own[:] = np.where(np.isnan(own), _first_finite(matrix), own)
        centred = np.empty(values.shape, np.float32)
        np.subtract(values, np.nan_to_num(own), out=centred)
        return centred

    def columns(read: Read, part: slice) -> NDArray[Any]:
        values = read(part)
        return less(values, np.full(values.shape[1], np.nan))

    by_columns = partial(columns, file.columns) if file.columns else None
    return replace(file, read=lambda rows: less(file.read(rows), offsets), columns=by_columns)


def _first_finite(matrix: NDArray[Any]) -> Floats:
    """For each column; NaN if it has none."""
    first = matrix[0].astype(float)
    if len(late := np.flatnonzero(~np.isfinite(first))):
        first[late] = matrix[np.isfinite(matrix[:, late]).argmax(0), late]
    return np.where(np.isfinite(first), first, np.nan)


def _flattened(file: ArrayFile) -> ArrayFile:
    """NSD's HDF5 volumes are (samples, z, y, x)."""
    targets = Targets.of_volume(np.ones(file.shape[:0:-1], bool), np.eye(4), x_fastest=True)
    shape = file.shape[0], targets.count
    return replace(file, shape=shape, read=lambda rows: file.read(rows).reshape(-1, targets.count), targets=targets)


def side_by_side(left: ArrayFile, right: ArrayFile) -> ArrayFile:
    """Two hemispheres' files as one.

    Parameters
    ----------
    left, right : ArrayFile
    """
    targets = Targets.of_hemispheres("surface", left.shape[1], right.shape[1])
    middle = left.shape[1]
    joined = ArrayFile((left.shape[0], targets.count), lambda rows: np.hstack([left.read(rows), right.read(rows)]))

    def columns(read_left: Read, read_right: Read, part: slice) -> NDArray[Any]:
        if part.stop <= middle:
            return read_left(part)
        rest = read_right(slice(max(0, part.start - middle), part.stop - middle))
        return rest if part.start >= middle else np.hstack([read_left(slice(part.start, middle)), rest])

    both = partial(columns, left.columns, right.columns) if left.columns and right.columns else None
    if left.targets and right.targets and left.targets.vertex is not None and right.targets.vertex is not None:
        targets = replace(targets, vertex=np.r_[left.targets.vertex, right.targets.vertex])
    return replace(joined, targets=targets, columns=both)


def _within(file: ArrayFile, mask: Targets) -> ArrayFile:
    assert file.targets is not None
    assert mask.voxels is not None
    index = file.targets.to_volume(np.arange(file.shape[1], dtype=float))[tuple(mask.voxels.T)].astype(int)
    step = max(1, BLOCK_VALUES // file.shape[1])
    columns = file.columns

    def read(rows: slice) -> NDArray[Any]:
        return np.vstack([file.read(some)[:, index] for some in tiles(rows.stop, step, rows.start)])

    masked = ArrayFile((file.shape[0], mask.count), read, targets=mask)
    return replace(masked, columns=lambda part: take_columns(columns, index[part])) if columns else masked
