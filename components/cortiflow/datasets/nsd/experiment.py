"""Which image each of NSD's trials showed. Its files count from 1; everything here counts from 0."""

import io
from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Integers
from cortiflow.data.tables import read_table
from cortiflow.errors import InputError
from cortiflow.store.location import Location


@dataclass(frozen=True)
class Experiment:
    """NSD's design: each trial fills a slot, and each subject has their own image in that slot."""

    slots: Integers
    """(trials,): the same for every subject."""
    images: Integers
    """(subjects, slots): `nsdId`s."""
    shared: Integers
    run_sizes: Integers
    """(sessions, runs): numbers of trials."""

    @classmethod
    def read(cls, location: Location) -> "Experiment":
        """Read and check the design.

        Parameters
        ----------
        location : Location
            `nsd_expdesign.mat`.
        """
        import scipy.io

        with location.require_file().reading("NSD's design"):
            file = scipy.io.loadmat(io.BytesIO(location.read()))
            names = ("masterordering", "subjectim", "sharedix", "stimpattern")
            if lacking := [name for name in names if name not in file]:
                raise ValueError(f"it lacks {lacking[0]}")
            # MATLAB stores whole numbers in the narrowest unsigned type, where 0 − 1 would wrap.
            slots, images, shared, pattern = (np.asarray(file[name], np.int64) for name in names)
            if min(slots.min(), images.min(), shared.min()) < 1 or slots.max() > images.shape[1]:
                raise ValueError("its indices do not count from 1")
            if pattern.ndim != 3 or pattern.sum() != slots.size:
                raise ValueError(f"stimpattern marks {pattern.sum():,} trials, but masterordering has {slots.size:,}")
        return cls(slots.ravel() - 1, images - 1, np.sort(shared.ravel()) - 1, pattern.sum(2))

    def shown(self, subject: int, session: int) -> Integers:
        """The `nsdId` of each trial of a scan session: (n_trials,).

        Parameters
        ----------
        subject, session : int
            From 0.
        """
        sizes = self.run_sizes.sum(1)
        start = sizes[:session].sum()
        return np.asarray(self.images[subject, self.slots[start : start + sizes[session]]])

    def runs(self, session: int) -> Integers:
        """The run, from 0, of each trial of a scan session: (n_trials,).

        Parameters
        ----------
        session : int
            From 0.
        """
        return np.repeat(np.arange(self.run_sizes.shape[1]), self.run_sizes[session])

    def check_against(self, log: Location, subject: int, sessions: list[int]) -> None:
        """Raise `InputError` if the log of button presses lists other images than the design.

        Parameters
        ----------
        log : Location
            A subject's `responses.tsv`.
        subject : int
        sessions : list of int
            Both count from 0.
        """
        table = read_table(log, ["session", "73kid"])
        logged = table.numbers("session") - 1
        images = table.numbers("73kid") - 1
        for session in sessions:
            own = images[logged == session]
            if len(own) and not np.array_equal(own, self.shown(subject, session)):
                raise InputError(f"{log} and nsd_expdesign.mat disagree on the images of session {session + 1}.")
