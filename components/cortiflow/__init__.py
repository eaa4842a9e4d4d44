"""Voxelwise encoding models for fMRI."""

from typing import TYPE_CHECKING

from cortiflow.sources import hold_sources

hold_sources()

from cortiflow.lazy import exports  # noqa: E402

if TYPE_CHECKING:
    from cortiflow.results import open_run

__version__ = "0.1.0"
__all__ = ["__version__", "open_run"]
__getattr__ = exports("cortiflow.results", ["open_run"])
