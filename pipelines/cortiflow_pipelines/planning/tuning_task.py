"""The task that refits one feature space's weights, for the atlas and for transport."""

from typing import Any

from cortiflow.analyses.analysis import FittedStudy
from cortiflow.planning.estimates import estimate
from cortiflow.planning.fits import Fit
from cortiflow.task import TARGET_CHUNK
from cortiflow.transport.tuning_stage import READ_TARGETS, TuningSettings
from cortiflow_pipelines.planning.untyped import UntypedGraph, series


def add_tuning(study: FittedStudy, fit: Fit, feature: str, exponent: float | None) -> Any:
    model = fit.model
    count = fit.fitted.n_targets
    width = study.survey.first_needs(feature).width
    refits = 1 if exponent is None else int(model.folds.fold.max()) + 4
    settings = TuningSettings(band=model.model.features.index(feature), n_delays=len(model.delays), exponent=exponent)
    inputs: dict[str, Any] = {
        "factors": fit.factorize,
        "responses": fit.responses,
        "stats": fit.stats,
        **series("band", fit.designs),
    }
    tile_bytes = 32 * refits * width * max(width, TARGET_CHUNK) + 8 * READ_TARGETS * len(fit.fitted.rows)
    roomy = model.cost.least_memory + model.cost.factor_bytes + tile_bytes
    least = model.cost.least_memory + 24 * refits * width**2  # with narrow tiles
    cost = estimate(
        max(least, min(roomy, study.survey.memory)),
        4 * count * width + 8 * refits * width**2,
        4 * count * len(fit.fitted.rows),
        model.cost.setup_work / 2 + count * model.cost.target_work / 3,
    )
    return UntypedGraph(study.plan).add("tuning", settings, fit.labels, cost, inputs)
