"""The components of the features on which all subjects' signals are measured alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cortiflow.analyses.weights.axes import principal_axes
from cortiflow.array_types import Floats

MOST_COMPONENTS = 128
_LEAST_VARIANCE = 1e-3  # of the components' mean
_SAMPLES_PER_REGRESSOR = 3
_SAMPLES_PER_COMPONENT = 6


@dataclass(frozen=True)
class Basis:
    """The leading principal components of the features, over all subjects' stimuli."""

    axes: Floats
    """(components, features), orthonormal."""
    variances: Floats
    """(components,): over their mean."""
    deviations: Floats
    """(features,): what the features are divided by, in their own units."""

    @classmethod
    def of(cls, covariance: Floats, standardise: bool, most: int) -> "Basis":
        """Find the leading components. Those of negligible variance are dropped.

        Parameters
        ----------
        covariance : array of shape (n_features, n_features)
            Of the features in their own units.
        standardise : bool
            Whether the features are first scaled to unit variance.
        most : int
            Of components.
        """
        deviations = np.sqrt(np.diag(covariance)) if standardise else np.ones(len(covariance))
        deviations = np.where(deviations > 0, deviations, 1)
        axes, variances = principal_axes(covariance / np.outer(deviations, deviations), min(most, len(covariance)))
        variances /= variances.mean()
        kept = variances > _LEAST_VARIANCE
        return cls(axes[kept], variances[kept], deviations)

    def gains(self, penalty: float = 1) -> Floats:
        """(components,): how ridge would shrink each one. It is the same for everyone, so it favours nobody.

        Parameters
        ----------
        penalty : float, default=1
            In units of the components' mean variance.
        """
        return self.variances / (self.variances + penalty)

    def leading(self, count: int) -> "Basis":
        """The basis of the first components.

        Parameters
        ----------
        count : int
        """
        return Basis(self.axes[:count], self.variances[:count], self.deviations)


@dataclass(frozen=True)
class Room:
    """How many regressors a fit without a penalty has samples for."""

    components: int
    """Of the feature space whose tuning is wanted, each at every delay."""
    others: int
    """Components of each other feature space, whose delays are among them."""

    @classmethod
    def of(cls, n_samples: int, n_delays: int, other_widths: Sequence[int]) -> "Room":
        """Share out the room. The other feature spaces get at most half of it.

        Parameters
        ----------
        n_samples : int
            The fewest that any fit has.
        n_delays : int
        other_widths : sequence of int
            The numbers of features of the model's other spaces.
        """
        regressors = n_samples // _SAMPLES_PER_REGRESSOR
        others = min(regressors // 2 // max(1, len(other_widths)), MOST_COMPONENTS * n_delays)
        left = regressors - sum(min(others, width * n_delays) for width in other_widths)
        components = min(left // n_delays, n_samples // _SAMPLES_PER_COMPONENT, MOST_COMPONENTS)
        return cls(max(1, components), others)
