"""Each category's share of a subject's variability, without what noise gives it, and tests of those over subjects."""

import warnings
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from cortiflow.analyses.transport.noise.difference import Difference
from cortiflow.array_types import Floats

Contrast = tuple[list[int], list[int]]
"""The numbers of the categories on each side."""

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Shares:
    """Of one subject. A category without targets is NaN."""

    even: Floats
    """(categories,): the shares if all were alike."""
    departures: Floats
    """(1 + draws, categories): from `even`, as found and then from noise alone, where their mean is zero."""
    uncertainty: float
    """The error of what was found, over the spread of the draws: 1 within noise, and less beyond it."""

    @property
    def found(self) -> Floats:
        """(categories,): the subject's shares."""
        return np.asarray(self.even + self.departures[0])

    @classmethod
    def of(cls, difference: Difference, scores: Floats, squares: Floats, category: Any, count: int) -> "Shares":
        """A category's variability is ‖W − WT‖² / ‖W‖² over its targets.

        Parameters
        ----------
        difference : Difference
            Of the subject.
        scores : (targets, components) array
            The centred weights on the basis.
        squares : (targets,) array
            Their squared lengths on all features.
        category : (targets,) array
            Each target's, from 0 to `count` − 1.
        count : int
        """
        changes = np.concatenate([difference.first_order[None], difference.null], dtype=np.float32)
        products = (changes @ changes).reshape(len(changes), -1)
        variability = np.full((len(changes), count), np.nan)
        for number in np.unique(category):
            # For a symmetric change L, ‖WL‖² is the sum of the elements of L² times those of WᵀW.
            own = scores[category == number]
            cross_products = own.T @ own / squares[category == number].sum()
            variability[:, number] = products @ np.float32(cross_products).ravel()
        present = np.isfinite(variability[0])
        even = np.where(present, 1 / present.sum(), np.nan)
        totals = np.nansum(variability, axis=1).clip(np.finfo(np.float32).tiny)
        departures = variability / totals[:, None] - even
        # Noise favours some categories, as far as the variability is noise.
        noise_share = np.minimum(1, totals[1:].mean() / totals)
        departures -= np.outer(noise_share / noise_share[1:].mean(), departures[1:].mean(0))
        if totals[0] < _ROUNDING * totals[1:].mean():  # Copies of one subject have no variability to share.
            departures[0] *= 0
        # The variance of a squared sum has a term of noise with itself, and two of noise with the rest.
        at_most_noise = min(1, np.quantile(totals[1:], 0.95) / totals[0])
        return cls(even, departures, float(np.sqrt(at_most_noise * (2 - at_most_noise))))


def with_contrasts(shares: Floats, sides: list[Contrast]) -> Floats:
    """Append to the categories' shares the difference between the mean shares of each contrast's sides.

    Parameters
    ----------
    shares : array of shape (n_rows, n_categories)
        NaN is left out of the means.
    sides : list of Contrast

    Returns
    -------
    array of shape (n_rows, n_categories + n_contrasts)
    """
    known = np.ma.masked_invalid(shares)
    contrasts = [known[:, first].mean(1) - known[:, second].mean(1) for first, second in sides]
    return np.asarray(np.ma.column_stack([known, *contrasts]).filled(np.nan))


@dataclass(frozen=True)
class SharesTest:
    """A value for each category or contrast."""

    mean: Floats
    low: Floats
    high: Floats
    """With `low`, the 95% interval that goes with `p_across_subjects`."""
    expected: Floats
    """If all categories were alike."""
    p: Floats
    """Two-sided: whether these subjects' mean departs from `expected` by more than their noise allows."""
    p_across_subjects: Floats
    """Whether people like them would: a t-test, with its null from the draws, since subjects share their group."""


class SharesOverSubjects:
    """The test of mean shares against noise. It takes one subject at a time.

    Parameters
    ----------
    n_columns : int
        Of categories and contrasts.
    """

    def __init__(self, n_columns: int) -> None:
        self._count = np.zeros(n_columns, int)
        self._even = np.zeros(n_columns)
        self._sums: Any = 0.0
        self._squares: Any = 0.0
        self._errors: Any = 0.0

    def add(self, shares: Shares) -> None:
        """Take in one more subject.

        Parameters
        ----------
        shares : Shares
            Subjects' draws with the same number must be of one draw of everyone's noise.
        """
        departures = np.nan_to_num(shares.departures)
        self._count = self._count + np.isfinite(shares.even)
        self._even = self._even + np.nan_to_num(shares.even)
        self._sums = self._sums + departures
        self._squares = self._squares + departures**2
        self._errors = self._errors + shares.uncertainty * departures[1:]

    def test(self) -> SharesTest:
        """Test the means of the subjects so far. Without any, all is NaN."""
        if not self._count.any():
            return SharesTest(*np.full((len(fields(SharesTest)), len(self._count)), np.nan))
        with warnings.catch_warnings(action="ignore"):  # about categories that too few subjects have
            expected = self._even / self._count
            means = self._sums / self._count
            variances = (self._squares - self._sums * means).clip(0) / (self._count - 1)
            errors = np.where(self._count > 1, np.sqrt(variances / self._count), np.nan)
            t = np.abs(means / errors)
            margin = np.quantile(t[1:], 0.95, axis=0, method="weibull") * errors[0]
            p = _chance(np.abs(means[0]), np.abs(self._errors / self._count))
        mean = expected + means[0]
        return SharesTest(mean, mean - margin, mean + margin, expected, p, _chance(t[0], t[1:]))


def _chance(found: Floats, draws: Floats) -> Floats:
    return np.where(np.isnan(found), np.nan, (1 + (draws >= found).sum(0)) / (1 + len(draws)))
