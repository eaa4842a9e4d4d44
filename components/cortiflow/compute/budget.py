"""The memory budget."""

import re
from pathlib import Path

import psutil

from cortiflow.errors import InputError

BUDGET_SHARE = 0.6
"""Of a machine's memory; the rest is for libraries, buffers and estimates that fall short."""
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([kmgt])(i?)b?", re.IGNORECASE)


def memory_budget(memory: int | str | None = None) -> int:
    """Bytes that arrays may take: a count, a size such as "8GiB", or by default 60% of the machine's.

    Inside a container, the machine's memory is the container's limit.
    """
    if memory is None:
        limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()]
        return int(BUDGET_SHARE * min([psutil.virtual_memory().total, *map(int, filter(str.isdigit, limits))]))
    if not isinstance(memory, str):
        size = int(memory)
    elif match := _SIZE.fullmatch(memory.strip()):
        number, prefix, binary = match.groups()
        size = int(float(number) * (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1))
    else:
        size = 0
    if size <= 0:
        raise InputError(f"memory must be a positive size with a unit, such as 8GiB, not {memory!r}.")
    return size


def format_size(size: float) -> str:
    """A byte count in the largest binary unit that keeps it at 1 or above."""
    power = min(4, max(0, (int(size).bit_length() - 1) // 10))
    return f"{size / 1024**power:.{1 if power else 0}f} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"
