"""Stages `basis`, for the components that all subjects share, and `signal`, for one subject's tuning on them."""

from typing import Any

import numpy as np

from cortiflow.analyses.transport.group import Group
from cortiflow.analyses.transport.noise.basis import Basis
from cortiflow.array_types import Floats
from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.model import column
from cortiflow.data.settings import Settings
from cortiflow.design.layout import Rows
from cortiflow.design.sampling import Grid
from cortiflow.store.artifact import Artifact
from cortiflow.task import TARGET_CHUNK, Job

MOST_PARTS = 6
"""Folds are joined into so many, as each costs a pass over the responses."""
PROJECTED_TARGETS = 2 * TARGET_CHUNK
_DRAWS_PER_CHUNK = 100


class BasisSettings(Settings):
    tr: float | None
    standardise: bool
    most: int


class SignalSettings(Settings):
    tr: float | None
    standardise: bool
    band: int
    delays: list[int]
    other_components: int
    """Of each other band."""
    seed: int


def basis(settings: BasisSettings, job: Job) -> None:
    """From the inputs `unscaled 0`, ... and their `rows 0`, ..., or from the source `group`, write a `Basis`.

    An unscaled design has the features in their own units, without delays.
    """
    if location := job.sources.get("group"):
        stored = Group.read(location).basis
        assert stored is not None
        found = stored.leading(settings.most)
    else:
        products = np.zeros(1)
        count = 0
        for design, rows in zip(job.series("unscaled"), job.series("rows"), strict=True):
            values = np.asarray(design.array("train")[:])
            for run in _scaled_together(rows, settings.tr):
                centred = values[run] - values[run].mean(0, dtype=float)
                products = products + centred.T @ centred
            count += len(values)
        found = Basis.of(products / count, settings.standardise, settings.most)
    job.output.write_array("axes", found.axes, ["component", "feature"], {})
    job.output.write_array("variances", found.variances, ["component"], {})
    job.output.write_array("deviations", found.deviations, ["feature"], {})


def signal(settings: SignalSettings, job: Job) -> None:
    """From `basis`, `design`, `unscaled`, `rows`, `folds`, `factors` and `responses`, write a `Signal`."""
    from cortiflow.analyses.transport.noise.signal_fit import SignalFit, delay_profile
    from cortiflow.compute.device import choose_device

    shared = Basis.load(job.inputs["basis"])
    responses = job.inputs["responses"].array("train")
    parts = column(job.inputs["folds"].table("table"), "fold") % MOST_PARTS
    others = _other_bands(settings, job, len(parts))
    gains = np.outer(delay_profile(settings.delays, settings.tr), shared.gains())
    fit = SignalFit(_scores(settings, shared, job), others, gains, parts, choose_device(job.device))
    total = None
    for _, block in read_ahead(lambda t: responses[:, t], tiles(responses.shape[1], PROJECTED_TARGETS), job.progress):
        found = fit.project(block)
        total = found if total is None else total + found
    assert total is not None
    own = fit.signal(total, settings.seed)
    job.output.write_array("covariance", own.covariance, ["row", "column"], {})
    job.output.write_array("errors", own.errors, ["draw", "row", "column"], {"draw": _DRAWS_PER_CHUNK})
    job.output.attributes["strength"] = own.strength


def _scaled_together(table: Artifact, tr: float | None) -> list[slice]:
    """The stretches of training rows within which features are z-scored."""
    rows = Rows.from_table(table.table("table"))
    return [run for run in Grid(rows, tr).runs if not rows.test[run.start]] if tr else [slice(rows.n_train)]


def _scores(settings: SignalSettings, shared: Basis, job: Job) -> Floats:
    """(samples, delays, components), in everyone's units: a subject's own z-scores would pass for tuning."""
    design = job.inputs["design"].array("train")
    width = len(shared.deviations)
    to_shared = np.ones((design.shape[0], width), np.float32)
    if settings.standardise:
        unscaled = np.asarray(job.inputs["unscaled"].array("train")[:])
        for run in _scaled_together(job.inputs["rows"], settings.tr):
            to_shared[run] = unscaled[run].std(0, dtype=float) / shared.deviations
    delays = tiles(design.shape[1], width)
    return np.stack([(np.asarray(design[:, columns]) * to_shared) @ shared.axes.T for columns in delays], axis=1)


def _other_bands(settings: SignalSettings, job: Job, n_samples: int) -> Any:
    """(samples, components): the leading ones of each."""
    import torch

    from cortiflow.ridge.artifacts import Factors
    from cortiflow.ridge.factors import open_factors

    found = [np.zeros((n_samples, 0))]
    if "factors" in job.inputs:
        bands = open_factors(Factors("factors", job.inputs["factors"]), torch.device("cpu")).solver.bands
        for band in bands[: settings.band] + bands[settings.band + 1 :]:
            leading = band.spectrum.nonzero()[:, 0].flip(0)[: settings.other_components]
            found.append(band.vectors[:, leading].numpy())
    return np.hstack(found)
