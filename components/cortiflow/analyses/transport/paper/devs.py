"""The paper's dEV of one subject, with its jackknife intervals and the baselines of the half fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cortiflow.analyses.transport.paper.gaussian import (
    Gaussian,
    Similarity,
    jackknife_half_width,
    rough_similarities,
    similarity,
)
from cortiflow.analyses.weights.moments import Moments


@dataclass(frozen=True)
class Devs:
    """A subject (`source`) against the others (`target`), and their dEV on the `whole` data."""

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
        """Compare a subject's fits with the others'.

        Parameters
        ----------
        own, others : sequence of Moments
            Of the fits to all rows, to the odd folds and to the even folds.
        without_folds : iterable of Moments
            Of the subject's fit without each fold.
        """
        source, odd, even = [Gaussian.of(fit.covariance) for fit in own]
        target = Gaussian.of(others[0].covariance)
        refitted = [rough_similarities(fit.covariance, target)[0] for fit in without_folds]
        margin = Similarity(
            jackknife_half_width([fit.dev for fit in refitted]),
            jackknife_half_width([fit.unit_trace for fit in refitted]),
        )
        # Each half is set against the opposite one, so that they share no stimuli.
        within = _mean(*rough_similarities(own[1].covariance, even))
        _, odd_to_even = rough_similarities(others[2].covariance, odd)
        _, even_to_odd = rough_similarities(others[1].covariance, even)
        between = _mean(odd_to_even, even_to_odd)
        return cls(source, target, similarity(source, target), margin, within, between)


def _mean(first: Similarity, second: Similarity) -> Similarity:
    return Similarity(dev=(first.dev + second.dev) / 2, unit_trace=(first.unit_trace + second.unit_trace) / 2)
