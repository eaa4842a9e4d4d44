"""Arrays of numbers in the formats that users bring, read a block of rows at a time."""

import math
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.data.array_file import ArrayFile, loaded_once, read_columns
from cortiflow.data.brain_images import open_gifti, open_image
from cortiflow.data.names import Names
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

Reader = Callable[[Location, str | None, ExitStack], ArrayFile]
Shapes = Mapping[str, tuple[int, ...]]

# What AFNI and Workbench put between a name and its suffix: a view, a mesh, or the kind of CIFTI or GIFTI file.
_AFTER_THE_NAME = re.compile(
    r"(\+(orig|acpc|tlrc)|\.\d+k_fs_LR|\.([dp]tseries|[dp]scalar|func|shape|time))+$", re.IGNORECASE
)
_CONVERTERS = {
    (".head", ".brik", ".brik.gz"): "AFNI's 3dAFNItoNIFTI",
    (".niml.dset", ".1d.dset"): "AFNI's ConvertDset -o_gii",
    (".img", ".hdr"): "nibabel's nib-convert",
}
_GLMSINGLE_BETAS = ("betasmd", "modelmd")  # in Python and in MATLAB
_BESIDE_GLMSINGLE_BETAS = {"HRFindex", "meanvol", "FRACvalue"}
_MATLAB_CONTAINERS = ("char", "cell", "struct", "object", "function", "opaque")


class _PickledError(ValueError):
    pass


@contextmanager
def open_array(location: Location, variable: str | None = None) -> Iterator[ArrayFile]:
    """Open an array for the length of a `with` block. The file's suffix tells its format.

    Parameters
    ----------
    location : Location
    variable : str, optional
        Picks one array from a file that holds several matrices.

    Raises
    ------
    InputError
        If the file is missing, damaged or in no known format, or if `variable` is needed.
    """
    suffix = array_suffix(location.name)
    if suffix is None:
        formats = f"{location} is in no known format. Use one of: {', '.join(_READERS)}."
        raise InputError(conversion_advice(location) or formats)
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
    """The suffix, in lower case, by which `open_array` would read a file; None if it knows none.

    Parameters
    ----------
    name : str
        The file's name.
    """
    return next((suffix for suffix in _READERS if name.lower().endswith(suffix)), None)


def conversion_advice(location: Location) -> str | None:
    """What to do with a brain image in a format that is not read; None for any other file.

    Parameters
    ----------
    location : Location
    """
    for suffixes, converter in _CONVERTERS.items():
        if location.name.lower().endswith(suffixes):
            return f"{location} is in a format that is not read. Convert it with {converter}."
    return None


def files_by_stem(folder: Location) -> dict[str, list[Location]]:
    """The array files in a folder, by their names without any suffixes.

    Parameters
    ----------
    folder : Location
    """
    found: dict[str, list[Location]] = {}
    for name in folder.names():
        if (suffix := array_suffix(name)) and not name.startswith("."):
            stem = name[: -len(suffix)]
            if _READERS[suffix] in (open_image, open_gifti):
                stem = _AFTER_THE_NAME.sub("", stem)
            found.setdefault(stem, []).append(folder / name)
    return found


def only_file(files: Mapping[str, list[Location]], stem: str, what: str, folder: Location) -> Location:
    """The one array file that has a name.

    Parameters
    ----------
    files : dict
        As `files_by_stem` gives them.
    stem : str
        The name without suffixes, in any letter case.
    what : str
        What the name stands for, such as "subject", for messages.
    folder : Location
        Where the files are, for messages.

    Raises
    ------
    InputError
        If there is none, or more than one.
    """
    first, *others = files[Names(files).find(stem, what, str(folder))]
    if others:
        raise InputError(f"{first} and {others[0].name} are both for '{stem}'. Keep one.")
    return first


def _choose(shapes: Shapes, variable: str | None, location: Location) -> str:
    if variable:
        return Names(shapes).find(variable, "array", str(location))
    if betas := [name for name in shapes if _is_glmsingle(name, shapes)]:
        return betas[0]
    matrices = [name for name, shape in shapes.items() if sum(size > 1 for size in shape) > 1] or list(shapes)
    if len(matrices) != 1:
        raise InputError(f"{location} holds {len(matrices)} arrays ({listing(matrices)}). Set 'variable' to one.")
    return matrices[0]


def _is_glmsingle(name: str, shapes: Shapes) -> bool:
    """Whether an array holds GLMsingle's betas, which are (x, y, z, trials) or (voxels, trials)."""
    return name in _GLMSINGLE_BETAS and (len(shapes[name]) == 4 or not _BESIDE_GLMSINGLE_BETAS.isdisjoint(shapes))


