"""Choosing a device and moving arrays to it."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch

from cortiflow.compute.budget import memory_budget
from cortiflow.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")
_HALVINGS = 8


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """Resolve "auto", "cpu", "cuda" or "cuda:N"."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind = str(name).partition(":")[0]
    if kind not in ("cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not {name!r}.")
    if kind == "cuda" and not torch.cuda.is_available():
        raise InputError("device is cuda, but torch finds no CUDA device. Use auto or cpu.")
    if kind == "cuda":
        _use_prebuilt_kernels()
    return torch.device(name)


def _use_prebuilt_kernels() -> None:
    """torch would compile some CUDA kernels on first use, which fails on a machine without a C compiler.

    One is `bmm` with an inner size of 1, which any batched product can meet, in a network too.
    """
    overrides: Any = torch.backends.python_native
    for language in overrides.all_dsls:
        if not overrides.is_dsl_disabled(language):
            getattr(overrides, language).disable()


def device_budget(device: torch.device, memory: int) -> int:
    """The memory budget, cut down to what other processes leave of the device's."""
    if device.type == "cuda":
        return min(memory, int(0.8 * (torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device))))
    return memory


def shrinks_to_fit(function: Callable[P, T]) -> Callable[P, T]:
    """For a function with the keywords `device` and `memory`: when the device runs out, try again with half."""

    @wraps(function)
    def retrying(*arguments: P.args, **options: P.kwargs) -> T:
        given: dict[str, Any] = options
        for _ in range(_HALVINGS):
            with suppress(torch.OutOfMemoryError):
                return function(*arguments, **options)
            device = choose_device(given.get("device", "auto"))
            given["memory"] = device_budget(device, memory_budget(given.get("memory"))) // 2
        return function(*arguments, **options)

    return retrying


def to_tensor(values: Any, device: torch.device, dtype: torch.dtype | None = None) -> torch.Tensor:
    """A floating-point tensor on `device`. It may share memory with `values`: never write to it."""
    if not isinstance(values, torch.Tensor):
        array = np.asarray(values)
        array = array.astype(np.result_type(array.dtype.newbyteorder("="), np.float32), copy=False)
        if any(stride < 0 or stride % array.itemsize for stride in array.strides):
            array = array.copy()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about read-only arrays
            values = torch.from_numpy(array)
    tensor: torch.Tensor = values.detach()
    return tensor.to(device, dtype or torch.promote_types(tensor.dtype, torch.float32))
