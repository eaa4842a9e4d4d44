"""The paper's dEV of one subject, with its jackknife intervals and the baselines of the half fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cortiflow.analyses.transport.paper.gaussian import Gaussian, Similarity, jackknife_half_width, similarity
from cortiflow.analyses.weights.moments import Moments


@dataclass(frozen=True)
class Devs:
    source: Gaussian
    target: Gaussian
    whole: Similarity
    margin: Similarity
    """Half the width of each 95% interval."""
    within: Similarity
    """Between the subject's own halves."""
    between: Similarity
    """Between the subject's halves and the others'."""

    @classmethod
    def of(cls, own: Sequence[Moments], others: Sequence[Moments], without_folds: Iterable[Moments]) -> "Devs":
        """`own` and `others` are the moments of all data, then of each half."""
        source, *own_halves = (Gaussian.of(fit.covariance) for fit in own)
        target, *others_halves = (Gaussian.of(fit.covariance) for fit in others)
        refitted = [similarity(Gaussian.of(fit.covariance), target) for fit in without_folds]
        margin = Similarity(
            jackknife_half_width([fit.dev for fit in refitted]),
            jackknife_half_width([fit.unit_trace for fit in refitted]),
        )
        within = _across_halves(own_halves, own_halves)
        between = _across_halves(own_halves, others_halves)
        return cls(source, target, similarity(source, target), margin, within, between)


def _across_halves(source: list[Gaussian], target: list[Gaussian]) -> Similarity:
    """Each half of the source against the other half of the target, so that they share no stimuli."""
    both = [similarity(source[0], target[1]), similarity(source[1], target[0])]
    return Similarity(float(np.mean([one.dev for one in both])), float(np.mean([one.unit_trace for one in both])))
