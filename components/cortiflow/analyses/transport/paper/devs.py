"""The paper's dEV of one subject, with its jackknife intervals and the baselines of the half fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cortiflow.analyses.transport.paper.gaussian import Gaussian, Similarity, jackknife_half_width, similarity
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
        source, *own_halves = [Gaussian.of(fit.covariance) for fit in own]
        target, *others_halves = [Gaussian.of(fit.covariance) for fit in others]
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
    odd_to_even = similarity(source[0], target[1])
    even_to_odd = similarity(source[1], target[0])
    return Similarity(
        dev=(odd_to_even.dev + even_to_odd.dev) / 2, unit_trace=(odd_to_even.unit_trace + even_to_odd.unit_trace) / 2
    )
