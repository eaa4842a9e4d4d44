"""Stage `group`: how much subjects differ in accuracy, place by place."""

from itertools import combinations

import numpy as np
import pyarrow as pa

from cortiflow.analyses.places import common_places, to_common_space
from cortiflow.data.model import arrow_table, column, table_of_rows
from cortiflow.data.settings import Settings
from cortiflow.stats.ceiling import normalised_correlation
from cortiflow.stats.summaries import RunningSpread, map_correlation
from cortiflow.task import Job

_HIGHEST_R = 1 - 1e-6


class GroupSettings(Settings):
    models: list[str]
    n_subjects: int


def group(settings: GroupSettings, job: Job) -> None:
    """From the inputs `stats SUBJECT/MODEL`, by number, write `group_scores` and `variability_correlations`."""
    spreads = [RunningSpread() for _ in settings.models]
    for subject in range(settings.n_subjects):
        to_common = to_common_space(job, subject)
        for model, spread in enumerate(spreads):
            scores = job.inputs[f"stats {subject}/{model}"].table("scores")
            r, ceiling = to_common(np.stack([column(scores, name) for name in ("r", "noise_ceiling")]))
            spread.add(np.stack([r, np.arctanh(r.clip(-_HIGHEST_R, _HIGHEST_R)), normalised_correlation(r, ceiling)]))
        job.progress((subject + 1) / settings.n_subjects)
    places = common_places(job)
    tables = []
    maps = {}
    for name, spread in zip(settings.models, spreads, strict=True):
        maps[name] = dict(zip(("variance_z", "variance_normalised"), spread.variance[1:], strict=True))
        figures = {"subjects": spread.count[0], "mean_r": spread.mean[0], **maps[name]}
        figures["subjects_normalised"] = spread.count[2]
        tables.append(arrow_table(model=pa.repeat(name, len(spread.count[0])), **places, **figures))
    job.output.write_result("group_scores", pa.concat_tables(tables))
    rows = [
        {"model": first, "versus": second, "measure": measure, "r": map_correlation(values, maps[second][measure])}
        for first, second in combinations(settings.models, 2)
        for measure, values in maps[first].items()
    ]
    if rows:
        job.output.write_result("variability_correlations", table_of_rows(rows))
