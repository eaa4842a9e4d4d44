"""A subject's matrix as the stage `mapper` stored it."""

from typing import TYPE_CHECKING

from cortiflow.data.model import column
from cortiflow.store.artifact import Artifact

if TYPE_CHECKING:
    from cortiflow.surface.mapping import SurfaceMap


def stored_map(artifact: Artifact) -> "SurfaceMap":
    import scipy.sparse

    from cortiflow.surface.mapping import SurfaceMap

    table = artifact.table("matrix")
    vertex, target, weight = (column(table, name) for name in ("vertex", "target", "weight"))
    return SurfaceMap(scipy.sparse.csr_array((weight, (vertex, target)), shape=tuple(artifact.attributes["shape"])))
