"""Pairs of surface files that hold one subject's two hemispheres."""

import re
from collections.abc import Sequence

from cortiflow.data.arrays import array_suffix, only_file
from cortiflow.data.names import Names
from cortiflow.store.location import Location

_RIGHT_FOR_LEFT = {".L": ".R", "_hemi-L": "_hemi-R", ".lh": ".rh", "_lh": "_rh", "lh.": "rh."}
_LEFT = re.compile(r"(\.L|_hemi-L|\.lh|_lh)(?=[._]|$)|^lh\.")
"""As Workbench, BIDS, AFNI and FreeSurfer mark it."""
_SURFACE_SUFFIXES = (".gii", ".gii.gz", ".gii.dset", ".mgh", ".mgz")

Files = dict[str, list[Location]]


def pair_hemispheres(files: Files, folder: Location, apart: Sequence[str]) -> tuple[Files, dict[str, Location]]:
    """Name each pair of hemispheres after its subject.

    Parameters
    ----------
    files : dict
        The files of `folder`, as `files_by_stem` gives them.
    folder : Location
    apart : sequence of str
        Names of subjects. A hemisphere that is one of these stays a subject of its own.

    Returns
    -------
    files : dict
        With each pair's left file under the subject's name, and without the right one.
    right_files : dict
        The right files, by the same names.
    """
    paired = dict(files)
    right_files = {}
    for left in files:
        if not (mark := _LEFT.search(left)) or array_suffix(files[left][0].name) not in _SURFACE_SUFFIXES:
            continue
        before = left[: mark.start()]
        after = left[mark.end() :]
        subject = before + after
        right = before + _RIGHT_FOR_LEFT[mark[0]] + after
        if right in paired and subject not in paired and not any(map(Names([left, right]).get, apart)):
            right_files[subject] = only_file(files, right, "subject", folder)
            paired[subject] = paired.pop(left)
            del paired[right]
    return paired, right_files
