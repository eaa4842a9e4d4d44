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
    """A file that must be loaded whole, which happens at its first read."""
    whole = cache(load)
    return ArrayFile(shape, lambda rows: whole()[rows], streams=False, targets=targets)


def read_columns(location: Location, start: int, shape: tuple[int, ...], dtype: Any, columns: slice) -> NDArray[Any]:
    """Some columns of a matrix that lies in a file row by row, from the byte `start`."""
    first, stop, _ = columns.indices(shape[1])
    values = np.empty((shape[0], stop - first), dtype)
    starts = start + (first + shape[1] * np.arange(shape[0])) * values.itemsize
    location.read_ranges(starts.tolist(), values.view(np.uint8).ravel().data)
    return values
