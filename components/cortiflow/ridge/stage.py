"""Stages `factorize`, for what depends on regressors and folds alone, and `fit`, for a shard of targets."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.model import arrow_table, column
from cortiflow.data.settings import Settings
from cortiflow.ridge.forms import Cost
from cortiflow.task import TARGET_CHUNK, Job

SHARD_TARGETS = 20 * TARGET_CHUNK


class FactorizeSettings(Settings):
    alphas: list[float] | None


class FitSettings(Settings):
    start: int
    stop: int
    keep_predictions: bool


def factorize(settings: FactorizeSettings, job: Job) -> None:
    """From the inputs `folds` and `band 0`, ..., write the solver and each band's test samples in its basis."""
    from cortiflow.compute.device import choose_device
    from cortiflow.ridge import fitting
    from cortiflow.ridge.folds import make_folds
    from cortiflow.ridge.packing import save_solver

    device, designs = choose_device(job.device), job.series("band")
    labels = column(job.inputs["folds"].table("table"), "fold")
    folds = make_folds(((labels != label, labels == label) for label in np.unique(labels)), len(labels), device)
    solver, grids, cost = fitting.factorize(
        [design.array("train") for design in designs],
        folds,
        settings.alphas,
        fit_intercept=True,
        device=device,
        memory=job.memory,
        progress=job.progress,
    )
    save_solver(solver, job.output)
    for number, (band, design) in enumerate(zip(solver.bands, designs, strict=True)):
        projected = band.project(design.array("test"), design.array("train")).cpu().numpy()
        job.output.write_array(f"test-{number}", projected, ["sample", "component"], {})
    job.output.attributes.update(form=cost.form, grids=[grid.tolist() for grid in grids], cost=asdict(cost))


def fit(settings: FitSettings, job: Job) -> None:
    """From the inputs `factors` and `responses`, write the tables `scores` and `bands`."""
    import torch

    from cortiflow.compute.device import choose_device, to_tensor
    from cortiflow.compute.linalg import matmul
    from cortiflow.ridge.fitting import fit_tile, targets_per_tile
    from cortiflow.ridge.packing import load_solver
    from cortiflow.stats.scores import correlation, split_r2

    device, factors = choose_device(job.device), job.inputs["factors"]
    solver = load_solver(factors, device)
    test_features = [to_tensor(factors.array(f"test-{n}")[:], device) for n in range(len(solver.bands))]
    train, test = (job.inputs["responses"].array(name) for name in ("train", "test"))
    width = targets_per_tile(Cost(**factors.attributes["cost"]), device, job.memory)
    if settings.keep_predictions:
        sizes = {"sample": test.shape[0], "target": settings.stop - settings.start}
        kept = job.output.create_array("predictions", sizes, {"target": TARGET_CHUNK})

    def fit_and_score(y_train: Any, y_test: Any) -> dict[str, Any]:
        fitted, observed = fit_tile(solver, y_train, job.memory), to_tensor(y_test, device)
        parts = [matmul(x, coefs) for x, coefs in zip(test_features, fitted.coefs, strict=True)]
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
    job.output.attributes["fitted_targets"] = settings.stop - settings.start
    _write_scores(joined, np.arange(settings.start, settings.stop), factors.attributes["grids"], job)


def _write_scores(found: dict[str, Any], target: Any, grids: list[list[float]], job: Job) -> None:
    totals = {name: found[name].sum(0) for name in ("r2", "cv_r2")}
    job.output.write_table("scores", arrow_table(target=target, r=found["r"], n_test=found["n_test"], **totals))
    bands = []
    for band, grid in enumerate(grids):
        scores = {name: found[name][band] for name in ("r2", "cv_r2", "alpha")}
        alpha = scores["alpha"]
        at_edge = pa.array((alpha < grid[0] * 1.001) | (alpha > grid[-1] * 0.999), mask=np.isnan(alpha))
        table = arrow_table(band=np.full(len(target), band), target=target, **scores)
        bands.append(table.append_column("alpha_at_edge", at_edge))
    job.output.write_table("bands", pa.concat_tables(bands))
