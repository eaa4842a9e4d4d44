"""Walking over the columns of a large matrix."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
Progress = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1."""


class Matrix(Protocol):
    """Anything that can be sliced into arrays: numpy, torch, Zarr or HDF5."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, index: Any, /) -> Any: ...


def no_progress(done: float) -> None:
    """The default `Progress`."""


def tiles(stop: int, width: int, start: int = 0) -> list[slice]:
    """Consecutive slices of at most `width` that cover `start` to `stop`."""
    return [slice(first, min(first + width, stop)) for first in range(start, stop, width)]


def tile_width(memory: float, bytes_each: float, most: int) -> int:
    """The largest power of two, up to `most`, of items that fit in `memory`; at least 1."""
    fitting = max(1, int(min(most, memory // max(1, bytes_each))))
    return 1 << (fitting.bit_length() - 1)


def read_ahead(
    read: Callable[[slice], T], parts: Sequence[slice], progress: Progress = no_progress
) -> Iterator[tuple[slice, T]]:
    """Yield each part with its data, while a thread reads the next."""
    with ThreadPoolExecutor(1) as reader:
        pending = [reader.submit(read, part) for part in parts[:1]]
        for done, part in enumerate(parts, 1):
            pending += [reader.submit(read, following) for following in parts[done : done + 1]]
            yield part, pending.pop(0).result()
            progress(done / len(parts))
