"""The covariance of a subject's or a group's tuning without its noise, and draws of that estimate's error."""

from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Floats

N_DRAWS = 999


@dataclass(frozen=True)
class Signal:
    """Sums over targets, in units of each target's noise. A group's is the sum of its members'."""

    covariance: Floats
    """(components, components) of a `Basis`. Being unbiased, it may have negative eigenvalues."""
    errors: Floats
    """(draws, components, components), in float32. Subjects' draws of one number belong together."""
    strength: float
    """The variance of the tuning over that of the noise in the weights."""

    def __add__(self, other: "Signal") -> "Signal":
        return Signal(self.covariance + other.covariance, self.errors + other.errors, self.strength + other.strength)

    def weighted(self, weight: float) -> "Signal":
        """The signal for a sum in which it counts so much. Strengths are summed in full.

        Parameters
        ----------
        weight : float
        """
        return Signal(weight * self.covariance, np.float32(weight) * self.errors, self.strength)

    def scaled(self, gains: Floats) -> "Signal":
        """The signal as if the weights on each component were multiplied by a gain.

        Parameters
        ----------
        gains : array of shape (n_kept,)
            Further components are dropped.
        """
        products = np.outer(gains, gains)
        count = len(gains)
        errors = self.errors[:, :count, :count] * products.astype(np.float32)
        return Signal(self.covariance[:count, :count] * products, errors, self.strength)

    @property
    def at_unit_trace(self) -> Floats:
        """The covariance over its trace."""
        return np.asarray(self.covariance / self.covariance.trace())

    def errors_at_unit_trace(self, truth: Floats) -> Floats:
        """(draws, components, components): the errors of `at_unit_trace`, to first order.

        Parameters
        ----------
        truth : array of shape (n_components, n_components)
            What the covariance at unit trace is really taken to be.
        """
        traces = self.errors.trace(axis1=1, axis2=2)[:, None, None]
        return np.asarray((self.errors - traces * truth.astype(np.float32)) / np.float32(self.covariance.trace()))


def root(covariance: Floats) -> Floats:
    """The symmetric square root, with negative eigenvalues taken as zero.

    Parameters
    ----------
    covariance : array of shape (n_components, n_components)
    """
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)


def largest_errors(errors: Floats) -> Floats:
    """(draws,): the most variance that each error adds or takes along any axis.

    Parameters
    ----------
    errors : array of shape (n_draws, n_components, n_components)
    """
    return np.asarray(np.abs(np.linalg.eigvalsh(errors)).max(1))
