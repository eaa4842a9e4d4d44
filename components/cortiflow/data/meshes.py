"""The fsaverage meshes."""

from typing import Literal

from cortiflow.errors import InputError

Mesh = Literal["fsaverage", "fsaverage6", "fsaverage5"]
MESH_VERTICES = {"fsaverage": 163_842, "fsaverage6": 40_962, "fsaverage5": 10_242}
"""Per hemisphere. Each of these is the first vertices of the larger ones."""
HEMISPHERES = ("lh", "rh")


def mesh_vertices(mesh: str) -> int:
    """The number of vertices in each hemisphere.

    Parameters
    ----------
    mesh : {"fsaverage", "fsaverage6", "fsaverage5"}
    """
    if mesh not in MESH_VERTICES:
        raise InputError(
            f"the mesh must be one of {', '.join(MESH_VERTICES)}, not '{mesh}'. "
            "Smaller fsaverage meshes order their vertices differently."
        )
    return MESH_VERTICES[mesh]


def mesh_with(n_vertices: int) -> str | None:
    """The name of the fsaverage mesh of some size; None if there is none.

    Parameters
    ----------
    n_vertices : int
        In each hemisphere.
    """
    return next((mesh for mesh, count in MESH_VERTICES.items() if count == n_vertices), None)
