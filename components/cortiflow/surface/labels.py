"""Region labels on the cortex, with their names."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike

import numpy as np

from cortiflow.data.arrays import open_array
from cortiflow.data.brain_images import label_values, open_volume
from cortiflow.data.label_files import files_of_atlas, is_cifti_atlas, numbered_regions, read_surface_labels
from cortiflow.data.masks import nearest_voxels
from cortiflow.data.meshes import HEMISPHERES, MESH_VERTICES, mesh_vertices
from cortiflow.data.parcels import parcel_of_targets, read_parcels
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.surface.files import Array, in_package

KNOWN_ATLASES = {
    "wang": ("{h}.wang15_mplbl.v1_0.mgz", "{h}.Kastner2015.mgz"),
    "yeo": ("{h}.Yeo2011_7Networks_N1000.annot",),
    "aparc": ("{h}.aparc.annot",),
}


@dataclass(frozen=True)
class Labels:
    """An atlas: each place's region, and the regions' names."""

    values: Array
    """A number per vertex, left then right; 0 is no region."""
    names: dict[int, str]
    """Every region but 0, also those with no vertex on this mesh."""
    n_left: int


def load_labels(source: str | PathLike[str], mesh: str | None = None, folder: str | None = None) -> Labels:
    """Read an atlas for both hemispheres.

    Parameters
    ----------
    source : str or path
        The left hemisphere's `.annot`, `.mgz` or GIFTI file; or "wang", "yeo" or "aparc".
    mesh : str, optional
        A smaller fsaverage that it is cut down to.
    folder : str, optional
        A FreeSurfer folder in which a named atlas is looked for. Wang's is also found in the package neuropythy.

    Returns
    -------
    Labels
    """
    files = label_files(source, locate(folder) if folder else None)
    if "right" not in files:
        raise InputError(
            f"{files['left']} must be a left hemisphere's file, with lh., hemi-L, .L. or left in its name."
        )
    return read_labels(files, mesh)


def label_files(source: str | PathLike[str], folder: Location | None) -> dict[str, Location]:
    """Find an atlas's files.

    Parameters
    ----------
    source : str or path
        As for `load_labels`; or a volume, or an array with a number per target.
    folder : Location or None
        Where a named atlas is looked for.

    Returns
    -------
    dict
        The file `left`, and those that go with it: `right` for a surface, and any colour table `names`.
    """
    left = _find(str(source).lower(), folder) if str(source).lower() in KNOWN_ATLASES else locate(source)
    return files_of_atlas(left)


def read_labels(files: Mapping[str, Location], mesh: str | None) -> Labels:
    """Read a surface's atlas, with one numbering for both hemispheres.

    Parameters
    ----------
    files : dict
        As `label_files` gives them.
    mesh : str or None
        An fsaverage that it is cut down to.
    """
    halves = []
    numbers: dict[str, int] = {}
    for file in (files["left"], files["right"]):
        values, names = read_surface_labels(file, files.get("names"))
        if mesh and (len(values) not in MESH_VERTICES.values() or len(values) < mesh_vertices(mesh)):
            raise InputError(f"{file} has {len(values):,} vertices, so it does not cover {mesh}.")
        renumbered = np.zeros(len(values), int)
        for number, name in names.items():  # The hemispheres' tables may number their regions differently.
            if name not in numbers:
                numbers[name] = max(numbers.values()) + 1 if number in numbers.values() else number
            renumbered[values == number] = numbers[name]
        halves.append(renumbered[: mesh_vertices(mesh)] if mesh else renumbered)
    return Labels(np.concatenate(halves), {number: name for name, number in numbers.items()}, len(halves[0]))


def read_target_labels(files: Mapping[str, Location], targets: Targets) -> Labels:
    """Read an atlas that is a whole number per target, a CIFTI file, or a volume in the targets' space on any grid.

    Parameters
    ----------
    files : dict
        As `label_files` gives them.
    targets : Targets
    """
    file = files["left"]
    if is_cifti_atlas(file):
        regions = read_parcels(files)
        assert regions.names is not None
        return Labels(parcel_of_targets(regions, targets, file) + 1, dict(enumerate(regions.names, 1)), 0)
    with file.reading("region labels"), ExitStack() as stack:
        if file.name.lower().endswith(".npy"):
            values = stack.enter_context(open_array(file)).read(slice(None)).ravel()
        elif targets.voxels is None or targets.affine is None:
            raise InputError(f"{file} is taken for a volume, but these responses come without voxel positions.")
        else:
            image = open_volume(file, stack)
            volume = label_values(image)
            inside, voxels = nearest_voxels(targets.voxels, np.linalg.inv(image.affine) @ targets.affine, volume.shape)
            values = np.zeros(targets.count)
            values[inside] = volume[voxels]
            values[targets.voxels[:, 0] < 0] = 0
    if len(values) != targets.count:
        raise InputError(f"{file} must give a whole number for each of the {targets.count:,} targets.")
    return Labels(*numbered_regions(values, file, files.get("names")), 0)


def _find(atlas: str, folder: Location | None) -> Location:
    names = [pattern.format(h=HEMISPHERES[0]) for pattern in KNOWN_ATLASES[atlas]]
    places = [folder / place / name for place in (".", "label", "surf") for name in names] if folder else []
    shipped = in_package("neuropythy", f"lib/data/fsaverage/surf/{names[0]}")
    if found := next((place for place in places if place.is_file()), shipped):
        return found
    raise InputError(f"the atlas {atlas} was not found. Give a folder that holds {' or '.join(names)}.")
