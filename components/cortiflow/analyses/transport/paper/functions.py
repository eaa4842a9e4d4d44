"""Transport on arrays. Weights are (targets, features), numpy or torch; a target with a NaN is left out.

A `source` or `target` may also be given by its `Moments`, which add up over subjects.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cortiflow.analyses.transport.paper.gaussian import Gaussian, optimal_map, similarity
from cortiflow.analyses.transport.paper.residuals import PersonalAxes, Residuals
from cortiflow.analyses.weights.adjustment import adjust_weights
from cortiflow.analyses.weights.moments import Moments
from cortiflow.array_types import Floats
from cortiflow.compute.device import choose_device
from cortiflow.errors import InputError

__all__ = ["Moments", "adjust_weights", "dev", "leave_one_out_dev", "personal_axes", "transport_map", "voxel_dev"]


def dev(source: Any, target: Any, *, unit_trace: bool = False, device: str = "auto") -> float:
    """The distributional explained variance: 1 − ‖W − WT‖² / ‖W‖², which is 1 for equal covariances.

    Parameters
    ----------
    source, target : array or tensor of shape (n_targets, n_features), or Moments
        One subject's adjusted weights, W, and those that they are carried to. Their numbers of targets may differ.
    unit_trace : bool, default=False
        Whether both covariances are first scaled to the same total variance.
    device : str, default="auto"

    Raises
    ------
    InputError
        If their features differ in number, or the source does not vary.
    """
    found = similarity(*_gaussians(_moments(source, device), _moments(target, device)))
    return found.unit_trace if unit_trace else found.dev


def leave_one_out_dev(subjects: Iterable[Any], *, unit_trace: bool = False, device: str = "auto") -> Floats:
    """Each subject's dEV against all the others' targets together.

    Parameters
    ----------
    subjects : iterable of array or tensor of shape (n_targets, n_features), or of Moments
        Two or more. Of a generator, only one subject's weights are held at a time.
    unit_trace : bool, default=False
        As for `dev`.
    device : str, default="auto"

    Returns
    -------
    array of shape (n_subjects,)
    """
    members = [_moments(weights, device) for weights in subjects]
    if len(members) < 2:
        raise InputError(f"leaving one out needs two subjects or more, not {len(members)}.")
    everyone = sum(members[1:], members[0])
    return np.array([dev(own, everyone - own, unit_trace=unit_trace, device=device) for own in members])


def transport_map(source: Any, target: Any, *, device: str = "auto") -> Floats:
    """The optimal transport map T, which gives the centred source, as WT, the target's covariance.

    Parameters
    ----------
    source, target : array or tensor of shape (n_targets, n_features), or Moments
    device : str, default="auto"

    Returns
    -------
    array of shape (n_features, n_features)
    """
    return optimal_map(*_gaussians(_moments(source, device), _moments(target, device))).cpu().numpy()


def voxel_dev(source: Any, target: Any, *, device: str = "auto") -> Floats:
    """The dEV of each of the source's targets: 1 − ‖w − wT‖² / ‖w‖², for centred w.

    Parameters
    ----------
    source : array or tensor of shape (n_targets, n_features)
        One subject's adjusted weights, W.
    target : array or tensor of shape (n_other_targets, n_features), or Moments
        Those that they are carried to.
    device : str, default="auto"

    Returns
    -------
    array of shape (n_targets,)
        NaN where the weights are zero or missing.
    """
    return _residuals(source, target, device).voxel_dev()


def personal_axes(
    source: Any, target: Any, *, n_bootstraps: int = 1000, reliability: float = 0.9, seed: int = 0, device: str = "auto"
) -> PersonalAxes:
    """The leading principal axes of W − WT that are reliable when the source's targets are resampled.

    That is the paper's rule, which noise alone can meet. A study's `personal_axes` are also tested against noise.

    Parameters
    ----------
    source : array or tensor of shape (n_targets, n_features)
        One subject's adjusted weights, W.
    target : array or tensor of shape (n_other_targets, n_features), or Moments
        Those that they are carried to.
    n_bootstraps : int, default=1000
    reliability : float, default=0.9
        The least that an axis, and all before it, must have.
    seed : int, default=0
    device : str, default="auto"
    """
    return _residuals(source, target, device).personal_axes(n_bootstraps, reliability, np.random.default_rng(seed))


def _matrix(weights: Any) -> Any:
    return weights if hasattr(weights, "shape") and not hasattr(weights, "columns") else np.asarray(weights, float)


def _moments(weights: Any, device: str) -> Moments:
    place = choose_device(device)
    if isinstance(weights, Moments):
        return Moments(weights.count, weights.total.to(place), weights.cross.to(place))
    return Moments.of(_matrix(weights), place)


def _gaussians(source: Moments, target: Moments) -> tuple[Gaussian, Gaussian]:
    if len(source.total) != len(target.total):
        raise InputError(f"the source has {len(source.total)} features, but the target {len(target.total)}.")
    if not (own := Gaussian.of(source.covariance)).rank:
        raise InputError("the source's weights do not vary, so there is nothing to explain.")
    return own, Gaussian.of(target.covariance)


def _residuals(source: Any, target: Any, device: str) -> Residuals:
    own = _moments(source, device)
    return Residuals.of(_matrix(source), own, optimal_map(*_gaussians(own, _moments(target, device))))
