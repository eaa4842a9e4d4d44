"""Haemodynamic response functions, and the regressors that trials make of them."""

import math

import numpy as np
import scipy.interpolate
import scipy.special

from cortiflow.array_types import Floats

STEP = 0.1
"""Seconds between the rows of a table of HRFs."""

# Differences of two gamma densities, fitted to the curves of Prince et al. (2022), eLife 11:e77599.
# Peak delay, undershoot delay, peak dispersion, undershoot dispersion, ratio, onset.
_LIBRARY = (
    (3.91731, 6.85368, 1.09251, 0.46310, 1.75231, -0.00001),
    (4.04269, 6.93061, 1.03883, 0.52583, 1.83639, -0.00001),
    (4.30131, 6.89901, 1.01753, 0.66278, 1.78226, 0.00008),
    (4.03994, 6.04757, 0.75047, 1.30818, 1.66632, 0.00013),
    (3.78021, 8.24871, 0.60085, 2.74609, 2.19674, 0.00006),
    (3.87866, 10.81782, 0.57929, 4.50670, 2.30118, -0.00001),
    (4.05778, 13.62214, 0.58696, 6.56748, 2.20361, -0.00004),
    (4.26462, 16.82257, 0.62385, 10.02809, 2.05678, 0.00002),
    (4.46959, 19.75603, 0.58465, 5.86836, 2.53891, -0.00004),
    (4.66988, 20.43423, 0.58030, 3.24078, 3.14051, -0.00001),
    (4.85160, 20.74286, 0.60434, 1.99422, 3.92050, 0.06396),
    (4.68230, 20.60793, 0.71519, 1.43386, 4.94864, 0.53962),
    (4.49172, 20.40422, 0.87060, 1.15947, 6.32788, 1.07806),
    (4.41125, 20.26341, 1.05639, 0.96788, 8.76610, 1.53811),
    (4.32719, 20.16227, 1.26532, 0.91284, 12.38707, 2.03290),
    (4.18033, 20.10973, 1.52456, 0.93032, 18.63545, 2.62123),
    (4.11522, 21.35223, 1.82896, 1.19870, 35.66330, 3.14843),
    (4.12800, 2.60042, 2.12635, 3.63259, 1999.99773, 3.60086),
    (4.05491, 1.46507, 2.74004, 3.13075, 925.92200, 4.25740),
    (4.25176, 7.41646, 3.17250, 3.15980, 135.42326, 4.59253),
)
_CANONICAL = (6.92766, 12.66736, 1.84555, 3.73404, 2.43937, -0.00063)


def hrf_library() -> Floats:
    """Twenty responses to a 0.1 s stimulus, from early to late: (501, 20)."""
    return np.stack([_double_gamma(501, *parameters) for parameters in _LIBRARY], axis=1)


def canonical_hrf() -> Floats:
    """The response that the on-off model assumes: (490, 1)."""
    return _double_gamma(490, *_CANONICAL)[:, None]


def _double_gamma(
    count: int, peak: float, dip: float, peak_spread: float, dip_spread: float, ratio: float, onset: float
) -> Floats:
    times = STEP * np.arange(count) - onset

    def density(shape: float, scale: float) -> Floats:
        u = np.maximum(times, 1e-12) / scale
        return np.where(times > 0, np.exp((shape - 1) * np.log(u) - u - scipy.special.gammaln(shape)) / scale, 0)

    return density(peak / peak_spread, peak_spread) - density(dip / dip_spread, dip_spread) / ratio


def trial_responses(curves: Floats, duration: float, tr: float, lags: Floats) -> tuple[Floats, Floats]:
    """Each HRF's response to a trial, scaled to peak at 1 on the grid of TRs from its onset.

    Parameters
    ----------
    curves : array of shape (steps, HRFs)
        Responses to a 0.1 s stimulus, with a row every 0.1 s.
    duration, tr : float
        In seconds.
    lags : array
        Seconds from the trial's onset, in any shape.

    Returns
    -------
    responses : array of shape (*lags.shape, HRFs)
    energy : array of shape (HRFs,)
        The whole response's sum of squares on that grid.
    """
    box = np.ones(max(1, math.floor(duration / STEP + 0.5)))
    convolved = np.stack([np.convolve(curve, box) for curve in curves.T], axis=1)
    spline = scipy.interpolate.PchipInterpolator(STEP * np.arange(len(convolved)), convolved)
    # GLMsingle cuts the canonical HRF at its last sample, and a library at the next whole second.
    end = (STEP * (len(convolved) - 1) if curves.shape[1] == 1 else math.ceil(STEP * len(convolved))) - 1e-6
    on_grid = spline(np.arange(0, end, tr))
    peak = np.where(on_grid.max(0) > 0, on_grid.max(0), convolved.max(0))
    inside = (lags > 0) & (lags < end)
    responses = np.zeros((*lags.shape, curves.shape[1]))
    responses[inside] = spline(lags[inside]) / peak
    return responses, ((on_grid / peak) ** 2).sum(0)
