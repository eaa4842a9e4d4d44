"""Stage `regions`: the hemisphere and the regions that each of a subject's targets lies in."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cortiflow.analyses.places import Places
from cortiflow.data.meshes import MESH_VERTICES
from cortiflow.data.settings import Settings
from cortiflow.data.targets import Targets
from cortiflow.datasets.artifacts import Placed
from cortiflow.errors import InputError
from cortiflow.inputs import Inputs, stored_as
from cortiflow.stage import Job, Phase, stage
from cortiflow.store.location import Location
from cortiflow.surface.artifacts import Mapper
from cortiflow.surface.labels import Labels, read_labels, read_target_labels

if TYPE_CHECKING:
    from cortiflow.surface.mapping import SurfaceMap


class RegionsSettings(Settings):
    """The atlases, in order."""

    atlases: list[str]
    """Their names."""
    file_names: list[str]
    """Which shape the values: their suffix is the format, and Wang's atlas is known by its name."""


class AtlasFiles(Inputs):
    """One atlas."""

    files: dict[str, Location] = stored_as("")
    """As `label_files` finds them. Those of a surface have a `left` and a `right`."""


class RegionsInputs(Inputs):
    """A subject's targets, and the atlases to label them with."""

    targets: Placed
    mapper: Mapper | None
    """If the targets are not on the surface. Each then takes the label of the vertices that draw most on it."""
    atlases: list[AtlasFiles] = stored_as("")


@stage(Phase.MAP, cpus=1)
def regions(settings: RegionsSettings, inputs: RegionsInputs, job: Job[Places]) -> None:
    """Label a subject's targets."""
    targets = inputs.targets.targets.read()
    to_targets = inputs.mapper.surface_map().reversed() if inputs.mapper else None
    job.output.sides.write_arrow(pa.table({"hemisphere": _hemispheres(targets, to_targets)}))

    region_names = {}
    tables = []
    for atlas, own in zip(settings.atlases, inputs.atlases, strict=True):
        labels = _labels(own.files, targets, to_targets)
        if not labels.values.any():
            raise InputError(f"no target lies in any region of '{atlas}'. Are the two in the same space?")
        region_names[atlas] = [labels.names[value] for value in sorted(labels.names)]
        inside = np.flatnonzero(labels.values)
        names = pa.array([labels.names[value] for value in labels.values[inside]], pa.string())
        tables.append(pa.table({"atlas": pa.repeat(atlas, len(inside)), "target": inside, "region": names}))
    job.output.region_names.write(region_names)
    if tables:
        job.output.target_regions.write(pa.concat_tables(tables))


def _hemispheres(targets: Targets, to_targets: "SurfaceMap | None") -> pa.Array:
    """For each target "L", "R" or null."""
    parcels_know_theirs = targets.atlas is not None and targets.dense.hemisphere is not None
    if to_targets and not parcels_know_theirs:
        side_of_vertex = np.repeat([1, 2], to_targets.matrix.shape[1] // 2)
        return pa.array(np.array([None, "L", "R"])[to_targets.labels(side_of_vertex)], pa.string())
    if targets.hemisphere is None:
        return pa.nulls(targets.count, pa.string())
    return pa.array(targets.hemisphere, pa.string())


def _labels(files: dict[str, Location], targets: Targets, to_targets: "SurfaceMap | None") -> Labels:
    """A parcel takes the label that most of its voxels or vertices have."""
    from cortiflow.surface.mapping import SurfaceMap

    is_surface = "right" in files
    by_target = (is_surface and to_targets is not None) or files["left"].name.lower().endswith(".npy")
    places = targets if by_target else targets.dense
    labels = _surface_labels(files, places, to_targets) if is_surface else read_target_labels(files, places)
    if by_target or targets.atlas is None:
        return labels
    to_parcels = SurfaceMap.of_vertices(targets.atlas.parcel, targets.count)
    return Labels(to_parcels.labels(labels.values), labels.names, 0)


def _surface_labels(files: dict[str, Location], targets: Targets, to_targets: "SurfaceMap | None") -> Labels:
    """The targets' labels, from an atlas of both hemispheres' vertices."""
    n_vertices = to_targets.matrix.shape[1] if to_targets else targets.count
    mesh = next((mesh for mesh, per_side in MESH_VERTICES.items() if per_side == n_vertices // 2), None)
    labels = read_labels(files, mesh)
    if len(labels.values) != n_vertices:
        raise InputError(f"{files['left']} does not label these targets. Volumes need a 'surface' section.")
    return Labels(to_targets.labels(labels.values), labels.names, 0) if to_targets else labels
