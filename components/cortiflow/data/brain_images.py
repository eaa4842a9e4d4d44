"""NIfTI, MGH, CIFTI and GIFTI files as (samples, targets) arrays."""

import gzip
import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from cortiflow.data.array_file import ArrayFile, loaded_once, read_columns
from cortiflow.data.model import texts
from cortiflow.data.targets import CORTEX_SIDES, Targets
from cortiflow.errors import InputError
from cortiflow.store.location import Location

_CIFTI_EXTENSION = 32


def open_volume(location: Location, stack: ExitStack) -> Any:
    """Open a NIfTI or MGH file as a nibabel image, whose data are read on demand.

    Parameters
    ----------
    location : Location
    stack : ExitStack
        Keeps the file open.
    """
    import nibabel

    name = location.name.lower()
    file = _unzipped(location, stack)
    if name.endswith((".mgh", ".mgz")):
        return nibabel.MGHImage.from_stream(file)
    is_nifti2 = nibabel.Nifti2Header.may_contain_header(file.read(540))
    file.seek(0)
    return (nibabel.Nifti2Image if is_nifti2 else nibabel.Nifti1Image).from_stream(file)


def _unzipped(location: Location, stack: ExitStack) -> Any:
    file = stack.enter_context(location.open())
    return stack.enter_context(gzip.GzipFile(fileobj=file)) if location.name.lower().endswith((".gz", ".mgz")) else file


@contextmanager
def as_path(location: Location) -> Iterator[Path]:
    """Lend a copy on disk to nibabel's FreeSurfer readers, which take no stream.

    Parameters
    ----------
    location : Location
    """
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / location.name).write_bytes(location.read())
        yield path


def read_gifti(location: Location) -> Any:
    """Read a GIFTI image.

    Parameters
    ----------
    location : Location
        It may be gzipped.
    """
    import nibabel

    content = location.read()
    return nibabel.GiftiImage.from_bytes(gzip.decompress(content) if location.name.endswith(".gz") else content)


def cifti_header(image: Any) -> Any:
    """What a NIfTI image says of its axes if it is a CIFTI file; else None.

    Parameters
    ----------
    image : nibabel image
        From `open_volume`.
    """
    extensions = getattr(image.header, "extensions", [])
    return next((own.get_object() for own in extensions if own.get_code() == _CIFTI_EXTENSION), None)


def label_values(image: Any) -> NDArray[Any]:
    """The (x, y, z) values of a mask or an atlas. Whole numbers stored with a scale factor are whole again.

    Parameters
    ----------
    image : nibabel image
        Of one volume. NaN counts as 0.
    """
    values: NDArray[Any] = np.nan_to_num(np.asarray(image.dataobj)).reshape(image.shape[:3])
    if values.dtype.kind != "f":
        return values
    slope = abs(float(image.dataobj.slope))
    stored_as_integers = image.dataobj.dtype.kind in "iu"
    # Storing moves a value by up to half a step, and the factor's own precision by a little more.
    tolerance = 1e-6 * np.abs(values).max() + (min(slope / 2, 0.25) if stored_as_integers else 0)
    whole = values.round()
    return np.where(np.abs(values - whole) <= tolerance, whole, values)


def open_image(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    """Open a NIfTI, CIFTI or MGH file as (samples, targets). Voxels are in C order.

    Parameters
    ----------
    location : Location
    variable : str or None
        Not used, as these files hold one array.
    stack : ExitStack
        Keeps the file open.
    """
    image = open_volume(location, stack)
    if (header := cifti_header(image)) is not None:
        return _cifti(location, image, header)
    shape = tuple(map(int, image.shape))
    if len(shape) < 4 or math.prod(shape[3:]) != max(shape[3:]):
        raise InputError(f"{location} has shape {shape}, not (x, y, z, samples).")
    count = math.prod(shape[:3])
    volumes = image.dataobj.reshape((*shape[:3], max(shape[3:])))  # AFNI puts the samples on a fifth axis.
    file = ArrayFile((volumes.shape[3], count), lambda rows: volumes[..., rows].reshape(count, -1).T)
    if count > max(shape[:3]):
        return replace(file, targets=Targets.of_volume(np.ones(shape[:3], bool), image.affine))
    if location.name.lower().endswith(".mgh"):
        start = image.dataobj.offset
        dtype = image.dataobj.dtype
        if location.size() < start + math.prod(shape) * dtype.itemsize:
            raise ValueError(f"it is too short for its shape {shape}")
        file = replace(file, columns=partial(read_columns, location, start, file.shape, dtype))
    return replace(file, targets=Targets.of_surface(count))


def _cifti(location: Location, image: Any, header: Any) -> ArrayFile:
    """CIFTI is a NIfTI file of shape (1, 1, 1, 1, samples, targets), whose `header` says what the two axes are."""
    from nibabel import cifti2

    samples = header.get_axis(0)
    places = header.get_axis(1)
    if not isinstance(samples, cifti2.SeriesAxis | cifti2.ScalarAxis):
        raise InputError(f"{location} is a CIFTI file of labels or connectivity, not a series or a set of scalar maps.")
    dense = isinstance(places, cifti2.BrainModelAxis)
    targets = grayordinates(places) if dense else Targets(len(places), "parcels", names=texts(map(str, places.name)))
    return loaded_once(image.shape[4:], lambda: np.asarray(image.dataobj)[0, 0, 0, 0], targets)


def grayordinates(axis: Any) -> Targets:
    """The vertices and voxels along an axis of a CIFTI file.

    Parameters
    ----------
    axis : nibabel.cifti2.BrainModelAxis
    """
    hemisphere = np.array([CORTEX_SIDES.get(name) for name in axis.name], object)
    grid = axis.volume_shape and tuple(map(int, axis.volume_shape))
    structures = [(str(name), len(part), axis.nvertices.get(name, 0)) for name, _, part in axis.iter_structures()]
    return Targets(len(axis), "grayordinates", hemisphere, axis.vertex, axis.voxel, grid, axis.affine, structures)


def open_gifti(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    """Open a GIFTI file as (samples, vertices). It has an array per sample, or one of (vertices, samples).

    Parameters
    ----------
    location, variable, stack
        As for `open_image`.
    """
    import nibabel

    # The first array's attributes tell the shape, without parsing the hundreds that follow.
    seen = {}
    file = _unzipped(location, stack)
    for _, element in ElementTree.iterparse(file, ["start"]):
        seen[element.tag] = element
        if element.tag == "DataArray":
            break
    first = seen["DataArray"].attrib
    structure = "".join(seen["GIFTI"].itertext())
    count = int(seen["GIFTI"].attrib["NumberOfDataArrays"]) * int(first.get("Dim1", 1))
    hemisphere = "L" if "CortexLeft" in structure else "R" if "CortexRight" in structure else None

    targets = Targets.of_surface(int(first["Dim0"]), hemisphere)

    def arrays() -> list[NDArray[Any]]:
        file.seek(0)
        return [array.data for array in nibabel.GiftiImage.from_bytes(file.read()).darrays]

    if first["Intent"] == "NIFTI_INTENT_NODE_INDEX":  # AFNI lists the vertices before their values.
        vertices, *samples = arrays()
        values = np.column_stack(samples).T
        return loaded_once(values.shape, lambda: values, replace(targets, vertex=vertices.ravel().astype(int)))
    return loaded_once((count, targets.count), lambda: np.column_stack(arrays()).T, targets)
