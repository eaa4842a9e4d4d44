"""What the stages `basis` and `signal` write."""

import numpy as np

from cortiflow.analyses.transport.noise.basis import Basis
from cortiflow.analyses.transport.noise.signal import N_DRAWS, Signal
from cortiflow.artifacts import Array, Output, Value


class StoredBasis(Output):
    """A study's `Basis`, which describes these parts."""

    axes = Array("component", "feature")
    variances = Array("component")
    deviations = Array("feature")

    def read(self) -> Basis:
        """All of it."""
        return Basis(self.axes.read(), self.variances.read(), self.deviations.read())


class StoredSignal(Output):
    """One subject's `Signal`, which describes these parts."""

    covariance = Array("row", "column")
    errors = Array("draw", "row", "column", compressed=True)
    strength = Value[float]()

    def read(self, n_draws: int = N_DRAWS) -> Signal:
        """The signal, with the first draws of its error.

        Parameters
        ----------
        n_draws : int, optional
            By default all.
        """
        return Signal(self.covariance.read(), np.asarray(self.errors.open()[:n_draws]), self.strength.read())
