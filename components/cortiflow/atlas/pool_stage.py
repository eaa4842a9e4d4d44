"""Stage `pool`: all subjects' responses, one below another in a common space, as if of one subject."""

from typing import Any

import numpy as np

from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.meshes import Mesh
from cortiflow.data.model import arrow_table, column
from cortiflow.data.settings import Settings
from cortiflow.data.targets import Targets
from cortiflow.surface.stored import stored_map
from cortiflow.task import TARGET_CHUNK, Job


class PoolSettings(Settings):
    mesh: Mesh | None
    """None for targets that are aligned as they are."""


def pool(settings: PoolSettings, job: Job) -> None:
    """From the inputs `responses 0`, ... and any `mapper 0`, ..., write what `responses` does, and `places`."""
    subjects = job.series("responses")
    matrices = [_matrix(settings.mesh, number, job) for number in range(len(subjects))]
    count = matrices[0].shape[0]
    lengths = np.array([subject.array("train").shape[0] for subject in subjects])
    has_data = np.array([np.diff(matrix.tocsr().indptr) > 0 for matrix in matrices])
    missing = lengths @ ~has_data
    valid = 2 * missing <= lengths.sum()
    for name in ("train", "test"):
        arrays = [subject.array(name) for subject in subjects]
        start = 0
        sizes = {"sample": sum(array.shape[0] for array in arrays), "target": count}
        pooled = job.output.create_array(name, sizes, {"sample": 2048, "target": TARGET_CHUNK})
        for array, matrix, present in zip(arrays, matrices, has_data, strict=True):
            values = _mapped(array, matrix)
            values[:, ~valid if name == "train" else ~(valid & present)] = np.nan
            pooled[start : start + len(values)] = values
            start = start + len(values)
            job.progress(start / sizes["sample"] if name == "train" else 1)
    table = arrow_table(valid=valid, missing_rows=missing, noise_ceiling=np.full(count, np.nan))
    places = Targets.of_hemispheres(settings.mesh, count // 2, count // 2) if settings.mesh else Targets(count)
    job.output.write_table("places", places.table())
    job.output.write_table("targets", table)


def _matrix(mesh: Mesh | None, number: int, job: Job) -> Any:
    """Weighted means of the subject's targets that have data."""
    from cortiflow.surface.mapping import SurfaceMap

    valid = column(job.inputs[f"responses {number}"].table("targets"), "valid")
    mapper = job.inputs.get(f"mapper {number}")
    mapping = stored_map(mapper) if mapper else SurfaceMap.identity(len(valid))
    return (mapping.on_mesh(mesh) if mesh else mapping).from_targets(valid).matrix.tocsc()


def _mapped(responses: Any, matrix: Any) -> Any:
    """Only the chunks that the matrix draws on are read."""
    mapped = np.zeros((matrix.shape[0], responses.shape[0]), np.float32)
    used = [part for part in tiles(responses.shape[1], TARGET_CHUNK) if matrix[:, part].nnz]
    for part, block in read_ahead(lambda part: responses[:, part], used):
        weights = matrix[:, part].tocsr()
        (vertices,) = np.diff(weights.indptr).nonzero()
        mapped[vertices] += weights[vertices] @ np.ascontiguousarray(block.T)
    return mapped.T
