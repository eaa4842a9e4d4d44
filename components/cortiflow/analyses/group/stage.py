"""Stage `group`: how much subjects differ in accuracy, place by place."""

from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from cortiflow.analyses.places import CommonSpace
from cortiflow.artifacts import Output, ResultTable
from cortiflow.data.model import arrow_table, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.inputs import Inputs, stored_as
from cortiflow.scoring.artifacts import Scores
from cortiflow.stage import FLOAT32, Job, Phase, stage
from cortiflow.stats.ceiling import normalised_correlation
from cortiflow.stats.summaries import RunningSpread, map_correlation

_HIGHEST_R = 1 - 1e-6  # Keeps Fisher's z finite.


class GroupSettings(Settings):
    """The study's models, and its size."""

    models: list[str]
    n_subjects: int


class GroupInputs(Inputs):
    """Everyone's scores, and where they meet."""

    stats: dict[str, Scores]
    """By `SUBJECT/MODEL`, both as numbers."""
    space: CommonSpace = stored_as("")


class GroupMaps(Output):
    """The mean and the variance of accuracy over subjects."""

    group_scores = ResultTable()
    """A row per model and place."""
    variability_correlations = ResultTable()
    """Between the maps of variance of each two models."""


@stage(Phase.SUMMARISE, cpus=1, tolerance=FLOAT32)
def group(settings: GroupSettings, inputs: GroupInputs, job: Job[GroupMaps]) -> None:
    """Take in one subject at a time, so that memory does not grow with the cohort."""
    spreads = [RunningSpread() for _ in settings.models]
    for subject in range(settings.n_subjects):
        to_common = inputs.space.from_subject(subject)
        for model, spread in enumerate(spreads):
            scores = inputs.stats[f"{subject}/{model}"].scores.read()
            r, ceiling = to_common(np.stack([scores.r, scores.noise_ceiling]))
            fisher_z = np.arctanh(r.clip(-_HIGHEST_R, _HIGHEST_R))
            spread.add(np.stack([r, fisher_z, normalised_correlation(r, ceiling)]))
        job.progress((subject + 1) / settings.n_subjects)

    maps = {model: _columns(spread) for model, spread in zip(settings.models, spreads, strict=True)}
    places = inputs.space.columns()
    n_places = len(places["target"])
    tables = [arrow_table(model=pa.repeat(model, n_places), **places, **own) for model, own in maps.items()]
    job.output.group_scores.write(pa.concat_tables(tables))

    rows = []
    for first, second in combinations(settings.models, 2):
        for measure in ("variance_z", "variance_normalised"):
            correlation = map_correlation(maps[first][measure], maps[second][measure])
            rows.append({"model": first, "versus": second, "measure": measure, "r": correlation})
    if rows:
        job.output.variability_correlations.write(table_of_rows(rows))


def _columns(spread: RunningSpread) -> dict[str, Any]:
    """From the spread of r, of its Fisher z, and of r over its ceiling."""
    n_subjects, _, n_with_ceiling = spread.count
    mean_r, _, _ = spread.mean
    _, variance_z, variance_normalised = spread.variance
    return {
        "subjects": n_subjects,
        "mean_r": mean_r,
        "variance_z": variance_z,
        "variance_normalised": variance_normalised,
        "subjects_normalised": n_with_ceiling,
    }
