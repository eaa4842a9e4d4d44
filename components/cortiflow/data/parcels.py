"""An atlas's regions as the targets of a study."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from cortiflow.array_types import Integers, Texts
from cortiflow.data.brain_images import cifti_header, grayordinates, label_values, open_volume
from cortiflow.data.label_files import (
    files_of_atlas,
    is_cifti_atlas,
    numbered_regions,
    read_surface_labels,
    with_names,
)
from cortiflow.data.masks import nearest_voxels
from cortiflow.data.meshes import mesh_with
from cortiflow.data.model import texts
from cortiflow.data.names import Names
from cortiflow.data.targets import Atlas, Targets
from cortiflow.errors import InputError
from cortiflow.store.location import Location

_MOST_PARCELS = 50_000
_MNI_CODE = 4  # NIfTI's for MNI152
_MNI_BOXES = np.array([[[-90, -126, -72], [90, 90, 108]], [[-96, -132, -78], [96, 96, 114]]])
"""In millimetres, the opposite corners of FSL's MNI152 template, and of its version 2009c."""
_MOSTLY_ONE_SIDE = 0.9
_VOLUME_SUFFIX = re.compile(r"\.(nii(\.gz)?|mgz|mgh)$", re.IGNORECASE)
_GRID_IN_A_NAME = re.compile(r"_res-[^_]+|_FSLMNI152_\dmm", re.IGNORECASE)


@dataclass(frozen=True)
class _Labelled:
    """What an atlas's files hold."""

    places: Targets
    values: Integers
    """A number for each place."""
    names: dict[int, str]
    """Of the numbers that are regions, whether or not any place has them."""


def parcel_files(atlas: Location) -> dict[str, Location]:
    """An atlas's files, as `files_of_atlas` gives them. A volume's `names` may be any table that is named like it.

    Parameters
    ----------
    atlas : Location
        The only file, or the left hemisphere's.
    """
    files = files_of_atlas(atlas)
    if "right" in files or is_cifti_atlas(atlas):
        return files
    if not _VOLUME_SUFFIX.search(atlas.name):
        raise InputError(
            f"{atlas} must be a volume (.nii, .nii.gz, .mgz), a .dlabel.nii, or the left hemisphere's .annot or GIFTI "
            "file, with lh., hemi-L or .L. in its name."
        )
    stem = _VOLUME_SUFFIX.sub("", atlas.name)
    beside = Names(atlas.parent.names())
    for own in (stem, _GRID_IN_A_NAME.sub("", stem)):
        for suffix in (".tsv", ".csv", ".txt"):
            if name := beside.get(own + suffix):
                return {"names": atlas.parent / name} | files
    return files


def read_parcels(files: Mapping[str, Location], count: int | None = None) -> Targets:
    """Read the regions that an atlas gives a place to, in the order of their labels.

    Parameters
    ----------
    files : dict
        As `parcel_files` gives them.
    count : int, optional
        How many there should be. Regions without a place count too if that makes it so.
    """
    file = files["left"]
    if "right" in files:
        labelled = _of_surfaces(files)
    else:
        labelled = _of_cifti(file) if is_cifti_atlas(file) else _of_volume(file, files.get("names"))
    numbers = np.intersect1d(labelled.values, list(labelled.names))
    if not 0 < len(numbers) <= _MOST_PARCELS:
        raise InputError(f"{file} has {len(numbers):,} regions, but an atlas must have from 1 to {_MOST_PARCELS:,}.")
    if len(labelled.names) == count:
        numbers = np.array(sorted(labelled.names))
    elif numbers[-1] == count:
        numbers = np.arange(1, numbers[-1] + 1)
    parcel = np.where(np.isin(labelled.values, numbers), np.searchsorted(numbers, labelled.values), -1)
    atlas = Atlas(labelled.places, parcel)
    sides = _hemispheres(atlas, len(numbers))
    names = _distinct([labelled.names.get(number, str(number)) for number in numbers.tolist()], sides)
    return Targets(len(numbers), "parcels", sides, names=names, atlas=atlas)


def space_of(parcels: Targets) -> str | None:
    """The space that an atlas shows itself to be in: "mni", an fsaverage mesh, or None.

    Parameters
    ----------
    parcels : Targets
        From `read_parcels`.
    """
    places = parcels.dense
    if places.space == "volume":
        return None if places.hemisphere is None else "mni"
    meshes = {mesh_with(size) for size in places.mesh_sizes().values()}
    return meshes.pop() if len(meshes) == 1 else None


