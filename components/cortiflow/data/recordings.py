"""What comes with raw time series: their timing, events and confounds. Runs count from 0 within a session."""

from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Flags, Floats, Integers, Texts
from cortiflow.data.model import Columns


@dataclass(frozen=True)
class TrialEvents(Columns):
    """By run, and then by onset."""

    run: Integers
    onset: Floats
    duration: Floats
    trial_type: Texts
    """Empty for a catch trial, which is modelled with the others but is no sample."""

    @property
    def is_sample(self) -> Flags:
        """False for the catch trials."""
        return np.asarray(self.trial_type != "")


@dataclass(frozen=True)
class Moments(Columns):
    """When continuous runs are to be sampled, on their events' clock."""

    run: Integers
    time: Floats


@dataclass(frozen=True)
class Confounds(Columns):
    """Each run's (volumes, confounds) values, row by row."""

    run: Integers
    value: Floats

    def of_run(self, run: int, n_volumes: int) -> Floats:
        """One run's (volumes, confounds) matrix.

        Parameters
        ----------
        run : int
            From 0.
        n_volumes : int
        """
        values = self.value[self.run == run]
        return np.reshape(values, (n_volumes, len(values) // n_volumes))


@dataclass(frozen=True)
class Recording:
    """The raw runs of one scan session. `trs` and `start_times` are in seconds, with one for each run."""

    trs: list[float]
    start_times: list[float]
    """Of the first volume that is kept."""
    confounds: Confounds
    has_drifts: bool
    """Whether the confounds include cosines for slow drifts."""
    samples: TrialEvents | Moments
    catch_trials: TrialEvents | None = None

    @property
    def modelled_trials(self) -> TrialEvents:
        """The trials that are samples, together with the catch trials."""
        assert isinstance(self.samples, TrialEvents)
        events = TrialEvents.concatenate([self.samples, self.catch_trials]) if self.catch_trials else self.samples
        return events.select(np.lexsort((events.onset, events.run)))
