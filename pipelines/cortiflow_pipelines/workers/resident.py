"""Watching this process's resident memory, and keeping it near what its arrays really take."""

import ctypes
import gc
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
import pyarrow as pa

_WATCH_SECONDS = 0.02
_WORTH_RELEASING = 64 << 20
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8  # all of malloc.h

if _GLIBC:
    # glibc would make eight heaps per core, and each keeps up to 64 MiB that cannot be given back. It takes this
    # setting only before there are many threads, hence on import.
    _GLIBC.mallopt(_M_ARENA_MAX, 2)
    # It would also hand a tile's arrays back to the system, only to fault them in again for the next tile.
    _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    _GLIBC.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


@dataclass
class Watched:
    """What `watching` has seen so far."""

    peak: int
    """Resident bytes."""


def resident() -> int:
    """This process's resident memory, in bytes."""
    return psutil.Process().memory_info().rss


@contextmanager
def watching(soft_limit: int) -> Iterator[Watched]:
    """Follow this process's peak memory within the block.

    Parameters
    ----------
    soft_limit : int
        Above this many bytes, freed memory is given back at once, which costs some speed.
    """
    watched = Watched(resident())
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(_WATCH_SECONDS):
            now = resident()
            watched.peak = max(watched.peak, now)
            if now > soft_limit:
                _give_back()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield watched
    finally:
        finished.set()
        watcher.join()


@contextmanager
def releasing() -> Iterator[None]:
    """Give back what the block freed: the next task's arrays may not fit in its gaps."""
    held = resident()
    try:
        yield
    finally:
        if resident() > held + _WORTH_RELEASING:
            gc.collect(1)
            _give_back()


def _give_back() -> None:
    """The allocators keep freed memory for later use, up to several hundred MiB."""
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
