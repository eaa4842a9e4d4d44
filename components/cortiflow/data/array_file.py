"""An open array, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.data.targets import Targets
from cortiflow.store.location import Location


@dataclass(frozen=True)
class ArrayFile:
    """An array in a file, whose shape is known and whose values are read on demand."""

    shape: tuple[int, ...]
    read: Callable[[slice], NDArray[Any]]
    """Reads a range of the first axis."""
    streams: bool = True
    """False if the format must be loaded whole."""
    targets: Targets | None = None
    """For a brain image, where its columns are."""
    is_whole: Callable[[], bool] = lambda: True
    """False if a format of many files may still be arriving."""
    columns: Callable[[slice], NDArray[Any]] | None = None
    """Reads a range of the second axis, if that is possible without reading the rest."""


def loaded_once(shape: tuple[int, ...], load: Callable[[], Any], targets: Targets | None = None) -> ArrayFile:
    """A file that must be loaded whole, which happens at its first read.

    Parameters
    ----------
    shape : tuple of int
    load : callable
        Gives the whole array.
    targets : Targets, optional
        Where its columns are in the brain.
    """
    whole = cache(load)
    return ArrayFile(shape, lambda rows: whole()[rows], streams=False, targets=targets)


def read_columns(location: Location, start: int, shape: tuple[int, ...], dtype: Any, columns: slice) -> NDArray[Any]:
    """Read some columns of a matrix that lies in a file row by row, without reading the rest.

    Parameters
    ----------
    location : Location
    start : int
        The byte at which the values begin.
    shape : (n_rows, n_columns)
    dtype : numpy.dtype
    columns : slice

    Returns
    -------
    array of shape (n_rows, n_chosen)
    """
    first, stop, _ = columns.indices(shape[1])
    values = np.empty((shape[0], stop - first), dtype)
    starts = start + (first + shape[1] * np.arange(shape[0])) * values.itemsize
    location.read_ranges(starts.tolist(), values.view(np.uint8).ravel().data)
    return values
