"""A toy cortex: fsaverage5 itself, written as a subject's FreeSurfer and pycortex folders."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortiflow.surface.files import in_package, read_gifti

Array = NDArray[Any]
SIDES = {"lh": "left", "rh": "right"}


def template(kind: str, hemisphere: str) -> tuple[Array, Array]:
    """Vertices and faces of fsaverage5's white, pial or sphere surface."""
    location = in_package("nilearn", f"datasets/data/fsaverage5/{kind}_{SIDES[hemisphere]}.gii.gz")
    assert location is not None
    vertices, faces = (array.data for array in read_gifti(location).darrays)
    return vertices.astype(float), faces


def write_subject(folder: Path, anatomical: Array, to_scanner: Array, pycortex: Path | None = None) -> None:
    """Write a FreeSurfer subject whose cortex is the template's, moved by `to_scanner` and in another vertex order.

    `anatomical` is the affine of the 256³ volume that FreeSurfer's coordinates refer to.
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
        sphere, faces = template("sphere", hemisphere)
        order = np.random.default_rng(0).permutation(len(sphere))
        faces = np.argsort(order)[faces]
        nibabel.freesurfer.write_geometry(folder / f"surf/{hemisphere}.sphere.reg", sphere[order], faces)
        for kind, short in (("white", "wm"), ("pial", "pia")):
            points = apply_affine(to_scanner, template(kind, hemisphere)[0][order])
            stored = apply_affine(to_surface, points)
            nibabel.freesurfer.write_geometry(folder / f"surf/{hemisphere}.{kind}", stored, faces, volume_info=volume)
            if pycortex:
                (pycortex / "surfaces").mkdir(parents=True, exist_ok=True)
                array = nibabel.gifti.GiftiDataArray(points.astype(np.float32), "pointset")
                nibabel.save(nibabel.GiftiImage(darrays=[array]), pycortex / f"surfaces/{short}_{hemisphere}.gii")


def write_pycortex_transform(folder: Path, functional: Array) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "matrices.xfm").write_text(json.dumps({"coord": np.linalg.inv(functional).tolist()}))
