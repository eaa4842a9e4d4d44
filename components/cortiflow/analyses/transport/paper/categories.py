"""Categories of tuning, and the paper's test of how a subject's variability is shared between them."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
import scipy.special

from cortiflow.array_types import Floats
from cortiflow.compute.tiles import tiles

_SHUFFLED_AT_ONCE = 1 << 23
_RESAMPLINGS = 2000
_FEWEST_RESAMPLED = 10  # Resampling fewer subjects gives intervals that are far too narrow.


def unit_rows(values: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is.

    Parameters
    ----------
    values : array of shape (n_rows, n_features)
    """
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return np.asarray(values / np.maximum(lengths, np.finfo(np.float32).tiny))


def cluster(weights: Floats, count: int, seed: int) -> Floats:
    """Cluster the directions of weights by k-means, in which accurate targets count more.

    Parameters
    ----------
    weights : array of shape (n_targets, n_features)
        Adjusted, so that their length says how accurate they are.
    count : int
        Of clusters, unless there are fewer targets.
    seed : int

    Returns
    -------
    array of shape (count, n_features)
        Centroids of unit length, the largest cluster's first.
    """
    from sklearn.cluster import KMeans

    importance = np.square(weights).sum(1)
    with warnings.catch_warnings(action="ignore"):  # about fewer distinct directions than clusters
        means = KMeans(min(count, len(weights)), n_init=4, random_state=seed % 2**32)
        means.fit(unit_rows(weights), sample_weight=importance / importance.mean())
    sizes = np.bincount(means.labels_, importance, len(means.cluster_centers_))
    return unit_rows(means.cluster_centers_[np.argsort(-sizes, kind="stable")])


def shares(variability: Floats, category: Any, count: int, n_permutations: int, rng: np.random.Generator) -> Floats:
    """Each category's mean variability, over the sum of those means.

    Each of some shuffles of the values is paired with each of some shuffles of the categories. Any two pairings are
    independent permutations, so p is as precise as with a shuffle for each, and a hundred times as quick to find.

    Parameters
    ----------
    variability : array of shape (n_targets,)
        1 − each target's dEV.
    category : int array of shape (n_targets,)
        From 0 to `count` − 1.
    count, n_permutations : int
    rng : numpy.random.Generator

    Returns
    -------
    array of shape (1 + n_permutations, count)
        As found, and then with the targets permuted. NaN for a category without targets.
    """
    n_targets = len(variability)
    n_shuffles = max(1, min(math.isqrt(1 + n_permutations), _SHUFFLED_AT_ONCE // n_targets))
    values = np.column_stack([variability, *(rng.permutation(variability) for _ in range(n_shuffles - 1))])
    sums = np.empty((1 + n_permutations, count))
    for part in tiles(len(sums), n_shuffles):
        labels = rng.permutation(category) if part.start else category
        members = scipy.sparse.csc_array((np.ones(n_targets), labels, np.arange(n_targets + 1)), (count, n_targets))
        sums[part] = (members @ values).T[: part.stop - part.start]
    sizes = np.bincount(category, minlength=count)
    means = sums / np.where(sizes > 0, sizes, np.nan)
    return np.asarray(means / np.maximum(np.nansum(means, axis=1, keepdims=True), np.finfo(float).tiny))


@dataclass(frozen=True)
class GroupTest:
    """A value for each of some statistics, such as categories' shares."""

    mean: Floats
    low: Floats
    high: Floats
    """With `low`, a 95% interval over subjects: by resampling them, or Student's if they are few."""
    expected: Floats
    """The mean over permutations."""
    p: Floats
    """Two-sided, from permuting targets. Noise alone makes it small, as noise favours some categories."""


class SubjectsStatistics:
    """The paper's permutation test of means over subjects. It takes one subject at a time."""

    def __init__(self) -> None:
        self._total: Any = 0.0
        self._found: list[Floats] = []

    def add(self, values: Floats) -> None:
        """Take in one more subject.

        Parameters
        ----------
        values : array of shape (1 + n_permutations, n_statistics)
            As found, and then permuted. NaN for a statistic that the subject lacks.
        """
        self._total = self._total + np.nan_to_num(values)
        self._found.append(values[0])

    def test(self, rng: np.random.Generator) -> GroupTest:
        """Test the means of the subjects so far.

        Parameters
        ----------
        rng : numpy.random.Generator
            Resamples the subjects.
        """
        found = np.array(self._found)
        present = np.isfinite(found)
        n = len(found)
        count = present.sum(0)
        with warnings.catch_warnings(action="ignore"):  # about statistics that too few subjects have
            means = self._total / count
            expected = means[1:].mean(0)
            distances = np.abs(means - expected)
            as_far = distances >= distances[0] * (1 - 1e-9)  # Ties count, whatever their rounding.
            p = np.where(count > 0, as_far.mean(0), np.nan)

            times = rng.multinomial(n, np.full(n, 1 / n), size=_RESAMPLINGS)
            resampled_means = times @ np.nan_to_num(found) / (times @ present)
            by_resampling = np.nanpercentile(resampled_means, [2.5, 97.5], axis=0)
            margin = scipy.special.stdtrit(count - 1, 0.975) * np.nanstd(found, axis=0, ddof=1) / np.sqrt(count)
        by_student = [means[0] - margin, means[0] + margin]
        low, high = np.where(count < _FEWEST_RESAMPLED, by_student, by_resampling)
        return GroupTest(means[0], low, high, expected, p)
