"""The headline figures of one subject and model."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cortiflow.array_types import Flags
from cortiflow.data.model import column
from cortiflow.record import FitSummary
from cortiflow.result_outputs import ResultOutputs


def summarise_fit(result: ResultOutputs, form: str, fdr: float) -> FitSummary:
    """Reduce a model's scores to a few figures, with the counts of the targets that they cover.

    Parameters
    ----------
    result : ResultOutputs
    form : str
        The form of the solver that fitted it.
    fdr : float
        Targets with a smaller q count as significant.
    """
    stats = result.stats
    scores = stats.scores.arrow()
    ceilings = scores["noise_ceiling"].drop_null().to_numpy()
    significant = column(scores, "q") < fdr
    return FitSummary(
        subject=result.keys.subject,
        model=result.keys.model,
        form=form,
        targets=len(scores),
        scored_targets=pc.count(scores["r"]).as_py(),
        mean_r=pc.mean(scores["r"]).as_py(),
        max_r=pc.max(scores["r"]).as_py(),
        mean_r2=pc.mean(scores["r2"]).as_py(),
        significant_targets=int(significant.sum()),
        excluded_targets=scores["cv_r2"].null_count,
        share_at_edge=_share_at_edge(stats.bands.arrow(), significant),
        median_noise_ceiling=float(np.median(ceilings)) if len(ceilings) else None,
        targets_with_ceiling=len(ceilings),
    )


def _share_at_edge(bands: pa.Table, chosen: Flags) -> float | None:
    """The share of the `chosen` targets whose best band has a penalty at an end of its grid."""
    if not chosen.any():
        return None
    by_band_and_target = (-1, len(chosen))
    cv_r2 = column(bands, "cv_r2").reshape(by_band_and_target)[:, chosen]
    at_edge = column(bands, "alpha_at_edge").reshape(by_band_and_target)[:, chosen]
    best_band = cv_r2.argmax(axis=0, keepdims=True)
    return float(np.take_along_axis(at_edge, best_band, axis=0).mean())
