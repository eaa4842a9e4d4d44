"""For the stages that are not yet typed."""

from typing import TYPE_CHECKING

from cortiflow.store.artifact import Artifact
from cortiflow.surface.artifacts import Mapper

if TYPE_CHECKING:
    from cortiflow.surface.mapping import SurfaceMap


def stored_map(artifact: Artifact) -> "SurfaceMap":
    return Mapper("", artifact).surface_map()
