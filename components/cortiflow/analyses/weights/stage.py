"""Stage `tuning`: one feature space's weights, refitted at the chosen penalties and averaged over delays."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cortiflow.analyses.weights.artifacts import Tuning, TuningAccuracy
from cortiflow.array_types import Floats
from cortiflow.artifacts import TARGET_CHUNK
from cortiflow.compute.tiles import read_ahead, tile_width, tiles
from cortiflow.data.settings import Settings
from cortiflow.design.artifacts import Design, Responses
from cortiflow.errors import InputError
from cortiflow.inputs import Inputs, stored_as
from cortiflow.ridge.artifacts import Factors
from cortiflow.scoring.artifacts import Scores
from cortiflow.stage import FLOAT32, Job, Phase, stage

if TYPE_CHECKING:
    from cortiflow.ridge.refits import Refits

READ_TARGETS = 6 * TARGET_CHUNK
"""The most targets whose responses are read at once."""
_REFITTED_TARGETS = 2 * TARGET_CHUNK


class TuningSettings(Settings):
    """Which weights are wanted."""

    band: int
    """The feature space's place among the model's."""
    n_delays: int
    exponent: float | None
    """Of the adjustment. None leaves the weights as they are, and makes no other refit."""


class TuningInputs(Inputs):
    """A fitted model."""

    factors: Factors
    responses: Responses
    stats: Scores
    bands: list[Design] = stored_as("band")


@stage(Phase.SUMMARISE, cpus=4, memory_gib=16, uses_gpu=True, tolerance=FLOAT32)
def tuning(settings: TuningSettings, inputs: TuningInputs, job: Job[Tuning]) -> None:
    """Refit a model, some targets at a time. Of all refits but the one to all rows, only the moments are kept."""
    from cortiflow.analyses.weights.moments import Moments, moments_of_refits
    from cortiflow.analyses.weights.refits import adjusted_refits
    from cortiflow.compute.device import choose_device

    device = choose_device(job.device)
    responses = inputs.responses.train.open()
    n_rows, n_targets = responses.shape
    bands = inputs.stats.bands.read()
    penalties = bands.alpha.reshape(-1, n_targets)
    accuracy = bands.cv_r2.reshape(-1, n_targets)[settings.band]
    refitted = np.isfinite(accuracy) if settings.exponent is None else accuracy > 0
    if refitted.sum() < 2:
        raise InputError(f"{refitted.sum()} targets are predicted above chance in the training set: too few to go on.")

    refits = _refits(settings, inputs, job.memory, device)
    n_features = len(refits[0].to_features)
    n_fits = len(refits) + len(refits[0].solver.folds)
    read_width = min(READ_TARGETS, tile_width(job.memory / 12, 8 * n_rows, 2 * READ_TARGETS))
    refit_width = tile_width(job.memory / 6, 12 * n_fits * n_features + 48 * n_rows, _REFITTED_TARGETS)
    stored = job.output.weights.create((n_targets, n_features), target=2 * TARGET_CHUNK)
    moments: list[Moments] = []
    for part, block in read_ahead(lambda part: responses[:, part], tiles(n_targets, read_width), job.progress):
        weights: Floats = np.zeros((part.stop - part.start, n_features), np.float32)
        weights[np.isnan(accuracy[part])] = np.nan
        # Targets of one penalty share their products, so they go in one tile.
        by_penalty = np.argsort(penalties[settings.band, part], kind="stable")
        ordered = by_penalty[refitted[part][by_penalty]]
        for tile in tiles(len(ordered), refit_width):
            chosen = ordered[tile]
            y = np.take(block, chosen, 1)
            alphas = penalties[:, part][:, chosen]
            if settings.exponent is None:
                versions = refits[0].weights(y, alphas)
            else:
                versions = adjusted_refits(refits, y, alphas, accuracy[part][chosen], settings.exponent)
                found = moments_of_refits(versions, device)
                moments = [old + new for old, new in zip(moments, found, strict=True)] if moments else found
            weights[chosen] = versions[0]
        stored[part] = weights

    job.output.targets.write(TuningAccuracy(accuracy))
    if moments:
        # A target without weights, such as one that is constant in a half, stays in the count.
        count = int(np.isfinite(accuracy).sum())
        job.output.moments.write(np.tril([replace(fit, count=count).packed() for fit in moments]), fit=1)


def _refits(settings: TuningSettings, inputs: TuningInputs, memory: int, device: Any) -> list["Refits"]:
    from cortiflow.analyses.weights.refits import with_halves
    from cortiflow.ridge.factors import open_factors
    from cortiflow.ridge.refits import Refitting

    factors = open_factors(inputs.factors, device)
    designs = [design.train.open() for design in inputs.bands]
    refitting = Refitting(factors.form, factors.grids, designs, settings.band, settings.n_delays, memory)
    bands = factors.solver.bands
    folds = factors.solver.folds
    del factors  # The refits have factors of their own.
    if settings.exponent is None:
        return [refitting.on_components(bands, [])]
    return with_halves(refitting, bands, folds, device)
