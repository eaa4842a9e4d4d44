"""Stage `clean`: a scan session's continuous runs, detrended, rid of confounds and resampled."""

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.artifacts import TARGET_CHUNK, Planned
from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.recordings import Confounds, Moments
from cortiflow.data.settings import Settings
from cortiflow.datasets.artifacts import SampleArrays
from cortiflow.design.regressors import resampling
from cortiflow.inputs import Inputs
from cortiflow.stage import FLOAT32, Job, Phase, stage

CLEANED_AT_ONCE = 8 * TARGET_CHUNK
_HIGH_PASS = 1 / 128  # as fMRIPrep's cosines


class CleanSettings(Settings):
    """Each run's timing and the study's, in seconds."""

    trs: list[float]
    start_times: list[float]
    common_tr: float
    has_drifts: bool


class CleanInputs(Inputs):
    """A scan session's runs, when to sample them, and their confounds."""

    runs: SampleArrays
    moments: Planned[Moments]
    confounds: Planned[Confounds]


@stage(Phase.EXTRACT, tolerance=FLOAT32, libraries=("nilearn",))
def clean(settings: CleanSettings, inputs: CleanInputs, job: Job[SampleArrays]) -> None:
    """Write a part per run: NaN for a target that it lacks."""
    import torch

    from cortiflow.stats.coverage import recorded

    runs = inputs.runs.parts.open()
    moments = inputs.moments.read()
    confounds = inputs.confounds.read()
    for number, (run, tr, start) in enumerate(zip(runs, settings.trs, settings.start_times, strict=True)):
        count, n_targets = run.shape
        resample = resampling(
            start + tr * np.arange(count), moments.time[moments.run == number], max(tr, settings.common_tr)
        )
        operator = (resample @ _cleaning(confounds.of_run(number, count), tr, settings.has_drifts)).astype(np.float32)
        cleaned = job.output.parts[number].create((len(operator), n_targets), target=2 * TARGET_CHUNK)
        for targets, block in read_ahead(lambda t, run=run: np.asarray(run[:, t]), tiles(n_targets, CLEANED_AT_ONCE)):  # type: ignore[misc]
            with np.errstate(invalid="ignore"):
                values = operator @ (block - block[0])  # Without its baseline, a series keeps float32's precision.
            values[:, ~recorded(torch.from_numpy(block)).numpy()] = np.nan
            cleaned[:, targets] = values
            job.progress((number + targets.stop / n_targets) / len(runs))


def _cleaning(confounds: Floats, tr: float, has_drifts: bool) -> Floats:
    """Cleaning is linear, so what nilearn does to the identity is a matrix that does it to any series."""
    from nilearn import signal

    operator: Floats = signal.clean(
        np.eye(len(confounds)),
        detrend=True,
        standardize=None,
        confounds=confounds if confounds.size else None,
        filter=False if has_drifts else "cosine",
        high_pass=None if has_drifts else _HIGH_PASS,
        t_r=tr,
    )
    return operator
