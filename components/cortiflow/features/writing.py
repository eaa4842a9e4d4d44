"""Storing a feature space, a block of events at a time."""

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.data.model import Events
from cortiflow.errors import InputError
from cortiflow.features.artifacts import FeatureValues
from cortiflow.store.artifact import ZarrArray


class FeatureWriter:
    """Appends to a task's values, and refuses any that are not finite.

    Parameters
    ----------
    output : FeatureValues
    """

    def __init__(self, output: FeatureValues) -> None:
        self._output = output
        self._events: list[Events] = []
        self._values: ZarrArray | None = None

    def append(self, events: Events, values: Floats) -> None:
        """Store the next block.

        Parameters
        ----------
        events : Events
        values : array of shape (n_events, n_features)
        """
        values = values.astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            row, feature = np.argwhere(~np.isfinite(values))[0]
            stimulus = events.stimulus[row]
            raise InputError(f"column {feature} (from 0) is not a finite number for the stimulus '{stimulus}'.")
        if self._values is None:
            self._values = self._output.values.write(values, feature=1024)
        else:
            self._values.append(values)
        self._events.append(events)

    def finish(self) -> None:
        """Store the events of all blocks."""
        self._output.events.write(type(self._events[0]).concatenate(self._events))