def _trials_last(shape: tuple[int, ...], read: Callable[[slice], NDArray[Any]], streams: bool) -> ArrayFile:
    """(trials, voxels in C order), from a way to `read` a range of the last axis."""
    count = math.prod(shape[:-1])
    return ArrayFile((shape[-1], count), lambda rows: read(rows).reshape(count, -1).T, streams)


def _whole(name: str, shapes: Shapes, load: Callable[[], Any]) -> ArrayFile:
    """One of a file's arrays, which must be loaded whole. Of a sparse one, only the rows that are read become dense."""
    import scipy.sparse

    @cache
    def values() -> Any:
        loaded = load()
        if hasattr(loaded, "check_format"):  # SciPy would follow damaged indices out of bounds.
            loaded.check_format()
        return loaded.tocsr() if scipy.sparse.issparse(loaded) else loaded

    def read(rows: slice) -> Any:
        return values()[rows].toarray() if scipy.sparse.issparse(values()) else values()[rows]

    if _is_glmsingle(name, shapes):
        return _trials_last(shapes[name], lambda rows: values()[..., rows], streams=False)
    return ArrayFile(shapes[name], read, streams=False)


def _npy_stream(file: IO[bytes], size: int, location: Location | None = None) -> ArrayFile:
    """`location` is the file itself, unless it is a member of an archive."""
    major, _ = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    if dtype.hasobject:
        raise _PickledError(
            "it holds pickled Python objects, which are never loaded. If GLMsingle wrote it, use its option wanthdf5, "
            "or save numpy.savez(NAME, betasmd=numpy.load(FILE, allow_pickle=True).item()['betasmd'])"
        )
    start = file.tell()
    row_bytes = math.prod(shape[1:]) * dtype.itemsize
    if size < start + math.prod(shape) * dtype.itemsize:
        raise ValueError(f"it is too short for its shape {shape}")

    def read(rows: slice) -> NDArray[Any]:
        first, stop, _ = rows.indices(shape[0])
        file.seek(start + first * row_bytes)
        return np.frombuffer(file.read((stop - first) * row_bytes), dtype).reshape(stop - first, *shape[1:])

    if fortran_order:
        return loaded_once(shape, lambda: read(slice(None)).reshape(shape[::-1]).T)
    if location and len(shape) == 2:
        return ArrayFile(shape, read, columns=partial(read_columns, location, start, shape, dtype))
    return ArrayFile(shape, read)


def _npy(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    return _npy_stream(stack.enter_context(location.open()), location.size(), location)


def _npz(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(location.open())))
    members = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
    files = {}
    pickled = {}
    for name, entry in members.items():
        try:
            files[name] = _npy_stream(stack.enter_context(archive.open(entry)), entry.file_size)
        except _PickledError as error:
            pickled[name] = error
    if {"format", "shape", "data"} <= set(files) and not files["format"].shape:
        import scipy.sparse

        shape = tuple(files["shape"].read(slice(None)).tolist())
        return _whole("data", {"data": shape}, lambda: scipy.sparse.load_npz(stack.enter_context(location.open())))
    shapes = {name: file.shape for name, file in files.items()}
    if pickled and (variable in pickled or not files):
        raise next(iter(pickled.values()))
    name = _choose(shapes, variable, location)
    return _whole(name, shapes, lambda: files[name].read(slice(None))) if _is_glmsingle(name, shapes) else files[name]


def hdf5_datasets(location: Location, stack: ExitStack, wanted: str | None = None) -> dict[str, Any]:
    """Every dataset of an HDF5 file, by its path.

    Parameters
    ----------
    location : Location
    stack : ExitStack
        Keeps the file open.
    wanted : str, optional
        If the file's top has a dataset of this very name, the others, which may be hundreds, are not listed.
    """
    import h5py

    found: dict[str, Any] = {}
    with location.require_file().reading("HDF5"):
        file = stack.enter_context(h5py.File(stack.enter_context(location.open())))
        is_stored_here = wanted and "/" not in wanted and isinstance(file.get(wanted, getlink=True), h5py.HardLink)
        if wanted and is_stored_here and isinstance(file[wanted], h5py.Dataset):
            return {wanted: file[wanted]}
        file.visititems(lambda name, item: found.update({name: item} if isinstance(item, h5py.Dataset) else {}))
    return found


