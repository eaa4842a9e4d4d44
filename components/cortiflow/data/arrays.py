"""Arrays of numbers in the formats that users bring, read a block of rows at a time."""

import gzip
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from cortiflow.data.names import Names
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location


@dataclass(frozen=True)
class ArrayFile:
    shape: tuple[int, ...]
    read: Callable[[slice], NDArray[Any]]
    """Reads a range of the first axis."""
    streams: bool = True
    """False if the format must be loaded whole."""
    targets: Targets | None = None
    """For a brain image, where its columns are."""
    is_whole: Callable[[], bool] = lambda: True
    """False if a format of many files may still be arriving."""
    columns: Callable[[slice], NDArray[Any]] | None = None
    """Reads a range of the second axis, if that is possible without reading the rest."""


Reader = Callable[[Location, str | None, ExitStack], ArrayFile]


@contextmanager
def open_array(location: Location, variable: str | None = None) -> Iterator[ArrayFile]:
    """Open a file by its suffix. `variable` picks one array from a file that holds several."""
    suffix = array_suffix(location.name)
    if suffix is None:
        raise InputError(f"{location} is in no known format. Use one of: {', '.join(_READERS)}.")
    if suffix != ".zarr":
        location.require_file()
    with ExitStack() as stack:
        with location.reading(suffix):
            file = _READERS[suffix](location, variable, stack)

        def checked(read: Callable[[slice], NDArray[Any]], part: slice) -> NDArray[Any]:
            with location.reading(suffix):
                values = np.asarray(read(part))
            if values.dtype.kind not in "biuf":
                raise InputError(f"{location} holds {values.dtype} values, not real numbers.")
            return values

        yield replace(file, read=partial(checked, file.read), columns=file.columns and partial(checked, file.columns))


def array_suffix(name: str) -> str | None:
    return next((suffix for suffix in _READERS if name.lower().endswith(suffix)), None)


def files_by_stem(folder: Location) -> dict[str, list[Location]]:
    """The array files in a folder, by their names without the suffix."""
    found: dict[str, list[Location]] = {}
    for name in folder.names():
        if (suffix := array_suffix(name)) and not name.startswith("."):
            found.setdefault(name[: -len(suffix)], []).append(folder / name)
    return found


def only_file(files: Mapping[str, list[Location]], stem: str, what: str, folder: Location) -> Location:
    first, *others = files[Names(files).find(stem, what, str(folder))]
    if others:
        raise InputError(f"{first} and {others[0].name} are both for '{stem}'. Keep one.")
    return first


def _choose(shapes: Mapping[str, tuple[int, ...]], variable: str | None, location: Location) -> str:
    if variable:
        return Names(shapes).find(variable, "array", str(location))
    matrices = [name for name, shape in shapes.items() if sum(size > 1 for size in shape) > 1] or list(shapes)
    if len(matrices) != 1:
        raise InputError(f"{location} holds {len(matrices)} arrays ({listing(matrices)}). Set 'variable' to one.")
    return matrices[0]


def _columns(location: Location, start: int, shape: tuple[int, ...], dtype: Any, columns: slice) -> NDArray[Any]:
    """Some columns of a matrix that lies in a file row by row, from the byte `start`."""
    first, stop, _ = columns.indices(shape[1])
    values = np.empty((shape[0], stop - first), dtype)
    starts = start + (first + shape[1] * np.arange(shape[0])) * values.itemsize
    location.read_ranges(starts.tolist(), values.view(np.uint8).ravel().data)
    return values


def _npy_stream(file: IO[bytes], size: int, location: Location | None = None) -> ArrayFile:
    """`location` is the file itself, unless it is a member of an archive."""
    major, _ = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects")
    start, row_bytes = file.tell(), math.prod(shape[1:]) * dtype.itemsize
    if size < start + math.prod(shape) * dtype.itemsize:
        raise ValueError(f"it is too short for its shape {shape}")

    def read(rows: slice) -> NDArray[Any]:
        first, stop, _ = rows.indices(shape[0])
        file.seek(start + first * row_bytes)
        return np.frombuffer(file.read((stop - first) * row_bytes), dtype).reshape(stop - first, *shape[1:])

    if fortran_order:
        return _loaded_once(shape, lambda: read(slice(None)).reshape(shape[::-1]).T)
    if location and len(shape) == 2:
        return ArrayFile(shape, read, columns=partial(_columns, location, start, shape, dtype))
    return ArrayFile(shape, read)


def _npy(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    return _npy_stream(stack.enter_context(location.open()), location.size(), location)


def _npz(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(location.open())))
    members = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
    if variable:
        name = Names(members).find(variable, "array", str(location))
        members = {name: members[name]}
    files = {
        name: _npy_stream(stack.enter_context(archive.open(entry)), entry.file_size) for name, entry in members.items()
    }
    return files[_choose({name: file.shape for name, file in files.items()}, None, location)]


def hdf5_datasets(location: Location, stack: ExitStack) -> dict[str, Any]:
    """Every dataset of an HDF5 file, by its path."""
    import h5py

    found: dict[str, Any] = {}
    with location.require_file().reading("HDF5"):
        file = stack.enter_context(h5py.File(stack.enter_context(location.open())))
        file.visititems(lambda name, item: found.update({name: item} if isinstance(item, h5py.Dataset) else {}))
    return found


