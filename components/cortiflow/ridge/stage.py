"""Stages `factorize`, for what depends on regressors and folds alone, and `fit`, for a shard of targets."""

from typing import Any

import numpy as np
import pyarrow as pa

from cortiflow.artifacts import TARGET_CHUNK
from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.settings import Settings
from cortiflow.design.artifacts import Responses
from cortiflow.inputs import Inputs
from cortiflow.ridge.artifacts import BandScores, FactorizeInputs, Factors, FitShard, ShardScores
from cortiflow.stage import FLOAT32, Job, Phase, Tolerance, stage

SHARD_TARGETS = 20 * TARGET_CHUNK


class FactorizeSettings(Settings):
    """The penalties to try; by default they follow each band's scale."""

    alphas: list[float] | None


class FitSettings(Settings):
    """Which targets are fitted."""

    start: int
    stop: int
    keep_predictions: bool


class FitInputs(Inputs):
    """A model's factors, and a subject's responses."""

    factors: Factors
    responses: Responses


@stage(Phase.FACTORIZE, cpus=4, memory_gib=16, uses_gpu=True, tolerance=FLOAT32)
def factorize(settings: FactorizeSettings, inputs: FactorizeInputs, job: Job[Factors]) -> None:
    """Write the solver, and each band's test samples in its basis."""
    from cortiflow.compute.device import choose_device
    from cortiflow.ridge import fitting
    from cortiflow.ridge.factors import write_factors
    from cortiflow.ridge.folds import folds_from_labels

    device = choose_device(job.device)
    solver, grids, cost = fitting.factorize(
        [design.train.open() for design in inputs.bands],
        folds_from_labels(inputs.folds.read().fold, device),
        settings.alphas,
        fit_intercept=True,
        device=device,
        memory=job.memory,
        progress=job.progress,
    )
    write_factors(solver, cost.form, grids, inputs.bands, job.output)


@stage(
    Phase.FIT,
    cpus=4,
    memory_gib=16,
    uses_gpu=True,
    tolerance=Tolerance(1e-3, choices=("bands", "alpha"), loss="scores.cv_r2"),
)
def fit(settings: FitSettings, inputs: FitInputs, job: Job[FitShard]) -> None:
    """Choose each target's penalties, and score its test predictions."""
    import torch

    from cortiflow.compute.device import choose_device, to_tensor
    from cortiflow.compute.linalg import matmul
    from cortiflow.ridge.factors import open_factors
    from cortiflow.ridge.fitting import fit_tile, targets_per_tile
    from cortiflow.stats.scores import correlation, split_r2

    device = choose_device(job.device)
    factors = open_factors(inputs.factors, device)
    train = inputs.responses.train.open()
    test = inputs.responses.test.open()
    width = targets_per_tile(factors.cost, device, job.memory)
    if settings.keep_predictions:
        kept = job.output.predictions.create((test.shape[0], settings.stop - settings.start), target=TARGET_CHUNK)

    def fit_and_score(y_train: Any, y_test: Any) -> dict[str, Any]:
        fitted = fit_tile(factors.solver, y_train, job.memory)
        observed = to_tensor(y_test, device)
        parts = [matmul(x, coefs) for x, coefs in zip(factors.test_samples, fitted.coefs, strict=True)]
        signal = torch.stack(parts).sum(0)  # r is taken without the intercept, which would round it away
        return {
            "predictions": signal,
            "r": correlation(observed, signal),
            "n_test": observed.isfinite().sum(0),
            "r2": split_r2(observed, parts, fitted.mean),
            "cv_r2": fitted.cv_r2,
            "alpha": fitted.penalties,
        }

    def read(targets: slice) -> tuple[Any, Any]:
        return train[:, targets], test[:, targets]

    results: list[dict[str, Any]] = []
    blocks = tiles(settings.stop, max(width, TARGET_CHUNK), settings.start)
    for targets, (y_train, y_test) in read_ahead(read, blocks, job.progress):
        block = [fit_and_score(y_train[:, t], y_test[:, t]) for t in tiles(y_train.shape[1], width)]
        predictions = torch.cat([result.pop("predictions") for result in block], dim=1)
        if settings.keep_predictions:
            kept[:, targets.start - settings.start : targets.stop - settings.start] = predictions.cpu().numpy()
        results += block
    joined = {name: torch.cat([result[name] for result in results], -1).cpu().numpy() for name in results[0]}
    job.output.n_targets.write(settings.stop - settings.start)
    _write_scores(joined, np.arange(settings.start, settings.stop), inputs.factors.grids.read(), job.output)


def _write_scores(found: dict[str, Any], target: Any, grids: list[list[float]], output: FitShard) -> None:
    totals = {name: found[name].sum(0) for name in ("r2", "cv_r2")}
    output.scores.write(ShardScores(target, found["r"], found["n_test"], **totals))
    bands = []
    for band, grid in enumerate(grids):
        scores = {name: found[name][band] for name in ("r2", "cv_r2", "alpha")}
        alpha = scores["alpha"]
        at_edge = pa.array((alpha < grid[0] * 1.001) | (alpha > grid[-1] * 0.999), mask=np.isnan(alpha))
        bands.append(BandScores(np.full(len(target), band), target, **scores, alpha_at_edge=at_edge).to_table())
    output.bands.write_arrow(pa.concat_tables(bands))
