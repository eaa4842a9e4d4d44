"""Voxelwise encoding models for fMRI."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cortiflow.results import open_run

__version__ = "0.1.0"
__all__ = ["__version__", "open_run"]


def __getattr__(name: str) -> Any:
    if name == "open_run":
        from cortiflow.results import open_run

        return open_run
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
