"""Surfaces, transforms and matrices, as FreeSurfer, pycortex, fMRIPrep and labs store them."""

import io
import json
import re
import warnings
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.data.arrays import hdf5_datasets
from cortiflow.data.brain_images import as_path, open_volume, read_gifti
from cortiflow.store.locate import locate
from cortiflow.store.location import Location

Array = NDArray[Any]


def in_package(package: str, path: str) -> Location | None:
    """Find a file that an installed package ships, without importing the package; None if there is none.

    Parameters
    ----------
    package : str
    path : str
        Within the package.
    """
    spec = find_spec(package)
    location = locate(Path(spec.origin).parent / path) if spec and spec.origin else None
    return location if location and location.is_file() else None


@cache
def fsaverage5(kind: str, hemisphere: str) -> tuple[Array, ...]:
    """The arrays of one of nilearn's files: a surface's vertices and faces, or a value per vertex.

    Parameters
    ----------
    kind : str
        Such as "white", "pial", "sphere", "flat" or "sulc".
    hemisphere : {"lh", "rh"}
    """
    location = in_package(
        "nilearn", f"datasets/data/fsaverage5/{kind}_{'left' if hemisphere == 'lh' else 'right'}.gii.gz"
    )
    assert location is not None
    return tuple(
        array.data.astype(np.result_type(array.data.dtype, np.int64)) for array in read_gifti(location).darrays
    )


def read_vertices(location: Location, scanner: bool = False) -> Array:
    """Read a FreeSurfer or GIFTI surface's coordinates.

    Parameters
    ----------
    location : Location
    scanner : bool, default=False
        Whether a FreeSurfer surface is moved into its anatomical scan's coordinates.

    Returns
    -------
    array of shape (n_vertices, 3)
        In millimetres.
    """
    import nibabel.freesurfer

    with location.reading("a surface"):
        if location.name.endswith((".gii", ".gii.gz")):
            return np.array(read_gifti(location).get_arrays_from_intent("pointset")[0].data, float)
        if location.name.endswith(".npz"):  # pycortex's
            with np.load(io.BytesIO(location.read())) as file:
                return np.array(file["pts"], float)
        with as_path(location) as path, warnings.catch_warnings(action="ignore"):
            vertices, _, volume = nibabel.freesurfer.read_geometry(path, read_metadata=True)
        if not scanner:
            return np.array(vertices)
        if not volume.get("valid", "").startswith("1"):
            raise ValueError("it does not record its volume's geometry, so its place in the scanner is unknown")
        # Surface coordinates are centred on the volume, and assume that its axes are left, inferior, anterior.
        axes = np.stack([volume[name] for name in ("xras", "yras", "zras")])
        return np.array(vertices @ np.array([[-1, 0, 0], [0, 0, 1], [0, -1, 0]]) @ axes + volume["cras"])


def read_per_vertex(location: Location) -> Array:
    """Read an MGH file.

    Parameters
    ----------
    location : Location

    Returns
    -------
    array of shape (n_vertices, n_values)
    """
    with location.reading("values per vertex"), ExitStack() as stack:
        values = np.asarray(open_volume(location, stack).dataobj, float)
    return values.reshape(len(values), -1)


def read_label(location: Location) -> Array:
    """Read the numbers of a FreeSurfer label's vertices.

    Parameters
    ----------
    location : Location
    """
    with location.reading("a FreeSurfer label"):
        return np.loadtxt(io.BytesIO(location.read()), int, skiprows=2, usecols=0, ndmin=1)


def read_pycortex_transform(location: Location) -> Array:
    """Read the (4, 4) affine from voxel indices to the surfaces' coordinates.

    Parameters
    ----------
    location : Location
        A `matrices.xfm`.
    """
    with location.reading("a pycortex transform"):
        return np.linalg.inv(np.reshape(json.loads(location.read())["coord"], (4, 4)))


def read_itk_affine(location: Location) -> Array:
    """Read an ITK transform as a (4, 4) affine in RAS.

    Parameters
    ----------
    location : Location
        The file that resamples images from A to B takes points from B to A.
    """
    with location.reading("an ITK affine"):
        lines = dict(re.findall(r"^(\w+):(.*)$", location.read().decode(), re.MULTILINE))
        values, centre = (np.array(lines[name].split(), float) for name in ("Parameters", "FixedParameters"))
        affine = np.eye(4)
        affine[:3, :3] = values[:9].reshape(3, 3)
        affine[:3, 3] = values[9:] + centre - affine[:3, :3] @ centre
    return np.diag([-1.0, -1, 1, 1]) @ affine @ np.diag([-1.0, -1, 1, 1])


def read_coordinates(location: Location) -> list[Array]:
    """Read each hemisphere's (n_vertices, 3) coordinates, in millimetres.

    Parameters
    ----------
    location : Location
        A .npz with `lh` and `rh`, either way round.
    """
    with location.reading("coordinates (.npz with lh and rh)"), np.load(io.BytesIO(location.read())) as file:
        return [points.T if len(points) == 3 else points for points in (file["lh"], file["rh"])]


def read_matrix(location: Location) -> Any:
    """Read a sparse (n_vertices, n_targets) matrix.

    Parameters
    ----------
    location : Location
        SciPy's sparse .npz, or an HDF5 mapper of the Gallant lab's datasets.
    """
    import scipy.sparse

    with location.reading("a sparse matrix"), ExitStack() as stack:
        if location.name.endswith(".npz"):
            return scipy.sparse.csr_array(scipy.sparse.load_npz(io.BytesIO(location.read())))
        found = hdf5_datasets(location, stack)
        names = (
            ["vox_to_fsavg_left", "vox_to_fsavg_right"] if "vox_to_fsavg_left_data" in found else ["voxel_to_fsaverage"]
        )
        parts = [[found[f"{name}_{part}"][:] for part in ("data", "indices", "indptr", "shape")] for name in names]
        blocks = [scipy.sparse.csr_array(tuple(arrays), shape=tuple(shape)) for *arrays, shape in parts]
        return scipy.sparse.vstack(blocks, format="csr")
