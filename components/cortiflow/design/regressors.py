"""From features of events to regressors of samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cortiflow.array_types import Floats, Integers

_LOBES = 3


def lanczos_weights(event_times: Floats, start: float, tr: float, n_samples: int) -> tuple[Integers, Integers, Floats]:
    """Sparse weights that resample events at the times `start + k * tr`.

    The window has three lobes and its cutoff at the Nyquist frequency. Weights are not normalised, so
    more events give a larger value (Huth et al., 2016).

    Parameters
    ----------
    event_times : array of shape (n_events,)
    start, tr : float
        All in seconds.
    n_samples : int

    Returns
    -------
    sample, event, weight : arrays of shape (n_weights,)
    """
    position = (event_times - start) / tr
    (events,) = np.nonzero((position > -_LOBES) & (position < n_samples - 1 + _LOBES))
    samples = np.floor(position[events]).astype(int)[:, None] + np.arange(1 - _LOBES, 1 + _LOBES)
    lags = samples - position[events, None]
    weights = _lanczos(lags)
    inside = (samples >= 0) & (samples < n_samples)
    return samples[inside], np.broadcast_to(events[:, None], samples.shape)[inside], weights[inside]


class Signal(NamedTuple):
    """Says of some events that they are a signal's values at regular steps."""

    step: float
    """In seconds."""
    rests_at_zero: bool
    """Whether it is 0 before the first and after the last. Otherwise it is taken to be at its mean there."""


def averaging_weights(
    times: Floats, signal: Signal, start: float, tr: float, n_samples: int
) -> tuple[Integers, Integers, Floats]:
    """As `lanczos_weights`, but normalised: a constant signal keeps its value, whatever its rate.

    Parameters
    ----------
    times : array of shape (n_events,)
        In ascending order.
    signal : Signal
    start, tr : float
    n_samples : int
    """
    samples, events, weights = lanczos_weights(times, start, tr, n_samples)
    # What each sample's weights would add up to if the signal had no ends.
    reach = np.ceil(_LOBES * tr / signal.step)
    offsets = (times[0] - start - tr * np.arange(n_samples)) % signal.step
    endless = _lanczos((offsets[:, None] + signal.step * np.arange(-reach - 1, reach + 1)) / tr).sum(1)
    weights = weights / endless[samples]
    if signal.rests_at_zero:
        return samples, events, weights
    outside = 1 - np.bincount(samples, weights, n_samples)
    (at_ends,) = np.nonzero(np.abs(outside) > 1e-9)
    return (
        np.concatenate([samples, at_ends.repeat(len(times))]),
        np.concatenate([events, np.tile(np.arange(len(times)), len(at_ends))]),
        np.concatenate([weights, outside[at_ends].repeat(len(times)) / len(times)]),
    )


def resampling(times: Floats, new_times: Floats, tr: float) -> Floats:
    """The matrix of weighted means that resamples a series.

    Parameters
    ----------
    times, new_times : arrays of shape (n_times,) and (n_new_times,)
        In seconds.
    tr : float
        In seconds. Periods above twice this are kept.

    Returns
    -------
    array of shape (n_new_times, n_times)
    """
    weights = _lanczos((new_times[:, None] - times) / tr)
    normalised: Floats = weights / weights.sum(1, keepdims=True)
    return normalised


def _lanczos(lags: Floats) -> Floats:
    window = np.sinc(lags) * np.sinc(lags / _LOBES) * (np.abs(lags) < _LOBES)
    # The window is zero at whole lags; np.sinc leaves rounding noise there, which z-scoring would magnify.
    return np.where(np.abs(lags - lags.round()) < 1e-9, lags.round() == 0, window)


def standardise(values: Floats, reference: Floats) -> Floats:
    """Z-score columns by another array's mean and deviation. Columns that are constant there become zero.

    Parameters
    ----------
    values : array of shape (n_rows, n_features)
    reference : array of shape (n_other_rows, n_features)
    """
    return scaled(values, reference.mean(0), reference.std(0))


def scaled(values: Floats, mean: Floats, deviation: Floats) -> Floats:
    """Z-score columns by a given mean and deviation. Those that hardly vary become zero.

    Parameters
    ----------
    values : array of shape (n_rows, n_features)
    mean, deviation : arrays of shape (n_features,)
    """
    varies = deviation > 1e-12 * np.abs(mean)
    return np.asarray((values - mean) * np.divide(1, deviation, out=np.zeros_like(deviation), where=varies))


def delayed(values: Floats, rows: Integers, delays: Sequence[int]) -> list[Floats]:
    """Look up what one run's features were some samples earlier; zero outside the run.

    Parameters
    ----------
    values : array of shape (n_samples, n_features)
    rows : int array of shape (n_rows,)
        The samples that are wanted.
    delays : list of int
        In samples.

    Returns
    -------
    list with an array of shape (n_rows, n_features) for each delay
    """
    padded = np.vstack([values, np.zeros_like(values[:1])])
    sources = [rows - delay for delay in delays]
    return [padded[np.where((source >= 0) & (source < len(values)), source, -1)] for source in sources]
