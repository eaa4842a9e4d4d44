"""One preprocessed run: its shape, its clock, its confounds and its events."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.data.arrays import open_array
from cortiflow.data.brain_images import open_volume
from cortiflow.data.dataset import ResponseFile
from cortiflow.data.responses import side_by_side
from cortiflow.data.tables import Table, read_table
from cortiflow.data.targets import Targets
from cortiflow.datasets.bids.confounds import ConfoundTable
from cortiflow.datasets.bids.files import BidsFile, Tree
from cortiflow.errors import InputError

_MEAN_SLICE_TIME = "Runs without a StartTime are timed by the mean of their SliceTiming, as fMRIPrep corrected them."


@dataclass(frozen=True)
class Run:
    """A preprocessed run, as its headers and tables describe it. Times are in seconds on its events' clock."""

    bold: BidsFile
    file: ResponseFile
    targets: Targets
    """Of both hemispheres, before any mask."""
    tr: float
    start_time: float
    """Of the first volume that is kept."""
    confounds: dict[str, Floats]
    events: Table | None

    @property
    def name(self) -> str:
        """Such as `sub-01_task-a_run-2`."""
        return run_name(self.bold)

    @property
    def times(self) -> Floats:
        """When each volume that is kept counts as taken: (n_volumes,)."""
        return self.start_time + self.tr * np.arange(self.file.n_rows)

    @property
    def end(self) -> float:
        """When its last volume ends."""
        return self.start_time + self.tr * self.file.n_rows


def run_name(file: BidsFile) -> str:
    """The entities that name a file's run, such as `sub-01_task-a_run-2`.

    Parameters
    ----------
    file : BidsFile
    """
    return "_".join(f"{key}-{value}" for key, value in file.entities.items() if key in dict(file.run))


def read_run(
    bold: BidsFile, right: BidsFile | None, raw: Tree, derived: Tree, wanted: list[str], notes: list[str]
) -> Run:
    """Read a run's header, sidecars, confounds and events. Unsteady volumes at its start are left out.

    Parameters
    ----------
    bold : BidsFile
    right : BidsFile or None
        The right hemisphere, if `bold` is the left one.
    raw, derived : Tree
    wanted : list of str
        The confounds, as for `ConfoundTable.select`.
    notes : list of str
        What had to be assumed is added to it.
    """
    with open_array(bold.location) as array:
        n_volumes = array.shape[0]
        targets = array.targets
        streams = array.streams
    if right:
        with open_array(right.location) as other:
            if other.shape[0] != n_volumes:
                raise InputError(f"{right.location} has {other.shape[0]} volumes, but the left hemisphere {n_volumes}.")
            targets = side_by_side(array, other).targets
    assert targets is not None
    sidecar = raw.sidecar(bold) | derived.sidecar(bold)
    tr = _seconds(sidecar, "RepetitionTime", bold, None)
    start = _start_time(sidecar, tr, bold, notes)
    if targets.space == "volume":
        with bold.location.reading("NIfTI"), ExitStack() as stack:
            header = open_volume(bold.location, stack).header
        stated = float(header.get_zooms()[3])
        if abs(stated * (1e-3 if header.get_xyzt_units()[1] == "msec" else 1) - tr) > 1e-3:
            notes.append(f"{bold.location.name}: its header gives a TR of {stated:g}; the sidecar's {tr:g} s is used.")

    skip = 0
    confounds = {}
    if found := find_confounds(bold, derived):
        table = ConfoundTable(found.location, n_volumes)
        skip = table.unsteady_volumes()
        confounds = {name: values[skip:] for name, values in table.select(wanted).items()}
    elif wanted:
        raise InputError(f"{bold.location} has no confounds table beside it. To do without, set 'confounds: none'.")
    events = raw.inherited(bold, "events", ".tsv")
    return Run(
        bold,
        ResponseFile(bold.location, n_volumes - skip, None, streams, right.location if right else None, skip),
        targets,
        tr,
        start + skip * tr,
        confounds,
        read_table(events[-1].location, ["onset"], allow_empty=True) if events else None,
    )


def find_confounds(bold: BidsFile, derived: Tree) -> BidsFile | None:
    """A run's table of confounds, under the name that any release of fMRIPrep gives it.

    Parameters
    ----------
    bold : BidsFile
    derived : Tree
    """
    return derived.beside(bold, ("timeseries", "regressors", "confounds"), (".tsv",))


def _start_time(sidecar: dict[str, Any], tr: float, bold: BidsFile, notes: list[str]) -> float:
    """When the first volume counts as taken, in seconds.

    Before 20.2.4, fMRIPrep did not record that it moves all slices to their mean time, which is 3dTshift's default.
    """
    corrected = sidecar.get("SliceTimingCorrected")
    if "StartTime" in sidecar or corrected is False:
        return _seconds(sidecar, "StartTime", bold, 0)
    slices = sidecar.get("SliceTiming")
    if isinstance(slices, list) and slices and all(isinstance(t, int | float) and 0 <= t <= tr for t in slices):
        if _MEAN_SLICE_TIME not in notes:
            notes.append(_MEAN_SLICE_TIME)
        return round(float(np.mean(slices)), 3)
    if corrected:
        notes.append(f"{bold.location.name} is slice-time corrected but has no StartTime; 0 is assumed.")
    return 0.0


def _seconds(sidecar: dict[str, Any], key: str, bold: BidsFile, default: float | None) -> float:
    value = sidecar.get(key, default)
    if not isinstance(value, int | float) or not abs(value) < 30 or (default is None and value <= 0):
        raise InputError(f"the sidecars of {bold.location} must give {key} in seconds, not {value!r}.")
    return float(value)
