"""Stage `glmsingle`: one scan session's single-trial betas."""

import numpy as np

from cortiflow.data.model import arrow_table
from cortiflow.data.recordings import Confounds, TrialEvents
from cortiflow.data.settings import Settings
from cortiflow.glmsingle.rows import KeptRows
from cortiflow.task import TARGET_CHUNK, Job


class GlmSingleSettings(Settings):
    tr: float
    start_times: list[float]


def glmsingle(settings: GlmSingleSettings, job: Job) -> None:
    """From the inputs `runs`, `events` and `confounds`, write `part-0` (trials × targets), `trials` and `fits`."""
    from cortiflow.glmsingle.fitting import fit_single_trials

    runs = job.inputs["runs"].parts()
    events = job.table("events", TrialEvents)
    confounds = job.table("confounds", Confounds)
    sizes = {"sample": int(events.is_sample.sum()), "target": runs[0].shape[1]}
    fitted = fit_single_trials(
        runs,
        [vars(events.select(events.run == run)) for run in range(len(runs))],
        settings.tr,
        start_time=settings.start_times,
        extra_regressors=[confounds.of_run(run, array.shape[0]) for run, array in enumerate(runs)],
        out=KeptRows(job.output.create_array("part-0", sizes, {"target": 2 * TARGET_CHUNK}), events.is_sample),
        device=job.device,
        memory=job.memory,
        progress=job.progress,
    )
    trials = arrow_table(estimable=fitted.trials.estimable, resolution=fitted.resolution)
    job.output.write_table("trials", trials.filter(events.is_sample))
    columns = {"hrf_index": np.where(fitted.hrf_index < 0, np.nan, fitted.hrf_index), "fraction": fitted.fractions}
    missing = np.full(sizes["target"], np.nan, np.float32)
    columns |= {f"r2_{name.lower()}": fitted.r2.get(name, missing) for name in "ABCD"}
    columns |= {f"reliability_{name.lower()}": fitted.reliability.get(name, missing) for name in "BCD"}
    job.output.write_table("fits", arrow_table(target=np.arange(sizes["target"]), **columns))
    job.output.attributes["summary"] = summary = fitted.summary()
    if summary["blended_trials"]:
        job.output.attributes["note"] = (
            f"{summary['blended_trials']:,} of {summary['trials']:,} trials are too close to their neighbours to be "
            "told apart fully, so their betas share those responses. See 'resolution' in the table of trials."
        )
