"""Where each column of the responses is in the brain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cortiflow.array_types import Floats, Integers, Texts
from cortiflow.data.model import column
from cortiflow.errors import InputError
from cortiflow.store.artifact import Artifact, ArtifactWriter

CORTEX_SIDES = {"CIFTI_STRUCTURE_CORTEX_LEFT": "L", "CIFTI_STRUCTURE_CORTEX_RIGHT": "R"}


@dataclass(frozen=True)
class Atlas:
    """The voxels or vertices that parcels are made of."""

    places: "Targets"
    parcel: Integers
    """For each place, its parcel's column; −1 for none."""

    def spread(self, values: Floats) -> Floats:
        """Give each place its parcel's value, or NaN if it is in none.

        Parameters
        ----------
        values : array of shape (n_parcels,)
        """
        return np.where(self.parcel >= 0, values[self.parcel], np.nan)


@dataclass(frozen=True)
class Targets:
    """The voxels, vertices or parcels that a subject's responses have a column for."""

    count: int
    space: str = "unknown"
    """Also "volume", "surface", "grayordinates", "parcels" or the name of a mesh."""
    hemisphere: Texts | None = None
    """"L", "R" or None for each target."""
    vertex: Integers | None = None
    """−1 for a target that is no vertex."""
    voxels: Integers | None = None
    """(targets, 3) indices into `grid`; −1 for a target that is no voxel."""
    grid: tuple[int, ...] | None = None
    affine: Floats | None = None
    structures: Sequence[tuple[str, int, int]] = ()
    """For grayordinates, in order: each structure's name, its targets, and the vertices of its mesh."""
    names: Texts | None = None
    """For parcels."""
    atlas: Atlas | None = None
    """For parcels, where they lie."""

    @property
    def dense(self) -> "Targets":
        """The voxels or vertices that parcels are made of; or else these targets themselves."""
        return self.atlas.places if self.atlas else self

    @classmethod
    def of_volume(cls, mask: NDArray[Any], affine: Floats, x_fastest: bool = False) -> "Targets":
        """The voxels of a mask.

        Parameters
        ----------
        mask : bool array of shape (x, y, z)
        affine : array of shape (4, 4)
            From voxel indices to millimetres.
        x_fastest : bool
            Whether they are in the order of pycortex and NSD, rather than in C order.
        """
        voxels = np.argwhere(mask.T)[:, ::-1] if x_fastest else np.argwhere(mask)
        return cls(len(voxels), "volume", None, None, voxels, mask.shape, affine)

    @classmethod
    def of_surface(cls, count: int, hemisphere: str | None = None) -> "Targets":
        """All vertices of one surface.

        Parameters
        ----------
        count : int
        hemisphere : {"L", "R"}, optional
        """
        return cls(count, "surface", np.full(count, hemisphere, object), np.arange(count))

    @classmethod
    def of_hemispheres(cls, space: str, left: int, right: int) -> "Targets":
        """All vertices of the left hemisphere, and then of the right.

        Parameters
        ----------
        space : str
            The mesh's name, or "surface".
        left, right : int
            Their numbers of vertices.
        """
        return cls(left + right, space, np.repeat(["L", "R"], [left, right]).astype(object), np.r_[:left, :right])

    def to_volume(self, values: Floats) -> Floats:
        """Put values back into the (x, y, z) grid, with NaN elsewhere.

        Parameters
        ----------
        values : array of shape (n_targets,)
        """
        if self.atlas:
            return self.atlas.places.to_volume(self.atlas.spread(values))
        if self.voxels is None or self.grid is None:
            raise InputError("these responses come without voxel positions, so there is no volume to fill.")
        volume = np.full(self.grid, np.nan, np.result_type(values, np.float32))
        placed = self.voxels[:, 0] >= 0
        volume[tuple(self.voxels[placed].T)] = values[placed]
        return volume

    def table(self) -> pa.Table:
        """A row per target: `target`, any `parcel`, `space`, and `hemisphere`, `vertex`, `i`, `j` and `k` or nulls."""
        indices = np.full((self.count, 4), -1, np.int32)
        if self.vertex is not None:
            indices[:, 0] = self.vertex
        if self.voxels is not None:
            indices[:, 1:] = self.voxels
        table = {
            "target": np.arange(self.count),
            **({} if self.names is None else {"parcel": pa.array(self.names, pa.string())}),
            "space": pa.repeat(self.space, self.count),
            "hemisphere": pa.array([None] * self.count if self.hemisphere is None else self.hemisphere, pa.string()),
            **{name: pa.array(v, mask=v < 0) for name, v in zip(["vertex", *"ijk"], indices.T, strict=True)},
        }
        return pa.table(table)

    def save(self, artifact: ArtifactWriter) -> None:
        """Store the table, with the grid, affine and structures as attributes.

        Parameters
        ----------
        artifact : ArtifactWriter
        """
        artifact.write_table("targets", self.table())
        artifact.attributes.update(self._geometry(), named=self.names is not None)
        if self.atlas:
            artifact.write_table("atlas", self.atlas.places.table().append_column("column", [self.atlas.parcel]))
            artifact.attributes["atlas"] = self.atlas.places._geometry()

    def _geometry(self) -> dict[str, Any]:
        affine = None if self.affine is None else self.affine.tolist()
        return {"structures": self.structures, "grid": self.grid, "affine": affine}

    @classmethod
    def load(cls, artifact: Artifact) -> "Targets":
        """Read what `save` stored.

        Parameters
        ----------
        artifact : Artifact
        """
        targets = cls._from_table(artifact.table("targets"), artifact.attributes)
        if "atlas" not in artifact.attributes:
            return targets
        table = artifact.table("atlas")
        places = cls._from_table(table, artifact.attributes["atlas"])
        return replace(targets, atlas=Atlas(places, column(table, "column")))

    @classmethod
    def _from_table(cls, table: pa.Table, geometry: dict[str, Any]) -> "Targets":
        vertex, *axes = (table[name].fill_null(-1).to_numpy() for name in ["vertex", *"ijk"])
        names = column(table, "parcel") if "parcel" in table.column_names else None
        described = len(table), table["space"][0].as_py(), column(table, "hemisphere"), vertex
        targets = cls(*described, structures=geometry["structures"], names=names)
        if (grid := geometry["grid"]) is None:
            return targets
        return replace(targets, voxels=np.stack(axes, axis=1), grid=tuple(grid), affine=np.array(geometry["affine"]))

    def mesh_sizes(self) -> dict[str, int]:
        """By hemisphere, "L" and "R", the number of vertices of the mesh that some of the targets lie on."""
        if self.structures:
            return {CORTEX_SIDES[name]: size for name, _, size in self.structures if size and name in CORTEX_SIDES}
        if self.vertex is None or self.hemisphere is None:
            return {}
        vertices = {side: self.vertex[self.hemisphere == side] for side in "LR"}
        return {side: int(own.max()) + 1 for side, own in vertices.items() if (own >= 0).any()}
