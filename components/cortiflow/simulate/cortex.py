"""A toy cortex: fsaverage5 itself, written as a subject's FreeSurfer and pycortex folders."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.surface.files import fsaverage5

Array = NDArray[Any]
SIDES = {"lh": "left", "rh": "right"}


def write_subject(folder: Path, anatomical: Array, to_scanner: Array, pycortex: Path | None = None) -> None:
    """Write a FreeSurfer subject whose cortex is the template's, moved and in another vertex order.

    Parameters
    ----------
    folder : Path
    anatomical : array of shape (4, 4)
        The affine of the 256³ volume that FreeSurfer's coordinates refer to.
    to_scanner : array of shape (4, 4)
        From the template's millimetres to the scanner's.
    pycortex : Path, optional
        A subject's folder in a pycortex database, which gets the surfaces too.
    """
    import nibabel
    import nibabel.freesurfer
    from nibabel.affines import apply_affine

    header = nibabel.MGHImage(np.broadcast_to(np.uint8(0), (256,) * 3), anatomical).header
    to_surface = header.get_vox2ras_tkr() @ np.linalg.inv(anatomical)
    volume = {
        "head": [2, 0, 20],
        "valid": "1",
        "filename": "orig.mgz",
        "volume": [256] * 3,
        "voxelsize": header["delta"],
    }
    volume |= {**dict(zip(("xras", "yras", "zras"), header["Mdc"], strict=True)), "cras": header["Pxyz_c"]}
    (folder / "surf").mkdir(parents=True, exist_ok=True)
    for hemisphere in SIDES:
        sphere, faces = fsaverage5("sphere", hemisphere)
        order = np.random.default_rng(0).permutation(len(sphere))
        faces = np.argsort(order)[faces]
        nibabel.freesurfer.write_geometry(folder / f"surf/{hemisphere}.sphere.reg", sphere[order], faces)
        for kind, short in (("white", "wm"), ("pial", "pia")):
            points = apply_affine(to_scanner, fsaverage5(kind, hemisphere)[0][order])
            stored = apply_affine(to_surface, points)
            nibabel.freesurfer.write_geometry(folder / f"surf/{hemisphere}.{kind}", stored, faces, volume_info=volume)
            if pycortex:
                (pycortex / "surfaces").mkdir(parents=True, exist_ok=True)
                array = nibabel.gifti.GiftiDataArray(points.astype(np.float32), "pointset")
                nibabel.save(nibabel.GiftiImage(darrays=[array]), pycortex / f"surfaces/{short}_{hemisphere}.gii")


def write_pycortex_transform(folder: Path, functional: Array) -> None:
    """Write pycortex's `matrices.xfm`, which takes the surfaces' coordinates to voxels.

    Parameters
    ----------
    folder : Path
    functional : array of shape (4, 4)
        The functional volume's affine.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "matrices.xfm").write_text(json.dumps({"coord": np.linalg.inv(functional).tolist()}))


def midpoints() -> Array:
    """(vertices, 3) of both hemispheres, halfway between the white and pial surfaces."""
    return np.vstack([(fsaverage5("white", h)[0] + fsaverage5("pial", h)[0]) / 2 for h in SIDES])


def in_cortex() -> Array:
    """False on the medial wall, which the flat maps leave out."""
    return np.concatenate(
        [
            np.bincount(faces.ravel(), minlength=len(points)) > 0
            for points, faces in (fsaverage5("flat", h) for h in SIDES)
        ]
    )


def nearest_vertices(voxel_size: float) -> tuple[Array, Array]:
    """Lay a grid of voxels around the template.

    Parameters
    ----------
    voxel_size : float
        In millimetres.

    Returns
    -------
    affine : array of shape (4, 4)
    vertex : int array of shape (x, y, z)
        Each voxel's nearest vertex, or −1 if none is within `voxel_size`.
    """
    import scipy.spatial

    points = midpoints()
    affine = np.diag([voxel_size] * 3 + [1.0])
    affine[:3, 3] = points.min(0) - voxel_size
    shape = (np.ptp(points, axis=0) / voxel_size).astype(int) + 3
    distance, vertex = scipy.spatial.KDTree(points).query(
        np.indices(shape).reshape(3, -1).T * voxel_size + affine[:3, 3]
    )
    return affine, np.where(distance < voxel_size, vertex, -1).reshape(shape)


def write_per_vertex(path: Path, values: Array) -> None:
    """Write one hemisphere's values as an MGH file.

    Parameters
    ----------
    path : Path
    values : array of shape (n_vertices,) or (n_vertices, n_frames)
    """
    import nibabel

    shape = (len(values), 1, 1, *values.shape[1:])
    nibabel.save(nibabel.MGHImage(values.astype(np.float32).reshape(shape), np.eye(4)), path)


def write_template(folder: Path, tuning: Array) -> None:
    """Write the labels of FreeSurfer's `fsaverage` folder. The atlases have their real names, but made-up borders.

    Parameters
    ----------
    folder : Path
    tuning : str array of shape (20484,)
        The borders follow where it is "visual", "semantic", "both" or "medial wall".
    """
    import nibabel.freesurfer

    (folder / "label").mkdir(parents=True, exist_ok=True)
    _, y, z = midpoints().T
    elsewhere = 2 + np.digitize(y + z, [-30, 10, 40, 70])
    yeo = np.select([tuning == name for name in ("medial wall", "visual", "semantic")], [0, 1, 7], elsewhere)
    wang = np.where(np.isin(tuning, ["visual", "both"]), np.clip((y + 104) / 2, 1, 24).astype(int), 0)
    colours = np.c_[30 * np.arange(8), np.full((8, 2), 50), np.zeros(8, int)]
    names = ["FreeSurfer_Defined_Medial_Wall", *(f"7Networks_{number}" for number in range(1, 8))]
    for h, networks, areas in zip(SIDES, np.split(yeo, 2), np.split(wang, 2), strict=True):
        nibabel.freesurfer.write_annot(folder / f"label/{h}.Yeo2011_7Networks_N1000.annot", networks, colours, names)
        write_per_vertex(folder / f"label/{h}.Kastner2015.mgz", areas)
        lines = [f"{vertex} 0 0 0 0" for vertex in np.flatnonzero(networks)]
        (folder / f"label/{h}.cortex.label").write_text("\n".join(["#!ascii label", str(len(lines)), *lines]) + "\n")