def _hdf5(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    datasets = {name: item for name, item in hdf5_datasets(location, stack).items() if not name.startswith("#")}
    dataset = datasets[_choose({name: item.shape for name, item in datasets.items()}, variable, location)]
    if "MATLAB_class" in dataset.attrs:  # MATLAB stores its axes in reverse.
        return ArrayFile(dataset.shape[::-1], lambda rows: dataset[..., rows].T)
    if dataset.ndim == 4:
        return ArrayFile(dataset.shape, dataset.__getitem__, columns=partial(_voxels, dataset))
    return ArrayFile(dataset.shape, dataset.__getitem__)


def _voxels(dataset: Any, columns: slice) -> NDArray[Any]:
    """Some columns of (samples, z, y, x) as if it were (samples, voxels)."""
    n_samples, _, height, width = dataset.shape
    first, stop = columns.start // width, -(-columns.stop // width)
    planes = range(first // height, -(-stop // height))
    lines = [dataset[:, z, max(0, first - z * height) : stop - z * height].reshape(n_samples, -1) for z in planes]
    return np.hstack(lines)[:, columns.start - first * width : columns.stop - first * width]


def _mat(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    import scipy.io

    file = stack.enter_context(location.open())
    if scipy.io.matlab.matfile_version(file)[0] == 2:
        return _hdf5(location, variable, stack)
    shapes = {name: shape for name, shape, _ in scipy.io.whosmat(file)}
    name = _choose(shapes, variable, location)
    return _loaded_once(shapes[name], lambda: scipy.io.loadmat(file, variable_names=[name])[name])


def _zarr(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    import zarr

    node: Any = zarr.open(location.zarr_store(), mode="r")
    if isinstance(node, zarr.Group):
        node = node[_choose({name: array.shape for name, array in node.arrays()}, variable, location)]
    return ArrayFile(node.shape, node.__getitem__, is_whole=lambda: node.nchunks_initialized >= node.nchunks)


def open_volume(location: Location, stack: ExitStack) -> Any:
    """A NIfTI or MGH image whose data are read on demand."""
    import nibabel

    name = location.name.lower()
    file: Any = stack.enter_context(location.open())
    if name.endswith((".gz", ".mgz")):
        file = stack.enter_context(gzip.GzipFile(fileobj=file))
    if name.endswith((".mgh", ".mgz")):
        return nibabel.MGHImage.from_stream(file)
    is_nifti2 = nibabel.Nifti2Header.may_contain_header(file.read(540))
    file.seek(0)
    return (nibabel.Nifti2Image if is_nifti2 else nibabel.Nifti1Image).from_stream(file)


def _volumes(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    image = open_volume(location, stack)
    shape = tuple(map(int, image.shape))
    if location.name.lower().endswith((".dtseries.nii", ".dscalar.nii")):
        return _grayordinates(image)
    if len(shape) != 4:
        raise InputError(f"{location} has shape {shape}, not (x, y, z, samples).")
    count = math.prod(shape[:3])
    file = ArrayFile((shape[3], count), lambda rows: image.dataobj[..., rows].reshape(count, -1).T)
    if count > max(shape[:3]):
        return replace(file, targets=Targets.of_volume(np.ones(shape[:3], bool), image.affine))
    if location.name.lower().endswith(".mgh"):
        start, dtype = image.dataobj.offset, image.dataobj.dtype
        if location.size() < start + math.prod(shape) * dtype.itemsize:
            raise ValueError(f"it is too short for its shape {shape}")
        file = replace(file, columns=partial(_columns, location, start, file.shape, dtype))
    return replace(file, targets=Targets.of_surface(count))


def _grayordinates(image: Any) -> ArrayFile:
    """CIFTI is a NIfTI file of shape (1, 1, 1, 1, samples, grayordinates), with the latter in an extension."""
    axis = next(e for e in image.header.extensions if e.get_code() == 32).get_object().get_axis(1)
    sides = {"CIFTI_STRUCTURE_CORTEX_LEFT": "L", "CIFTI_STRUCTURE_CORTEX_RIGHT": "R"}
    hemisphere = np.array([sides.get(name) for name in axis.name], object)
    grid = axis.volume_shape and tuple(map(int, axis.volume_shape))
    structures = [(str(name), len(part), axis.nvertices.get(name, 0)) for name, _, part in axis.iter_structures()]
    targets = Targets(len(axis), "grayordinates", hemisphere, axis.vertex, axis.voxel, grid, axis.affine, structures)
    return _loaded_once(image.shape[4:], lambda: np.asarray(image.dataobj)[0, 0, 0, 0], targets)


def _gifti(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    import nibabel

    # The first array's attributes tell the shape, without parsing the hundreds that follow.
    seen = {}
    for _, element in ElementTree.iterparse(stack.enter_context(location.open()), ["start"]):
        seen[element.tag] = element
        if element.tag == "DataArray":
            break
    first, structure = seen["DataArray"].attrib, "".join(seen["GIFTI"].itertext())
    count = int(seen["GIFTI"].attrib["NumberOfDataArrays"]) * int(first.get("Dim1", 1))
    hemisphere = "L" if "CortexLeft" in structure else "R" if "CortexRight" in structure else None

    def load() -> Any:
        return np.column_stack([array.data for array in nibabel.GiftiImage.from_bytes(location.read()).darrays]).T

    return _loaded_once((count, int(first["Dim0"])), load, Targets.of_surface(int(first["Dim0"]), hemisphere))


def _loaded_once(shape: tuple[int, ...], load: Callable[[], Any], targets: Targets | None = None) -> ArrayFile:
    whole = cache(load)
    return ArrayFile(shape, lambda rows: whole()[rows], streams=False, targets=targets)


_READERS: dict[str, Reader] = {
    ".npy": _npy,
    ".npz": _npz,
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".hf5"), _hdf5),
    ".mat": _mat,
    ".zarr": _zarr,
    **dict.fromkeys((".nii", ".nii.gz", ".mgh", ".mgz"), _volumes),
    **dict.fromkeys((".func.gii", ".gii"), _gifti),
}
