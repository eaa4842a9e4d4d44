"""Each target's mix of bands, and the few mixes, or rays, that stand for all targets.

Each part of the samples is fitted alone. Parts share no noise, so the inner product of a band's weights between two
parts averages zero under noise of any colour. Under signal it is linear in the variances that the bands contribute, and
solving for those gives the mix (a method of moments, after Haseman and Elston, 1972).

A mix that was fitted to noise would raise the cross-validated R², the more so the more bands there are. So a target
only gets a ray of its own if its weights clearly agree between parts, and its mix is clearly not the average one.
"""

from dataclasses import dataclass

import numpy as np
import scipy.special

from cortiflow.array_types import Flags, Floats, Integers
from cortiflow.ridge.banded.costs import most_rays
from cortiflow.stats.significance import false_discovery_rate

_NOISE_RATE = 0.02  # nominally, of noise targets that pass for signal; simulations give under half of that
_FALSE_DISCOVERIES = 0.2  # among the targets that are taken to have a mix of their own
_RIDGE = 0.1  # How a signal divides between similar bands is hard to tell, and an even split predicts best.
_SWEEPS = 100
_LEAST_SHARE = 1e-4
_LEAST_GAIN = 0.005  # in mean squared distance, that is worth another ray
_MOST_CLUSTERED = 4096
_MOST_SEEDS = 256
_LLOYD_STEPS = 20


@dataclass(frozen=True)
class Evidence:
    """What the pilot fits found. See `Pilot`."""

    pairs: Floats
    """(bands, targets): the inner products between parts, over the target's variance."""
    selves: Floats
    """(bands, targets): those within parts, likewise."""
    between: Floats
    own: Floats
    penalty: float
    n_parts: int


@dataclass(frozen=True)
class Mixes:
    """Where each target's search begins."""

    shares: Floats
    """(rays, bands): each band's share of the signal's variance. The first is the average mix."""
    ray: Integers
    """(targets,)."""
    size: Floats
    """(targets,): noise over signal, which is about the best penalty over the features' variance; possibly infinite."""
    is_clear: Flags
    """(targets,): whether it has a signal beyond doubt."""


def estimate_mixes(evidence: Evidence) -> Mixes:
    """Choose the rays, and one of them for each target.

    Parameters
    ----------
    evidence : Evidence
    """
    scatter = np.maximum(evidence.selves - evidence.pairs / max(1, evidence.n_parts - 1), 0)
    clear = _has_signal(evidence, scatter)
    variances = _variances(evidence.between, evidence.pairs[:, clear])
    signal = variances.sum(0)
    points = np.sqrt(variances / signal).T
    weights = np.minimum(signal, 1)
    common = weights @ points + np.finfo(float).tiny ** 0.25
    common /= np.linalg.norm(common)
    apart = _is_apart(evidence, scatter[:, clear], evidence.pairs[:, clear], variances, common**2)
    centres = _clusters(points[apart], weights[apart] / weights.sum(), common)
    ray = np.zeros(len(clear), int)
    ray[np.flatnonzero(clear)[apart]] = (points[apart] @ centres.T).argmax(1)
    shares = np.maximum(centres**2, _LEAST_SHARE)

    along = shares[ray].T
    expected = np.sum(along * (evidence.between @ along), axis=0)
    noise = evidence.penalty * np.sum(along * scatter, axis=0) / np.maximum(evidence.own @ along, 1e-30)
    found = np.sum(along * evidence.pairs, axis=0)
    size = np.divide(noise * expected, found, out=np.full(len(ray), np.inf), where=found > 0)
    return Mixes(shares, ray, size, clear)


def _has_signal(evidence: Evidence, scatter: Floats) -> Flags:
    """An analysis of variance for each band: the parts' mean weights against their scatter."""
    spread = evidence.between.diagonal()
    varies = spread > 0
    n_parts = evidence.n_parts
    degrees = evidence.own[varies] ** 2 / spread[varies] * (n_parts - 1) / n_parts
    threshold = scipy.special.fdtri(degrees, degrees * (n_parts - 1), 1 - _NOISE_RATE / len(spread))
    pooled = evidence.selves + evidence.pairs
    return np.asarray((pooled[varies] > threshold[:, None] * scatter[varies]).any(0))


def _is_apart(evidence: Evidence, scatter: Floats, pairs: Floats, variances: Floats, common: Floats) -> Flags:
    """Whether a target's own mix accounts for its sums better than the common one, by more than their error."""
    fitted = np.sum(variances * (2 * pairs - evidence.between @ variances), axis=0)
    by_common = np.maximum(common @ pairs, 0) ** 2 / max(common @ evidence.between @ common, 1e-30)
    noise = scatter.sum(0)
    # The sums' covariance is 2 `between` at this level, which grows with the products of signal and noise.
    squared_level = noise * (noise + 2 * np.maximum(pairs.sum(0), 0)) / max(evidence.own.sum() ** 2, 1e-30)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = scipy.special.chdtrc(len(common) - 1, np.maximum(fitted - by_common, 0) / (2 * squared_level))
    # Where mixes do differ, less evidence is enough for each.
    return np.asarray(false_discovery_rate(p) < _FALSE_DISCOVERIES)


def _variances(between: Floats, pairs: Floats) -> Floats:
    """(bands, targets): the solution of `between @ variances = pairs` among those that are not negative."""
    between = between + _RIDGE * np.diag(between.diagonal())
    variances = np.maximum(np.linalg.pinv(between) @ pairs, 0)
    for _ in range(_SWEEPS):
        for band in np.flatnonzero(between.diagonal() > 0):
            step = (pairs[band] - between[band] @ variances) / between[band, band]
            variances[band] = np.maximum(variances[band] + step, 0)
    return variances


def _clusters(points: Floats, weights: Floats, common: Floats) -> Floats:
    """Weighted k-means on the unit sphere, one centre more at a time, beside the common one.

    Neither chance nor the order of the targets counts.
    """
    centres = common[None]
    if not len(points):
        return centres
    kept = np.argsort(weights, kind="stable")[:: -(-len(points) // _MOST_CLUSTERED)]
    points = points[kept]
    weights = weights[kept] * weights.sum() / weights[kept].sum()
    seeds = points[:: -(-len(points) // _MOST_SEEDS)]
    to_seeds = points @ seeds.T
    nearness = points @ common
    for _ in range(most_rays(len(common)) - 1):
        seed = seeds[(weights @ np.maximum(to_seeds, nearness[:, None])).argmax()]
        more = _lloyd(points, weights, np.vstack([centres, seed]))
        nearer = (points @ more.T).max(1)
        if 2 * weights @ (nearer - nearness) < _LEAST_GAIN:
            break
        centres = more
        nearness = nearer
    return centres


def _lloyd(points: Floats, weights: Floats, centres: Floats) -> Floats:
    """The first centre stays where it is."""
    for _ in range(_LLOYD_STEPS):
        members = (points @ centres.T).argmax(1) == np.arange(1, len(centres))[:, None]
        sums = (members * weights)[members.any(1)] @ points
        centres = np.vstack([centres[0], sums / np.linalg.norm(sums, axis=1, keepdims=True)])
    return centres
