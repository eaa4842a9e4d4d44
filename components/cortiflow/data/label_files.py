"""The files of an atlas: a number for each place, and names for the numbers."""

import re
from contextlib import ExitStack
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.data.brain_images import as_path, label_values, open_volume, read_gifti
from cortiflow.data.tables import TABLE_SUFFIXES, read_table
from cortiflow.data.text import read_text
from cortiflow.errors import InputError
from cortiflow.store.location import Location

Array = NDArray[Any]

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
_RIGHT_FOR_LEFT = {"lh.": "rh.", "hemi-L": "hemi-R", ".L.": ".R.", "left": "right"}


def files_of_atlas(left: Location) -> dict[str, Location]:
    """An atlas's file as `left`, and those that go with it: `right` for a surface, and any colour table `names`.

    Parameters
    ----------
    left : Location
        The only file, or the left hemisphere's.
    """
    files = {"left": left.require_file()}
    mark = next((pair for pair in _RIGHT_FOR_LEFT.items() if pair[0] in left.name), None)
    if mark and not left.name.lower().endswith((".nii", ".nii.gz", ".npy")):
        files["right"] = (left.parent / left.name.replace(*mark, 1)).require_file()
    table = left.parent / f"{left.name.removeprefix('lh.')}.ctab"
    return files | ({"names": table} if table.is_file() else {})


def is_cifti_atlas(file: Location) -> bool:
    """Whether a file has the suffix of CIFTI's labels.

    Parameters
    ----------
    file : Location
    """
    return file.name.lower().endswith(".dlabel.nii")


def read_surface_labels(file: Location, table: Location | None) -> tuple[Array, dict[int, str]]:
    """Read one hemisphere's `.annot`, `.mgz` or GIFTI file.

    Parameters
    ----------
    file : Location
    table : Location or None
        Names the regions, if the file does not.

    Returns
    -------
    values : int array of shape (n_vertices,)
    names : dict of int to str
        Of every region. Other values are no region.
    """
    with file.reading("region labels"), ExitStack() as stack:
        if file.name.endswith(".annot"):
            values, names = _read_annot(stack.enter_context(as_path(file)))
        elif file.name.endswith((".gii", ".gii.gz")):
            image = read_gifti(file)
            values = image.darrays[0].data
            names = {label.key: label.label for label in image.labeltable.labels if getattr(label, "label", "")}
        else:
            values = label_values(open_volume(file, stack)).ravel().round()
            names = _sidecar_names(file, table)
    return with_names(values, names)


def with_names(values: Array, names: dict[int, str]) -> tuple[Array, dict[int, str]]:
    """Keep those entries of a file's own table that are regions, and number them from 1.

    Parameters
    ----------
    values : array of shape (n_places,)
    names : dict of int to str
    """
    if _NO_REGION.search(names.get(0, "")):
        return values, _named(values, names)
    # The first entry is a real region, so all move up to leave 0 for none.
    moved = {number + 1: name for number, name in (_numerals(values) | names).items()}
    values = values.astype(int) + 1
    return values, _named(values, moved)


def numbered_regions(values: Array, file: Location, table: Location | None) -> tuple[Array, dict[int, str]]:
    """Name the whole numbers of a volume or an array, and set those that are no region to 0.

    Parameters
    ----------
    values : array
    file : Location
        Where they come from.
    table : Location or None
        Names them.
    """
    values = np.nan_to_num(values.astype(float)).clip(0)
    if np.abs(values - values.round()).max() > _NEARLY_WHOLE:
        raise InputError(f"{file} must give a whole number for each place. A map of probabilities is no atlas.")
    whole = values.round().astype(int)
    names = _named(whole, _sidecar_names(file, table))
    return np.where(np.isin(whole, list(names)), whole, 0), names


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
    """From a table as BIDS or FreeSurfer has it, or else the Wang atlas's own."""
    if table and table.name.lower().endswith(TABLE_SUFFIXES):
        return _listed_names(table)
    if table:
        rows = [line.split() for line in read_text(table, 16 << 20).splitlines()]
        return {int(row[0]): row[1] for row in rows if len(row) > 1 and row[0].isdecimal()}
    return dict(enumerate(_WANG.split())) if any(n in file.name.lower() for n in ("wang15", "kastner2015")) else {}


def _listed_names(location: Location) -> dict[int, str]:
    table = read_table(location, ["index"])
    heading = next((heading for heading in ("name", "label") if heading in table), None)
    if heading is None:
        raise InputError(f"{location} needs a column 'name' beside 'index'.")
    names: dict[int, str] = {}
    for row, (number, name) in enumerate(zip(table.numbers("index"), table.required(heading), strict=True)):
        if not number.is_integer() or int(number) in names:
            raise InputError(f"{table.where(row)}: 'index' must be a whole number that no other row has.")
        names[int(number)] = name
    return names
