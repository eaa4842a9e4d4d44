"""The tables of one subject's personal axes, with the paper's axes of the same numbers beside them."""

from typing import Any

import numpy as np

from cortiflow.analyses.transport.noise.personal import LISTED_AXES, AxesAgainstNoise, Personal
from cortiflow.analyses.transport.paper.residuals import Residuals
from cortiflow.analyses.transport.words.vocabulary import Vocabulary
from cortiflow.array_types import Floats
from cortiflow.data.model import arrow_table, table_of_rows
from cortiflow.task import Job


def write_axes(
    paper: Residuals, personal: Personal | None, n_bootstraps: int, threshold: float, seed: int, job: Job
) -> dict[str, int]:
    """Write the words and loadings, and for the stage `cohort` the axes and the covariances of W − WT.

    Returns how many axes are reliable, and how many the paper would keep.
    """
    papers = paper.personal_axes(n_bootstraps, threshold, np.random.default_rng([seed, *b"bootstrap"]), LISTED_AXES)
    kept_by_paper = np.logical_and.accumulate(papers.reliability >= threshold)
    _write_residuals("residuals", paper.covariance.cpu().numpy(), job)
    if personal:
        found = personal.axes(n_bootstraps, threshold, np.random.default_rng([seed, *b"signal"]))
        _write_residuals("signal_residuals", personal.difference.residual_covariance, job)
    else:  # Nothing can be tested, so the paper's first axes stand in.
        first = slice(LISTED_AXES)
        unknown = np.full(len(papers.axes[first]), np.nan)
        reliable = np.zeros(len(unknown), bool)
        found = AxesAgainstNoise(
            papers.axes[first], papers.variance[first], papers.reliability[first], unknown, unknown, reliable
        )
    count = max(len(found.axes), len(papers.axes))
    job.output.write_array("axes", found.axes, ["axis", "feature"], {})
    job.output.write_array("paper_axes", papers.axes, ["axis", "feature"], {})
    reliable = _padded(found.reliable, count) == 1
    table = arrow_table(
        reliable=reliable,
        p=_padded(found.p, count),
        reliability=_padded(found.reliability, count),
        relative_variance=_padded(found.relative_variance, count),
        variance_in_owner=_padded(found.variance, count),
        paper_reliable=_padded(kept_by_paper, count) == 1,
        paper_reliability=_padded(papers.reliability, count),
        paper_variance_in_owner=_padded(papers.variance, count),
    )
    job.output.write_table("axes", table)
    if count:
        loadings = _padded(found.axes, count)
        axis, feature = np.indices(loadings.shape).reshape(2, -1)
        table = arrow_table(
            axis=axis + 1,
            feature=feature,
            loading=loadings.ravel(),
            reliable=reliable[axis],
            paper_loading=_padded(papers.axes, count).ravel(),
        )
        job.output.write_result("axis_loadings", table)
    _write_words(found, job)
    return {"reliable_axes": int(reliable.sum()), "paper_reliable_axes": int(kept_by_paper.sum())}


def _padded(values: Any, count: int) -> Floats:
    """With rows of NaN up to `count`."""
    return np.concatenate([values, np.full((count - len(values), *values.shape[1:]), np.nan)])


def _write_residuals(name: str, covariance: Floats, job: Job) -> None:
    job.output.write_array(name, covariance / max(covariance.trace(), np.finfo(float).tiny), ["row", "column"], {})


def _write_words(found: AxesAgainstNoise, job: Job) -> None:
    vocabulary = Vocabulary.load(job.inputs["vocabulary"])
    rows: list[dict[str, Any]] = [
        {"axis": number, "end": end, "rank": rank, "word": word, "projection": projection, "reliable": reliable}
        for number, (axis, reliable) in enumerate(zip(found.axes, found.reliable, strict=True), 1)
        for end, words in vocabulary.ends(axis).items()
        for rank, (word, projection) in enumerate(words, 1)
    ]
    if rows:
        job.output.write_result("axis_words", table_of_rows(rows))
