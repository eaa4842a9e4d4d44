"""What the stages `mapper` and `project` write."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cortiflow.array_types import Floats, Integers, Texts
from cortiflow.artifacts import Output, Table, Value
from cortiflow.data.model import Columns
from cortiflow.datasets.artifacts import Placed

if TYPE_CHECKING:
    from cortiflow.surface.mapping import SurfaceMap


@dataclass(frozen=True)
class MatrixEntries(Columns):
    """The entries of a sparse (vertices, targets) matrix."""

    vertex: Integers
    target: Integers
    weight: Floats


class Mapper(Placed):
    """A subject's matrix to fsaverage. Its `targets` are the mesh's vertices."""

    matrix = Table(MatrixEntries)
    shape = Value[list[int]]()

    def surface_map(self) -> "SurfaceMap":
        """The matrix, as a function from (..., targets) to (..., vertices)."""
        import scipy.sparse

        from cortiflow.surface.mapping import SurfaceMap

        entries = self.matrix.read()
        shape = tuple(self.shape.read())
        return SurfaceMap(scipy.sparse.csr_array((entries.weight, (entries.vertex, entries.target)), shape=shape))


@dataclass(frozen=True)
class VertexScores(Columns):
    """A row per vertex."""

    hemisphere: Texts
    vertex: Integers
    r: Floats
    r2: Floats
    cv_r2: Floats
    noise_ceiling: Floats


class Projected(Output):
    """One model's scores on fsaverage."""

    scores = Table(VertexScores)
