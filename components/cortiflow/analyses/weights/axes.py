"""Principal axes of weights, and weights as colours."""

from typing import Any

import numpy as np

from cortiflow.array_types import Floats

_ROBUST_PERCENTILE = 95


def principal_axes(moments: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading eigenvectors of a covariance, or of another second-moment matrix.

    Parameters
    ----------
    moments : array of shape (n_features, n_features)
    count : int
        How many are wanted. Those beyond the number of features are zero.

    Returns
    -------
    axes : array of shape (count, n_features)
        Of unit length, each with its largest loading positive.
    shares : array of shape (count,)
        Each one's eigenvalue over the trace.
    """
    values, vectors = np.linalg.eigh(moments)
    kept = min(count, len(values))
    axes = np.zeros((count, len(values)))
    shares = np.zeros(count)
    axes[:kept] = vectors.T[::-1][:kept]
    shares[:kept] = values[::-1][:kept].clip(0) / (values.sum() or 1)
    largest_loadings = axes[np.arange(count), np.abs(axes).argmax(1)]
    return axes * np.sign(largest_loadings)[:, None], shares


def robust_maximum(values: Floats) -> float:
    """The 95th percentile of the positive values; 1 if there are none.

    Parameters
    ----------
    values : array
    """
    positive = values[values > 0]
    return float(np.percentile(positive, _ROBUST_PERCENTILE)) if len(positive) else 1.0


def colours(projections: Floats, scales: Any) -> dict[str, Floats]:
    """The columns `axis_1` to `axis_3` of a map, and the same as `red`, `green` and `blue` from 0 to 1.

    Parameters
    ----------
    projections : array of shape (3, n_targets)
        The weights on three axes.
    scales : sequence of 3 floats
        A colour is 0 at −scale and 1 at +scale.
    """
    rgb = 0.5 + 0.5 * np.clip(projections / np.reshape(scales, (-1, 1)), -1, 1)
    return dict(zip(("axis_1", "axis_2", "axis_3", "red", "green", "blue"), [*projections, *rgb], strict=True))


def opacity(accuracy: Floats) -> Floats:
    """How opaque each target is drawn: 0 without accuracy, and 1 from its `robust_maximum`.

    Parameters
    ----------
    accuracy : array of shape (n_targets,)
    """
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
