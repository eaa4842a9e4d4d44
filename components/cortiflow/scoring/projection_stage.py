"""Stage `project`: one model's scores on fsaverage."""

import numpy as np

from cortiflow.data.settings import NoSettings
from cortiflow.inputs import Inputs
from cortiflow.scoring.artifacts import Scores
from cortiflow.stage import Job, Phase, stage
from cortiflow.surface.artifacts import Mapper, Projected, VertexScores


class ProjectInputs(Inputs):
    """Scores in a subject's own space, and the way from there."""

    stats: Scores
    mapper: Mapper


@stage(Phase.SUMMARISE, cpus=1)
def project(settings: NoSettings, inputs: ProjectInputs, job: Job[Projected]) -> None:
    """Map the scores whose mean is still a score, which p-values are not."""
    scores = inputs.stats.scores.read()
    vertices = inputs.mapper.targets.read()
    assert vertices.hemisphere is not None
    assert vertices.vertex is not None
    mapped = inputs.mapper.surface_map()(np.stack([scores.r, scores.r2, scores.cv_r2, scores.noise_ceiling]))
    job.output.scores.write(VertexScores(vertices.hemisphere, vertices.vertex, *mapped))