def _hdf5(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    listed = hdf5_datasets(location, stack, None if variable in _GLMSINGLE_BETAS else variable)
    datasets = {name: item for name, item in listed.items() if not name.startswith("#")}
    sparse = {item.parent.name[1:]: item.parent for item in datasets.values() if "MATLAB_sparse" in item.parent.attrs}
    shapes = {name: item.shape or () for name, item in datasets.items() if name.rpartition("/")[0] not in sparse}
    shapes |= {name: (int(group.attrs["MATLAB_sparse"]), len(group["jc"]) - 1) for name, group in sparse.items()}
    name = _choose(shapes, variable, location)
    if name in sparse:
        return _whole(name, shapes, partial(_matlab_sparse, sparse[name], shapes[name]))
    dataset = datasets[name]
    if "MATLAB_class" in dataset.attrs:  # MATLAB stores its axes in reverse.
        if _is_glmsingle(name, shapes):
            return _trials_last(dataset.shape[::-1], lambda rows: dataset[rows].T, streams=True)
        return ArrayFile(dataset.shape[::-1], lambda rows: dataset[..., rows].T)
    if _is_glmsingle(name, shapes):
        return _trials_last(dataset.shape, lambda rows: dataset[..., rows], streams=True)
    if dataset.ndim == 4:
        return ArrayFile(dataset.shape, dataset.__getitem__, columns=partial(_voxels, dataset))
    return ArrayFile(dataset.shape, dataset.__getitem__, columns=hdf5_columns(dataset, location))


def hdf5_columns(dataset: Any, location: Location) -> Callable[[slice], NDArray[Any]] | None:
    """A reader of some columns, if an HDF5 dataset lies in its file as a plain array does; otherwise None.

    Parameters
    ----------
    dataset : h5py.Dataset
        Of shape (samples, targets), or (repeats, samples, targets), whose repeats are read one after another.
    location : Location
        Its file.
    """
    import h5py

    if dataset.ndim not in (2, 3) or dataset.dtype.kind not in "iuf":
        return None
    start = dataset.id.get_offset()  # None if it is in chunks or in other files
    is_written = dataset.id.get_storage_size() == dataset.nbytes
    has_numpy_type = dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
    if start is None or not is_written or not has_numpy_type:
        return None
    return partial(read_columns, location, start, (math.prod(dataset.shape[:-1]), dataset.shape[-1]), dataset.dtype)


def _matlab_sparse(group: Any, shape: tuple[int, ...]) -> Any:
    import scipy.sparse

    return scipy.sparse.csc_array((group["data"][:], group["ir"][:], group["jc"][:]), shape)


def _voxels(dataset: Any, columns: slice) -> NDArray[Any]:
    """Some columns of (samples, z, y, x) as if it were (samples, voxels)."""
    n_samples, _, height, width = dataset.shape
    first = columns.start // width
    stop = -(-columns.stop // width)
    planes = range(first // height, -(-stop // height))
    lines = [dataset[:, z, max(0, first - z * height) : stop - z * height].reshape(n_samples, -1) for z in planes]
    return np.hstack(lines)[:, columns.start - first * width : columns.stop - first * width]


def _mat(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    import scipy.io

    file = stack.enter_context(location.open())
    if scipy.io.matlab.matfile_version(file)[0] == 2:
        return _hdf5(location, variable, stack)
    listed = scipy.io.whosmat(file)
    shapes = {name: shape for name, shape, kind in listed if kind not in _MATLAB_CONTAINERS}
    if not shapes:
        raise InputError(f"{location} holds only structs, cells or text. Save the matrix as a variable of its own.")
    name = _choose(shapes, variable, location)
    return _whole(name, shapes, lambda: scipy.io.loadmat(file, variable_names=[name])[name])


def _zarr(location: Location, variable: str | None, stack: ExitStack) -> ArrayFile:
    import zarr

    node: Any = zarr.open(location.zarr_store(), mode="r")
    if isinstance(node, zarr.Group):
        node = node[_choose({name: array.shape for name, array in node.arrays()}, variable, location)]
    return ArrayFile(node.shape, node.__getitem__, is_whole=lambda: node.nchunks_initialized >= node.nchunks)


_READERS: dict[str, Reader] = {
    ".npy": _npy,
    ".npz": _npz,
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".hf5"), _hdf5),
    ".mat": _mat,
    ".zarr": _zarr,
    **dict.fromkeys((".nii", ".nii.gz", ".mgh", ".mgz"), open_image),
    **dict.fromkeys((".gii", ".gii.gz", ".gii.dset"), open_gifti),
}
