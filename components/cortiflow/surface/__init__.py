"""From voxels to the cortical surface, and region labels there. docs/surfaces.md describes the routes."""

from typing import TYPE_CHECKING

from cortiflow.lazy import exports

if TYPE_CHECKING:
    from cortiflow.surface.mapping import SurfaceMap

__all__ = ["SurfaceMap"]
__getattr__ = exports("cortiflow.surface.mapping", __all__)
