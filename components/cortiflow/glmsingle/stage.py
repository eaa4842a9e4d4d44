"""Stage `glmsingle`: one scan session's single-trial betas."""

from typing import TYPE_CHECKING

import numpy as np

from cortiflow.artifacts import TARGET_CHUNK, Planned
from cortiflow.data.recordings import Confounds, TrialEvents
from cortiflow.data.settings import Settings
from cortiflow.datasets.artifacts import SampleArrays
from cortiflow.glmsingle.artifacts import Betas, TargetFits, TrialState
from cortiflow.glmsingle.rows import KeptRows
from cortiflow.inputs import Inputs
from cortiflow.stage import Job, Phase, Tolerance, stage

if TYPE_CHECKING:
    from cortiflow.glmsingle.fitting import SingleTrials


class GlmSingleSettings(Settings):
    """The runs' timing, in seconds."""

    tr: float
    start_times: list[float]


class GlmSingleInputs(Inputs):
    """A scan session's runs, with their trials and confounds."""

    runs: SampleArrays
    events: Planned[TrialEvents]
    confounds: Planned[Confounds]


@stage(
    Phase.EXTRACT,
    cpus=4,
    memory_gib=8,
    uses_gpu=True,
    tolerance=Tolerance(1e-3, choices=("fits", "hrf_index", "fraction"), flips=0.02),
)
def glmsingle(settings: GlmSingleSettings, inputs: GlmSingleInputs, job: Job[Betas]) -> None:
    """Estimate every trial's response, and keep those of the trials that are samples."""
    from cortiflow.glmsingle.fitting import fit_single_trials

    runs = inputs.runs.parts.open()
    events = inputs.events.read()
    confounds = inputs.confounds.read()
    betas = job.output.parts[0].create((int(events.is_sample.sum()), runs[0].shape[1]), target=2 * TARGET_CHUNK)
    fitted = fit_single_trials(
        runs,
        [vars(events.select(events.run == run)) for run in range(len(runs))],
        settings.tr,
        start_time=settings.start_times,
        extra_regressors=[confounds.of_run(run, array.shape[0]) for run, array in enumerate(runs)],
        out=KeptRows(betas, events.is_sample),
        device=job.device,
        memory=job.memory,
        progress=job.progress,
    )
    job.output.trials.write(TrialState(fitted.trials.estimable, fitted.resolution).select(events.is_sample))
    job.output.fits.write(_fits(fitted))
    summary = fitted.summary()
    job.output.summary.write(summary)
    if summary["blended_trials"]:
        job.output.note.write(
            f"{summary['blended_trials']:,} of {summary['trials']:,} trials are too close to their neighbours to be "
            "told apart fully, so their betas share those responses. See 'resolution' in the table of trials."
        )


def _fits(fitted: "SingleTrials") -> TargetFits:
    missing = np.full(len(fitted.hrf_index), np.nan, np.float32)
    r2 = [fitted.r2.get(kind, missing) for kind in "ABCD"]
    reliability = [fitted.reliability.get(kind, missing) for kind in "BCD"]
    hrf_index = np.where(fitted.hrf_index < 0, np.nan, fitted.hrf_index)
    return TargetFits(np.arange(len(missing)), hrf_index, fitted.fractions, *r2, *reliability)
