"""fsaverage's medial wall, for when FreeSurfer's `cortex.label` is not at hand.

On the sphere the wall is a patch around one point. Its outline here is fitted to the vertices that FreeSurfer's
Desikan-Killiany parcellation leaves unlabelled (Desikan et al., 2006).
"""

import numpy as np

from cortiflow.array_types import Flags, Floats, Integers
from cortiflow.data.meshes import HEMISPHERES, Mesh, mesh_vertices
from cortiflow.surface.files import fsaverage5

_CENTRES = {"lh": (69, 31, -66), "rh": (-74, 48, -48)}
# Degrees from the centre to the outline, at bearings of 0°, 7.5°, 15°, ... from the sphere's top.
_OUTLINES = {
    "lh": (
        "36.9 35.9 34.9 33.1 28.4 22.1 21.0 18.5 17.8 17.6 18.3 19.7 22.0 25.6 29.4 40.2 "
        "58.3 54.4 46.7 44.5 40.2 36.5 34.4 32.9 31.2 30.1 29.1 28.3 27.2 26.9 26.4 26.6 "
        "27.0 27.1 28.0 29.2 30.7 35.8 40.5 43.3 42.7 42.0 40.9 41.2 41.9 41.2 40.4 38.4 "
    ),
    "rh": (
        "37.5 38.5 39.9 41.0 41.2 41.2 41.9 43.5 44.3 43.1 37.5 30.7 28.1 27.5 27.2 27.2 "
        "26.8 26.4 26.5 26.9 27.6 28.2 28.8 29.9 31.3 33.1 34.7 38.0 42.2 44.8 48.3 58.9 "
        "55.2 32.6 27.5 23.6 21.0 19.3 18.9 18.9 19.1 21.4 22.5 24.7 31.3 34.8 36.1 36.8 "
    ),
}


def medial_wall(mesh: Mesh) -> Flags:
    """Say which vertices are not cortex.

    Parameters
    ----------
    mesh : {"fsaverage", "fsaverage6", "fsaverage5"}

    Returns
    -------
    bool array of shape (n_vertices,)
        Left hemisphere first.
    """
    points = sphere(mesh)
    flags = []
    for hemisphere in HEMISPHERES:
        distance, bearing = _polar(points, np.array(_CENTRES[hemisphere]))
        outline = np.array(_OUTLINES[hemisphere].split(), float)
        bearings = np.linspace(0, 360, len(outline), endpoint=False)
        flags.append(distance < np.interp(bearing, bearings, outline, period=360))
    return np.concatenate(flags)


def sphere(mesh: Mesh) -> Floats:
    """A mesh's vertices on the unit sphere, which are the same in both hemispheres.

    Parameters
    ----------
    mesh : {"fsaverage", "fsaverage6", "fsaverage5"}

    Returns
    -------
    array of shape (n_vertices_per_hemisphere, 3)
    """
    points, faces = fsaverage5("sphere", "lh")
    while len(points) < mesh_vertices(mesh):
        points, faces = _subdivided(_unit(points), faces)
    return _unit(points)


def _subdivided(points: Floats, faces: Integers) -> tuple[Floats, Integers]:
    """Add each edge's midpoint, and order vertices and faces as the next finer fsaverage mesh does."""
    edges = np.sort(faces[:, [[0, 2], [1, 2], [0, 1]]].reshape(-1, 2), axis=1)
    _, first, edge = np.unique(edges @ [len(points), 1], return_index=True, return_inverse=True)
    midpoint = len(points) + first.argsort().argsort()[edge]  # numbered in the order in which faces come to them
    a, b, c = faces.T
    ac, bc, ab = midpoint.reshape(-1, 3).T
    finer = np.vstack([np.c_[a, ab, ac], np.c_[ac, bc, c, ab, bc, ac, ab, b, bc].reshape(-1, 3)])
    return np.vstack([points, points[edges[np.sort(first)]].mean(1)]), finer


def _polar(points: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Each point's distance and bearing from `centre`, in degrees."""
    centre = _unit(centre)
    east = _unit(np.cross([0, 0, 1], centre))
    north = np.cross(centre, east)
    return np.degrees(np.arccos((points @ centre).clip(-1, 1))), np.degrees(np.arctan2(points @ east, points @ north))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
