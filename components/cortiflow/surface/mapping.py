"""Every route to the cortex is one sparse (vertices, targets) matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
import scipy.spatial
from numpy.typing import NDArray

from cortiflow.compute.tiles import tiles
from cortiflow.data.meshes import MESH_VERTICES, mesh_vertices
from cortiflow.errors import InputError

Array = NDArray[Any]
Sparse = Any
_DEPTHS = 64
_VERTICES_AT_ONCE = 2048
_ROWS_AT_ONCE = 32


@dataclass(frozen=True)
class SurfaceMap:
    """Weighted means of targets, for the left hemisphere's vertices and then the right's."""

    matrix: Sparse

    @classmethod
    def between_surfaces(
        cls, white: Sequence[Array], pial: Sequence[Array], voxels: Array, affine: Array
    ) -> "SurfaceMap":
        """The mean of 64 nearest-voxel samples on each line from the white to the pial surface.

        Parameters
        ----------
        white, pial : lists with an array of shape (n_vertices, 3) for each hemisphere
            In millimetres.
        voxels : int array of shape (n_targets, 3)
            Each target's indices.
        affine : array of shape (4, 4)
            From voxel indices to the surfaces' space.
        """
        return cls(_sample_lines(np.vstack(white), np.vstack(pial), voxels, affine, _DEPTHS))

    @classmethod
    def at_points(cls, points: Sequence[Array], voxels: Array, affine: Array) -> "SurfaceMap":
        """The voxel nearest to each point, such as the registration-fusion coordinates of Wu et al. (2018).

        Parameters
        ----------
        points : list with an array of shape (n_vertices, 3) for each hemisphere
            In millimetres.
        voxels, affine
            As for `between_surfaces`.
        """
        return cls(_sample_lines(np.vstack(points), np.vstack(points), voxels, affine, 1))

    @classmethod
    def through_layers(cls, layers: Sequence[Array], voxels: Array, nearest: Array) -> "SurfaceMap":
        """The mean over cortical depths, as NSD's transforms give them.

        Parameters
        ----------
        layers : list of arrays of shape (n_vertices, 3)
            At each depth, the voxel indices of the subject's vertices.
        voxels : int array of shape (n_targets, 3)
        nearest : int array of shape (n_template_vertices,)
            The subject's vertex for each of the template's.
        """
        sampled = [_sample_lines(layer[nearest], layer[nearest], voxels, np.eye(4), 1) for layer in layers]
        return cls(sum(sampled[1:], sampled[0]))

    @classmethod
    def of_vertices(cls, vertex: Array, n_vertices: int) -> "SurfaceMap":
        """For targets that are some of a mesh's vertices already.

        Parameters
        ----------
        vertex : int array of shape (n_targets,)
            Each one's number, with the right hemisphere's after the left's; −1 for a target that is no vertex.
        n_vertices : int
            Of both hemispheres.
        """
        (kept,) = np.nonzero(vertex >= 0)
        entries = np.ones(len(kept), np.float32), (vertex[kept], kept)
        return cls(scipy.sparse.csr_array(entries, shape=(n_vertices, len(vertex))))

    @classmethod
    def identity(cls, n_vertices: int) -> "SurfaceMap":
        """For targets that are a mesh's vertices, in order.

        Parameters
        ----------
        n_vertices : int
            Of both hemispheres.
        """
        return cls(scipy.sparse.eye_array(n_vertices, dtype=np.float32, format="csr"))

    def registered(self, spheres: Sequence[Array], template_spheres: Sequence[Array]) -> "SurfaceMap":
        """Continue from a subject's vertices to a template's, by their registered spheres.

        Parameters
        ----------
        spheres, template_spheres : lists with an array of shape (n_vertices, 3) for each hemisphere
        """
        if (count := sum(map(len, spheres))) != self.matrix.shape[0]:
            raise InputError(f"the spheres have {count:,} vertices, but the surfaces {self.matrix.shape[0]:,}.")
        blocks = [_nearest_both_ways(*pair) for pair in zip(spheres, template_spheres, strict=True)]
        return SurfaceMap(scipy.sparse.block_diag(blocks, format="csr") @ _unit_rows(self.matrix))

    def on_mesh(self, mesh: str) -> "SurfaceMap":
        """Keep each hemisphere's first vertices, which are those of a smaller fsaverage.

        Parameters
        ----------
        mesh : {"fsaverage", "fsaverage6", "fsaverage5"}
        """
        wanted = mesh_vertices(mesh)
        have = self.matrix.shape[0] / 2
        if have not in MESH_VERTICES.values() or have < wanted:
            raise InputError(f"{self.matrix.shape[0]:,} vertices are not both hemispheres of {mesh} or a finer one.")
        return SurfaceMap(self.matrix[np.r_[:wanted, int(have) : int(have) + wanted]])

    def only(self, vertices: Array) -> "SurfaceMap":
        """Leave all other vertices, such as the medial wall's, without data.

        Parameters
        ----------
        vertices : int array
            Those that keep their data.
        """
        kept = np.isin(np.arange(self.matrix.shape[0]), vertices).astype(np.float32)
        return SurfaceMap((scipy.sparse.diags_array(kept) @ self.matrix).tocsr())

    def of_parcels(self, parcel: Array, n_parcels: int) -> "SurfaceMap":
        """Start from parcels instead. Each vertex takes the value of the one that most of its targets are in.

        Parameters
        ----------
        parcel : int array of shape (n_targets,)
            −1 for a target that is in none.
        n_parcels : int
        """
        return SurfaceMap.of_vertices(self.labels(parcel + 1) - 1, n_parcels).reversed()

    def from_targets(self, valid: Array) -> "SurfaceMap":
        """Draw on some targets alone, with each vertex's weights summing to 1.

        Parameters
        ----------
        valid : bool array of shape (n_targets,)
        """
        matrix = _unit_rows(self.matrix @ scipy.sparse.diags_array(valid.astype(np.float32)))
        matrix.eliminate_zeros()
        return SurfaceMap(matrix)

    def __call__(self, values: Array) -> Array:
        """Map (..., targets) to (..., vertices). Missing targets are left out; a vertex with none is NaN."""
        values = np.asarray(values)
        if values.shape[-1] != self.matrix.shape[1]:
            raise InputError(f"there are {values.shape[-1]:,} targets, but the map has {self.matrix.shape[1]:,}.")
        used, columns = np.unique(self.matrix.indices, return_inverse=True)
        weights = self.matrix.data.astype(np.float32), columns.astype(np.int32), self.matrix.indptr.astype(np.int32)
        matrix = scipy.sparse.csr_array(weights, shape=(self.matrix.shape[0], len(used)))
        rows = values.reshape(-1, values.shape[-1])
        mapped = np.empty((len(rows), matrix.shape[0]), np.float32)
        everything = (matrix @ np.ones(len(used), np.float32))[:, None]
        for part in tiles(len(rows), _ROWS_AT_ONCE):
            block = np.ascontiguousarray(rows[part][:, used].T, np.float32)
            present = np.isfinite(block)
            total = everything
            if not present.all():
                block = np.where(present, block, 0)
                total = matrix @ present.astype(np.float32)
            sums = matrix @ block
            sums /= np.where(total != 0, total, np.nan)
            for vertices in tiles(len(sums), _VERTICES_AT_ONCE):  # Transposing is quick only within the cache.
                mapped[part, vertices] = sums[vertices].T
        return mapped.reshape(*values.shape[:-1], -1)

    def labels(self, labels: Array) -> Array:
        """Give each vertex the most common label of its targets, or 0 if it has none.

        Parameters
        ----------
        labels : int array of shape (n_targets,)

        Returns
        -------
        int array of shape (n_vertices,)
        """
        names, index = np.unique(labels, return_inverse=True)
        members = scipy.sparse.csr_array((np.ones(len(index)), (np.arange(len(index)), index)))
        votes = (self.matrix @ members).tocoo()
        order = np.lexsort((-votes.col, votes.data))  # The last write wins: most votes, then the lowest label.
        found = np.zeros(votes.shape[0], names.dtype)
        found[votes.row[order]] = names[votes.col[order]]
        return found

    def reversed(self) -> "SurfaceMap":
        """From vertices back to the targets that they draw on."""
        return SurfaceMap(self.matrix.T.tocsr())


def _sample_lines(start: Array, stop: Array, voxels: Array, affine: Array, n_samples: int) -> Sparse:
    # A border of -1 around the targets' box takes the samples that fall outside it.
    size = voxels.max(0) + 3
    column = np.full(size, -1, np.int32)
    column[tuple(voxels.T + 1)] = np.arange(len(voxels))
    to_voxels = np.linalg.inv(affine)
    start, stop = (
        (points @ to_voxels[:3, :3].T + to_voxels[:3, 3] + 1.5).astype(np.float32) for points in (start, stop)
    )
    depths = (np.arange(n_samples, dtype=np.float32) + 0.5) / n_samples
    entries = []
    for part in tiles(len(start), _VERTICES_AT_ONCE):
        flat = np.zeros((part.stop - part.start, n_samples), np.int32)
        for axis, length in enumerate(size):
            position = start[part, axis, None] + (stop[part, axis] - start[part, axis])[:, None] * depths
            flat *= length
            flat += position.clip(0, length - 1, out=position).astype(np.int32)
        # A line stays in a voxel for many samples, so only the changes are kept.
        changes = np.ones(flat.shape, bool)
        changes[:, 1:] = flat[:, 1:] != flat[:, :-1]
        first = np.flatnonzero(changes)
        found = column.ravel()[flat.ravel()[first]]
        counts = np.diff(first, append=flat.size)
        entries.append((part.start + first[found >= 0] // n_samples, found[found >= 0], counts[found >= 0]))
    rows, columns, counts = map(np.concatenate, zip(*entries, strict=True))
    weights = (counts / n_samples).astype(np.float32)
    return scipy.sparse.csr_array((weights, (rows, columns)), shape=(len(start), len(voxels)))


def _nearest_both_ways(source: Array, target: Array) -> Sparse:
    """Each target vertex's nearest source vertex, and each unused source vertex for its nearest target."""
    source, target = (points / np.linalg.norm(points, axis=1, keepdims=True) for points in (source, target))

    def nearest(among: Array, points: Array) -> Any:
        return scipy.spatial.KDTree(among, balanced_tree=False, compact_nodes=False).query(points, workers=-1)[1]

    forward = nearest(source, target)
    unused = np.flatnonzero(np.bincount(forward, minlength=len(source)) == 0)
    rows = np.r_[np.arange(len(target)), nearest(target, source[unused])]
    columns = np.r_[forward, unused]
    ones = np.ones(len(rows), np.float32)
    return _unit_rows(scipy.sparse.csr_array((ones, (rows, columns)), shape=(len(target), len(source))))


def _unit_rows(matrix: Sparse) -> Sparse:
    totals = matrix.sum(axis=1)
    return (scipy.sparse.diags_array(1 / np.where(totals != 0, totals, 1)) @ matrix).tocsr()