def parcel_of_targets(parcels: Targets, targets: Targets, file: Location) -> Integers:
    """Find the parcel that each recorded voxel or vertex lies in.

    Parameters
    ----------
    parcels : Targets
        From `read_parcels`.
    targets : Targets
        Voxels on any grid, or vertices of the atlas's mesh or of a coarser fsaverage.
    file : Location
        The atlas's, for messages.

    Returns
    -------
    int array of shape (n_targets,)
        −1 for none.
    """
    assert parcels.atlas is not None
    places = parcels.atlas.places
    found = np.full(targets.count, -1)
    if places.affine is not None and targets.affine is not None and targets.voxels is not None:
        volume = np.nan_to_num(places.to_volume(parcels.atlas.parcel.astype(np.float32)), nan=-1)
        inside, voxels = nearest_voxels(targets.voxels, np.linalg.inv(places.affine) @ targets.affine, volume.shape)
        found[inside] = volume[voxels]
        found[targets.voxels[:, 0] < 0] = -1
    recorded = targets.mesh_sizes()
    for side, size in places.mesh_sizes().items():
        if side not in recorded:
            continue
        is_coarser = mesh_with(size) and mesh_with(recorded[side]) and recorded[side] < size
        if recorded[side] != size and not is_coarser:
            raise InputError(f"{file} has {size:,} vertices in a hemisphere, but the responses {recorded[side]:,}.")
        assert places.vertex is not None
        assert targets.vertex is not None
        of_vertex = np.full(size, -1)
        of_vertex[places.vertex[places.hemisphere == side]] = parcels.atlas.parcel[places.hemisphere == side]
        found[targets.hemisphere == side] = of_vertex[targets.vertex[targets.hemisphere == side]]
    if (found < 0).all():
        raise InputError(
            f"none of the responses' {_described(targets)} lies in a region of {file}, which labels "
            f"{_described(places)}. The two must be in one space."
        )
    return found


def _described(targets: Targets) -> str:
    return {"volume": "voxels", "surface": "vertices", "grayordinates": "grayordinates"}.get(targets.space, "columns")


def _of_volume(file: Location, table: Location | None) -> _Labelled:
    with file.reading("an atlas"), ExitStack() as stack:
        image = open_volume(file, stack)
        if len(image.shape) < 3 or np.prod(image.shape[3:]) > 1:
            raise InputError(f"{file} has shape {image.shape}, but an atlas is one volume of whole numbers.")
        volume, names = numbered_regions(label_values(image), file, table)
    places = Targets.of_volume(volume > 0, image.affine)
    assert places.voxels is not None
    is_mni = "mni" in file.name.lower() or ("sform_code" in image.header and image.header["sform_code"] == _MNI_CODE)
    if is_mni or _fills_an_mni_box(places):
        x = places.voxels @ image.affine[0, :3] + image.affine[0, 3]
        sides = np.array(["L", None, "R"])[np.sign(x).astype(int) + 1]
        places = replace(places, hemisphere=sides)
    return _Labelled(places, volume[volume > 0], names)


def _fills_an_mni_box(places: Targets) -> bool:
    assert places.affine is not None
    ends = np.array([[0, 0, 0], np.array(places.grid) - 1])
    corners = np.sort(ends @ places.affine[:3, :3].T + places.affine[:3, 3], axis=0)
    voxel_size = np.abs(places.affine[:3, :3]).max()
    return bool((np.abs(corners - _MNI_BOXES).max((1, 2)) <= voxel_size).any())


def _of_cifti(file: Location) -> _Labelled:
    with file.reading("CIFTI labels"), ExitStack() as stack:
        image = open_volume(file, stack)
        header = cifti_header(image)
        if header is None or not hasattr(header.get_axis(0), "label"):
            raise ValueError("it has no table of labels")
        if len(tables := header.get_axis(0).label) > 1:
            raise InputError(f"{file} holds {len(tables)} atlases. Keep one, with wb_command -cifti-merge.")
        values = np.asarray(image.dataobj).ravel().round().astype(int)
        names = {int(number): name for number, (name, _) in tables[0].items()}
        return _Labelled(grayordinates(header.get_axis(1)), *with_names(values, names))


def _of_surfaces(files: Mapping[str, Location]) -> _Labelled:
    """Where both hemispheres use the same numbers, the right's regions follow the left's."""
    left, left_names = read_surface_labels(files["left"], files.get("names"))
    right, right_names = read_surface_labels(files["right"], files.get("names"))
    places = Targets.of_hemispheres("surface", len(left), len(right))
    left = np.where(np.isin(left, list(left_names)), left, 0).astype(int)
    right = np.where(np.isin(right, list(right_names)), right, 0).astype(int)
    in_left = set(left[left > 0].tolist())
    in_right = set(right[right > 0].tolist())
    if in_left.isdisjoint(in_right):
        names = right_names | left_names | {number: right_names[number] for number in in_right}
        return _Labelled(places, np.r_[left, right], names)
    shift = max(left_names)
    names = left_names | {number + shift: name for number, name in right_names.items()}
    return _Labelled(places, np.r_[left, np.where(right > 0, right + shift, 0)], names)


def _hemispheres(atlas: Atlas, count: int) -> Texts:
    """For each parcel "L" or "R", or None if it has much of both or of neither."""
    sides = np.full(count, None, object)
    inside = atlas.parcel >= 0
    sizes = np.bincount(atlas.parcel[inside], minlength=count)
    for side in "LR":
        on_side = np.bincount(atlas.parcel[inside & (atlas.places.hemisphere == side)], minlength=count)
        sides[on_side > _MOSTLY_ONE_SIDE * sizes] = side
    return sides


def _distinct(names: list[str], sides: Texts) -> Texts:
    """A name that several parcels have gets their hemisphere before it, or failing that their column after it."""
    counts = Counter(names)
    sided = [f"{side}_{name}" if side and counts[name] > 1 else name for name, side in zip(names, sides, strict=True)]
    counts = Counter(sided)
    return texts(f"{name}_{column}" if counts[name] > 1 else name for column, name in enumerate(sided))
