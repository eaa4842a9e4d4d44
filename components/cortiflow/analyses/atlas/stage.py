"""Stage `atlas`: three semantic axes from the pooled model's weights, and each subject's weights on them."""

import numpy as np
import pyarrow as pa

from cortiflow.analyses.atlas.artifacts import Pooled, SemanticAtlas
from cortiflow.analyses.weights.artifacts import Tuning
from cortiflow.analyses.weights.axes import colours, principal_axes, robust_maximum
from cortiflow.array_types import Flags, Floats, Integers
from cortiflow.artifacts import TARGET_CHUNK
from cortiflow.compute.tiles import tiles
from cortiflow.data.model import arrow_table, texts
from cortiflow.data.settings import Settings
from cortiflow.design.artifacts import Design
from cortiflow.errors import InputError
from cortiflow.inputs import Inputs
from cortiflow.scoring.artifacts import Scores
from cortiflow.stage import LABELS, Job, Phase, stage

_N_AXES = 3


class AtlasSettings(Settings):
    """Who is mapped, and where."""

    subjects: list[str]
    fdr: float
    """A subject's target gets a colour and a category below this q-value."""


class AtlasInputs(Inputs):
    """The pooled model's weights, and each subject's own."""

    pooled: Tuning
    design: Design
    """The pooled model's, for the names of the features."""
    pool: Pooled
    weights: list[Tuning]
    stats: list[Scores]


@stage(Phase.GROUP, tolerance=LABELS)
def atlas(settings: AtlasSettings, inputs: AtlasInputs, job: Job[SemanticAtlas]) -> None:
    """The axes are the first singular vectors of the pooled model's (places, features) weights."""
    weights = inputs.pooled.weights.read().astype(float)
    known = weights[np.isfinite(weights).all(1)]
    if not known.any():
        raise InputError("the pooled model has no weights: no place has data in half of the subjects.")
    axes, shares = principal_axes(known.T @ known, _N_AXES)
    is_named = inputs.design.names.exists()
    names = inputs.design.names.read().name if is_named else texts(map(str, range(axes.shape[1])))
    numbers = np.arange(1, _N_AXES + 1)
    job.output.atlas_axes.write(arrow_table(axis=numbers, explained_variance=shares))
    loadings = arrow_table(axis=numbers.repeat(len(names)), category=np.tile(names, _N_AXES), loading=axes.ravel())
    job.output.atlas_loadings.write(loadings)

    places = inputs.pool.places.arrow()
    where = {name: places[name] for name in ("target", "hemisphere", "vertex")}
    group_colours = _coloured(axes @ weights.T, shown=np.isfinite(weights[:, 0]))
    job.output.atlas_group_map.write(arrow_table(**where, **group_colours))

    tables = []
    for subject, tuning, stats in zip(settings.subjects, inputs.weights, inputs.stats, strict=True):
        shown = stats.scores.read().q < settings.fdr
        projections, preferred = _projected(tuning, axes)
        labels = {"subject": pa.repeat(subject, len(shown)), "target": np.arange(len(shown))}
        category = pa.array(names).take(pa.array(preferred, mask=~shown))
        tables.append(arrow_table(**labels, **_coloured(projections, shown), category=category))
        job.progress(len(tables) / len(settings.subjects))
    job.output.atlas_maps.write(pa.concat_tables(tables))


def _projected(tuning: Tuning, axes: Floats) -> tuple[Floats, Integers]:
    """(axes, targets), and the feature that each target has its highest weight on."""
    weights = tuning.weights.open()
    projections = []
    preferred = []
    for part in tiles(weights.shape[0], 8 * TARGET_CHUNK):
        block = np.asarray(weights[part])
        projections.append(axes @ block.T)
        preferred.append(block.argmax(1))
    return np.hstack(projections), np.hstack(preferred)


def _coloured(projections: Floats, shown: Flags) -> dict[str, Floats]:
    """Each map has its own scales, because a subject's weights are shrunk more than the group's."""
    scales = [robust_maximum(np.abs(axis[shown])) for axis in projections]
    columns = colours(projections, scales)
    return columns | {name: np.where(shown, columns[name], np.nan) for name in ("red", "green", "blue")}
