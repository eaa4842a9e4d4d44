"""Stages `mapper`, which builds a subject's matrix, and `to_cortex`, which applies it to responses."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from cortiflow.artifacts import TARGET_CHUNK
from cortiflow.compute.tiles import read_ahead, tile_width, tiles
from cortiflow.data.meshes import HEMISPHERES, Mesh, mesh_vertices
from cortiflow.data.settings import NoSettings, Settings
from cortiflow.data.targets import Targets
from cortiflow.datasets.artifacts import Placed, SampleArrays
from cortiflow.errors import InputError
from cortiflow.inputs import Inputs, stored_as
from cortiflow.stage import Job, Phase, stage
from cortiflow.store.location import Location
from cortiflow.surface import files
from cortiflow.surface.artifacts import Mapper, MatrixEntries
from cortiflow.surface.routes import RouteName
from cortiflow.surface.wall import medial_wall

if TYPE_CHECKING:
    from cortiflow.surface.mapping import SurfaceMap

# fsaverage is in MNI305 space; FreeSurfer's documentation gives this affine to MNI152.
_MNI305_TO_MNI152 = np.array(
    [
        [0.9975, -0.0073, 0.0176, -0.0429],
        [0.0146, 1.0009, -0.0024, 1.5496],
        [-0.0130, -0.0093, 0.9971, 1.1840],
        [0, 0, 0, 1],
    ]
)
VALUES_AT_ONCE = 1 << 26


Files = Mapping[str, Location]


class MapperSettings(Settings):
    """Which way leads to which mesh."""

    route: RouteName
    mesh: Mesh


class MapperInputs(Inputs):
    """A subject's targets, and the route's files by their role."""

    targets: Placed
    files: dict[str, Location] = stored_as("")


class CortexInputs(Inputs):
    """A scan session's responses in the subject's own space, and the way from there."""

    samples: SampleArrays
    mapper: Mapper


@stage(Phase.EXTRACT)
def mapper(settings: MapperSettings, inputs: MapperInputs, job: Job[Mapper]) -> None:
    """Build the matrix from a subject's targets to a mesh's cortex."""
    targets = inputs.targets.targets.read()
    mapping = _build(settings, targets.dense, inputs.files).on_mesh(settings.mesh)
    if targets.atlas and (settings.route != "matrix" or mapping.matrix.shape[1] == targets.dense.count):
        mapping = mapping.of_parcels(targets.atlas.parcel, targets.count)
    n_each = mesh_vertices(settings.mesh)
    if "template lh.cortex" not in inputs.files:
        mapping = mapping.only(np.flatnonzero(~medial_wall(settings.mesh)))
    matrix = _cortex_only(mapping, "template ", n_each, inputs.files).matrix.tocoo()
    if matrix.shape[1] != targets.count:
        raise InputError(f"the matrix has {matrix.shape[1]:,} columns, but there are {targets.count:,} targets.")
    if not matrix.nnz:
        raise InputError("no vertex falls on a voxel: the surfaces and the volumes are not in the same space.")
    job.output.matrix.write(MatrixEntries(matrix.row, matrix.col, matrix.data))
    job.output.shape.write(list(map(int, matrix.shape)))
    job.output.targets.write(Targets.of_hemispheres(settings.mesh, n_each, n_each))


def _build(settings: MapperSettings, targets: Targets, sources: Files) -> "SurfaceMap":
    from cortiflow.surface.mapping import SurfaceMap

    def surfaces(name: str, scanner: bool = False) -> list[files.Array]:
        return [files.read_vertices(sources[name.format(h)], scanner) for h in HEMISPHERES]

    route = settings.route
    if route == "placed":
        return _on_their_mesh(targets, [mesh_vertices(settings.mesh)] * 2)
    if route == "matrix":
        return SurfaceMap(files.read_matrix(sources["matrix"]))
    if route in ("subset", "fsnative"):
        native = SurfaceMap.identity(targets.count)
    elif route == "sphere":
        sizes = [len(points) for points in surfaces("{}.sphere.reg")]
        if (own := list(targets.mesh_sizes().values())) != sizes:
            raise InputError(f"the spheres have {sizes} vertices, but the data's hemispheres {own or 'are unknown'}.")
        native = _on_their_mesh(targets, sizes)
    elif targets.voxels is None or targets.affine is None:
        raise InputError("these responses come without voxel positions, so they cannot be mapped.")
    elif route == "nsd":
        return _through_nsd_layers(targets.voxels, sources)
    elif route == "coordinates":
        return SurfaceMap.at_points(files.read_coordinates(sources["coordinates"]), targets.voxels, targets.affine)
    else:
        prefix = "template " * (route == "template")
        white, pial = (surfaces(prefix + "{}." + kind, route == "freesurfer") for kind in ("white", "pial"))
        native = SurfaceMap.between_surfaces(white, pial, targets.voxels, _to_surfaces(route, targets.affine, sources))
    if route in ("subset", "template"):
        return native
    spheres = surfaces("{}.sphere.reg")
    return _cortex_only(native, "", len(spheres[0]), sources).registered(spheres, surfaces("template {}.sphere"))


def _on_their_mesh(targets: Targets, sizes: list[int]) -> "SurfaceMap":
    """For targets that are some of the first `sizes` vertices of the left and the right hemisphere."""
    from cortiflow.surface.mapping import SurfaceMap

    assert targets.vertex is not None
    vertex = np.full(targets.count, -1)
    for side, size, first in zip("LR", sizes, (0, sizes[0]), strict=True):
        own = (targets.hemisphere == side) & (targets.vertex < size)
        vertex[own] = first + targets.vertex[own]
    return SurfaceMap.of_vertices(vertex, sum(sizes))


def _to_surfaces(route: RouteName, affine: files.Array, sources: Files) -> files.Array:
    """From voxel indices to the surfaces' coordinates."""
    if route == "template":
        return np.asarray(np.linalg.inv(_MNI305_TO_MNI152) @ affine)
    if route == "pycortex":
        return files.read_pycortex_transform(sources["transform"])
    if "transform" in sources:
        return np.asarray(np.linalg.inv(files.read_itk_affine(sources["transform"])) @ affine)
    return affine


