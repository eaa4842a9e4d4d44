"""Optimal transport between centred Gaussians (Peyré and Cuturi, 2019), whatever their rank and scale.

With Cs = LLᵀ, Ct = RRᵀ and the singular value decomposition LᵀR = U S Qᵀ, the trace of
(Cs^½ Ct Cs^½)^½ is ΣS, and the map is T = L⁺ᵀ U Qᵀ Rᵀ. Nothing is squared twice, and nothing is regularised.
"""

from dataclasses import dataclass

import numpy as np
import scipy.special
import torch
from torch import Tensor

from cortiflow.compute.linalg import eigh
from cortiflow.errors import InputError

_NEGLIGIBLE = 1e-13  # of the largest eigenvalue: the square of what float32 weights can resolve


@dataclass(frozen=True)
class Gaussian:
    """A centred Gaussian, held as a root of its covariance."""

    root: Tensor
    """(features, rank), with orthogonal columns; its product with itself is the covariance."""

    @classmethod
    def of(cls, covariance: Tensor) -> "Gaussian":
        """Factorise a covariance. Directions of negligible variance are dropped.

        Parameters
        ----------
        covariance : tensor of shape (n_features, n_features)
        """
        values, vectors = eigh(covariance.clone())
        kept = values > _NEGLIGIBLE * values[-1].abs()
        return cls(vectors[:, kept] * values[kept].sqrt())

    @property
    def rank(self) -> int:
        """The number of directions along which it varies."""
        return self.root.shape[1]

    @property
    def trace(self) -> float:
        """Its total variance."""
        return float(self.root.square().sum())


@dataclass(frozen=True)
class Similarity:
    """How much of a source's distribution a target's explains. It is 1 for equal covariances."""

    dev: float
    """1 − ‖W − WT‖² / ‖W‖²."""
    unit_trace: float
    """The dEV once both covariances have unit trace, which ignores how strong each side's signal is."""


def similarity(source: Gaussian, target: Gaussian) -> Similarity:
    """The dEV, from the two covariances alone. NaN if the source does not vary.

    Per target, ‖W − WT‖² is the squared Wasserstein distance tr Cs + tr Ct − 2F, with the fidelity
    F = tr (Cs^½ Ct Cs^½)^½, and ‖W‖² is tr Cs. So the dEV is (2F − tr Ct) / tr Cs.

    Parameters
    ----------
    source, target : Gaussian
        Over the same features.
    """
    if len(source.root) != len(target.root):
        raise InputError(f"the source has {len(source.root)} features, but the target {len(target.root)}.")
    fidelity = float(torch.linalg.svdvals(source.root.T @ target.root).sum())
    return _of_fidelity(fidelity, source.trace, target.trace)


def rough_similarities(covariance: Tensor, other: Gaussian) -> tuple[Similarity, Similarity]:
    """As `similarity`, in under half the time, from a covariance that is not factorised.

    S² are the eigenvalues of RᵀCR. Squaring leaves an error of 10⁻⁸ for each direction in which it does not vary.

    Parameters
    ----------
    covariance : tensor of shape (n_features, n_features)
    other : Gaussian

    Returns
    -------
    to_other, from_other : Similarity
        With the covariance as the source, and as the target.
    """
    squares = torch.linalg.eigvalsh(other.root.T @ covariance @ other.root)
    fidelity = float(squares.clamp(min=0).sqrt().sum())
    trace = float(covariance.trace())
    return _of_fidelity(fidelity, trace, other.trace), _of_fidelity(fidelity, other.trace, trace)


def _of_fidelity(fidelity: float, source_trace: float, target_trace: float) -> Similarity:
    if not source_trace > 0:
        return Similarity(np.nan, np.nan)
    dev = (2 * fidelity - target_trace) / source_trace
    unit_trace = 2 * fidelity / (source_trace * target_trace) ** 0.5 - 1 if target_trace > 0 else np.nan
    return Similarity(min(1.0, dev), float(np.minimum(1, unit_trace)))  # Rounding can pass 1.


def optimal_map(source: Gaussian, target: Gaussian) -> Tensor:
    """T, which moves centred weights W to the target's covariance, as WT, at the least squared distance.

    A source of lower rank than the target cannot be spread over all of it, and reaches only the nearest part.

    Parameters
    ----------
    source, target : Gaussian

    Returns
    -------
    tensor of shape (n_features, n_features)
    """
    left, singular, right = torch.linalg.svd(source.root.T @ target.root, full_matrices=False)
    kept = singular > 1e-2 * _NEGLIGIBLE * singular[:1]
    whitening = source.root / source.root.square().sum(0)
    return torch.mm(whitening @ left[:, kept], right[kept] @ target.root.T)


def jackknife_half_width(estimates: list[float]) -> float:
    """Half the width of a 95% interval, by Student's t.

    Parameters
    ----------
    estimates : list of float
        Without each of n blocks. Fewer than three give NaN.
    """
    if (n := len(estimates)) < 3:
        return np.nan
    standard_error = np.sqrt((n - 1) * np.var(estimates))
    return float(scipy.special.stdtrit(n - 1, 0.975) * standard_error)
