"""Principal axes of weights, and weights as colours."""

from typing import Any

import numpy as np

from cortiflow.array_types import Floats

_ROBUST_PERCENTILE = 95


def principal_axes(moments: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading (axes, features) of a second-moment matrix, and each one's share of its trace.

    An axis's largest loading is positive. Axes beyond the number of features are zero.
    """
    values, vectors = np.linalg.eigh(moments)
    kept = min(count, len(values))
    axes = np.zeros((count, len(values)))
    shares = np.zeros(count)
    axes[:kept] = vectors.T[::-1][:kept]
    shares[:kept] = values[::-1][:kept].clip(0) / (values.sum() or 1)
    return axes * np.sign(axes[np.arange(count), np.abs(axes).argmax(1)])[:, None], shares


def robust_maximum(values: Floats) -> float:
    """The 95th percentile of the positive values; 1 if there are none."""
    positive = values[values > 0]
    return float(np.percentile(positive, _ROBUST_PERCENTILE)) if len(positive) else 1.0


def colours(projections: Floats, scales: Any) -> dict[str, Floats]:
    """Columns for (3, targets) projections, and for them as red, green and blue from 0 at −scale to 1 at +scale."""
    rgb = 0.5 + 0.5 * np.clip(projections / np.reshape(scales, (-1, 1)), -1, 1)
    return dict(zip(("axis_1", "axis_2", "axis_3", "red", "green", "blue"), [*projections, *rgb], strict=True))


def opacity(accuracy: Floats) -> Floats:
    return np.asarray(np.clip(accuracy / robust_maximum(accuracy), 0, 1))


def variances_along(axes: Floats, covariance: Floats) -> Floats:
    """The variance aᵀCa along each axis a.

    Parameters
    ----------
    axes : array of shape (n_axes, n_features)
        Of unit length.
    covariance : array of shape (n_features, n_features)
    """
    return np.asarray(((axes @ covariance) * axes).sum(1))