def _through_nsd_layers(voxels: files.Array, sources: Files) -> "SurfaceMap":
    """NSD's transforms give each vertex's voxel at three depths and each fsaverage vertex's nearest, from 1."""
    from cortiflow.surface.mapping import SurfaceMap

    def read(name: str) -> list[files.Array]:
        return [files.read_per_vertex(sources[f"{h}.{name}"]) - 1 for h in HEMISPHERES]

    layers = [read(f"layer{number}") for number in (1, 2, 3)]
    nearest = read("nearest")
    for h, index, *points in zip(HEMISPHERES, nearest, *layers, strict=True):
        if {layer.shape for layer in points} != {(len(points[0]), 3)} or not 0 <= index.min() <= index.max() < len(
            points[0]
        ):
            raise InputError(f"{sources[f'{h}.nearest']} and the layers beside it do not describe one surface.")
    index = np.r_[nearest[0].ravel(), nearest[1].ravel() + len(layers[0][0])].astype(int)
    return SurfaceMap.through_layers([np.vstack(layer) for layer in layers], voxels, index)


def _cortex_only(mapping: "SurfaceMap", prefix: str, n_left: int, sources: Files) -> "SurfaceMap":
    if f"{prefix}lh.cortex" not in sources:
        return mapping
    left, right = (files.read_label(sources[f"{prefix}{h}.cortex"]) for h in HEMISPHERES)
    return mapping.only(np.r_[left[left < n_left], n_left + right])


@stage(Phase.MAP, cpus=1)
def to_cortex(settings: NoSettings, inputs: CortexInputs, job: Job[SampleArrays]) -> None:
    """Store a scan session's responses again, on the mesh."""
    mapping = inputs.mapper.surface_map()
    parts = inputs.samples.parts.open()
    n_vertices, n_targets = mapping.matrix.shape
    step = tile_width(VALUES_AT_ONCE, n_vertices + n_targets, 1024)
    for number, part in enumerate(parts):
        mapped = job.output.parts[number].create((part.shape[0], n_vertices), sample=step, target=2 * TARGET_CHUNK)
        for rows, values in read_ahead(part.__getitem__, tiles(part.shape[0], step)):
            mapped[rows] = mapping(np.asarray(values))
            job.progress((number + rows.stop / part.shape[0]) / len(parts))
