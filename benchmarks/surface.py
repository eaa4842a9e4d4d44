"""Cortiflow beside nilearn's vol_to_surf: 750 volumes of 1.8 mm voxels to 2 × 163,842 vertices.

The mesh is fsaverage5, subdivided twice. Cortiflow's time includes building its matrix. nilearn samples its
default ten depths by linear interpolation, its only kind for continuous values;
it is timed on 10 and 40 volumes, and extrapolated.
"""

from typing import Any

import nibabel
import numpy as np
from nibabel.affines import from_matvec
from nilearn.surface import InMemoryMesh, vol_to_surf
from numpy.typing import NDArray

from cortiflow.simulate.cortex import SIDES
from cortiflow.surface import SurfaceMap
from cortiflow.surface.files import fsaverage5
from timing import Row, median_of_three, timed

Array = NDArray[Any]
GRID, VOLUMES = (81, 104, 83), 750
AFFINE = from_matvec(1.8 * np.eye(3), [-72, -108, -62])


def subdivided(vertices: Array, faces: Array) -> tuple[Array, Array]:
    edges, index = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_inverse=True)
    points = np.hstack([faces, len(vertices) + index.reshape(-1, 3)])
    return np.vstack([vertices, vertices[edges].mean(1)]), points[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(
        -1, 3
    )


def race() -> Row:
    white, pial = ([subdivided(*subdivided(*fsaverage5(kind, h))) for h in SIDES] for kind in ("white", "pial"))
    rng = np.random.default_rng(0)
    voxels = np.argwhere(np.ones(GRID, bool))
    waves = np.sin(voxels @ rng.normal(0, 0.1, (3, 8))).astype(np.float32)
    data = (rng.standard_normal((VOLUMES, 8), dtype=np.float32) @ waves.T).reshape(VOLUMES, *GRID)

    def ours() -> Array:
        mapping = SurfaceMap.between_surfaces([s[0] for s in white], [s[0] for s in pial], voxels, AFFINE)
        return mapping(data.reshape(VOLUMES, -1))

    def peer(image: Any) -> Array:
        meshes = zip(pial, white, strict=True)
        halves = [vol_to_surf(image, InMemoryMesh(*p), inner_mesh=InMemoryMesh(*w)) for p, w in meshes]
        return np.vstack(halves).T

    our_seconds, mapped = median_of_three(ours)
    images = [nibabel.Nifti1Image(np.moveaxis(data[:count], 0, -1), AFFINE) for count in (10, 40)]
    (few, expected), (many, _) = (timed(peer, image) for image in images)
    seconds = few + (many - few) / 30 * (VOLUMES - 10)
    both = np.isfinite(expected + mapped[:10])
    agreement = np.corrcoef(expected[both], mapped[:10][both])[0, 1]
    print(f"  the results correlate at {agreement:.4f}")
    return Row("surface mapping", "nilearn `vol_to_surf`", seconds, our_seconds, 20, agreement > 0.99, True)
