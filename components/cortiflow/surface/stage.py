"""Stages `mapper`, which builds a subject's matrix, and `to_cortex` and `project`, which apply it."""

from typing import TYPE_CHECKING

import numpy as np

from cortiflow.compute.tiles import read_ahead, tile_width, tiles
from cortiflow.data.meshes import HEMISPHERES, Mesh, mesh_vertices
from cortiflow.data.model import arrow_table, column
from cortiflow.data.settings import NoSettings, Settings
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.surface import files
from cortiflow.surface.routes import RouteName
from cortiflow.surface.stored import stored_map
from cortiflow.surface.wall import medial_wall
from cortiflow.task import TARGET_CHUNK, Job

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
_PROJECTED = ("r", "r2", "cv_r2", "noise_ceiling")
VALUES_AT_ONCE = 1 << 26


class MapperSettings(Settings):
    route: RouteName
    mesh: Mesh


def mapper(settings: MapperSettings, job: Job) -> None:
    """From the input `targets` and the route's sources, write the table `matrix` and the mesh's `targets`."""
    targets = Targets.load(job.inputs["targets"])
    mapping = _build(settings, targets, job).on_mesh(settings.mesh)
    if "template lh.cortex" not in job.sources:
        mapping = mapping.only(np.flatnonzero(~medial_wall(settings.mesh)))
    matrix = _cortex_only(mapping, "template ", mapping.matrix.shape[0] // 2, job).matrix.tocoo()
    if matrix.shape[1] != targets.count:
        raise InputError(f"the matrix has {matrix.shape[1]:,} columns, but there are {targets.count:,} targets.")
    if not matrix.nnz:
        raise InputError("no vertex falls on a voxel: the surfaces and the volumes are not in the same space.")
    job.output.write_table("matrix", arrow_table(vertex=matrix.row, target=matrix.col, weight=matrix.data))
    job.output.attributes["shape"] = list(map(int, matrix.shape))
    Targets.of_hemispheres(settings.mesh, matrix.shape[0] // 2, matrix.shape[0] // 2).save(job.output)


def _build(settings: MapperSettings, targets: Targets, job: Job) -> "SurfaceMap":
    from cortiflow.surface.mapping import SurfaceMap

    def surfaces(name: str, scanner: bool = False) -> list[files.Array]:
        return [files.read_vertices(job.sources[name.format(h)], scanner) for h in HEMISPHERES]

    route = settings.route
    if route == "placed":
        assert targets.vertex is not None
        return SurfaceMap.of_vertices(
            np.asarray(targets.hemisphere == "R"), targets.vertex, mesh_vertices(settings.mesh)
        )
    if route == "matrix":
        return SurfaceMap(files.read_matrix(job.sources["matrix"]))
    if route in ("subset", "fsnative"):
        native = SurfaceMap.identity(targets.count)
    elif targets.voxels is None or targets.affine is None:
        raise InputError("these responses come without voxel positions, so they cannot be mapped.")
    elif route == "nsd":
        return _through_nsd_layers(targets.voxels, job)
    elif route == "coordinates":
        return SurfaceMap.at_points(files.read_coordinates(job.sources["coordinates"]), targets.voxels, targets.affine)
    else:
        prefix = "template " * (route == "template")
        white, pial = (surfaces(prefix + "{}." + kind, route == "freesurfer") for kind in ("white", "pial"))
        native = SurfaceMap.between_surfaces(white, pial, targets.voxels, _to_surfaces(route, targets.affine, job))
    if route in ("subset", "template"):
        return native
    spheres = surfaces("{}.sphere.reg")
    return _cortex_only(native, "", len(spheres[0]), job).registered(spheres, surfaces("template {}.sphere"))


def _to_surfaces(route: RouteName, affine: files.Array, job: Job) -> files.Array:
    """From voxel indices to the surfaces' coordinates."""
    if route == "template":
        return np.asarray(np.linalg.inv(_MNI305_TO_MNI152) @ affine)
    if route == "pycortex":
        return files.read_pycortex_transform(job.sources["transform"])
    if "transform" in job.sources:
        return np.asarray(np.linalg.inv(files.read_itk_affine(job.sources["transform"])) @ affine)
    return affine


def _through_nsd_layers(voxels: files.Array, job: Job) -> "SurfaceMap":
    """NSD's transforms give each vertex's voxel at three depths and each fsaverage vertex's nearest, from 1."""
    from cortiflow.surface.mapping import SurfaceMap

    def read(name: str) -> list[files.Array]:
        return [files.read_per_vertex(job.sources[f"{h}.{name}"]) - 1 for h in HEMISPHERES]

    layers, nearest = [read(f"layer{number}") for number in (1, 2, 3)], read("nearest")
    for h, index, *points in zip(HEMISPHERES, nearest, *layers, strict=True):
        if {layer.shape for layer in points} != {(len(points[0]), 3)} or not 0 <= index.min() <= index.max() < len(
            points[0]
        ):
            raise InputError(f"{job.sources[f'{h}.nearest']} and the layers beside it do not describe one surface.")
    index = np.r_[nearest[0].ravel(), nearest[1].ravel() + len(layers[0][0])].astype(int)
    return SurfaceMap.through_layers([np.vstack(layer) for layer in layers], voxels, index)


def _cortex_only(mapping: "SurfaceMap", prefix: str, n_left: int, job: Job) -> "SurfaceMap":
    if f"{prefix}lh.cortex" not in job.sources:
        return mapping
    left, right = (files.read_label(job.sources[f"{prefix}{h}.cortex"]) for h in HEMISPHERES)
    return mapping.only(np.r_[left[left < n_left], n_left + right])


def to_cortex(settings: NoSettings, job: Job) -> None:
    """Write the parts of the input `samples` again, through the input `mapper`."""
    mapping, parts = stored_map(job.inputs["mapper"]), job.inputs["samples"].parts()
    n_vertices, n_targets = mapping.matrix.shape
    step = tile_width(VALUES_AT_ONCE, n_vertices + n_targets, 1024)
    for number, part in enumerate(parts):
        sizes = {"sample": part.shape[0], "target": n_vertices}
        mapped = job.output.create_array(f"part-{number}", sizes, {"sample": step, "target": 2 * TARGET_CHUNK})
        for rows, values in read_ahead(part.__getitem__, tiles(part.shape[0], step)):
            mapped[rows] = mapping(np.asarray(values))
            job.progress((number + rows.stop / part.shape[0]) / len(parts))


def project(settings: NoSettings, job: Job) -> None:
    """From the inputs `stats` and `mapper`, write the table `scores`, with a row per vertex."""
    scores, vertices = job.inputs["stats"].table("scores"), job.inputs["mapper"].table("targets")
    mapped = stored_map(job.inputs["mapper"])(np.stack([column(scores, name) for name in _PROJECTED]))
    places = {name: column(vertices, name) for name in ("hemisphere", "vertex")}
    job.output.write_table("scores", arrow_table(**places, **dict(zip(_PROJECTED, mapped, strict=True))))
