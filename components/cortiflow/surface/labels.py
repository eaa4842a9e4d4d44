"""Region labels on the cortex, with their names."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike

import numpy as np

from cortiflow.data.arrays import open_array
from cortiflow.data.brain_images import label_values, open_volume
from cortiflow.data.masks import nearest_voxels
from cortiflow.data.meshes import HEMISPHERES, MESH_VERTICES, mesh_vertices
from cortiflow.data.targets import Targets
from cortiflow.data.text import read_text
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.surface.files import Array, as_path, in_package, read_gifti

# Wang, Mruczek, Arcaro and Kastner (2015), and Yeo et al. (2011), whose files carry no names or only numbers.
_WANG = (
    "none V1v V1d V2v V2d V3v V3d hV4 VO1 VO2 PHC1 PHC2 TO2 TO1 LO2 LO1 V3B V3A IPS0 IPS1 IPS2 IPS3 IPS4 IPS5 SPL1 FEF"
)
_YEO = ("visual", "somatomotor", "dorsal attention", "ventral attention", "limbic", "frontoparietal", "default")
_NEARLY_WHOLE = 1e-3
_NO_REGION = re.compile(
    r"(?<![a-z])(unknown|\?\?\?|none|null|background|medial.?wall|unlabell?ed|unassigned|(no|clear).?label)(?![a-z])"
    r"|^0?$",
    re.IGNORECASE,
)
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
    marks = [("lh.", "rh."), ("hemi-L", "hemi-R"), (".L.", ".R."), ("left", "right")]
    files = {"left": left.require_file()}
    if left.name.lower().endswith(".dlabel.nii"):
        raise InputError(
            f"{left} is a CIFTI atlas, which is not read. Split it with wb_command -cifti-separate, "
            "or save a number per target as .npy."
        )
    mark = next((pair for pair in marks if pair[0] in left.name), None)
    if mark and not left.name.lower().endswith((".nii", ".nii.gz", ".npy")):
        files["right"] = (left.parent / left.name.replace(*mark, 1)).require_file()
    table = left.parent / f"{left.name.removeprefix('lh.')}.ctab"
    return files | ({"names": table} if table.is_file() else {})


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
        values, names = _read(file, files.get("names"))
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
    """Read an atlas that is a whole number per target, or a volume in the targets' space on any grid.

    Parameters
    ----------
    files : dict
        As `label_files` gives them.
    targets : Targets
    """
    file = files["left"]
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
    values = np.nan_to_num(values.astype(float)).clip(0)
    if len(values) != targets.count or np.abs(values - values.round()).max() > _NEARLY_WHOLE:
        raise InputError(f"{file} must give a whole number for each of the {targets.count:,} targets.")
    values = values.round()
    names = _named(values, _sidecar_names(file, files.get("names")))
    return Labels(np.where(np.isin(values, list(names)), values, 0).astype(int), names, 0)


def _find(atlas: str, folder: Location | None) -> Location:
    names = [pattern.format(h=HEMISPHERES[0]) for pattern in KNOWN_ATLASES[atlas]]
    places = [folder / place / name for place in (".", "label", "surf") for name in names] if folder else []
    shipped = in_package("neuropythy", f"lib/data/fsaverage/surf/{names[0]}")
    if found := next((place for place in places if place.is_file()), shipped):
        return found
    raise InputError(f"the atlas {atlas} was not found. Give a folder that holds {' or '.join(names)}.")


def _read(file: Location, colour_table: Location | None) -> tuple[Array, dict[int, str]]:
    with file.reading("region labels"), ExitStack() as stack:
        if file.name.endswith(".annot"):
            values, names = _read_annot(stack.enter_context(as_path(file)))
        elif file.name.endswith((".gii", ".gii.gz")):
            image = read_gifti(file)
            values = image.darrays[0].data
            names = {label.key: label.label for label in image.labeltable.labels if getattr(label, "label", "")}
        else:
            values = label_values(open_volume(file, stack)).ravel().round()
            names = _sidecar_names(file, colour_table)
    if _NO_REGION.search(names.get(0, "")):
        return values, _named(values, names)
    # The first entry is a real region, so all move up to leave 0 for none.
    moved = {number + 1: name for number, name in (_numerals(values) | names).items()}
    values = values.astype(int) + 1
    return values, _named(values, moved)


def _read_annot(path: str | PathLike[str]) -> tuple[Array, dict[int, str]]:
    """Each vertex's entry in the colour table, or −1, and the entries' names.

    The file gives each vertex a colour. nibabel would take one that is not in the table for the next that is.
    """
    import nibabel.freesurfer

    colours, table, names = nibabel.freesurfer.read_annot(path, orig_ids=True)
    entries = np.arange(len(table))
    if len(names) < len(table):  # Numbers are skipped, and their rows empty. So is the first row, if it is black.
        entries = np.flatnonzero(table.any(1))
        entries = np.r_[0, entries] if len(entries) < len(names) else entries
    values = np.full(len(colours), -1)
    for entry in entries[::-1]:
        values[(colours == table[entry, 4]) & (colours != 0)] = entry
    return values, {int(entry): name.decode() for entry, name in zip(entries, names, strict=True)}


def _numerals(values: Array) -> dict[int, str]:
    return {int(number): str(int(number)) for number in np.unique(values)}


def _named(values: Array, names: dict[int, str]) -> dict[int, str]:
    yeo = {f"7Networks_{number}": name for number, name in enumerate(_YEO, 1)}
    named = {number: yeo.get(name, name) for number, name in (_numerals(values) | names).items() if number > 0}
    return {number: name for number, name in named.items() if not _NO_REGION.search(name)}


def _sidecar_names(file: Location, table: Location | None) -> dict[int, str]:
    """From FreeSurfer's colour table, or else the Wang atlas's own."""
    if table:
        rows = [line.split() for line in read_text(table, 16 << 20).splitlines()]
        return {int(row[0]): row[1] for row in rows if len(row) > 1 and row[0].isdecimal()}
    return dict(enumerate(_WANG.split())) if any(n in file.name.lower() for n in ("wang15", "kastner2015")) else {}
