"""How a subject's signal differs from the others', set against what the noise of both would do by itself.

Both covariances get unit trace, so that strength counts for nothing. The tests use the change I − T to first order
about the pooled covariance C, which is the L that solves LC + CL = Cs − Ct. It is linear in the covariances, so draws
of their errors are draws of it under the hypothesis that everyone has the same tuning.
"""

from functools import cached_property
from typing import Literal

import numpy as np

from cortiflow.analyses.transport.noise.signal import Signal, largest_errors, root
from cortiflow.analyses.weights.axes import principal_axes, variances_along
from cortiflow.array_types import Floats

Verdict = Literal["typical", "unusual", "noisy"]

LEVEL = 0.01
"""The largest p that is beyond noise. At 0.05, most studies of twenty clones would find one of them unusual."""
WEAK = 0.5
"""A signal below this share of the others' mean strength is a weak one."""
COARSEST = 0.25
"""Tuning is not resolved if noise alone can move more of its variance than this along one axis."""
_DRAWS_FOR_RESOLUTION = 100
_LEAST_RESOLUTION = 1e-6


class Difference:
    """A subject against the others.

    Parameters
    ----------
    own, others : Signal
        Both covariances must have a positive trace.

    Attributes
    ----------
    resolution : float
        The share of the variance that noise alone moves along some axis, in one draw of twenty.
    source : (components, components) array
        The subject's covariance, from which T starts.
    first_order : (components, components) array
        L.
    null : (draws, components, components) array
        L as it would be from noise alone.
    """

    def __init__(self, own: Signal, others: Signal) -> None:
        pooled = own.covariance + others.covariance
        pooled /= pooled.trace()
        errors = own.errors_at_unit_trace(pooled)
        errors -= others.errors_at_unit_trace(pooled)
        largest = largest_errors(errors[:_DRAWS_FOR_RESOLUTION])
        self.resolution = max(float(np.quantile(largest, 0.95)), _LEAST_RESOLUTION)

        # Variances below the resolution are not known, and dividing by them would magnify noise.
        floor = self.resolution * np.eye(len(pooled))
        self.source = _positive_part(own.at_unit_trace) + floor
        self._target = _positive_part(others.at_unit_trace) + floor
        self._pooled = _positive_part(pooled) + floor
        self.first_order = _solve_lyapunov(self._pooled, own.at_unit_trace - others.at_unit_trace)
        self.null = _solve_lyapunov(self._pooled, errors)

    @cached_property
    def change(self) -> Floats:
        """(components, components): I − T, exactly."""
        return np.eye(len(self.source)) - covariance_map(self.source, self._target)

    @cached_property
    def residual_covariance(self) -> Floats:
        """(components, components), of W − WT."""
        return np.asarray(self.change.T @ self.source @ self.change)

    @cached_property
    def axes(self) -> Floats:
        """(axes, components): all principal axes of W − WT."""
        return principal_axes(self.residual_covariance, len(self.source))[0]

    @cached_property
    def largest(self) -> float:
        """The largest variance of W − WT along any axis, to first order."""
        return float(np.linalg.eigvalsh(self._moved(self.first_order))[-1])

    @cached_property
    def p(self) -> float:
        """The chance that noise alone moves as much along some axis."""
        return float(self._chance_of(np.array([self.largest]))[0])

    @cached_property
    def axes_p(self) -> Floats:
        """The same for what each of `axes` holds. It allows for their number, and for their being chosen."""
        variances = variances_along(self.axes, self._moved(self.first_order))
        return np.maximum.accumulate(self._chance_of(variances))

    @property
    def axes_relative_variance(self) -> Floats:
        """Along each of `axes`, the subject's share of variance over the others': below 1 for tuning that they lack."""
        return np.asarray(variances_along(self.axes, self.source) / variances_along(self.axes, self._target))

    @property
    def axes_beyond_noise(self) -> Floats:
        """(axes, components): the leading `axes` whose p is at most `LEVEL`."""
        return np.asarray(self.axes[self.axes_p <= LEVEL])

    def _moved(self, change: Floats) -> Floats:
        """The covariance LCL of what a change L moves; or that of each of several."""
        return np.asarray(change @ self._pooled.astype(change.dtype) @ change)

    @cached_property
    def largest_of_noise(self) -> Floats:
        """(draws,): `largest`, from noise alone."""
        return np.asarray(np.linalg.eigvalsh(self._moved(self.null))[:, -1])

    def _chance_of(self, variances: Floats) -> Floats:
        as_large = (self.largest_of_noise[:, None] >= variances).sum(0)
        return np.asarray((1 + as_large) / (1 + len(self.null)))


def verdict(difference: Difference | None, relative_strength: float) -> Verdict:
    """`unusual` beyond noise; else `noisy` if the signal is weak or resolves too little; else `typical`.

    Parameters
    ----------
    difference : Difference or None
        None if the subject or the others have no signal.
    relative_strength : float
        The subject's signal-to-noise ratio over the others' mean.
    """
    if difference is None:
        return "noisy"
    if difference.p <= LEVEL:
        return "unusual"
    return "noisy" if relative_strength < WEAK or difference.resolution > COARSEST else "typical"


def covariance_map(source: Floats, target: Floats) -> Floats:
    """The optimal transport map T between two covariances.

    Parameters
    ----------
    source, target : array of shape (n_components, n_components)
    """
    import torch

    from cortiflow.analyses.transport.paper.gaussian import Gaussian, optimal_map

    return optimal_map(Gaussian.of(torch.from_numpy(source)), Gaussian.of(torch.from_numpy(target))).numpy()


def _positive_part(covariance: Floats) -> Floats:
    return np.linalg.matrix_power(root(covariance), 2)


def _solve_lyapunov(covariance: Floats, differences: Floats) -> Floats:
    """The L with LC + CL = D, for one or several D. On the eigenvectors of C it is Dᵢⱼ / (λᵢ + λⱼ)."""
    values, vectors = np.linalg.eigh(covariance)
    values = values.astype(differences.dtype)
    vectors = vectors.astype(differences.dtype)
    rotated = vectors.T @ differences @ vectors
    rotated /= values[:, None] + values
    return np.asarray(vectors @ rotated @ vectors.T)
