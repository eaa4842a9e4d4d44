"""Stage `tuning`: one feature space's weights, refitted at the chosen penalties and averaged over delays."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.compute.tiles import read_ahead, tile_width, tiles
from cortiflow.data.model import arrow_table, column
from cortiflow.data.settings import Settings
from cortiflow.errors import InputError
from cortiflow.task import TARGET_CHUNK, Job

if TYPE_CHECKING:
    from cortiflow.ridge.components import Components
    from cortiflow.ridge.folds import Fold
    from cortiflow.ridge.refits import Refits, Refitting

FEWEST_FOLDS = 3
"""For a jackknife."""
READ_TARGETS = 6 * TARGET_CHUNK
_REFITTED_TARGETS = 2 * TARGET_CHUNK


class TuningSettings(Settings):
    band: int
    n_delays: int
    exponent: float | None
    """Of the adjustment. None leaves the weights as they are, and makes no other refit."""


def tuning(settings: TuningSettings, job: Job) -> None:
    """From the inputs `factors`, `responses`, `stats` and `band 0`, ..., write `weights` and the table `targets`.

    Adjusted weights also get the array `moments`: of all data, of each half, then without each fold.
    """
    from cortiflow.compute.device import choose_device
    from cortiflow.transport.moments import Moments

    device = choose_device(job.device)
    responses = job.inputs["responses"].array("train")
    bands = job.inputs["stats"].table("bands")
    penalties, accuracy = (column(bands, name).reshape(-1, responses.shape[1]) for name in ("alpha", "cv_r2"))
    accuracy = accuracy[settings.band]
    refitted = np.isfinite(accuracy) if settings.exponent is None else accuracy > 0
    if refitted.sum() < 2:
        raise InputError(f"{refitted.sum()} targets are predicted above chance in the training set: too few to go on.")
    refits = _refits(settings, job, device)
    sizes = {"target": len(accuracy), "feature": len(refits[0].to_features)}
    stored = job.output.create_array("weights", sizes, {"target": 2 * TARGET_CHUNK})
    moments: list[Moments] = []
    n_rows = responses.shape[0]
    n_fits = len(refits) + len(refits[0].solver.folds)
    read_width = min(READ_TARGETS, tile_width(job.memory / 12, 8 * n_rows, 2 * READ_TARGETS))
    refit_width = tile_width(job.memory / 6, 12 * n_fits * sizes["feature"] + 48 * n_rows, _REFITTED_TARGETS)
    for part, block in read_ahead(lambda part: responses[:, part], tiles(len(accuracy), read_width), job.progress):
        weights: Floats = np.zeros((part.stop - part.start, sizes["feature"]), np.float32)
        weights[np.isnan(accuracy[part])] = np.nan
        # Targets of one penalty share their products, so they go in one tile.
        by_penalty = np.argsort(penalties[settings.band, part], kind="stable")
        ordered = by_penalty[refitted[part][by_penalty]]
        for chosen in (ordered[tile] for tile in tiles(len(ordered), refit_width)):
            y = np.take(block, chosen, 1)
            alphas = penalties[:, part][:, chosen]
            if settings.exponent is None:
                versions = refits[0].weights(y, alphas)
            else:
                versions = adjusted_refits(refits, y, alphas, accuracy[part][chosen], settings.exponent)
                found = [Moments.of(values, device) for values in versions]
                moments = [*map(Moments.__add__, moments, found)] if moments else found
            weights[chosen] = versions[0]
        stored[part] = weights
    job.output.write_table("targets", arrow_table(accuracy=accuracy))
    if moments:  # A target without weights, such as one that is constant in a half, stays in the count.
        packed = np.stack([Moments(int(np.isfinite(accuracy).sum()), m.total, m.cross).packed() for m in moments])
        job.output.write_array("moments", packed, ["fit", "row", "column"], {"fit": 1})


def adjusted_refits(
    refits: list["Refits"], responses: Any, penalties: Any, accuracy: Any, exponent: float
) -> list[Floats]:
    """(targets, features) adjusted weights from all rows, from each half, and then without each fold.

    Accuracy is taken again without each fold, since most of the error of a weak subject's dEV comes from it.
    """
    from cortiflow.transport.functions import adjust_weights

    whole, *without_folds = refits[0].weights(responses, penalties)
    halves = [half.weights(responses, penalties)[0] for half in refits[1:]]
    adjusted = [adjust_weights(weights, accuracy, exponent) for weights in (whole, *halves)]
    pairs = zip(without_folds, refits[0].accuracies(responses, penalties), strict=True)
    return adjusted + [adjust_weights(weights, own, exponent) for weights, own in pairs]


def with_halves(refitting: "Refitting", bands: list["Components"], folds: list["Fold"], device: Any) -> list["Refits"]:
    """On all rows, with any jackknife; then on the odd folds and on the even ones."""
    halves = [np.sort(np.concatenate([fold.held.cpu() for fold in folds[side::2]])) for side in range(2)]
    on_halves = [refitting.on_rows(rows, device) for rows in halves]  # First, while there is most room.
    return [refitting.on_components(bands, folds if len(folds) >= FEWEST_FOLDS else []), *on_halves]


def _refits(settings: TuningSettings, job: Job, device: Any) -> list["Refits"]:
    from cortiflow.ridge.artifacts import Factors
    from cortiflow.ridge.factors import open_factors
    from cortiflow.ridge.refits import Refitting

    factors = open_factors(Factors("factors", job.inputs["factors"]), device)
    designs = [design.array("train") for design in job.series("band")]
    refitting = Refitting(factors.form, factors.grids, designs, settings.band, settings.n_delays, job.memory)
    bands = factors.solver.bands
    folds = factors.solver.folds
    del factors  # The refits have factors of their own.
    if settings.exponent is None:
        return [refitting.on_components(bands, [])]
    return with_halves(refitting, bands, folds, device)
