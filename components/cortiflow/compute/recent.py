"""Keeping what was costly to make, within a budget."""

from collections.abc import Callable, Hashable
from dataclasses import is_dataclass
from typing import Any, TypeVar

from torch import Tensor

T = TypeVar("T")


def tensor_bytes(value: Any) -> int:
    """The memory that the tensors in something take.

    Parameters
    ----------
    value : Any
        Dataclasses, dicts, lists and tuples are searched.
    """
    if isinstance(value, Tensor):
        return value.nbytes
    if is_dataclass(value) or isinstance(value, dict):
        return tensor_bytes(list((value if isinstance(value, dict) else vars(value)).values()))
    return sum(map(tensor_bytes, value)) if isinstance(value, list | tuple) else 0


class Recent:
    """The values that were used last. The very last is kept however large it is.

    Parameters
    ----------
    memory : float
        Bytes for their tensors.
    in_rounds : bool, default=False
        Whether keys come round in turn. Dropping the oldest would then always drop the next, so the newest goes.
    """

    def __init__(self, memory: float, in_rounds: bool = False) -> None:
        self.memory = memory
        self._dropped = -2 if in_rounds else 0
        self._kept: dict[Hashable, tuple[Any, int]] = {}
        self._bytes = 0

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value of a key, which is made only if it is not kept.

        Parameters
        ----------
        key : Hashable
        make : callable
        """
        if key not in self._kept:
            made = make()
            self._kept[key] = made, tensor_bytes(made)
            self._bytes += self._kept[key][1]
        self._kept[key] = self._kept.pop(key)
        while self._bytes > self.memory and len(self._kept) > 1:
            self._bytes -= self._kept.pop(list(self._kept)[self._dropped])[1]
        value: T = self._kept[key][0]
        return value

    def clear(self) -> None:
        """Let go of them all."""
        self._kept.clear()
        self._bytes = 0
