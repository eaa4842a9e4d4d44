"""From values at any rate to their means over regular steps."""

import math
from typing import NamedTuple

import numpy as np

from cortiflow.array_types import Floats

_ROUNDING = 1e-6  # of a step


class Stretches(NamedTuple):
    """Values that each hold for a stretch of time. A stretch begins where the one before ended, and the first at 0."""

    ends: Floats
    """In seconds: (n_stretches,)."""
    values: Floats
    """(n_stretches, n_features)"""


class StepMeans:
    """Averages one stimulus's stretches as they come, each by how much of a step it fills.

    Parameters
    ----------
    step : float or None
        In seconds. With None, the whole stimulus is one step.
    """

    def __init__(self, step: float | None) -> None:
        self._step = step
        self._reached = 0.0
        self._n_done = 0
        self._total: Floats | None = None
        """The integral over the step that is not yet full."""

    def add(self, stretches: Stretches) -> Floats:
        """Take the next stretches, and return the means of the steps that they complete: (n_steps, n_features).

        Parameters
        ----------
        stretches : Stretches
        """
        import scipy.sparse

        ends, values = stretches
        n_full = math.floor(ends[-1] / self._step + _ROUNDING) - self._n_done if self._step else 0
        borders = (self._n_done + 1 + np.arange(n_full)) * (self._step or 0)
        cuts = np.union1d(ends, borders[borders < ends[-1]])
        seconds = np.diff(cuts, prepend=self._reached)
        middles = cuts - seconds / 2
        places = np.searchsorted(borders, middles), np.searchsorted(ends, middles)
        weights = scipy.sparse.csr_array((seconds.astype(np.float32), places), shape=(n_full + 1, len(ends)))
        totals = np.asarray(weights @ values, np.float64)
        if self._total is not None:
            totals[0] += self._total
        self._total = totals[-1]
        self._reached = ends[-1]
        self._n_done += n_full
        return totals[:-1] / (self._step or 1)

    def finish(self) -> Floats:
        """The mean of a last step that is at least half full, or is the only one: (0 or 1, n_features)."""
        assert self._total is not None
        seconds = self._reached - self._n_done * (self._step or 0)
        is_kept = not self._n_done or seconds >= (self._step or 0) / 2
        return self._total[None][: int(is_kept)] / max(seconds, _ROUNDING)


def step_for(period: float, tr: float) -> float:
    """The seconds between stored rows: about a quarter of the TR, and in step with the values that are averaged.

    Parameters
    ----------
    period : float
        Seconds between the values as they are computed.
    tr : float
        In seconds. There are at least two steps in it, or resampling would alias.
    """
    if period > tr / 2:
        return period / math.ceil(2 * period / tr - _ROUNDING)
    return period * max(1, math.floor(tr / 4 / period + _ROUNDING))
