"""Where each column of the responses is in the brain."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cortiflow.data.model import Floats, Integers, column
from cortiflow.errors import InputError
from cortiflow.store.artifact import Artifact, ArtifactWriter


@dataclass(frozen=True)
class Targets:
    count: int
    space: str = "unknown"
    """"volume", "surface" or "unknown". On a surface, target k is vertex k."""
    hemisphere: str | None = None
    voxels: Integers | None = None
    """(targets, 3) indices into `grid`."""
    grid: tuple[int, ...] | None = None
    affine: Floats | None = None

    @classmethod
    def of_volume(cls, mask: NDArray[Any], affine: Floats, x_fastest: bool = False) -> "Targets":
        """The voxels of an (x, y, z) mask in C order or, as pycortex takes them, with x varying fastest."""
        voxels = np.argwhere(mask.T)[:, ::-1] if x_fastest else np.argwhere(mask)
        return cls(len(voxels), "volume", None, voxels, mask.shape, affine)

    def to_volume(self, values: Floats) -> Floats:
        """Put a value per target back into the (x, y, z) grid, with NaN elsewhere."""
        if self.voxels is None or self.grid is None:
            raise InputError("these responses come without voxel positions, so there is no volume to fill.")
        volume = np.full(self.grid, np.nan, np.float32)
        volume[tuple(self.voxels.T)] = values
        return volume

    def save(self, artifact: ArtifactWriter) -> None:
        target, nothing = np.arange(self.count, dtype=np.int32), pa.nulls(self.count, pa.int32())
        indices = [nothing] * 3 if self.voxels is None else list(self.voxels.T.astype(np.int32))
        table = {
            "target": target.astype(np.int64),
            "space": pa.repeat(self.space, self.count),
            "hemisphere": pa.repeat(pa.scalar(self.hemisphere, pa.string()), self.count),
            "vertex": target if self.space == "surface" else nothing,
            **dict(zip("ijk", indices, strict=True)),
        }
        artifact.write_table("targets", pa.table(table))
        artifact.attributes.update(grid=self.grid, affine=None if self.affine is None else self.affine.tolist())

    @classmethod
    def load(cls, artifact: Artifact) -> "Targets":
        table, grid = artifact.table("targets"), artifact.attributes["grid"]
        described = len(table), table["space"][0].as_py(), table["hemisphere"][0].as_py()
        if grid is None:
            return cls(*described)
        voxels = np.stack([column(table, axis) for axis in "ijk"], axis=1)
        return cls(*described, voxels, tuple(grid), np.array(artifact.attributes["affine"]))
