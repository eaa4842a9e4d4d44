"""Exports that are imported on first use: planning imports these packages, and must not import torch."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any


def exports(module: str, names: Collection[str]) -> Callable[[str], Any]:
    """Make a package's `__getattr__`.

    Parameters
    ----------
    module : str
        The dotted name of the module that is imported on first use.
    names : collection of str
        What the package takes from it.
    """

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module.rpartition('.')[0]!r} has no attribute {name!r}")
        return getattr(import_module(module), name)

    return find
