"""One NSD scan session's files: betas, or the time series that they come from."""

import io
import re
from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Integers
from cortiflow.data.arrays import open_array
from cortiflow.data.dataset import ResponseFile, Scan
from cortiflow.data.meshes import MESH_VERTICES
from cortiflow.data.recordings import Confounds, Recording, TrialEvents
from cortiflow.data.text import read_text
from cortiflow.datasets.nsd.stimuli import stimulus_ids
from cortiflow.errors import InputError
from cortiflow.store.location import Location

_TRS = {"func1pt8mm": 4 / 3, "func1mm": 1.0}
_IMAGE_SECONDS = 3.0


@dataclass(frozen=True)
class Session:
    """A scan session's files, and the shape of one sample in them."""

    scan: Scan
    shape: tuple[int, ...]
    """A hemisphere's (vertices,) or the (x, y, z) grid."""


def session_numbers(folder: Location) -> list[int]:
    """The sessions that a folder of betas or time series has any file of, from 0.

    Parameters
    ----------
    folder : Location
    """
    found = (re.search(r"(?:betas|timeseries)_session(\d+)[._]", name) for name in folder.names())
    return sorted({int(match[1]) - 1 for match in found if match})


def betas(folder: Location, session: int, n_trials: int, on_surface: bool) -> Session:
    """A scan session of NSD's own betas.

    They are z-scored within the session, so the volumes' factor of 300 does not matter.

    Parameters
    ----------
    folder : Location
    session : int
        From 0.
    n_trials : int
        By the design. The files must have as many.
    on_surface : bool
        True for fsaverage, and False for volumes.
    """
    stem = f"betas_session{session + 1:02}"
    if on_surface:
        files = [folder / f"{hemisphere}.{stem}.mgh" for hemisphere in ("lh", "rh")]
    else:
        files = [folder / f"{stem}.hdf5" if (folder / f"{stem}.hdf5").is_file() else folder / f"{stem}.nii.gz"]
    shapes = []
    for file in files:
        with open_array(file, "betas" if file.name.endswith(".hdf5") else None) as array:
            if array.shape[0] != n_trials:
                raise InputError(f"{file} has {array.shape[0]} trials, but the design gives the session {n_trials}.")
            shapes.append((array.targets and array.targets.grid) or array.shape[:0:-1])
    if on_surface and (shapes[0] != shapes[1] or shapes[0][0] not in MESH_VERTICES.values()):
        raise InputError(f"{files[0]} and its right hemisphere have {shapes} vertices, which is not fsaverage.")
    variable = "betas" if files[0].name.endswith(".hdf5") else None
    right = files[1] if on_surface else None
    responses = ResponseFile(files[0], n_trials, variable, right=right, by_columns=array.columns is not None)
    return Session(Scan(f"{session + 1:02}", [responses]), shapes[0])


def time_series(folder: Location, session: int, shown: Integers, space: str) -> Session:
    """A scan session's runs with images. Some sessions also begin and end with a run of rest, which is left out.

    Parameters
    ----------
    folder : Location
    session : int
        From 0.
    shown : int array of shape (n_trials,)
        The `nsdId`s by the design, which the runs' own tables must agree with.
    space : {'func1pt8mm', 'func1mm'}
    """
    tr = _TRS[space]
    prefix = f"timeseries_session{session + 1:02}_run"
    files: list[ResponseFile] = []
    events = []
    grids = set()
    for name in (name for name in folder.names() if name.startswith(prefix) and name.endswith(".nii.gz")):
        table = folder.parent / "design" / name.replace("timeseries", "design").replace(".nii.gz", ".tsv")
        with table.reading("one column of image numbers"):
            design = np.loadtxt(io.StringIO(read_text(table, 1 << 20)), ndmin=1).astype(int).reshape(-1)
        if not len(onsets := np.flatnonzero(design)):
            continue
        with open_array(folder / name) as array:
            if array.shape[0] - len(design) not in (0, 1) or array.targets is None:
                raise InputError(f"{folder / name} has {array.shape[0]} volumes, but {table.name} {len(design)} rows.")
            grids.add(array.targets.grid or ())
        durations = np.full(len(onsets), _IMAGE_SECONDS)
        types = stimulus_ids(design[onsets] - 1)
        events.append(TrialEvents(np.full(len(onsets), len(files)), tr * onsets, durations, types))
        files.append(ResponseFile(folder / name, len(design)))
    found = [name for run in events for name in run.trial_type]
    if found != list(stimulus_ids(shown)):
        raise InputError(
            f"the runs of session {session + 1} in {folder} show {len(found)} images, which are not the "
            f"{len(shown)} that nsd_expdesign.mat gives it. Is a run missing?"
        )
    if len(grids) > 1:
        raise InputError(f"the runs of session {session + 1} in {folder} are on different grids.")
    confounds = Confounds(np.zeros(0, int), np.zeros(0))
    recording = Recording([tr] * len(files), [0.0] * len(files), confounds, False, TrialEvents.concatenate(events))
    return Session(Scan(f"{session + 1:02}", files, recording), grids.pop())
