"""The task that refits one feature space's weights, for the atlas and for transport."""

from cortiflow.analyses.analysis import FittedStudy
from cortiflow.analyses.weights.artifacts import MAIN_FITS, Tuning
from cortiflow.analyses.weights.stage import READ_TARGETS, TuningInputs, TuningSettings, tuning
from cortiflow.artifacts import TARGET_CHUNK
from cortiflow.planning.estimates import estimate
from cortiflow.planning.fits import Fit


def add_tuning(study: FittedStudy, fit: Fit, feature: str, exponent: float | None) -> Tuning:
    """Add a task of the stage `tuning`. An analysis that calls this lists that stage among its own.

    Parameters
    ----------
    study : FittedStudy
    fit : Fit
    feature : str
        One of the model's feature spaces.
    exponent : float or None
        As for `adjust_weights`. None gives the weights as they are, and no moments.
    """
    model = fit.model
    settings = TuningSettings(band=model.model.features.index(feature), n_delays=len(model.delays), exponent=exponent)
    inputs = TuningInputs(
        factors=fit.factorize,
        folds=study.plan.table(model.folds),
        responses=fit.responses,
        stats=fit.stats,
        bands=fit.designs,
    )

    n_targets = fit.fitted.n_targets
    n_rows = len(fit.fitted.rows)
    width = study.survey.first_needs(feature).width
    n_folds = int(model.folds.fold.max()) + 1
    n_fits = 1 if exponent is None else MAIN_FITS + n_folds
    tile_bytes = 32 * n_fits * width * max(width, TARGET_CHUNK) + 8 * READ_TARGETS * n_rows
    roomy = model.cost.least_memory + model.cost.factor_bytes + tile_bytes
    least = model.cost.least_memory + 24 * n_fits * width**2  # with narrow tiles
    cost = estimate(
        memory=max(least, min(roomy, study.survey.memory)),
        storage=4 * n_targets * width + 8 * n_fits * width**2,
        moved=4 * n_targets * n_rows,
        operations=model.cost.setup_work / 2 + n_targets * model.cost.target_work / 3,
    )
    return study.plan.add(tuning, settings, inputs, fit.labels, cost)
