"""From features of events to regressors of samples."""

from collections.abc import Sequence

import numpy as np

from cortiflow.array_types import Floats, Integers

_LOBES = 3


def lanczos_weights(event_times: Floats, start: float, tr: float, n_samples: int) -> tuple[Integers, Integers, Floats]:
    """Sparse weights, as (sample, event, weight), that resample events at the times `start + k * tr`.

    The window has three lobes and its cutoff at the Nyquist frequency. Weights are not normalised, so
    more events give a larger value (Huth et al., 2016).
    """
    position = (event_times - start) / tr
    (events,) = np.nonzero((position > -_LOBES) & (position < n_samples - 1 + _LOBES))
    samples = np.floor(position[events]).astype(int)[:, None] + np.arange(1 - _LOBES, 1 + _LOBES)
    lags = samples - position[events, None]
    weights = _lanczos(lags)
    inside = (samples >= 0) & (samples < n_samples)
    return samples[inside], np.broadcast_to(events[:, None], samples.shape)[inside], weights[inside]


def resampling(times: Floats, new_times: Floats, tr: float) -> Floats:
    """The (new times, times) matrix of weighted means that resamples a series, keeping periods above 2 `tr`."""
    weights = _lanczos((new_times[:, None] - times) / tr)
    normalised: Floats = weights / weights.sum(1, keepdims=True)
    return normalised


def _lanczos(lags: Floats) -> Floats:
    window = np.sinc(lags) * np.sinc(lags / _LOBES) * (np.abs(lags) < _LOBES)
    # The window is zero at whole lags; np.sinc leaves rounding noise there, which z-scoring would magnify.
    return np.where(np.abs(lags - lags.round()) < 1e-9, lags.round() == 0, window)


def standardise(values: Floats, reference: Floats) -> Floats:
    """Z-score columns by the mean and deviation of `reference`. Columns constant there become zero."""
    return scaled(values, reference.mean(0), reference.std(0))


def scaled(values: Floats, mean: Floats, deviation: Floats) -> Floats:
    varies = deviation > 1e-12 * np.abs(mean)
    return np.asarray((values - mean) * np.divide(1, deviation, out=np.zeros_like(deviation), where=varies))


def delayed(values: Floats, rows: Integers, delays: Sequence[int]) -> list[Floats]:
    """For each delay, what one run's (samples, features) were that many samples before `rows`; else zero."""
    padded = np.vstack([values, np.zeros_like(values[:1])])
    sources = [rows - delay for delay in delays]
    return [padded[np.where((source >= 0) & (source < len(values)), source, -1)] for source in sources]
