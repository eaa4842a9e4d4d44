"""Stage `atlas`: three semantic axes from the pooled model's weights, and each subject's weights on them."""

import numpy as np
import pyarrow as pa

from cortiflow.analyses.weights.axes import colours, principal_axes, robust_maximum
from cortiflow.array_types import Flags, Floats, Integers
from cortiflow.compute.tiles import tiles
from cortiflow.data.model import arrow_table, column
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.store.artifact import Artifact
from cortiflow.task import TARGET_CHUNK, Job


class AtlasSettings(Settings):
    subjects: list[str]
    fdr: float


def atlas(settings: AtlasSettings, job: Job) -> None:
    """From the `pooled` weights, their `design` and `pool`, and each subject's `weights N` and `stats N`."""
    weights = np.asarray(job.inputs["pooled"].array("weights")[:], float)
    known = weights[np.isfinite(weights).all(1)]
    if not known.any():
        raise InputError("the pooled model has no weights: no place has data in half of the subjects.")
    axes, shares = principal_axes(known.T @ known, 3)
    design = job.inputs["design"]
    named = "names.parquet" in design.checksums
    names = column(design.table("names"), "name") if named else np.arange(axes.shape[1]).astype(str).astype(object)
    numbers = np.arange(1, 4)
    job.output.write_result("atlas_axes", arrow_table(axis=numbers, explained_variance=shares))
    loadings = arrow_table(axis=numbers.repeat(len(names)), category=np.tile(names, 3), loading=axes.ravel())
    job.output.write_result("atlas_loadings", loadings)

    places = job.inputs["pool"].table("places")
    place = {name: places[name] for name in ("target", "hemisphere", "vertex")}
    job.output.write_result(
        "atlas_group_map", arrow_table(**place, **_coloured(axes @ weights.T, np.isfinite(weights[:, 0])))
    )
    tables = []
    for name, own, stats in zip(settings.subjects, job.series("weights"), job.series("stats"), strict=True):
        shown = column(stats.table("scores"), "q") < settings.fdr
        labels = {"subject": pa.repeat(name, len(shown)), "target": np.arange(len(shown))}
        projections, preferred = _projected(own, axes)
        category = pa.array(names).take(pa.array(preferred, mask=~shown))
        tables.append(arrow_table(**labels, **_coloured(projections, shown), category=category))
        job.progress(len(tables) / len(settings.subjects))
    job.output.write_result("atlas_maps", pa.concat_tables(tables))


def _projected(tuning: Artifact, axes: Floats) -> tuple[Floats, Integers]:
    """(axes, targets), and the feature that each target has its highest weight on."""
    weights = tuning.array("weights")
    found = []
    for part in tiles(weights.shape[0], 8 * TARGET_CHUNK):
        block = np.asarray(weights[part])
        found.append((axes @ block.T, block.argmax(1)))
    projections, preferred = map(np.hstack, zip(*found, strict=True))
    return projections, preferred


def _coloured(projections: Floats, shown: Flags) -> dict[str, Floats]:
    """Each map has its own scales, because a subject's weights are shrunk more than the group's."""
    columns = colours(projections, [robust_maximum(np.abs(axis[shown])) for axis in projections])
    return columns | {name: np.where(shown, columns[name], np.nan) for name in ("red", "green", "blue")}
